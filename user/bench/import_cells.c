#include "bench/import_cells.h"

#include <ctype.h>
#include <strings.h>

#include "base/buffer.h"
#include "bench/import_private.h"

#define DIGITS "0123456789"

enum {
    SEPARATORS_IN_ROW = 6
}; /* at least, with only the columns that are required */

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The commonest one outside quotes, in the first line that has enough of any. */
static char find_separator(const char *text)
{
    static const char candidates[] = ",;\t|";
    size_t counts[sizeof(candidates)] = {0};
    size_t best = 0;
    bool quoted = false;

    for (const char *at = text; *at; at++) {
        const char *candidate = quoted ? NULL : strchr(candidates, *at);

        quoted ^= *at == '"';
        if (candidate && ++counts[candidate - candidates] > counts[best])
            best = (size_t)(candidate - candidates);
        if (*at == '\n' || *at == '\r') {
            if (counts[best] >= SEPARATORS_IN_ROW)
                break;
            memset(counts, 0, sizeof(counts));
            best = 0;
            quoted = false;
        }
    }
    return candidates[best];
}

/* The length of the space that `text` begins with, or 0. */
static size_t space_length(const char *text)
{
    static const char *const spaces[] = {" ", "\t", "\xc2\xa0", "\xe2\x80\xaf", BYTE_ORDER_MARK};

    for (size_t i = 0; i < ARRAY_LEN(spaces); i++)
        if (starts_with(text, spaces[i]))
            return strlen(spaces[i]);
    return 0;
}

struct scanner {
    char *at;
    size_t line;
    char separator;
};

static bool ends_cell(const struct scanner *scanner)
{
    return !*scanner->at || *scanner->at == scanner->separator || strchr("\r\n", *scanner->at);
}

/* Moves the quoted text to `*end`, and advances that. */
static struct error *unquote(struct scanner *scanner, char **end)
{
    size_t line = scanner->line;

    for (scanner->at++; *scanner->at != '"' || *++scanner->at == '"'; *(*end)++ = *scanner->at++) {
        if (!*scanner->at)
            return error_new("line %zu: a quotation mark is never closed; the file may be cut "
                             "short, so save it again",
                             line);
        scanner->line += *scanner->at == '\n';
    }
    return NULL;
}

/* Also steps over the character that ends the cell, and gives it. */
static struct error *scan_cell(struct scanner *scanner, char **cell, char *ending)
{
    while (!ends_cell(scanner) && space_length(scanner->at))
        scanner->at += space_length(scanner->at);

    char *end = *cell = scanner->at;

    if (*scanner->at == '"')
        TRY(unquote(scanner, &end));

    char *trimmed = end;

    while (!ends_cell(scanner)) {
        size_t space = space_length(scanner->at);

        for (size_t i = 0; i < (space ?: 1); i++)
            *end++ = *scanner->at++;
        if (!space)
            trimmed = end;
    }
    *ending = *scanner->at;
    if (*ending)
        scanner->at += *ending == '\r' && scanner->at[1] == '\n' ? 2 : 1;
    *trimmed = '\0';
    return NULL;
}

struct error *sheet_split(char *text, struct sheet *sheet)
{
    struct scanner scanner = {text, 1, find_separator(text)};

    sheet->separator = scanner.separator;
    for (; *scanner.at; scanner.line++) {
        struct sheet_row row = {scanner.line, sheet->cells.len};

        for (char ending = scanner.separator; ending == scanner.separator;) {
            char *cell;

            TRY(scan_cell(&scanner, &cell, &ending));
            vec_push(&sheet->cells, cell);
            if (*cell)
                row.count = sheet->cells.len - row.first;
        }
        sheet->cells.len = row.first + row.count;
        if (row.count)
            vec_push(&sheet->rows, row);
    }
    return NULL;
}

void sheet_release(struct sheet *sheet)
{
    vec_free(&sheet->cells);
    vec_free(&sheet->rows);
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

char cell_decimal_mark(const char *cell)
{
    const char *digits = cell + strspn(cell, "+-");
    const char *first = strpbrk(digits, ".,");

    if (!first)
        return 0;
    if (strpbrk(first + 1, ".,"))
        return other_mark(*first);

    bool may_group = first > digits && first - digits <= 3 && *digits != '0' &&
                     strspn(first + 1, DIGITS) == 3 && !first[4];

    return may_group ? '\0' : *first;
}

/* The length of the mark between groups of digits that `text` begins with, or 0. */
static size_t grouping_length(const char *text, char mark)
{
    size_t length = space_length(text);

    if (*text == other_mark(mark) || *text == '\'' || *text == '_')
        length = 1;
    else if (starts_with(text, "\xe2\x80\x99"))
        length = 3;

    size_t digits = length ? strspn(text + length, DIGITS) : 0;

    /* In India, all groups but the last have two digits. */
    return digits == 3 || (digits == 2 && text[length + 2] == *text) ? length : 0;
}

struct error *cell_number(const char *cell, char mark, double *number)
{
    AUTO_VEC byte_vec plain = {0};
    bool in_fraction = false;

    buffer_append(&plain, "", 0);
    for (const char *at = cell; *at; at++) {
        if (at > cell && isdigit((unsigned char)at[-1]) && !in_fraction)
            at += grouping_length(at, mark ?: '.');
        in_fraction |= *at == (mark ?: '.');
        buffer_append(&plain, *at == mark ? "." : *at == '.' && mark ? "?" : at, 1);
    }
    if (!import_number_text(plain.items, number))
        return error_new("'%.40s' isn't a number; correct it, or remove the row", cell);
    if (!mark && strpbrk(cell, ".,"))
        return error_new("'%.40s' is ambiguous, as its mark may begin a fraction or separate "
                         "thousands; save the numbers without thousands separators",
                         cell);
    return NULL;
}
