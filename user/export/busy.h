/*
 * How many CPUs each process keeps busy, from its threads' running time. The process's CPU clock
 * won't do: it lags by up to a tick for each running thread, so its rate can pass the CPUs there
 * are.
 */
#pragma once

#include "model/model.h"

/* A zeroed one is empty. */
struct busy_meter {
    struct map since;   /* by PID */
    struct map running; /* by PID: ns, after `since` */
};

void busy_add_thread(struct busy_meter *meter, const struct model *model,
                     const struct thread *thread);
void busy_add_span(struct busy_meter *meter, const struct thread *thread, const struct span *span);

/* The mean since the last call for `pid`, or since the process appeared. */
double busy_take(struct busy_meter *meter, const struct model *model, uint32_t pid);
void busy_free(struct busy_meter *meter);
