#include "bench/history/libpq.h"

#include <dlfcn.h>

static struct error *cannot_load(void)
{
    return error_new("PostgreSQL's client library is missing (%s); install the package libpq5",
                     dlerror());
}

struct error *libpq_load(struct libpq *out)
{
    void *library = dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    struct libpq pq;

    if (!library)
        return cannot_load();
#define FIND(result, name, ...)           \
    pq.name = dlsym(library, "PQ" #name); \
    if (!pq.name)                         \
        return cannot_load();
    LIBPQ_FUNCTIONS(FIND)
    *out = pq;
    return NULL;
}
