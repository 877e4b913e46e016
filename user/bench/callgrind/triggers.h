/* The options that make Callgrind dump its counts around functions. */
#pragma once

#include "base/intern.h"

/* Appends them for each of `symbols`, and for forks. They may match a few other functions too. */
void triggers_add(const struct intern_table *symbols, string_vec *argv);
