/* A comparison of benchmark results, for people and for programs. */
#pragma once

#include "bench/comparison.h"
#include "report/terminal.h"

struct verdict_view {
    const struct bench_comparison *comparison;
    const char *a_file, *b_file; /* or NULL */
    bool all;                    /* every event, not just times and what changed */
    bool gated;
    double fail_above; /* a fraction */
};

void verdicts_print(const struct verdict_view *view, const struct terminal *terminal, FILE *out);
void verdicts_write_markdown(const struct verdict_view *view, FILE *out);
void verdicts_write_json(const struct verdict_view *view, FILE *out);

/* How many comparisons are past --fail-above. */
size_t verdicts_count_regressions(const struct verdict_view *view);
