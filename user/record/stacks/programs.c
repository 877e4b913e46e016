#include "record/stacks/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/units.h"
#include "record/features.h"
#include "stacks.skel.h"

enum {
    COPIES_FOR_EACH_CPU = 4 << 20,
    LEAST_COPIES = 8 << 20,
    MOST_COPIES = 128 << 20,
};

struct stack_programs {
    struct stacks_bpf *skeleton;
    struct rings *copies;
};

static uint32_t copies_bytes(void)
{
    uint64_t wanted = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * COPIES_FOR_EACH_CPU;
    uint32_t bytes = LEAST_COPIES;

    while (bytes < min_u64(wanted, MOST_COPIES))
        bytes *= 2;
    return bytes;
}

static struct error *load(struct stack_programs *programs, struct kernel *kernel,
                          bool with_kernel_stacks, uint64_t least_sample_gap, bool with_sleepers)
{
    stacks_bpf__destroy(programs->skeleton);

    struct stacks_bpf *skeleton = programs->skeleton = stacks_bpf__open();

    if (!skeleton || bpf_map__reuse_fd(skeleton->maps.copies, rings_fd(programs->copies, 0)) < 0)
        return features_explain_failure(errno, "opening the stack programs");
    TRY(kernel_share_maps(kernel, skeleton->obj));
    skeleton->rodata->with_kernel = with_kernel_stacks;
    skeleton->rodata->copies_bytes = copies_bytes();
    skeleton->rodata->sleepers_lane = (uint32_t)libbpf_num_possible_cpus();
    skeleton->rodata->least_sample_gap = least_sample_gap;
    bpf_program__set_autoload(skeleton->progs.take_sleepers, with_sleepers);
    if (stacks_bpf__load(skeleton) < 0)
        return features_explain_failure(errno, "loading the stack programs");
    return NULL;
}

struct error *stack_programs_open(struct kernel *kernel, bool with_kernel_stacks,
                                  uint64_t least_sample_gap, struct stack_programs **out)
{
    AUTO(stack_programs) programs = xcalloc(1, sizeof(*programs));

    TRY(rings_create(1, copies_bytes(), &programs->copies));

    AUTO(error) refused = load(programs, kernel, with_kernel_stacks, least_sample_gap, true);

    /* Before 5.18, no program can read the memory of a thread that sleeps. */
    if (refused)
        TRY(load(programs, kernel, with_kernel_stacks, least_sample_gap, false));
    programs->skeleton->bss->has_sleepers = true;
    if (stacks_bpf__attach(programs->skeleton) < 0)
        return features_explain_failure(errno, "attaching the stack programs");
    *out = TAKE(programs);
    return NULL;
}

void stack_programs_free(struct stack_programs *programs)
{
    if (!programs)
        return;
    stacks_bpf__destroy(programs->skeleton);
    rings_free(programs->copies);
    free(programs);
}

struct rings *stack_programs_copies(const struct stack_programs *programs)
{
    return programs->copies;
}

int stack_programs_sampler(const struct stack_programs *programs)
{
    return bpf_program__fd(programs->skeleton->progs.stack_at_sample);
}

int stack_programs_recipes(const struct stack_programs *programs)
{
    return bpf_map__fd(programs->skeleton->maps.recipes);
}

void stack_programs_take_sleepers(struct stack_programs *programs)
{
    struct stacks_bpf *skeleton = programs->skeleton;

    if (!skeleton->links.take_sleepers ||
        !__atomic_exchange_n(&skeleton->bss->has_sleepers, false, __ATOMIC_RELAXED))
        return;

    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(skeleton->links.take_sleepers));
    char nothing;

    /* The kernel takes a breath after many tasks that gave no output. */
    while (fd >= 0 && read(fd, &nothing, sizeof(nothing)) < 0 && errno == EAGAIN)
        continue;
}

struct stack_counts stack_programs_counts(const struct stack_programs *programs)
{
    return (struct stack_counts){programs->skeleton->bss->stacks_dropped,
                                 programs->skeleton->bss->stacks_skipped};
}
