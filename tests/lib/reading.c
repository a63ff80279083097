#include "tests/lib/reading.h"

#include "tests/lib/unit.h"

bool reading_matches(const char *text, const char *pattern)
{
    for (; *pattern && *pattern != '*'; pattern++, text++)
        if (*text != *pattern)
            return false;
    if (!*pattern)
        return !*text;
    while (!reading_matches(text, pattern + 1))
        if (!*text || *text++ == '\n')
            return false;
    return true;
}

void reads_as(const weir_reader_setup *setup, weir_text bytes, const char *expected)
{
    size_t scale = bytes.size < 10000 ? 1 : 10007;
    const size_t chunks[] = {SIZE_MAX, scale, 7 * scale};
    weir_buffer got = {0};
    for (size_t i = 0; i < WEIR_LENGTH(chunks); i++) {
        records_transcribe(setup, bytes, chunks[i], &got);
        if (!reading_matches(got.bytes, expected))
            fail_msg("%s in pieces of %zu gave\n%.2000s\nnot\n%s", weir_quote(bytes).text,
                     chunks[i], got.bytes, expected);
    }
    weir_buffer_free(&got);
}

void reads_text(const char *statement, weir_text bytes, const char *expected)
{
    weir_arena *arena = weir_arena_new();
    weir_reader_setup setup = records_setup(arena, statement);
    reads_as(&setup, bytes, expected);
    weir_arena_destroy(&arena);
}

void append_repeated(weir_buffer *out, const char *before, const char *part, size_t times)
{
    weir_buffer_append(out, before, strlen(before));
    size_t size = strlen(part), total = size * times;
    char *at = memcpy(weir_buffer_reserve(out, total + size), part, size);
    for (size_t done = size; done < total; done *= 2)
        memcpy(at + done, at, WEIR_MIN(done, total - done));
    out->size += total;
}
