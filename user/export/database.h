/* A SQLite database that is filled in a scratch file, in one transaction, and then copied out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* A zeroed one is NULL, as is one with a NULL string. */
struct cell {
    bool is_number;
    int64_t number;
    const char *word; /* our own, which needs no care */
    const char *text; /* any bytes; what can't be shown becomes \xNN */
};

#define NUMBER_IF(applies, value)                          \
    {                                                      \
        .is_number = (applies), .number = (int64_t)(value) \
    }
#define NUMBER(value) NUMBER_IF(true, value)
#define WORD(string)     \
    {                    \
        .word = (string) \
    }
#define TEXT(string)     \
    {                    \
        .text = (string) \
    }

/* It keeps its first failure for database_finish, and does nothing after that. */
struct database *database_new(void);

void database_execute(struct database *database, const char *statements);

/* Runs a statement with bound parameters. `sql` is prepared once, and must be a constant. */
void database_run(struct database *database, const char *sql, const struct cell *cells,
                  size_t count);
#define RUN_SQL(database, sql, ...)                                 \
    database_run(database, sql, (const struct cell[]){__VA_ARGS__}, \
                 sizeof((const struct cell[]){__VA_ARGS__}) / sizeof(struct cell))

/* Commits, writes the file to `out`, and frees the database. */
struct error *database_finish(struct database *database, FILE *out);
