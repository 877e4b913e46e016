/* Readable names for C++, Rust and Go symbols. */
#pragma once

#include <stddef.h>

enum name_detail {
    NAME_SHORT,     /* ns::Table::insert */
    NAME_TEMPLATES, /* ns::Table<int>::insert */
    NAME_FULL,      /* ns::Table<int>::insert(int const&) const */
};

/*
 * The readable form of `raw`, without hashes or a compiler's suffixes (.cold, .isra.0); a name that
 * isn't mangled is only rid of those. The caller frees it.
 */
char *name_readable(const char *raw, enum name_detail detail);

/* The length of `raw` without a compiler's suffixes. `flags` gets their enum function_flags. */
size_t name_base_length(const char *raw, unsigned *flags);
