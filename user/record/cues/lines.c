#include "record/cues/lines.h"

#include "base/units.h"

static const char prefix[] = "/dyno ";
#define PREFIX_SIZE (sizeof(prefix) - 1)

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static void trim(struct cue *cue)
{
    for (; cue->size && is_blank(*cue->text); cue->size--)
        cue->text++;
    while (cue->size && is_blank(cue->text[cue->size - 1]))
        cue->size--;
}

static void take_verb(struct cue *cue)
{
    static const char *const verbs[] = {
        [CUE_START] = "start", [CUE_STOP] = "stop", [CUE_INFO] = "info"};

    for (size_t kind = 0; kind < ARRAY_LEN(verbs); kind++) {
        size_t size = strlen(verbs[kind]);

        if (cue->size > size && !memcmp(cue->text, verbs[kind], size) &&
            is_blank(cue->text[size])) {
            *cue = (struct cue){kind, cue->text + size, cue->size - size, cue->cut};
            trim(cue);
            return;
        }
    }
}

void cue_lines_end(struct cue_lines *lines)
{
    if (!lines->skipping && lines->line.len >= PREFIX_SIZE) {
        struct cue cue = {CUE_UNKNOWN, lines->line.items + PREFIX_SIZE,
                          lines->line.len - PREFIX_SIZE, lines->cut};

        trim(&cue);
        take_verb(&cue);
        lines->found(lines->context, &cue);
    }
    lines->line.len = 0;
    lines->skipping = lines->cut = false;
}

static void extend_line(struct cue_lines *lines, const char *bytes, size_t size)
{
    size_t had = lines->line.len;

    if (had < PREFIX_SIZE && memcmp(bytes, prefix + had, min_u64(size, PREFIX_SIZE - had)) != 0)
        lines->skipping = true;
    if (lines->skipping)
        return;
    lines->cut |= size > CUE_MAX_LINE - had;
    buffer_append(&lines->line, bytes, min_u64(size, CUE_MAX_LINE - had));
}

void cue_lines_feed(struct cue_lines *lines, const char *bytes, size_t size)
{
    while (size) {
        const char *newline = memchr(bytes, '\n', size);
        size_t length = newline ? (size_t)(newline - bytes) : size;

        extend_line(lines, bytes, length);
        if (!newline)
            return;
        cue_lines_end(lines);
        bytes += length + 1;
        size -= length + 1;
    }
}

void cue_lines_skip(struct cue_lines *lines)
{
    lines->skipping = true;
}

void cue_lines_free(struct cue_lines *lines)
{
    vec_free(&lines->line);
}
