#include "bench/measure.h"

/* What the runner itself takes from every process. */
static const struct measure measure_time = {
    .name = "time",
    .default_runs = 10,
    .default_iterations = 10,
};

const struct measure *const measure_table[] = {
    &measure_time,
    NULL,
};

const struct measure *measure_find(const char *name)
{
    for (const struct measure *const *measure = measure_table; *measure; measure++)
        if (strcmp((*measure)->name, name) == 0)
            return *measure;
    return NULL;
}
