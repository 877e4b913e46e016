/* Which functions, in which files, make which phases. */
#pragma once

#include "base/intern.h"
#include "record/probes/options.h"
#include "record/target.h"
#include "symbols/code.h"
#include "symbols/pattern.h"

struct probed_function {
    const struct body *body;
    char *name;      /* readable, and safe to print */
    u32_vec phases;  /* each call opens these, in this order */
    uint64_t family; /* an IFUNC's implementations share one: a jump between them is no new call */
    const char *symbol; /* raw */
    uint64_t signature; /* the variants of a C++ constructor or destructor share one; else 0 */
};

struct probed_file {
    struct object *object;
    struct code *code;
    VEC(struct probed_function *) functions;
    struct map by_address; /* the same functions */
};

/* One --phase. */
struct phase_request {
    char *name; /* NULL: each function is a phase of its own name */
    const char *text;
    struct pattern *pattern;
    size_t matches;
    size_t accepted;  /* those of them that can be probed */
    bool matches_own; /* some are outside the system's libraries */
};

/* Something to tell about a phase's count. */
struct phase_doubt {
    uint32_t phase;
    char *reason;
};

struct plan {
    const struct probe_options *options;
    const struct warnings *warnings;
    VEC(struct phase_request) requests;
    object_vec objects;              /* the program first */
    VEC(struct probed_file *) files; /* one for each object */
    struct intern_table phases;      /* names; a phase is its number here */
    VEC(struct phase_doubt) doubts;
    size_t functions;
    size_t refusals;
};

/* Unless deferred, fails if a pattern matches nothing, or if nothing at all can be probed. */
struct error *plan_new(const struct probe_options *options, const struct target *target,
                       const struct warnings *warnings, struct plan **out);
void plan_free(struct plan *plan);
DEFINE_AUTO(plan)

/*
 * Takes over a file that the target has loaded already, and looks for every pattern in it. Returns
 * whether it is new and has functions to probe; then it is the last of the plan's files.
 */
bool plan_add_object(struct plan *plan, struct object *object);

/* Notes that the phase's count may be wrong. A reason is kept once for each phase. */
PRINTF(3, 4) void plan_doubt(struct plan *plan, uint32_t phase, const char *format, ...);

/* Why the function's returns can't be seen at its return sites, or NULL. The caller frees it. */
char *body_refusal(const struct body *body);
