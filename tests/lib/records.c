#include "tests/lib/records.h"

#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "core/value.h"
#include "node/cql/parser.h"
#include "node/formats/bytes/unpacker.h"

weir_reader_setup records_setup(weir_arena *arena, const char *statement)
{
    weir_source_text *source = WEIR_NEW(arena, weir_source_text, 1);
    *source = (weir_source_text){"test.cql", statement, strlen(statement)};
    weir_input *input = WEIR_NEW(arena, weir_input, 1);
    weir_error err;
    const weir_ast *ast = weir_cql_parse(arena, source, NULL, &err);
    if (!ast || !weir_input_declare(arena, &ast->statements.items[0], input, &err)) {
        weir_error_print(&err, stderr);
        abort();
    }
    size_t count = input->schema.count;
    weir_field *fields = WEIR_NEW(arena, weir_field, count + 1);
    uint32_t *numbers = WEIR_NEW(arena, uint32_t, count + 1);
    for (uint32_t c = 0; c < count; c++) {
        fields[c] = input->schema.fields[c];
        numbers[c] = c;
    }
    fields[count] = (weir_field){"_op", WEIR_TYPE(BIGINT)};
    numbers[count] = (uint32_t)count + WEIR_EXTRA_OP;
    return (weir_reader_setup){.input = input,
                               .schema = {fields, count + input->is_table},
                               .fields = numbers,
                               .name = "in"};
}

bool records_drain(weir_reader *reader, records_taker *take, void *context, weir_error *err)
{
    for (weir_records records; weir_reader_next(reader, &records, err);) {
        if (!records.batch)
            return true;
        take(context, &records);
        weir_batch_release(&records.batch);
    }
    return false;
}

bool records_feed(weir_reader *reader, weir_text bytes, size_t chunk, records_taker *take,
                  void *context, weir_error *err)
{
    for (size_t at = 0, size; at < bytes.size; at += size) {
        char *space = weir_reader_space(reader, &size);
        size = WEIR_MIN(size, WEIR_MIN(chunk, bytes.size - at));
        memcpy(space, bytes.bytes + at, size);
        weir_reader_fill(reader, size);
        if (!records_drain(reader, take, context, err))
            return false;
    }
    return true;
}

bool records_end(weir_reader *reader, records_taker *take, void *context, weir_error *err)
{
    weir_reader_end(reader);
    return records_drain(reader, take, context, err);
}

typedef struct {
    weir_schema schema;
    weir_buffer *out;
} transcript;

static void put(const transcript *self, const char *before, weir_text text)
{
    weir_buffer_append(self->out, before, strlen(before));
    weir_buffer_append(self->out, text.bytes, text.size);
}

static void put_value(const transcript *self, const char *before, weir_type type, weir_value value)
{
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    put(self, before, value.null ? weir_text_of("~") : weir_value_spell(type, value, buffer));
}

static void put_reject(const transcript *self, const weir_reject *reject)
{
    put_value(self, "", WEIR_TYPE(BIGINT), (weir_value){.integer = (int64_t)reject->line});
    put(self, "! ", weir_text_of(reject->reason));
    put(self, " <", reject->record);
    for (size_t at = self->out->size - reject->record.size; at < self->out->size; at++)
        self->out->bytes[at] = self->out->bytes[at] ? self->out->bytes[at] : '~';
    put(self, ">\n", (weir_text){0});
}

static void put_records(void *context, const weir_records *records)
{
    const transcript *self = context;
    const weir_batch *batch = records->batch;
    size_t next = 0;
    for (size_t row = 0; row < batch->count; row++) {
        while (next < records->reject_count && records->rejects[next].line < records->lines[row])
            put_reject(self, &records->rejects[next++]);
        put_value(self, "", WEIR_TYPE(BIGINT),
                  (weir_value){.integer = (int64_t)records->lines[row]});
        for (size_t c = 0; c < batch->column_count; c++)
            put_value(self, c ? "|" : ": ", self->schema.fields[c].type,
                      weir_column_get(&batch->columns[c], row));
        put(self, "\n", (weir_text){0});
    }
    while (next < records->reject_count)
        put_reject(self, &records->rejects[next++]);
}

void records_print(weir_schema schema, const weir_records *records, weir_buffer *out)
{
    put_records(&(transcript){schema, out}, records);
}

void records_transcribe(const weir_reader_setup *setup, weir_text bytes, size_t chunk,
                        weir_buffer *out)
{
    transcript self = {setup->schema, out};
    weir_error err;
    out->size = 0;
    weir_reader *reader = weir_reader_new(setup, &err);
    if (!reader || !records_feed(reader, bytes, chunk, put_records, &self, &err) ||
        !records_end(reader, put_records, &self, &err)) {
        put(&self, "failed: ", weir_text_of(err.message));
        put(&self, "; ", weir_text_of(err.hint));
    }
    weir_reader_destroy(&reader);
    weir_buffer_append(out, "", 1);
}

static bool has_failed(const weir_buffer *transcript)
{
    return memmem(transcript->bytes, transcript->size, "failed: ", strlen("failed: ")) != NULL;
}

void records_check_chunks(const weir_reader_setup *setup, weir_text bytes, size_t chunk)
{
    weir_buffer whole = {0}, pieces = {0};
    records_transcribe(setup, bytes, SIZE_MAX, &whole);
    records_transcribe(setup, bytes, chunk, &pieces);
    /* How much zstd gives before it finds damage, and what it calls that, is its own affair. */
    bool damaged = weir_packing_of(bytes) == WEIR_ZSTD && has_failed(&whole) && has_failed(&pieces);
    WEIR_ASSERT(damaged ||
                (whole.size == pieces.size && memcmp(whole.bytes, pieces.bytes, whole.size) == 0));
    weir_buffer_free(&whole);
    weir_buffer_free(&pieces);
}
