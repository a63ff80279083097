/* core/buffer.h: bytes that grow at the end. Zeroed, a buffer is empty. It belongs to one thread.
 */
#pragma once
#include "core/types.h"

typedef struct {
    char *bytes;
    size_t size, capacity;
} weir_buffer;

/* Frees what it holds, and leaves it empty. */
void weir_buffer_free(weir_buffer *self);
/* Makes room for `more` bytes past `size`, and returns where they go. The caller adds to `size`. */
char *weir_buffer_reserve(weir_buffer *self, size_t more) __attribute__((returns_nonnull));
void weir_buffer_append(weir_buffer *self, const void *bytes, size_t size);
/* Removes the first `size` bytes. */
void weir_buffer_drop(weir_buffer *self, size_t size);

void weir_buffer_print(weir_buffer *self, const char *format, ...) WEIR_PRINTF(2, 3);
/* The bytes with a NUL after them, which `size` leaves out. Valid until it next changes. */
const char *weir_buffer_string(weir_buffer *self);

/* The bytes, which are never NULL. Valid until it next changes. */
static inline weir_text weir_buffer_text(const weir_buffer *self)
{
    return (weir_text){self->size ? self->bytes : "", self->size};
}
