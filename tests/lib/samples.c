#include "tests/lib/samples.h"

#include <string.h>

#include "tests/lib/tuples.h"

typedef enum { PLAIN, UTF16 } wrapping;

/* An input is its head, then rows that are picked at random, then its foot. */
typedef struct {
    const char *statement, *head, *foot;
    const char *const *rows; /* ends with NULL */
    wrapping wrapping;
} sample;

#define STREAM "REGISTER STREAM s (a VARCHAR, b DOUBLE)"

static const char *const csv[] = {"x;1,5\n", "y;1.234\r\n", "\"two\nlines\";2\r",
                                  "\n",      "\"open;3\n",  "z;7\n",
                                  "short\n", "w;2.5\n",     NULL};

static const sample samples[] = {
    {STREAM ";", "\xef\xbb\xbfTitle\n\na;b\n", "last;1", csv, PLAIN},
    {STREAM ";", "first;1\n", "", csv, PLAIN},
    {STREAM ";", "a;b\n", "last;1", csv, UTF16},
};

size_t samples_count(void)
{
    return WEIR_LENGTH(samples);
}

static void wrap(wrapping how, const weir_buffer *plain, weir_buffer *out)
{
    if (how == PLAIN) {
        weir_buffer_append(out, plain->bytes, plain->size);
        return;
    }
    weir_buffer_append(out, "\xff\xfe", 2);
    for (size_t i = 0; i < plain->size; i++)
        weir_buffer_append(out, (char[]){plain->bytes[i], 0}, 2);
}

const char *samples_make(size_t kind, uint64_t *seed, size_t rows, weir_buffer *out)
{
    const sample *self = &samples[kind];
    size_t choices = 0;
    while (self->rows[choices])
        choices++;
    weir_buffer plain = {0};
    weir_buffer_print(&plain, "%s", self->head);
    for (size_t row = 0; row < rows; row++)
        weir_buffer_print(&plain, "%s", self->rows[tuples_roll(seed, choices)]);
    weir_buffer_print(&plain, "%s", self->foot);
    wrap(self->wrapping, &plain, out);
    weir_buffer_free(&plain);
    return self->statement;
}
