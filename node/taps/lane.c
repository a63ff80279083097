#include "node/taps/lane.h"

#include <stdlib.h>

#include "core/log.h"
#include "node/formats/mark.h"

enum { BATCH_BYTES = 256 << 10 };

weir_lane *weir_lane_new(uint32_t number, const weir_reader_setup *setup, weir_events *out)
{
    weir_lane *self = weir_alloc(sizeof *self);
    *self = (weir_lane){.number = number, .setup = *setup, .out = out};
    self->setup.name = self->name = weir_strdup(setup->name);
    return self;
}

void weir_lane_destroy(weir_lane **self_p)
{
    weir_lane *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_reader_destroy(&self->reader);
    weir_rows_destroy(&self->rows);
    weir_message_reader_destroy(&self->message_reader);
    weir_buffer_free(&self->saved);
    weir_buffer_free(&self->messages);
    weir_buffer_free(&self->message_bytes);
    free(self->name);
    free(self);
}

static void pass_on(weir_lane *self, weir_records records)
{
    if (!records.batch)
        return;
    if (records.batch->count)
        self->line = WEIR_MAX(self->line, records.lines[records.batch->count - 1]);
    if (self->skimming)
        weir_batch_release(&records.batch);
    else
        weir_events_push_records(self->out, self->number, records);
}

/* A reader that has failed can only be destroyed. */
static bool drain(weir_lane *self, weir_error *err)
{
    self->saved.size = 0;
    for (weir_records records; weir_reader_next(self->reader, &records, err);) {
        if (!records.batch)
            return true;
        pass_on(self, records);
    }
    weir_reader_destroy(&self->reader);
    return false;
}

bool weir_lane_take_bytes(weir_lane *self, weir_text bytes, weir_error *err)
{
    if (!self->reader && !(self->reader = weir_reader_new(&self->setup, err)))
        return false;
    while (bytes.size) {
        size_t room;
        char *space = weir_reader_space(self->reader, &room);
        size_t size = WEIR_MIN(room, bytes.size);
        memcpy(space, bytes.bytes, size);
        weir_reader_fill(self->reader, size);
        bytes = (weir_text){bytes.bytes + size, bytes.size - size};
        if (!drain(self, err))
            return false;
    }
    return true;
}

static void flush_messages(weir_lane *self)
{
    weir_message *messages = (void *)self->messages.bytes;
    size_t count = self->messages.size / sizeof *messages;
    const char *at = weir_buffer_string(&self->message_bytes);
    for (size_t i = 0; i < count; at += messages[i++].bytes.size)
        messages[i].bytes.bytes = at;
    pass_on(self, weir_message_reader_read(self->message_reader, messages, count));
    self->messages.size = self->message_bytes.size = self->saved.size = 0;
}

void weir_lane_flush(weir_lane *self)
{
    if (self->rows)
        pass_on(self, weir_rows_take(self->rows));
    if (self->messages.size)
        flush_messages(self);
}

static void reject_at(weir_lane *self, weir_reject reject)
{
    weir_lane_flush(self);
    weir_events_push_reject(self->out, self->number, &self->setup.schema, reject);
}

bool weir_lane_take_message(weir_lane *self, weir_message message, weir_error *err)
{
    if (!self->message_reader &&
        !(self->message_reader = weir_message_reader_new(&self->setup, err)))
        return false;
    if (message.bytes.size > WEIR_LONGEST_RECORD) {
        reject_at(self, (weir_reject){message.number, "the message is longer than 16 MiB",
                                      message.bytes});
    } else if (message.bytes.size) {
        weir_buffer_append(&self->message_bytes, message.bytes.bytes, message.bytes.size);
        weir_buffer_append(&self->messages, &message, sizeof message);
    }
    self->line = message.number;
    if (self->message_bytes.size >= BATCH_BYTES ||
        self->messages.size >= WEIR_BATCH_ROWS * sizeof message)
        flush_messages(self);
    return true;
}

bool weir_lane_describe(weir_lane *self, weir_heading heading, bool declared, weir_error *err)
{
    weir_lane_flush(self);
    weir_rows_destroy(&self->rows);
    return (self->rows = weir_rows_new(&self->setup, heading, declared, err)) != NULL;
}

bool weir_lane_take_row(weir_lane *self, weir_row_op op, const weir_datum *values, weir_error *err)
{
    if (!self->rows)
        return weir_fail(err, "%s: the adapter gave a row before describing it", self->name);
    if (weir_rows_add(self->rows, ++self->line, op, values))
        weir_lane_flush(self);
    return true;
}

void weir_lane_reject(weir_lane *self, const char *reason, weir_text record)
{
    reject_at(self, (weir_reject){++self->line, reason, record});
}

bool weir_lane_end(weir_lane *self, bool cut, weir_error *err)
{
    weir_lane_flush(self);
    if (!self->reader)
        return true;
    (cut ? weir_reader_cut : weir_reader_end)(self->reader);
    if (!drain(self, err))
        return false;
    weir_error doubt;
    if (weir_reader_doubt(self->reader, &doubt))
        weir_log_error(WEIR_LOG_WARNING, &doubt);
    return true;
}

void weir_lane_save(weir_lane *self, weir_buffer *out)
{
    if (self->reader && !self->saved.size)
        weir_reader_save(self->reader, &self->saved);
    else if (self->message_reader && !self->saved.size)
        weir_message_reader_save(self->message_reader, &self->saved);
    weir_mark_put(out, self->number);
    weir_mark_put_text(out, weir_text_of(self->name));
    weir_mark_put(out, self->line);
    weir_mark_put_text(out, weir_buffer_text(&self->saved));
}

static bool restore_reader(weir_lane *self, weir_text saved, weir_error *err)
{
    if (!weir_message_reader_has_saved(saved))
        return (self->reader = weir_reader_new(&self->setup, err)) &&
               weir_reader_restore(self->reader, saved, err) && drain(self, err);
    self->message_reader = weir_message_reader_new(&self->setup, err);
    if (self->message_reader)
        weir_message_reader_restore(self->message_reader, saved);
    return self->message_reader != NULL;
}

weir_lane *weir_lane_restore(weir_cursor *from, weir_reader_setup setup, weir_events *out,
                             weir_error *err)
{
    uint32_t number = (uint32_t)weir_mark_take(from);
    weir_text name = weir_mark_take_text(from);
    char *terminated = weir_format("%.*s", (int)name.size, name.bytes);
    setup.name = terminated;
    weir_lane *self = weir_lane_new(number, &setup, out);
    free(terminated);
    self->line = weir_mark_take(from);
    weir_text saved = weir_mark_take_text(from);
    if (saved.size && !restore_reader(self, saved, err))
        weir_lane_destroy(&self);
    return self;
}
