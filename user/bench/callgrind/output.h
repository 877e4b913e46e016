/*
 * Reads what Callgrind wrote, from memory. Any bytes are safe: the time is linear in their number,
 * and nothing is kept but one number for each dump in a log.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

/* Past one of these, a file is refused. Lines of any other kind may have any length. */
enum {
    CALLGRIND_MAX_DUMPS = 1 << 20,
    CALLGRIND_MAX_COLUMNS = 64,
    CALLGRIND_MAX_TRIGGER = 1 << 16, /* bytes */
};

#define CALLGRIND_MAX_COUNT (1ULL << 53) /* which a sample holds exactly */

enum {
    CALLGRIND_EVENTS = 13
};

struct callgrind_event {
    const char *column; /* Callgrind's name */
    const char *name;   /* ours, and Sightglass's */
    unsigned cycles;    /* what one adds to virtual-cycles */
};

extern const struct callgrind_event callgrind_events[CALLGRIND_EVENTS];

struct callgrind_counts {
    uint64_t of[CALLGRIND_EVENTS];
};

enum dump_cause {
    DUMP_OTHER,
    DUMP_CALL,   /* a function was entered, other than by recursion */
    DUMP_RETURN, /* and left */
    DUMP_MARKER_BEGIN,
    DUMP_MARKER_END,
    DUMP_EXIT,
};

struct callgrind_dump {
    enum dump_cause cause;
    const char *name; /* the function's symbol without a version, or the marker's name; no NUL */
    size_t name_size;
    uint32_t thread;                /* from 1; or 0 if the threads were not kept apart */
    struct callgrind_counts counts; /* since the dump before */
};

/*
 * Hands over each dump of a file written with --combine-dumps=yes, in order. Fails, with the line,
 * if one is malformed or cut short; those before it have been handed over.
 */
struct error *callgrind_parse(const char *bytes, size_t size,
                              void (*take)(void *context, const struct callgrind_dump *dump),
                              void *context);

/* Up to 300 bytes of the line in which Valgrind says why it gave up, or NULL. The caller frees it.
 */
char *callgrind_complaint(const char *log, size_t size);

/* From a log written with -v --trace-sched=yes: appends the thread that caused each dump. */
void callgrind_parse_log(const char *bytes, size_t size, u32_vec *threads);
