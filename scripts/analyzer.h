/*
 * Included before each file that clang-tidy checks. Its analyzer ignores `returns_nonnull` before
 * version 15, and so would follow paths on which a new error means success.
 */
#pragma once

#include "base/error.h"

static inline struct error *analyzer_some_error(struct error *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

#define ANALYZER_PASS_THROUGH(function, cause, ...)                         \
    ({                                                                      \
        struct error *given_ = (cause);                                     \
        given_ ? analyzer_some_error(function(given_, __VA_ARGS__)) : NULL; \
    })

#define error_new(...) analyzer_some_error(error_new(__VA_ARGS__))
#define error_of(...) analyzer_some_error(error_of(__VA_ARGS__))
#define error_errno(...) analyzer_some_error(error_errno(__VA_ARGS__))
#define error_context(...) ANALYZER_PASS_THROUGH(error_context, __VA_ARGS__)
#define error_fix(...) ANALYZER_PASS_THROUGH(error_fix, __VA_ARGS__)
