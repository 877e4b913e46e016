/* The steps of a comparison. */
#pragma once

#include "bench/comparison.h"

/* Fills in a pairing's differences with their moments, and notes what only one side has. */
void comparison_gather(struct bench_comparison *comparison, struct pairing *pairing);

/* Gives every pairing its intervals, verdicts and means. */
void comparison_judge(struct bench_comparison *comparison);

/* The same warning twice is kept once. */
void comparison_warn(struct bench_comparison *comparison, const char *format, ...) PRINTF(2, 3);

/* Takes `text`, and adds it unless it is there. */
void add_once(string_vec *list, char *text);
