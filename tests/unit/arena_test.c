/* Arenas that recycle their memory, which no other test under the sanitizers does. */
#include "core/arena.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { ARENAS = 8, PIECES = 4 };

typedef struct {
    weir_arena *arena;
    struct {
        char *bytes;
        size_t size;
    } pieces[PIECES];
} holder;

static void fill(holder *self, char mark, uint64_t *chance)
{
    self->arena = weir_arena_new();
    for (size_t p = 0; p < PIECES; p++) {
        size_t size = 1 + tuples_roll(chance, UINT64_C(1) << tuples_roll(chance, 19));
        self->pieces[p].bytes = memset(weir_arena_take(self->arena, size), mark, size);
        self->pieces[p].size = size;
    }
}

static void check_and_free(holder *self, char mark)
{
    for (size_t p = 0; p < PIECES; p++) {
        const char *bytes = self->pieces[p].bytes;
        assert_true(bytes[0] == mark && memcmp(bytes, bytes + 1, self->pieces[p].size - 1) == 0);
    }
    weir_arena_destroy(&self->arena);
}

/* The first arenas are made before recycling starts, and so have blocks of odd sizes. */
static void no_two_arenas_share_a_byte(void **state)
{
    (void)state;
    holder all[ARENAS];
    uint64_t chance = 1;
    for (size_t a = 0; a < ARENAS; a++)
        fill(&all[a], (char)a, &chance);
    weir_arena_recycle();
    for (size_t turn = 0; turn < 3000; turn++) {
        size_t a = tuples_roll(&chance, ARENAS);
        check_and_free(&all[a], (char)a);
        fill(&all[a], (char)a, &chance);
    }
    for (size_t a = 0; a < ARENAS; a++)
        check_and_free(&all[a], (char)a);
}

static uintptr_t address_of(size_t size)
{
    weir_arena *arena = weir_arena_new();
    uintptr_t address = (uintptr_t)weir_arena_take(arena, size);
    weir_arena_destroy(&arena);
    return address;
}

static void the_last_block_freed_serves_a_like_size(void **state)
{
    (void)state;
    weir_arena_recycle();
    uintptr_t first = address_of(16000);
    assert_int_equal(address_of(16384), first);
    assert_int_not_equal(address_of(16385), first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_two_arenas_share_a_byte),
        cmocka_unit_test(the_last_block_freed_serves_a_like_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
