/* Diaries, on a store that runs in the same loop with no sockets. */
#include "cascade/client/diary.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cascade/store/store.h"
#include "coordination/folder.h"
#include "core/disk.h"
#include "core/time.h"
#include "tests/lib/unit.h"

typedef struct {
    char folder[32];
    weir_transport *transport;
    weir_store *store;
    weir_diary *diary;
} bench;

static weir_error err;

static void start_store(bench *self)
{
    weir_store_destroy(&self->store);
    weir_store_options options = {.folder = self->folder, .segment_bytes = 100000};
    self->store = weir_store_open(self->transport, &options, &err);
    assert_non_null(self->store);
}

static int set_up(void **state)
{
    bench *self = *state = weir_alloc(sizeof *self);
    *self = (bench){.folder = "/tmp/weir-diary-XXXXXX"};
    assert_non_null(mkdtemp(self->folder));
    self->transport = weir_transport_new(&(weir_transport_options){.local = true}, &err);
    start_store(self);
    return 0;
}

static int tear_down(void **state)
{
    bench *self = *state;
    weir_diary_destroy(&self->diary);
    weir_store_destroy(&self->store);
    weir_transport_destroy(&self->transport);
    weir_folder_remove(self->folder, &err);
    free(self);
    return 0;
}

static bool turn(bench *self, weir_diary *diary)
{
    bool moved = false;
    if (!weir_diary_move(diary, &moved, &err))
        return false;
    moved |= weir_transport_poll(self->transport, weir_steady_time());
    assert_true(weir_store_move(self->store, &moved, &err));
    weir_time due = weir_transport_deadline_ns(self->transport);
    if (!moved)
        weir_sleep(&(struct pollfd){weir_store_fd(self->store), POLLIN, 0}, 1,
                   WEIR_MIN(due, weir_steady_time() + 10 * WEIR_MILLISECOND));
    return true;
}

#define AWAIT(self, condition)                                                \
    for (weir_time give_up = weir_steady_time() + WEIR_MINUTE; !(condition);) \
    assert_true(turn(self, (self)->diary) && weir_steady_time() < give_up)

static void open_diary(bench *self, uint64_t epoch, bool read_only)
{
    weir_diary_destroy(&self->diary);
    self->diary =
        weir_diary_new(self->transport, &(weir_diary_options){"g.#a", 1, epoch, read_only});
    assert_true(weir_diary_locate(self->diary, weir_transport_address(self->transport), &err));
    AWAIT(self, weir_diary_is_open(self->diary));
}

/* Its number decides what an entry holds: nothing, a little, or several frames. */
static weir_buffer entry_of(int64_t number)
{
    static const size_t sizes[] = {0, 1, 700, 128 << 10, 300001, 40};
    weir_buffer entry = {0};
    char *bytes = weir_buffer_reserve(&entry, sizes[number % 6] + 1);
    for (; entry.size < sizes[number % 6]; entry.size++)
        bytes[entry.size] = (char)((size_t)number + entry.size % 251);
    return entry;
}

static void append(bench *self, int64_t first, int64_t last)
{
    for (int64_t number = first; number <= last; number++) {
        weir_buffer entry = entry_of(number);
        assert_int_equal(weir_diary_append(self->diary, (weir_text){entry.bytes, entry.size}),
                         number);
        weir_buffer_free(&entry);
    }
}

/* Returns the first number. */
static int64_t read_through(bench *self, int64_t last)
{
    int64_t first = 0, next = 0;
    while (!weir_diary_is_read(self->diary)) {
        int64_t number;
        weir_text bytes;
        bool given;
        AWAIT(self, (given = weir_diary_read(self->diary, &number, &bytes)) ||
                        weir_diary_is_read(self->diary));
        if (!given)
            break;
        first = first ? first : (next = number);
        assert_int_equal(number, next++);
        weir_buffer entry = entry_of(number);
        assert_int_equal(bytes.size, entry.size);
        assert_memory_equal(bytes.bytes, entry.bytes, entry.size);
        weir_buffer_free(&entry);
    }
    assert_int_equal(next, last ? last + 1 : 0);
    return first;
}

static void a_successor_reads_what_was_durable_and_no_more(void **state)
{
    bench *self = *state;
    open_diary(self, 1, false);
    read_through(self, 0);
    append(self, 1, 20);
    assert_true(weir_diary_backlog(self->diary) > 300000);
    assert_true(turn(self, self->diary));
    start_store(self);
    AWAIT(self, weir_diary_durable(self->diary) == 20);
    assert_int_equal(weir_diary_backlog(self->diary), 0);

    start_store(self);
    open_diary(self, 2, false);
    append(self, 21, 25);
    AWAIT(self, weir_diary_durable(self->diary) == 25);
    assert_int_equal(read_through(self, 20), 1);
    open_diary(self, 0, true);
    assert_int_equal(read_through(self, 25), 1);
}

/* The entry's first piece says that all before it is durable, so no write is left to sync. */
static void a_log_opens_whose_torn_entry_vouched_for_all_the_rest(void **state)
{
    enum { TORN_AT = 200000 };
    bench *self = *state;
    open_diary(self, 1, false);
    append(self, 1, 2);
    AWAIT(self, weir_diary_durable(self->diary) == 2);
    weir_buffer large = entry_of(4);
    weir_diary_append(self->diary, weir_buffer_text(&large));
    weir_buffer_free(&large);
    char *segment = weir_format("%s/g.%%23a/0000000000000000.log", self->folder);
    struct stat file;
    AWAIT(self, stat(segment, &file) == 0 && file.st_size > TORN_AT);
    weir_diary_destroy(&self->diary);
    weir_store_destroy(&self->store);
    assert_int_equal(truncate(segment, TORN_AT), 0);
    free(segment);

    start_store(self);
    open_diary(self, 2, false);
    assert_int_equal(read_through(self, 2), 1);
    append(self, 3, 3);
    AWAIT(self, weir_diary_durable(self->diary) == 3);
}

static void a_later_writer_shuts_out_an_earlier(void **state)
{
    bench *self = *state;
    open_diary(self, 1, false);
    weir_diary *earlier = self->diary;
    self->diary = NULL;
    open_diary(self, 2, false);
    start_store(self);
    weir_diary_append(earlier, (weir_text){"late", 4});
    while (turn(self, earlier))
        assert_int_equal(weir_diary_durable(earlier), 0);
    assert_non_null(strstr(err.message, "epoch 2 has taken over"));
    weir_diary_destroy(&earlier);
}

static size_t count_segments(const bench *self)
{
    weir_arena *arena = weir_arena_new();
    weir_strings names;
    assert_true(
        weir_disk_list(weir_arena_format(arena, "%s/g.%%23a", self->folder), arena, &names, &err));
    weir_arena_destroy(&arena);
    return names.count;
}

static void what_is_released_leaves_the_disk(void **state)
{
    bench *self = *state;
    open_diary(self, 1, false);
    for (int64_t last = 6; last <= 120; last += 6) {
        append(self, last - 5, last);
        AWAIT(self, weir_diary_durable(self->diary) == last);
        weir_diary_release(self->diary, last - 8);
    }
    AWAIT(self, count_segments(self) <= 5);
    open_diary(self, 2, false);
    assert_in_range(read_through(self, 120), 100, 112);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_successor_reads_what_was_durable_and_no_more, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_log_opens_whose_torn_entry_vouched_for_all_the_rest,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_later_writer_shuts_out_an_earlier, set_up, tear_down),
        cmocka_unit_test_setup_teardown(what_is_released_leaves_the_disk, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
