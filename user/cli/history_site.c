#include "base/units.h"
#include "bench/history/location.h"
#include "cli/history.h"
#include "site/site.h"

struct settings {
    char *db;
    const char *output;
};

static const struct cli_option options[] = {
    HISTORY_DB_OPTION(struct settings, db),
    {"output", 'o', "DIR", "the folder to write; the default is phasescope-site", option_text,
     offsetof(struct settings, output)},
    {0},
};

static void settings_release(struct settings *settings)
{
    free(settings->db);
}

static struct error *write_site(int argc, char **argv)
{
    __attribute__((cleanup(settings_release))) struct settings settings = {.output =
                                                                               "phasescope-site"};
    struct operands operands;
    AUTO(caller) caller = NULL;
    AUTO(store) store = NULL;
    struct site_totals totals;

    TRY(command_parse(&history_site_command, argc, argv, &settings, &operands));
    if (operands.count)
        return error_of(ERROR_USAGE, "history site takes only options; name a history with --db, "
                                     "and a folder with -o");
    TRY(error_context(location_refuse_url(settings.output), "--output"));
    TRY(caller_find(&caller));
    TRY(store_open(&(struct store_options){settings.db, STORE_READ, caller}, &store));
    TRY(site_write(store, &(struct site_options){settings.output, caller, &print_warnings},
                   &totals));
    say("wrote %s/index.html: %zu run%s, %zu trend%s, %zu step%s", settings.output, totals.runs,
        plural(totals.runs), totals.trends, plural(totals.trends), totals.steps,
        plural(totals.steps));
    return NULL;
}

static int run(int argc, char **argv)
{
    return history_conclude(write_site(argc, argv), argc, argv);
}

const struct command history_site_command = {
    .name = "history site",
    .summary = "write the history as static pages, to publish",
    .usage = "[-o DIR] [OPTIONS]",
    .description = "Writes pages that need no network: what got better or worse, each phase's\n"
                   "trend with the commits where it stepped, and each run against its baseline.\n"
                   "In an existing folder, only its own pages are replaced.",
    .groups = (const struct option_group[]){{"Options", options}, {0}},
    .run = run,
};
