/* phasescope top, on a terminal: the screen, its keys, and the flight recorder behind w. */
#include <errno.h>
#include <sys/epoll.h>

#include "base/shell.h"
#include "cli/reading.h"
#include "cli/saver.h"
#include "cli/top.h"
#include "top/screen.h"
#include "top/transcript.h"

/* The first frame comes early, so that the screen isn't empty for a whole interval. */
#define FIRST_REFRESH_NS (300 * NS_PER_MS)

struct session {
    struct top top;
    struct screen *screen;
    struct flight *flight; /* NULL with --keep 0 */
    struct saver *saver;
    string_vec outcomes; /* of the saves, to repeat once the screen has gone */
};

static void keep_event(void *flight, const struct event *event)
{
    flight_add(flight, event);
}

static void take_snapshot(void *model, const struct event_sink *sink)
{
    model_snapshot(model, sink);
}

static void begin_save(struct session *session)
{
    if (!session->flight) {
        screen_say(session->screen, "nothing is kept with --keep 0; start again without it");
        return;
    }
    if (saver_busy(session->saver)) {
        screen_say(session->screen, "still saving the last one");
        return;
    }

    AUTO(error)
    error = saver_begin(session->saver, session->flight, recorder_time(session->top.recorder),
                        "the key w was pressed");

    screen_say(session->screen, "%s", error ? error->message : "saving...");
}

static void end_save(struct session *session)
{
    struct saved saved;
    AUTO(error) error = saver_end(session->saver, &saved);

    vec_push(&session->outcomes,
             error ? xasprintf("not saved: %s", error->message)
                   : xasprintf("saved the last %s: %s", format_duration(saved.duration_ns).text,
                               saved.path));
    screen_say(session->screen, "%s", *vec_last(&session->outcomes));
}

static struct error *open_screen(struct session *session)
{
    struct launch *launch = session->top.launch;
    struct terminal terminal = terminal_at(STDOUT_FILENO);
    AUTO_FREE char *target =
        launch->command.count ? shell_join(launch->command.words) : launch_describe_target(launch);

    TRY(screen_open(&(struct screen_options){target, terminal.colour, terminal.unicode,
                                             &launch->handover.transcript},
                    &session->screen));
    session->top.warnings = (struct warnings){screen_warn, session->screen};
    if (epoll_ctl(launch->wake_fd, EPOLL_CTL_ADD, screen_fd(session->screen),
                  &(struct epoll_event){EPOLLIN}) < 0)
        return error_errno(errno, "cannot watch the keyboard; use --batch");
    return NULL;
}

static struct error *interact(struct session *session)
{
    struct top *top = &session->top;

    TRY(top_open(top));
    if (top->settings->keep_ns) {
        session->flight = flight_new(&(struct flight_options){
            .keep_ns = top->settings->keep_ns,
            .snapshot = {take_snapshot, top->model},
            .warnings = &top->warnings,
        });
        top->tap = (struct event_sink){keep_event, session->flight};
    }
    TRY(open_screen(session));
    TRY(top_start(top));
    top->due = min_u64(top->due, monotonic_ns() + FIRST_REFRESH_NS);
    while (!top->over) {
        struct live_frame *frame;

        TRY(top_poll(top, &frame));
        if (frame)
            screen_show(session->screen, frame);
        if (saver_done(session->saver))
            end_save(session);

        enum screen_request request = screen_handle_input(session->screen);

        if (request == SCREEN_QUIT)
            break;
        if (request == SCREEN_SAVE)
            begin_save(session);
    }
    return NULL;
}

struct error *top_interact(struct launch *launch, const struct top_settings *settings)
{
    struct session session = {.top = {launch, settings, print_warnings},
                              .saver = saver_new(launch->caller, settings->output)};
    struct error *error = interact(&session);

    if (saver_busy(session.saver))
        end_save(&session);
    screen_free(session.screen);
    session.top.warnings = print_warnings;
    transcript_release(launch->handover.transcript);
    vec_each (outcome, &session.outcomes)
        say("%s", *outcome);
    string_vec_free(&session.outcomes);
    saver_free(session.saver);
    top_close(&session.top);
    flight_free(session.flight);
    /* If we left now, the shell would take the terminal away from the command. */
    if (launch->command.count && !error && launch_poll(launch)) {
        say("%s carries on, untraced; Ctrl-C interrupts it", launch->command.words[0]);
        launch_wait(launch);
    }
    return error;
}
