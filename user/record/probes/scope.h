/* Which files and processes to probe. Function probes, markers and spans all choose alike. */
#pragma once

#include "record/probes/options.h"
#include "record/target.h"
#include "symbols/pattern.h"

/* Adds the target's program and libraries, the program first. */
struct error *scope_open_target(const struct target *target, const struct warnings *warnings,
                                object_vec *objects);
/* Adds the files of --in. */
struct error *scope_open_named(const struct probe_options *options, object_vec *objects);

/* Whether to place probes by PID in a target that runs `objects`, or else for every process. */
bool scope_is_by_pid(const struct probe_options *options, const struct target *target,
                     const object_vec *objects);

/* Whether it is a library in the system's folders that --in doesn't name. Search these last. */
bool scope_is_system_library(const struct probe_options *options, const struct object *object);

/*
 * For a pattern that has matched in the target's own files, and now in a system library: drops the
 * matches that share only a plain name, with a warning. A mangled name has scopes, so it stays.
 */
void scope_drop_namesakes(const struct pattern *pattern, const struct object *library,
                          const struct warnings *warnings, match_vec *matches);

/* For a file that is probed in every process: warns if it is a system library. */
void scope_mention_bystanders(const struct probe_options *options, const struct object *object,
                              const struct warnings *warnings);

/*
 * Why no probe may stay, if the file was written to in place; else NULL. The kernel would put the
 * old offsets' breakpoints into the new code. The caller frees it.
 */
char *scope_overwritten(const struct object *object);
