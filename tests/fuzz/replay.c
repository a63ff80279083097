/* The main of a fuzz target outside libFuzzer: it tries each file that is named, and some seeded
 * corruptions of it. That is quick and repeatable, and needs no build of its own. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "coordination/folder.h"
#include "tests/lib/tuples.h"

enum { TRIES = 3000, MOST_SEED_BYTES = 1 << 20 };

int LLVMFuzzerInitialize(int *argc, char ***argv) __attribute__((weak));
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Changes a byte, cuts a stretch out, or copies one over another. Returns the new size. */
static size_t corrupt(uint64_t *chance, uint8_t *bytes, size_t size)
{
    size_t at = tuples_roll(chance, size), other = tuples_roll(chance, size);
    size_t length = 1 + tuples_roll(chance, WEIR_MIN(size - WEIR_MAX(at, other), (size_t)16));
    switch (tuples_roll(chance, 3)) {
    case 0:
        bytes[at] = (uint8_t)tuples_roll(chance, 256);
        return size;
    case 1:
        memmove(bytes + at, bytes + at + length, size - at - length);
        return size - length;
    default:
        memmove(bytes + at, bytes + other, length);
        return size;
    }
}

static void try_corruptions(weir_text seed, int tries)
{
    uint64_t chance = seed.size;
    for (int try = 0; try < tries && seed.size > 0; try++) {
        uint8_t *bytes = memcpy(weir_alloc(seed.size), seed.bytes, seed.size);
        size_t size = seed.size;
        for (int changes = try ? 1 + try % 4 : 0; changes > 0 && size > 1; changes--)
            size = corrupt(&chance, bytes, size);
        bytes = weir_realloc(bytes, WEIR_MAX(size, (size_t)1)); /* so that reading past it shows */
        LLVMFuzzerTestOneInput(bytes, size);
        free(bytes);
    }
}

int main(int argc, char **argv)
{
    if (LLVMFuzzerInitialize)
        LLVMFuzzerInitialize(&argc, &argv);
    weir_arena *arena = weir_arena_new();
    weir_error err;
    bool ok = true;
    for (int i = 1; ok && i < argc; i++) {
        weir_text seed;
        if ((ok = weir_read_small_file(arena, argv[i], MOST_SEED_BYTES, &seed, &err)))
            try_corruptions(seed, 1 + TRIES / argc / (1 + (int)(seed.size >> 9)));
        else
            weir_error_print(&err, stderr);
    }
    weir_arena_destroy(&arena);
    printf("Done with %d seeds, and corruptions of each\n", argc - 1);
    return !ok;
}
