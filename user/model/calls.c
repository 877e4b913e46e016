/* Each thread's stack of traced calls. */
#include "model/internal.h"

enum {
    STORED_CALL_FLAGS = CALL_UNWOUND | CALL_UNSEEN | CALL_SUSPENDED | CALL_RESUMED
};

void call_stack_begin(struct model *model, const struct event *event)
{
    struct life *life = target_of(model, event->call.thread);

    if (!life)
        return;
    if (life->calls_refused || model->open_calls >= MODEL_MAX_OPEN_CALLS) {
        model->limit_met = "more than 1,048,576 calls open at once";
        life->calls_refused++;
        return;
    }
    life->last_call_time =
        max_u64(life->last_call_time, model->now - min_u64(event->call.age, model->now));
    vec_push(&life->calls, {.start = life->last_call_time,
                            .function = (uint32_t)event->call.function,
                            .flags = event->call.flags & CALL_RESUMED});
    model->open_calls++;
    NOTIFY(model, call_opened, &life->thread, vec_last(&life->calls));
}

static void close_innermost(struct model *model, struct life *life, uint32_t flags)
{
    struct open_call *call = &life->calls.items[--life->calls.len];

    call->flags |= flags;
    life->last_call_time = model->now;
    model->open_calls--;
    NOTIFY(model, call_closed, &life->thread, call, model->now);
}

void call_stack_end(struct model *model, const struct event *event)
{
    struct life *life = target_of(model, event->call.thread);

    if (!life)
        return;
    if (life->calls_refused) {
        life->calls_refused--;
        return;
    }

    uint32_t flags = event->call.flags & STORED_CALL_FLAGS;
    size_t reach = min_u64(life->calls.len, MODEL_MAX_OVERLAP);
    size_t inside = 0;

    while (inside < reach && event->call.function &&
           life->calls.items[life->calls.len - 1 - inside].function != event->call.function)
        inside++;
    if (inside == reach)
        return;
    while (inside--)
        close_innermost(model, life, flags & (CALL_SUSPENDED | CALL_UNSEEN) ?: CALL_UNWOUND);
    close_innermost(model, life, flags);
}

void call_stack_value(struct model *model, const struct event *event)
{
    struct life *life = target_of(model, event->value.thread);

    if (life && life->calls.len && !life->calls_refused)
        NOTIFY(model, call_value, &life->thread, event);
}

void call_stack_close_all(struct model *model, struct life *life, uint32_t flags)
{
    life->calls_refused = 0;
    while (life->calls.len)
        close_innermost(model, life, flags);
}

void call_stack_snapshot(const struct model *model, const struct life *life,
                         const struct event_sink *sink)
{
    vec_each (call, &life->calls)
        emit_event(sink, &(struct event){model->now, EVENT_CALL,
                                         .call = {life->thread.id, call->function, call->flags,
                                                  model->now - call->start}});
}
