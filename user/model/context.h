/*
 * A context is a nest of open phases, interned as a number; 0 is the empty nest. Contexts form a
 * tree. Recursion does not deepen it: a phase that is already in the nest gives a leaf marked
 * `repeat`. So a walk from a context to 0 that skips repeats meets each phase once, and the first
 * node of the walk is the innermost phase.
 */
#pragma once

#include "base/map.h"
#include "base/vec.h"

enum {
    CONTEXT_MAX_DEPTH = 1 << 10,
    MAX_CONTEXTS = 1 << 21,
};

struct context {
    uint32_t parent; /* always a lower number */
    uint32_t phase;
    bool repeat;
    uint16_t depth; /* 1 for an outermost phase */
};

/* A zeroed one is empty. Contexts are numbered from 1 to `nodes.len`. */
struct contexts {
    VEC(struct context) nodes;
    struct map children;
    const char *limit_met; /* in words, or NULL */
};

/* The context after opening `phase` in `outer`. Past a limit, a nest stays as it was. Never 0. */
uint32_t context_enter(struct contexts *contexts, uint32_t outer, uint32_t phase);
bool context_has(const struct contexts *contexts, uint32_t context, uint32_t phase);
void contexts_free(struct contexts *contexts);

/* `context` must not be 0. */
static inline const struct context *context_get(const struct contexts *contexts, uint32_t context)
{
    return &contexts->nodes.items[context - 1];
}
