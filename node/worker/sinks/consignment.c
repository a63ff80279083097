#include "node/worker/sinks/consignment.h"

#include "core/public.h"

bool weir_consignment_init(weir_consignment *self, weir_arena *arena,
                           const weir_consignee *consignee, weir_destination *face, weir_error *err)
{
    const weir_endpoint *endpoint = consignee->endpoint;
    *self = (weir_consignment){.scratch = weir_arena_new(), .mirror = face->mirror};
    weir_schema schema = {consignee->schema.fields + self->mirror,
                          consignee->schema.count - self->mirror};
    face->settings = endpoint->settings;
    face->heading = weir_heading_of(arena, &schema);
    if (!endpoint->facts->format)
        return true;
    self->writer = weir_writer_new(&(weir_writer_setup){schema, NULL, false, endpoint->write}, err);
    if (!self->writer)
        return false;
    weir_writer_begin(self->writer, &self->header);
    face->header = (weir_string){self->header.size ? self->header.bytes : "", self->header.size};
    return true;
}

void weir_consignment_destroy(weir_consignment *self)
{
    weir_writer_destroy(&self->writer);
    weir_buffer_free(&self->header);
    weir_buffer_free(&self->bytes);
    weir_arena_destroy(&self->scratch);
}

static const int64_t *weights_of(weir_consignment *self, const weir_batch *changes)
{
    int64_t *weights = WEIR_TAKE(self->scratch, int64_t, changes->count);
    for (size_t row = 0; row < changes->count; row++)
        weights[row] = changes->columns[0].texts[row].bytes[0] == 'd' ? -1 : 1;
    return weights;
}

static void format(weir_consignment *self, const weir_batch *batch, weir_output_rows *out)
{
    weir_text *messages = WEIR_TAKE(self->scratch, weir_text, batch->count);
    self->bytes.size = 0;
    weir_writer_write_messages(self->writer, batch, &self->bytes, messages);
    out->bytes = (weir_string){self->bytes.bytes, self->bytes.size};
    out->messages = (const weir_string *)messages;
}

weir_output_rows weir_consignment_show(weir_consignment *self, const weir_batch *batch)
{
    weir_arena_reset(self->scratch);
    weir_batch own = *batch;
    own.columns += self->mirror;
    own.column_count -= self->mirror;
    weir_output_rows rows = {.count = own.count,
                             .columns = weir_vectors_of(self->scratch, &own),
                             .times = own.times,
                             .weights = self->mirror ? weights_of(self, batch) : NULL};
    if (self->writer)
        format(self, &own, &rows);
    return rows;
}
