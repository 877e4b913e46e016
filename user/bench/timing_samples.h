/* Turns one run's trace into the samples, spans and frames of the measure `time`. */
#pragma once

#include "analysis/reading.h"
#include "bench/measure.h"

/* Past this many in one process, a phase's iterations are stored as their mean. */
enum {
    MAX_ITERATIONS = 10000
};

/* The trace must have lost no event. */
struct error *timing_samples(struct reading *reading, const struct measure_setup *setup,
                             struct results *results, struct result_process *process);
