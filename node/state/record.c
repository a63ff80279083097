#include "node/state/record.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 10, MORE = 0x80, GONE = -1 };

/* Seven bits to a byte, with the sign in the lowest bit. */
static char *put_number(char *at, int64_t number)
{
    uint64_t bits = (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
    for (; bits >= MORE; bits >>= 7)
        *at++ = (char)(bits | MORE);
    *at = (char)bits;
    return at + 1;
}

static char *put_text(char *at, weir_text text)
{
    at = put_number(at, (int64_t)text.size);
    return text.size ? mempcpy(at, text.bytes, text.size) : at;
}

WEIR_INLINE int64_t get_number(weir_wire *in)
{
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && in->offset < in->size && !in->fault; shift += 7) {
        uint8_t byte = (uint8_t)in->bytes[in->offset++];
        bits |= (uint64_t)(byte & ~MORE) << shift;
        if (byte < MORE)
            return (int64_t)(bits >> 1 ^ -(bits & 1));
    }
    in->fault = in->fault ? in->fault : "a number is cut short";
    return 0;
}

WEIR_INLINE weir_text get_bytes(weir_wire *in, int64_t size)
{
    if ((uint64_t)size > in->size - in->offset) {
        in->fault = in->fault ? in->fault : "a size is too large";
        return (weir_text){"", 0};
    }
    in->offset += (size_t)size;
    return (weir_text){size ? in->bytes + in->offset - size : "", (size_t)size};
}

void weir_record_put(weir_buffer *out, const weir_record *record)
{
    size_t most = 5 * (size_t)LONGEST_NUMBER + record->key.size + record->row.size;
    char *at = put_number(weir_buffer_reserve(out, most + record->value.size), record->owner);
    at = put_text(put_text(at, record->key), record->row);
    at =
        record->gone ? put_number(at, GONE) : put_number(put_text(at, record->value), record->time);
    out->size = (size_t)(at - out->bytes);
}

/* Returns the size of its name. */
WEIR_INLINE size_t get_record(weir_wire *in, weir_record *out)
{
    size_t start = in->offset;
    out->owner = get_number(in);
    out->key = get_bytes(in, get_number(in));
    out->row = get_bytes(in, get_number(in));
    size_t name_size = in->offset - start;
    int64_t value_size = get_number(in);
    out->gone = value_size == GONE;
    out->value = get_bytes(in, out->gone ? 0 : value_size);
    out->time = out->gone ? 0 : get_number(in);
    return name_size;
}

weir_text weir_record_skip(weir_wire *in, bool *gone)
{
    weir_wire ahead = *in;
    weir_record record;
    weir_text name = {in->bytes + in->offset, get_record(&ahead, &record)};
    *gone = record.gone;
    *in = ahead;
    return name;
}

weir_record weir_record_at(const char *bytes)
{
    weir_record record;
    get_record(&(weir_wire){.bytes = bytes, .size = PTRDIFF_MAX}, &record);
    return record;
}

typedef struct {
    weir_time time;
    int64_t owner;
    const char *bytes;
} ranked;

static bool is_before(const ranked *a, const ranked *b)
{
    return a->time != b->time ? a->time < b->time : a->owner < b->owner;
}

/* A merge sort, since a chain's records come as a few runs that are in order already. */
static void sort(ranked *items, ranked *spare, size_t count)
{
    size_t half = count / 2;
    if (half == 0)
        return;
    sort(items, spare, half);
    sort(items + half, spare, count - half);
    if (!is_before(&items[half], &items[half - 1]))
        return;
    memcpy(spare, items, half * sizeof *items);
    for (size_t a = 0, b = half, to = 0; a < half; to++)
        items[to] = b < count && is_before(&items[b], &spare[a]) ? items[b++] : spare[a++];
}

void weir_records_sort(weir_records records)
{
    ranked *items = weir_alloc((records.count + records.count / 2 + 1) * sizeof *items);
    for (size_t i = 0; i < records.count; i++) {
        weir_record record = weir_record_at(records.items[i]);
        items[i] = (ranked){record.time, record.owner, records.items[i]};
    }
    sort(items, items + records.count, records.count);
    for (size_t i = 0; i < records.count; i++)
        records.items[i] = items[i].bytes;
    free(items);
}

void weir_save_number(weir_buffer *out, int64_t number)
{
    char *at = weir_buffer_reserve(out, LONGEST_NUMBER);
    out->size += (size_t)(put_number(at, number) - at);
}

void weir_save_text(weir_buffer *out, weir_text text)
{
    char *at = weir_buffer_reserve(out, LONGEST_NUMBER + text.size);
    out->size += (size_t)(put_text(at, text) - at);
}

void weir_save_rows(weir_buffer *out, weir_batch *batch, size_t from, size_t count)
{
    for (size_t end = from + count; from < end; from += WEIR_MOST_FRAME_ROWS) {
        weir_batch *rows =
            weir_batch_slice(batch, from, WEIR_MIN(end - from, (size_t)WEIR_MOST_FRAME_ROWS));
        weir_wire_put_batch(out, rows);
        weir_batch_release(&rows);
    }
}

int64_t weir_load_number(weir_wire *in)
{
    return get_number(in);
}

size_t weir_load_count(weir_wire *in)
{
    uint64_t count = (uint64_t)get_number(in);
    if (count <= in->size - in->offset)
        return count;
    weir_wire_fail(in, "a count is too large");
    return 0;
}

weir_text weir_load_text(weir_wire *in)
{
    return get_bytes(in, get_number(in));
}

void weir_load_rows(weir_wire *in, weir_batch *batch)
{
    while (in->offset < in->size && !in->fault) {
        weir_batch *rows = weir_wire_get_batch(in);
        bool fits = rows && rows->column_count == batch->column_count;
        for (size_t c = 0; fits && c < batch->column_count; c++)
            fits = rows->columns[c].storage == batch->columns[c].storage;
        if (fits)
            weir_batch_append(batch, rows, 0, rows->count);
        else
            weir_wire_fail(in, "some rows have other columns than the plan's");
        weir_batch_release(&rows);
    }
}
