/* Where a history is: a path, or a URL that may hold a password. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* `location` itself, or the default for NULL. */
const char *location_or_default(const char *location);

bool location_is_postgresql(const char *location);

/* Refuses one in which a password could be taken for a file's name, a host or a port. */
struct error *location_check(const char *location);

NEW_ERROR struct error *location_malformed(void);
