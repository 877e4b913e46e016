/* What the commands that read traced calls share. */
#pragma once

#include "analysis/calls.h"
#include "cli/reading.h"

/* Options for a struct call_filter. */
extern const struct cli_option call_filter_options[];

/* For the struct call_filter `filter` in `settings`. */
#define CALL_FILTER_GROUP(settings)                                        \
    {                                                                      \
        "Filtering calls", call_filter_options, offsetof(settings, filter) \
    }
