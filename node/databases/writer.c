#include "node/databases/writer.h"

#include <inttypes.h>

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

static bool apply_or_halve(weir_table_writer *self, const weir_change *changes, size_t count);

/* What is held up is put aside in its turn, since one that changes a key holds up a second key. */
static bool apply_around_held(weir_table_writer *self, const weir_change *changes, size_t count)
{
    for (size_t from = 0, to; from < count; from = to) {
        for (to = from; to < count && !weir_exceptions_hold_up(self->exceptions, &changes[to]);)
            to++;
        bool ok = to > from ? apply_or_halve(self, changes + from, to - from)
                            : weir_exceptions_add(self->exceptions, &changes[to++], false);
        weir_arena_reset(self->database->scratch);
        if (!ok)
            return false;
    }
    return true;
}

static bool apply_or_halve(weir_table_writer *self, const weir_change *changes, size_t count)
{
    weir_sql_result result = weir_apply(self->database, self->arena, changes, count);
    if (result != WEIR_SQL_REFUSED)
        return result == WEIR_SQL_DONE;
    if (count == 1)
        return put_aside(self, changes);
    return apply_or_halve(self, changes, count / 2) &&
           apply_around_held(self, changes + count / 2, count - count / 2);
}

bool weir_table_writer_flush(weir_table_writer *self)
{
    bool ok = apply_around_held(self, self->changes.items, self->changes.count);
    weir_arena_reset(self->pending);
    self->changes = (__typeof__(self->changes)){0};
    self->bytes = 0;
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
    /* What could not be applied to a table's rows means nothing once they are all gone. */
    if (change.op == WEIR_CHANGE_TRUNCATE &&
        !(weir_table_writer_flush(self) &&
          weir_exceptions_drop_table(self->exceptions, change.table)))
        return false;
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
    return weir_table_writer_flush(self) && weir_exceptions_review(self->exceptions, report, self);
}
