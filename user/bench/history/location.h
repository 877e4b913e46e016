/* Where a history is: a path, or a URL that may hold a password. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* `location` itself, or the default for NULL. */
const char *location_or_default(const char *location);

bool location_is_postgresql(const char *location);

/* Refuses one in which a password could be taken for a file's name, a host or a port. */
struct error *location_check(const char *location);

/*
 * Takes any password out in place, since /proc shows the original arguments and environment. True
 * if that changed it.
 */
bool location_conceal(char *location);

/* For an option that is easily taken for --db, and would print its value or name a folder so. */
struct error *location_refuse_url(const char *text);

NEW_ERROR struct error *location_malformed(void);
