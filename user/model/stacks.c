#include "model/stacks.h"

/* Far deeper than the recorder goes. It bounds the work that a damaged file can ask for. */
enum {
    MAX_FRAMES = 4096
};

void stacks_add(struct catalogue *catalogue, const struct event *event)
{
    if (event->type == EVENT_STACK) {
        map_put(&catalogue->stacks, event->stack.id)->number =
            map_pair((uint32_t)event->stack.caller, (uint32_t)event->stack.frame);
        return;
    }
    vec_push(&catalogue->frames, {(uint32_t)event->frame.function, (uint32_t)event->frame.source,
                                  (uint32_t)event->frame.line, (uint32_t)event->frame.object,
                                  (uint32_t)event->frame.flags});
    map_put(&catalogue->frame_places, event->frame.id)->number = catalogue->frames.len - 1;
}

static struct frame frame_of(const struct catalogue *catalogue, uint32_t id)
{
    const struct map_entry *place = map_find(&catalogue->frame_places, id);
    struct stored_frame stored =
        place ? catalogue->frames.items[place->number] : (struct stored_frame){0};
    const char *function = catalogue_name(catalogue, NAME_FUNCTION, stored.function);

    return (struct frame){
        .function = function ? function : "[unknown]",
        .source = catalogue_name(catalogue, NAME_FILE, stored.source),
        .object = catalogue_name(catalogue, NAME_FILE, stored.object),
        .line = stored.line,
        .flags = stored.flags,
        .function_id = function ? stored.function : 0,
    };
}

void stack_frames(const struct catalogue *catalogue, uint32_t stack, frame_vec *frames)
{
    const struct map_entry *node;

    frames->len = 0;
    while (stack && frames->len < MAX_FRAMES && (node = map_find(&catalogue->stacks, stack))) {
        vec_push(frames, frame_of(catalogue, (uint32_t)node->number));
        stack = (uint32_t)(node->number >> 32);
    }
    for (size_t i = 0; i < frames->len / 2; i++) {
        struct frame inner = frames->items[i];

        frames->items[i] = frames->items[frames->len - 1 - i];
        frames->items[frames->len - 1 - i] = inner;
    }
}
