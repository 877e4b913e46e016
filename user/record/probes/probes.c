/* The probes of --phase, as a source: attaches them, and pairs entries with returns. */
#include <inttypes.h>

#include "probes.skel.h"
#include "record/features.h"
#include "record/kernel.h"
#include "record/probes/hazards.h"
#include "record/probes/landmarks.h"
#include "record/probes/pairing.h"
#include "record/probes/scope.h"
#include "record/probes/uprobes.h"
#include "record/sources.h"

enum {
    OPTIONAL_SITES = 4096,
    OPTIONAL_PERF_EVENTS = 24,
    SLOW_PERF_EVENTS = 30,
    PERF_DETACHES_A_SECOND = 10,
};

/* A set's sites move as it grows. */
struct site_place {
    const struct site_set *set;
    size_t index;
};

struct probes {
    const struct target *target;
    struct plan *plan;
    bool narrow;  /* the first probes are placed in the target's processes only */
    bool widened; /* and that wasn't enough */
    enum probe_returns returns;

    struct probes_bpf *bpf;
    enum uprobe_mechanism mechanism;
    struct uprobe_links links;
    VEC(struct site_set *) sets;
    VEC(struct site_place) sites; /* by the number in the cookie */

    struct event_sink sink;
    struct pairing *pairing;
    size_t files_told, phases_told, doubts_told;
    bool lost_records;
    bool withdrawn; /* a file was overwritten */
};

static bool has_pids(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_PROCESSES;
}

static const struct site *site_numbered(const struct probes *probes, size_t number)
{
    const struct site_place *place = &probes->sites.items[number];

    return &place->set->sites.items[place->index];
}

static struct error *choose_scope(struct probes *probes)
{
    const struct probe_options *options = probes->plan->options;

    if (options->scope == SCOPE_PROCESS && !has_pids(probes->target))
        return error_of(ERROR_USAGE, "--probe-scope process needs a command or -p; leave it out");
    if (options->defer && !has_pids(probes->target))
        return error_of(ERROR_USAGE, "--defer needs a command or -p; name the files with --in");
    probes->narrow = scope_is_by_pid(options, probes->target, &probes->plan->objects);
    probes->returns = options->returns;
    if (!probes->narrow && options->returns == RETURNS_URETPROBE)
        return error_of(ERROR_USAGE,
                        "--returns=uretprobe could crash other processes that use the same files; "
                        "leave it out%s",
                        has_pids(probes->target) ? ", or add --probe-scope process" : "");
    if (!probes->narrow || (options->returns == RETURNS_AUTO &&
                            (options->defer || program_fears_uretprobes(&probes->plan->objects))))
        probes->returns = RETURNS_SITES;
    return NULL;
}

static void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    uprobes_detach(&probes->links);
    probes_bpf__destroy(probes->bpf);
    pairing_free(probes->pairing);
    vec_each (set, &probes->sets)
        site_set_free(*set);
    vec_free(&probes->sets);
    vec_free(&probes->sites);
    plan_free(probes->plan);
    free(probes);
}
DEFINE_AUTO(probes)

static void doubt_every_phase(struct probes *probes, const char *reason)
{
    for (uint32_t phase = 1; phase <= probes->plan->phases.strings.len; phase++)
        emit_text(&probes->sink, (struct event){.type = EVENT_INEXACT, .inexact.phase = phase},
                  reason);
}

/* Emits what the plan has gained since the last time. */
static void tell_news(struct probes *probes)
{
    const struct plan *plan = probes->plan;

    for (; probes->files_told < plan->files.len; probes->files_told++) {
        const struct probed_file *file = plan->files.items[probes->files_told];
        const struct object_info *info = object_info(file->object);
        AUTO_FREE char *text =
            xasprintf("%s %s", *info->build_id ? info->build_id : "-", info->path);

        if (file->functions.len)
            emit_text(&probes->sink, (struct event){.type = EVENT_OBJECT}, text);
    }
    while (probes->phases_told < plan->phases.strings.len) {
        uint32_t phase = (uint32_t)++probes->phases_told;

        emit_name(&probes->sink, NAME_PHASE, phase, intern_get(&plan->phases, phase)->bytes);
    }
    for (; probes->doubts_told < plan->doubts.len; probes->doubts_told++) {
        const struct phase_doubt *doubt = &plan->doubts.items[probes->doubts_told];

        emit_text(&probes->sink,
                  (struct event){.type = EVENT_INEXACT, .inexact.phase = doubt->phase},
                  doubt->reason);
    }
}

static void report_refusal(struct probes *probes, const struct uprobe *probe)
{
    const struct site *site =
        site_numbered(probes, (union site_cookie){.bits = probe->cookie}.site);
    const struct probed_function *function = site->function;

    if (!function && site->body)
        function = map_get(&site->set->file->by_address, site->body->address);
    if (!function)
        return;

    AUTO_FREE char *reason = xasprintf("the kernel refused a probe on %s, at %#" PRIx64 ": %s",
                                       function->name, site->address, strerror(probe->refusal));

    warn_user(probes->plan->warnings, "%s", reason);
    vec_each (phase, &function->phases)
        plan_doubt(probes->plan, *phase, "%s", reason);
}

/* The probes of one set. Entries come last, so that no call is seen to begin and not to end. */
struct placement {
    const char *path;
    uprobe_vec returns, sites;
    bool per_process;
};

typedef VEC(struct placement) placement_vec;

static void placements_free(placement_vec *placements)
{
    vec_each (placement, placements) {
        vec_free(&placement->returns);
        vec_free(&placement->sites);
    }
    vec_free(placements);
}

static void place(struct probes *probes, const struct site *site, struct placement *placement)
{
    struct uprobe probe = {.cookie = site_cookie(site, (uint32_t)probes->sites.len)};

    if (!object_offset_of(site->set->file->object, site->address, &probe.offset))
        return;
    vec_push(&probes->sites, {site->set, (size_t)(site - site->set->sites.items)});
    vec_push(&placement->sites, probe);
    if (site->uretprobe)
        vec_push(&placement->returns, probe);
}

static void add_set(struct probes *probes, struct probed_file *file, enum audience audience)
{
    const struct site_policy policy = {
        .returns = audience == AUDIENCE_WIDE ? RETURNS_SITES : probes->returns,
        .optional_sites =
            probes->mechanism == UPROBES_MULTI ? OPTIONAL_SITES : OPTIONAL_PERF_EVENTS,
    };
    struct site_set *set = site_set_new(file, &policy);

    /* A file without phases only refines times, which is not worth slowing other processes for. */
    set->per_process = audience == AUDIENCE_NARROW || !file->functions.len;
    set->audience = file->functions.len ? audience : AUDIENCE_ALL;
    vec_push(&probes->sets, set);
    if (!set->per_process)
        scope_mention_bystanders(probes->plan->options, file->object, probes->plan->warnings);
}

/* Takes the set's sites that have not been placed yet. */
static struct placement lay_out(struct probes *probes, struct site_set *set)
{
    struct placement placement = {
        .path = object_info(set->file->object)->fd_path,
        .per_process = set->per_process,
    };

    for (int entries = 0; entries < 2; entries++)
        for (size_t i = set->placed; i < set->sites.len; i++)
            if (!!(set->sites.items[i].roles & SITE_ENTRY) == entries)
                place(probes, &set->sites.items[i], &placement);
    set->placed = set->sites.len;
    return placement;
}

static struct error *attach_to(struct probes *probes, struct placement *placement, uint32_t pid)
{
    struct uprobe_request request = {probes->bpf->progs.at_return, placement->path, (pid_t)pid,
                                     true};

    TRY(uprobes_attach(&probes->links, &request, &placement->returns));
    request.program = probes->bpf->progs.at_site;
    request.on_return = false;
    return uprobes_attach(&probes->links, &request, &placement->sites);
}

static struct error *attach_placement(struct probes *probes, struct placement *placement)
{
    if (!placement->per_process)
        TRY(attach_to(probes, placement, 0));
    for (size_t i = 0; placement->per_process && i < probes->target->pids.len; i++)
        TRY(attach_to(probes, placement, probes->target->pids.items[i]));
    vec_each (probe, &placement->sites) {
        if (probe->refusal)
            report_refusal(probes, probe);
    }
    return NULL;
}

static struct error *check_room(const struct probes *probes, const placement_vec *placements)
{
    size_t count = 0;

    vec_each (placement, placements)
        count += (placement->sites.len + placement->returns.len) *
                 (placement->per_process ? probes->target->pids.len : 1);
    if (probes->sites.len > 1U << COOKIE_SITE_BITS)
        return error_new("this needs %zu probes, and the limit is %u; match fewer functions",
                         probes->sites.len, 1U << COOKIE_SITE_BITS);
    TRY(uprobes_check_room(&probes->links, probes->mechanism, count));
    if (probes->mechanism == UPROBES_PERF_EVENTS && count >= SLOW_PERF_EVENTS)
        warn_user(probes->plan->warnings,
                  "without uprobe_multi, these %zu probes will take about %zu s to detach", count,
                  count / PERF_DETACHES_A_SECOND);
    return NULL;
}

static struct error *attach_sets(struct probes *probes, size_t first)
{
    __attribute__((cleanup(placements_free))) placement_vec placements = {0};

    for (size_t i = first; i < probes->sets.len; i++)
        vec_push(&placements, lay_out(probes, probes->sets.items[i]));
    TRY(check_room(probes, &placements));
    vec_each (placement, &placements)
        TRY(attach_placement(probes, placement));
    return NULL;
}

/* Places the probes of the plan's files from number `first` on. */
static struct error *attach_files(struct probes *probes, size_t first, enum audience audience)
{
    const struct plan *plan = probes->plan;
    size_t first_set = probes->sets.len;
    bool has_go = false;

    if (probes->withdrawn)
        return NULL;
    for (size_t i = first; i < plan->files.len; i++) {
        /* The program calls a library's functions, and catches their exceptions. */
        bool has_landmarks = i == 0 && has_pids(probes->target) && audience != AUDIENCE_WIDE;

        if (plan->files.items[i]->functions.len || has_landmarks)
            add_set(probes, plan->files.items[i], audience);
    }
    for (size_t i = first_set; i < probes->sets.len; i++) {
        for (size_t callees = first_set; callees < probes->sets.len; callees++)
            site_set_add_arrivals(probes->sets.items[i], probes->sets.items[callees]);
        has_go |= object_info(probes->sets.items[i]->file->object)->go;
    }
    /*
     * Finding landmarks takes most of the time, and a target that runs already doesn't wait. Go's
     * can't come later: calls are paired by them.
     */
    if (probes->pairing && !has_go)
        TRY(attach_sets(probes, first_set));
    for (size_t i = first_set; i < probes->sets.len; i++)
        landmarks_add(probes->sets.items[i]);
    return attach_sets(probes, first_set);
}

static struct error *attach_first_files(struct probes *probes, struct kernel *kernel)
{
    bool defer = probes->plan->options->defer;

    probes->bpf = probes_bpf__open();
    if (!probes->bpf)
        return features_explain_failure(errno, "opening the probes' BPF programs");
    probes->mechanism = uprobes_mechanism(probes->narrow);
    uprobes_prepare(probes->bpf->progs.at_site, probes->mechanism);
    uprobes_prepare(probes->bpf->progs.at_return, probes->mechanism);
    bpf_program__set_autoload(probes->bpf->progs.at_return, probes->returns != RETURNS_SITES);
    TRY(kernel_share_maps(kernel, probes->bpf->obj));

    int code = -probes_bpf__load(probes->bpf);

    if (code)
        return features_explain_failure(code, "loading the probes' BPF programs");
    kernel_watch_misses(kernel, probes->bpf->obj);
    if (probes->narrow || defer)
        kernel_hurry_processes(kernel);
    return attach_files(probes, 0, probes->narrow ? AUDIENCE_NARROW : AUDIENCE_ALL);
}

static struct error *open_probes(const struct source_setup *setup, void **self)
{
    const struct recorder_options *options = setup->options;

    if (!options->probes->phases.len)
        return NULL;

    AUTO(probes) probes = xcalloc(1, sizeof(*probes));

    probes->target = options->target;
    TRY(plan_new(options->probes, options->target, options->warnings, &probes->plan));
    TRY(choose_scope(probes));
    TRY(attach_first_files(probes, setup->kernel));
    *self = TAKE(probes);
    return NULL;
}

static void free_probes(void *self)
{
    probes_free(self);
}

static void add_file(void *self, struct object *object, pid_t pid)
{
    struct probes *probes = self;
    const struct probe_options *options = probes->plan->options;

    (void)pid;
    if (!options->defer || probes->withdrawn) {
        object_free(object);
        return;
    }
    if (plan_add_object(probes->plan, object)) {
        size_t file = probes->plan->files.len - 1;
        AUTO(error)
        error = attach_files(probes, file, probes->narrow ? AUDIENCE_NARROW : AUDIENCE_ALL);

        if (!error && probes->widened && options->scope != SCOPE_PROCESS)
            error = attach_files(probes, file, AUDIENCE_WIDE);
        if (error)
            warn_user(probes->plan->warnings, "cannot probe %s: %s", object_info(object)->path,
                      error->message);
    }
    tell_news(probes);
}

static void start(void *self, const struct event_sink *sink)
{
    struct probes *probes = self;

    probes->sink = *sink;
    probes->pairing = pairing_new(probes->plan, sink);
    tell_news(probes);

    size_t uretprobes = 0;

    for (size_t i = 0; i < probes->sites.len; i++)
        uretprobes += site_numbered(probes, i)->uretprobe;
    emit_fact(sink, "probe_scope", "%s", probes->narrow ? "process" : "file");
    emit_fact(sink, "probe_links", "%s", probes->mechanism == UPROBES_MULTI ? "multi" : "perf");
    emit_fact(sink, "probe_sites", "%zu", probes->sites.len);
    emit_fact(sink, "uretprobes", "%zu", uretprobes);
}

static void take_record(void *self, const struct raw_header *record, size_t size, uint64_t time)
{
    struct probes *probes = self;
    struct raw_site whole = {0};

    if ((record->type != RAW_SITE && record->type != RAW_URETPROBE) || size < RAW_SITE_SHORT_SIZE)
        return;
    memcpy(&whole, record, size < sizeof(whole) ? size : sizeof(whole));
    if (whole.site < probes->sites.len)
        pairing_record(probes->pairing, site_numbered(probes, whole.site), &whole, time);
    if (probes->doubts_told < probes->plan->doubts.len)
        tell_news(probes);
}

/* Some of the target is now beyond the reach of probes that were placed by PID. */
static void outgrow_scope(struct probes *probes, const char *cause)
{
    bool forced = probes->plan->options->scope == SCOPE_PROCESS;

    if (probes->widened)
        return;
    probes->widened = true;

    AUTO(error) error = forced ? NULL : attach_files(probes, 0, AUDIENCE_WIDE);
    AUTO_FREE char *reason = xasprintf("%s, so calls may have been missed", cause);

    warn_user(probes->plan->warnings, "%s; use --probe-scope file to see them all", reason);
    if (error)
        warn_user(probes->plan->warnings, "the probes could not follow: %s", error->message);
    tell_news(probes);
    doubt_every_phase(probes, reason);
}

static void notice_thread(struct probes *probes, const struct event *event)
{
    struct caller_thread *thread =
        pairing_add_thread(probes->pairing, (uint32_t)event->thread.thread,
                           (uint32_t)event->thread.pid, (uint32_t)event->thread.tid);

    if (thread->process->threads > 1)
        return;
    vec_each (pid, &probes->target->pids) {
        if (*pid == thread->process->pid)
            return;
    }
    thread->process->wide = true;
    if (probes->narrow)
        outgrow_scope(probes, "the target started a process");
}

static void notice_end(struct probes *probes, struct caller_thread *thread, uint64_t time)
{
    struct caller_process *process = thread->process;

    if (!process->wide && thread->tid == process->pid && process->threads > 1 &&
        process_outlives_leader((pid_t)process->pid)) {
        calls_forget_thread(thread);
        if (probes->narrow && probes->plan->options->scope != SCOPE_PROCESS)
            pairing_widen(probes->pairing, process, time);
        if (probes->narrow)
            outgrow_scope(probes, "the target's first thread ended before the others");
        else
            process->wide = true;
    }
    pairing_remove_thread(probes->pairing, thread);
}

static void notice(void *self, const struct event *event)
{
    struct probes *probes = self;

    if (event->type == EVENT_THREAD) {
        notice_thread(probes, event);
    } else if (event->type == EVENT_GAP_BEGIN && event->gap.flags & GAP_PROBES) {
        pairing_forget(probes->pairing);
        if (!probes->lost_records)
            doubt_every_phase(probes, "events were lost");
        probes->lost_records = true;
    } else if (event->type == EVENT_EXEC || event->type == EVENT_LEAVE) {
        struct caller_thread *thread =
            pairing_thread(probes->pairing, (uint32_t)event->about.thread);

        if (thread && event->type == EVENT_LEAVE) {
            notice_end(probes, thread, event->time);
        } else if (thread) {
            thread->tid = (uint32_t)event->exec.tid;
            calls_forget_thread(thread);
            calls_forget_process(thread->process);
        }
    }
}

static void tick(void *self, uint64_t time)
{
    struct probes *probes = self;

    (void)time;
    for (size_t i = 0; i < probes->sets.len && !probes->withdrawn; i++) {
        AUTO_FREE char *reason = scope_overwritten(probes->sets.items[i]->file->object);

        if (!reason)
            continue;
        probes->withdrawn = true;
        uprobes_detach(&probes->links);
        warn_user(probes->plan->warnings, "%s; build it before recording", reason);
        doubt_every_phase(probes, reason);
    }
}

static void finish(void *self, uint64_t time)
{
    struct probes *probes = self;

    /* The model cuts the phases that are still open. */
    (void)time;
    vec_each (request, &probes->plan->requests)
        if (!request->matches)
            warn_user(probes->plan->warnings,
                      "'%s' matched nothing in the files that were seen; check it with 'phasescope "
                      "functions', and name the file with --in if it is loaded only briefly",
                      request->text);
    tell_news(probes);
}

const struct source_type probe_source = {
    .first_record = RAW_FIRST_PROBE,
    .last_record = RAW_FIRST_MARKER - 1,
    .open = open_probes,
    .free = free_probes,
    .start = start,
    .record = take_record,
    .notice = notice,
    .file = add_file,
    .tick = tick,
    .finish = finish,
};
