/* node/expr/selection.h: some rows of a batch, parts of those, and columns that are filled part by
 * part. It is how program.c runs each operand only on the rows that need it, and is for that alone.
 */
#pragma once
#include <string.h>

#include "node/expr/kernel.h"

/* Some rows of the batch, in order. */
typedef struct {
    const uint32_t *rows;
    size_t count;
} weir_selection;

/* Part of a selection: its rows, and the place of each in the whole. */
typedef struct {
    uint32_t *rows, *places;
    size_t count;
} weir_part;

static inline weir_part weir_part_new(weir_arena *arena, size_t capacity)
{
    return (weir_part){WEIR_TAKE(arena, uint32_t, capacity), WEIR_TAKE(arena, uint32_t, capacity),
                       0};
}

/* `counting` is 0, 1, 2 and so on. */
static inline weir_part weir_part_of_all(weir_arena *arena, weir_selection whole,
                                         const uint32_t *counting)
{
    weir_part all = weir_part_new(arena, whole.count);
    memcpy(all.rows, whole.rows, whole.count * sizeof *all.rows);
    memcpy(all.places, counting, whole.count * sizeof *all.places);
    all.count = whole.count;
    return all;
}

static inline weir_selection weir_part_rows(weir_part some)
{
    return (weir_selection){some.rows, some.count};
}

/* Adds row `at` of another part, which may share its arrays, if it is `wanted`. */
WEIR_INLINE void weir_part_keep_if(weir_part *self, weir_part from, size_t at, bool wanted)
{
    self->rows[self->count] = from.rows[at];
    self->places[self->count] = from.places[at];
    self->count += wanted;
}

WEIR_INLINE bool weir_operand_is_true(weir_operand condition, size_t at)
{
    return (condition.column.ints[at & condition.mask] != 0) &
           !weir_operand_is_null(&condition, at);
}

/* A column that is being filled in parts. */
typedef struct {
    weir_column column;
    size_t count;
    weir_arena *arena;
} weir_mosaic;

WEIR_INLINE void weir_scatter_values(char *out, size_t width, weir_operand from,
                                     const uint32_t *places, size_t count)
{
    const char *values = from.column.values;
    for (size_t i = 0; i < count; i++)
        memcpy(out + places[i] * width, values + (i & from.mask) * width, width);
}

static inline void weir_mosaic_fill(weir_mosaic *into, weir_operand from, const uint32_t *places,
                                    size_t count)
{
    weir_column *out = &into->column;
    if (weir_storage_width(out->storage) == 8)
        weir_scatter_values(out->values, 8, from, places, count);
    else
        weir_scatter_values(out->values, 16, from, places, count);
    if (from.column.nulls && !out->nulls)
        out->nulls = WEIR_NEW(into->arena, uint8_t, into->count);
    for (size_t i = 0; out->nulls && i < count; i++)
        out->nulls[places[i]] = weir_operand_is_null(&from, i);
}
