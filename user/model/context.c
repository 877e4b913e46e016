#include "model/context.h"

bool context_has(const struct contexts *contexts, uint32_t context, uint32_t phase)
{
    for (; context; context = context_get(contexts, context)->parent)
        if (context_get(contexts, context)->phase == phase)
            return true;
    return false;
}

static uint32_t add_context(struct contexts *contexts, uint32_t outer, uint32_t phase)
{
    uint16_t depth = outer ? context_get(contexts, outer)->depth : 0;

    if (depth >= CONTEXT_MAX_DEPTH) {
        contexts->limit_met = "more than 1,024 different phases in one nest";
        return outer;
    }
    if (outer && contexts->nodes.len >= MAX_CONTEXTS) {
        contexts->limit_met = "more than 2,097,152 different nests of phases";
        return outer;
    }
    vec_push(&contexts->nodes, {outer, phase, context_has(contexts, outer, phase), depth + 1});
    map_put(&contexts->children, map_pair(outer, phase))->number = contexts->nodes.len;
    return (uint32_t)contexts->nodes.len;
}

uint32_t context_enter(struct contexts *contexts, uint32_t outer, uint32_t phase)
{
    if (outer && context_get(contexts, outer)->repeat)
        outer = context_get(contexts, outer)->parent;
    if (outer && context_get(contexts, outer)->phase == phase)
        return outer;

    const struct map_entry *child = map_find(&contexts->children, map_pair(outer, phase));

    return child ? (uint32_t)child->number : add_context(contexts, outer, phase);
}

void contexts_free(struct contexts *contexts)
{
    vec_free(&contexts->nodes);
    map_free(&contexts->children);
}
