/* The terminal, through ncurses: taking it, giving it back whatever happens, and hearing it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct input {
    enum {
        INPUT_NONE,
        INPUT_GONE,  /* the terminal has hung up */
        INPUT_TEXT,  /* `code` is a character */
        INPUT_KEY,   /* `code` is one of ncurses' KEY_ values */
        INPUT_CLICK, /* at `x` and `y` */
        INPUT_WHEEL, /* `code` is -1 for up, or 1 */
    } kind;
    int code;
    int x, y;
};

/* The process has one display, as it has one set of signal handlers. */
struct error *display_open(void);
void display_close(void);

/* Readable when display_read has work. */
int display_fd(void);
/* Never waits for a key. It is also where Ctrl-Z takes effect. */
struct input display_read(void);

/* Call it before drawing. It follows the terminal's size, and is false in the background. */
bool display_ready(void);
