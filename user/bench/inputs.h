/* The inputs that each command is run on. Each is a benchmark. */
#pragma once

#include "base/caller.h"
#include "base/vec.h"

struct input {
    char *name; /* as the glob or the suite gave it */
    char *text; /* what stands for {} */
};

typedef VEC(struct input) input_vec;

/* Both add to `inputs` those that it lacks, and see files as `caller` does. */
struct error *inputs_from_glob(input_vec *inputs, const char *pattern, const struct caller *caller);
struct error *inputs_from_suite(input_vec *inputs, const char *path, const struct caller *caller,
                                const struct warnings *warnings);

void inputs_free(input_vec *inputs);
