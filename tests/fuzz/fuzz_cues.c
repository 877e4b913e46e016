/* A program's output, in pieces, through to the events that its `/dyno` lines become. */
#include "fuzz.h"
#include "record/cues/phases.h"

struct listener {
    struct cue_phases *phases;
    struct cue_origin origin;
};

static void take_cue(void *context, const struct cue *cue)
{
    struct listener *listener = context;

    cue_phases_take(listener->phases, cue, &listener->origin);
}

static void take_event(void *context, const struct event *event)
{
    (void)context;
    if (event->text_size > EVENT_MAX_TEXT)
        abort();
    if (event->text_size)
        fwrite(event->text, 1, event->text_size, stdout);
}

/* Bytes from 1 to 7 end a write, and say what happens before the next. */
static void interrupt(struct listener *listener, struct cue_lines *lines, uint8_t byte)
{
    listener->origin.write++;
    listener->origin.time += 1000;
    if (byte <= 3)
        listener->origin.thread = listener->origin.pid = byte;
    else if (byte == 4)
        cue_phases_thread_gone(listener->phases, listener->origin.thread);
    else if (byte == 5)
        cue_phases_gap(listener->phases);
    else if (byte == 6)
        cue_phases_unread(listener->phases);
    else
        cue_lines_skip(lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct warnings dropped;
    AUTO(cue_phases) phases = cue_phases_new(&(struct event_sink){take_event}, &dropped);
    struct listener listener = {phases, {.thread = 1, .pid = 1}};
    struct cue_lines lines = {take_cue, &listener};
    size_t start = 0;

    for (size_t at = 0; at < size; at++) {
        if (data[at] < 1 || data[at] > 7)
            continue;
        cue_lines_feed(&lines, (const char *)data + start, at - start);
        interrupt(&listener, &lines, data[at]);
        start = at + 1;
    }
    cue_lines_feed(&lines, (const char *)data + start, size - start);
    cue_lines_end(&lines);
    cue_lines_free(&lines);
    cue_phases_finish(phases);
    return 0;
}
