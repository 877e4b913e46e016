#include "cli/saver.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/units.h"
#include "model/excerpt.h"

#define EXTENSION ".pscope"

enum {
    TRACE_MODE = 0600,
    SAVER_NICE = 5,
    /* Naming a stack can take as long as reading a large binary's DWARF. */
    NAME_WAITS = 20,
    NAME_WAIT_US = 150000,
};

struct saver {
    const struct caller *caller;
    const char *pattern;

    /* The save under way, or the last. */
    char *path;
    char *reason;
    int fd;
    struct timespec ended;
    struct flight_window *window;
    struct flight_range range;
    pthread_t thread;
    bool busy;
    bool hurried; /* atomic */
    bool done;    /* atomic */
    unsigned waits;
    struct excerpt_totals totals;
    struct error *error;
};

struct saver *saver_new(const struct caller *caller, const char *path)
{
    struct saver *saver = xcalloc(1, sizeof(*saver));

    *saver = (struct saver){caller, path, .fd = -1};
    return saver;
}

static void forget_save(struct saver *saver)
{
    free(TAKE(saver->path));
    free(TAKE(saver->reason));
    if (saver->fd >= 0)
        close(TAKE_FD(saver->fd));
}

void saver_free(struct saver *saver)
{
    if (!saver)
        return;
    if (saver->busy)
        error_free(saver_end(saver, &(struct saved){0}));
    forget_save(saver);
    free(saver);
}

static char *fresh_name(const char *pattern, time_t time, unsigned attempt)
{
    size_t length = strlen(pattern);
    struct tm parts = {0};
    char stamp[32] = "";

    if (length >= strlen(EXTENSION) && strcmp(pattern + length - strlen(EXTENSION), EXTENSION) == 0)
        length -= strlen(EXTENSION);
    localtime_r(&time, &parts);
    strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &parts);
    /* With '_', the names sort in the order of the saves. */
    return attempt > 1 ? xasprintf("%.*s-%s_%u" EXTENSION, (int)length, pattern, stamp, attempt)
                       : xasprintf("%.*s-%s" EXTENSION, (int)length, pattern, stamp);
}

static struct error *cannot_save(int code, const char *path)
{
    return error_fix(error_errno(code, "cannot write %s", path), "choose another place with -o");
}

static struct error *check_as_caller(void *context)
{
    const char *pattern = context;
    AUTO_FREE char *name = fresh_name(pattern, time(NULL), 2);
    struct stat status;

    if (strncmp(pattern, "/dev/std", 8) == 0 ||
        (stat(pattern, &status) == 0 && !S_ISREG(status.st_mode)))
        return error_of(ERROR_USAGE,
                        "%s is no plain file, and each save needs a file of its own; give -o a "
                        "name to add the time to, such as traces/run.pscope",
                        pattern);
    if (lstat(name, &status) != 0 && errno != ENOENT)
        return cannot_save(errno, pattern);
    if (faccessat(AT_FDCWD, dirname(name), W_OK | X_OK, AT_EACCESS) != 0)
        return cannot_save(errno, pattern);
    return NULL;
}

struct error *saver_check(const struct saver *saver)
{
    return caller_act(saver->caller, check_as_caller, (void *)saver->pattern);
}

static struct error *create_as_caller(void *context)
{
    struct saver *saver = context;

    for (unsigned attempt = 1; saver->fd < 0; attempt++) {
        free(saver->path);
        saver->path = fresh_name(saver->pattern, saver->ended.tv_sec, attempt);
        saver->fd = open(saver->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, TRACE_MODE);
        if (saver->fd < 0 && errno != EEXIST)
            return cannot_save(errno, saver->path);
    }
    return NULL;
}

static struct error *remove_as_caller(void *path)
{
    unlink(path);
    return NULL;
}

static struct error *abandon(struct saver *saver, struct error *error)
{
    error_free(caller_act(saver->caller, remove_as_caller, saver->path));
    forget_save(saver);
    return error;
}

static bool wait_for_names(void *context)
{
    struct saver *saver = context;

    if (__atomic_load_n(&saver->hurried, __ATOMIC_RELAXED) || saver->waits++ == NAME_WAITS)
        return false;
    usleep(NAME_WAIT_US);
    return true;
}

static void *work(void *context)
{
    struct saver *saver = context;
    struct excerpt_options options = {
        saver->window, saver->fd, saver->path, saver->reason, saver->ended, wait_for_names, saver,
    };

    /* The draining and the traced program come first. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), SAVER_NICE);
    saver->error = excerpt_write(&options, &saver->totals);
    flight_window_free(TAKE(saver->window));
    __atomic_store_n(&saver->done, true, __ATOMIC_RELEASE);
    return NULL;
}

/* Signals are for the main thread. */
static int start_thread(struct saver *saver)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int code = pthread_create(&saver->thread, NULL, work, saver);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}

struct error *saver_begin(struct saver *saver, struct flight *flight, uint64_t time,
                          const char *reason)
{
    char *copy = xstrdup(reason);

    forget_save(saver);
    *saver = (struct saver){saver->caller, saver->pattern, .reason = copy, .fd = -1};
    clock_gettime(CLOCK_REALTIME, &saver->ended);
    TRY(caller_act(saver->caller, create_as_caller, saver));
    saver->window = flight_window_new(flight, time);
    saver->range = flight_window_range(saver->window);

    int code = start_thread(saver);

    if (code) {
        flight_window_free(TAKE(saver->window));
        return abandon(saver, error_errno(code, "cannot start a thread to write %s", saver->path));
    }
    saver->busy = true;
    return NULL;
}

bool saver_busy(const struct saver *saver)
{
    return saver->busy;
}

bool saver_done(const struct saver *saver)
{
    return saver->busy && __atomic_load_n(&saver->done, __ATOMIC_ACQUIRE);
}

struct error *saver_end(struct saver *saver, struct saved *out)
{
    __atomic_store_n(&saver->hurried, true, __ATOMIC_RELAXED);
    pthread_join(saver->thread, NULL);
    saver->busy = false;
    if (saver->error)
        return abandon(saver, TAKE(saver->error));
    *out = (struct saved){
        .path = saver->path,
        .reason = saver->reason,
        .fd = saver->fd,
        .duration_ns = saver->range.end - saver->range.start,
        .events = saver->totals.events,
        .threads = saver->totals.threads,
        .lost_events = saver->totals.lost_events,
        .shortened = saver->range.shortened,
    };
    return NULL;
}
