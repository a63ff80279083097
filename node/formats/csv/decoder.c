/* The decoder for CSV and TSV. The scanner marks where fields end, and each record is then the
 * number of the mark before its first field. A record that the scanner stops at is walked a byte at
 * a time, and gets marks of the same kind. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/buffer.h"
#include "node/formats/bytes/encoding.h"
#include "node/formats/cells/names.h"
#include "node/formats/csv/layout.h"
#include "node/formats/csv/scan.h"

enum {
    STRETCH = 128 * 1024,       /* no record of a split starts further in than this */
    LONGEST_PREAMBLE = 1 << 20, /* nor does the header */
};

/* A place in the input. */
typedef struct {
    size_t at;
    uint64_t line;
    bool after_cr; /* so that an LF here ends no line */
} position;

typedef struct {
    weir_arena *arena;
    const weir_decoder_setup *setup;
    weir_csv_scanner *scanner;
    weir_csv_detector *detector;
    weir_csv_layout layout;

    /* Offsets count from the start of the bytes that the next split is given. */
    position next;
    weir_csv_walk walk; /* through the record at `next` */
    size_t hopeless;    /* see weir_csv_walk_on */
    bool skipping;      /* the rest of a line that was too long */

    /* The last split. */
    weir_csv_scan scan;
    bool walked; /* some record was, so the flags of the scan do not cover them all */
    weir_record_place *records;
    uint32_t *first_marks;
    size_t count;
    weir_buffer memory; /* of those arrays */
} decoder;

/* One call of split. */
typedef struct {
    weir_text bytes;
    bool ended;
    weir_arena *scratch;
    weir_split *out;
} task;

static void *open_decoder(const weir_decoder_setup *setup, weir_error *err)
{
    char quote = weir_option_byte(setup->options.quote);
    if (quote && quote == weir_option_byte(setup->options.delimiter)) {
        weir_fail(err, "the delimiter and the quote are both '%c'", quote);
        return NULL;
    }
    decoder *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->setup = setup;
    self->scanner = weir_csv_best_scanner();
    self->detector = weir_csv_detector_new(self->arena, setup, &self->layout);
    self->next.line = 1;
    return self;
}

static void close_decoder(void *state)
{
    decoder *self = state;
    weir_buffer_free(&self->memory);
    weir_arena_destroy(&self->arena);
    free(self);
}

static weir_text rest_of(const decoder *self, const task *work)
{
    return (weir_text){work->bytes.bytes + self->next.at, work->bytes.size - self->next.at};
}

/* Moves past `size` bytes and the one that ends their line, if it is there. */
static void pass(decoder *self, const task *work, size_t size)
{
    position *next = &self->next;
    for (size_t end = WEIR_MIN(next->at + size + 1, work->bytes.size); next->at < end; next->at++) {
        char byte = work->bytes.bytes[next->at];
        next->line += byte == '\r' || (byte == '\n' && !next->after_cr);
        next->after_cr = byte == '\r';
    }
    self->walk = (weir_csv_walk){0};
}

static weir_csv_outcome walk_on(decoder *self, const task *work)
{
    size_t at = self->next.at, hopeless = self->hopeless > at ? self->hopeless - at : 0;
    weir_csv_outcome outcome = weir_csv_walk_on(&self->walk, self->layout.dialect,
                                                rest_of(self, work), work->ended, hopeless);
    if (outcome == WEIR_CSV_UNCLOSED)
        self->hopeless = WEIR_MAX(self->hopeless, at + self->walk.reach);
    return outcome;
}

/* Shows lines to the detector, and uses none until it has decided, since they may be records. */
static bool find_layout(decoder *self, const task *work, weir_error *err)
{
    while (!self->layout.width) {
        weir_text rest = rest_of(self, work);
        if (self->next.at > LONGEST_PREAMBLE || (!rest.size && work->ended)) {
            if (!weir_csv_detector_finish(self->detector, err))
                return false;
            break;
        }
        weir_csv_outcome outcome = walk_on(self, work);
        if (outcome == WEIR_CSV_INCOMPLETE)
            return true;
        if (outcome == WEIR_CSV_TOO_LONG)
            return weir_fail(err, "%s:%" PRIu64 ": the line is longer than the limit of 16 MiB",
                             self->setup->name, self->next.line);
        weir_text line = {rest.bytes, self->walk.size};
        if (!weir_csv_is_blank(self->layout.dialect, line)) {
            weir_arena_reset(work->scratch);
            if (!weir_csv_detector_show(self->detector, line, self->next.line, work->scratch, err))
                return false;
        }
        pass(self, work, line.size);
    }
    self->hopeless = 0;
    work->out->preamble = self->next.at;
    if (!self->layout.header)
        self->next = (position){.line = 1};
    return true;
}

static void refuse(const task *work, weir_record_place place, const char *reason)
{
    WEIR_PUSH(work->scratch, work->out->malformed, (weir_malformed){place, reason});
}

static void keep(decoder *self, weir_record_place place, uint32_t first_mark)
{
    self->records[self->count] = place;
    self->first_marks[self->count++] = first_mark;
}

/* Whether a well-formed record is one to keep. If not, it was blank or has been refused. */
static bool admit(const decoder *self, const task *work, weir_record_place place, size_t width)
{
    weir_text record = {work->bytes.bytes + place.start, place.size};
    if (weir_csv_is_blank(self->layout.dialect, record))
        return false;
    if (width != self->layout.width)
        refuse(work, place,
               weir_arena_format(
                   work->scratch, "it has %zu field%s, but %s %zu%s", width, width == 1 ? "" : "s",
                   self->layout.header ? "the header has" : "a record has", self->layout.width,
                   width > WEIR_MOST_COLUMNS ? " and the limit is 4,096" : ""));
    return width == self->layout.width;
}

/* Takes the scanned lines from number `e` on, while they are plainly records, and returns the next.
 * It is kept out of line so that its loop has every register. */
__attribute__((noinline)) static size_t take_plain(decoder *self, const char *bytes, size_t e,
                                                   uint32_t first)
{
    const uint32_t *marks = self->scan.marks, *ends = self->scan.ends,
                   width = (uint32_t)self->layout.width;
    const size_t end_count = self->scan.end_count;
    const char delimiter = self->layout.dialect.delimiter;
    weir_record_place *place = self->records + self->count;
    uint32_t *first_mark = self->first_marks + self->count;
    uint64_t line = self->next.line;
    for (; e < end_count && ends[e] - first == width; first = ends[e++]) {
        uint32_t start = marks[first] + 1, end = marks[first + width];
        if ((uint8_t)bytes[start] <= ' ' || bytes[start] == delimiter)
            break;
        *place++ = (weir_record_place){line++, start, end - start};
        *first_mark++ = first;
        if (bytes[end] == '\r' && e + 1 < end_count && bytes[end + 1] == '\n')
            e++;
    }
    self->count = (size_t)(place - self->records);
    self->next.line = line;
    return e;
}

/* Takes any line, given the numbers of the marks around it. */
static void take_line(decoder *self, const task *work, uint32_t first, uint32_t last)
{
    const char *bytes = work->bytes.bytes;
    uint32_t start = self->scan.marks[first] + 1;
    weir_record_place place = {self->next.line, start, self->scan.marks[last] - start};
    if (bytes[start] == '\n' && (start ? bytes[start - 1] == '\r' : self->next.after_cr))
        return;
    self->next.line++;
    if (admit(self, work, place, last - first))
        keep(self, place, first);
}

/* Takes every line that the scanner finds before `to`. */
static void take_scanned(decoder *self, const task *work, size_t to)
{
    weir_csv_scan *scan = &self->scan;
    const char *bytes = work->bytes.bytes;
    const uint32_t first = (uint32_t)scan->mark_count, *ends = scan->ends;
    scan->marks[scan->mark_count++] = (uint32_t)self->next.at - 1;
    self->scanner(scan, self->layout.dialect, bytes, (uint32_t)self->next.at, (uint32_t)to);
    for (size_t e = 0; e < scan->end_count; e++) {
        e = take_plain(self, bytes, e, e ? ends[e - 1] : first);
        if (e < scan->end_count)
            take_line(self, work, e ? ends[e - 1] : first, ends[e]);
    }
    scan->mark_count = first;
    if (scan->end_count) {
        scan->mark_count = ends[scan->end_count - 1] + 1;
        self->next.at = scan->marks[scan->mark_count - 1] + 1;
        self->next.after_cr = bytes[self->next.at - 1] == '\r';
    }
}

/* Whether a record of several lines and the wrong width is really a quote that was left open, and
 * that a later one happened to close: its second line is then a whole record. */
static bool swallows_records(const decoder *self, weir_text record)
{
    size_t start = self->walk.first_line;
    while (start < record.size && weir_is_line_end(record.bytes[start]))
        start++;
    size_t end = start;
    while (end < record.size && !weir_is_line_end(record.bytes[end]))
        end++;
    weir_text second = {record.bytes + start, end - start};
    return end < record.size &&
           weir_csv_fields(self->layout.dialect, second, 0, NULL, 0) == self->layout.width;
}

static weir_csv_outcome take_whole(decoder *self, const task *work, weir_record_place place)
{
    weir_csv_scan *scan = &self->scan;
    weir_text record = {work->bytes.bytes + place.start, place.size};
    uint32_t *marks = scan->marks + scan->mark_count;
    size_t width =
        weir_csv_fields(self->layout.dialect, record, place.start, marks + 1, self->layout.width);
    if (width != self->layout.width && self->walk.first_line && swallows_records(self, record)) {
        self->hopeless = place.start + place.size;
        self->walk.size = self->walk.first_line;
        return WEIR_CSV_UNCLOSED;
    }
    if (admit(self, work, place, width)) {
        marks[0] = place.start - 1;
        keep(self, place, (uint32_t)scan->mark_count);
        scan->mark_count += width + 1;
        self->walked = true;
    }
    return WEIR_CSV_WHOLE;
}

/* Takes one record the slow way. Returns false if it is not complete. */
static bool take_walked(decoder *self, const task *work)
{
    weir_csv_outcome outcome = walk_on(self, work);
    if (outcome == WEIR_CSV_INCOMPLETE)
        return false;
    weir_record_place place = {self->next.line, (uint32_t)self->next.at, (uint32_t)self->walk.size};
    if (outcome == WEIR_CSV_WHOLE)
        outcome = take_whole(self, work, place);
    place.size = (uint32_t)self->walk.size;
    if (outcome == WEIR_CSV_UNCLOSED) {
        refuse(work, place, "a quote opens on this line and is not closed where a field ends");
    } else if (outcome == WEIR_CSV_STRAY_TEXT) {
        refuse(work, place,
               "text follows a closing quote; double the quotes inside a field, or set "
               "quote = none if they mean nothing");
    } else if (outcome == WEIR_CSV_TOO_LONG) {
        place.size = WEIR_SHOWN_OF_TOO_LONG;
        refuse(work, place, WEIR_TOO_LONG);
        self->skipping = true;
    }
    pass(self, work, self->skipping ? place.size : self->walk.size);
    return true;
}

static void skip_line(decoder *self, const task *work)
{
    weir_text rest = rest_of(self, work);
    size_t size = 0;
    while (size < rest.size && !weir_is_line_end(rest.bytes[size]))
        size++;
    self->skipping = size == rest.size;
    pass(self, work, size);
}

/* Sizes the arrays for records that start in the first `size` bytes. Each takes two bytes or more,
 * but for the last, and at most two marks more than it has bytes. */
static void start_split(decoder *self, size_t size)
{
    size_t records = size / 2 + 1, ends = size + WEIR_SCAN_SLACK;
    size_t marks = 3 * size + self->layout.width + WEIR_SCAN_SLACK;
    void *memory =
        weir_buffer_reserve(&self->memory, records * sizeof(weir_record_place) +
                                               (records + ends + marks) * sizeof(uint32_t));
    self->records = memory;
    self->first_marks = (uint32_t *)(self->records + records);
    self->scan = (weir_csv_scan){.ends = self->first_marks + records,
                                 .marks = self->first_marks + records + ends};
    self->count = 0;
    self->walked = false;
}

static void take_records(decoder *self, const task *work)
{
    size_t to = WEIR_MIN(work->bytes.size, (size_t)STRETCH);
    start_split(self, to);
    while (self->next.at < to) {
        if (self->skipping) {
            skip_line(self, work);
            continue;
        }
        if (!self->walk.size) {
            take_scanned(self, work, to);
            /* A last line that is only cut short is cheaper to scan again than to walk. */
            bool cut_short = to < work->bytes.size ? self->next.at > 0 : !work->ended;
            if (self->next.at == to || (cut_short && !self->scan.stopped))
                return;
        }
        if (!take_walked(self, work))
            return;
    }
}

static bool split(void *state, weir_text bytes, bool ended, weir_arena *scratch, weir_split *out,
                  weir_error *err)
{
    decoder *self = state;
    const task work = {bytes, ended, scratch, out};
    if (self->next.at + self->walk.size > bytes.size) /* A last line has been withdrawn. */
        self->walk = (weir_csv_walk){0};
    if (!self->layout.width && !find_layout(self, &work, err))
        return false;
    if (!self->layout.width)
        return true;
    take_records(self, &work);
    out->used = self->next.at;
    out->records = self->records;
    out->count = self->count;
    out->ascii = !self->scan.has_high_bytes && !self->walked;
    out->delimiter = self->layout.dialect.delimiter;
    self->hopeless -= WEIR_MIN(self->hopeless, out->used);
    self->next.at = 0;
    return true;
}

typedef enum { NO_QUOTES, OUTER_QUOTES, ANYTHING } quoting;

WEIR_INLINE void cut_cells(const decoder *self, const char *bytes, int32_t place, quoting kind,
                           weir_arena *arena, weir_text *out)
{
    const uint32_t *marks = self->scan.marks + place, *first_marks = self->first_marks;
    const weir_csv_dialect dialect = self->layout.dialect;
    const size_t count = self->count;
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++) {
        const uint32_t *around = marks + first_marks[row];
        uint32_t start = around[0] + 1, size = around[1] - start;
        weir_text field = {size ? bytes + start : NULL, size};
        if (kind == OUTER_QUOTES && size && bytes[start] == dialect.quote)
            field = (weir_text){bytes + start + 1, size - 2};
        else if (kind == ANYTHING && size && (dialect.padded || bytes[start] == dialect.quote))
            field = weir_csv_cell(dialect, field, arena);
        out[row] = field;
    }
}

/* Joining files with no header leaves their byte-order marks before first fields. */
static void drop_marks(const decoder *self, const char *bytes, weir_arena *arena, weir_text *out)
{
    for (size_t row = 0; row < self->count; row++) {
        if (out[row].bytes != bytes + self->records[row].start)
            continue;
        weir_text field = weir_without_mark(out[row]);
        if (field.size < out[row].size && weir_csv_fields(self->layout.dialect, field, 0, NULL, 0))
            out[row] = weir_csv_cell(self->layout.dialect, field, arena);
    }
}

static void cells(void *state, const char *bytes, size_t field, weir_arena *arena, weir_text *out)
{
    const decoder *self = state;
    int32_t place = self->layout.places[field];
    if (place == WEIR_NO_PLACE)
        memset(out, 0, self->count * sizeof *out);
    else if (self->walked || self->scan.has_doubled_quotes || self->layout.dialect.padded)
        cut_cells(self, bytes, place, ANYTHING, arena, out);
    else if (self->scan.has_quotes)
        cut_cells(self, bytes, place, OUTER_QUOTES, arena, out);
    else
        cut_cells(self, bytes, place, NO_QUOTES, arena, out);
    if (place == 0 && (self->scan.has_high_bytes || self->walked))
        drop_marks(self, bytes, arena, out);
}

static bool spans(const void *state, const char *bytes, size_t field, weir_spans *out)
{
    const decoder *self = state;
    int32_t place = self->layout.places[field];
    if (place == WEIR_NO_PLACE || isdigit((uint8_t)self->layout.dialect.quote))
        return false;
    *out = (weir_spans){bytes, self->scan.marks + place, self->first_marks};
    return true;
}

static void mark(const void *state, weir_buffer *out)
{
    const decoder *self = state;
    weir_mark_put(out, self->next.line - 1);
    weir_mark_put(out, self->next.after_cr);
    weir_mark_put(out, self->hopeless);
    weir_mark_put(out, self->skipping);
}

static void resume(void *state, weir_cursor *from)
{
    decoder *self = state;
    self->walk = (weir_csv_walk){0};
    self->next = (position){.line = weir_mark_take(from) + 1};
    self->next.after_cr = weir_mark_take(from);
    self->hopeless = weir_mark_take(from);
    self->skipping = weir_mark_take(from);
}

static uint64_t next_line(const void *state)
{
    return ((const decoder *)state)->next.line;
}

static weir_repetition repeats(const void *state, weir_text record, weir_arena *scratch)
{
    const weir_csv_header *header = ((const decoder *)state)->layout.header;
    return header ? weir_csv_header_compare(header, record, scratch) : WEIR_NO_HEADER;
}

const weir_decoder weir_csv_decoder = {
    .open = open_decoder,
    .close = close_decoder,
    .split = split,
    .cells = cells,
    .mark = mark,
    .resume = resume,
    .line = next_line,
    .spans = spans,
    .repeats = repeats,
};
