/* The timeline's rows: the account, threads, CPUs, phases and the critical path. */
#pragma once

#include "viewer/extras.h"

/* Writes "account", "mixes", "threads", "cpuRows", "phases", "path" and "kinds". */
void pack_strips(struct pack *pack, const struct extras *extras);
