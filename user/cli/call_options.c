#include "cli/call_options.h"

#define FIELD(name) offsetof(struct call_filter, name)

const struct cli_option call_filter_options[] = {
    {"filter", 'F', "PATTERN", "only these functions, and what they call", option_list,
     FIELD(only)},
    {"notrace", 'N', "PATTERN", "leave out these functions, and what they call", option_list,
     FIELD(never)},
    {"depth", 'D', "N", "only N levels of calls, counted anew at each match of -F", option_count,
     FIELD(depth)},
    {"time-filter", 't', "DURATION", "leave out calls shorter than this, like 10us",
     option_duration, FIELD(threshold)},
    {"caller-filter", 'C', "PATTERN", "only these functions, and the calls that lead to them",
     option_list, FIELD(towards)},
    {"hide", 'H', "PATTERN", "leave out these functions, but keep what they call", option_list,
     FIELD(hidden)},
    {"regex", 0, NULL, "read patterns as regular expressions, not as names or globs", option_flag,
     FIELD(regex)},
    {"no-sched", 0, NULL, "leave out the waits within calls", option_flag, FIELD(no_waits)},
    {0},
};
