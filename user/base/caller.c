#include "base/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/capabilities.h"
#include "base/units.h"

static struct caller *ourselves(void)
{
    struct caller *caller = xcalloc(1, sizeof(*caller));
    int count = getgroups(0, NULL);

    caller->uid = getuid();
    caller->gid = getgid();
    caller->groups = xcalloc((size_t)count + 1, sizeof(gid_t));
    count = getgroups(count, caller->groups);
    caller->group_count = count > 0 ? (size_t)count : 0;
    return caller;
}

static void look_up_groups(struct caller *caller)
{
    const struct passwd *account = getpwuid(caller->uid);
    AUTO_FREE char *name = account ? xstrdup(account->pw_name) : NULL;
    int count = 1;

    do {
        caller->groups = xreallocarray(caller->groups, (size_t)count, sizeof(gid_t));
        caller->groups[0] = caller->gid;
    } while (name && getgrouplist(name, caller->gid, caller->groups, &count) < 0);
    caller->group_count = (size_t)count;
}

static struct error *sudo_id(const char *variable, uint64_t *id)
{
    const char *text = getenv(variable);
    AUTO(error) wrong = parse_count(text ? text : "", 0, UINT32_MAX - 1, id);

    if (wrong)
        return error_new("%s is '%s', which is no ID; unset SUDO_UID to act as root", variable,
                         text ? text : "");
    return NULL;
}

struct error *caller_find(struct caller **out)
{
    uint64_t uid = 0;
    uint64_t gid = 0;

    if (getuid() == 0 && getenv("SUDO_UID"))
        TRY(sudo_id("SUDO_UID", &uid));
    if (uid == 0) {
        *out = ourselves();
        return NULL;
    }
    TRY(sudo_id("SUDO_GID", &gid));
    *out = xcalloc(1, sizeof(**out));
    **out = (struct caller){.uid = (uid_t)uid, .gid = (gid_t)gid, .through_sudo = true};
    look_up_groups(*out);
    return NULL;
}

void caller_free(struct caller *caller)
{
    if (caller)
        free(caller->groups);
    free(caller);
}

static struct error *cannot_become(const struct caller *caller, int code)
{
    return error_errno(code, "cannot act as user %u", caller->uid);
}

struct error *caller_become(const struct caller *caller)
{
    if ((caller->through_sudo && setgroups(caller->group_count, caller->groups) != 0) ||
        setresgid(caller->gid, caller->gid, caller->gid) != 0 ||
        setresuid(caller->uid, caller->uid, caller->uid) != 0)
        return cannot_become(caller, errno);

    int code = caller->uid == 0 ? 0 : capabilities_set((struct capabilities){0});

    return code ? cannot_become(caller, code) : NULL;
}

/* Changes the effective identity only, so that it can be undone. Returns 0 or an errno value. */
static int assume(const struct caller *caller, struct capabilities ours)
{
    if ((caller->through_sudo && setgroups(caller->group_count, caller->groups) != 0) ||
        setegid(caller->gid) != 0 || seteuid(caller->uid) != 0)
        return errno;
    ours.effective = 0;
    return capabilities_set(ours);
}

struct error *caller_act(const struct caller *caller, struct error *(*work)(void *context),
                         void *context)
{
    if (caller->uid == 0)
        return work(context);

    AUTO(caller) self = ourselves();
    struct capabilities ours = capabilities_get();
    uid_t uid = geteuid();
    gid_t gid = getegid();
    int code = assume(caller, ours);
    AUTO(error) error = code ? cannot_become(caller, code) : work(context);

    if (seteuid(uid) != 0 || capabilities_set(ours) != 0 || setegid(gid) != 0 ||
        (caller->through_sudo && setgroups(self->group_count, self->groups) != 0))
        return error ? TAKE(error) : error_errno(errno, "cannot take our privileges back");
    return TAKE(error);
}

struct creation {
    const char *path;
    mode_t mode;
    bool keep_old;
    int fd;
};

static struct error *cannot_write(int code, const char *path)
{
    return error_fix(error_errno(code, "cannot write %s", path), "choose another file with -o");
}

static bool is_regular(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/*
 * The file to replace. A link to a regular file stays a link, and the file behind it is the one
 * that is kept. A name for an open descriptor is written as it is.
 */
static char *behind_links(const char *path)
{
    bool descriptor = strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
                      strncmp(path, "/proc/", 6) == 0;
    struct stat status;

    /* Unlike realpath, stat obeys the kernel's rule against links planted in shared folders. */
    if (descriptor || is_regular(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return xstrdup(path);

    char *real = realpath(path, NULL);

    return real ? real : xstrdup(path);
}

static int may(const char *path, int access)
{
    return faccessat(AT_FDCWD, path, access, AT_EACCESS) == 0 ? 0 : errno;
}

static struct error *check_file(void *context)
{
    const struct creation *creation = context;
    AUTO_FREE char *path = behind_links(creation->path);
    struct stat status;
    int code = stat(path, &status) == 0 ? 0 : errno;

    if (!code && S_ISDIR(status.st_mode))
        code = EISDIR;
    else if (!code && !is_regular(path))
        code = may(path, W_OK);
    else if (!code || (code == ENOENT && *path && path[strlen(path) - 1] != '/'))
        code = may(dirname(path), W_OK | X_OK);
    return code ? cannot_write(code, creation->path) : NULL;
}

struct error *caller_check_file(const struct caller *caller, const char *path)
{
    return caller_act(caller, check_file, &(struct creation){.path = path});
}

static struct error *create_file(void *context)
{
    struct creation *creation = context;
    AUTO_FREE char *path =
        creation->keep_old ? behind_links(creation->path) : xstrdup(creation->path);
    AUTO_FREE char *old = xasprintf("%s.old", path);
    bool rotate = creation->keep_old && is_regular(path);
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (rotate ? O_EXCL : O_TRUNC);

    if (rotate && rename(path, old) != 0)
        return error_fix(error_errno(errno, "cannot keep %s as %s", path, old),
                         "move it away, or choose another file with -o");
    creation->fd = open(path, flags, creation->mode);
    if (creation->fd >= 0)
        return NULL;

    struct error *error = cannot_write(errno, creation->path);

    if (rotate)
        rename(old, path);
    return error;
}

struct error *caller_create_file(const struct caller *caller, const char *path, mode_t mode,
                                 bool keep_old, int *fd)
{
    struct creation creation = {.path = path, .mode = mode, .keep_old = keep_old, .fd = -1};
    struct error *error = caller_act(caller, create_file, &creation);

    if (error)
        cleanup_descriptor(&creation.fd);
    else
        *fd = creation.fd;
    return error;
}
