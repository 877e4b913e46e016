#include "base/vec.h"

void *vec_grow_(void *items, size_t *cap, size_t needed, size_t item_size)
{
    size_t doubled = *cap ? *cap * 2 : 4;

    *cap = doubled > needed ? doubled : needed;
    return xreallocarray(items, *cap, item_size);
}

void string_vec_free(string_vec *strings)
{
    vec_each (string, strings)
        free(*string);
    vec_free(strings);
}
