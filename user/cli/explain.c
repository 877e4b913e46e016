#include "report/explain.h"
#include "cli/reading.h"

struct settings {
    struct narrowing narrowing;
    enum shape shape;
    bool json;
    bool all;
};

static struct error *option_shape(const char *text, void *field)
{
    if (strcmp(text, "job") != 0 && strcmp(text, "server") != 0)
        return error_of(ERROR_USAGE, "'%s' is no kind of target; use job or server", text);
    *(enum shape *)field = strcmp(text, "job") == 0 ? SHAPE_JOB : SHAPE_SERVER;
    return NULL;
}

static const struct cli_option options[] = {
    {"as", 0, "KIND",
     "take the target as a job, with one end, or as a server, which is not blamed for time between "
     "its phases; by default, whichever it looks like",
     option_shape, offsetof(struct settings, shape)},
    {"all", 0, NULL, "list everything, however long", option_flag, offsetof(struct settings, all)},
    JSON_OPTION(struct settings),
    {0},
};

static struct error *print_explanation(int argc, char **argv)
{
    AUTO_NARROWED struct settings settings = {0};
    struct operands operands;
    AUTO(reading) reading = NULL;
    AUTO(explanation) explanation = NULL;

    TRY(command_parse(&explain_command, argc, argv, &settings, &operands));
    TRY(open_trace(&operands, &settings.narrowing, &reading));
    TRY(explain(reading, settings.shape, &explanation));

    if (settings.json) {
        struct json json = {.out = stdout, .line_depth = 2};

        json_object(&json, NULL);
        explanation_write_json(explanation, settings.all, &json);
        json_end_object(&json);
        return NULL;
    }

    struct terminal terminal = find_terminal();

    explanation_print_findings(explanation, &terminal, SIZE_MAX, stdout);
    explanation_print_details(explanation, &terminal, settings.all, stdout);
    return NULL;
}

static int run(int argc, char **argv)
{
    return conclude(print_explanation(argc, argv));
}

const struct command explain_command = {
    .name = "explain",
    .summary = "say where the CPUs went, and what a fix could gain",
    .usage = "[TRACE] [OPTIONS]",
    .description =
        "Gives every moment of every CPU to one cause, ranks the causes with the code to\n"
        "blame, and shows the critical path. TRACE defaults to trace.pscope.",
    .groups = (const struct option_group[]){{"Options", options, 0},
                                            NARROWING_GROUP(struct settings),
                                            {0}},
    .run = run,
};
