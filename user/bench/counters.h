/* --measure counters: perf events, by phase where BPF can be used, and else for the whole process.
 */
#pragma once

#include "bench/measure.h"

extern const struct measure measure_counters;
