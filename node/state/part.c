#include "node/state/part.h"

void *weir_parts_add(weir_parts *self, const weir_part_type *type, size_t size)
{
    weir_part *part = weir_pool_alloc(self->pool, size);
    part->type = type;
    *(self->count++ ? &self->last->next : &self->first) = part;
    self->last = part;
    return part;
}

void weir_parts_destroy(weir_parts *self)
{
    for (weir_part *part = self->first; part; part = part->next)
        weir_buffer_free(&part->gone);
    *self = (weir_parts){0};
}

void weir_saving_put(weir_saving *self, weir_record record)
{
    record.value = (weir_text){self->value.bytes, self->value.size};
    weir_record_put(self->out, &record);
    self->value.size = 0;
}

void weir_loading_check(weir_loading *self, const weir_wire *in)
{
    if (!self->fault && (in->fault || in->offset != in->size))
        self->fault = in->fault ? in->fault : "a record is too long";
}

typedef struct {
    weir_part part;
    int64_t *number;
    weir_buffer *bytes;
} small_part;

static void save_small(weir_part *part, weir_saving *saving)
{
    const small_part *self = (small_part *)part;
    weir_record record = {.time = self->number ? *self->number : 0};
    if (self->bytes)
        record.value = (weir_text){self->bytes->bytes, self->bytes->size};
    weir_record_put(saving->out, &record);
}

static void load_small(weir_part *part, weir_loading *loading)
{
    const small_part *self = (small_part *)part;
    for (size_t i = 0; i < loading->all.count; i++) {
        weir_record record = weir_record_at(loading->all.items[i]);
        if (self->number && (i == 0 || record.time > *self->number))
            *self->number = record.time;
        if (self->bytes && i == 0)
            weir_buffer_append(self->bytes, record.value.bytes, record.value.size);
    }
}

static small_part *add_small(weir_parts *self)
{
    static const weir_part_type type = {.save_changes = save_small, .load = load_small};
    small_part *small = weir_parts_add(self, &type, sizeof *small);
    small->part.dealing = WEIR_DEAL_TO_ALL;
    return small;
}

void weir_parts_add_number(weir_parts *self, int64_t *number)
{
    if (self)
        add_small(self)->number = number;
}

void weir_parts_add_bytes(weir_parts *self, weir_buffer *bytes)
{
    if (self)
        add_small(self)->bytes = bytes;
}
