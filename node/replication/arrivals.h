/* node/replication/arrivals.h: the keys that one transaction has inserted, by their hashes. Its
 * memory is bounded, so it may come to answer that it has them all. It belongs to one thread. */
#pragma once
#include "core/base.h"

/* Zeroed, it is empty. */
typedef struct {
    uint64_t *slots;
    size_t count, capacity;
    bool lost_track;
} weir_arrivals;

void weir_arrivals_add(weir_arrivals *self, uint64_t hash);
bool weir_arrivals_may_have(const weir_arrivals *self, uint64_t hash);
/* Frees its memory too. */
void weir_arrivals_clear(weir_arrivals *self);
