/* Finds the `/dyno` lines in a stream of bytes, which may come in pieces of any size. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

enum {
    CUE_MAX_LINE = 1 << 20
};

enum cue_kind {
    CUE_START,
    CUE_STOP,
    CUE_INFO,
    CUE_UNKNOWN, /* it begins with "/dyno ", and is none of those */
};

struct cue {
    enum cue_kind kind;
    /* The name, the JSON or the unknown words, without blanks around it. Borrowed for the call. */
    const char *text;
    size_t size;
    bool cut; /* the line was longer than CUE_MAX_LINE, and this is how it began */
};

/* Set `found` and `context`, and zero the rest. */
struct cue_lines {
    void (*found)(void *context, const struct cue *cue);
    void *context;
    byte_vec line;
    bool skipping;
    bool cut;
};

void cue_lines_feed(struct cue_lines *lines, const char *bytes, size_t size);

/* Bytes are missing here: drops the line in hand, up to the next newline. */
void cue_lines_skip(struct cue_lines *lines);

/* The stream ends: takes a last line that has no newline. */
void cue_lines_end(struct cue_lines *lines);

void cue_lines_free(struct cue_lines *lines);
