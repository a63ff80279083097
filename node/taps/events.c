#include "node/taps/events.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_REJECTED_TEXT = 4096 };

void weir_events_free(weir_events *self)
{
    for (weir_tap_event event; weir_events_pop(self, &event);) {
        free((char *)event.name);
        weir_batch_release(&event.records.batch);
    }
    weir_buffer_free(&self->items);
}

bool weir_events_are_empty(const weir_events *self)
{
    return self->items.size == 0;
}

void weir_events_push(weir_events *self, weir_tap_event event)
{
    event.name = event.name ? weir_strdup(event.name) : NULL;
    weir_buffer_append(&self->items, &event, sizeof event);
    self->bytes += sizeof event;
    if (event.records.batch)
        self->bytes += weir_arena_size(event.records.batch->arena);
}

void weir_events_push_records(weir_events *self, uint32_t partition, weir_records records)
{
    weir_events_push(
        self,
        (weir_tap_event){.kind = WEIR_TAP_RECORDS, .partition = partition, .records = records});
}

void weir_events_push_reject(weir_events *self, uint32_t partition, const weir_schema *schema,
                             weir_reject reject)
{
    weir_batch *batch = weir_batch_new(schema, 0);
    weir_reject *copy = WEIR_NEW(batch->arena, weir_reject, 1);
    size_t size = WEIR_MIN(reject.record.size, (size_t)LONGEST_REJECTED_TEXT);
    copy->line = reject.line;
    copy->reason = weir_arena_string(batch->arena, reject.reason);
    copy->record =
        (weir_text){weir_arena_text(batch->arena, size ? reject.record.bytes : "", size), size};
    weir_events_push_records(self, partition,
                             (weir_records){.batch = batch, .rejects = copy, .reject_count = 1});
}

bool weir_events_pop(weir_events *self, weir_tap_event *out)
{
    if (weir_events_are_empty(self))
        return false;
    memcpy(out, self->items.bytes + self->taken, sizeof *out);
    self->taken += sizeof *out;
    if (self->taken == self->items.size)
        self->items.size = self->taken = self->bytes = 0;
    return true;
}
