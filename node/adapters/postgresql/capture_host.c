#include <string.h>

#include "core/text.h"
#include "node/adapters/postgresql/capture.h"

static void begin(void *context, weir_time time)
{
    weir_feed *feed = ((weir_capture *)context)->feed;
    feed->begin(feed, 0, time);
}

static void commit(void *context)
{
    weir_feed *feed = ((weir_capture *)context)->feed;
    feed->commit(feed, 0);
}

static weir_datum datum_of(weir_text text)
{
    return (weir_datum){.string = {text.bytes, text.size}, .null = !text.bytes};
}

static void give(void *context, const weir_track_change *change)
{
    weir_capture *self = context;
    const weir_datum values[WEIR_CHANGE_COLUMNS] = {
        [WEIR_CHANGE_SUBSCRIPTION] = datum_of(weir_text_of(change->track->label)),
        [WEIR_CHANGE_TABLE] = datum_of(weir_text_of(change->track->name)),
        [WEIR_CHANGE_OPERATION] = datum_of(weir_text_of(weir_change_op_name(change->op))),
        [WEIR_CHANGE_TRANSACTION] = {.integer = change->transaction, .null = !change->transaction},
        [WEIR_CHANGE_NEW] = datum_of(change->new_row),
        [WEIR_CHANGE_OLD] = datum_of(change->old_row),
    };
    self->feed->row(self->feed, 0, WEIR_ROW_INSERT, values);
    /* Long rows count for more, so that a step is bounded in bytes too. */
    self->given += 1 + (change->new_row.size + change->old_row.size) / 256;
}

/* The filter is the source's SQL, so only the source can say what it means. */
static bool sift(void *context, const weir_track *track, const weir_pg_relation *relation,
                 weir_pg_tuple row, bool *inside, weir_error *err)
{
    weir_capture *self = context;
    weir_pg_visit *visit = &self->visit;
    const char **values = WEIR_NEW(visit->scratch, const char *, row.count + 1);
    Oid *types = WEIR_NEW(visit->scratch, Oid, row.count + 1);
    weir_buffer sql = {0};
    weir_buffer_print(&sql, "SELECT %s IS TRUE FROM (SELECT",
                      weir_source_filter(visit, track->spec->filter));
    size_t count = 0;
    for (size_t c = 0; c < row.count; c++) {
        const weir_pg_column *column = &relation->columns.items[c];
        weir_text text = row.values[c].text;
        if (!strcasestr(track->spec->filter, column->name) && !strchr(column->name, '"'))
            continue;
        if (row.values[c].kind == WEIR_PG_TEXT)
            values[count] = weir_arena_text(visit->scratch, text.bytes, text.size);
        types[count++] = column->type;
        weir_buffer_print(&sql, "%s $%zu AS %s", count > 1 ? "," : "", count,
                          weir_pg_quote_name(visit, column->name));
    }
    weir_buffer_print(&sql, ") AS %s", weir_pg_quote_name(visit, track->table));
    bool ok = weir_pg_run_with(&self->control, weir_buffer_string(&sql), count, values, types);
    weir_buffer_free(&sql);
    *inside = ok && weir_pg_flag(&self->control, 0, 0);
    return ok || weir_error_prefix(err, "the filter on table \"%s\"", track->name);
}

/* A commit is in the log a moment before other sessions see it, or much longer if it waits for a
 * standby. To look at the catalog too early costs only a needless load, so this gives up. */
static bool await_commit(weir_capture *self)
{
    enum { PAUSE_MS = 10, MOST_PAUSES = 200 };
    uint32_t transaction = weir_change_decoder_transaction(self->decoder);
    for (int pauses = 0; transaction != self->awaited && pauses < MOST_PAUSES; pauses++) {
        if (!weir_pg_run(&self->control, "SELECT pg_current_snapshot()"))
            return false;
        weir_pg_snapshot now =
            weir_pg_snapshot_parse(self->visit.scratch, weir_pg_text(&self->control, 0, 0));
        if (weir_pg_snapshot_holds(&now, transaction))
            break;
        self->visit.call->wait(self->visit.call, -1, 0, PAUSE_MS);
    }
    self->awaited = transaction;
    return true;
}

/* The catalog keeps the default that older rows show, until the table is rewritten. A column that
 * was there at the load, and is sent only now, has been a generated one. */
static bool look_up(void *context, const weir_track *track, weir_track_column *column, bool *known,
                    weir_error *err)
{
    weir_capture *self = context;
    weir_source_table table;
    if (!await_commit(self) || !weir_source_table_read(&self->control, track->relation, &table))
        return weir_error_prefix(err, "table \"%s\"", track->name);
    const weir_source_column *now = weir_source_table_column(&table, column->shape.name);
    bool same = now && now->column.type == column->type && now->column.modifier == column->modifier;
    column->shape.type = same ? weir_arena_string(self->arena, now->column.shape.type) : "text";
    if (same && now->column.shape.fill)
        column->shape.fill = weir_arena_string(self->arena, now->column.shape.fill);
    if (same)
        weir_track_column_renew(column, &now->column);
    *known &= same && table.kind == 'r' && now->column.number > track->last_number &&
              (now->has_fill || table.file == track->file);
    return true;
}

static bool look_at_partition(void *context, weir_track *track, uint32_t partition, weir_error *err)
{
    return (await_commit(context) && weir_capture_watch_partition(context, track, partition)) ||
           weir_error_prefix(err, "table \"%s\"", track->name);
}

weir_change_host weir_capture_host(weir_capture *self)
{
    return (weir_change_host){self, begin, give, commit, sift, look_up, look_at_partition};
}
