/* Whole stacks as one tree, for a flame graph: of one profile, or of one against a baseline. */
#pragma once

#include "analysis/call_tree.h"

struct flame_options {
    bool shows[ACTIVITIES];
    enum grouping root;       /* the whole nest of phases, or the thread's name */
    const string_vec *during; /* the phases that the scope was narrowed to, or NULL */
    bool sections;            /* with both activities, each goes under a heading of its own */
};

/* It borrows the profiles. */
struct flame {
    struct flame_options options;
    const struct profile *profile;
    const struct profile *baseline; /* or NULL */
    struct call_tree *tree;
    uint32_t sections[ACTIVITIES]; /* their nodes, or 0 */
    uint32_t vanished;             /* see flame_gather_vanished; or 0 */
};

struct flame *flame_new(const struct profile *profile, const struct profile *baseline,
                        const struct flame_options *options);
void flame_free(struct flame *flame);
DEFINE_AUTO(flame)

/*
 * Copies the paths that only the baseline has, beyond sampling error, into a last section. Their
 * time there becomes the copies' `total`, which the root does not count.
 */
void flame_gather_vanished(struct flame *flame);
