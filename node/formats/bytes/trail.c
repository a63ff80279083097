#include "node/formats/bytes/trail.h"

#include <string.h>
#include <zlib.h>

static uint32_t sum_on(uint32_t sum, const char *bytes, size_t size)
{
    return (uint32_t)crc32_z(sum, (const Bytef *)bytes, size);
}

uint32_t weir_trail_sum(weir_text bytes)
{
    return sum_on(0, bytes.bytes, bytes.size);
}

void weir_trail_add(weir_trail *self, weir_text bytes)
{
    if (self->size < WEIR_TRAIL_HEAD)
        self->head_sum =
            sum_on(self->head_sum, bytes.bytes, WEIR_MIN(bytes.size, WEIR_TRAIL_HEAD - self->size));
    size_t fresh = WEIR_MIN(bytes.size, sizeof self->tail), kept = sizeof self->tail - fresh;
    memmove(self->tail, self->tail + fresh, kept);
    memcpy(self->tail + kept, bytes.bytes + bytes.size - fresh, fresh);
    self->size += bytes.size;
}

uint32_t weir_trail_tail_sum(const weir_trail *self)
{
    size_t size = WEIR_MIN(self->size, sizeof self->tail);
    return sum_on(0, self->tail + sizeof self->tail - size, size);
}
