#include "node/worker/tail.h"

#include <string.h>

#include "cascade/wire.h"

/* A piece is full at either, so that forgetting one never forgets much. */
enum { PIECE_ROWS = 512, PIECE_BYTES = 256 << 10 };

static void forget_oldest(weir_tail *self)
{
    self->first += (int64_t)self->pieces[0].rows->count;
    self->bytes -= self->pieces[0].bytes;
    weir_batch_release(&self->pieces[0].rows);
    memmove(self->pieces, self->pieces + 1, --self->count * sizeof *self->pieces);
}

static bool has_too_much(const weir_tail *self)
{
    return self->count == WEIR_TAIL_PIECES || self->bytes > WEIR_TAIL_BYTES ||
           self->past - self->first - (int64_t)self->pieces[0].rows->count >= WEIR_TAIL_ROWS;
}

static weir_tail_piece *open_piece(weir_tail *self, const weir_batch *model)
{
    weir_tail_piece *last = self->count ? &self->pieces[self->count - 1] : NULL;
    if (last && last->rows->count < PIECE_ROWS && last->bytes < PIECE_BYTES)
        return last;
    self->pieces[self->count] =
        (weir_tail_piece){weir_batch_like(model, WEIR_MIN(model->count, (size_t)PIECE_ROWS)), 0};
    return &self->pieces[self->count++];
}

void weir_tail_add(weir_tail *self, const weir_batch *rows)
{
    size_t from = rows->count > WEIR_TAIL_ROWS ? rows->count - WEIR_TAIL_ROWS : 0;
    if (from)
        weir_tail_clear(self, (int64_t)from);
    for (size_t count; from < rows->count; from += count) {
        weir_tail_piece *piece = open_piece(self, rows);
        count = WEIR_MIN(rows->count - from, PIECE_ROWS - piece->rows->count);
        size_t bytes;
        while ((bytes = weir_wire_size(rows, from, count)) > PIECE_BYTES && count > 1)
            count /= 2;
        weir_batch_append(piece->rows, rows, from, count);
        piece->bytes += bytes;
        self->bytes += bytes;
        self->past += (int64_t)count;
        while (self->count > 1 && has_too_much(self))
            forget_oldest(self);
    }
}

void weir_tail_clear(weir_tail *self, int64_t missed)
{
    while (self->count)
        forget_oldest(self);
    self->first = self->past += missed;
}

void weir_tail_report(weir_tail *self, int64_t output, int64_t sent, const weir_reporter *reporter)
{
    weir_buffer bytes = {0};
    for (size_t i = 0; i < self->count; i++) {
        bytes.size = 0;
        weir_wire_put_batch(&bytes, self->pieces[i].rows);
        weir_report_send(reporter, (weir_report){.kind = WEIR_REPORT_ROWS,
                                                 .id = output,
                                                 .count = i ? 0 : self->first - sent,
                                                 .record = {bytes.bytes, bytes.size}});
    }
    weir_buffer_free(&bytes);
    weir_tail_clear(self, 0);
}

bool weir_tail_hear(weir_tail *self, const weir_schema *schema, const weir_report *report)
{
    weir_wire in = {.bytes = report->record.bytes, .size = report->record.size};
    weir_batch *rows = weir_wire_get_batch(&in);
    bool fits = rows && rows->column_count == schema->count;
    for (size_t c = 0; fits && c < schema->count; c++)
        fits = rows->columns[c].storage == weir_type_storage(schema->fields[c].type);
    if (fits && report->count > 0)
        weir_tail_clear(self, report->count);
    if (fits)
        weir_tail_add(self, rows);
    weir_batch_release(&rows);
    return fits;
}
