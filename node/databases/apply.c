/* Where the database can take rows in bulk, the changes to each table are gathered and reduced to
 * their net effect on each key. Nobody can see the steps between, since all are in one transaction;
 * but a trigger or a check can, so a table that has one gets every step. */
#include "node/databases/apply.h"

#include "core/text.h"
#include "node/databases/handler.h"
#include "node/databases/outbox.h"
#include "node/databases/statement.h"
#include "node/databases/text_map.h"

typedef struct {
    weir_database *database;
    weir_arena *lasting, *arena;
    WEIR_LIST(weir_table *) touched;
    weir_table *last_with_triggers;
    weir_buffer key, other_key;
} applier;

/* What has happened to one key. */
typedef struct {
    weir_change_op first;
    const weir_change *last;
} history;

typedef WEIR_LIST(weir_text) row_list;

static weir_text row_of(const weir_change *change)
{
    return change->op == WEIR_CHANGE_DELETE ? change->old_row : change->new_row;
}

static bool is_plain(applier *self, const weir_change *change)
{
    const weir_table *table = change->table;
    if (!self->database->dialect->bulk || table->recipe.handler ||
        change->op == WEIR_CHANGE_TRUNCATE)
        return false;
    if (change->op == WEIR_CHANGE_INSERT && !table->key_count)
        return true;
    self->key.size = self->other_key.size = 0;
    if (!table->key_count || !weir_table_key(table, row_of(change), &self->key))
        return false;
    if (change->op == WEIR_CHANGE_DELETE || change->op == WEIR_CHANGE_INSERT)
        return true;
    if (change->old_row.bytes) {
        weir_table_key(table, change->old_row, &self->other_key);
        if (strcmp(self->key.bytes, self->other_key.bytes) != 0)
            return false;
    }
    return weir_row_is_whole(change->new_row);
}

/* WEIR_BULK_KINDS if there is nothing to do. */
static weir_bulk_kind net_effect(const history *one)
{
    if (one->last->op == WEIR_CHANGE_DELETE)
        return one->first == WEIR_CHANGE_INSERT ? WEIR_BULK_KINDS : WEIR_BULK_DELETE;
    return one->first == WEIR_CHANGE_INSERT   ? WEIR_BULK_INSERT
           : one->first == WEIR_CHANGE_UPSERT ? WEIR_BULK_UPSERT
                                              : WEIR_BULK_UPDATE;
}

/* Reduces as many changes as can be, and returns how many that is. */
static size_t reduce(applier *self, const weir_table *table, const weir_change **changes,
                     size_t count, row_list rows[WEIR_BULK_KINDS])
{
    weir_text_map by_key = {0};
    WEIR_LIST(history *) histories = {0};
    size_t taken = 0;
    for (; taken < count; taken++) {
        const weir_change *change = changes[taken];
        if (table->has_triggers && change->op != changes[0]->op)
            break;
        self->key.size = 0;
        weir_table_key(table, row_of(change), &self->key);
        void **place = weir_text_map_put(&by_key, self->arena, weir_buffer_text(&self->key));
        history *one = *place;
        if (one && (table->has_triggers || table->has_checks ||
                    (change->op == WEIR_CHANGE_INSERT && one->last->op != WEIR_CHANGE_DELETE)))
            break;
        if (!one) {
            *place = one = WEIR_TAKE(self->arena, history, 1);
            one->first = change->op;
            WEIR_PUSH(self->arena, histories, one);
        }
        one->last = change;
    }
    for (size_t i = 0; i < histories.count; i++) {
        weir_bulk_kind kind = net_effect(histories.items[i]);
        if (kind != WEIR_BULK_KINDS)
            WEIR_PUSH(self->arena, rows[kind], row_of(histories.items[i]->last));
    }
    return taken;
}

static bool only_inserts(const weir_change **changes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (changes[i]->op != WEIR_CHANGE_INSERT)
            return false;
    return true;
}

static weir_sql_result settle(applier *self, weir_table *table)
{
    const weir_change **changes = table->gathered.items;
    size_t count = table->gathered.count;
    table->gathered.count = 0;
    self->database->subject = table;
    weir_sql_result result = WEIR_SQL_DONE;
    for (size_t done = 0; done < count && result == WEIR_SQL_DONE;) {
        row_list rows[WEIR_BULK_KINDS] = {0};
        if (done == 0 && only_inserts(changes, count))
            for (; done < count; done++)
                WEIR_PUSH(self->arena, rows[WEIR_BULK_INSERT], changes[done]->new_row);
        else
            done += reduce(self, table, changes + done, count - done, rows);
        for (int kind = 0; kind < WEIR_BULK_KINDS && result == WEIR_SQL_DONE; kind++)
            if (rows[kind].count)
                result = self->database->dialect->bulk(self->database, table, (weir_bulk_kind)kind,
                                                       rows[kind].items, rows[kind].count);
        weir_arena_reset(self->database->scratch);
    }
    return result;
}

static weir_sql_result take(applier *self, const weir_change *change)
{
    weir_table *table = change->table, *before = self->last_with_triggers;
    weir_sql_result result = WEIR_SQL_DONE;
    /* Foreign keys tie such tables together, so among them the order is kept. */
    if (table->has_triggers) {
        self->last_with_triggers = table;
        if (before && before != table && (result = settle(self, before)) != WEIR_SQL_DONE)
            return result;
    }
    if (is_plain(self, change)) {
        if (!table->gathered.items)
            WEIR_PUSH(self->arena, self->touched, table);
        WEIR_PUSH(self->arena, table->gathered, change);
        return WEIR_SQL_DONE;
    }
    if ((result = settle(self, table)) != WEIR_SQL_DONE)
        return result;
    result = table->recipe.handler ? weir_handler_apply(self->database, change)
                                   : weir_statement_apply(self->database, self->lasting, change);
    weir_arena_reset(self->database->scratch);
    return result;
}

static weir_sql_result apply_all(applier *self, const weir_change *changes, size_t count)
{
    weir_sql_result result = WEIR_SQL_DONE;
    for (size_t i = 0; i < count && result == WEIR_SQL_DONE; i++)
        result = take(self, &changes[i]);
    for (size_t i = 0; i < self->touched.count; i++) {
        weir_table *table = self->touched.items[i];
        if (result == WEIR_SQL_DONE)
            result = settle(self, table);
        table->gathered = (__typeof__(table->gathered)){0};
    }
    if (result == WEIR_SQL_DONE && !weir_outbox_add(self->database, changes, count))
        return WEIR_SQL_FAILED;
    return result;
}

weir_sql_result weir_apply(weir_database *database, weir_arena *lasting, const weir_change *changes,
                           size_t count)
{
    if (!weir_sql_do(database, "SAVEPOINT weir"))
        return WEIR_SQL_FAILED;
    applier self = {.database = database, .lasting = lasting, .arena = weir_arena_new()};
    weir_sql_result result = apply_all(&self, changes, count);
    database->subject = NULL;
    weir_arena_destroy(&self.arena);
    weir_buffer_free(&self.key);
    weir_buffer_free(&self.other_key);
    if (result == WEIR_SQL_REFUSED && !weir_sql_do(database, "ROLLBACK TO weir"))
        return WEIR_SQL_FAILED;
    if (result == WEIR_SQL_REFUSED && database->refusal_in_doubt && count == 1)
        result = database->dialect->blame(database, changes);
    return result != WEIR_SQL_FAILED && weir_sql_do(database, "RELEASE weir") ? result
                                                                              : WEIR_SQL_FAILED;
}
