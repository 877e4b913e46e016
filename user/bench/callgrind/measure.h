/* --measure callgrind: simulated counts, from processes that run under Valgrind. */
#pragma once

#include "bench/measure.h"

extern const struct measure measure_callgrind;
