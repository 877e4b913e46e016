/* What to record. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/vec.h"

enum target_kind {
    TARGET_COMMAND,   /* a child of ours that is about to exec, and all its descendants */
    TARGET_PROCESSES, /* running processes, and what they start from now on */
    TARGET_CGROUP,
    TARGET_SYSTEM,
};

struct target {
    enum target_kind kind;
    u32_vec pids;           /* the processes; for a command, the one child */
    bool with_descendants;  /* processes: also any descendant that is not in `pids` yet */
    const char *executable; /* command: the file that it will exec */
    char **environment;     /* command: what it will run with; decides which libraries it loads */
    const char *cgroup;     /* a directory of a mounted cgroup hierarchy, v1 or v2 */
};
