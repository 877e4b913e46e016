#include "bench/identity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/units.h"

#define VERSION_TIMEOUT_NS (2 * NS_PER_S)

enum {
    HASH_DIGITS = 64,
    MAX_VERSION_BYTES = 200,
};

/* A program that doesn't know --version may take it for a file's name, or just do its work. */
static bool may_know_version(const char *executable)
{
    AUTO_CLOSE int fd = open(executable, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size < 4)
        return false;

    size_t size = (size_t)status.st_size;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

    if (bytes == MAP_FAILED)
        return false;

    const char *word = memcmp(bytes, "\177ELF", 4) == 0 ? "version" : "--version";
    const char *at = bytes;

    /* Every ELF file has the section .gnu.version. */
    do
        at = memmem(at + 1, size - (size_t)(at + 1 - bytes), word, strlen(word));
    while (at && at[-1] == '.');
    munmap(bytes, size);
    return at != NULL;
}

static char *find_version(const struct agenda *agenda, struct workshop *workshop, char *executable)
{
    AUTO_VEC byte_vec output = {0};
    struct spawn_request request = {executable, (char *[]){executable, "--version", NULL},
                                    agenda->environment.items, .timeout_ns = VERSION_TIMEOUT_NS};

    if (agenda->options->no_version || !may_know_version(executable))
        return NULL;

    AUTO(error) error = job_errand(workshop, request, &output);

    if (error)
        return NULL;

    const char *line = output.items + strspn(output.items, " \r\n");
    size_t size = min_u64(strcspn(line, "\r\n"), MAX_VERSION_BYTES);

    return strcspn(line, "0123456789") < size ? xmemdup(line, size) : NULL;
}

static char *find_hash(struct workshop *workshop, char *executable)
{
    AUTO_VEC byte_vec output = {0};
    struct spawn_request request = {
        "/bin/sh", (char *[]){"sh", "-c", "exec sha256sum <\"$0\"", executable, NULL},
        (char *[]){"PATH=/usr/bin:/bin:/usr/local/bin", NULL}};
    AUTO(error) error = job_errand(workshop, request, &output);

    if (error || strspn(output.items, "0123456789abcdef") != HASH_DIGITS)
        return NULL;
    return xasprintf("sha256:%.*s", HASH_DIGITS, output.items);
}

/* The program that a shell's line begins with, or NULL. */
static char *first_program(const struct agenda *agenda, const char *line)
{
    __attribute__((cleanup(string_vec_free))) string_vec argv = {0};
    __attribute__((cleanup(string_vec_free))) string_vec environment =
        child_environment(NULL, agenda->environment.items);
    char *executable = NULL;

    error_free(words_split(line, &environment, &argv));
    if (argv.len)
        error_free(child_locate(agenda->user, argv.items[0], environment.items, &executable));
    return executable;
}

/* NULL if the program differs from one input to the next. */
static char *program_of(const struct agenda *agenda, uint32_t command)
{
    const struct bench_case *first = &agenda->cases.items[command];

    vec_each (of, &agenda->cases)
        if (of->command == command && of->program != first->program)
            return NULL;
    return first_program(agenda, first->line);
}

static void set_numbered(struct results *results, const char *key, const string_vec *values)
{
    for (size_t i = 0; i < values->len; i++) {
        AUTO_FREE char *numbered = xasprintf("%s_%zu", key, i + 1);

        results_set(&results->settings, numbered, "%s", values->items[i]);
    }
}

static void describe_settings(const struct agenda *agenda, struct results *results)
{
    const struct bench_options *options = agenda->options;
    result_facts *settings = &results->settings;
    AUTO_VEC byte_vec measures = {0};
    AUTO_VEC byte_vec pin = {0};
    AUTO_VEC byte_vec scale = {0};

    vec_each (pass, &agenda->passes)
        vec_each (measure, &pass->measures)
            buffer_printf(&measures, "%s%s", measures.len ? "," : "", (*measure)->name);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &options->pin))
            buffer_printf(&pin, "%s%d", pin.len ? "," : "", cpu);
    vec_each (cpus, &options->scale)
        buffer_printf(&scale, "%s%u", scale.len ? "," : "", *cpus);
    results_set(settings, "measures", "%s", measures.items);
    results_set(settings, "runs", "%" PRIu64, agenda->passes.items[0].runs);
    results_set(settings, "iterations", "%" PRIu64, agenda->passes.items[0].iterations);
    results_set(settings, "warmup", "%" PRIu64, options->warmups);
    results_set(settings, "seed", "%" PRIu64, options->seed);
    results_set(settings, "shell", "%s", options->shell ? "true" : "false");
    if (pin.len)
        results_set(settings, "pin", "%s", pin.items);
    if (scale.len)
        results_set(settings, "scale", "%s", scale.items);
    set_numbered(results, "command", &options->commands);
    set_numbered(results, "prepare", &options->prepares);
    set_numbered(results, "phase", &options->probes.phases);
    set_numbered(results, "span", &options->probes.spans);
}

void identity_describe(const struct agenda *agenda, struct workshop *workshop,
                       struct results *results)
{
    AUTO_FREE char *known = NULL;
    AUTO_FREE char *version = NULL;
    AUTO_FREE char *hash = NULL;

    describe_settings(agenda, results);
    for (uint32_t i = 0; i < max_u64(agenda->options->inputs.len, 1); i++)
        results_add_benchmark(results, agenda_benchmark_name(agenda, i));
    for (uint32_t i = 0; i < agenda->options->commands.len; i++) {
        char *program = program_of(agenda, i);

        if (!program || !known || strcmp(program, known) != 0) {
            free(version);
            free(hash);
            version = program ? find_version(agenda, workshop, program) : NULL;
            hash = program ? find_hash(workshop, program) : NULL;
        }
        free(known);
        known = program;
        results_add_command(results, agenda_command_name(agenda, i), version, hash);
    }
}
