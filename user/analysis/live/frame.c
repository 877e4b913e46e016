#include "analysis/live/frame.h"

#include <stdlib.h>
#include <string.h>

enum {
    TEXT_BLOCK = 16 << 10
};

struct live_text {
    struct live_text *next;
    size_t used, size;
    char bytes[];
};

struct live_frame *live_frame_new(void)
{
    return xcalloc(1, sizeof(struct live_frame));
}

void live_frame_free(struct live_frame *frame)
{
    if (!frame)
        return;
    for (size_t i = 0; i < frame->waits.len; i++)
        free(frame->waits.items[i].stack.items);
    free(frame->threads.items);
    free(frame->cpus.items);
    free(frame->phases.items);
    free(frame->waits.items);
    while (frame->text) {
        struct live_text *next = frame->text->next;

        free(frame->text);
        frame->text = next;
    }
    free(frame);
}

const char *live_frame_keep(struct live_frame *frame, const char *text)
{
    if (!text)
        return NULL;

    size_t size = strlen(text) + 1;
    struct live_text *block = frame->text;

    if (!block || block->size - block->used < size) {
        size_t room = size > TEXT_BLOCK ? size : TEXT_BLOCK;

        block = xreallocarray(NULL, 1, sizeof(*block) + room);
        *block = (struct live_text){.next = frame->text, .size = room};
        frame->text = block;
    }
    block->used += size;
    return memcpy(block->bytes + block->used - size, text, size);
}
