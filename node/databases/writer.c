#include "node/databases/writer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/text.h"
#include "node/databases/apply.h"
#include "node/databases/handler.h"

enum { FULL_BYTES = 4 << 20 };

static void reject(weir_table_writer *self, size_t destination, const char *reason, const char *row)
{
    self->drain->reject(self->drain, destination, reason, (weir_string){row, strlen(row)});
}

static bool put_aside(weir_table_writer *self, const weir_change *change)
{
    weir_database *database = self->database;
    if (change->op == WEIR_CHANGE_TRUNCATE)
        return database->call->fail(database->call, "could not empty the table %s: %s",
                                    change->table->name, database->refusal);
    if (!change->table->appends)
        return weir_exceptions_add(self->exceptions, change, true);
    reject(self, change->table->destination, database->refusal,
           weir_row_json(database, change->table, change->new_row));
    return true;
}

/* The changes that a query gives in one instant have no order, and a foreign key may want one. */
static bool apply_deferred(weir_table_writer *self)
{
    size_t before = SIZE_MAX;
    while (self->deferred.count) {
        size_t count = self->deferred.count;
        self->deferred.count = 0;
        for (size_t i = 0; i < count; i++) {
            const weir_change *change = self->deferred.items[i];
            weir_sql_result result = weir_apply(self->database, self->arena, change, 1);
            if (result == WEIR_SQL_REFUSED && count < before)
                self->deferred.items[self->deferred.count++] = change;
            else if (result == WEIR_SQL_REFUSED ? !put_aside(self, change)
                                                : result != WEIR_SQL_DONE)
                return false;
        }
        before = count;
    }
    return true;
}

static bool take_refused(weir_table_writer *self, const weir_change *change)
{
    if (!change->table->is_unordered || !self->database->refusal_may_pass)
        return put_aside(self, change);
    WEIR_PUSH(self->pending, self->deferred, change);
    return true;
}

/* Near the middle, and between two instants if there is such a place. */
static size_t halve(const weir_change *changes, size_t count)
{
    for (size_t away = 0; away <= count / 2; away++) {
        size_t places[] = {count / 2 + away, count / 2 - away};
        for (size_t *at = places; at < places + WEIR_LENGTH(places); at++)
            if (*at > 0 && *at < count && changes[*at].time != changes[*at - 1].time)
                return *at;
    }
    return count / 2;
}

static bool apply_around_held(weir_table_writer *self, const weir_change *changes, size_t count);

static bool apply_or_halve(weir_table_writer *self, const weir_change *changes, size_t count)
{
    weir_sql_result result = weir_apply(self->database, self->arena, changes, count);
    if (result != WEIR_SQL_REFUSED)
        return result == WEIR_SQL_DONE;
    if (count == 1)
        return take_refused(self, changes);
    size_t half = halve(changes, count);
    return apply_or_halve(self, changes, half) &&
           apply_around_held(self, changes + half, count - half);
}

/* How many can be tried together: none that is held up, and none past an instant that still has
 * changes deferred. */
static size_t count_clear(weir_table_writer *self, const weir_change *changes, size_t count)
{
    size_t clear = 0;
    while (clear < count && !weir_exceptions_hold_up(self->exceptions, &changes[clear]) &&
           (!self->deferred.count || changes[clear].time == changes[0].time))
        clear++;
    return clear;
}

/* What is held up is put aside in its turn, since one that changes a key holds up a second key. */
static bool apply_around_held(weir_table_writer *self, const weir_change *changes, size_t count)
{
    for (const weir_change *next = changes, *end = changes + count; next < end;) {
        if (self->deferred.count && self->deferred.items[0]->time != next->time &&
            !apply_deferred(self))
            return false;
        size_t clear = count_clear(self, next, (size_t)(end - next));
        bool ok = clear ? apply_or_halve(self, next, clear)
                        : weir_exceptions_add(self->exceptions, next, false);
        weir_arena_reset(self->database->scratch);
        if (!ok)
            return false;
        next += WEIR_MAX(clear, (size_t)1);
    }
    return true;
}

static int by_time(const void *a, const void *b)
{
    const weir_change *first = a, *second = b;
    int order = WEIR_COMPARE(first->time, second->time);
    return order ? order : WEIR_COMPARE(first->arrival, second->arrival);
}

static bool apply_waiting(weir_table_writer *self)
{
    weir_database *database = self->database;
    if (self->only_truncates && database->dialect->empty)
        return database->dialect->empty(database, self->changes.items, self->changes.count);
    /* Each output gives many instants at a time, which only a trigger can tell. */
    if (self->meets_triggers && self->drain->count > 1 && self->changes.count)
        qsort(self->changes.items, self->changes.count, sizeof(weir_change), by_time);
    return apply_around_held(self, self->changes.items, self->changes.count) &&
           apply_deferred(self);
}

bool weir_table_writer_flush(weir_table_writer *self)
{
    bool ok = apply_waiting(self);
    weir_arena_reset(self->pending);
    self->changes = (__typeof__(self->changes)){0};
    self->deferred = (__typeof__(self->deferred)){0};
    self->bytes = 0;
    self->only_truncates = false;
    return ok;
}

static void keep(weir_table_writer *self, weir_text *row)
{
    if (row->bytes)
        row->bytes = weir_arena_text(self->pending, row->bytes, row->size);
    self->bytes += row->size;
}

bool weir_table_writer_add(weir_table_writer *self, weir_change change)
{
    bool truncates = change.op == WEIR_CHANGE_TRUNCATE;
    bool empties = truncates && !change.table->recipe.handler;
    bool waits_with_rest = self->only_truncates ? empties : !truncates;
    if (!waits_with_rest && !weir_table_writer_flush(self))
        return false;
    /* What could not be applied to a table's rows means nothing once they are all gone. */
    if (truncates && !weir_exceptions_drop_table(self->exceptions, change.table))
        return false;
    self->only_truncates = empties;
    self->meets_triggers |= change.table->has_triggers;
    change.arrival = (uint32_t)self->changes.count;
    keep(self, &change.new_row);
    keep(self, &change.old_row);
    WEIR_PUSH(self->pending, self->changes, change);
    self->bytes += sizeof change;
    return self->bytes < FULL_BYTES || weir_table_writer_flush(self);
}

static void report(void *context, const weir_exception *exception)
{
    weir_table_writer *self = context;
    for (size_t i = 0; exception->error && i < self->drain->count; i++)
        if (strcmp(self->drain->destinations[i].identity, exception->writer) == 0)
            reject(self, i,
                   weir_arena_format(self->database->scratch, "%s; kept as exception %" PRId64,
                                     exception->error, exception->id),
                   exception->row ? exception->row : "");
}

bool weir_table_writer_finish(weir_table_writer *self)
{
    const weir_dialect *dialect = self->database->dialect;
    return weir_table_writer_flush(self) &&
           (!dialect->check_commit || dialect->check_commit(self->database)) &&
           weir_exceptions_review(self->exceptions, report, self);
}
