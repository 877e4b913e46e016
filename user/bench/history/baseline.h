/* Which stored run a new one is compared with. docs/bench.md has the rules. */
#pragma once

#include "bench/results.h"

#define BASELINE_PREVIOUS "previous"

/* Stored runs, oldest first. Each needs only its ID, date, facts, commands and benchmarks. */
typedef VEC(const struct results *) run_headers;

struct baseline_query {
    const char *wanted; /* BASELINE_PREVIOUS, a branch, or four or more digits of a commit */
    const char *commit; /* what git takes `wanted` for, in case no run is named so; or NULL */
    const struct results *run;
};

struct baseline {
    struct results *results; /* NULL if there is none */
    char *name;              /* for the reader: "run 17", or a path */
    char *why_none;          /* set if `results` isn't */
};

void baseline_release(struct baseline *baseline);

/* How the stored run's machine differs from the new run's, or NULL if they match. Free it. */
char *baseline_machine_mismatch(const struct results *stored, const struct results *run);

/*
 * Sets either `index`, or else `why_none`, which the caller frees. Fails only if `wanted` begins
 * several commits.
 */
struct error *baseline_choose(const struct baseline_query *query, const run_headers *headers,
                              size_t *index, char **why_none);

struct store;

/* A NULL store is one that doesn't exist yet. `out` must be zeroed. */
struct error *baseline_find_stored(struct store *store, const struct baseline_query *query,
                                   struct baseline *out);
