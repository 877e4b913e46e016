/* The command line of `bench`. */
#pragma once

#include "bench/agenda.h"
#include "cli/compare.h"

struct bench_settings {
    struct bench_options bench;
    string_vec globs;
    string_vec suites;
    const char *output; /* NULL for the default */
    enum results_format format;
    bool hyperfine;
    bool quiet;
    struct compare_choice comparison;
};

extern const struct option_group bench_groups[];

/* Parses and checks the command line. `settings` must be zeroed. Inputs are not looked for yet. */
struct error *bench_parse(int argc, char **argv, struct bench_settings *settings);

void bench_settings_free(struct bench_settings *settings);
