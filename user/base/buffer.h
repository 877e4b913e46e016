/* A growable run of bytes or text. A zeroed one is empty; vec_free or AUTO_VEC releases it. */
#pragma once

#include "base/vec.h"

typedef VEC(char) byte_vec;

/* After either of these a NUL follows the content, so `items` is a C string. */
void buffer_append(byte_vec *buffer, const void *bytes, size_t size);
void buffer_printf(byte_vec *buffer, const char *format, ...) PRINTF(2, 3);
