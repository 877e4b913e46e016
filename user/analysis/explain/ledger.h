/* Books each idle core of the account, within the scope, to the threads and code behind it. */
#pragma once

#include "analysis/explain/account.h"
#include "analysis/explain/finding.h"

struct ledger;

/* Borrows both. */
struct ledger *ledger_new(const struct run *run, struct clues *clues);
void ledger_free(struct ledger *ledger);
DEFINE_AUTO(ledger)

/* `length` is how much of the slice is in the scope. `samples` are the critical thread's in it. */
void ledger_slice(struct ledger *ledger, const struct slice *slice, uint64_t length,
                  const struct sample *samples, size_t sample_count);
void ledger_joined(struct ledger *ledger, uint32_t track, enum line line);
void ledger_left(struct ledger *ledger, uint32_t track, enum line line,
                 const struct stretch *stretch, uint64_t start, uint64_t end);

/* Books the samples that spin. `busy` is the average number of CPUs in use. */
void ledger_spinning(struct ledger *ledger, double busy);

/* The entries so far: one for each cause and kind, with each phase, or wait site and function. */
finding_vec *ledger_entries(struct ledger *ledger);
