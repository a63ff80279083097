/* node/replication/binding.h: how a track's columns lie in the rows that the source now sends. */
#pragma once
#include "node/replication/position.h"

typedef struct {
    weir_track *track;
    const size_t *places; /* for each of its columns, or NULL until it has had a change */
    bool keyed;
} weir_binding;

/* Fails, and says how, unless the relation is the track's table with at most some columns added. */
bool weir_binding_check(const weir_track *track, const weir_pg_relation *relation, weir_error *err);
/* Finds the places, in a relation that has passed that check. */
void weir_binding_fit(weir_binding *self, weir_arena *arena, const weir_pg_relation *relation);

bool weir_binding_changes_key(const weir_binding *self, weir_pg_tuple old_row,
                              weir_pg_tuple new_row);
/* Of the table and the row's key. Keys that are equal have the same. */
uint64_t weir_binding_hash_key(const weir_binding *self, weir_pg_tuple row);
bool weir_binding_is_whole(const weir_binding *self, weir_pg_tuple row);
/* Replaces what the buffer holds with a row of the change stream. */
weir_text weir_binding_spell(const weir_binding *self, weir_pg_tuple row, bool key_only,
                             weir_buffer *out);
