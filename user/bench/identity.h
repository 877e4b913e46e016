/* Says, in the results, what was run and how. */
#pragma once

#include "bench/job.h"
#include "bench/plan.h"

/* Adds the plan's settings, its benchmarks, and its commands with their versions and hashes. */
void identity_describe(const struct plan *plan, struct workshop *workshop, struct results *results);
