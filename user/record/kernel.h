/* The scheduler's BPF programs, and the maps that every other BPF object shares with them. */
#pragma once

#include "base/error.h"

struct bpf_object;
struct kernel;

/*
 * Makes an opened object that includes bpf/shared.bpf.h use this kernel's maps. Call it before
 * loading the object.
 */
struct error *kernel_share_maps(struct kernel *kernel, struct bpf_object *object);

/* Counts the runs of the loaded object's programs that the kernel skips as lost probe events. */
void kernel_watch_misses(struct kernel *kernel, struct bpf_object *object);
