#include "node/state/agenda.h"

enum { LOOK_AHEAD = 12 };

static weir_time save(void *context, void *payload, weir_saving *saving)
{
    (void)context, (void)saving;
    return ((const weir_agenda_item *)payload)->due;
}

static void load(void *context, void *payload, weir_time due, weir_wire *value)
{
    (void)value;
    weir_agenda_item *item = payload;
    if (!item->listed)
        weir_agenda_set(context, item, due);
}

weir_payload_codec weir_agenda_codec(weir_agenda *self)
{
    return (weir_payload_codec){self, save, load, .ordered = true};
}

weir_agenda_item *weir_agenda_next(weir_agenda *self, void *const *items, size_t row, size_t count)
{
    /* Moving an item in the list writes to its neighbours, which may lie anywhere. */
    if (row + LOOK_AHEAD < count) {
        const weir_hook *later = items[row + LOOK_AHEAD];
        __builtin_prefetch(later->previous, 1);
        __builtin_prefetch(later->next, 1);
    }
    return weir_map_revive(&self->keys, items[row]);
}

void weir_agenda_set(weir_agenda *self, weir_agenda_item *item, weir_time due)
{
    if (item->listed)
        weir_list_remove(&self->by_due, &item->hook);
    item->due = due;
    item->listed = true;
    weir_list_append(&self->by_due, &item->hook);
}

weir_agenda_item *weir_agenda_take(weir_agenda *self, weir_time through)
{
    weir_agenda_item *first = (weir_agenda_item *)self->by_due.first;
    if (!first || first->due > through)
        return NULL;
    weir_list_remove(&self->by_due, &first->hook);
    weir_map_remove(&self->keys, first);
    return first;
}
