/* Turns cues into events: pairs each stop with its start, and stores numbers as metrics. */
#pragma once

#include "base/error.h"
#include "record/cues/lines.h"
#include "trace/event.h"

/* Where and when a cue's line ended. */
struct cue_origin {
    uint64_t time;
    uint64_t write; /* the same for cues that came in one write, and for no others */
    uint32_t thread;
    uint32_t pid;
};

struct cue_phases;

/* Copies `sink`. Phases are numbered from 1, and named before their use. */
struct cue_phases *cue_phases_new(const struct event_sink *sink, const struct warnings *warnings);
void cue_phases_free(struct cue_phases *phases);
DEFINE_AUTO(cue_phases)

void cue_phases_take(struct cue_phases *phases, const struct cue *cue,
                     const struct cue_origin *origin);

/* The thread has ended or exec'd, which closes its phases. */
void cue_phases_thread_gone(struct cue_phases *phases, uint32_t thread);

/* Events were lost, which closes every phase. */
void cue_phases_gap(struct cue_phases *phases);

/* Some output could not be read, so any phase may lack cues. */
void cue_phases_unread(struct cue_phases *phases);

/* Warns of starts whose threads ended without a stop, or that there was no cue at all. */
void cue_phases_finish(struct cue_phases *phases);
