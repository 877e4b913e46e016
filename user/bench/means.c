#include "bench/means.h"

#include <math.h>

struct mean mean_of_sums(const struct results *results, const struct mean_query *query)
{
    uint32_t phase = intern_find(&results->names, query->phase, strlen(query->phase));
    uint32_t event = intern_find(&results->names, query->event, strlen(query->event));
    struct mean mean = {0};
    double squares = 0;

    vec_each (item, &results->processes) {
        const struct result_process *process = *item;
        bool found = false;
        double sum = 0;

        if (process->failure || process->command != query->command ||
            process->benchmark != query->benchmark || process->cpus != query->cpus)
            continue;
        vec_each (sample, &process->samples) {
            if (sample->phase == phase && sample->event == event) {
                sum += sample->value;
                found = true;
            }
        }
        if (found) {
            double step = sum - mean.value;

            mean.value += step / (double)++mean.count;
            squares += step * (sum - mean.value);
        }
    }
    if (mean.count > 1)
        mean.error = sqrt(squares / (double)(mean.count - 1) / (double)mean.count);
    return mean;
}
