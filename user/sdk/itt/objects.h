/*
 * The collector's domains, strings and counters, one for each name, which live as long as the
 * process. There is no lock, so a fork at any moment is safe.
 */
#pragma once

#include "abi.h"

struct object {
    struct object *next;
    struct itt_domain domain;
    struct itt_string string;
    struct itt_counter counter;
    uint64_t count; /* the counter's value */
    char name[];
};

/* NULL if `name` is NULL or memory has run out. Leaves errno alone. */
struct object *object_named(const char *name);

uint64_t hash_name(const char *name);
