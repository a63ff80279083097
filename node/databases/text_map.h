/* node/databases/text_map.h: pointers by text, in an arena. Zeroed, it is empty. */
#pragma once
#include "core/arena.h"
#include "core/types.h"

typedef struct {
    struct weir_text_slot *slots;
    size_t count, capacity;
} weir_text_map;

/* NULL if it is not there. */
void *weir_text_map_get(const weir_text_map *self, weir_text key);
/* The place of its value, which is NULL if it is new. The key is then copied. */
void **weir_text_map_put(weir_text_map *self, weir_arena *arena, weir_text key);
