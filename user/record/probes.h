/* Phases from probes: finds where to probe, attaches, and pairs entries with returns. */
#pragma once

#include "base/error.h"
#include "raw.h"
#include "record/target.h"
#include "trace/event.h"

struct kernel;
struct object;

/* How a function's return is seen. */
enum probe_returns {
    RETURNS_AUTO, /* a uretprobe where it cannot hurt, and return sites elsewhere */
    RETURNS_URETPROBE,
    RETURNS_SITES,
};

/* Which processes a probe is placed in. */
enum probe_scope {
    SCOPE_AUTO, /* the narrowest that misses no call */
    SCOPE_PROCESS,
    SCOPE_FILE, /* every process that maps the file */
};

struct probe_options {
    string_vec phases; /* [NAME=]PATTERN */
    string_vec files;  /* more files to look in */
    string_vec spans;  /* NAME=BEGIN,END */
    bool no_markers;
    bool regex;
    bool defer; /* also look in the files that the target loads later */
    bool cues;  /* take `/dyno` lines on standard output as phases */
    bool itt;   /* see cli/itt.h */
    enum probe_returns returns;
    enum probe_scope scope;
};

struct probes;

/*
 * Resolves every pattern, and touches neither the kernel nor the target. What the arguments point
 * to must outlive the result.
 */
struct error *probes_plan(const struct probe_options *options, const struct target *target,
                          const struct warnings *warnings, struct probes **out);
/* Detaches. */
void probes_free(struct probes *probes);
DEFINE_AUTO(probes)

/* Loads and attaches the probes' programs, if there is anything to probe. */
struct error *probes_attach(struct probes *probes, struct kernel *kernel);

/* Emits the catalogue of phases. All later events go to `sink` too, at the time they are given. */
void probes_start(struct probes *probes, const struct event_sink *sink);

/* A record whose type is from RAW_FIRST_PROBE to RAW_LAST_PROBE. */
void probes_record(struct probes *probes, const struct raw_header *record, size_t size,
                   uint64_t time);

/*
 * Told of EVENT_THREAD (target threads only), EVENT_EXEC and EVENT_GAP_BEGIN just after they are
 * emitted, and of a thread's end, as EVENT_LEAVE, just before. The model closes the open phases of
 * a thread that execs or ends, and all open phases at a gap with GAP_PROBES.
 */
void probes_notice(struct probes *probes, const struct event *event);

/* With --defer: the target has loaded a file. Takes over `object`. */
void probes_file(struct probes *probes, struct object *object);

/* The recording ends at `time`. */
void probes_finish(struct probes *probes, uint64_t time);
