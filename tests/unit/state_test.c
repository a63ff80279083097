/* The stored form of rows, and the containers of state against plain arrays, on seeded inputs. */
#include <math.h>

#include "node/state/bag.h"
#include "node/state/queue.h"
#include "node/state/ranks.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { VALUES = 300, STEPS = 20000 };

typedef struct {
    weir_budget budget;
    weir_pool *pool;
    weir_arena *arena;
    weir_text *keys; /* of the integers below VALUES */
    uint64_t chance;
} rig;

static int set_up(void **state)
{
    weir_arena *arena = weir_arena_new();
    rig *self = *state = WEIR_NEW(arena, rig, 1);
    weir_column numbers = weir_column_new(arena, WEIR_STORE_INT, VALUES);
    for (int64_t i = 0; i < VALUES; i++)
        numbers.ints[i] = i;
    self->arena = arena;
    self->pool = weir_pool_new(&self->budget);
    self->keys = weir_key_encode(arena, &numbers, NULL, 1, VALUES);
    return 0;
}

static int tear_down(void **state)
{
    rig *self = *state;
    weir_pool_destroy(&self->pool);
    bool balanced = self->budget.used_bytes == 0;
    weir_arena *arena = self->arena;
    weir_arena_destroy(&arena);
    return balanced ? 0 : -1;
}

static int64_t number_in(rig *self, weir_text key)
{
    return weir_key_value(self->arena, WEIR_STORE_INT, false, key).integer;
}

static void check_order_and_return(rig *self, weir_column column, size_t count)
{
    for (int pass = 0; pass < 2; pass++) {
        bool descending = pass;
        weir_text *keys = weir_key_encode(self->arena, &column, &descending, 1, count);
        for (size_t a = 0; a < count; a++)
            for (size_t b = 0; b < count; b++)
                assert_int_equal(weir_text_compare(keys[a], keys[b]),
                                 weir_column_compare(&column, a, &column, b) *
                                     (descending ? -1 : 1));
        weir_column back = weir_key_decode(self->arena, column.storage, descending, keys, count);
        for (size_t a = 0; a < count; a++) {
            assert_int_equal(weir_column_compare(&column, a, &back, a), 0);
            assert_int_equal(keys[a].size, 0);
        }
    }
}

static void keys_sort_as_their_values_do_and_read_back(void **state)
{
    uint8_t nulls[8] = {1};
    weir_int128 huge = (weir_int128)1 << 100;
    int64_t ints[] = {0, INT64_MIN, -256, -1, 0, 1, 256, INT64_MAX};
    double doubles[] = {0, -INFINITY, -1e-300, -0.0, 0.0, INFINITY, NAN, -NAN};
    weir_int128 wides[] = {0, -huge, -huge + 1, -1, 0, 1, UINT64_MAX, huge};
    weir_text texts[] = {{"", 0},  {"", 0},     {"\0", 1},    {"\0\0", 2},
                         {"a", 1}, {"a\0b", 3}, {"a\xff", 2}, {"\xff", 1}};
    check_order_and_return(*state, (weir_column){WEIR_STORE_INT, .ints = ints, .nulls = NULL}, 8);
    check_order_and_return(*state, (weir_column){WEIR_STORE_INT, .ints = ints, .nulls = nulls}, 8);
    check_order_and_return(*state,
                           (weir_column){WEIR_STORE_DOUBLE, .doubles = doubles, .nulls = nulls}, 8);
    check_order_and_return(*state, (weir_column){WEIR_STORE_WIDE, .wides = wides, .nulls = nulls},
                           8);
    check_order_and_return(*state, (weir_column){WEIR_STORE_TEXT, .texts = texts, .nulls = nulls},
                           8);
}

static void text_of_any_size_is_escaped_wherever_it_has_a_zero(void **state)
{
    enum { LONGEST = 40 };
    rig *self = *state;
    for (size_t size = 1; size <= LONGEST; size++) {
        weir_text texts[LONGEST + 1];
        for (size_t zero = 0; zero <= size; zero++) {
            char *bytes = weir_arena_take(self->arena, size + 1);
            for (size_t at = 0; at < size; at++)
                bytes[at] = (char)(1 + tuples_roll(&self->chance, 255));
            bytes[zero] = 0;
            texts[zero] = (weir_text){bytes, size};
        }
        weir_column column = {WEIR_STORE_TEXT, .texts = texts};
        const weir_text *keys = weir_key_encode(self->arena, &column, NULL, 1, size + 1);
        for (size_t zero = 0; zero <= size; zero++)
            assert_int_equal(keys[zero].size, 1 + size + (zero < size) + 2);
        check_order_and_return(self, column, size + 1);
    }
}

static void the_stored_form_of_a_row_never_changes(void **state)
{
    static const char expected[] = "\1\x80\0\0\0\0\0\1\2"
                                   "\1\xbf\xf0\0\0\0\0\0\0"
                                   "\1a\0\xff\0\0"
                                   "\0";
    const rig *self = *state;
    weir_column columns[] = {{WEIR_STORE_INT, .ints = (int64_t[]){258}},
                             {WEIR_STORE_DOUBLE, .doubles = (double[]){1}},
                             {WEIR_STORE_TEXT, .texts = (weir_text[]){{"a\0", 2}}},
                             {WEIR_STORE_INT, .ints = (int64_t[]){7}, .nulls = (uint8_t[]){1}}};
    weir_text key = weir_key_encode(self->arena, columns, NULL, 4, 1)[0];
    assert_int_equal(key.size, sizeof expected - 1);
    assert_memory_equal(key.bytes, expected, key.size);
    assert_memory_equal(weir_key_encode(self->arena, columns, NULL, 1, 1)[0].bytes, expected, 9);
}

static void a_map_finds_what_was_put_under_each_owner_despite_collisions(void **state)
{
    rig *self = *state;
    void *model[2][VALUES] = {0};
    weir_map map;
    weir_map_init(&map, self->pool, sizeof(int64_t));
    for (size_t step = 0; step < STEPS; step++) {
        uint64_t owner = tuples_roll(&self->chance, 2), value = tuples_roll(&self->chance, VALUES);
        uint64_t hash = UINT64_MAX - value % 40; /* Long runs, which wrap around the table's end. */
        void **known = &model[owner][value];
        assert_ptr_equal(weir_map_find(&map, owner, self->keys[value], hash), *known);
        if (*known) {
            weir_map_remove(&map, *known);
            assert_int_equal(number_in(self, weir_map_key(&map, *known)), value);
            weir_map_sweep(&map);
            *known = NULL;
        } else {
            *known = weir_map_put(&map, owner, self->keys[value], hash);
            assert_int_equal(*(int64_t *)*known, 0);
            *(int64_t *)*known = 1;
        }
    }
}

/* The payloads of a map, oldest first. Each holds the hash of its key. */
typedef WEIR_LIST(void *) payload_list;

static void check_search(rig *self, weir_map *map, uint64_t owner, weir_keys sought,
                         weir_keys spelt, payload_list *all)
{
    void **found = weir_map_find_all(map, self->arena, sought);
    for (size_t i = 0; i < spelt.count; i++)
        assert_ptr_equal(found[i], weir_map_find(map, 0, spelt.texts[i], spelt.hashes[i]));

    void **fresh = WEIR_NEW(self->arena, void *, spelt.count);
    weir_map_put_owned(map, owner, sought, found, fresh);
    for (size_t i = 0; i < spelt.count; i++) {
        assert_ptr_equal(found[i], weir_map_find(map, owner, spelt.texts[i], spelt.hashes[i]));
        if (*(uint64_t *)found[i] == 0) {
            assert_ptr_equal(found[i], *fresh++);
            *(uint64_t *)found[i] = spelt.hashes[i];
            WEIR_PUSH(self->arena, *all, found[i]);
        }
    }
    assert_int_equal(map->count, all->count);
}

static void remove_oldest(weir_map *map, payload_list *all, size_t count)
{
    weir_map_remove_first(map, all->items, count);
    weir_map_sweep(map);
    all->count -= count;
    memmove(all->items, all->items + count, all->count * sizeof(void *));
    size_t seen = 0;
    for (size_t at = 0; weir_map_next(map, &at);)
        seen++;
    assert_int_equal(seen, all->count);
    for (void **kept = all->items; kept < all->items + all->count; kept++)
        assert_ptr_equal(*kept, weir_map_find(map, weir_map_owner(*kept), weir_map_key(map, *kept),
                                              *(uint64_t *)*kept));
}

static void many_keys_at_once_find_what_each_would_alone(void **state)
{
    enum { ROWS = 300 };
    rig *self = *state;
    weir_map map;
    weir_map_init(&map, self->pool, sizeof(int64_t));
    payload_list all = {0};
    for (size_t round = 0; round < 60; round++) {
        weir_text texts[ROWS];
        uint64_t hashes[ROWS];
        for (size_t i = 0; i < ROWS; i++) {
            uint64_t value = tuples_roll(&self->chance, VALUES);
            texts[i] = self->keys[value];
            hashes[i] = UINT64_MAX - value % 100; /* Three keys to a hash, in one long run. */
        }
        weir_keys keys = {ROWS, texts, hashes, NULL};
        check_search(self, &map, round % 2, keys, keys, &all);
        remove_oldest(&map, &all, tuples_roll(&self->chance, map.count + 1));
    }
}

/* So many that the map is large, and that some keys share the part of their hash that it keeps. */
static void integers_find_what_their_keys_would(void **state)
{
    enum { ROWS = 3000, ROUNDS = 70 };
    rig *self = *state;
    weir_map map;
    weir_map_init(&map, self->pool, sizeof(int64_t));
    payload_list all = {0};
    weir_batch *batch =
        weir_batch_new(&(weir_schema){&(weir_field){"n", WEIR_TYPE(BIGINT)}, 1}, ROWS);
    batch->count = ROWS;
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < ROWS; i++) {
            uint64_t value = tuples_roll(&self->chance, 20 << round / 4);
            batch->columns->ints[i] = (int64_t)(round % 3 ? value : -value << round % 64);
        }
        weir_keys spelt = weir_keys_of(self->arena, batch, NULL, 1);
        assert_memory_equal(weir_key_hashes(self->arena, batch, (uint32_t[]){0}, 1), spelt.hashes,
                            ROWS * sizeof(uint64_t));
        check_search(self, &map, round == ROUNDS - 1, weir_keys_to_seek(self->arena, batch, 1),
                     spelt, &all);
    }
    assert_true(map.count > 20000);
    remove_oldest(&map, &all, map.count / 10);
    remove_oldest(&map, &all, map.count - 100);
    weir_batch_release(&batch);
}

static void a_bag_counts_copies_as_it_grows_and_empties(void **state)
{
    rig *self = *state;
    weir_map rows;
    weir_bag bag = {0};
    weir_map_init(&rows, self->pool, sizeof(weir_bag_row));
    for (uint64_t spread = 1; spread < 12; spread++) {
        int64_t model[VALUES] = {0}, total = 0;
        for (size_t step = 0; step < STEPS / 20; step++) {
            uint64_t value = tuples_roll(&self->chance, spread);
            int64_t weight = model[value] && tuples_roll(&self->chance, 2) ? -model[value]
                             : tuples_roll(&self->chance, 4)               ? 2
                                                                           : -1;
            model[value] += weight;
            total += weight;
            assert_int_equal(weir_bag_add(&bag, &rows, self->keys[value], weight), model[value]);
            int64_t listed = 0;
            WEIR_BAG_EACH (row, &bag) {
                assert_int_equal(row->weight, model[number_in(self, weir_map_key(&rows, row))]);
                listed += row->weight;
            }
            assert_true(listed == total && bag.weight == total);
        }
        weir_bag_clear(&bag, &rows);
        assert_int_equal(rows.count, 0);
    }
}

static void ranks_know_the_kth_row(void **state)
{
    rig *self = *state;
    int64_t model[VALUES] = {0};
    weir_map rows;
    weir_ranks ranks = {0};
    weir_map_init(&rows, self->pool, sizeof(weir_rank));
    for (size_t step = 0; step < STEPS; step++) {
        uint64_t value = tuples_roll(&self->chance, VALUES);
        int64_t weight = model[value] > 0 && tuples_roll(&self->chance, 3) ? -1 : 1;
        model[value] += weight;
        weir_ranks_add(&ranks, &rows, self->keys[value], weir_key_hash(self->keys[value]), weight);
        weir_map_sweep(&rows);
        if (ranks.weight == 0 || step % 5 != 0)
            continue;
        int64_t k = 1 + (int64_t)tuples_roll(&self->chance, (uint64_t)ranks.weight), kth = 0;
        while (weir_ranks_balance(&ranks, &rows, k))
            continue;
        for (int64_t seen = model[0]; seen < k;)
            seen += model[++kth];
        assert_int_equal(number_in(self, weir_map_key(&rows, weir_ranks_last_leader(&ranks))), kth);
    }
}

static void queues_know_the_oldest_row_and_give_their_memory_back(void **state)
{
    rig *self = *state;
    weir_queues store = {.pool = self->pool};
    weir_queue queues[3] = {0};
    size_t size_after_first_round = 0;
    for (size_t round = 0; round < 10; round++) {
        for (size_t i = 0; i < VALUES; i++)
            weir_queue_push(&queues[tuples_roll(&self->chance, 3)], &store, (weir_time)i,
                            self->keys[i]);
        for (size_t i = 0; i < VALUES; i++) {
            assert_int_equal(weir_queues_oldest(&store)->time, i);
            assert_int_equal(
                number_in(self, weir_queue_pop(weir_queues_oldest(&store)->queue, &store)), i);
        }
        assert_null(weir_queues_oldest(&store));
        weir_queues_sweep(&store);
        size_after_first_round = round ? size_after_first_round : weir_pool_size(self->pool);
    }
    assert_int_equal(weir_pool_size(self->pool), size_after_first_round);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
        TEST(keys_sort_as_their_values_do_and_read_back),
        TEST(text_of_any_size_is_escaped_wherever_it_has_a_zero),
        TEST(the_stored_form_of_a_row_never_changes),
        TEST(a_map_finds_what_was_put_under_each_owner_despite_collisions),
        TEST(many_keys_at_once_find_what_each_would_alone),
        TEST(integers_find_what_their_keys_would),
        TEST(a_bag_counts_copies_as_it_grows_and_empties),
        TEST(ranks_know_the_kth_row),
        TEST(queues_know_the_oldest_row_and_give_their_memory_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
