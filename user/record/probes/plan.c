#include "record/probes/plan.h"

#include <inttypes.h>

#include "base/text.h"
#include "record/calls/selection.h"
#include "record/probes/scope.h"
#include "symbols/ifunc.h"
#include "symbols/names.h"
#include "symbols/source.h"

enum {
    MAX_REFUSALS_TOLD = 10,
    MAX_DOUBTS_A_PHASE = 4,
    MAX_MATCHES_FOR_DWARF = 64,
};

static const struct body no_body;

void plan_doubt(struct plan *plan, uint32_t phase, const char *format, ...)
{
    va_list args;
    size_t earlier = 0;

    va_start(args, format);
    AUTO_FREE char *reason = xvasprintf(format, args);
    va_end(args);
    vec_each (doubt, &plan->doubts) {
        if (doubt->phase == phase &&
            (!strcmp(doubt->reason, reason) || ++earlier == MAX_DOUBTS_A_PHASE))
            return;
    }
    vec_push(&plan->doubts, (struct phase_doubt){phase, TAKE(reason)});
}

void plan_omit(struct plan *plan, const struct probed_function *function, uint64_t time,
               const char *reason)
{
    if (function->traced)
        vec_push(&plan->omissions, {function->traced, time, xstrdup(reason)});
}

char *body_refusal(const struct body *body)
{
    if (body->doubt)
        return xstrdup(body->doubt);
    vec_each (exit, &body->exits) {
        if (exit->kind != EXIT_FALL && exit->kind != EXIT_RETHROW &&
            exit->instruction.traits & X86_UNPROBEABLE)
            return xasprintf("the kernel mishandles the instruction that leaves it at %#" PRIx64,
                             exit->instruction.address);
    }
    return NULL;
}

static char *function_refusal(const struct plan *plan, struct probed_file *file,
                              const struct body *body)
{
    bool forced = plan->options->returns == RETURNS_URETPROBE && body->bare_entry.address;
    char *refusal = forced ? NULL : body_refusal(body);

    if (refusal)
        return refusal;
    if (!body->entry.address)
        return xstrdup("the kernel mishandles the instructions that it begins with");
    vec_each (exit, &body->exits) {
        if (!forced && exit->kind == EXIT_JUMP && !exit->tail &&
            !code_callee_name(file->code, exit->target) &&
            object_is_code(file->object, exit->target) &&
            code_body(file->code, exit->target)->doubt)
            return xasprintf("part of it, at %#" PRIx64 ", can't be decoded", exit->target);
    }
    return NULL;
}

static uint32_t phase_named(struct plan *plan, const char *name)
{
    return intern(&plan->phases, name, strlen(name));
}

/* One pattern's match in one file. */
struct candidate {
    struct phase_request *request; /* NULL if it is to be traced */
    struct probed_file *file;
    uint64_t family;
    const char *name;
    const char *symbol;
    unsigned rule;
    probed_function_vec *added;
};

static uint64_t signature_of(const char *symbol)
{
    static const char *const variants[] = {"C1", "C2", "D0", "D1", "D2"};

    for (size_t i = 0; i < ARRAY_LEN(variants); i++) {
        if (strstr(symbol, variants[i]) && name_language(symbol, 0) == LANGUAGE_CXX) {
            AUTO_FREE char *full = name_readable(symbol, NAME_FULL);

            return hash_bytes(full, strlen(full));
        }
    }
    return 0;
}

static uint32_t phase_of(struct plan *plan, const struct candidate *candidate)
{
    return phase_named(plan, candidate->request->name ? candidate->request->name : candidate->name);
}

static void trace(struct plan *plan, struct probed_function *function, unsigned rule)
{
    function->rule |= rule;
    if (function->traced)
        return;
    vec_push(&plan->traced, function);
    function->traced = (uint32_t)plan->traced.len;
}

/* The trace names it all the same, or its count would pass for an exact 0. */
static void trace_unprobed(struct plan *plan, const struct candidate *candidate, const char *reason)
{
    struct probed_function *function = xcalloc(1, sizeof(*function));
    AUTO_FREE char *omission = xasprintf("it can't be probed safely: %s", reason);

    *function = (struct probed_function){
        .body = &no_body,
        .name = xstrdup(candidate->name),
        .symbol = candidate->symbol,
        .file = candidate->file,
        .off = true,
    };
    vec_push(&plan->unprobed, function);
    trace(plan, function, 0);
    plan_omit(plan, function, 0, omission);
}

static void refuse(struct plan *plan, const struct candidate *candidate, const char *reason)
{
    const char *name = candidate->name;

    if (++plan->refusals <= MAX_REFUSALS_TOLD)
        warn_user(plan->warnings, "skipping %s, which can't be probed safely: %s", name, reason);
    if (candidate->request)
        plan_doubt(plan, phase_of(plan, candidate), "%s is not probed: %s", name, reason);
    else if (!(candidate->rule & RULE_BLOCKS))
        trace_unprobed(plan, candidate, reason);
}

static void add_function(struct plan *plan, const struct candidate *candidate, uint64_t address)
{
    struct probed_file *file = candidate->file;
    struct probed_function *function = map_get(&file->by_address, address);

    if (!function) {
        const struct body *body = code_body(file->code, address);
        AUTO_FREE char *refusal = function_refusal(plan, file, body);

        if (body->traits & BODY_TRAPS)
            return;
        if (refusal) {
            refuse(plan, candidate, refusal);
            return;
        }
        function = xcalloc(1, sizeof(*function));
        function->body = body;
        function->file = file;
        function->name = xstrdup(candidate->name);
        function->family = candidate->family;
        function->symbol = candidate->symbol;
        function->signature = signature_of(candidate->symbol);
        vec_push(&file->functions, function);
        map_put(&file->by_address, address)->pointer = function;
        plan->functions++;
    }
    if (!candidate->request) {
        trace(plan, function, candidate->rule);
        vec_push(candidate->added, function);
        return;
    }

    uint32_t phase = phase_of(plan, candidate);

    candidate->request->accepted++;
    vec_each (known, &function->phases) {
        if (*known == phase)
            return;
    }
    vec_push(&function->phases, phase);
}

static void add_candidate(struct plan *plan, const struct candidate *candidate,
                          const struct match *match)
{
    AUTO_VEC function_vec implementations = {0};

    if (!(match->function->flags & FUNCTION_IFUNC)) {
        add_function(plan, candidate, match->function->address);
        return;
    }

    AUTO(error)
    error = ifunc_implementations(candidate->file->object, match->function, &implementations);

    if (error) {
        refuse(plan, candidate, error->message);
        return;
    }
    vec_each (implementation, &implementations)
        add_function(plan, candidate, (*implementation)->address);
}

static void add_match(struct plan *plan, struct phase_request *request, struct probed_file *file,
                      const struct match *match)
{
    AUTO_FREE char *name = pattern_match_name(request->pattern, match);

    add_candidate(plan,
                  &(struct candidate){request, file, match->function->address, name, match->symbol},
                  match);
}

void plan_add_traced(struct plan *plan, struct probed_file *file, const struct match *match,
                     const char *name, unsigned rule, probed_function_vec *added)
{
    add_candidate(
        plan,
        &(struct candidate){NULL, file, match->function->address, name, match->symbol, rule, added},
        match);
}

struct probed_function *plan_add_import(struct plan *plan, struct probed_file *file,
                                        const struct code_import *import, unsigned rule)
{
    struct probed_function *function = xcalloc(1, sizeof(*function));

    *function = (struct probed_function){
        .body = &no_body,
        .name = name_readable(import->name, NAME_SHORT),
        .family = import->address,
        .symbol = import->name,
        .file = file,
        .imported = true,
    };
    map_put(&file->imports, import->address)->pointer = function;
    trace(plan, function, rule);
    return function;
}

static void mention_inlining(struct plan *plan, const struct phase_request *request,
                             struct object *object, const match_vec *matches)
{
    if (!matches->len || matches->len > MAX_MATCHES_FOR_DWARF)
        return;

    struct inlined_copies copies = object_inlined_copies(object, request->pattern, matches);

    if (!copies.count)
        return;

    AUTO_FREE char *fact = xasprintf(
        "%s is also inlined in %s%" PRIu64 " place%s, where no probe sees it", request->text,
        copies.complete ? "" : "at least ", copies.count, copies.count == 1 ? "" : "s");

    warn_user(plan->warnings, "%s; mark it noinline to count every call", fact);
    vec_each (match, matches) {
        AUTO_FREE char *name = pattern_match_name(request->pattern, match);

        plan_doubt(plan, phase_named(plan, request->name ? request->name : name), "%s", fact);
    }
}

static void search_file(struct plan *plan, struct probed_file *file, bool system)
{
    vec_each (request, &plan->requests) {
        AUTO_VEC match_vec matches = {0};
        AUTO_VEC u64_vec addresses = {0};

        pattern_find(request->pattern, file->object, &matches);
        if (system && request->matches_own)
            scope_drop_namesakes(request->pattern, file->object, plan->warnings, &matches);
        request->matches_own |= !system && matches.len;
        request->matches += matches.len;
        vec_each (match, &matches)
            vec_push(&addresses, match->function->address);
        code_prepare(file->code, &addresses);
        vec_each (match, &matches)
            add_match(plan, request, file, match);
        mention_inlining(plan, request, file->object, &matches);
    }
}

static struct error *search_new_objects(struct plan *plan)
{
    size_t first = plan->files.len;

    while (plan->files.len < plan->objects.len) {
        struct probed_file *file = xcalloc(1, sizeof(*file));

        file->object = plan->objects.items[plan->files.len];
        file->code = code_new(file->object);
        vec_push(&plan->files, file);
    }
    for (int system = 0; system < 2; system++)
        for (size_t i = first; i < plan->files.len; i++)
            if (scope_is_system_library(plan->options, plan->objects.items[i]) == system)
                search_file(plan, plan->files.items[i], system);
    return plan->selection ? selection_search(plan->selection, first) : NULL;
}

static void function_free(struct probed_function *function)
{
    free(function->name);
    vec_free(&function->phases);
    free(function);
}

static void file_free(struct probed_file *file)
{
    vec_each (function, &file->functions)
        function_free(*function);
    map_each (import, &file->imports)
        function_free(import->pointer);
    map_free(&file->imports);
    vec_free(&file->library_calls);
    vec_free(&file->functions);
    map_free(&file->by_address);
    code_free(file->code);
    free(file);
}

bool plan_add_object(struct plan *plan, struct object *object)
{
    size_t known = plan->files.len;
    size_t unprobed = plan->unprobed.len;

    object_vec_add(&plan->objects, object);

    AUTO(error) error = search_new_objects(plan);

    if (error)
        warn_user(plan->warnings, "%s", error->message);
    if (plan->files.len == known)
        return false;

    struct probed_file *file = *vec_last(&plan->files);

    if (!file->functions.len && !file->imports.len && plan->unprobed.len == unprobed) {
        file_free(plan->files.items[--plan->files.len]);
        object_free(plan->objects.items[--plan->objects.len]);
        return false;
    }

    const char *path = object_info(file->object)->path;
    AUTO_FREE char *reason = xasprintf(
        "%s was probed only after it was loaded; name it with --in to count its first calls", path);

    /* A phase shows only one reason, and a short run may have no calls at all without this cure. */
    warn_user(plan->warnings, "%s", reason);
    vec_each (function, &file->functions) {
        plan_omit(plan, *function, 0, reason);
        vec_each (phase, &(*function)->phases)
            plan_doubt(plan, *phase, "%s", reason);
    }
    return true;
}

const char *phase_name_end(const char *text)
{
    static const char keyword[] = "operator";
    const char *equals = strchr(text, '=');
    const char *before = equals;

    while (before && before > text && strchr("+-*/%^&|<>! ", before[-1]))
        before--;
    if (before && (size_t)(before - text) >= strlen(keyword) &&
        !strncmp(before - strlen(keyword), keyword, strlen(keyword)))
        return NULL;
    return equals;
}

static struct error *add_request(struct plan *plan, const char *text)
{
    const char *equals = phase_name_end(text);
    struct phase_request request = {.text = equals ? equals + 1 : text};

    if (equals == text || !*request.text) {
        AUTO_FREE char *shown = text_printable(text);

        return error_of(ERROR_USAGE, "--phase '%s' lacks a %s; write PATTERN or NAME=PATTERN",
                        shown, equals == text ? "name" : "pattern");
    }
    TRY(pattern_new(request.text, plan->options->regex, &request.pattern));
    request.name = equals ? xmemdup(text, (size_t)(equals - text)) : NULL;
    vec_push(&plan->requests, request);
    return NULL;
}

static struct error *open_objects(struct plan *plan, const struct target *target)
{
    TRY(scope_open_target(target, plan->warnings, &plan->objects));
    TRY(scope_open_named(plan->options, &plan->objects));
    if (!plan->objects.len)
        return error_of(ERROR_USAGE, "there is no program to look for functions in; name the "
                                     "program or library with --in FILE");
    return NULL;
}

static struct error *check_matches(const struct plan *plan)
{
    vec_each (request, &plan->requests) {
        if (!request->matches)
            return error_fix(
                pattern_not_found(request->pattern, plan->objects.items, plan->objects.len),
                "for a file that is loaded later, use --in FILE or --defer");
    }
    if (plan->refusals > MAX_REFUSALS_TOLD)
        warn_user(plan->warnings, "skipping %zu more functions that can't be probed safely",
                  plan->refusals - MAX_REFUSALS_TOLD);
    if (plan->selection)
        return selection_check(plan->selection);
    if (!plan->functions)
        return error_new("no function that --phase matches can be probed safely; choose one that "
                         "calls it, or that it calls");
    return NULL;
}

struct error *plan_new(const struct probe_options *options, const struct target *target,
                       const struct warnings *warnings, struct plan **out)
{
    AUTO(plan) plan = xcalloc(1, sizeof(*plan));

    plan->options = options;
    plan->warnings = warnings;
    vec_each (text, &options->phases)
        TRY(add_request(plan, *text));
    if (call_options_trace(&options->calls))
        TRY(selection_new(plan, target, &plan->selection));
    if (plan->requests.len || plan->selection) {
        TRY(open_objects(plan, target));
        TRY(search_new_objects(plan));
        TRY(options->defer ? NULL : check_matches(plan));
    }
    *out = TAKE(plan);
    return NULL;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    vec_each (request, &plan->requests) {
        free(request->name);
        pattern_free(request->pattern);
    }
    vec_each (file, &plan->files)
        file_free(*file);
    vec_each (doubt, &plan->doubts)
        free(doubt->reason);
    vec_each (omission, &plan->omissions)
        free(omission->reason);
    selection_free(plan->selection);
    vec_free(&plan->omissions);
    vec_each (function, &plan->unprobed)
        function_free(*function);
    vec_free(&plan->unprobed);
    vec_free(&plan->traced);
    vec_free(&plan->requests);
    vec_free(&plan->files);
    vec_free(&plan->doubts);
    object_vec_free(&plan->objects);
    intern_free(&plan->phases);
    free(plan);
}
