#include "model/context.h"

bool context_has(const struct contexts *contexts, uint32_t context, uint32_t phase)
{
    for (; context; context = context_get(contexts, context)->parent)
        if (context_get(contexts, context)->phase == phase)
            return true;
    return false;
}

uint32_t context_enter(struct contexts *contexts, uint32_t outer, uint32_t phase)
{
    if (outer && context_get(contexts, outer)->repeat)
        outer = context_get(contexts, outer)->parent;
    if (outer && context_get(contexts, outer)->phase == phase)
        return outer;

    struct map_entry *child = map_put(&contexts->children, map_pair(outer, phase));

    if (!child->number) {
        vec_push(&contexts->nodes, {outer, phase, context_has(contexts, outer, phase)});
        child->number = contexts->nodes.len;
    }
    return (uint32_t)child->number;
}

void contexts_free(struct contexts *contexts)
{
    vec_free(&contexts->nodes);
    map_free(&contexts->children);
}
