#include "bench/timing.h"

#include "base/text.h"
#include "bench/keepsakes.h"
#include "bench/timing_samples.h"

struct timing {
    const struct measure_setup *setup;
    struct session *session;
    struct keepsakes *keepsakes;
};

static struct error *open_timing(const struct measure_setup *setup, void **state)
{
    struct session *session;

    TRY(session_join(setup, &session));

    struct timing *timing = *state = xcalloc(1, sizeof(*timing));

    *timing = (struct timing){setup, session, keepsakes_new(setup)};
    return NULL;
}

static struct error *wrap(void *state, struct measure_run *run)
{
    return session_wrap(((struct timing *)state)->session, run);
}

static struct error *hold(void *state, const struct measure_run *run)
{
    return session_hold(((struct timing *)state)->session, run);
}

static struct error *poll_run(void *state, const struct measure_run *run, int wake_fd,
                              uint64_t limit_ns)
{
    (void)run;
    return session_poll(((struct timing *)state)->session, wake_fd, limit_ns);
}

static void tell_loss(const struct timing *timing, const struct measure_run *run, uint64_t lost)
{
    AUTO_FREE char *name = text_printable(run->name);
    AUTO_FREE char *benchmark = text_printable(run->benchmark);

    warn_user(
        timing->setup->left_out,
        "the phases of run %u of '%s'%s%s, because it lost %s event%s; choose phases that are "
        "called less often",
        run->process + 1, name, *benchmark ? " on " : "", benchmark, format_count(lost).text,
        plural(lost));
}

static struct error *collect(void *state, const struct measure_run *run, struct results *results,
                             struct result_process *process)
{
    struct timing *timing = state;
    struct reading *reading;

    TRY(session_read(timing->session, &reading));

    uint64_t lost = session_lost_events(timing->session);

    if (lost)
        tell_loss(timing, run, lost);
    else
        TRY(timing_samples(reading, timing->setup, results, process));
    return keepsakes_add(timing->keepsakes, timing->session, run, results, process);
}

static void discard(void *state, const struct measure_run *run)
{
    (void)run;
    session_discard(((struct timing *)state)->session);
}

static struct error *close_timing(void *state, struct results *results)
{
    AUTO_FREE struct timing *timing = state;

    session_leave(timing->session);
    return keepsakes_close(timing->keepsakes, results);
}

const struct measure measure_time = {
    .name = "time",
    .default_runs = 10,
    .default_iterations = 10,
    .needs_bpf = true,
    .open = open_timing,
    .wrap = wrap,
    .hold = hold,
    .poll = poll_run,
    .collect = collect,
    .discard = discard,
    .close = close_timing,
};
