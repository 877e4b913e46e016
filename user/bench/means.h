/* The mean of an event over processes, for tables that stand beside the comparison. */
#pragma once

#include "bench/results.h"

struct mean_query {
    uint32_t command;
    uint32_t benchmark;
    uint32_t cpus;
    const char *phase;
    const char *event;
};

struct mean {
    size_t count; /* processes that have the event */
    double value;
    double error; /* the standard error, or 0 with one process */
};

/* Each process counts once, with the sum of its iterations. */
struct mean mean_of_sums(const struct results *results, const struct mean_query *query);
