/* Threads outside the target: when they keep ours from a CPU, and when they wake one. */
#pragma once

#include "membership.bpf.h"

/* Contention is seen at a tick, and taken to last until the next one, at the usual 250 Hz. */
#define CONTENTION_LASTS_NS 5000000
#define CONTENTION_RENEWED_NS 1000000
#define SHORTEST_DISTANT_RUN_NS 100000

/*
 * Until when target threads have been queueing, and the CPUs that they could have used instead.
 * Every CPU reads these at a switch, so they are written rarely.
 */
__u64 contended_until;
__u64 contended_cpus[RAW_AFFINITY_WORDS];

static __always_inline bool is_contended(__u32 cpu)
{
    return contended_cpus[cpu / 64 % RAW_AFFINITY_WORDS] >> (cpu % 64) & 1;
}

/* For a CPU where a target thread queues behind `current`. */
static __noinline void note_contention(struct task_struct *current)
{
    __u64 now = bpf_ktime_get_ns();
    __u64 until = contended_until;
    bool due = now + CONTENTION_LASTS_NS >= until + CONTENTION_RENEWED_NS;

    if (due)
        contended_until = now + CONTENTION_LASTS_NS;
    if ((!due && is_contended(bpf_get_smp_processor_id())) || !target_id(current))
        return;

    /* Threads that share a CPU take turns, so each one's affinity comes by. */
    struct raw_affinity allowed = {};
    bool goes_on = now < until + 2ULL * CONTENTION_LASTS_NS;

    read_affinity(current, &allowed);
    for (int i = 0; i < RAW_AFFINITY_WORDS; i++)
        contended_cpus[i] = allowed.bits[i] | (goes_on ? contended_cpus[i] : 0);
}

/* Whether the foreign thread that had this CPU until `now` may have kept one of ours waiting. */
static __always_inline bool was_in_the_way(const struct cpu_state *cpu,
                                           const struct raw_header *now)
{
    return cpu->wanted || (now->time - cpu->last_switch > SHORTEST_DISTANT_RUN_NS &&
                           cpu->last_switch < contended_until && is_contended(now->cpu));
}

/* Whether `last_switch` is when the task came. Before any switch it is 0, which is true enough. */
static __always_inline bool saw_arrive(const struct cpu_state *cpu, struct task_struct *task)
{
    return !cpu->arrived || cpu->arrived == (__u64)task;
}

static __always_inline void describe_foreign_run(struct task_struct *task,
                                                 const struct cpu_state *cpu,
                                                 struct raw_foreign_run *record)
{
    record->header.type = RAW_FOREIGN_RUN;
    record->since = cpu->last_switch;
    read_identity(task, &record->who);
}

static __noinline void send_foreign_run(struct task_struct *task, struct cpu_state *cpu,
                                        const struct raw_header *now)
{
    struct raw_foreign_run record = {.header = *now};

    describe_foreign_run(task, cpu, &record);
    send_on(cpu, cpu->ring, &record.header, sizeof(record), false);
}

static __noinline void send_foreign_wake(struct task_struct *waker, struct cpu_state *cpu,
                                         const struct raw_wake *wake)
{
    struct raw_foreign_wake record = {.wake = *wake};

    record.wake.header.flags = RAW_BY_FOREIGN;
    read_identity(waker, &record.waker);
    send_on(cpu, cpu->ring, &record.wake.header, sizeof(record), false);
}

/* A foreign thread that is in the way now, and might never be switched out while we watch. */
static __always_inline void scan_foreign(struct seq_file *out, struct task_struct *task)
{
    struct cpu_state *cpu = cpu_state_of(task_cpu(task));

    if (!cpu || !task_on_cpu(task) || !saw_arrive(cpu, task))
        return;

    struct raw_foreign_run record = {.header = header_now(RAW_FOREIGN_RUN, 0)};

    record.header.cpu = task_cpu(task);
    if (!was_in_the_way(cpu, &record.header))
        return;
    describe_foreign_run(task, cpu, &record);
    bpf_seq_write(out, &record, sizeof(record));
}
