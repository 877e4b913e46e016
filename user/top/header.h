/* The lines above the tabs: the target, the busy CPUs, and where the others went. */
#pragma once

#include "top/page.h"

/* Takes fewer lines of a low `area`, and returns how many. `frame` may be NULL. */
int header_draw(const struct live_frame *frame, const char *target, struct area area);
