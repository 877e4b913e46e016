/* A forged file can make any figure huge, and C leaves a cast undefined if the value doesn't fit.
 */
#pragma once

#include <stdint.h>

/* Rounds down, into the range of the type. NaN gives 0. */
static inline uint64_t saturate_u64(double value)
{
    if (value >= 0x1p64)
        return UINT64_MAX;
    return value > 0 ? (uint64_t)value : 0;
}
