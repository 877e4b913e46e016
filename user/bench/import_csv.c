/* Sightglass's raw CSV, with or without a header. */
#include <ctype.h>

#include "base/csv.h"
#include "bench/import_cells.h"
#include "bench/import_private.h"

#define ABSENT SIZE_MAX

struct layout {
    size_t at[RAW_COLUMNS];
    size_t width;
};

/* "Engine Flags" is engine_flags. */
static bool is_title(const char *cell, const char *name)
{
    for (;; cell++, name++) {
        cell += strspn(cell, " _-");
        name += *name == '_';
        if (tolower((unsigned char)*cell) != *name)
            return false;
        if (!*name)
            return true;
    }
}

/* How many columns the row names. `repeated` gets one that it names twice. */
static size_t read_titles(const struct sheet *sheet, const struct sheet_row *row,
                          struct layout *layout, const char **repeated)
{
    size_t found = 0;

    layout->width = row->count;
    for (enum raw_column column = 0; column < RAW_COLUMNS; column++) {
        layout->at[column] = ABSENT;
        for (size_t i = 0; i < row->count; i++) {
            if (!is_title(sheet_cell(sheet, row, i), raw_column_names[column]))
                continue;
            if (layout->at[column] == ABSENT)
                found++;
            else
                *repeated = raw_column_names[column];
            layout->at[column] = i;
        }
    }
    return found;
}

/* If the row is a header, it replaces `layout`. */
static struct error *try_header(const struct sheet *sheet, const struct sheet_row *row,
                                struct layout *layout, bool *is_header)
{
    struct layout titles;
    const char *repeated = NULL;

    *is_header = read_titles(sheet, row, &titles, &repeated) > RAW_COLUMNS / 2;
    if (!*is_header)
        return NULL;
    if (repeated)
        return error_new("two columns are named '%s'; remove one", repeated);
    for (enum raw_column column = 0; column < RAW_COLUMNS; column++)
        if (titles.at[column] == ABSENT && !raw_is_optional(column))
            return error_new(
                "no column is named '%s'; Sightglass's output must be saved with --raw",
                raw_column_names[column]);
    *layout = titles;
    return NULL;
}

/* Without a header, engine_flags is third, last or absent: the numbers' places tell which. */
static void try_bare_layouts(const struct sheet *sheet, const struct sheet_row *row,
                             struct layout *layout)
{
    static const struct layout known[] = {
        {{0, 1, 2, 3, 4, 5, 6, 7, 8}, RAW_COLUMNS},
        {{0, 1, 8, 2, 3, 4, 5, 6, 7}, RAW_COLUMNS},
    };

    for (size_t i = 0; i < ARRAY_LEN(known) && !layout->width; i++) {
        bool fits = true;

        for (enum raw_column column = 0; column < RAW_COLUMNS; column++)
            if (raw_is_number(column))
                fits &= !!isdigit((unsigned char)*sheet_cell(sheet, row, known[i].at[column]));
        if (fits)
            *layout = known[i];
    }
}

/* What the file's numbers prove. Failing that, a file with commas has decimal points. */
static char find_decimal_mark(const struct sheet *sheet)
{
    bool points = false;
    bool commas = false;
    bool doubtful_comma = false;

    vec_each (cell, &sheet->cells) {
        if (!isdigit((unsigned char)**cell) || (*cell)[strspn(*cell, "0123456789.,eE+-")])
            continue;

        char mark = cell_decimal_mark(*cell);

        points |= mark == '.';
        commas |= mark == ',';
        doubtful_comma |= !mark && strchr(*cell, ',');
    }
    if (points != commas)
        return points ? '.' : ',';
    return sheet->separator == ',' && !commas && !doubtful_comma ? '.' : '\0';
}

static struct error *read_number(const char *cell, enum raw_column column, char mark,
                                 double *number)
{
    const char *doubtful = strpbrk(cell, ".,");

    if (!mark)
        mark = cell_decimal_mark(cell);
    /* Only a count can have a fraction. */
    if (!mark && doubtful && column != RAW_COUNT)
        mark = *doubtful == '.' ? ',' : '.';
    return error_context(cell_number(cell, mark, number), "%s", raw_column_names[column]);
}

static struct error *read_row(const struct sheet *sheet, const struct sheet_row *row,
                              const struct layout *layout, char mark, struct raw_reader *reader)
{
    struct raw_record record = {0};

    if (row->count > layout->width)
        return error_new("it has %zu cells, not %zu; put quotation marks around a cell with a '%c'",
                         row->count, layout->width, sheet->separator);
    for (enum raw_column column = 0; column < RAW_COLUMNS; column++) {
        const char *cell = sheet_cell(sheet, row, layout->at[column]);

        record.text[column] = cell + (*cell == '\'' && looks_like_formula(cell));
        if (raw_is_number(column))
            TRY(read_number(cell, column, mark, &record.number[column]));
    }
    if (strstr(record.text[RAW_COUNT], "E+"))
        results_add_note(reader->results, "a spreadsheet may have rounded the counts that are "
                                          "written with an exponent");
    return raw_add(reader, &record);
}

static struct error *take_row(const struct sheet *sheet, const struct sheet_row *row,
                              struct layout *layout, char mark, struct raw_reader *reader)
{
    bool is_header;

    if (*sheet_cell(sheet, row, 0) == '#')
        return NULL;
    TRY(try_header(sheet, row, layout, &is_header));
    if (is_header)
        return NULL;
    try_bare_layouts(sheet, row, layout);
    if (layout->width)
        return read_row(sheet, row, layout, mark, reader);
    /* A title may come first, but a row as wide as the data would be a sample that is lost. */
    if (row->count < RAW_COLUMNS - 2)
        return NULL;
    return error_new("this is neither the header nor a row of Sightglass's raw CSV; for hyperfine, "
                     "use --export-json");
}

struct error *import_raw_csv(char *text, struct raw_reader *reader)
{
    struct sheet sheet __attribute__((cleanup(sheet_release))) = {0};
    struct layout layout = {0};

    TRY(sheet_split(text, &sheet));

    char mark = find_decimal_mark(&sheet);

    vec_each (row, &sheet.rows)
        TRY(error_context(take_row(&sheet, row, &layout, mark, reader), "line %zu", row->line));
    if (!layout.width)
        return error_new(
            "it is neither JSON nor Sightglass's raw CSV; give a file from `bench -o`, "
            "Sightglass's --raw or hyperfine's --export-json");
    return NULL;
}
