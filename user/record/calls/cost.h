/* What a probe costs on this machine, measured on functions of our own. */
#pragma once

#include "record/probes/attacher.h"

/* Nanoseconds. */
struct probe_costs {
    uint64_t emulated;  /* on an instruction that the kernel emulates */
    uint64_t stepped;   /* on any other */
    uint64_t uretprobe; /* more, for seeing the return that way */
};

/* Takes a few milliseconds. Its probes stay among the attacher's, since detaching is slow. */
struct error *costs_measure(struct attacher *attacher, struct probe_costs *costs);
/* With the probes that costs_measure has left in place. */
void costs_measure_again(struct probe_costs *costs);

/* What one hit costs, with its uretprobe if `whole`. */
uint64_t costs_of_site(const struct probe_costs *costs, const struct site *site, bool whole);
