/* Where a CPU's time can go. */
#pragma once

enum cause {
    CAUSE_RUNNING,
    CAUSE_CPU_WAIT,
    CAUSE_LOCK,
    CAUSE_IMBALANCE,
    CAUSE_SERIAL,
    CAUSE_IO,
    CAUSE_SLEEP,
    CAUSE_EXTERNAL,
    CAUSE_IDLE,
    CAUSE_UNKNOWN,
    ACCOUNT_CAUSES,
    /* Findings only: their time counts as running. */
    CAUSE_SPIN = ACCOUNT_CAUSES,
    CAUSE_OVERSUBSCRIPTION,
    ALL_CAUSES,
};

/* As in JSON. */
static inline const char *cause_name(enum cause cause)
{
    static const char *const names[ALL_CAUSES] = {
        "running", "cpu_wait", "lock", "imbalance", "serial", "io",
        "sleep",   "external", "idle", "unknown",   "spin",   "oversubscription",
    };

    return names[cause];
}
