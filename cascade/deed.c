#include "cascade/deed.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "core/public.h"
#include "core/time.h"

static bool ints_surely_fit(const int64_t *ints, weir_type type, size_t count)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t row = 0; row < count; row++) {
        least = WEIR_MIN(least, ints[row]);
        most = WEIR_MAX(most, ints[row]);
    }
    return weir_value_is_valid(type, (weir_value){.integer = least}) &&
           weir_value_is_valid(type, (weir_value){.integer = most});
}

static bool texts_surely_fit(const weir_text *texts, weir_type type, size_t count)
{
    unsigned char bits = 0;
    size_t longest = 0;
    for (size_t row = 0; row < count; row++) {
        longest = WEIR_MAX(longest, texts[row].size);
        for (size_t i = 0; i < texts[row].size; i++)
            bits |= (unsigned char)texts[row].bytes[i];
    }
    return bits < 0x80 && (type.length == 0 || longest <= type.length);
}

/* The first row whose value does not fit, or `count`. One quick pass clears most columns. */
static size_t first_misfit(const weir_column *column, weir_type type, size_t count)
{
    if (column->storage == WEIR_STORE_DOUBLE ||
        (column->storage == WEIR_STORE_INT && ints_surely_fit(column->ints, type, count)) ||
        (column->storage == WEIR_STORE_TEXT && texts_surely_fit(column->texts, type, count)))
        return count;
    size_t row = 0;
    while (row < count && (weir_column_is_null(column, row) ||
                           weir_value_is_valid(type, weir_column_get(column, row))))
        row++;
    return row;
}

bool weir_deed_check_values(const weir_batch *batch, const weir_schema *schema, weir_error *err)
{
    if (!weir_frame_check_layout(batch, schema, err))
        return false;
    if (batch->weights)
        return weir_fail(err, "published tuples cannot have weights");
    for (size_t c = 0; c < schema->count; c++) {
        const weir_field *field = &schema->fields[c];
        size_t row = first_misfit(&batch->columns[c], field->type, batch->count);
        if (row < batch->count)
            return weir_fail(err, "column \"%s\" of tuple %zu is %s for %s", field->name, row + 1,
                             field->type.kind == WEIR_TYPE_TEXT ? "not UTF-8, or is too long"
                                                                : "out of range",
                             weir_type_name(field->type).text);
    }
    return true;
}

bool weir_deed_check_heartbeat(weir_time time, weir_error *err)
{
    return (time >= WEIR_TIMESTAMP_FIRST && time <= WEIR_TIMESTAMP_LAST) ||
           weir_fail(err, "a heartbeat at %" PRId64 " ns is out of range for TIMESTAMP", time);
}

static uint64_t add_value(uint64_t checksum, const weir_column *column, size_t row)
{
    if (weir_column_is_null(column, row))
        return XXH3_64bits_withSeed("", 0, ~checksum);
    if (column->storage == WEIR_STORE_TEXT)
        return XXH3_64bits_withSeed(column->texts[row].bytes, column->texts[row].size, checksum);
    size_t width = weir_storage_width(column->storage);
    return XXH3_64bits_withSeed((const char *)column->values + row * width, width, checksum);
}

weir_tally weir_deed_tally(weir_tally tally, const weir_batch *batch, size_t from, size_t count)
{
    for (size_t row = from; row < from + count; row++)
        for (size_t c = 0; c < batch->column_count; c++)
            tally.checksum = add_value(tally.checksum, &batch->columns[c], row);
    tally.count += count;
    return tally;
}

uint64_t weir_deed_publisher_named(const char *name)
{
    return XXH3_64bits(name, strlen(name)) & WEIR_MOST_PUBLISHER_ID;
}

weir_schema weir_deed_schema(weir_arena *arena, const weir_schema *published)
{
    size_t count = published->count;
    weir_field *fields = WEIR_TAKE(arena, weir_field, count + WEIR_DEED_COLUMNS);
    for (size_t c = 0; c < count; c++)
        fields[c] = published->fields[c];
    fields[count] = (weir_field){"_deed", WEIR_TYPE(BIGINT)};
    fields[count + 1] = (weir_field){"_heartbeat", WEIR_TYPE(TIMESTAMP)};
    return (weir_schema){fields, count + WEIR_DEED_COLUMNS};
}

weir_schema weir_deed_published_schema(const weir_schema *logged)
{
    return (weir_schema){logged->fields, logged->count - WEIR_DEED_COLUMNS};
}

weir_batch *weir_deed_rows(const weir_frame *deed, uint64_t publisher, weir_time arrived,
                           const weir_schema *logged)
{
    weir_batch *records = deed->deed.batch;
    size_t count = records ? records->count : 1, own = logged->count - WEIR_DEED_COLUMNS;
    weir_batch *rows =
        records ? weir_batch_derive(records, logged->count) : weir_batch_new(logged, 1);
    rows->count = count;
    for (size_t c = 0; c < own; c++) {
        if (records)
            rows->columns[c] = records->columns[c];
        else
            weir_batch_set(rows, c, 0, (weir_value){.null = true});
    }
    rows->times = WEIR_TAKE(rows->arena, weir_time, count);
    weir_column *added = &rows->columns[own];
    added[0] = weir_column_new(rows->arena, WEIR_STORE_INT, count);
    added[1] = weir_column_new(rows->arena, WEIR_STORE_INT, count);
    for (size_t row = 0; row < count; row++) {
        rows->times[row] = arrived - (weir_time)(count - 1 - row) * WEIR_ARRIVAL_GAP_NS;
        added[0].ints[row] = (int64_t)(publisher << WEIR_DEED_KIND_BITS | deed->deed.kind);
        added[1].ints[row] = deed->deed.time;
    }
    return rows;
}

weir_deed_run weir_deed_at(const weir_batch *rows, size_t from)
{
    const weir_column *added = &rows->columns[rows->column_count - WEIR_DEED_COLUMNS];
    uint64_t packed = (uint64_t)added[0].ints[from];
    weir_deed_run run = {(weir_deed)(packed % (1 << WEIR_DEED_KIND_BITS)),
                         packed >> WEIR_DEED_KIND_BITS, added[1].ints[from], 1};
    for (size_t row = from + 1; run.kind == WEIR_DEED_RECORDS && row < rows->count &&
                                added[0].ints[row] == added[0].ints[from] &&
                                rows->times[row] == rows->times[row - 1] + WEIR_ARRIVAL_GAP_NS;
         row++)
        run.count++;
    return run;
}
