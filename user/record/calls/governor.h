/* Weighs the probes' cost against the target's CPU time, and switches off the hottest. */
#pragma once

#include "record/calls/cost.h"

/* Set the first two, and zero the rest. */
struct governor {
    struct attacher *attacher;
    uint64_t limit_percent; /* 0 for none */

    struct probe_costs costs;
    struct map running; /* the target's threads that have a CPU */
    uint64_t last_change;
    uint64_t cpu_ns; /* since the last verdict */
    u32_vec judged;  /* each site's hits at the last verdict */
    bool said_stuck;
};

void governor_free(struct governor *governor);

/* Takes any event, and learns from them who runs. */
void governor_notice(struct governor *governor, const struct event *event);

/* Returns whether it has switched functions off. They are among the plan's omissions. */
bool governor_tick(struct governor *governor, uint64_t time);

/* Emits a call's mean cost: over the calls so far, or over the functions before there are any. */
void governor_emit_costs(const struct governor *governor, const struct event_sink *sink);
