#include "export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

enum {
    BUFFER_SIZE = 1 << 16
};

static ssize_t write_bytes(void *cookie, const char *bytes, size_t size)
{
    struct output *output = cookie;

    if (!output->failure && gzfwrite(bytes, 1, size, output->file) != size)
        output->failure = errno ?: EIO;
    output->size += size;
    return output->failure ? 0 : (ssize_t)size;
}

struct error *output_open(struct output *output, int fd, bool gzip)
{
    /* Level 3 is about three times as fast as the default. T passes the bytes through. */
    *output = (struct output){.file = gzdopen(fd, gzip ? "w3" : "wT")};
    if (!output->file) {
        close(fd);
        return error_errno(ENOMEM, "cannot begin the output");
    }
    gzbuffer(output->file, BUFFER_SIZE);
    output->stream = fopencookie(output, "w", (cookie_io_functions_t){.write = write_bytes});
    if (!output->stream) {
        gzclose(output->file);
        return error_errno(ENOMEM, "cannot begin the output");
    }
    return NULL;
}

int output_close(struct output *output)
{
    fclose(output->stream);
    if (gzclose(output->file) != Z_OK && !output->failure)
        output->failure = errno ?: EIO;
    return output->failure;
}

static struct error *cannot_write(const char *path)
{
    return error_fix(error_errno(errno, "cannot write %s", path), "choose another file with -o");
}

/* A rename would get round a file's own protection. */
static struct error *check_as_caller(void *path)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno == ENOENT ? NULL
                                                                               : cannot_write(path);
}

struct error *output_draft(const struct caller *caller, const char *path, mode_t mode,
                           struct draft **out)
{
    TRY(caller_act(caller, check_as_caller, (void *)path));
    return draft_open(&(struct draft_options){caller, path, mode, .keep_old = true}, out);
}

static struct error *replace_as_caller(void *context)
{
    struct draft *draft = context;

    if (rename(draft->temporary, draft->destination) != 0)
        return cannot_write(draft->destination);
    free(TAKE(draft->temporary));
    return NULL;
}

struct error *output_replace(struct draft *draft)
{
    return draft->temporary ? caller_act(draft->options.caller, replace_as_caller, draft) : NULL;
}
