/*
 * The one recorder of a bench: BPF is loaded and the probes are placed once, and each process gives
 * a trace of its own. The measures that read traces share it, so each call that is repeated for the
 * same run does nothing more.
 */
#pragma once

#include "analysis/reading.h"
#include "bench/measure.h"

struct session;

/* The first to join loads BPF, and the last to leave unloads it. */
struct error *session_join(const struct measure_setup *setup, struct session **out);
void session_leave(struct session *session);

/* These are a measure's calls of the same names. */
struct error *session_wrap(struct session *session, struct measure_run *run);
struct error *session_hold(struct session *session, const struct measure_run *run);
struct error *session_poll(struct session *session, int wake_fd, uint64_t limit_ns);
void session_discard(struct session *session);

/*
 * Ends the run's trace, and lends it until the next run. Its scope ends with the process that was
 * started, whatever that has left running.
 */
struct error *session_read(struct session *session, struct reading **out);

/* After session_read: how many events the run lost, and its trace's file. */
uint64_t session_lost_events(const struct session *session);
int session_trace_fd(const struct session *session);
