#include "base/buffer.h"

void buffer_append(byte_vec *buffer, const void *bytes, size_t size)
{
    vec_reserve(buffer, buffer->len + size + 1);
    if (size)
        memcpy(buffer->items + buffer->len, bytes, size);
    buffer->len += size;
    buffer->items[buffer->len] = '\0';
}

void buffer_printf(byte_vec *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    buffer_append(buffer, text, strlen(text));
}
