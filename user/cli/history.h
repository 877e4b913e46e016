/* What the subcommands of `history` share. */
#pragma once

#include "bench/history/store.h"
#include "cli/command.h"

/* For a table of options; `field` is a const char *, for store_options.location. */
#define HISTORY_DB_OPTION(type, field)                                                      \
    {                                                                                       \
        "db", 0, "DB",                                                                      \
            "a SQLite file or a postgresql:// URL; the default is $" STORE_VARIABLE ", or " \
            "else " STORE_DEFAULT_PATH,                                                     \
            option_text, offsetof(type, field)                                              \
    }

/* As `conclude`, but a URL that the message quotes from a misplaced argument loses its password. */
int history_conclude(struct error *error, int argc, char **argv);

extern const struct command history_site_command;
