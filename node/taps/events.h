/* node/taps/events.h: a queue of a tap's events, which owns their names and batches. Zeroed, it
 * is empty. It may be handed to another thread. */
#pragma once
#include "node/taps/tap.h"

typedef struct {
    weir_buffer items;
    size_t taken;
    size_t bytes; /* roughly, of all that has been pushed since it was last empty */
} weir_events;

void weir_events_free(weir_events *self);
bool weir_events_are_empty(const weir_events *self);

/* Copies the name, and takes the batch. */
void weir_events_push(weir_events *self, weir_tap_event event);
void weir_events_push_records(weir_events *self, uint32_t partition, weir_records records);
/* Pushes records that are only this reject, which is copied. */
void weir_events_push_reject(weir_events *self, uint32_t partition, const weir_schema *schema,
                             weir_reject reject);
/* Returns false if there is none. The caller frees the name, and releases the batch. */
bool weir_events_pop(weir_events *self, weir_tap_event *out);
