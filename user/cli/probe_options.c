#include "cli/probe_options.h"

#include "base/units.h"

const struct cli_option probe_option_table[] = {
    {"phase", 0, "[NAME=]PATTERN",
     "each call of a matching function, in the program or its libraries, is a phase; repeatable",
     option_list, offsetof(struct probe_options, phases)},
    {0},
};

void probe_options_free(struct probe_options *options)
{
    string_vec_free(&options->phases);
}

/* The kernel takes a power of two, in whole pages. */
static struct error *option_ring_size(const char *text, void *field)
{
    uint64_t size = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t wanted;

    TRY(parse_size(text, &wanted));
    if (wanted == 0 || wanted > 1 << 30)
        return error_of(ERROR_USAGE, "%s is out of range; give a size from 4K to 1G", text);
    while (size < wanted)
        size *= 2;
    *(uint64_t *)field = size;
    return NULL;
}

const struct cli_option collection_option_table[] = {
    {"buffer", 0, "SIZE", "the size of each ring buffer, such as 64M; raise it if events are lost",
     option_ring_size, offsetof(struct collection_options, ring_bytes)},
    {"no-stacks", 0, NULL, "leave out call stacks", option_flag,
     offsetof(struct collection_options, no_stacks)},
    {0},
};
