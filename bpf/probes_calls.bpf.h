/* What a probe does besides when calls are traced: counts its hits, filters, and reads values. */
#pragma once

#include "arch.bpf.h"
#include "probes_filter.bpf.h"

const volatile bool traces_calls, filters_calls, reads_values;
const volatile bool may_sleep;

/* How often probes have been replaced, to switch some of them off. */
__u32 generation;

/* The recorder sizes and fills these two. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct site_rule);
} rules SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, MAX_ARGUMENT_LISTS);
    __type(key, __u32);
    __type(value, struct argument_places);
} argument_lists SEC(".maps");

struct last_probe {
    __u32 site; /* twice its number, plus 1 for a uretprobe */
    __u32 generation;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct last_probe);
} last_probes SEC(".maps");

/*
 * A link can't lose some of its probes, so it is replaced, and for a moment both fire. The kernel
 * runs the newer first.
 */
static __always_inline bool is_echo(struct task_struct *task, __u32 site, __u32 low_generation)
{
    __u32 latest = generation;

    if (!latest)
        return false;

    __u32 own = latest - (latest - low_generation) % RULE_GENERATIONS;
    struct last_probe *last =
        bpf_task_storage_get(&last_probes, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

    if (!last)
        return false;
    if (last->site == site && last->generation > own)
        return true;
    *last = (struct last_probe){site, own};
    return false;
}

/* `how` is the index, plus 256 for a string, plus 512 if `number` is the value's address. */
static __noinline int send_value(const struct raw_header *now, __u64 number, __u32 how)
{
    if (!now)
        return 0;

    struct raw_value value = {*now, number};

    value.header.type = RAW_VALUE;
    value.header.flags = how;
    if (how & 512)
        value.length = bpf_probe_read_user(&value.number, sizeof(number), (const void *)number);
    if (how & 256 && !value.length) {
        /* Only this brings in a page that the target has not touched yet, as a literal's may be. */
        if (may_sleep)
            bpf_copy_from_user(value.text, 1, (const void *)value.number);
        value.length =
            bpf_probe_read_user_str(value.text, MAX_STRING + 2, (const void *)value.number);
        if (may_sleep && value.length < 0 &&
            !bpf_copy_from_user(value.text, 1, (const void *)value.number + MAX_STRING))
            value.length =
                bpf_probe_read_user_str(value.text, MAX_STRING + 2, (const void *)value.number);
        send_record(&value.header, sizeof(value), false);
    } else {
        send_record(&value.header, __builtin_offsetof(struct raw_value, text), false);
    }
    return 0;
}

static __always_inline void send_values(const struct pt_regs *regs, const struct raw_header *now,
                                        struct site_rule rule, __s64 depth)
{
    __u32 list = rule.arguments;
    const struct argument_places *wanted =
        list ? bpf_map_lookup_elem(&argument_lists, &list) : NULL;

    for (__u32 i = 0; wanted && i < MAX_ARGUMENTS && i < wanted->count; i++) {
        __u32 place = wanted->places[i];
        __u32 how = i | (wanted->strings >> i & 1) << 8;

        if (place < PLACE_STACK)
            send_value(now, register_value(regs, place), how);
        else
            send_value(now, REG_SP(regs) + depth + (place - PLACE_STACK) * sizeof(__u64),
                       how | 512);
    }
    if (rule.flags & RULE_RESULT)
        send_value(now, REG_RESULT(regs), RAW_RESULT | (rule.flags & RULE_STRING_RESULT ? 256 : 0));
}

/* Whether to send the record, whose site it rids of the generation. */
static __always_inline bool call_passes(const struct pt_regs *regs, struct task_struct *task,
                                        struct raw_site *record, __s64 depth)
{
    bool returned = record->header.type == RAW_URETPROBE;
    __u32 site = record->site % RULE_MAX_SITES;
    struct site_rule *shared = bpf_map_lookup_elem(&rules, &site);

    if (!shared || shared->flags & RULE_OFF ||
        is_echo(task, 2 * site + returned, record->site >> RULE_SITE_BITS))
        return false;

    struct site_rule rule = *shared;

    record->site = site;
    if (returned) {
        rule.flags = RULE_RETURN | (rule.flags & (RULE_ALWAYS | RULE_RESULT | RULE_STRING_RESULT));
        rule.arguments = 0;
    } else {
        __sync_fetch_and_add(&shared->hits, 1);
    }
    if (filters_calls && !filter_passes(task, record, rule, depth))
        return false;
    if (reads_values)
        send_values(regs, &record->header, rule, depth);
    return true;
}
