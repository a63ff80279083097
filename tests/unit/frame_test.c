/* The bytes of frames. */
#include <stdlib.h>

#include "cascade/deed.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

static weir_error err;

#define BYTES(literal) ((weir_text){literal, sizeof(literal) - 1})

/* Version 1, as docs/protocol.md describes it. These bytes never change. */
static const char stored_data[] = "\x02\x05\xcf\x7f\xff\xff\xff\xff\xff\xff\xff\x02"
                                  "\xc4\x10\4\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0"
                                  "\xc4\x10\1\0\0\0\0\0\0\0\xff\xff\xff\xff\xff\xff\xff\xff"
                                  "\x01\x03\xc4\x02\0\1"
                                  "\xc4\x0a\2\0\0\0\0\0\0\0hi";
static const char stored_greeting[] =
    "\x00\x01\x01\xa1"
    "c\xa3g.s\x03\x04\xff\x00\x01\x01\xa1x\x07\x0a\x02\x00\xa0\xa0";

/* Checks that the bytes also come back from what they decode to. */
static weir_frame decode(weir_arena *arena, weir_text bytes)
{
    weir_frame frame;
    if (!weir_frame_decode(arena, bytes.bytes, bytes.size, &frame, &err))
        fail_msg("%s", err.message);
    weir_buffer again = {0};
    weir_frame_encode(&frame, &again);
    assert_int_equal(again.size, bytes.size);
    assert_memory_equal(again.bytes, bytes.bytes, bytes.size);
    weir_buffer_free(&again);
    return frame;
}

static void stored_frames_keep_their_meaning(void **state)
{
    weir_frame frame = decode(*state, BYTES(stored_data));
    const weir_batch *batch = frame.data.batch;
    assert_true(frame.data.progress.through == 5 && frame.data.progress.end == WEIR_TIME_MAX);
    assert_true(batch->count == 2 && batch->times[0] == 4 && batch->weights[1] == -1);
    assert_int_equal(weir_text_compare(batch->columns[0].texts[0], BYTES("hi")), 0);
    assert_true(weir_column_is_null(&batch->columns[0], 1));
    weir_frame_release(&frame);

    weir_greeting greeting = decode(*state, BYTES(stored_greeting)).greeting;
    assert_string_equal(greeting.stream, "g.s");
    assert_true(greeting.role == WEIR_ROLE_SEND && greeting.epoch == 3 &&
                greeting.incarnation == 4 && greeting.after == -1);
    assert_string_equal(weir_type_name(greeting.schema.fields[0].type).text, "DECIMAL(10, 2)");
}

static void every_storage_and_no_columns_come_back(void **state)
{
    static const weir_time times[300] = {WEIR_TIME_STATIC};
    weir_batch *full = tuples_make(0, times, WEIR_LENGTH(times));
    weir_batch *batches[] = {full, weir_batch_derive(full, 0)};
    for (size_t i = 0; i < WEIR_LENGTH(batches); i++) {
        weir_buffer bytes = {0};
        weir_frame_encode(&(weir_frame){WEIR_FRAME_DATA, .data.batch = batches[i]}, &bytes);
        weir_frame frame = decode(*state, (weir_text){bytes.bytes, bytes.size});
        assert_int_equal(frame.data.batch->count, WEIR_LENGTH(times));
        assert_int_equal(weir_frame_cost(frame.data.batch), weir_frame_cost(batches[i]));
        assert_true(i == 1 ? frame.data.batch->column_count == 0 : tuples_intact(frame.data.batch));
        weir_frame_release(&frame);
        weir_buffer_free(&bytes);
        weir_batch_release(&batches[i]);
    }
}

/* The copy has no bytes to spare, so a sanitizer sees any read past its end. */
static void refused(weir_arena *arena, weir_text bytes, size_t at, char byte, const char *why)
{
    char *copy = memcpy(weir_alloc(bytes.size), bytes.bytes, bytes.size);
    if (at < bytes.size)
        copy[at] = byte;
    assert_false(weir_frame_decode(arena, copy, bytes.size, &(weir_frame){0}, &err));
    assert_contains(err.message, why);
    free(copy);
}

static void damaged_frames_are_refused(void **state)
{
    for (size_t size = 0; size < sizeof stored_data - 1; size++)
        refused(*state, (weir_text){stored_data, size}, SIZE_MAX, 0, "cannot be read");
    refused(*state, (weir_text){stored_data, sizeof stored_data}, SIZE_MAX, 0, "bytes to spare");
    refused(*state, BYTES(stored_data), 0, 9, "out of range");
    refused(*state, BYTES(stored_data), 11, 3, "does not fit its rows");
    refused(*state, BYTES(stored_data), 14, 6, "not in time order");
    refused(*state, BYTES(stored_data), 49, 4, "out of range");
    refused(*state, BYTES(stored_data), 53, 2, "NULL flag");
    refused(*state, BYTES(stored_data), 59, 0x7f, "do not add up");
    refused(*state, BYTES(stored_greeting), 1, 2, "another version");
    refused(*state, BYTES(stored_greeting), 4, 0, "holds a NUL");
    refused(*state, BYTES("\x02\xdd\xff\xff\xff\xff"), SIZE_MAX, 0, "an array or a map");
}

static void a_row_too_large_for_a_frame_is_refused(void **state)
{
    (void)state;
    weir_batch *batch = tuples_make(0, (weir_time[]){1, 2}, 2);
    batch->columns[1].texts[1].size = WEIR_MOST_FRAME_BYTES;
    size_t count;
    assert_true(weir_frame_measure(batch, 0, &count, &err));
    assert_int_equal(count, 1);
    assert_false(weir_frame_measure(batch, 1, &count, &err));
    assert_contains(err.message, "too large to send");
    weir_batch_release(&batch);
}

static void published_values_must_fit_their_types(void **state)
{
    (void)state;
    weir_field fields[] = {{"n", WEIR_TYPE(TINYINT)}, {"s", {WEIR_TYPE_TEXT, .length = 2}}};
    weir_schema schema = {fields, 2};
    static const struct {
        int64_t number;
        const char *text;
        bool fits;
    } cases[] = {{-128, "ab", true}, {127, "\u00e9\u00e9", true}, {128, "", false},
                 {-129, "", false},  {0, "abc", false},           {0, "\xc3", false}};
    weir_batch *batch = weir_batch_new(&schema, 2);
    batch->count = 2;
    weir_batch_set(batch, 0, 0, (weir_value){.null = true});
    weir_batch_set(batch, 1, 0, (weir_value){.null = true});
    for (size_t i = 0; i < WEIR_LENGTH(cases); i++) {
        weir_batch_set(batch, 0, 1, (weir_value){.integer = cases[i].number});
        weir_batch_set(batch, 1, 1, (weir_value){.text = {cases[i].text, strlen(cases[i].text)}});
        assert_int_equal(weir_deed_check_values(batch, &schema, &err), cases[i].fits);
    }
    assert_contains(err.message, "of tuple 2");
    weir_batch_release(&batch);
}

int main(void)
{
    weir_arena *arena = weir_arena_new();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(stored_frames_keep_their_meaning, arena),
        cmocka_unit_test_prestate(every_storage_and_no_columns_come_back, arena),
        cmocka_unit_test_prestate(damaged_frames_are_refused, arena),
        cmocka_unit_test(a_row_too_large_for_a_frame_is_refused),
        cmocka_unit_test(published_values_must_fit_their_types),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    weir_arena_destroy(&arena);
    return failures;
}
