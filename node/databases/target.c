#include "node/databases/target.h"

#include <inttypes.h>

#include "node/databases/feeder.h"
#include "node/databases/outbox.h"

typedef struct {
    weir_table_writer writer;
    weir_table_feeder *feeders;
    weir_mover *movers;
    /* The outputs' identities, and then room for one more value. */
    const char **identities;
    const char *lock_sql, *stamp_sql;
    int64_t revision; /* the sum of its rows', which `weir exceptions` raises */
    bool in_transaction;
} target;

bool weir_target_check(weir_adapter_call *call)
{
    const weir_target_settings *settings = call->settings;
    if (settings->handler && (settings->audit || settings->history || settings->clear))
        return call->fail(call,
                          "a handler writes for itself, so it takes no audit, history or clear");
    if (settings->move && (!settings->changes || settings->history))
        return call->fail(call, "\"move\" is for a subscription's changes, with no history");
    if (settings->clear && settings->changes)
        return call->fail(call, "\"clear\" is not for a subscription's changes: a load does that");
    if (settings->table && !*settings->table)
        return call->fail(call, "the option \"table\" is empty");
    return true;
}

static bool refuse_stale(weir_adapter_call *call, const weir_drain *drain)
{
    return call->fail(call, "a later writer has taken over from this one, of epoch %" PRIu64,
                      drain->epoch);
}

static bool begin(target *self)
{
    weir_database *database = self->writer.database;
    const weir_drain *drain = self->writer.drain;
    weir_sql_rows locked;
    self->identities[drain->count] = weir_sql_number(database, (int64_t)drain->epoch);
    if (!database->dialect->begin(database) ||
        !weir_sql_run(database, self->lock_sql, self->identities, drain->count + 1, &locked))
        return false;
    /* If a row is missing, opening again finds out what has been lost. */
    if (locked.count < drain->count)
        return database->call->retry(database->call, "its place in weir_outputs has been taken");
    self->in_transaction = true;
    int64_t revision = 0;
    for (size_t i = 0; i < locked.count; i++)
        revision += weir_sql_integer(locked.cells[i]);
    bool changed = revision != self->revision;
    self->revision = revision;
    return !changed || weir_exceptions_load(self->writer.exceptions);
}

static void write_statements(target *self)
{
    const weir_drain *drain = self->writer.drain;
    weir_arena *arena = self->writer.arena;
    weir_buffer places = {0};
    self->identities = WEIR_NEW(arena, const char *, drain->count + 1);
    for (size_t i = 0; i < drain->count; i++) {
        self->identities[i] = drain->destinations[i].identity;
        weir_buffer_print(&places, "%s$%zu", i ? ", " : "", i + 1);
    }
    size_t last = drain->count + 1;
    self->lock_sql = weir_arena_format(
        arena,
        "UPDATE weir_outputs SET epoch = epoch WHERE writer IN (%s) AND epoch = $%zu "
        "RETURNING revision",
        weir_buffer_string(&places), last);
    self->stamp_sql = weir_arena_format(
        arena,
        "UPDATE weir_outputs SET through_ns = $%zu WHERE writer IN (%s) AND through_ns < $%zu",
        last, weir_buffer_string(&places), last);
    weir_buffer_free(&places);
}

static bool open_destination(target *self, size_t index)
{
    weir_database *database = self->writer.database;
    weir_drain *drain = self->writer.drain;
    weir_destination *destination = &drain->destinations[index];
    weir_table_feeder *feeder = &self->feeders[index];
    const weir_target_settings *settings = destination->settings;
    *feeder = (weir_table_feeder){.writer = &self->writer, .destination = index};
    self->movers[index] =
        (weir_mover){.writer = destination->identity, .source_uri = settings->move};

    weir_sql_rows own;
    const char *epoch = weir_sql_number(database, (int64_t)drain->epoch);
    if (!WEIR_SQL(database, &own,
                  "UPDATE weir_outputs SET epoch = CASE WHEN epoch < $2 THEN $2 ELSE epoch END "
                  "WHERE writer = $1 RETURNING epoch, through_ns, is_strict",
                  destination->identity, epoch))
        return false;
    if (own.count && weir_sql_integer(own.cells[0]) > (int64_t)drain->epoch)
        return refuse_stale(database->call, drain);
    destination->through = own.count ? weir_sql_integer(own.cells[1]) : WEIR_NOTHING_YET;
    feeder->strict = own.count && weir_sql_integer(own.cells[2]);
    /* Weir says what has been lost, and nothing should be made or cleared before it does. */
    if (destination->through < destination->expected)
        return true;
    return weir_table_feeder_open(feeder, own.count == 0) &&
           (own.count ||
            WEIR_SQL(database, NULL, "INSERT INTO weir_outputs VALUES ($1, $2, $3, $4, $5, 0)",
                     destination->identity, destination->query,
                     weir_sql_number(database, (int64_t)drain->epoch),
                     weir_sql_number(database, WEIR_NOTHING_YET), feeder->strict ? "1" : "0"));
}

bool weir_target_open(weir_adapter_call *call, weir_drain *drain, const weir_dialect *dialect)
{
    weir_database *database = dialect->connect(call, drain->destinations[0].identity, drain->epoch);
    if (!database)
        return false;
    weir_arena *arena = weir_arena_new();
    target *self = call->state = WEIR_NEW(arena, target, 1);
    *self = (target){.writer = {database, drain, arena,
                                weir_exceptions_new(database, drain->plugin_folder),
                                .pending = weir_arena_new()},
                     .feeders = WEIR_NEW(arena, weir_table_feeder, drain->count),
                     .movers = WEIR_NEW(arena, weir_mover, drain->count),
                     .revision = -1};
    write_statements(self);
    if (!weir_sql_provide(database, "weir_outputs",
                          "writer text PRIMARY KEY, query_name text NOT NULL, "
                          "epoch bigint NOT NULL, through_ns bigint NOT NULL, "
                          "is_strict integer NOT NULL, revision bigint NOT NULL") ||
        !dialect->begin(database) || !weir_exceptions_load(self->writer.exceptions))
        return false;
    for (size_t i = 0; i < drain->count; i++)
        if (!open_destination(self, i))
            return false;
    return weir_sql_do(database, "COMMIT");
}

bool weir_target_write(weir_adapter_call *call, weir_drain *drain, size_t destination,
                       const weir_output_rows *rows)
{
    (void)drain;
    target *self = call->state;
    return (self->in_transaction || begin(self)) &&
           weir_table_feeder_write(&self->feeders[destination], rows);
}

static bool move_rows(target *self)
{
    for (size_t i = 0; i < self->writer.drain->count; i++)
        if (self->movers[i].source_uri && !weir_mover_run(&self->movers[i], self->writer.database))
            return false;
    weir_arena_reset(self->writer.database->scratch);
    return true;
}

bool weir_target_commit(weir_adapter_call *call, weir_drain *drain, int64_t through)
{
    target *self = call->state;
    weir_database *database = self->writer.database;
    for (size_t i = 0; i < drain->count; i++)
        if (!weir_table_feeder_settle(&self->feeders[i]))
            return false;
    if (!weir_table_writer_finish(&self->writer))
        return false;
    self->identities[drain->count] = weir_sql_number(database, through);
    self->in_transaction = false;
    return weir_sql_run(database, self->stamp_sql, self->identities, drain->count + 1, NULL) &&
           weir_sql_do(database, "COMMIT") && move_rows(self);
}

bool weir_target_tend(weir_adapter_call *call, weir_drain *drain)
{
    (void)drain;
    return move_rows(call->state);
}

/* A run that cannot be resumed leaves nothing of its own behind. */
static void forget(target *self, const weir_destination *destination)
{
    const weir_target_settings *settings = destination->settings;
    weir_database *database = self->writer.database;
    if (WEIR_SQL(database, NULL, "DELETE FROM weir_outputs WHERE writer = $1",
                 destination->identity) &&
        settings->changes)
        WEIR_SQL(database, NULL, "DELETE FROM weir_shapes WHERE writer = $1",
                 destination->identity);
}

void weir_target_close(weir_adapter_call *call, weir_drain *drain)
{
    target *self = call->state;
    if (!self)
        return;
    for (size_t i = 0; i < drain->count; i++) {
        if (drain->ended && !drain->resumable)
            forget(self, &drain->destinations[i]);
        weir_table_feeder_close(&self->feeders[i]);
        weir_mover_close(&self->movers[i]);
    }
    weir_table_writer writer = self->writer;
    weir_exceptions_destroy(&writer.exceptions);
    writer.database->dialect->close(writer.database);
    weir_arena_destroy(&writer.pending);
    weir_arena_destroy(&writer.arena);
}
