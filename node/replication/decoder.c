#include "node/replication/decoder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "node/replication/arrivals.h"
#include "node/replication/binding.h"

typedef struct {
    weir_arena *arena;
    weir_pg_relation relation;
    weir_binding *bindings;
    size_t binding_count;
    uint64_t version; /* of the position, when they were listed */
    bool listed;
} table;

struct weir_change_decoder {
    weir_capture_position *position;
    weir_arena *arena;
    weir_change_host host;
    WEIR_LIST(table) tables;
    uint32_t announced; /* the last relation that was described, until the next change; or 0 */
    const weir_track *culprit;
    weir_buffer new_row, old_row;

    uint64_t settled_version; /* at which no track needed the instant, if `settled` */
    bool settled;

    /* The source's transaction. */
    bool inside, moving;
    weir_pg_message begin;
    uint64_t changes;
    weir_arrivals arrivals; /* under loose keys */
};

weir_change_decoder *weir_change_decoder_new(weir_capture_position *position, weir_arena *arena,
                                             weir_change_host host)
{
    weir_change_decoder *self = weir_alloc(sizeof *self);
    *self = (weir_change_decoder){.position = position, .arena = arena, .host = host};
    return self;
}

void weir_change_decoder_destroy(weir_change_decoder **self_p)
{
    weir_change_decoder *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < self->tables.count; i++)
        weir_arena_destroy(&self->tables.items[i].arena);
    weir_buffer_free(&self->new_row);
    weir_buffer_free(&self->old_row);
    weir_arrivals_clear(&self->arrivals);
    free(self);
}

void weir_change_decoder_give(weir_change_decoder *self, weir_time time, weir_track_change change)
{
    if (!self->position->open)
        self->host.begin(self->host.context, time);
    self->position->open = true;
    self->host.give(self->host.context, &change);
}

void weir_change_decoder_describe(weir_change_decoder *self, weir_time time,
                                  const weir_track *track)
{
    weir_shape shape = {weir_alloc((track->columns.count + 1) * sizeof *shape.items), 0, 0};
    for (; shape.count < track->columns.count; shape.count++)
        shape.items[shape.count] = track->columns.items[shape.count].shape;
    self->new_row.size = 0;
    weir_shape_encode(&shape, &self->new_row);
    free(shape.items);
    weir_text row = weir_buffer_text(&self->new_row);
    weir_change_decoder_give(self, time,
                             (weir_track_change){track, WEIR_CHANGE_DESCRIBE, .new_row = row});
}

uint32_t weir_change_decoder_transaction(const weir_change_decoder *self)
{
    return self->begin.transaction;
}

const weir_track *weir_change_decoder_culprit(const weir_change_decoder *self)
{
    return self->culprit;
}

/* Moves on the tracks that have caught up, and returns whether none needs the instant. */
static bool settle_tracks(weir_capture_position *position)
{
    bool settled = true;
    for (size_t i = 0; i < position->tracks.count; i++) {
        weir_track *track = position->tracks.items[i];
        weir_phase before = track->life.phase;
        weir_life_step(&track->life, (weir_life_event){WEIR_LIFE_READ, .read = position->read});
        if (track->life.phase != before) {
            track->snapshot = (weir_pg_snapshot){0};
            position->version++;
        }
        settled &= !weir_life_is_unsettled(&track->life, track->goal);
    }
    return settled;
}

void weir_change_decoder_settle(weir_change_decoder *self)
{
    weir_capture_position *position = self->position;
    if (position->partial)
        return;
    if (!self->settled || self->settled_version != position->version) {
        self->settled = settle_tracks(position);
        self->settled_version = position->version;
    }
    if (self->settled && position->open) {
        self->host.commit(self->host.context);
        position->open = false;
    }
}

static table *find_table(weir_change_decoder *self, uint32_t id)
{
    for (size_t i = 0; i < self->tables.count; i++)
        if (self->tables.items[i].relation.id == id)
            return &self->tables.items[i];
    return NULL;
}

static void remember(weir_change_decoder *self, const weir_pg_relation *relation)
{
    table *known = find_table(self, relation->id);
    if (!known) {
        WEIR_PUSH(self->arena, self->tables, (table){.arena = weir_arena_new()});
        known = &self->tables.items[self->tables.count - 1];
    }
    weir_arena *arena = known->arena;
    weir_arena_reset(arena);
    *known =
        (table){.arena = arena,
                .relation = {relation->id, weir_arena_string(arena, relation->schema),
                             weir_arena_string(arena, relation->name), relation->full_identity}};
    for (size_t c = 0; c < relation->columns.count; c++) {
        weir_pg_column column = relation->columns.items[c];
        column.name = weir_arena_string(arena, column.name);
        WEIR_PUSH(arena, known->relation.columns, column);
    }
}

static void list_bindings(const weir_capture_position *position, table *known)
{
    WEIR_LIST(weir_binding) bindings = {0};
    for (size_t i = 0; i < position->tracks.count; i++)
        if (position->tracks.items[i]->relation == known->relation.id)
            WEIR_PUSH(known->arena, bindings, (weir_binding){.track = position->tracks.items[i]});
    known->bindings = bindings.items;
    known->binding_count = bindings.count;
    known->version = position->version;
    known->listed = true;
}

static bool takes(const weir_change_decoder *self, const weir_track *track)
{
    return weir_life_takes(&track->life, self->begin.lsn) &&
           !(self->begin.lsn < track->life.last_marker &&
             weir_pg_snapshot_holds(&track->snapshot, self->begin.transaction));
}

static bool follow_added_columns(weir_change_decoder *self, weir_track *track,
                                 const weir_pg_relation *relation, weir_error *err)
{
    if (track->spec->columns.count || track->columns.count == relation->columns.count)
        return true;
    bool known = true;
    for (size_t c = track->columns.count; c < relation->columns.count; c++) {
        const weir_pg_column *sent = &relation->columns.items[c];
        weir_track_column column = {{.name = weir_arena_string(self->arena, sent->name)},
                                    .type = sent->type,
                                    .modifier = sent->modifier};
        if (!self->host.look_up(self->host.context, track, &column, &known, err))
            return false;
        WEIR_PUSH(self->arena, track->columns, column);
    }
    if (known)
        weir_change_decoder_describe(self, self->begin.time, track);
    else
        weir_capture_position_reload(self->position, track);
    return true;
}

/* A table is checked when a track first takes a change of it, since a load may have seen a later
 * shape than the transactions that it holds. */
static bool bind_table(weir_change_decoder *self, uint32_t id, table **out, weir_error *err)
{
    table *known = *out = find_table(self, id);
    if (!known)
        return weir_fail(err, "the source sent a change of table %" PRIu32 " before its name", id);
    if (!known->listed || known->version != self->position->version)
        list_bindings(self->position, known);
    for (size_t i = 0; i < known->binding_count; i++) {
        weir_binding *binding = &known->bindings[i];
        weir_track *track = binding->track;
        if (binding->places || !takes(self, track))
            continue;
        if (!weir_binding_check(track, &known->relation, err)) {
            self->culprit = track;
            return weir_error_prefix(err, "subscription \"%s\" cannot follow table \"%s\"",
                                     track->subscription, track->name);
        }
        if (!follow_added_columns(self, track, &known->relation, err))
            return false;
        weir_binding_fit(binding, known->arena, &known->relation);
    }
    return true;
}

static void give(weir_change_decoder *self, const weir_binding *binding, weir_change_op op,
                 weir_pg_tuple new_row, weir_pg_tuple old_row)
{
    weir_track_change change = {binding->track, op, .transaction = self->begin.transaction};
    if (new_row.values)
        change.new_row = weir_binding_spell(binding, new_row, false, &self->new_row);
    if (old_row.values)
        change.old_row = weir_binding_spell(
            binding, old_row, binding->keyed && binding->track->spec->declared, &self->old_row);
    weir_change_decoder_give(self, self->begin.time, change);
}

#define NO_ROW ((weir_pg_tuple){0})

/* Whether the target may have a row that the source lacked, or lack one that it had. */
static bool is_unsure(const weir_binding *binding)
{
    const weir_track *track = binding->track;
    return binding->keyed && (track->life.blurred || weir_subscription_archives(track->spec) ||
                              !(track->spec->operations & WEIR_TAKES_UPDATES));
}

static void give_insert(weir_change_decoder *self, const weir_binding *binding, weir_pg_tuple row)
{
    weir_track *track = binding->track;
    if (binding->keyed && track->loose_key)
        weir_arrivals_add(&self->arrivals, weir_binding_hash_key(binding, row));
    /* A declared table would reject a key in use at once, though the other row is about to go. */
    bool upserts = is_unsure(binding) || (track->deferred_key && track->spec->declared);
    /* A change of key has brought the row into the filter, without its long values. */
    if (!weir_binding_is_whole(binding, row))
        weir_capture_position_reload(self->position, track);
    else
        give(self, binding, upserts ? WEIR_CHANGE_UPSERT : WEIR_CHANGE_INSERT, row, NO_ROW);
}

static void give_delete(weir_change_decoder *self, const weir_binding *binding, weir_pg_tuple row)
{
    give(self, binding, WEIR_CHANGE_DELETE, NO_ROW, row);
    /* A loose key that has just been inserted may name two rows, of which one stays. */
    if (binding->keyed && binding->track->loose_key &&
        weir_arrivals_may_have(&self->arrivals, weir_binding_hash_key(binding, row)))
        weir_capture_position_reload(self->position, binding->track);
}

static void give_update(weir_change_decoder *self, const weir_binding *binding,
                        weir_pg_tuple new_row, weir_pg_tuple old_row)
{
    const weir_track *track = binding->track;
    bool may_lack = track->life.blurred || !(track->spec->operations & WEIR_TAKES_INSERTS) ||
                    track->spec->moves;
    /* A new key may still be another row's, as in a swap, and then names neither. */
    bool may_clash = binding->keyed && track->loose_key && !weir_subscription_archives(track->spec);
    /* The row may have slipped between two parts of the load, and its long values with it. */
    bool may_have_slipped = track->life.blurred && track->life.loaded;
    if (binding->keyed && !weir_binding_changes_key(binding, old_row, new_row)) {
        give(self, binding, may_lack ? WEIR_CHANGE_UPSERT : WEIR_CHANGE_UPDATE, new_row, NO_ROW);
    } else if (binding->keyed && may_lack && !may_clash &&
               weir_binding_is_whole(binding, new_row)) {
        give(self, binding, WEIR_CHANGE_DELETE, NO_ROW, old_row);
        give(self, binding, WEIR_CHANGE_UPSERT, new_row, NO_ROW);
    } else if (may_clash || may_have_slipped) {
        weir_capture_position_reload(self->position, binding->track);
    } else {
        give(self, binding, WEIR_CHANGE_UPDATE, new_row, old_row);
    }
}

/* Makes an update that crosses the filter an insert or a delete, as the source itself would. */
static bool sift(weir_change_decoder *self, const weir_track *track, const table *known,
                 const weir_pg_message *message, weir_pg_kind *kind, weir_error *err)
{
    bool was = false, is = false;
    if ((message->new_row.values && !self->host.sift(self->host.context, track, &known->relation,
                                                     message->new_row, &is, err)) ||
        (message->old_row.values && !self->host.sift(self->host.context, track, &known->relation,
                                                     message->old_row, &was, err)))
        return false;
    if (message->kind == WEIR_PG_UPDATE && !message->old_row.values)
        was = is;
    *kind = was && is ? WEIR_PG_UPDATE : is ? WEIR_PG_INSERT : was ? WEIR_PG_DELETE : WEIR_PG_OTHER;
    return true;
}

static bool pass_on(weir_change_decoder *self, const weir_binding *binding, const table *known,
                    const weir_pg_message *message, weir_error *err)
{
    const weir_subscription_spec *spec = binding->track->spec;
    weir_pg_kind kind = message->kind;
    if (kind != WEIR_PG_TRUNCATE && kind != WEIR_PG_INSERT &&
        !weir_subscription_needs_identity(spec))
        return true;
    if (binding->track->sifts && kind != WEIR_PG_TRUNCATE &&
        !sift(self, binding->track, known, message, &kind, err))
        return false;
    if (kind == WEIR_PG_INSERT && spec->operations & WEIR_TAKES_INSERTS)
        give_insert(self, binding, message->new_row);
    else if (kind == WEIR_PG_UPDATE && spec->operations & WEIR_TAKES_UPDATES)
        give_update(self, binding, message->new_row, message->old_row);
    else if (kind == WEIR_PG_DELETE && spec->operations & WEIR_TAKES_DELETES &&
             !(self->moving && spec->moves))
        give_delete(self, binding, message->old_row);
    else if (kind == WEIR_PG_TRUNCATE && spec->operations & WEIR_TAKES_TRUNCATES)
        give(self, binding, WEIR_CHANGE_TRUNCATE, NO_ROW, NO_ROW);
    return true;
}

/* Checks the rows' width, and fills the new one's unchanged values from the old if it has them. */
static bool complete_rows(const weir_pg_relation *relation, const weir_pg_message *message,
                          weir_error *err)
{
    weir_pg_tuple old_row = message->old_row, new_row = message->new_row;
    size_t width = relation->columns.count;
    if ((old_row.values && old_row.count != width) || (new_row.values && new_row.count != width))
        return weir_fail(err, "the source sent a row that does not fit table \"%s\"",
                         relation->name);
    for (size_t c = 0; old_row.values && new_row.values && c < width; c++)
        if (new_row.values[c].kind == WEIR_PG_UNCHANGED && old_row.values[c].kind == WEIR_PG_TEXT)
            new_row.values[c] = old_row.values[c];
    return true;
}

/* A change names the partitioned table. But the source describes the partition too, just before
 * its first change and again whenever it has been altered. */
static bool notice_partition(weir_change_decoder *self, const weir_pg_message *message,
                             uint32_t announced, weir_error *err)
{
    if (!announced || message->kind == WEIR_PG_TRUNCATE || announced == message->tables[0])
        return true;
    const table *known = find_table(self, message->tables[0]);
    for (size_t i = 0; i < known->binding_count; i++) {
        weir_track *track = known->bindings[i].track;
        if (takes(self, track) &&
            !self->host.look_at_partition(self->host.context, track, announced, err))
            return false;
    }
    return true;
}

static bool take_change(weir_change_decoder *self, const weir_pg_message *message, weir_error *err)
{
    weir_capture_position *position = self->position;
    if (!self->inside)
        return weir_fail(err, "the source sent a change outside any transaction");
    uint32_t announced = self->announced;
    self->announced = 0;
    /* The same transaction always gives the same changes, so a count says where to go on. */
    if (self->changes++ < position->changes)
        return true;
    table *known;
    for (size_t t = 0; t < message->table_count; t++)
        if (!bind_table(self, message->tables[t], &known, err))
            return false;
    if (!notice_partition(self, message, announced, err))
        return false;
    for (size_t t = 0; t < message->table_count; t++) {
        known = find_table(self, message->tables[t]);
        if (!complete_rows(&known->relation, message, err))
            return false;
        for (size_t i = 0; i < known->binding_count; i++)
            if (takes(self, known->bindings[i].track) &&
                !pass_on(self, &known->bindings[i], known, message, err))
                return false;
    }
    position->changes = self->changes;
    return true;
}

static bool begin_transaction(weir_change_decoder *self, const weir_pg_message *message,
                              weir_error *err)
{
    weir_capture_position *position = self->position;
    if (self->inside || message->lsn < position->read || message->lsn == 0 ||
        (position->partial && message->lsn != position->partial))
        return weir_fail(err, "the source sent the transaction at %s out of turn",
                         weir_lsn_name(message->lsn).text);
    position->partial = message->lsn;
    self->begin = *message;
    self->inside = true;
    self->moving = false;
    self->changes = 0;
    weir_arrivals_clear(&self->arrivals);
    /* The changes that were given before a restart are passed over. */
    self->arrivals.lost_track = position->changes > 0;
    return true;
}

static void advance(weir_change_decoder *self, weir_lsn read)
{
    self->position->read = WEIR_MAX(self->position->read, read);
    weir_change_decoder_settle(self);
}

static bool end_transaction(weir_change_decoder *self, const weir_pg_message *message,
                            weir_error *err)
{
    weir_capture_position *position = self->position;
    if (!self->inside)
        return weir_fail(err, "the source ended a transaction that it had not begun");
    self->inside = false;
    position->partial = position->changes = 0;
    advance(self, message->lsn);
    return true;
}

bool weir_change_decoder_take(weir_change_decoder *self, const weir_pg_message *message,
                              weir_error *err)
{
    switch (message->kind) {
    case WEIR_PG_KEEPALIVE:
        if (!self->position->partial)
            advance(self, message->lsn);
        return true;
    case WEIR_PG_BEGIN:
        return begin_transaction(self, message, err);
    case WEIR_PG_COMMIT:
        return end_transaction(self, message, err);
    case WEIR_PG_RELATION:
        remember(self, &message->relation);
        self->announced = message->relation.id;
        return true;
    case WEIR_PG_MARKER:
        self->moving |= strcmp(message->prefix, WEIR_MOVE_MARKER) == 0;
        return true;
    case WEIR_PG_OTHER:
        return true;
    default:
        return take_change(self, message, err);
    }
}
