/* The measure `time`, from each run's trace. docs/measures.md defines its events. */
#pragma once

#include "bench/measure.h"

extern const struct measure measure_time;
