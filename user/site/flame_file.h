/* Reads back a flame graph that export/flamegraph.c wrote. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

struct flame_box {
    uint64_t depth;
    char *name; /* the caller frees it */
    uint64_t ns;
    bool own; /* a function, and not a phase or a thread */
};

typedef VEC(struct flame_box) flame_boxes;

/* Each box comes before its callees. The narrowest are left out. Errors don't name the file. */
struct error *flame_file_read(const char *path, flame_boxes *out);
