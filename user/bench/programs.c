#include "bench/programs.h"

#include "base/text.h"
#include "record/child.h"
#include "record/markers/points.h"
#include "record/probes/plan.h"
#include "record/probes/scope.h"

static const struct warnings silence;

/* Past `exec` and assignments. */
static const char *first_word(char *command)
{
    for (const char *word; (word = strsep(&command, " \t"));)
        if (*word && !strchr(word, '=') && strcmp(word, "exec") != 0)
            return word;
    return NULL;
}

static void add_from_line(const struct measure_setup *setup, const char *line, string_vec *programs)
{
    AUTO_FREE char *copy = xstrdup(line);

    for (char *rest = copy; rest;) {
        const char *word = first_word(strsep(&rest, ";|&(\n"));
        char *path = NULL;

        if (word)
            error_free(child_locate(setup->caller, word, setup->environment, &path));
        if (path)
            vec_push(programs, path);
    }
}

void programs_of(const struct measure_setup *setup, const struct measure_command *command,
                 string_vec *programs)
{
    char *const *argv = command->argv;
    size_t length = strlen(command->executable);

    if (length >= 2 && !strcmp(command->executable + length - 2, "sh") && argv[1] &&
        !strcmp(argv[1], "-c") && argv[2])
        add_from_line(setup, argv[2], programs);
    vec_push(programs, xstrdup(command->executable));
}

static void tell(const struct measure_setup *setup, const struct target *target, const char *flag,
                 const char *text)
{
    AUTO_FREE char *program = text_printable(target->programs.items[0]);
    AUTO_FREE char *shown = text_printable(text);

    warn_user(setup->left_out,
              "%s '%s' for %s, because it matches nothing in that program or its libraries; see "
              "what does with 'phasescope functions %s'",
              flag, shown, program, program);
}

static bool has_function(const struct pattern *pattern, const object_vec *objects)
{
    AUTO_VEC match_vec matches = {0};

    for (size_t i = 0; i < objects->len && !matches.len; i++)
        pattern_find(pattern, objects->items[i], &matches);
    return matches.len;
}

/* Several may share a NAME, to pair functions that the commands call differently. */
static bool has_phase(const struct probe_options *probes, const char *text,
                      const object_vec *objects)
{
    const char *equals = phase_name_end(text);

    vec_each (other, &probes->phases) {
        AUTO(pattern) pattern = NULL;

        if (equals ? strncmp(*other, text, (size_t)(equals - text) + 1) != 0 : *other != text)
            continue;
        error_free(pattern_new(*other + (equals ? equals - text + 1 : 0), probes->regex, &pattern));
        if (pattern && has_function(pattern, objects))
            return true;
    }
    return false;
}

static bool has_span(const struct probe_options *probes, const char *text,
                     const object_vec *objects)
{
    __attribute__((cleanup(span_plan_free))) struct span_plan plan = {&silence};

    error_free(span_plan_request(&plan, text, probes->regex));
    vec_each (object, objects) {
        AUTO_VEC usdt_vec points = {0};

        object_usdt_probes(*object, &silence, &points);
        span_plan_search(&plan, *object, false, &points);
    }

    AUTO(error) missing = span_plan_check(&plan, objects);

    return !missing;
}

static void check_command(const struct measure_setup *setup, const struct measure_command *command)
{
    const struct probe_options *probes = setup->probes;
    struct target target = {TARGET_COMMAND, .environment = setup->environment};
    object_vec objects = {0};

    programs_of(setup, command, &target.programs);
    error_free(scope_open_target(&target, &silence, &objects));
    error_free(scope_open_named(probes, &objects));
    vec_each (phase, &probes->phases)
        if (!has_phase(probes, *phase, &objects))
            tell(setup, &target, "--phase", *phase);
    vec_each (span, &probes->spans)
        if (!has_span(probes, *span, &objects))
            tell(setup, &target, "--span", *span);
    object_vec_free(&objects);
    string_vec_free(&target.programs);
}

void programs_tell_missing(const struct measure_setup *setup)
{
    const struct probe_options *probes = setup->probes;

    if (setup->command_count < 2 || probes->defer || (!probes->phases.len && !probes->spans.len))
        return;
    for (size_t i = 0; i < setup->command_count; i++)
        check_command(setup, &setup->commands[i]);
}
