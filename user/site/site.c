#include "site/site.h"

#include <inttypes.h>

#include "bench/history/baseline.h"
#include "site/folder.h"
#include "site/run_page.h"
#include "site/trend_pages.h"

enum {
    MOST_RUNS_BACK = 100 /* in which a baseline is sought */
};

struct site {
    const struct site_options *options;
    struct store *store;
    struct store_runs *stored;
    VEC(struct site_run) runs; /* oldest first */
    VEC(struct site_line) lines;
    struct kept_files kept;
    /* The last baseline, which is most often the next run to be written. */
    const struct site_run *held;
    struct results *held_results;
};

static void site_free(struct site *site)
{
    vec_each (line, &site->lines)
        line_release(line);
    vec_each (run, &site->runs)
        free(run->page);
    vec_free(&site->lines);
    vec_free(&site->runs);
    intern_free(&site->kept.taken);
    results_free(site->held_results);
    store_runs_free(site->stored);
    free(site);
}
DEFINE_AUTO(site)

static const char *git_fact(const struct site_run *run, const char *key)
{
    return results_get(&run->stored->header->git, key) ?: "";
}

/* A fork's pull request may come from a branch of any name, even "main". */
static struct site_line *find_line(struct site *site, const struct site_run *run,
                                   const char *branch, const char *pull_request)
{
    vec_each (line, &site->lines) {
        const struct site_run *first = line->runs.items[0];

        if (strcmp(git_fact(first, "branch"), branch) != 0 ||
            strcasecmp(git_fact(first, "repository"), git_fact(run, "repository")) != 0 ||
            strcmp(git_fact(first, "pull_request"), pull_request) != 0)
            continue;

        AUTO_FREE char *mismatch =
            baseline_machine_mismatch(first->stored->header, run->stored->header);

        if (!mismatch)
            return line;
    }
    return NULL;
}

/* The one that `bench --baseline previous` would take among the line's runs so far; or NULL. */
static const struct site_run *find_baseline(const struct site_line *line,
                                            const struct site_run *run)
{
    struct baseline_query query = {BASELINE_PREVIOUS, .run = run->stored->header};
    AUTO_VEC run_headers headers = {0};
    AUTO_FREE char *why_none = NULL;
    size_t index = 0;

    if (!line)
        return NULL;

    size_t first = line->runs.len > MOST_RUNS_BACK ? line->runs.len - MOST_RUNS_BACK : 0;

    for (size_t i = first; i < line->runs.len; i++)
        vec_push(&headers, line->runs.items[i]->stored->header);

    AUTO(error) error = baseline_choose(&query, &headers, &index, &why_none);

    return error || why_none ? NULL : line->runs.items[first + index];
}

static void place_run(struct site *site, struct site_run *run)
{
    const char *id = run->stored->header->id;
    const char *base_branch = git_fact(run, "base_branch");
    const struct site_line *base = *base_branch ? find_line(site, run, base_branch, "") : NULL;
    struct site_line *line =
        find_line(site, run, git_fact(run, "branch"), git_fact(run, "pull_request"));

    run->page = xasprintf("%" PRId64 ".html", run->stored->number);
    run->baseline = find_baseline(base, run) ?: find_baseline(line, run);
    if (!line) {
        vec_push(&site->lines, {xstrdup(id)});
        line = vec_last(&site->lines);
    }
    run->line = (size_t)(line - site->lines.items);
    vec_push(&line->runs, run);
}

struct writing {
    struct site *site;
    struct site_file file;
    struct site_page *page;
    const struct verdict_view *view; /* for a run's page that is yet to be filled */
};

static struct error *write_as_caller(void *context)
{
    struct writing *writing = context;
    bool exists;

    if (!writing->page)
        return site_file_check(&writing->file, &exists);
    if (writing->view) {
        TRY(run_page_fill(writing->page, writing->view, &writing->site->kept));
        site_page_end(writing->page);
    }
    return site_file_write(&writing->file, site_page_write, writing->page);
}

/* With no page, only checks that one could take the name. */
static struct error *publish(struct site *site, const char *folder, const char *name,
                             struct site_page *page, const struct verdict_view *view)
{
    struct writing writing = {site, {site->options->folder, folder, name}, page, view};

    return caller_act(site->options->caller, write_as_caller, &writing);
}

static struct error *hold(struct site *site, const struct site_run *run)
{
    if (site->held == run)
        return NULL;
    results_free(TAKE(site->held_results));
    site->held = NULL;
    TRY(store_load(site->store, run->stored->number, NULL, &site->held_results));
    site->held = run;
    return NULL;
}

static void count_changes(struct site_run *run, const struct bench_comparison *comparison)
{
    run->compared = true;
    vec_each (pairing, &comparison->pairings) {
        vec_each (row, &pairing->differences) {
            run->slower += difference_is_gated(row) && row->verdict == VERDICT_HIGHER;
            run->faster += difference_is_gated(row) && row->verdict == VERDICT_LOWER;
        }
    }
}

/* Stands for the result file, since relative artifacts count from its folder. */
static char *file_of(const struct site_run *run)
{
    return run && run->stored->folder ? xasprintf("%s/", run->stored->folder) : NULL;
}

static struct error *write_run_page(struct site *site, struct site_run *run,
                                    const struct results *results)
{
    static const struct comparison_options options = {DEFAULT_CONFIDENCE};
    AUTO(site_page) page = site_page_new(PAGE_RUN);
    AUTO(bench_comparison) comparison = NULL;
    AUTO(error) unpaired = NULL;
    AUTO(error) empty = NULL;

    if (run->baseline) {
        TRY(hold(site, run->baseline));
        unpaired = bench_comparison_new(site->held_results, results, &options, &comparison);
    }
    if (comparison)
        count_changes(run, comparison);
    else
        empty = bench_comparison_new(results, NULL, &options, &comparison);
    json_object(&page->json, "place");
    json_int(&page->json, "number", run->stored->number);
    json_int(&page->json, "baseline", run->baseline ? run->baseline->stored->number : 0);
    put_text(&page->json, "unpaired", unpaired ? unpaired->message : NULL);
    json_end_object(&page->json);
    if (empty) {
        run_page_fill_empty(page, results, empty->message);
        site_page_end(page);
        return publish(site, "runs", run->page, page, NULL);
    }

    AUTO_FREE char *a_file = file_of(run->compared ? run->baseline : run);
    AUTO_FREE char *b_file = file_of(run);

    return publish(site, "runs", run->page, page,
                   &(struct verdict_view){comparison, a_file, b_file});
}

/* Newest first, since a kept file is that of the last run that names it. */
static struct error *write_runs(struct site *site)
{
    for (size_t i = site->runs.len; i-- > 0;) {
        struct site_run *run = &site->runs.items[i];

        TRY(hold(site, run));

        AUTO(results) results = TAKE(site->held_results);

        site->held = NULL;
        TRY(write_run_page(site, run, results));
        kept_take(&site->kept, results);
        line_add_times(&site->lines.items[run->line], run, results);
    }
    return NULL;
}

static struct error *write_trends(struct site *site, struct site_line *line,
                                  struct site_totals *totals)
{
    line_judge(line);
    vec_each (group, &line->groups) {
        AUTO(site_page) page = trend_page(line, group);

        TRY(publish(site, "trends", group->page, page, NULL));
        totals->trends += group->trends.len;
        vec_each (trend, &group->trends)
            totals->steps += trend->levels.len - 1;
    }
    return NULL;
}

struct error *site_write(struct store *store, const struct site_options *options,
                         struct site_totals *out)
{
    AUTO(site) site = xcalloc(1, sizeof(*site));
    struct site_totals totals = {0};

    *site = (struct site){options, store, .kept = {options->folder, "timelines", "../timelines"}};
    TRY(publish(site, NULL, "index.html", NULL, NULL));
    TRY(store_list(store, &site->stored));
    vec_each (stored, &site->stored->runs)
        vec_push(&site->runs, {stored});
    vec_each (run, &site->runs)
        place_run(site, run);
    TRY(write_runs(site));
    vec_each (line, &site->lines)
        TRY(write_trends(site, line, &totals));

    AUTO(site_page) overview = overview_page(site->lines.items, site->lines.len);

    TRY(publish(site, NULL, "index.html", overview, NULL));
    kept_warn(&site->kept, options->warnings);
    totals.runs = site->runs.len;
    *out = totals;
    return NULL;
}
