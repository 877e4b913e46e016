#include "cli/history.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "bench/history/location.h"
#include "bench/import.h"
#include "cli/reading.h"
#include "report/history.h"

struct settings {
    char *db;
    bool json;
    uint64_t last;
    const char *branch;
};

static const struct command add_command, list_command, show_command;

static void settings_release(struct settings *settings)
{
    free(settings->db);
}

struct error *history_option_db(const char *text, void *field)
{
    char **location = field;

    free(*location);
    *location = xstrdup(text);
    location_conceal((char *)text);
    return NULL;
}

int history_conclude(struct error *error, int argc, char **argv)
{
    for (int i = 0; error && i < argc; i++) {
        AUTO_FREE char *printable = store_printable(argv[i]);
        const char *at = strcmp(printable, argv[i]) ? strstr(error->message, argv[i]) : NULL;

        if (at) {
            AUTO_FREE char *message = error->message;

            error->message = xasprintf("%.*s%s%s", (int)(at - message), message, printable,
                                       at + strlen(argv[i]));
        }
    }
    return conclude(error);
}

static struct error *add_file(struct store *store, const struct results *results, const char *path)
{
    struct store_receipt receipt;

    TRY(store_add(store, results, path, &receipt));
    say(receipt.is_new ? "added %s as run %" PRId64 : "%s is already there, as run %" PRId64, path,
        receipt.number);
    return NULL;
}

/* A bad file doesn't keep the others out, and doesn't create a history. */
static struct error *add_files(int argc, char **argv, int *status)
{
    __attribute__((cleanup(settings_release))) struct settings settings = {0};
    struct operands files;
    AUTO(caller) caller = NULL;
    AUTO(store) store = NULL;

    TRY(command_parse(&add_command, argc, argv, &settings, &files));
    if (!files.count)
        return error_of(ERROR_USAGE, "history add takes result files; "
                                     "`phasescope bench -o FILE` writes them");
    TRY(caller_find(&caller));
    for (int i = 0; i < files.count; i++) {
        AUTO(results) results = NULL;
        struct error *error = results_load(files.words[i], &results);

        if (error) {
            *status = history_conclude(error, argc, argv);
            continue;
        }
        if (!store)
            TRY(store_open(&(struct store_options){settings.db, STORE_WRITE, caller}, &store));
        TRY(add_file(store, results, files.words[i]));
    }
    return NULL;
}

static int run_add(int argc, char **argv)
{
    int status = STATUS_OK;

    return history_conclude(add_files(argc, argv, &status), argc, argv) ?: status;
}

static struct error *list_runs(int argc, char **argv)
{
    __attribute__((cleanup(settings_release))) struct settings settings = {0};
    struct operands operands;
    AUTO(caller) caller = NULL;
    AUTO(store) store = NULL;
    AUTO(store_runs) all = NULL;
    AUTO_VEC VEC(struct store_run) chosen = {0};

    TRY(command_parse(&list_command, argc, argv, &settings, &operands));
    if (operands.count)
        return error_of(ERROR_USAGE, "history list takes only options; name a history with --db");
    TRY(caller_find(&caller));
    TRY(store_open(&(struct store_options){settings.db, STORE_READ, caller}, &store));
    TRY(store_list(store, &all));
    vec_reserve(&chosen, all->runs.len);
    vec_each (run, &all->runs) {
        const char *branch = results_get(&run->header->git, "branch");

        if (!settings.branch || (branch && strcmp(branch, settings.branch) == 0))
            vec_push(&chosen, *run);
    }

    size_t count = settings.last && settings.last < chosen.len ? settings.last : chosen.len;
    const struct store_run *first = chosen.items + (chosen.len - count);
    struct terminal terminal = find_terminal();

    if (settings.json)
        history_write_json(first, count, stdout);
    else
        history_print_runs(first, count, &terminal, stdout);
    return NULL;
}

static int run_list(int argc, char **argv)
{
    return history_conclude(list_runs(argc, argv), argc, argv);
}

static bool abbreviates(const char *word, const char *hash)
{
    return hash && strlen(word) >= 7 && strncasecmp(word, hash, strlen(word)) == 0;
}

/* The run with this number, or else the newest that `word` fits. NULL fits any. */
static const struct store_run *find_run(const struct store_runs *all, const char *word)
{
    const struct store_run *found = NULL;

    vec_each (run, &all->runs) {
        AUTO_FREE char *number = xasprintf("%" PRId64, run->number);

        if (word && strcmp(word, number) == 0)
            return run;
        if (!word || abbreviates(word, run->header->id) ||
            abbreviates(word, results_get(&run->header->git, "commit")))
            found = run;
    }
    return found;
}

static struct error *show_run(int argc, char **argv)
{
    __attribute__((cleanup(settings_release))) struct settings settings = {0};
    struct operands operands;
    AUTO(caller) caller = NULL;
    AUTO(store) store = NULL;
    AUTO(store_runs) all = NULL;
    AUTO(results) results = NULL;

    TRY(command_parse(&show_command, argc, argv, &settings, &operands));
    if (operands.count > 1)
        return error_of(ERROR_USAGE, "history show takes one run; name a history with --db");
    TRY(caller_find(&caller));
    TRY(store_open(&(struct store_options){settings.db, STORE_READ, caller}, &store));
    TRY(store_list(store, &all));

    const char *word = operands.words[0];
    const struct store_run *run = find_run(all, word);
    struct terminal terminal = find_terminal();

    if (!run)
        return error_new("the history has no run%s%s; `phasescope history list` shows those it has",
                         word ? " " : "", word ?: "");
    TRY(store_load(store, run->number, NULL, &results));
    if (settings.json)
        results_write(results, RESULTS_FILE, stdout);
    else
        history_print_run(run, results, &terminal, stdout);
    return NULL;
}

static int run_show(int argc, char **argv)
{
    return history_conclude(show_run(argc, argv), argc, argv);
}

static const struct cli_option add_options[] = {HISTORY_DB_OPTION(struct settings, db), {0}};

static const struct cli_option list_options[] = {
    HISTORY_DB_OPTION(struct settings, db),
    {"branch", 0, "NAME", "only this branch's runs", option_text,
     offsetof(struct settings, branch)},
    {"last", 'n', "N", "only the newest N", option_count, offsetof(struct settings, last)},
    JSON_OPTION(struct settings),
    {0},
};

static const struct cli_option show_options[] = {
    HISTORY_DB_OPTION(struct settings, db),
    {"json", 0, NULL, "print the whole run as a result file, which `compare` reads", option_flag,
     offsetof(struct settings, json)},
    {0},
};

static const struct command add_command = {
    .name = "history add",
    .summary = "store result files",
    .usage = "FILE... [OPTIONS]",
    .description = "Stores each file as a run, unless it is there already. A file may come from\n"
                   "`phasescope bench`, Sightglass or hyperfine; - is standard input.",
    .groups = (const struct option_group[]){{"Options", add_options}, {0}},
    .run = run_add,
};

static const struct command list_command = {
    .name = "history list",
    .summary = "list the stored runs",
    .usage = "[OPTIONS]",
    .description = "Lists the stored runs, oldest first.",
    .groups = (const struct option_group[]){{"Options", list_options}, {0}},
    .run = run_list,
};

static const struct command show_command = {
    .name = "history show",
    .summary = "show one run, or get its result file back",
    .usage = "[RUN] [OPTIONS]",
    .description = "Shows where a run was measured, and its times. RUN is its number, or seven or\n"
                   "more digits of its ID or commit. The default is the newest run.",
    .groups = (const struct option_group[]){{"Options", show_options}, {0}},
    .run = run_show,
};

/* Each is named "history WORD". */
static const struct command *const subcommands[] = {
    &add_command, &list_command, &show_command, &history_site_command, NULL,
};

static const char *word_of(const struct command *subcommand)
{
    return subcommand->name + strlen("history ");
}

static struct error *explain_usage(int argc, char **argv)
{
    struct command help = history_command;
    AUTO_VEC byte_vec text = {0};
    struct operands operands;

    buffer_printf(&text, "%s\n\nSubcommands:\n", help.description);
    for (size_t i = 0; subcommands[i]; i++)
        buffer_printf(&text, "  %-6s %s\n", word_of(subcommands[i]), subcommands[i]->summary);
    buffer_printf(&text, "\n'phasescope history SUBCOMMAND --help' lists its options.");
    help.description = text.items;
    TRY(command_parse(&help, argc, argv, NULL, &operands));
    return error_of(ERROR_USAGE, "history needs a subcommand, such as list; "
                                 "'phasescope history --help' shows them");
}

static int run(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && subcommands[i]; i++)
        if (strcmp(argv[1], word_of(subcommands[i])) == 0)
            return subcommands[i]->run(argc - 1, argv + 1);
    return history_conclude(explain_usage(argc, argv), argc, argv);
}

const struct command history_command = {
    .name = "history",
    .summary = "keep benchmark results over time",
    .usage = "SUBCOMMAND [OPTIONS]",
    .description = "Keeps benchmark results in a SQLite file or on a PostgreSQL server.",
    .subcommands = subcommands,
    .run = run,
};
