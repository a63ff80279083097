#include "cli/console/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/json_text.h"
#include "core/system.h"
#include "core/text.h"
#include "core/value.h"

#define GREATEST_EXACT_NUMBER (INT64_C(1) << 53)
enum { USUAL_LIMIT = 1000, MOST_TEXT_BYTES = 4096 };

/* Moves *text past it, and past the byte that must follow. */
static bool read_number(const char **text, char follower, int64_t *out)
{
    enum { MOST_DIGITS = 18 };
    size_t size = strspn(*text, "0123456789");
    if (size == 0 || size > MOST_DIGITS || (*text)[size] != follower)
        return false;
    *out = strtoll(*text, NULL, 10);
    *text += size + 1;
    return true;
}

bool weir_rows_wish_read(const char *limit, const char *after, weir_rows_wish *out, weir_error *err)
{
    *out = (weir_rows_wish){.limit = USUAL_LIMIT};
    if (limit &&
        (!read_number(&limit, '\0', &out->limit) || out->limit < 1 || out->limit > WEIR_TAIL_ROWS))
        return weir_fail(err, "limit must be a number from 1 to %d", WEIR_TAIL_ROWS);
    int64_t edition = 0;
    if (after && (!read_number(&after, '-', &edition) || !read_number(&after, '\0', &out->next)))
        return weir_fail(err, "after must be the cursor of an earlier answer");
    out->edition = (uint64_t)edition;
    return true;
}

void weir_rows_begin(weir_rows *self, weir_schema schema)
{
    weir_tail_clear(&self->tail, 0);
    *self = (weir_rows){.schema = schema, .edition = 1 + weir_random() % UINT32_MAX};
}

/* JavaScript would round the other numbers, so they go as strings. */
static bool is_bare(weir_type type, weir_value value)
{
    if (weir_type_is_integer(type))
        return value.integer >= -GREATEST_EXACT_NUMBER && value.integer <= GREATEST_EXACT_NUMBER;
    return type.kind == WEIR_TYPE_DOUBLE && isfinite(value.real);
}

static void put_value(weir_type type, weir_value value, weir_buffer *out)
{
    if (value.null || type.kind == WEIR_TYPE_BOOLEAN) {
        weir_buffer_print(out, "%s", value.null ? "null" : value.integer ? "true" : "false");
        return;
    }
    char room[WEIR_VALUE_SPELLING_SIZE];
    weir_text text = weir_value_spell(type, value, room);
    if (is_bare(type, value))
        weir_buffer_append(out, text.bytes, text.size);
    else
        weir_json_put_brief(out, text, MOST_TEXT_BYTES);
}

static void put_rows(const weir_rows *self, int64_t from, weir_buffer *out)
{
    int64_t number = self->tail.first;
    for (size_t p = 0; p < self->tail.count; p++) {
        const weir_batch *batch = self->tail.pieces[p].rows;
        for (size_t row = 0; row < batch->count; row++, number++) {
            if (number < from)
                continue;
            weir_buffer_print(out, number > from ? ",[" : "[");
            for (size_t c = 0; c < self->schema.count; c++) {
                weir_buffer_append(out, ",", c > 0);
                put_value(self->schema.fields[c].type, weir_column_get(&batch->columns[c], row),
                          out);
            }
            weir_buffer_append(out, "]", 1);
        }
    }
}

static void put_columns(const weir_schema *schema, weir_buffer *out)
{
    for (size_t c = 0; c < schema->count; c++) {
        weir_buffer_print(out, "%c{\"name\":", c ? ',' : '[');
        weir_json_put_text(out, weir_text_of(schema->fields[c].name));
        weir_buffer_print(out, ",\"type\":\"%s\"}", weir_type_name(schema->fields[c].type).text);
    }
    weir_buffer_print(out, schema->count ? "]" : "null");
}

static void put_flag(const char *name, bool value, weir_buffer *out)
{
    weir_buffer_print(out, ",\"%s\":%s", name, value ? "true" : "false");
}

void weir_rows_write(const weir_rows *self, weir_rows_wish wish, weir_buffer *out)
{
    const weir_tail *tail = &self->tail;
    bool follows = wish.edition == self->edition && wish.next <= tail->past;
    int64_t next = follows ? wish.next : 0;
    int64_t from = WEIR_MAX(WEIR_MAX(next, tail->first), tail->past - wish.limit);
    weir_buffer_print(out, "{\"columns\":");
    put_columns(&self->schema, out);
    weir_buffer_print(out, ",\"rows\":[");
    put_rows(self, from, out);
    weir_buffer_print(out, "],\"cursor\":\"%" PRIu64 "-%" PRId64 "\",\"skipped\":%" PRId64,
                      self->edition, tail->past, from - next);
    put_flag("gap", self->has_gap && next <= self->gap_at && self->gap_at < tail->past, out);
    put_flag("reset", !follows, out);
    put_flag("ended", self->ended, out);
    weir_buffer_print(out, ",\"error\":%s", self->trouble ? "" : "null");
    if (self->trouble)
        weir_json_put_text(out, weir_text_of(self->trouble));
    weir_buffer_print(out, "}\n");
}
