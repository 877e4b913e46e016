#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static struct error *cannot_write(int code, const char *path)
{
    if (!code)
        return NULL;
    return error_fix(error_errno(code, "cannot write %s", path), "choose another file with -o");
}

static struct error *cannot_keep(int code, const char *path)
{
    return error_fix(error_errno(code, "cannot keep %s as %s.old", path, path),
                     "move them away, or choose another file with -o");
}

static bool names_descriptor(const char *path)
{
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
           strncmp(path, "/proc/", 6) == 0;
}

/*
 * The regular file to make or replace, or NULL if the path is to be opened as it is. A link to a
 * regular file stays a link.
 */
static char *find_destination(const struct draft_options *options)
{
    const char *path = options->path;
    struct stat status;

    if (!options->keep_old || !*path || path[strlen(path) - 1] == '/' || names_descriptor(path))
        return NULL;
    if (lstat(path, &status) != 0)
        return errno == ENOENT ? xstrdup(path) : NULL;
    if (S_ISREG(status.st_mode))
        return xstrdup(path);
    /* Unlike realpath, stat obeys the kernel's rule against links planted in shared folders. */
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;
}

static int may(const char *path, int access)
{
    return faccessat(AT_FDCWD, path, access, AT_EACCESS) == 0 ? 0 : errno;
}

static int check_in_place(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? EISDIR : may(path, W_OK);

    int code = errno;

    /* A dangling link can be written through. */
    return code == ENOENT && lstat(path, &status) == 0 ? 0 : code;
}

/* In a sticky folder such as /tmp, only its owner may rename or replace a file. */
static bool is_pinned(const struct stat *folder, const struct stat *file)
{
    uid_t user = geteuid();

    return (folder->st_mode & S_ISVTX) && user != 0 && user != folder->st_uid &&
           user != file->st_uid;
}

static struct error *check_rotation(const char *destination, const char *folder_path)
{
    AUTO_FREE char *old = xasprintf("%s.old", destination);
    struct stat folder;
    struct stat file;

    if (stat(folder_path, &folder) != 0 || lstat(destination, &file) != 0)
        return NULL;
    if (is_pinned(&folder, &file))
        return cannot_keep(EPERM, destination);
    if (lstat(old, &file) != 0)
        return errno == ENOENT ? NULL : cannot_keep(errno, destination);
    if (S_ISDIR(file.st_mode))
        return cannot_keep(EISDIR, destination);
    return is_pinned(&folder, &file) ? cannot_keep(EPERM, destination) : NULL;
}

static struct error *check_as_caller(void *context)
{
    const struct draft_options *options = context;
    AUTO_FREE char *destination = find_destination(options);

    if (!destination)
        return cannot_write(check_in_place(options->path), options->path);

    AUTO_FREE char *copy = xstrdup(destination);
    const char *folder = dirname(copy);

    TRY(cannot_write(may(folder, W_OK | X_OK), options->path));
    return check_rotation(destination, folder);
}

struct error *draft_check(const struct draft_options *options)
{
    return caller_act(options->caller, check_as_caller, (void *)options);
}

static struct error *open_as_caller(void *context)
{
    struct draft *draft = context;
    const struct draft_options *options = &draft->options;
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;

    draft->destination = find_destination(options);
    if (!draft->destination) {
        draft->fd = open(options->path, flags | O_TRUNC, options->mode);
        return cannot_write(draft->fd < 0 ? errno : 0, options->path);
    }

    AUTO_FREE char *copy = xstrdup(draft->destination);
    const char *folder = dirname(copy);

    for (unsigned attempt = 0;; attempt++) {
        AUTO_FREE char *name = xasprintf("%s/phasescope-%d-%u.new", folder, getpid(), attempt);

        draft->fd = open(name, flags | O_EXCL, options->mode);
        if (draft->fd >= 0) {
            draft->temporary = TAKE(name);
            return NULL;
        }
        if (errno != EEXIST)
            return cannot_write(errno, options->path);
    }
}

struct error *draft_open(const struct draft_options *options, struct draft **out)
{
    AUTO(draft) draft = xcalloc(1, sizeof(*draft));

    *draft = (struct draft){.options = *options, .fd = -1};
    TRY(caller_act(options->caller, open_as_caller, draft));
    *out = TAKE(draft);
    return NULL;
}

static struct error *commit_as_caller(void *context)
{
    struct draft *draft = context;
    AUTO_FREE char *old = xasprintf("%s.old", draft->destination);

    if (may(draft->destination, F_OK) == 0 && rename(draft->destination, old) != 0)
        return cannot_keep(errno, draft->destination);
    if (rename(draft->temporary, draft->destination) != 0)
        return cannot_write(errno, draft->destination);
    free(TAKE(draft->temporary));
    return NULL;
}

struct error *draft_commit(struct draft *draft)
{
    return draft->temporary ? caller_act(draft->options.caller, commit_as_caller, draft) : NULL;
}

static struct error *remove_as_caller(void *path)
{
    unlink(path);
    return NULL;
}

void draft_free(struct draft *draft)
{
    if (!draft)
        return;
    if (draft->temporary)
        error_free(caller_act(draft->options.caller, remove_as_caller, draft->temporary));
    cleanup_descriptor(&draft->fd);
    free(draft->temporary);
    free(draft->destination);
    free(draft);
}
