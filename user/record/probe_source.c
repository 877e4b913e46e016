/* The probes of --phase, as a source. */
#include "record/sources.h"

static struct error *open_probes(const struct source_setup *setup, void **self)
{
    const struct recorder_options *options = setup->options;
    AUTO(probes) probes = NULL;

    if (!options->probes->phases.len)
        return NULL;
    TRY(probes_plan(options->probes, options->target, options->warnings, &probes));
    TRY(probes_attach(probes, setup->kernel));
    *self = TAKE(probes);
    return NULL;
}

static void free_probes(void *self)
{
    probes_free(self);
}

static void start(void *self, const struct event_sink *sink)
{
    probes_start(self, sink);
}

static void record(void *self, const struct raw_header *header, size_t size, uint64_t time)
{
    probes_record(self, header, size, time);
}

static void notice(void *self, const struct event *event)
{
    probes_notice(self, event);
}

static void file(void *self, struct object *object, pid_t pid)
{
    (void)pid;
    probes_file(self, object);
}

static void finish(void *self, uint64_t time)
{
    probes_finish(self, time);
}

const struct source_type probe_source = {
    .first_record = RAW_FIRST_PROBE,
    .last_record = RAW_FIRST_MARKER - 1,
    .open = open_probes,
    .free = free_probes,
    .start = start,
    .record = record,
    .notice = notice,
    .file = file,
    .finish = finish,
};
