/* tests/lib/samples.h: made-up inputs of every kind that can be read, with some bad records. */
#pragma once
#include "core/buffer.h"
#include "core/types.h"

size_t samples_count(void);
/* Appends an input of one kind, and returns the statement that declares it. */
const char *samples_make(size_t kind, uint64_t *seed, size_t rows, weir_buffer *out);

/* Each appends one member. */
void samples_gzip(weir_text plain, weir_buffer *out);
void samples_zstd(weir_text plain, weir_buffer *out);
