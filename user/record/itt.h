/* The ITT collector that is built into this program, and copies of it for commands to load. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/vec.h"

#define ITT_VARIABLE "INTEL_LIBITTNOTIFY64"
#define ITT_LIBRARY "libphasescope-itt.so"

/*
 * Writes a copy in a new temporary folder, where only we and root can replace it. With `for_other`,
 * another user can read it. Release `path` with itt_remove.
 */
struct error *itt_install(bool for_other, char **path);

/* Removes the copy and its folder, and frees `path`, which may be NULL. */
void itt_remove(char *path);

/* Makes an environment, whose last item is NULL, name the collector at `path`. */
void itt_set_environment(string_vec *environment, const char *path);

/* The collector that the environment names, or NULL. */
const char *itt_in_environment(char *const *environment);

/* Whether the process has loaded a copy. */
bool itt_is_loaded(uint32_t pid);
