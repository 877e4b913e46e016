/* What the subcommands of `history` share. */
#pragma once

#include "bench/history/store.h"
#include "cli/command.h"

/* Keeps a copy, and takes any password out of the argument, which `ps` shows. */
struct error *history_option_db(const char *text, void *field);

/* For a table of options; `field` is a char * that the command frees, for store_options.location.
 */
#define HISTORY_DB_OPTION(type, field)                                                      \
    {                                                                                       \
        "db", 0, "DB",                                                                      \
            "a SQLite file or a postgresql:// URL; the default is $" STORE_VARIABLE ", or " \
            "else " STORE_DEFAULT_PATH,                                                     \
            history_option_db, offsetof(type, field)                                        \
    }

/* As `conclude`, but a URL that the message quotes from a misplaced argument loses its password. */
int history_conclude(struct error *error, int argc, char **argv);

extern const struct command history_site_command;
