/* phasescope top, on a terminal: the screen, its keys, and the flight recorder behind w. */
#include <errno.h>
#include <sys/epoll.h>

#include "base/shell.h"
#include "cli/reading.h"
#include "cli/saver.h"
#include "cli/top.h"
#include "top/screen.h"

/* The first frame comes early, so that the screen isn't empty for a whole interval. */
#define FIRST_REFRESH_NS (300 * NS_PER_MS)

struct session {
    struct top top;
    struct screen *screen;
};

static struct error *open_screen(struct session *session)
{
    struct launch *launch = session->top.launch;
    struct terminal terminal = terminal_at(STDOUT_FILENO);
    AUTO_FREE char *target =
        launch->command.count ? shell_join(launch->command.words) : launch_describe_target(launch);

    TRY(screen_open(&(struct screen_options){target, terminal.colour, terminal.unicode},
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
    TRY(open_screen(session));
    TRY(top_start(top));
    top->due = min_u64(top->due, monotonic_ns() + FIRST_REFRESH_NS);
    while (!top->over) {
        struct live_frame *frame;

        TRY(top_poll(top, &frame));
        if (frame)
            screen_show(session->screen, frame);

        enum screen_request request = screen_handle_input(session->screen);

        if (request == SCREEN_QUIT)
            break;
        if (request == SCREEN_SAVE)
            screen_say(session->screen, "this build cannot save");
    }
    return NULL;
}

struct error *top_interact(struct launch *launch, const struct top_settings *settings)
{
    struct session session = {.top = {launch, settings, print_warnings}};
    struct error *error = interact(&session);

    screen_free(session.screen);
    session.top.warnings = print_warnings;
    if (!error && launch->command.count && launch_poll(launch) && launch->exit_status < 0)
        say("%s carries on, as process %u", launch->command.words[0], launch->target.pids.items[0]);
    top_close(&session.top);
    return error;
}
