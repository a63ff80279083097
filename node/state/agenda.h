/* node/state/agenda.h: keys that each fall due at some time, and are then gone. No time that is set
 * may be earlier than one set before. */
#pragma once
#include "node/state/list.h"
#include "node/state/tracking.h"

/* How each payload starts. */
typedef struct {
    weir_hook hook;
    weir_time due;
    bool listed; /* it has been given a time */
} weir_agenda_item;

typedef struct {
    weir_map keys;
    weir_list by_due;
} weir_agenda;

/* For tracking `keys`. It saves only the time. */
weir_payload_codec weir_agenda_codec(weir_agenda *self);

/* For a loop over `count` items that were put in `keys` all at once: the one in place `row`, or a
 * new one for its key if that has gone since. One that is not listed must be given a time. */
weir_agenda_item *weir_agenda_next(weir_agenda *self, void *const *items, size_t row, size_t count);
void weir_agenda_set(weir_agenda *self, weir_agenda_item *item, weir_time due);
/* Removes the first item if it is due by then, or returns NULL. It can be read until the sweep. */
weir_agenda_item *weir_agenda_take(weir_agenda *self, weir_time through);
