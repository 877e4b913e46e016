#include "site/kept.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "site/flame_file.h"
#include "site/folder.h"
#include "viewer/viewer.h"

void kept_take(struct kept_files *kept, const struct results *results)
{
    vec_each (artifact, &results->artifacts)
        if (*artifact->path == '/')
            intern(&kept->taken, artifact->path, strlen(artifact->path));
}

static bool is_overwritten(const struct kept_files *kept, const struct kept_run *run,
                           const char *stored)
{
    if (run->successor && *stored == '/')
        vec_each (artifact, &run->successor->artifacts)
            if (strcmp(artifact->path, stored) == 0)
                return true;
    return intern_find(&kept->taken, stored, strlen(stored)) != 0;
}

static struct error *locate(const struct kept_files *kept, const struct kept_run *run,
                            const char *stored, char **out)
{
    const char *slash = run->file && *stored != '/' ? strrchr(run->file, '/') : NULL;
    AUTO_FREE char *path =
        slash ? xasprintf("%.*s/%s", (int)(slash - run->file), run->file, stored) : xstrdup(stored);
    struct stat status;

    if (is_overwritten(kept, run, stored))
        return error_new("a later run wrote over it; give each run a folder of its own");
    if (stat(path, &status) != 0)
        return errno == ENOENT ? error_new("it was not found")
                               : error_errno(errno, "it cannot be read");
    if (!S_ISREG(status.st_mode))
        return error_new("it is not a regular file");
    *out = TAKE(path);
    return NULL;
}

static void put_absence(struct kept_files *kept, struct json *json, const char *path,
                        const struct error *error)
{
    put_words(json, "missing", error ? xasprintf("%s: %s", path, error->message) : NULL);
    kept->missing += error != NULL;
}

static void write_flame(struct kept_files *kept, const struct kept_run *run, const char *stored,
                        struct json *json)
{
    AUTO_FREE char *path = NULL;
    AUTO_VEC flame_boxes boxes = {0};
    AUTO(error) error = locate(kept, run, stored, &path) ?: flame_file_read(path, &boxes);

    json_object(json, NULL);
    put_absence(kept, json, stored, error);
    json_array(json, "boxes");
    vec_each (box, &boxes) {
        json_array(json, NULL);
        json_uint(json, NULL, box->depth);
        put_words(json, NULL, box->name);
        json_uint(json, NULL, box->ns);
        json_bool(json, NULL, box->own);
        json_end_array(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static struct error *view_trace(const char *path, struct view **view)
{
    static const struct narrowing whole;
    static const struct call_filter every_call;
    static const struct warnings unheard; /* the timeline shows them */
    AUTO(reading) reading = NULL;
    AUTO(calls) calls = NULL;
    AUTO(explanation) explanation = NULL;

    TRY(reading_open(path, &whole, &unheard, &reading));
    TRY(calls_open(reading, &every_call, &calls));
    TRY(explain(reading, SHAPE_AUTO, &explanation));
    return view_new(explanation, calls, VIEW_MAX_SPANS, view);
}

static void write_view(const void *view, FILE *out)
{
    view_write_page(view, out);
}

/* A timeline from an earlier writing of the site stays, and so outlives its trace. */
static struct error *write_timeline(struct kept_files *kept, const struct kept_run *run,
                                    const char *stored, struct json *json)
{
    const char *id = run->results->id;
    AUTO_FREE char *identity = xasprintf("%s %s", id ?: run->file ?: "", stored);
    AUTO_FREE char *name = xasprintf("%016" PRIx64 ".html", hash_bytes(identity, strlen(identity)));
    struct site_file file = {kept->root, kept->folder, name};
    AUTO_FREE char *path = NULL;
    AUTO(view) view = NULL;
    AUTO(error) absence = NULL;
    bool exists = false;

    if (kept->root)
        TRY(site_file_check(&file, &exists));
    if (!kept->root)
        absence = error_new("timelines need a page that is a file");
    else if (!exists || !id)
        absence = locate(kept, run, stored, &path) ?: view_trace(path, &view);
    if (view)
        TRY(site_file_write(&file, write_view, view));
    json_object(json, NULL);
    put_absence(kept, json, stored, absence);
    put_words(json, "page", absence ? NULL : xasprintf("%s/%s", kept->link, name));
    json_end_object(json);
    return NULL;
}

static bool belongs(const struct result_artifact *artifact, const struct result_process *process,
                    const char *kind)
{
    return artifact->command == process->command && artifact->benchmark == process->benchmark &&
           artifact->cpus == process->cpus && strcmp(artifact->kind, kind) == 0;
}

struct error *kept_write(struct kept_files *kept, const struct kept_run *run,
                         const struct result_process *process, struct json *json)
{
    json_array(json, "flames");
    vec_each (artifact, &run->results->artifacts)
        if (belongs(artifact, process, "flamegraph"))
            write_flame(kept, run, artifact->path, json);
    json_end_array(json);
    json_array(json, "timelines");
    vec_each (artifact, &run->results->artifacts)
        if (belongs(artifact, process, "trace"))
            TRY(write_timeline(kept, run, artifact->path, json));
    json_end_array(json);
    return NULL;
}

void kept_warn(const struct kept_files *kept, const struct warnings *warnings)
{
    if (kept->missing)
        warn_user(warnings, "some kept traces or flame graphs could not be brought in; the pages "
                            "name each, with the reason");
}
