/* node/state/tracking.h: a map as a part of an operator's state (part.h). Each entry is a record,
 * and counts as changed whenever it is put or touched. */
#pragma once
#include "node/state/map.h"
#include "node/state/part.h"

/* What a payload is saved as. */
typedef struct {
    void *context;
    /* Appends to `saving->value`, and returns the record's time. */
    weir_time (*save)(void *context, void *payload, weir_saving *saving);
    /* The payload is zeroed, unless another instance had the same key. */
    void (*load)(void *context, void *payload, weir_time time, weir_wire *value);
    bool ordered; /* they must be loaded in order of time */
} weir_payload_codec;

/* Like the next, it is for an empty map, and does nothing if `parts` is NULL. */
void weir_map_track(weir_map *self, weir_parts *parts, weir_payload_codec codec);

/* For a map of the rows of bags or ranks. Each of those lies `offset` bytes into a payload of
 * `groups`, or if that is NULL there is only the one, `alone`. */
typedef struct {
    weir_map *groups;
    size_t offset;
    void *alone;
    size_t edge;
    bool ranked;
    weir_payload_codec codec; /* for entries that are neither, but have owners in the same way */
} weir_rows_home;

void weir_map_track_rows(weir_map *self, weir_parts *parts, weir_rows_home home);

/* For map.c. In a tracked map, a hook stands before each entry. */
void weir_tracking_note(weir_map *map, weir_map_entry *entry);
void weir_tracking_drop(weir_map *map, weir_map_entry *entry);
void weir_tracking_sweep(weir_map *map);
