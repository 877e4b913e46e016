/* A new output file of the caller's, which displaces the old one only once it is known to be
 * wanted. */
#pragma once

#include "base/caller.h"

/* What these point to must outlive the draft. */
struct draft_options {
    const struct caller *caller;
    const char *path;
    mode_t mode;
    bool keep_old; /* as PATH.old; without it, the file is truncated at once */
};

struct draft {
    struct draft_options options;
    int fd;
    char *destination;
    char
        *temporary; /* its name until it is committed; NULL for one written in place, like a pipe */
};

/* Fails as opening or committing would, as far as can be told without changing anything. */
struct error *draft_check(const struct draft_options *options);

struct error *draft_open(const struct draft_options *options, struct draft **out);

/* Gives the file its name. It stays open. After a failure it still has its temporary name. */
struct error *draft_commit(struct draft *draft);

/* Closes the file, and removes it if it has a temporary name. */
void draft_free(struct draft *draft);
DEFINE_AUTO(draft)
