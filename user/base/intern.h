/* Gives each distinct byte string a dense number, from 1. A zeroed table is empty. */
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct interned {
    char *bytes; /* followed by a NUL; stays in place until intern_free */
    size_t size;
    uint32_t same_hash; /* the next string with this one's hash, or 0 */
};

struct intern_table {
    VEC(struct interned) strings;
    struct map by_hash;
};

/* The string's number. A new string gets `strings.len + 1`. */
uint32_t intern(struct intern_table *table, const void *bytes, size_t size);
/* The string's number, or 0 if it was never interned. */
uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size);
void intern_free(struct intern_table *table);

/* `id` must come from this table. */
static inline const struct interned *intern_get(const struct intern_table *table, uint32_t id)
{
    return &table->strings.items[id - 1];
}

static inline uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = size;

    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;

        memcpy(&word, (const char *)bytes + at, size - at < 8 ? size - at : 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 29;
    }
    return hash;
}
