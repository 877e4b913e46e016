#include "export/output.h"

#include <errno.h>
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
