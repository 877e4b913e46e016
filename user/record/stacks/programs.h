/* The BPF programs that take stacks, and the ring that they copy them to. */
#pragma once

#include "record/kernel.h"
#include "record/recorder.h"

struct stack_programs;

/* Loads them, and attaches all but the sampler. Call it before kernel_attach. */
struct error *stack_programs_open(struct kernel *kernel, bool with_kernel_stacks,
                                  uint64_t least_sample_gap, struct stack_programs **out);
void stack_programs_free(struct stack_programs *programs);
DEFINE_AUTO(stack_programs)

struct rings *stack_programs_copies(const struct stack_programs *programs);
int stack_programs_sampler(const struct stack_programs *programs);
int stack_programs_recipes(const struct stack_programs *programs);

/* Sends a RAW_SLEEPER for each sleeping thread that has given no stack, if there may be any. */
void stack_programs_take_sleepers(struct stack_programs *programs);

struct stack_counts {
    uint64_t dropped; /* there was no room */
    uint64_t skipped; /* a thread or a CPU had used up its allowance */
};

struct stack_counts stack_programs_counts(const struct stack_programs *programs);
