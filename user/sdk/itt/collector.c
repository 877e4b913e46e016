/* An ITT collector that turns a program's calls into the markers of phasescope.h. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "../phasescope.h"
#include "objects.h"

enum {
    MAX_GUESTS = 64
};

/*
 * Tasks nest within a domain, but two domains may interleave, which plain markers cannot. So the
 * domain that came first uses those, and the others' tasks are guests, each with an ID.
 */
struct task_stack {
    uint64_t domain;
    uint64_t depth;
    unsigned guest_count;
    uint64_t guests_left_out;
    struct guest {
        uint64_t domain;
        uint64_t id;
    } guests[MAX_GUESTS];
};

static __thread struct task_stack stack;

/* By name, since each stub and we may have an object for the same domain. */
static uint64_t domain_key(const struct itt_domain *domain)
{
    return hash_name(domain ? domain->name : NULL);
}

static const char *text_of(const struct itt_string *string)
{
    return string && string->text ? string->text : "(unnamed)";
}

static struct itt_domain *domain_create(const char *name)
{
    /* Programs set a domain's first field without checking for NULL. */
    static struct itt_domain spare = {.name = "(unnamed)"};
    struct object *object = object_named(name);

    return object ? &object->domain : &spare;
}

static struct itt_string *string_handle_create(const char *text)
{
    struct object *object = object_named(text);

    return object ? &object->string : NULL;
}

static void open_with_id(uint64_t id, const char *name)
{
    PHASESCOPE_TASK_CREATE(id, name);
    PHASESCOPE_TASK_RUN(id);
}

static void push_task(const struct itt_domain *domain, const char *name)
{
    static uint64_t last_guest = 0x1770000000000000;
    uint64_t key = domain_key(domain);

    if (stack.depth ? stack.domain == key : !stack.guest_count) {
        stack.domain = key;
        stack.depth++;
        PHASESCOPE_BEGIN(name);
    } else if (stack.guest_count == MAX_GUESTS) {
        stack.guests_left_out++;
        PHASESCOPE_MARK("ITT task left out: nested too deep");
    } else {
        uint64_t id = __atomic_add_fetch(&last_guest, 1, __ATOMIC_RELAXED);

        stack.guests[stack.guest_count++] = (struct guest){key, id};
        open_with_id(id, name);
    }
}

static void task_begin(const struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                       const struct itt_string *name)
{
    (void)id, (void)parent;
    push_task(domain, text_of(name));
}

static void task_begin_fn(const struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                          const void *function)
{
    (void)id, (void)parent, (void)function;
    push_task(domain, domain ? domain->name : NULL);
}

/* An end without a begin is dropped, or it would close a marker of the program's own. */
static void task_end(const struct itt_domain *domain)
{
    uint64_t key = domain_key(domain);

    if (stack.depth && stack.domain == key) {
        stack.depth--;
        PHASESCOPE_END();
        return;
    }
    if (stack.guests_left_out) {
        stack.guests_left_out--;
        return;
    }
    for (unsigned i = stack.guest_count; i-- > 0;) {
        if (stack.guests[i].domain == key) {
            PHASESCOPE_TASK_FINISH(stack.guests[i].id);
            memmove(stack.guests + i, stack.guests + i + 1,
                    (--stack.guest_count - i) * sizeof(struct guest));
            return;
        }
    }
}

enum id_space {
    OVERLAPPED_TASKS = 1,
    REGIONS,
    FRAMES,
};

static uint64_t marker_id(enum id_space space, const struct itt_domain *domain,
                          const struct itt_id *id)
{
    uint64_t hash = domain_key(domain) + space;

    for (int i = 0; i < 3; i++) {
        hash = (hash ^ (id ? id->words[i] : 0)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

static void task_begin_overlapped(const struct itt_domain *domain, struct itt_id id,
                                  struct itt_id parent, const struct itt_string *name)
{
    (void)parent;
    open_with_id(marker_id(OVERLAPPED_TASKS, domain, &id), text_of(name));
}

static void task_end_overlapped(const struct itt_domain *domain, struct itt_id id)
{
    PHASESCOPE_TASK_FINISH(marker_id(OVERLAPPED_TASKS, domain, &id));
}

static void region_begin(const struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                         const struct itt_string *name)
{
    (void)parent;
    open_with_id(marker_id(REGIONS, domain, &id), text_of(name));
}

static void region_end(const struct itt_domain *domain, struct itt_id id)
{
    PHASESCOPE_TASK_FINISH(marker_id(REGIONS, domain, &id));
}

static void frame_begin_v3(const struct itt_domain *domain, const struct itt_id *id)
{
    open_with_id(marker_id(FRAMES, domain, id), domain ? domain->name : NULL);
}

static void frame_end_v3(const struct itt_domain *domain, const struct itt_id *id)
{
    PHASESCOPE_TASK_FINISH(marker_id(FRAMES, domain, id));
}

static void marker(const struct itt_domain *domain, struct itt_id id, const struct itt_string *name,
                   int scope)
{
    (void)domain, (void)id, (void)scope;
    PHASESCOPE_MARK(text_of(name));
}

/* A mark, since the program could notice a real renaming. */
static void thread_set_name(const char *name)
{
    char text[128];

    snprintf(text, sizeof(text), "thread name: %s", name ? name : "");
    PHASESCOPE_MARK(text);
}

static struct itt_counter *counter_create_typed(const char *name, const char *domain, int type)
{
    struct object *object = object_named(name);

    (void)domain;
    if (!object)
        return NULL;
    /* A later, wider type would make us read past the first user's values. */
    __atomic_compare_exchange_n(&object->counter.type, &(int){ITT_UNTYPED}, type, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return object->counter.type == type ? &object->counter : NULL;
}

static struct itt_counter *counter_create(const char *name, const char *domain)
{
    return counter_create_typed(name, domain, ITT_U64);
}

static void counter_inc_delta(const struct itt_counter *counter, uint64_t delta)
{
    struct object *object = object_named(counter ? counter->name : NULL);

    if (object)
        PHASESCOPE_COUNTER(object->name,
                           __atomic_add_fetch(&object->count, delta, __ATOMIC_RELAXED));
}

static void counter_dec_delta(const struct itt_counter *counter, uint64_t delta)
{
    counter_inc_delta(counter, -delta);
}

static void counter_inc(const struct itt_counter *counter)
{
    counter_inc_delta(counter, 1);
}

static void counter_dec(const struct itt_counter *counter)
{
    counter_dec_delta(counter, 1);
}

/* Markers' counters are whole numbers, so floating-point ones are left out. */
static void counter_set_value(const struct itt_counter *counter, const void *value)
{
    struct object *object = counter && value ? object_named(counter->name) : NULL;
    int64_t number;

    if (!object)
        return;
    if (counter->type == ITT_U64 || counter->type == ITT_S64)
        number = *(const int64_t *)value;
    else if (counter->type == ITT_U32)
        number = *(const uint32_t *)value;
    else if (counter->type == ITT_S32)
        number = *(const int32_t *)value;
    else if (counter->type == ITT_U16)
        number = *(const uint16_t *)value;
    else if (counter->type == ITT_S16)
        number = *(const int16_t *)value;
    else
        return;
    __atomic_store_n(&object->count, number, __ATOMIC_RELAXED);
    PHASESCOPE_COUNTER(object->name, number);
}

#define OURS(function)                               \
    {                                                \
        "__itt_" #function, (itt_function)(function) \
    }

static const struct {
    const char *name;
    itt_function function;
} ours[] = {
    OURS(domain_create),
    OURS(string_handle_create),
    OURS(task_begin),
    OURS(task_begin_fn),
    OURS(task_end),
    OURS(task_begin_overlapped),
    OURS(task_end_overlapped),
    OURS(region_begin),
    OURS(region_end),
    OURS(frame_begin_v3),
    OURS(frame_end_v3),
    OURS(marker),
    OURS(thread_set_name),
    OURS(counter_create),
    OURS(counter_create_typed),
    OURS(counter_inc),
    OURS(counter_inc_delta),
    OURS(counter_dec),
    OURS(counter_dec_delta),
    OURS(counter_set_value),
};

static itt_function function_for(const struct itt_entry_point *entry)
{
    for (size_t i = 0; i < sizeof(ours) / sizeof(*ours); i++)
        if (!strcmp(ours[i].name, entry->name))
            return ours[i].function;
    return entry->absent;
}

/* What was open at a fork is the parent's to end. */
static void forget_tasks(void)
{
    stack.depth = stack.guests_left_out = stack.guest_count = 0;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_tasks);
}

/*
 * Each stub calls this once, holding its lock. Left to look functions up by name, it would report
 * each that we lack to the program's error handler, and leave its own domains as they are:
 * disabled, in some versions.
 */
__attribute__((visibility("default"))) void connect_stub(struct itt_stub *stub,
                                                         int groups) __asm__("__itt_api_init");

void connect_stub(struct itt_stub *stub, int groups)
{
    for (struct itt_domain *domain = stub->domains; domain; domain = domain->next)
        domain->enabled = 1;
    for (struct itt_entry_point *entry = stub->entry_points; entry->name; entry++)
        *entry->pointer = entry->group & groups ? function_for(entry) : entry->absent;
}
