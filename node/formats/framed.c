#include "node/formats/framed.h"

#include <stdlib.h>

#include "node/formats/bytes/encoding.h"
#include "node/formats/cells/columns.h"

enum { MOST_CELLS = 64 * 1024, LEAST_ROWS = 16 };

/* Offsets, since the input may move before the cells are asked for. */
typedef struct {
    uint32_t start;
    uint32_t size : 30;
    uint32_t present : 1;
    uint32_t made : 1; /* it lies in `made`, and not in the input */
} cell;

struct weir_sheet {
    size_t width, rows;
    weir_buffer cells; /* by row */
    cell *last_row;
    weir_buffer places, tags;
    weir_buffer made;

    weir_text bytes;
    weir_record_place place; /* of the record at hand */
};

typedef struct {
    weir_arena *arena;
    const weir_parser *parser;
    const char *name;
    void *state;
    weir_sheet sheet;
    size_t most_rows;

    weir_frame_place place;
    enum { BETWEEN, INSIDE, DROPPING } stage;
    uint64_t line; /* of the last record that began */
} decoder;

/* One call of split. */
typedef struct {
    weir_text rest;
    bool ended;
    weir_arena *scratch;
    weir_split *out;
} task;

void weir_sheet_add_row(weir_sheet *self)
{
    size_t size = self->width * sizeof(cell);
    self->last_row = memset(weir_buffer_reserve(&self->cells, size), 0, size);
    self->cells.size += size;
    weir_buffer_append(&self->places, &self->place, sizeof self->place);
    self->rows++;
}

void weir_sheet_put(weir_sheet *self, size_t field, weir_text text)
{
    uintptr_t offset = (uintptr_t)text.bytes - (uintptr_t)self->bytes.bytes;
    bool made = offset >= self->bytes.size;
    self->last_row[field] =
        (cell){(uint32_t)(made ? self->made.size : offset), (uint32_t)text.size, true, made};
    if (made)
        weir_buffer_append(&self->made, text.bytes, text.size);
}

void weir_sheet_tag(weir_sheet *self, weir_transaction_tag tag)
{
    weir_buffer_append(&self->tags, &tag, sizeof tag);
}

static void keep_rows(weir_sheet *self, size_t rows)
{
    self->rows = rows;
    self->cells.size = rows * self->width * sizeof(cell);
    self->places.size = rows * sizeof(weir_record_place);
    self->tags.size = WEIR_MIN(self->tags.size, rows * sizeof(weir_transaction_tag));
}

void *weir_framed_open(const weir_parser *parser, const weir_decoder_setup *setup, weir_error *err)
{
    decoder *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->parser = parser;
    self->name = setup->name;
    self->sheet.width = weir_columns_names(setup->columns)->fields.count;
    self->most_rows = WEIR_MAX(MOST_CELLS / (self->sheet.width + 1), (size_t)LEAST_ROWS);
    self->state = parser->open(self->arena, setup, err);
    if (self->state)
        return self;
    weir_framed_close(self);
    return NULL;
}

void weir_framed_close(void *state)
{
    decoder *self = state;
    if (self->state && self->parser->close)
        self->parser->close(self->state);
    weir_buffer_free(&self->sheet.cells);
    weir_buffer_free(&self->sheet.places);
    weir_buffer_free(&self->sheet.tags);
    weir_buffer_free(&self->sheet.made);
    weir_arena_destroy(&self->arena);
    free(self);
}

static void pass(task *work, size_t size)
{
    work->rest = (weir_text){work->rest.bytes + size, work->rest.size - size};
    work->out->used += size;
}

static void refuse(const decoder *self, const task *work, size_t size, const weir_error *why)
{
    weir_record_place place = {self->line, (uint32_t)work->out->used, (uint32_t)size};
    const char *reason = weir_arena_format(work->scratch, "%s%s%s", why->message,
                                           why->hint[0] ? "; " : "", why->hint);
    WEIR_PUSH(work->scratch, work->out->malformed, (weir_malformed){place, reason});
}

static void take(decoder *self, const task *work, size_t size)
{
    weir_sheet *sheet = &self->sheet;
    size_t rows = sheet->rows;
    sheet->place = (weir_record_place){self->line, (uint32_t)work->out->used, (uint32_t)size};
    weir_text record = {work->rest.bytes, size};
    if (WEIR_UNLIKELY((uint8_t)record.bytes[0] >= 0x80) && !self->parser->binary)
        record = weir_without_mark(record);
    weir_error why;
    if (!record.size || self->parser->parse(self->state, record, sheet, &why))
        return;
    keep_rows(sheet, rows);
    refuse(self, work, size, &why);
}

/* Returns false if the record needs more bytes. */
static bool follow_record(decoder *self, task *work)
{
    weir_frame_place *place = &self->place;
    weir_text seen = {work->rest.bytes, WEIR_MIN(work->rest.size, (size_t)WEIR_LONGEST_RECORD + 1)};
    /* After a mark, the search may have come further than the bytes have. */
    bool found =
        place->size <= seen.size && self->parser->framing->find_end(self->state, place, seen);
    size_t size = WEIR_MIN(place->size, seen.size);
    if (self->stage == INSIDE && size > WEIR_LONGEST_RECORD) {
        refuse(self, work, WEIR_SHOWN_OF_TOO_LONG, &(weir_error){.message = WEIR_TOO_LONG});
        self->stage = DROPPING;
    }
    found |= work->ended && size == work->rest.size;
    if (self->stage == INSIDE && (!found || !size))
        return false;
    if (self->stage == INSIDE)
        take(self, work, size);
    pass(work, size);
    place->size = 0;
    self->stage = found ? BETWEEN : DROPPING;
    return found || work->rest.size;
}

/* Records that share a line, or have none, count on from the one before. */
uint64_t weir_framed_line(const void *state)
{
    const decoder *self = state;
    return self->stage == BETWEEN ? WEIR_MAX(self->place.line_ends, self->line) + 1 : self->line;
}

static weir_frame_outcome pass_gap(decoder *self, task *work, weir_error *err)
{
    size_t size = 0;
    weir_frame_outcome outcome = self->parser->framing->pass_gap(
        self->state, &self->place, work->rest, work->ended, &size, err);
    pass(work, size);
    if (outcome != WEIR_FRAME_WAITING)
        self->line = weir_framed_line(self);
    if (outcome == WEIR_FRAME_BEGUN)
        self->stage = INSIDE;
    else if (outcome == WEIR_FRAME_FAULT)
        refuse(self, work, 0, err);
    return outcome;
}

static bool is_full(const decoder *self, const task *work)
{
    return work->rest.size && (self->sheet.rows + work->out->malformed.count >= self->most_rows ||
                               self->sheet.made.size > WEIR_LONGEST_RECORD);
}

bool weir_framed_split(void *state, weir_text bytes, bool ended, weir_arena *scratch,
                       weir_split *out, weir_error *err)
{
    decoder *self = state;
    weir_sheet *sheet = &self->sheet;
    task work = {bytes, ended, scratch, out};
    keep_rows(sheet, 0);
    sheet->made.size = 0;
    sheet->bytes = bytes;
    for (bool more = true; more && !is_full(self, &work);) {
        weir_frame_outcome outcome =
            self->stage == BETWEEN ? pass_gap(self, &work, err) : WEIR_FRAME_BEGUN;
        if (outcome == WEIR_FRAME_FAILED)
            return weir_error_prefix(err, "%s", self->name);
        more = outcome == WEIR_FRAME_FAULT ||
               (outcome == WEIR_FRAME_BEGUN && follow_record(self, &work));
    }
    out->records = (const void *)sheet->places.bytes;
    out->count = sheet->rows;
    out->transactions = self->parser->transactions ? (const void *)sheet->tags.bytes : NULL;
    out->shares_lines = self->parser->transactions;
    out->ascii = self->parser->binary;
    out->pointed = self->parser->pointed;
    return true;
}

void weir_framed_cells(void *state, const char *bytes, size_t field, weir_arena *arena,
                       weir_text *out)
{
    const weir_sheet *sheet = &((const decoder *)state)->sheet;
    const cell *cells = (const void *)sheet->cells.bytes;
    for (size_t row = 0; row < sheet->rows; row++) {
        cell it = cells[row * sheet->width + field];
        out[row] = (weir_text){it.present ? bytes + it.start : NULL, it.size};
        if (it.made)
            out[row].bytes =
                weir_arena_text(arena, it.size ? sheet->made.bytes + it.start : "", it.size);
    }
}

void weir_framed_mark(const void *state, weir_buffer *out)
{
    const decoder *self = state;
    weir_mark_put(out, self->stage);
    weir_mark_put(out, self->line);
    weir_mark_put(out, self->place.line_ends);
    weir_mark_put(out, self->place.size);
    for (size_t i = 0; i < WEIR_LENGTH(self->place.own); i++)
        weir_mark_put(out, self->place.own[i]);
}

void weir_framed_resume(void *state, weir_cursor *mark)
{
    decoder *self = state;
    self->stage = (unsigned)weir_mark_take(mark);
    self->line = weir_mark_take(mark);
    self->place.line_ends = weir_mark_take(mark);
    self->place.size = weir_mark_take(mark);
    for (size_t i = 0; i < WEIR_LENGTH(self->place.own); i++)
        self->place.own[i] = weir_mark_take(mark);
}

bool weir_framed_doubt(const void *state, weir_error *out)
{
    const decoder *self = state;
    return self->parser->doubt && self->parser->doubt(self->state, out);
}
