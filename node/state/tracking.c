/* Each entry is in one of three rings: changed, saved in this lap, or stale. So saving looks at no
 * entry that it does not write. */
#include "node/state/tracking.h"

#include "node/state/bag.h"
#include "node/state/ranks.h"

typedef struct weir_tracking {
    weir_part part;
    weir_map *map;
    weir_hook changed, fresh, stale;
    weir_hook *removed;
    bool of_rows;
    weir_payload_codec codec;
    weir_rows_home home;
} tracking;

static weir_hook *hook_of(weir_map_entry *entry)
{
    return (weir_hook *)entry - 1;
}

static weir_map_entry *entry_of(weir_hook *hook)
{
    return (weir_map_entry *)(hook + 1);
}

static void leave_ring(const weir_hook *hook)
{
    hook->previous->next = hook->next;
    hook->next->previous = hook->previous;
}

static void move_to(weir_hook *ring, weir_hook *hook)
{
    if (hook->next)
        leave_ring(hook);
    *hook = (weir_hook){ring->previous, ring};
    hook->previous->next = ring->previous = hook;
}

static void move_all(weir_hook *to, weir_hook *from)
{
    if (from->next == from)
        return;
    from->next->previous = to->previous;
    from->previous->next = to;
    to->previous->next = from->next;
    to->previous = from->previous;
    *from = (weir_hook){from, from};
}

static weir_record name_of(const tracking *self, const weir_map_entry *entry)
{
    weir_text own = weir_map_key(self->map, entry + 1);
    if (!self->of_rows)
        return (weir_record){.owner = (int64_t)entry->owner, .key = own};
    if (!self->home.groups)
        return (weir_record){.row = own};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a row's owner is the address of its bag. */
    const weir_map_entry *group = (weir_map_entry *)(uintptr_t)(entry->owner - self->home.offset);
    /* An untracked map has no owners, and uses their place once an entry is removed. */
    return (weir_record){.owner = self->home.groups->tracking ? (int64_t)group[-1].owner : 0,
                         .key = weir_map_key(self->home.groups, group),
                         .row = own};
}

void weir_tracking_note(weir_map *map, weir_map_entry *entry)
{
    map->tracking->part.count += !hook_of(entry)->next;
    entry->changed = true;
    move_to(&map->tracking->changed, hook_of(entry));
}

void weir_tracking_drop(weir_map *map, weir_map_entry *entry)
{
    tracking *self = map->tracking;
    if (entry->saved) {
        weir_record record = name_of(self, entry);
        record.gone = true;
        weir_record_put(&self->part.gone, &record);
    }
    leave_ring(hook_of(entry));
    hook_of(entry)->next = self->removed;
    self->removed = hook_of(entry);
    self->part.count--;
    entry->changed = true; /* so that touching it does nothing */
}

void weir_tracking_sweep(weir_map *map)
{
    tracking *self = map->tracking;
    while (self->removed) {
        weir_hook *hook = self->removed;
        self->removed = hook->next;
        weir_pool_free(map->pool, hook,
                       sizeof *hook + sizeof(weir_map_entry) + map->payload_size +
                           entry_of(hook)->key_size);
    }
}

/* A row's record has its weight in place of a time. */
static void save_entry(const tracking *self, weir_map_entry *entry, weir_saving *saving)
{
    void *payload = entry + 1;
    weir_record record = name_of(self, entry);
    if (self->codec.save) {
        record.time = self->codec.save(self->codec.context, payload, saving);
    } else if (self->home.ranked) {
        const weir_rank *rank = payload;
        record.time = rank->weight;
        if (rank->shown)
            weir_save_number(&saving->value, rank->shown);
    } else {
        record.time = ((const weir_bag_row *)payload)->weight;
    }
    weir_saving_put(saving, record);
}

static void mark_saved(tracking *self, weir_saving *saving)
{
    for (weir_hook *hook = self->changed.next; hook != &self->changed; hook = hook->next) {
        __builtin_prefetch(hook->next);
        if (saving)
            save_entry(self, entry_of(hook), saving);
        entry_of(hook)->changed = false;
        entry_of(hook)->saved = true;
    }
    move_all(&self->fresh, &self->changed);
}

static void save_changes(weir_part *part, weir_saving *saving)
{
    mark_saved((tracking *)part, saving);
}

static void settle(weir_part *part)
{
    mark_saved((tracking *)part, NULL);
}

static bool save_stale(weir_part *part, weir_saving *saving)
{
    tracking *self = (tracking *)part;
    for (; self->stale.next != &self->stale && weir_saving_wants_more(saving); saving->quota--) {
        save_entry(self, entry_of(self->stale.next), saving);
        move_to(&self->fresh, self->stale.next);
    }
    return self->stale.next == &self->stale;
}

static void begin_lap(weir_part *part)
{
    tracking *self = (tracking *)part;
    move_all(&self->stale, &self->fresh);
}

static void load_row(const tracking *self, void *group, const weir_record *record, weir_wire *value)
{
    void *home = group ? (char *)group + self->home.offset : self->home.alone;
    if (self->codec.load) {
        void *payload =
            weir_map_put(self->map, (uintptr_t)home, record->row, weir_key_hash(record->row));
        self->codec.load(self->codec.context, payload, record->time, value);
    } else if (record->time == 0) {
        weir_wire_fail(value, "a row has no copies");
    } else if (self->home.ranked) {
        weir_rank *rank =
            weir_ranks_add(home, self->map, record->row, weir_key_hash(record->row), record->time);
        rank->shown += value->size ? weir_load_number(value) : 0;
    } else {
        weir_bag_add(home, self->map, record->row, record->time);
    }
}

static void load(weir_part *part, weir_loading *loading)
{
    const tracking *self = (tracking *)part;
    weir_map *keyed = self->of_rows ? self->home.groups : self->map;
    weir_records all = loading->all;
    if (self->codec.ordered)
        weir_records_sort(all);
    if (!self->of_rows)
        weir_map_reserve(self->map, all.count);
    for (size_t from = 0; from < all.count && !loading->fault; from += WEIR_MAP_RUN) {
        weir_record records[WEIR_MAP_RUN];
        void *payloads[WEIR_MAP_RUN] = {0};
        size_t count = WEIR_MIN(all.count - from, (size_t)WEIR_MAP_RUN);
        for (size_t i = 0; i < count; i++)
            records[i] = weir_record_at(all.items[from + i]);
        if (keyed)
            weir_map_put_records(keyed, records, count, true, payloads);
        for (size_t i = 0; i < count; i++) {
            weir_wire value = weir_load_from(records[i].value);
            if (self->of_rows)
                load_row(self, payloads[i], &records[i], &value);
            else
                self->codec.load(self->codec.context, payloads[i], records[i].time, &value);
            weir_loading_check(loading, &value);
        }
    }
}

static tracking *track(weir_map *map, weir_parts *parts)
{
    static const weir_part_type type = {save_changes, save_stale, begin_lap, load, settle};
    tracking *self = map->tracking = weir_parts_add(parts, &type, sizeof *self);
    self->map = map;
    self->changed = (weir_hook){&self->changed, &self->changed};
    self->fresh = (weir_hook){&self->fresh, &self->fresh};
    self->stale = (weir_hook){&self->stale, &self->stale};
    return self;
}

void weir_map_track(weir_map *self, weir_parts *parts, weir_payload_codec codec)
{
    if (parts)
        track(self, parts)->codec = codec;
}

void weir_map_track_rows(weir_map *self, weir_parts *parts, weir_rows_home home)
{
    if (!parts)
        return;
    tracking *rows = track(self, parts);
    rows->of_rows = true;
    rows->home = home;
    rows->codec = home.codec;
    rows->part.edge = home.edge;
}
