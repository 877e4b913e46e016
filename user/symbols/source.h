/* What DWARF says, in the object or its separate debug file. */
#pragma once

#include "symbols/pattern.h"

struct source_location {
    const char *file;
    unsigned line;
};

/* The line that the code at `address` came from. False if unknown. */
bool object_source_at(struct object *object, uint64_t address, struct source_location *location);

/* The line where `function` begins, even if its first instruction was inlined from elsewhere. */
bool function_source(struct object *object, const struct function *function,
                     struct source_location *location);

struct inlined_copies {
    uint64_t count; /* places where a matching function was inlined, which no probe sees */
    bool complete;  /* false: there is no DWARF, or too much to read it all; there may be more */
};

/* Reads a bounded amount of DWARF, beginning with the units that define `matches` (or NULL). */
struct inlined_copies object_inlined_copies(struct object *object, const struct pattern *pattern,
                                            const match_vec *matches);
