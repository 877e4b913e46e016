/* Turns two commands' raw samples into moments, matched by benchmark, phase and event. */
#include <math.h>

#include "bench/comparison_private.h"

enum {
    SIDE_A = 1,
    SIDE_B = 2,
    BOTH_SIDES = 3
};

/* Numbers from the gathering's table of names. */
struct key {
    uint32_t benchmark, cpus, phase, event;
};

struct series {
    struct key key;
    struct difference difference;
    uint32_t benchmark_group, phase_group;
    unsigned rank;             /* of its event, within the phase */
    struct moments in_process; /* of the process at hand */
};

struct gathering {
    bool pool;
    const char *sole_benchmark; /* the name for both sides' benchmark, if it needs no matching */
    struct intern_table names;
    struct intern_table keys;
    VEC(struct series) series; /* by key */
    /* Keys with no event are phases, and with no phase either, benchmarks. */
    struct intern_table groups;
    u32_vec sides;                     /* which have each group */
    string_vec lone_events[2];         /* a's and b's */
    struct intern_table lone_names[2]; /* the same, as sets */
};

/* The first of these that a phase has stands for its speed. Sightglass's clock counts cycles. */
static const char *const times[] = {RESULT_WALL, RESULT_VIRTUAL_CYCLES, RESULT_CYCLES};

static unsigned rank_event(const char *event)
{
    unsigned rank = 0;

    while (rank < ARRAY_LEN(times) && strcmp(event, times[rank]) != 0)
        rank++;
    return rank + is_account_event(event);
}

static uint32_t name_id(struct gathering *gathering, const char *name)
{
    return intern(&gathering->names, name, strlen(name));
}

static uint32_t group_id(struct gathering *gathering, struct key key)
{
    return intern(&gathering->groups, &key, sizeof(key));
}

static uint32_t find_series(struct gathering *gathering, const char *benchmark, uint32_t cpus,
                            const char *phase, const char *event)
{
    struct key key = {name_id(gathering, benchmark), cpus, name_id(gathering, phase),
                      name_id(gathering, event)};
    uint32_t id = intern(&gathering->keys, &key, sizeof(key));

    if (id > gathering->series.len) {
        struct series series = {
            .key = key,
            .difference = {.benchmark = benchmark, .cpus = cpus, .phase = phase, .event = event},
            .benchmark_group = group_id(gathering, (struct key){key.benchmark, cpus}),
            .phase_group = group_id(gathering, (struct key){key.benchmark, cpus, key.phase}),
            .rank = rank_event(event),
        };

        vec_push(&gathering->series, series);
    }
    return id - 1;
}

static void gather_process(struct gathering *gathering, const struct results *results,
                           const struct result_process *process, unsigned side)
{
    const char *benchmark =
        gathering->sole_benchmark ?: results->benchmarks.items[process->benchmark].name;
    AUTO_VEC u32_vec touched = {0};

    vec_each (sample, &process->samples) {
        uint32_t index =
            find_series(gathering, benchmark, process->cpus, results_name(results, sample->phase),
                        results_name(results, sample->event));
        struct series *series = vec_at(&gathering->series, index);

        if (!series->in_process.count)
            vec_push(&touched, index);
        moments_add(&series->in_process, sample->value);
        if (gathering->pool)
            moments_add(side == SIDE_A ? &series->difference.a : &series->difference.b,
                        sample->value);
    }
    vec_each (index, &touched) {
        struct series *series = vec_at(&gathering->series, *index);
        struct difference *difference = &series->difference;

        if (!gathering->pool)
            moments_add(side == SIDE_A ? &difference->a : &difference->b, series->in_process.mean);
        *(side == SIDE_A ? &difference->a_iterations : &difference->b_iterations) +=
            series->in_process.count;
        *vec_at(&gathering->sides, series->benchmark_group) |= side;
        *vec_at(&gathering->sides, series->phase_group) |= side;
        series->in_process = (struct moments){0};
    }
}

static int by_benchmark(const void *left, const void *right, void *context)
{
    const struct results *results = context;
    const struct result_process *a = results->processes.items[*(const uint32_t *)left];
    const struct result_process *b = results->processes.items[*(const uint32_t *)right];

    if (a->benchmark != b->benchmark)
        return COMPARE(a->benchmark, b->benchmark);
    if (a->cpus != b->cpus)
        return COMPARE(a->cpus, b->cpus);
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Processes ran in shuffled order, but the report follows the order of the benchmarks. */
command_runs_vec runs_by_command(const struct results *results)
{
    command_runs_vec all = {0};

    for (size_t i = 0; i < results->commands.len; i++)
        vec_push(&all, {0});
    for (uint32_t i = 0; i < results->processes.len; i++) {
        const struct result_process *process = results->processes.items[i];

        if (process->failure)
            continue;

        struct command_runs *runs = vec_at(&all, process->command);

        vec_push(&runs->processes, i);
        runs->size += 1 + process->samples.len;
    }
    vec_each (runs, &all)
        if (runs->processes.len)
            qsort_r(runs->processes.items, runs->processes.len, sizeof(uint32_t), by_benchmark,
                    (void *)results);
    return all;
}

void command_runs_free(command_runs_vec *all)
{
    vec_each (runs, all)
        vec_free(&runs->processes);
    vec_free(all);
}

static void gather_side(struct gathering *gathering, const struct results *results,
                        const struct command_runs *runs, unsigned side)
{
    vec_each (index, &runs->processes)
        gather_process(gathering, results, results->processes.items[*index], side);
}

/* A run without inputs, such as any of hyperfine's, matches a run with just one. */
static const char *find_sole_benchmark(const struct results *a, const struct results *b)
{
    if (a->benchmarks.len != 1 || b->benchmarks.len != 1)
        return NULL;
    if (!*a->benchmarks.items[0].name)
        return b->benchmarks.items[0].name;
    return *b->benchmarks.items[0].name ? NULL : a->benchmarks.items[0].name;
}

static int in_reading_order(const void *left, const void *right)
{
    const struct series *a = left;
    const struct series *b = right;
    bool a_total = strcmp(a->difference.phase, PHASE_TOTAL) == 0;
    bool b_total = strcmp(b->difference.phase, PHASE_TOTAL) == 0;

    if (a->benchmark_group != b->benchmark_group)
        return COMPARE(a->benchmark_group, b->benchmark_group);
    if (a_total != b_total)
        return COMPARE(b_total, a_total);
    if (a->phase_group != b->phase_group)
        return COMPARE(a->phase_group, b->phase_group);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->key.event, b->key.event);
}

/* A benchmark that failed, or was never reached, is neither new nor removed. */
static bool fell_short(const struct results *results, const char *name)
{
    if (results->complete)
        return false;
    vec_each (benchmark, &results->benchmarks)
        if (strcmp(benchmark->name, name) == 0)
            return true;
    return false;
}

/* Takes over `text`, and adds it unless `seen` has it. */
static void add_unseen(string_vec *list, struct intern_table *seen, char *text)
{
    if (intern(seen, text, strlen(text)) > list->len)
        vec_push(list, text);
    else
        free(text);
}

static void note_lone_series(struct bench_comparison *comparison, const struct pairing *pairing,
                             struct gathering *gathering, const struct series *series)
{
    const struct difference *lone = &series->difference;
    const char *side = lone->a.count ? "A" : "B";
    const struct results *other = lone->a.count ? pairing->b.results : pairing->a.results;
    bool lone_benchmark = *vec_at(&gathering->sides, series->benchmark_group) != BOTH_SIDES;

    if (lone_benchmark && fell_short(other, lone->benchmark))
        comparison_warn(comparison, "only %s has a run of '%s' that succeeded", side,
                        lone->benchmark);
    else if (lone_benchmark)
        add_unseen(lone->a.count ? &comparison->removed : &comparison->added,
                   &comparison->lone_labels[!lone->a.count],
                   benchmark_label(lone->benchmark, lone->cpus));
    else if (*vec_at(&gathering->sides, series->phase_group) != BOTH_SIDES)
        comparison_warn(comparison, "only %s has the phase '%s'", side, lone->phase);
    else if (!is_account_event(lone->event))
        add_unseen(&gathering->lone_events[!lone->a.count], &gathering->lone_names[!lone->a.count],
                   xstrdup(lone->event));
}

static void warn_of_events(struct bench_comparison *comparison, const char *side,
                           string_vec *events)
{
    if (events->len == 1)
        comparison_warn(comparison, "only %s has the event '%s'", side, events->items[0]);
    else if (events->len)
        comparison_warn(comparison, "only %s has the event '%s' and %zu more", side,
                        events->items[0], events->len - 1);
    string_vec_free(events);
}

/* A phase that is called twice as often at the same speed would otherwise pass as unchanged. */
static void check_iterations(struct bench_comparison *comparison, const struct difference *time)
{
    double a = (double)time->a_iterations / (double)time->a.count;
    double b = (double)time->b_iterations / (double)time->b.count;

    if (fabs(a - b) > 0.1 * a)
        comparison_warn(comparison,
                        "'%s' occurs %.6g times a process in A and %.6g in B; its figures are for "
                        "one occurrence",
                        time->phase, a, b);
}

void comparison_gather(struct bench_comparison *comparison, struct pairing *pairing,
                       const struct command_runs *a, const struct command_runs *b)
{
    struct gathering gathering = {
        .pool = comparison->options.pool,
        .sole_benchmark = find_sole_benchmark(pairing->a.results, pairing->b.results),
    };
    uint32_t last_phase = 0;

    gather_side(&gathering, pairing->a.results, a, SIDE_A);
    gather_side(&gathering, pairing->b.results, b, SIDE_B);
    vec_sort(&gathering.series, in_reading_order);
    vec_each (series, &gathering.series) {
        struct difference *difference = &series->difference;

        if (!difference->a.count || !difference->b.count) {
            note_lone_series(comparison, pairing, &gathering, series);
            continue;
        }
        difference->is_time = series->phase_group != last_phase && series->rank < ARRAY_LEN(times);
        last_phase = series->phase_group;
        if (difference->is_time)
            check_iterations(comparison, difference);
        vec_push(&pairing->differences, *difference);
    }
    warn_of_events(comparison, "A", &gathering.lone_events[0]);
    warn_of_events(comparison, "B", &gathering.lone_events[1]);
    intern_free(&gathering.lone_names[0]);
    intern_free(&gathering.lone_names[1]);
    intern_free(&gathering.names);
    intern_free(&gathering.keys);
    intern_free(&gathering.groups);
    vec_free(&gathering.series);
    vec_free(&gathering.sides);
}
