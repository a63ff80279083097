/* All the tables that load together are read in one snapshot, and given as one instant, so they
 * agree whenever the target is read. A table with a key is read in its order, and after a crash
 * goes on from the last key in another snapshot. */
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "node/adapters/postgresql/capture.h"
#include "node/adapters/postgresql/source_check.h"

/* The `last_key` of a table that has given rows, and cannot go on from them. */
#define NO_KEY "\\N"

static bool wants_load(const weir_track *track)
{
    weir_life_event_kind wanted = weir_life_wants(&track->life, track->goal);
    return wanted == WEIR_LIFE_LOAD || wanted == WEIR_LIFE_RESUME;
}

static bool has_same_columns(const weir_track_columns *a, const weir_track_columns *b)
{
    bool same = a->count == b->count;
    for (size_t c = 0; same && c < a->count; c++)
        same = strcmp(a->items[c].shape.name, b->items[c].shape.name) == 0 &&
               a->items[c].shape.is_key == b->items[c].shape.is_key &&
               a->items[c].type == b->items[c].type && a->items[c].modifier == b->items[c].modifier;
    return same;
}

static bool warn_of_cascades(weir_capture *self, const weir_track *track,
                             const weir_source_table *table)
{
    weir_adapter_call *call = self->visit.call;
    if (!weir_pg_run(&self->control,
                     "SELECT conrelid::regclass FROM pg_constraint "
                     "WHERE confrelid = %u AND confdeltype = 'c' AND conparentid = 0",
                     table->id))
        return false;
    for (size_t row = 0; row < weir_pg_rows(&self->control); row++)
        call->warn(call,
                   "subscription \"%s\": moving a row of table %s also deletes the rows of %s that "
                   "refer to it, by ON DELETE CASCADE",
                   track->subscription, table->sql, weir_pg_text(&self->control, row, 0));
    return true;
}

static bool prepare_track(weir_capture *self, weir_track *track, weir_pg_snapshot snapshot,
                          weir_lsn marker)
{
    weir_source_table table;
    weir_track_columns columns;
    if (!weir_source_table_read(&self->load.session, track->relation, &table) ||
        !weir_source_check_columns(&self->visit, track->spec, &table, self->arena, &columns) ||
        !weir_source_check_partitions(&self->visit, track->spec, &table, &columns))
        return weir_error_prefix(&self->visit.err, "subscription \"%s\"", track->subscription);
    bool begun = track->life.phase == WEIR_PHASE_LOADING && track->last_key;
    if (begun && strcmp(track->last_key, NO_KEY) != 0 &&
        has_same_columns(&track->columns, &columns) && weir_source_key_is_own(&table, &columns)) {
        weir_life_step(&track->life, (weir_life_event){WEIR_LIFE_RESUME, .marker = marker});
        return true;
    }
    if (!weir_capture_note_parts(self, &self->load.session, track))
        return false;
    if ((begun || track->life.stale) && weir_subscription_archives(track->spec) &&
        !weir_track_key_count(&track->columns))
        self->visit.call->warn(self->visit.call,
                               "table \"%s\" is loaded again, and with no key its rows will repeat",
                               track->name);
    if (track->spec->moves && !warn_of_cascades(self, track, &table))
        return false;
    weir_life_step(&track->life, (weir_life_event){WEIR_LIFE_LOAD, .marker = marker});
    track->columns = columns;
    track->file = table.file;
    weir_source_judge_key(&table, track);
    track->last_number = table.columns.items[table.columns.count - 1].column.number;
    track->snapshot = snapshot;
    track->last_key = NULL;
    weir_change_decoder_describe(self->decoder, self->load.time, track);
    if (!weir_subscription_archives(track->spec))
        weir_change_decoder_give(self->decoder, self->load.time,
                                 (weir_track_change){track, .op = WEIR_CHANGE_TRUNCATE});
    return true;
}

/* A TRUNCATE or a rewrite would hide rows from the snapshot, so the locks come before it. */
static bool take_snapshot(weir_capture *self)
{
    weir_pg_visit *visit = &self->visit;
    weir_pg_session *session = &self->load.session;
    if (!weir_pg_session_open(session, visit, false) ||
        !weir_pg_run(session, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"))
        return false;
    for (size_t i = 0; i < self->position.tracks.count; i++) {
        const weir_track *track = self->position.tracks.items[i];
        if (wants_load(track) && !weir_pg_run(session, "LOCK TABLE %s.%s IN ACCESS SHARE MODE",
                                              weir_pg_quote_name(visit, track->schema),
                                              weir_pg_quote_name(visit, track->table)))
            return false;
    }
    return weir_pg_run(session, "SELECT pg_current_snapshot(), " WEIR_PG_NOW);
}

bool weir_capture_begin_load(weir_capture *self)
{
    weir_lsn marker;
    if (!take_snapshot(self) || !weir_capture_mark_log(self, &marker))
        return false;
    weir_pg_snapshot snapshot =
        weir_pg_snapshot_parse(self->arena, weir_pg_text(&self->load.session, 0, 0));
    self->load.time = weir_pg_number(&self->load.session, 0, 1);
    self->position.version++;
    for (size_t i = 0; i < self->position.tracks.count; i++) {
        weir_track *track = self->position.tracks.items[i];
        if (wants_load(track) && !prepare_track(self, track, snapshot, marker))
            return false;
    }
    return true;
}

static void find_key(weir_capture_load *load, const weir_source_table *table)
{
    const weir_track_columns *columns = &load->track->columns;
    load->key_places = weir_realloc(load->key_places, columns->count * sizeof *load->key_places);
    for (size_t c = 0; c < columns->count; c++) {
        if (!columns->items[c].shape.is_key)
            continue;
        int64_t place = weir_source_table_column(table, columns->items[c].shape.name)->key_place;
        load->key_places[place - 1] = c;
        load->key_count++;
    }
}

static const char *spell_last_key(weir_pg_visit *visit, const char *last_key)
{
    const char *list = "";
    for (weir_text rest = weir_text_of(last_key); rest.bytes;)
        list = weir_pg_list_add(
            visit, list,
            weir_pg_quote_string(visit, weir_field_string(visit->scratch, weir_row_next(&rest))));
    return list;
}

static bool start_copy(weir_capture *self, weir_track *track)
{
    weir_pg_visit *visit = &self->visit;
    weir_capture_load *load = &self->load;
    weir_source_table table;
    if (!weir_source_table_read(&load->session, track->relation, &table))
        return false;
    load->track = track;
    load->key_count = 0;
    const char *columns = "", *rest = "", *key = weir_source_table_key(visit, &table);
    for (size_t c = 0; c < track->columns.count; c++)
        columns = weir_pg_list_add(visit, columns,
                                   weir_pg_quote_name(visit, track->columns.items[c].shape.name));
    if (track->last_key)
        rest = weir_arena_format(visit->scratch, " AND (%s) > (%s)", key,
                                 spell_last_key(visit, track->last_key));
    if (self->lasting && weir_source_key_is_own(&table, &track->columns)) {
        find_key(load, &table);
        rest = weir_arena_format(visit->scratch, "%s ORDER BY %s", rest, key);
    }
    return weir_pg_run(&load->session, "COPY (SELECT %s FROM %s WHERE %s%s) TO STDOUT", columns,
                       table.rows, weir_source_filter(visit, track->spec->filter), rest);
}

static void remember_key(weir_capture_load *load, weir_text row)
{
    load->last_key.size = 0;
    for (size_t k = 0; k < load->key_count; k++) {
        weir_text rest = row, field = weir_row_next(&rest);
        for (size_t c = 0; c < load->key_places[k]; c++)
            field = weir_row_next(&rest);
        weir_buffer_append(&load->last_key, "\t", k > 0);
        weir_buffer_append(&load->last_key, field.bytes, field.size);
    }
    load->track->last_key = load->key_count ? weir_buffer_string(&load->last_key) : NO_KEY;
}

static bool copy_some(weir_capture *self)
{
    enum { PATIENCE_MS = 100 };
    weir_capture_load *load = &self->load;
    weir_track *track = load->track;
    weir_track_change change = {track, .op = WEIR_CHANGE_REPLACE};
    if (weir_subscription_archives(track->spec) && weir_track_key_count(&track->columns))
        change.op = WEIR_CHANGE_UPSERT;
    weir_text line;
    bool ended = false, ok = true;
    while (self->given < WEIR_CAPTURE_STEP &&
           (ok = weir_pg_receive(&load->session, PATIENCE_MS, &line, &ended)) && line.bytes) {
        PQfreemem((void *)change.new_row.bytes);
        change.new_row = (weir_text){line.bytes, line.size - 1};
        weir_change_decoder_give(self->decoder, load->time, change);
    }
    if (change.new_row.bytes)
        remember_key(load, change.new_row);
    PQfreemem((void *)change.new_row.bytes);
    if (ok && ended) {
        weir_life_step(&track->life, (weir_life_event){.kind = WEIR_LIFE_FINISH});
        self->position.version++;
        track->last_key = NULL;
        load->track = NULL;
    }
    return ok;
}

/* One that refers to no other that is still to load, if there is such a one, since the target may
 * have the source's foreign keys. *out is NULL if none is left. */
static bool choose_next(weir_capture *self, weir_track **out)
{
    weir_buffer ids = {0};
    WEIR_LIST(weir_track *) left = {0};
    for (size_t i = 0; i < self->position.tracks.count; i++) {
        weir_track *track = self->position.tracks.items[i];
        if (track->life.phase != WEIR_PHASE_LOADING)
            continue;
        weir_buffer_print(&ids, "%s%u", ids.size ? "," : "", track->relation);
        WEIR_PUSH(self->visit.scratch, left, track);
    }
    bool ok =
        left.count == 0 ||
        weir_pg_run(&self->load.session,
                    "WITH t AS (SELECT * FROM unnest('{%s}'::oid[]) WITH ORDINALITY t(id, place)) "
                    "SELECT place FROM t ORDER BY id IN (SELECT conrelid FROM pg_constraint"
                    "  JOIN t ON id = confrelid WHERE confrelid <> conrelid), place LIMIT 1",
                    weir_buffer_string(&ids));
    *out = ok && left.count ? left.items[weir_pg_number(&self->load.session, 0, 0) - 1] : NULL;
    weir_buffer_free(&ids);
    return ok;
}

bool weir_capture_load_some(weir_capture *self)
{
    weir_track *track = self->load.track;
    if (!track && !choose_next(self, &track))
        return false;
    if (!track) {
        weir_capture_end_load(self);
        return true;
    }
    return ((self->load.track || start_copy(self, track)) && copy_some(self)) ||
           weir_error_prefix(&self->visit.err, "could not load table \"%s\"", track->name);
}

void weir_capture_end_load(weir_capture *self)
{
    weir_pg_session_close(&self->load.session);
    free(self->load.key_places);
    weir_buffer_free(&self->load.last_key);
    self->load = (weir_capture_load){0};
}
