/* One event as bytes, without its time. It knows no event's meaning. Inline, for speed. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/units.h"
#include "trace/event.h"

#define VARINT_MAX_SIZE ((size_t)10)

static inline size_t varint_size(uint64_t value)
{
    return (size_t)(63 - __builtin_clzll(value | 1)) / 7 + 1;
}

/* Returns the end of what it wrote. */
static inline char *varint_put(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

static inline void varint_append(byte_vec *bytes, uint64_t value)
{
    vec_reserve(bytes, bytes->len + VARINT_MAX_SIZE);
    bytes->len = (size_t)(varint_put(bytes->items + bytes->len, value) - bytes->items);
}

static inline void event_encode(byte_vec *records, const struct event *event)
{
    size_t text_size = min_u64(event->text_size, EVENT_MAX_TEXT);
    size_t length = text_size ? varint_size(text_size) + text_size : 0;
    size_t count = EVENT_MAX_FIELDS;

    while (count && !event->fields[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        length += varint_size(event->fields[i]);
    vec_reserve(records, records->len + 2 * VARINT_MAX_SIZE + length);

    char *at = records->items + records->len;

    at = varint_put(at, (uint64_t)event->type << 1 | (text_size > 0));
    at = varint_put(at, length);
    if (text_size)
        at = mempcpy(varint_put(at, text_size), event->text, text_size);
    for (size_t i = 0; i < count; i++)
        at = varint_put(at, event->fields[i]);
    records->len = (size_t)(at - records->items);
}

/* Sets all but the time. The text stays in `records`. False if the record is malformed. */
static inline bool event_decode(struct cursor *records, struct event *event)
{
    uint64_t tag = cursor_varint(records);
    uint64_t length = cursor_varint(records);
    const void *bytes = cursor_bytes(records, length);

    if (!bytes || tag >> 1 > UINT32_MAX)
        return false;

    struct cursor body = cursor_over(bytes, length);
    uint64_t text_size = tag & 1 ? cursor_varint(&body) : 0;

    event->type = (uint32_t)(tag >> 1);
    event->text_size = (uint32_t)text_size;
    event->text = cursor_bytes(&body, text_size);
    /* Unrolled, these are a few wide stores; memset would be a slow string instruction. */
#pragma GCC unroll 16
    for (size_t i = 0; i < EVENT_MAX_FIELDS; i++)
        event->fields[i] = 0;
    for (size_t i = 0; i < EVENT_MAX_FIELDS && cursor_left(&body); i++)
        event->fields[i] = cursor_varint(&body);
    return !body.failed && text_size <= EVENT_MAX_TEXT;
}
