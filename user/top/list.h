/* A page's rows: sorted, scrolled, and drawn in as many columns as fit. */
#pragma once

#include "top/page.h"

enum {
    MOST_FIELDS = 16
};

struct list {
    const struct page *page;
    row_vec rows;
    int sort;
    bool inverted;
    int chosen;
    bool follows; /* the user chose a row, and the choice stays with it as it moves */
    uint64_t chosen_key;

    /* As last drawn. */
    int top;
    int row_height;
    struct area body;
    int widths[MOST_FIELDS]; /* 0 for a column that is left out */
};

/* Makes the rows anew. It must follow each change to the scene, before the rows are used. */
void list_update(struct list *list, struct scene *scene);
void list_draw(struct list *list, const struct scene *scene, struct area area);

/* NULL if there are no rows. */
const struct row *list_chosen(const struct list *list);
const struct row *list_find(const struct list *list, uint64_t key);
void list_choose(struct list *list, int index);

/* Sorts by the next column to the right (1) or left (-1). */
void list_shift_sort(struct list *list, const struct scene *scene, int step);
/* Sorts by a title or chooses a row. True if that row was chosen already. */
bool list_click(struct list *list, int y, int x);

/* Every column of `row` with its meaning, and what the page adds. */
void list_describe(const struct list *list, const struct scene *scene, const struct row *row,
                   struct pager *out);
