#include <curses.h>
#include <limits.h>
#include <wchar.h>

#include "top/state.h"

/* ncurses' keys share their numbers with characters, so here they are negative. */
#define SPECIAL(key) (-(key))

enum {
    ESCAPE = 27,
    DELETE = 127,
    CONTROL_U = 21,
    FAR = INT_MAX / 4,
    WHEEL_STEP = 3,
};

static void move_by(struct screen *screen, int lines)
{
    struct list *list = screen_list(screen);
    struct pager *pager = screen->overlay ? &screen->pager : list ? NULL : &screen->output;

    if (!pager) {
        list_choose(list, list->chosen + lines);
        return;
    }
    pager->top = max_int(min_int(pager->top + lines, FAR), 0);
    screen->output_scrolled |= pager == &screen->output;
}

static void move_by_page(struct screen *screen, int pages)
{
    move_by(screen, pages * max_int(screen->body_height - 2, 1));
}

static int tab_count(const struct screen *screen)
{
    return screen->transcript < 0 ? LISTS : TABS;
}

static void go_to_tab(struct screen *screen, int tab)
{
    if (tab >= tab_count(screen))
        return;
    screen->tab = tab;
    screen->overlay = OVERLAY_NONE;
}

static void shift_tab(struct screen *screen, int step)
{
    go_to_tab(screen, (screen->tab + tab_count(screen) + step) % tab_count(screen));
}

/* A `step` of 0 inverts the order. */
static void shift_sort(struct screen *screen, int step)
{
    if (screen_list(screen) && !screen->overlay)
        list_shift_sort(screen_list(screen), &screen->scene, step);
}

static void open_overlay(struct screen *screen, int overlay)
{
    pager_clear(&screen->pager);
    screen->pager.top = 0;
    screen->overlay = overlay;
}

static void toggle_detail(struct screen *screen, int unused)
{
    const struct row *row = screen_list(screen) ? list_chosen(screen_list(screen)) : NULL;

    (void)unused;
    open_overlay(screen, row && !screen->overlay ? OVERLAY_DETAIL : OVERLAY_NONE);
    screen->detail_key = row ? row->key : 0;
}

static void unfold(struct screen *screen, int open)
{
    struct list *list = screen_list(screen);
    const struct row *row = list ? list_chosen(list) : NULL;

    if (!row || !(row->members || row->parent))
        return;
    list->chosen_key = row->parent ? row->parent_key : row->key;
    list->follows = true;
    if (open)
        map_put(&screen->scene.unfolded, list->chosen_key);
    else
        map_remove(&screen->scene.unfolded, list->chosen_key);
}

/* `offset` is that of a flag in the screen. */
static void toggle(struct screen *screen, int offset)
{
    bool *flag = (bool *)((char *)screen + offset);

    *flag = !*flag;
}

static void toggle_threads(struct screen *screen, int offset)
{
    toggle(screen, offset);
    go_to_tab(screen, 0);
    list_choose(&screen->lists[0], 0);
}

static void begin_filter(struct screen *screen, int unused)
{
    (void)unused;
    screen->typing = true;
    screen->overlay = OVERLAY_NONE;
}

static void go_back(struct screen *screen, int unused)
{
    (void)unused;
    if (!screen->overlay)
        *screen->scene.filter = '\0';
    screen->overlay = OVERLAY_NONE;
}

static void ask_for(struct screen *screen, int request)
{
    if (request == SCREEN_QUIT && screen->overlay)
        screen->overlay = OVERLAY_NONE;
    else
        screen->request = request;
}

static void toggle_help(struct screen *screen, int unused);

#define FLAG(member) offsetof(struct screen, member)

static const struct binding {
    int keys[3];
    void (*act)(struct screen *screen, int argument);
    int argument;
    const char *names; /* NULL if the row above tells of it; the first word is for the hint */
    const char *help;
    const char *hint; /* for the bottom line, or NULL */
} bindings[] = {
    {{'?', 'h', SPECIAL(KEY_F(1))}, toggle_help, 0, "? h F1", "show this help", "help"},
    {{'q', SPECIAL(KEY_F(10))},
     ask_for,
     SCREEN_QUIT,
     "q F10",
     "quit, or close what is open",
     "quit"},
    {{'1'}, go_to_tab, 0, "1 to 5", "go to that screen; 5 has a command's output"},
    {{'2'}, go_to_tab, 1},
    {{'3'}, go_to_tab, 2},
    {{'4'}, go_to_tab, 3},
    {{'5'}, go_to_tab, TAB_OUTPUT},
    {{'\t'}, shift_tab, 1, "Tab Shift-Tab", "go to the next screen, or the one before"},
    {{SPECIAL(KEY_BTAB)}, shift_tab, -1},
    {{SPECIAL(KEY_UP), 'k'}, move_by, -1, "Up Down k j", "choose a row, and follow it"},
    {{SPECIAL(KEY_DOWN), 'j'}, move_by, 1},
    {{SPECIAL(KEY_PPAGE)}, move_by_page, -1, "PgUp PgDn", "move by a page"},
    {{SPECIAL(KEY_NPAGE)}, move_by_page, 1},
    {{SPECIAL(KEY_HOME), 'g'}, move_by, -FAR, "Home End g G", "go to the first row, or the last"},
    {{SPECIAL(KEY_END), 'G'}, move_by, FAR},
    {{'\r', '\n', SPECIAL(KEY_ENTER)},
     toggle_detail,
     0,
     "Enter",
     "show all about the row",
     "detail"},
    {{'>', SPECIAL(KEY_RIGHT), SPECIAL(KEY_F(6))},
     shift_sort,
     1,
     "<> Left Right F6",
     "sort by the next column, also one that didn't fit",
     "sort"},
    {{'<', SPECIAL(KEY_LEFT)}, shift_sort, -1},
    {{'I', 'r'}, shift_sort, 0, "I r", "invert the order"},
    {{'/', SPECIAL(KEY_F(3)), SPECIAL(KEY_F(4))},
     begin_filter,
     0,
     "/ F3 F4",
     "filter by name, command, ID, wait, phase or function",
     "filter"},
    {{ESCAPE}, go_back, 0, "Esc", "close what is open, or clear the filter"},
    {{'t', SPECIAL(KEY_F(5))},
     toggle_threads,
     FLAG(scene.by_process),
     "t F5",
     "fold the threads by process",
     "fold"},
    {{'+', '='}, unfold, true, "+ -", "unfold the chosen process, or fold it"},
    {{'-'}, unfold, false},
    {{'i'}, toggle_threads, FLAG(scene.hide_idle), "i", "hide the threads that only slept"},
    {{'K'}, toggle_threads, FLAG(scene.hide_kernel), "K", "hide the kernel's threads"},
    {{' ', 'Z'}, toggle, FLAG(paused), "Space Z", "pause the screen; recording goes on", "pause"},
    {{'w'}, ask_for, SCREEN_SAVE, "w", "save the last seconds (--keep) as a trace", "save"},
};

static void toggle_help(struct screen *screen, int unused)
{
    struct pager *out = &screen->pager;

    (void)unused;
    open_overlay(screen, screen->overlay == OVERLAY_HELP ? OVERLAY_NONE : OVERLAY_HELP);
    for (size_t i = 0; i < ARRAY_LEN(bindings); i++)
        if (bindings[i].names)
            pager_add(out, LOOK_PLAIN, "  %-17s %s", bindings[i].names, bindings[i].help);
    pager_add(out, LOOK_PLAIN, "  %-17s %s", "the mouse",
              "click a screen, a title or a row; the wheel scrolls");
    for (int i = 0; i < LISTS; i++) {
        const struct page *page = screen->lists[(screen->tab + i) % LISTS].page;

        pager_add(out, LOOK_PLAIN, "%s", "");
        pager_add(out, LOOK_STRONG, "%s: %s", page->name, page->help);
        for (int field = 0; field < page->field_count; field++)
            pager_add(out, LOOK_PLAIN, "  %-9s %s", page->fields[field].title,
                      page->fields[field].help);
    }
}

bool keys_hint(size_t index, struct short_text *name, const char **hint, int *key)
{
    for (const struct binding *at = bindings; at < bindings + ARRAY_LEN(bindings); at++) {
        if (!at->hint || index--)
            continue;
        snprintf(name->text, sizeof(name->text), "%.*s", (int)strcspn(at->names, " "), at->names);
        *hint = at->hint;
        *key = at->keys[0];
        return true;
    }
    return false;
}

static void press(struct screen *screen, int key)
{
    for (size_t i = 0; key && i < ARRAY_LEN(bindings); i++)
        for (size_t k = 0; k < ARRAY_LEN(bindings[i].keys); k++)
            if (bindings[i].keys[k] == key)
                bindings[i].act(screen, bindings[i].argument);
}

/* False for a key that keeps its usual meaning. */
static bool edit_filter(struct screen *screen, int key)
{
    char *filter = screen->scene.filter;
    size_t length = strlen(filter);

    if (key == '\r' || key == '\n' || key == SPECIAL(KEY_ENTER)) {
        screen->typing = false;
    } else if (key == ESCAPE || key == CONTROL_U) {
        length = 0;
        screen->typing = key != ESCAPE;
    } else if (key == DELETE || key == '\b' || key == SPECIAL(KEY_BACKSPACE)) {
        while (length && (filter[--length] & 0xc0) == 0x80)
            continue;
    } else if (key < ' ') {
        return false;
    } else if (length + MB_LEN_MAX < sizeof(screen->scene.filter)) {
        length += (size_t)max_int((int)wcrtomb(filter + length, key, &(mbstate_t){0}), 0);
    }
    filter[length] = '\0';
    return true;
}

static void click(struct screen *screen, int y, int x)
{
    struct list *list = screen_list(screen);

    screen->typing = false;
    vec_each (button, &screen->buttons)
        if (y == button->y && x >= button->from && x < button->to) {
            press(screen, button->key);
            return;
        }
    if (!list || screen->overlay || !list_click(list, y, x))
        return;
    if (list_chosen(list)->members)
        unfold(screen, !list_chosen(list)->unfolded);
    else
        toggle_detail(screen, 0);
}

void keys_handle(struct screen *screen, struct input input)
{
    int key = input.kind == INPUT_KEY ? SPECIAL(input.code) : input.code;

    if (input.kind == INPUT_CLICK)
        click(screen, input.y, input.x);
    else if (input.kind == INPUT_WHEEL)
        move_by(screen, input.code * WHEEL_STEP);
    else if (!screen->typing || !edit_filter(screen, key))
        press(screen, key);
}
