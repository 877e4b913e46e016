#include "top/paint.h"

#include <curses.h>
#include <string.h>

#include "base/alloc.h"

enum {
    OWN = -1, /* the terminal's own colour */
    SHADES = 10,
    FIRST_INK = LOOKS,
    FIRST_BAR = FIRST_INK + SHADES,
    ALL_LOOKS = FIRST_BAR + SHADES,
};

/* Each pair of numbers is for a terminal with 256 colours, and for one with 8. */
static const struct {
    attr_t without_colour;
    attr_t with_colour;
    short ink[2];
    short background[2];
} looks[LOOKS] = {
    [LOOK_PLAIN] = {A_NORMAL, A_NORMAL, {OWN, OWN}, {OWN, OWN}},
    [LOOK_FAINT] = {A_DIM, A_NORMAL, {244, OWN}, {OWN, OWN}},
    [LOOK_STRONG] = {A_BOLD, A_BOLD, {OWN, OWN}, {OWN, OWN}},
    [LOOK_RUNNING] = {A_NORMAL, A_NORMAL, {71, COLOR_GREEN}, {OWN, OWN}},
    [LOOK_QUEUED] = {A_NORMAL, A_NORMAL, {203, COLOR_RED}, {OWN, OWN}},
    [LOOK_LOCK] = {A_NORMAL, A_NORMAL, {172, COLOR_YELLOW}, {OWN, OWN}},
    [LOOK_IO] = {A_NORMAL, A_NORMAL, {75, COLOR_BLUE}, {OWN, OWN}},
    [LOOK_SERIAL] = {A_NORMAL, A_NORMAL, {37, COLOR_CYAN}, {OWN, OWN}},
    [LOOK_PHASE] = {A_NORMAL, A_NORMAL, {141, COLOR_MAGENTA}, {OWN, OWN}},
    [LOOK_ALARM] = {A_REVERSE, A_NORMAL, {16, COLOR_BLACK}, {215, COLOR_YELLOW}},
    [LOOK_TITLE] = {A_UNDERLINE, A_NORMAL, {16, COLOR_BLACK}, {108, COLOR_GREEN}},
    [LOOK_CHOSEN] = {A_REVERSE, A_NORMAL, {16, COLOR_BLACK}, {116, COLOR_CYAN}},
};

static const short shades[SHADES][2] = {
    {75, COLOR_CYAN},   {179, COLOR_YELLOW}, {176, COLOR_MAGENTA}, {44, COLOR_GREEN},
    {215, COLOR_WHITE}, {111, COLOR_CYAN},   {186, COLOR_YELLOW},  {218, COLOR_MAGENTA},
    {109, COLOR_GREEN}, {137, COLOR_WHITE},
};

static struct terminal terminal;
static attr_t attributes[ALL_LOOKS];

static void define(int look, attr_t plain, attr_t coloured, short ink, short background)
{
    attributes[look] = plain;
    if (terminal.colour && look != LOOK_PLAIN && init_pair((short)look, ink, background) == OK)
        attributes[look] = coloured | COLOR_PAIR(look);
}

void paint_begin(bool colour, bool unicode)
{
    terminal.unicode = unicode;
    terminal.colour = colour && has_colors() && start_color() == OK && use_default_colors() == OK;

    int few = COLORS < 256;

    for (int i = 0; i < LOOKS; i++)
        define(i, looks[i].without_colour, looks[i].with_colour, looks[i].ink[few],
               looks[i].background[few]);
    for (int i = 0; i < SHADES; i++) {
        define(FIRST_INK + i, A_NORMAL, A_NORMAL, shades[i][few], OWN);
        define(FIRST_BAR + i, A_REVERSE, A_NORMAL, looks[LOOK_TITLE].ink[few], shades[i][few]);
    }
}

struct area paint_clear(void)
{
    erase();
    return (struct area){.height = LINES, .width = COLS};
}

void paint_finish(void)
{
    refresh();
}

enum look look_of_ink(uint32_t id)
{
    return FIRST_INK + id % SHADES;
}

enum look look_of_bar(uint32_t id)
{
    return FIRST_BAR + id % SHADES;
}

const char *paint_glyph(const char *unicode, const char *ascii)
{
    return terminal.unicode ? unicode : ascii;
}

const char *paint_level(unsigned percent)
{
    static const char *const unicode[] = {"▁", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {"_", "_", "_", "o", "o", "o", "o", "#", "#"};
    int eighths = min_int((int)(percent * 8 + 50) / 100, 8);

    return percent ? paint_glyph(unicode[eighths], ascii[eighths]) : " ";
}

static void put(int y, int x, enum look look, const char *shown, size_t size)
{
    attrset(attributes[look]);
    mvaddnstr(y, x, shown, (int)size);
}

static char *fitted(int x, int width, const char *text)
{
    return terminal_text(&terminal, text, (size_t)max_int(min_int(width, COLS - x), 0));
}

int paint_text(int y, int x, int width, enum look look, const char *text)
{
    AUTO_FREE char *shown = fitted(x, width, text);

    put(y, x, look, shown, strlen(shown));
    return x + (int)text_columns(shown);
}

void paint_right(int y, int x, int width, enum look look, const char *text)
{
    AUTO_FREE char *shown = fitted(x, width, text);

    put(y, x + min_int(width, COLS - x) - (int)text_columns(shown), look, shown, strlen(shown));
}

/* Where the line that begins at `text` ends: after a space if there is one, and never at `text`. */
static const char *line_end(const char *text, int width)
{
    const char *end = text;
    const char *after_space = NULL;

    for (const char *next = text; *next; end = next) {
        width -= (int)text_step(&next);
        if (width < 0)
            return *end == ' ' ? next : after_space ?: end > text ? end : next;
        if (*end == ' ' && end > text + strspn(text, " "))
            after_space = next;
    }
    return end;
}

int paint_wrapped(struct area area, int skip, enum look look, const char *text)
{
    AUTO_FREE char *shown = terminal_text(&terminal, text, SIZE_MAX);
    int lines = 0;

    for (const char *at = shown; *at; lines++) {
        const char *end = line_end(at, area.width);

        if (lines >= skip && lines - skip < area.height)
            put(area.y + lines - skip, area.x, look, at, (size_t)(end - at) - (end[-1] == ' '));
        at = end;
    }
    return max_int(lines, 1);
}

void paint_fill(int y, int x, int width, enum look look)
{
    if (width > 0)
        mvhline(y, x, ' ' | attributes[look], width);
}

int paint_width(const char *text)
{
    AUTO_FREE char *shown = terminal_text(&terminal, text, SIZE_MAX);

    return (int)text_columns(shown);
}
