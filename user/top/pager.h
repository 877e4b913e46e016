/* Lines of any text that scroll: the help, a row's details, the command's output. */
#pragma once

#include "base/vec.h"
#include "top/paint.h"

struct pager_line {
    enum look look;
    char *text;
};

/* A zeroed one is empty. */
struct pager {
    VEC(struct pager_line) lines;
    int top; /* the first row shown; drawing brings it into range */
};

void pager_add(struct pager *pager, enum look look, const char *format, ...) PRINTF(3, 4);
/* Adds a program's output, without its escape sequences and what it has overwritten. */
void pager_add_output(struct pager *pager, const char *bytes, size_t size);
/* Releases the lines, and keeps `top`. */
void pager_clear(struct pager *pager);
/* Long lines wrap. Returns whether there is more below. */
bool pager_draw(struct pager *pager, struct area area);
