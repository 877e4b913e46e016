/* A history that is a plain folder of result files. */
#pragma once

#include "bench/history/baseline.h"

/* Where these results belong: FOLDER/VERSION_HASH_DATE_ID.json. The caller frees it. */
char *folder_path_for(const char *folder, const struct results *results);

/* Reads the folder as `caller`. A file that can't be read is a warning. `out` must be zeroed. */
struct error *folder_find_baseline(const char *folder, const struct baseline_query *query,
                                   const struct caller *caller, const struct warnings *warnings,
                                   struct baseline *out);
