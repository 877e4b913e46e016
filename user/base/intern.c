#include "base/intern.h"

static uint32_t search(const struct intern_table *table, uint32_t id, const void *bytes,
                       size_t size)
{
    while (id) {
        const struct interned *string = intern_get(table, id);

        if (string->size == size && (!size || memcmp(string->bytes, bytes, size) == 0))
            break;
        id = string->same_hash;
    }
    return id;
}

uint32_t intern_find(const struct intern_table *table, const void *bytes, size_t size)
{
    const struct map_entry *chain = map_find(&table->by_hash, hash_bytes(bytes, size));

    return chain ? search(table, (uint32_t)chain->number, bytes, size) : 0;
}

uint32_t intern(struct intern_table *table, const void *bytes, size_t size)
{
    struct map_entry *chain = map_put(&table->by_hash, hash_bytes(bytes, size));
    uint32_t id = search(table, (uint32_t)chain->number, bytes, size);

    if (id)
        return id;
    vec_push(&table->strings, {xmemdup(bytes, size), size, (uint32_t)chain->number});
    chain->number = table->strings.len;
    return (uint32_t)table->strings.len;
}

void intern_free(struct intern_table *table)
{
    vec_each (string, &table->strings)
        free(string->bytes);
    vec_free(&table->strings);
    map_free(&table->by_hash);
}
