/* A stream to a descriptor that can gzip, counts its bytes and keeps the cause of a failure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/draft.h"

struct output {
    FILE *stream;
    uint64_t size; /* before compression */
    int failure;   /* an errno value, or 0 */
    struct gzFile_s *file;
};

/* Takes `fd` over, even if it fails. `output` must stay in place until it is closed. */
struct error *output_open(struct output *output, int fd, bool gzip);

/* Returns 0, or the errno value of the first failure. */
int output_close(struct output *output);

/*
 * A draft that takes the place of `path` only in output_replace, and keeps no old copy. A pipe or a
 * device is written in place.
 */
struct error *output_draft(const struct caller *caller, const char *path, mode_t mode,
                           struct draft **out);
struct error *output_replace(struct draft *draft);
