#include "objects.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUCKETS = 4096
};

static struct object *buckets[BUCKETS];

/* FNV-1a. */
uint64_t hash_name(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (; name && *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3;
    return hash;
}

static struct object *object_new(const char *name)
{
    size_t size = strlen(name) + 1;
    int saved = errno;
    struct object *object = calloc(1, sizeof(*object) + size);

    errno = saved;
    if (!object)
        return NULL;
    memcpy(object->name, name, size);
    object->domain.enabled = 1;
    object->domain.name = object->string.text = object->counter.name = object->name;
    return object;
}

struct object *object_named(const char *name)
{
    struct object **bucket = &buckets[hash_name(name) % BUCKETS];
    struct object *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);

    while (name) {
        for (struct object *known = first; known; known = known->next)
            if (!strcmp(known->name, name))
                return known;

        struct object *object = object_new(name);

        if (!object)
            break;
        object->next = first;
        if (__atomic_compare_exchange_n(bucket, &first, object, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            return object;
        free(object);
    }
    return NULL;
}
