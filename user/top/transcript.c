#include "top/transcript.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    TAIL_SIZE = 16 * 1024,
    TAIL_PATIENCE_MS = 50,
    BACKLOG_READS = 64, /* more than a pseudo-terminal holds */
    ASK_TAIL = 't',
    ASK_RELEASE = 'r',
};

/* An answer is the question's byte, and then any text. */
struct keeper {
    int source;  /* -1 once the last writer has gone */
    int control; /* -1 once we have gone */
    int store;   /* -1 once released */
    off_t stored;
};

static size_t write_all(int fd, const char *bytes, size_t size)
{
    size_t done = 0;

    for (ssize_t wrote; done < size && (wrote = write(fd, bytes + done, size - done)) > 0;)
        done += (size_t)wrote;
    return done;
}

static void release(struct keeper *keeper)
{
    AUTO_CLOSE int store = TAKE_FD(keeper->store);
    char bytes[TAIL_SIZE];
    off_t at = 0;

    for (ssize_t got; store >= 0 && (got = pread(store, bytes, sizeof(bytes), at)) > 0; at += got)
        write_all(STDOUT_FILENO, bytes, (size_t)got);
}

/* False if nothing was waiting. */
static bool take_output(struct keeper *keeper)
{
    char bytes[TAIL_SIZE];
    ssize_t got = keeper->source < 0 ? 0 : read(keeper->source, bytes, sizeof(bytes));

    if (got <= 0) {
        if (keeper->source >= 0 && (got == 0 || errno != EAGAIN))
            close(TAKE_FD(keeper->source));
        return false;
    }

    size_t kept = keeper->store < 0 ? 0 : write_all(keeper->store, bytes, (size_t)got);

    keeper->stored += (off_t)kept;
    /* On a full disk, a spoilt screen is better than lost output. */
    if (kept < (size_t)got) {
        release(keeper);
        write_all(STDOUT_FILENO, bytes + kept, (size_t)got - kept);
    }
    return true;
}

static void answer(struct keeper *keeper)
{
    char reply[1 + TAIL_SIZE];
    ssize_t size = 0;

    if (recv(keeper->control, reply, 1, 0) != 1) {
        close(TAKE_FD(keeper->control));
        release(keeper);
        return;
    }
    if (reply[0] == ASK_TAIL) {
        size = pread(keeper->store, reply + 1, TAIL_SIZE,
                     keeper->stored > TAIL_SIZE ? keeper->stored - TAIL_SIZE : 0);
    } else {
        release(keeper);
        for (int i = 0; i < BACKLOG_READS && take_output(keeper); i++)
            continue;
    }
    send(keeper->control, reply, 1 + (size > 0 ? (size_t)size : 0), MSG_NOSIGNAL);
}

static void close_all_but(const struct keeper *keeper)
{
    int last = keeper->source;

    last = keeper->control > last ? keeper->control : last;
    last = keeper->store > last ? keeper->store : last;
    for (int fd = 0; fd < last; fd++)
        if (fd != STDOUT_FILENO && fd != keeper->source && fd != keeper->control &&
            fd != keeper->store)
            close(fd);
    closefrom(last + 1);
}

__attribute__((noreturn)) static void keep(struct keeper *keeper)
{
    /* Out of reach of Ctrl-C and Ctrl-Z: the command may have last words. */
    setsid();
    signal(SIGXFSZ, SIG_IGN);
    close_all_but(keeper);
    fcntl(keeper->source, F_SETFL, O_NONBLOCK);
    while (keeper->source >= 0 || keeper->control >= 0) {
        struct pollfd watched[] = {{keeper->source, POLLIN}, {keeper->control, POLLIN}};

        poll(watched, ARRAY_LEN(watched), -1);
        if (watched[0].revents)
            take_output(keeper);
        if (watched[1].revents)
            answer(keeper);
    }
    _exit(0);
}

/* The keeper is a grandchild, so that nobody has to reap it. */
__attribute__((noreturn)) static void spawn_keeper(const struct caller *user, struct keeper *keeper)
{
    if (caller_become(user))
        _exit(1);
    keeper->store = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR, 0600);
    if (keeper->store < 0)
        keeper->store = memfd_create("output", 0);

    pid_t pid = keeper->store < 0 ? -1 : fork();

    if (pid == 0)
        keep(keeper);
    _exit(pid < 0);
}

static struct error *cannot_hold(int code)
{
    return error_fix(error_errno(code, "cannot hold back the command's output"),
                     "use --batch, or start it elsewhere and use -p");
}

struct error *transcript_start(const struct caller *user, int *transcript, int *writer)
{
    AUTO_CLOSE int source = -1;
    AUTO_CLOSE int sink = -1;
    struct winsize size = {0};
    struct termios modes;
    int ends[2];
    int status;

    if (tcgetattr(STDOUT_FILENO, &modes) != 0)
        return cannot_hold(errno);
    /* The real terminal will translate the newlines. */
    modes.c_oflag &= ~(tcflag_t)OPOST;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (openpty(&source, &sink, NULL, &modes, &size) != 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return cannot_hold(errno);

    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];

    fcntl(sink, F_SETFD, FD_CLOEXEC);
    /* So that the command can open /dev/stdout. */
    (void)!fchown(sink, user->uid, (gid_t)-1);

    pid_t pid = fork();

    if (pid == 0)
        spawn_keeper(user, &(struct keeper){.source = source, .control = theirs});
    if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return cannot_hold(errno);
    if (status != 0)
        return cannot_hold(ECHILD);
    *transcript = TAKE_FD(ours);
    *writer = TAKE_FD(sink);
    return NULL;
}

static bool ask(int transcript, char question)
{
    return transcript >= 0 && send(transcript, &question, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

byte_vec transcript_tail(int transcript)
{
    char reply[1 + TAIL_SIZE];
    ssize_t size = 1;
    byte_vec tail = {0};

    if (ask(transcript, ASK_TAIL))
        poll(&(struct pollfd){transcript, POLLIN}, 1, TAIL_PATIENCE_MS);
    /* Answers that came too late for their question are ahead of this one. */
    for (ssize_t got; (got = recv(transcript, reply, sizeof(reply), MSG_DONTWAIT)) > 0;)
        size = got;
    buffer_append(&tail, reply + 1, (size_t)size - 1);
    return tail;
}

void transcript_release(int transcript)
{
    char reply = 0;

    if (ask(transcript, ASK_RELEASE))
        while (reply != ASK_RELEASE && TEMP_FAILURE_RETRY(recv(transcript, &reply, 1, 0)) == 1)
            continue;
}
