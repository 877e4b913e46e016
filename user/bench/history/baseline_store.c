#include <inttypes.h>

#include "bench/history/baseline.h"
#include "bench/history/store.h"

struct error *baseline_find_stored(struct store *store, const struct baseline_query *query,
                                   struct baseline *out)
{
    AUTO(store_runs) list = NULL;
    AUTO_VEC run_headers headers = {0};
    size_t index = SIZE_MAX;

    if (store) {
        TRY(store_list(store, &list));
        vec_each (run, &list->runs)
            vec_push(&headers, run->header);
    }
    TRY(baseline_choose(query, &headers, &index, &out->why_none));
    if (!list || index >= headers.len)
        return NULL;

    int64_t number = list->runs.items[index].number;

    TRY(store_load(store, number, &(struct store_filter){.samples_only = true}, &out->results));
    out->name = xasprintf("run %" PRId64, number);
    return NULL;
}
