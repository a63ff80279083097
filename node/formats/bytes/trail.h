/* node/formats/bytes/trail.h: how much of an input has been used, and enough about those bytes to
 * know them again. Plain values; zeroed, a trail is at the start. */
#pragma once
#include "core/types.h"

enum { WEIR_TRAIL_HEAD = 4096, WEIR_TRAIL_TAIL = 512 };

typedef struct {
    uint64_t size;
    uint32_t head_sum;          /* of the first WEIR_TRAIL_HEAD bytes, or all if there are fewer */
    char tail[WEIR_TRAIL_TAIL]; /* the last bytes, at its end */
} weir_trail;

void weir_trail_add(weir_trail *self, weir_text bytes);
uint32_t weir_trail_tail_sum(const weir_trail *self);
uint32_t weir_trail_sum(weir_text bytes);
