/* tests/lib/tuples.h: seeded chance, and made-up tuples for the tests of links and logs. */
#pragma once
#include "core/batch.h"

/* The next number below `limit`. Any state is a good seed. */
uint64_t tuples_roll(uint64_t *state, uint64_t limit);

/* (id BIGINT, name VARCHAR, level DOUBLE, price DECIMAL), of which the last three follow from `id`
 * and are sometimes NULL. */
extern const weir_schema tuples_schema;

/* The tuples with ids from `first` on, at the given times. */
weir_batch *tuples_make(int64_t first, const weir_time *times, size_t count);
/* Whether every row's columns are those that its id gives. */
bool tuples_intact(const weir_batch *batch);
