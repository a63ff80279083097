#include "tests/lib/tuples.h"

static const weir_field fields[] = {
    {"id", {.kind = WEIR_TYPE_BIGINT}},
    {"name", {.kind = WEIR_TYPE_TEXT}},
    {"level", {.kind = WEIR_TYPE_DOUBLE}},
    {"price", {.kind = WEIR_TYPE_DECIMAL, .precision = 38, .scale = 2}},
};
const weir_schema tuples_schema = {fields, WEIR_LENGTH(fields)};

uint64_t tuples_roll(uint64_t *state, uint64_t limit)
{
    uint64_t mixed = *state += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return (mixed ^ mixed >> 31) % limit;
}

static void fill(weir_batch *batch, size_t row, int64_t id)
{
    static const char letters[] = "the quick brown fox jumps over the lazy dog";
    weir_text name = {letters + id % 5, (size_t)(id % 31)};
    weir_batch_set(batch, 0, row, (weir_value){.integer = id});
    weir_batch_set(batch, 1, row, (weir_value){.text = name, .null = id % 7 == 3});
    weir_batch_set(batch, 2, row, (weir_value){.real = (double)id / 4, .null = id % 1000 == 9});
    weir_batch_set(batch, 3, row, (weir_value){.wide = -(weir_int128)id * INT64_MAX});
}

weir_batch *tuples_make(int64_t first, const weir_time *times, size_t count)
{
    weir_batch *batch = weir_batch_new(&tuples_schema, count);
    batch->count = count;
    for (size_t row = 0; row < count; row++) {
        batch->times[row] = times[row];
        fill(batch, row, first + (int64_t)row);
    }
    return batch;
}

bool tuples_intact(const weir_batch *batch)
{
    weir_batch *model = weir_batch_new(&tuples_schema, 1);
    bool same = true;
    for (size_t row = 0; row < batch->count; row++) {
        fill(model, 0, batch->columns[0].ints[row]);
        for (size_t c = 0; c < tuples_schema.count; c++)
            same &= weir_column_compare(&batch->columns[c], row, &model->columns[c], 0) == 0;
    }
    weir_batch_release(&model);
    return same;
}
