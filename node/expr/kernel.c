#include "node/expr/kernel.h"

#include <string.h>

#include "node/expr/function.h"

uint8_t *weir_kernel_nulls(weir_kernel_frame *self)
{
    if (!self->out.nulls)
        self->out.nulls = WEIR_NEW(self->arena, uint8_t, self->count);
    return self->out.nulls;
}

void weir_kernel_inherit_nulls(weir_kernel_frame *self)
{
    for (size_t a = 0; a < self->call->args.count; a++) {
        weir_operand arg = self->args[a];
        if (!arg.column.nulls)
            continue;
        uint8_t *nulls = weir_kernel_nulls(self);
        for (size_t i = 0, count = self->count; i < count; i++)
            nulls[i] |= arg.column.nulls[i & arg.mask];
    }
}

void weir_kernel_run(weir_kernel_frame *self)
{
    const weir_form *form = self->call->form;
    self->out = weir_column_new(self->arena, weir_type_storage(self->call->type), self->count);
    if (!form->sees_nulls)
        weir_kernel_inherit_nulls(self);
    form->kernel(self);
}

void weir_kernel_tally(weir_kernel_frame *self, size_t first_row, weir_fault what, size_t count)
{
    for (size_t i = 0; i < self->faults.count; i++) {
        if (strcmp(self->faults.items[i].what, what) == 0) {
            self->faults.items[i].count += count;
            return;
        }
    }
    WEIR_PUSH(self->space->scratch, self->faults, (weir_fault_tally){what, first_row, count});
}

void weir_kernel_fault(weir_kernel_frame *self, size_t row, weir_fault what)
{
    weir_kernel_nulls(self)[row] = 1;
    memset(weir_column_slice(self->out, row).values, 0, weir_storage_width(self->out.storage));
    self->space->buffer.size = 0;
    if (what[0])
        weir_kernel_tally(self, row, what, 1);
}

weir_fault weir_kernel_take_buffer(weir_kernel_frame *self, weir_text *out)
{
    weir_buffer *buffer = &self->space->buffer;
    if (buffer->size > WEIR_LONGEST_TEXT)
        return WEIR_TEXT_TOO_LONG;
    *out =
        (weir_text){weir_arena_text(self->space->text, buffer->bytes, buffer->size), buffer->size};
    buffer->size = 0;
    return NULL;
}

weir_operand weir_operand_of_constant(const weir_expr *constant)
{
    static const uint8_t null = 1;
    return (weir_operand){.column = {
                              .storage = weir_type_storage(constant->type),
                              .values = (void *)&constant->value.wide,
                              .nulls = constant->value.null ? (uint8_t *)&null : NULL,
                          }};
}

WEIR_INLINE void fill(char *out, const void *value, size_t width, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, value, width);
}

weir_column weir_operand_spread(weir_operand self, size_t count, weir_arena *arena)
{
    if (self.mask)
        return self.column;
    weir_column spread = weir_column_new(arena, self.column.storage, count);
    if (weir_storage_width(spread.storage) == 8)
        fill(spread.values, self.column.values, 8, count);
    else
        fill(spread.values, self.column.values, 16, count);
    if (self.column.nulls)
        spread.nulls = memset(WEIR_TAKE(arena, uint8_t, count), 1, count);
    return spread;
}
