#include "node/worker/sources/log_records.h"

#include <string.h>

#include "core/buffer.h"
#include "core/time_text.h"
#include "core/value.h"

static void put_cell(weir_buffer *out, weir_text text)
{
    bool quoted = text.size == 0;
    for (size_t i = 0; i < text.size; i++)
        quoted |= strchr(",\"\r\n", text.bytes[i]) != NULL;
    weir_buffer_append(out, "\"", quoted);
    for (size_t i = 0; i < text.size; i++) {
        weir_buffer_append(out, "\"", text.bytes[i] == '"');
        weir_buffer_append(out, &text.bytes[i], 1);
    }
    weir_buffer_append(out, "\"", quoted);
}

weir_text weir_row_spell(weir_arena *arena, const weir_schema *schema, const weir_batch *batch,
                         size_t row)
{
    weir_buffer line = {0};
    for (size_t c = 0; c < schema->count; c++) {
        char spelling[WEIR_VALUE_SPELLING_SIZE];
        weir_value value = weir_column_get(&batch->columns[c], row);
        weir_buffer_append(&line, ",", c > 0);
        if (!value.null)
            put_cell(&line, weir_value_spell(schema->fields[c].type, value, spelling));
    }
    weir_text text = {weir_arena_text(arena, line.bytes, line.size), line.size};
    weir_buffer_free(&line);
    return text;
}

static void take_times(const weir_log_layout *layout, const weir_batch *rows, weir_batch *batch,
                       const char **reasons)
{
    const weir_timing *timing = &layout->input->timing;
    if (timing->mode == WEIR_TIMED_BY_ARRIVAL)
        return;
    batch->times = WEIR_TAKE(batch->arena, weir_time, rows->count);
    for (size_t row = 0; row < rows->count; row++)
        batch->times[row] = WEIR_TIME_STATIC;
    if (timing->mode == WEIR_TIMED_STATIC)
        return;
    const weir_column *column = &rows->columns[layout->places[timing->column]];
    bool is_date = layout->input->schema.fields[timing->column].type.kind == WEIR_TYPE_DATE;
    for (size_t row = 0; row < rows->count; row++) {
        weir_time *time = &batch->times[row];
        if (weir_column_is_null(column, row))
            reasons[row] = "its time is NULL";
        else if (__builtin_mul_overflow(column->ints[row], is_date ? WEIR_DAY : 1, time) ||
                 *time < WEIR_TIMESTAMP_FIRST || *time > WEIR_TIMESTAMP_LAST)
            reasons[row] = "its date cannot be the tuple's time: " WEIR_TIMESTAMP_OUT_OF_RANGE;
    }
}

/* A publisher sends the number of an operation, and a query its name. */
static weir_column take_ops(const weir_log_layout *layout, const weir_batch *rows,
                            weir_arena *arena, const char **reasons)
{
    weir_column ops = {WEIR_STORE_INT, .ints = WEIR_NEW(arena, int64_t, rows->count)};
    size_t place = layout->places[layout->input->schema.count];
    for (size_t row = 0; place < layout->schema.count && row < rows->count; row++) {
        weir_value given = weir_column_get(&rows->columns[place], row);
        weir_table_op op = WEIR_OP_INSERT;
        if (given.null)
            continue;
        if (rows->columns[place].storage == WEIR_STORE_INT && given.integer >= 0 &&
            given.integer <= WEIR_OP_REPLACE)
            op = (weir_table_op)given.integer;
        else if (rows->columns[place].storage == WEIR_STORE_INT ||
                 !weir_table_op_parse(given.text, &op))
            reasons[row] = "its _op is not " WEIR_TABLE_OP_NAMES;
        ops.ints[row] = op;
    }
    return ops;
}

static weir_column take_order(weir_arena *arena, size_t partition, const uint64_t *lines,
                              size_t count)
{
    weir_column order = weir_column_new(arena, WEIR_STORE_INT, count);
    for (size_t row = 0; row < count; row++)
        order.ints[row] = (int64_t)(((uint64_t)partition << WEIR_ORDER_LINE_BITS) + lines[row]);
    return order;
}

static weir_records sift(const weir_log_layout *layout, const weir_batch *rows, weir_batch *batch,
                         uint64_t *lines, weir_text *texts, const char *const *reasons)
{
    size_t count = 0;
    while (count < rows->count && !reasons[count])
        count++;
    if (count == rows->count)
        return (weir_records){.batch = batch, .lines = lines, .texts = texts};
    uint32_t *good = WEIR_TAKE(batch->arena, uint32_t, rows->count);
    WEIR_LIST(weir_reject) rejects = {0};
    count = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        if (reasons[row]) {
            weir_text text = weir_row_spell(batch->arena, &layout->schema, rows, row);
            WEIR_PUSH(batch->arena, rejects, (weir_reject){lines[row], reasons[row], text});
            continue;
        }
        good[count++] = row;
    }
    weir_batch *kept = weir_batch_gather(batch, good, count);
    for (size_t i = 0; i < count; i++) {
        lines[i] = lines[good[i]];
        texts[i] = texts[good[i]];
    }
    weir_batch_hold(kept, batch);
    weir_batch_release(&batch);
    return (weir_records){.batch = kept,
                          .lines = lines,
                          .texts = texts,
                          .rejects = rejects.items,
                          .reject_count = rejects.count};
}

weir_records weir_log_records(const weir_log_layout *layout, weir_batch *rows, size_t partition,
                              uint64_t first_line)
{
    const weir_input *input = layout->input;
    size_t count = rows->count, declared = input->schema.count;
    weir_batch *batch = weir_batch_derive(rows, layout->port->schema.count);
    uint64_t *lines = WEIR_TAKE(batch->arena, uint64_t, count);
    weir_text *texts = WEIR_TAKE(batch->arena, weir_text, count);
    const char **reasons = WEIR_NEW(batch->arena, const char *, count);
    bool spelled = input->is_table || input->timing.max_jump_ns;
    for (size_t row = 0; row < count; row++) {
        lines[row] = first_line + row;
        texts[row] =
            spelled ? weir_row_spell(batch->arena, &layout->schema, rows, row) : (weir_text){"", 0};
    }
    take_times(layout, rows, batch, reasons);
    for (size_t c = 0; c < batch->column_count; c++) {
        size_t field = layout->port->fields[c];
        if (field < declared)
            batch->columns[c] = rows->columns[layout->places[field]];
        else if (field == declared + WEIR_EXTRA_ORDER)
            batch->columns[c] = take_order(batch->arena, partition, lines, count);
        else if (field == declared + WEIR_EXTRA_OP)
            batch->columns[c] = take_ops(layout, rows, batch->arena, reasons);
        else
            batch->columns[c] = (weir_column){WEIR_STORE_TEXT, .texts = texts};
    }
    return sift(layout, rows, batch, lines, texts, reasons);
}
