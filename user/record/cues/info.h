/* The numbers in the JSON of a `/dyno info` line. */
#pragma once

#include "base/error.h"

enum {
    CUE_MAX_NAME = 1024 /* bytes, of a phase or a metric */
};

struct metric_visitor {
    void (*visit)(void *context, const char *name, double value);
    void *context;
};

/*
 * Visits each number in order, named by its path: "a.b.c", or "a.0" in an array. Fails with no
 * visit if the text is no JSON object or array; and after the others, if a name is too long.
 */
struct error *cue_info_numbers(const char *text, size_t size, const struct metric_visitor *visitor);
