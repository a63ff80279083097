/* Batches with packed integers. */
#include "cascade/wire.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { NARROW, WIDE };
static const weir_field fields[] = {
    [NARROW] = {"narrow", {.kind = WEIR_TYPE_BIGINT}}, [WIDE] = {"wide", {WEIR_TYPE_DECIMAL, 38}}};
static const weir_schema schema = {fields, WEIR_LENGTH(fields)};

/* As docs/protocol.md describes it: 16 times from 1,000, in steps of 8. These bytes never change.
 */
static const char stored[] = "\x10\xc4\x19\xe8\3\0\0\0\0\0\0\3"
                             "\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16\17\xc4\0\0";
enum { STORED_BYTES = sizeof stored - 1, STORED_SHIFT_AT = 11 };

static void a_stored_batch_keeps_its_meaning(void **state)
{
    (void)state;
    weir_batch *batch = weir_wire_get_batch(&(weir_wire){.bytes = stored, .size = STORED_BYTES});
    assert_true(batch->count == 16 && batch->times[0] == 1000 && batch->times[15] == 1120);
    weir_buffer again = {0};
    weir_wire_put_packed_batch(&again, batch);
    assert_int_equal(again.size, STORED_BYTES);
    assert_memory_equal(again.bytes, stored, STORED_BYTES);
    weir_buffer_free(&again);
    weir_batch_release(&batch);
}

static void assert_refused(size_t at, char byte, size_t size)
{
    static char bytes[2 << 20];
    memcpy(bytes, stored, STORED_BYTES);
    bytes[at] = byte;
    weir_wire in = {.bytes = bytes, .size = size};
    assert_null(weir_wire_get_batch(&in));
    assert_contains(in.fault, "does not fit its rows");
}

static void damaged_and_huge_ones_are_refused(void **state)
{
    (void)state;
    assert_refused(0, 17, STORED_BYTES);
    assert_refused(STORED_SHIFT_AT, 64, STORED_BYTES);
    assert_refused(0, stored[0], 2 << 20);
}

/* Offsets of either sign, on and beside the edges of each width, from anywhere in the range. */
static weir_batch *invent(uint64_t *chance)
{
    size_t count = 1 + tuples_roll(chance, 40);
    weir_batch *batch = weir_batch_new(&schema, count);
    const uint64_t firsts[] = {0, INT64_MAX, (uint64_t)INT64_MIN, tuples_roll(chance, INT64_MAX)};
    uint64_t first = firsts[tuples_roll(chance, WEIR_LENGTH(firsts))];
    uint64_t edge = UINT64_C(1) << ((8 << tuples_roll(chance, 4)) - 1),
             shift = tuples_roll(chance, 2) * tuples_roll(chance, 64);
    const uint64_t offsets[] = {0, 1, edge - 1, -edge, edge, -edge - 1};
    size_t kinds = 1 + tuples_roll(chance, WEIR_LENGTH(offsets));
    for (size_t row = 0; row < count; row++) {
        int64_t value = (int64_t)(first + (offsets[row ? tuples_roll(chance, kinds) : 0] << shift));
        batch->times[row] = (weir_time)row;
        batch->columns[NARROW].ints[row] = value;
        batch->columns[WIDE].wides[row] =
            value + ((weir_int128)(tuples_roll(chance, 100) == 0) << 64);
    }
    batch->count = count;
    batch->weights = tuples_roll(chance, 2) ? batch->columns[NARROW].ints : NULL;
    return batch;
}

static weir_buffer plain_bytes(const weir_batch *batch)
{
    weir_buffer bytes = {0};
    weir_wire_put_batch(&bytes, batch);
    return bytes;
}

static void any_integers_come_back(void **state)
{
    (void)state;
    size_t halved = 0;
    for (uint64_t seed = 1; seed <= 5000; seed++) {
        weir_batch *batch = invent(&(uint64_t){seed});
        weir_buffer packed = {0}, plain = plain_bytes(batch);
        weir_wire_put_packed_batch(&packed, batch);
        weir_batch *back =
            weir_wire_get_batch(&(weir_wire){.bytes = packed.bytes, .size = packed.size});
        assert_non_null(back);
        weir_buffer again = plain_bytes(back);
        assert_true(packed.size <= plain.size && again.size == plain.size);
        assert_memory_equal(again.bytes, plain.bytes, plain.size);
        halved += 2 * packed.size < plain.size;
        weir_buffer_free(&packed);
        weir_buffer_free(&plain);
        weir_buffer_free(&again);
        weir_batch_release(&back);
        weir_batch_release(&batch);
    }
    assert_true(halved > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_batch_keeps_its_meaning),
        cmocka_unit_test(damaged_and_huge_ones_are_refused),
        cmocka_unit_test(any_integers_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
