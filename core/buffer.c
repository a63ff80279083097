#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void weir_buffer_free(weir_buffer *self)
{
    free(self->bytes);
    *self = (weir_buffer){0};
}

char *weir_buffer_reserve(weir_buffer *self, size_t more)
{
    if (!self->bytes || more > self->capacity - self->size) {
        self->capacity = WEIR_MAX(self->size + more, 2 * self->capacity);
        /* realloc would copy all of an empty buffer, and so touch pages that nothing has used. */
        if (self->size == 0)
            free(self->bytes);
        self->bytes = weir_realloc(self->size ? self->bytes : NULL, self->capacity);
    }
    return self->bytes + self->size;
}

void weir_buffer_append(weir_buffer *self, const void *bytes, size_t size)
{
    if (size)
        memcpy(weir_buffer_reserve(self, size), bytes, size);
    self->size += size;
}

void weir_buffer_drop(weir_buffer *self, size_t size)
{
    WEIR_ASSERT(size <= self->size);
    self->size -= size;
    if (size)
        memmove(self->bytes, self->bytes + size, self->size);
}

void weir_buffer_print(weir_buffer *self, const char *format, ...)
{
    for (size_t needed = 0;;) {
        char *at = weir_buffer_reserve(self, needed + 1);
        size_t room = self->capacity - self->size;
        va_list arguments;
        va_start(arguments, format);
        int size = vsnprintf(at, room, format, arguments);
        va_end(arguments);
        WEIR_ASSERT(size >= 0);
        needed = (size_t)size;
        if (needed < room) {
            self->size += needed;
            return;
        }
    }
}

const char *weir_buffer_string(weir_buffer *self)
{
    *weir_buffer_reserve(self, 1) = '\0';
    return self->bytes;
}
