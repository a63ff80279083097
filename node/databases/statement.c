#include "node/databases/statement.h"

#include "core/text.h"

typedef enum { INSERT, UPDATE, DELETE } verb;

/* A statement that is being made. Its text is kept with the table if it is the usual one for its
 * verb: for a whole row, and a key with no NULL. It is then not written again. */
typedef struct {
    weir_database *database;
    const weir_table *table;
    weir_buffer *sql; /* NULL if that is known */
    weir_sql_value *values;
    size_t count;
} draft;

typedef struct {
    const weir_sql_value *row, *match;
    const bool *unchanged;
    bool usual, rekeys;
} operands;

#define WRITE(self, ...) ((self)->sql ? weir_buffer_print((self)->sql, __VA_ARGS__) : (void)0)

weir_sql_value *weir_statement_values(weir_database *database, const weir_table *table,
                                      weir_text row, bool *unchanged)
{
    size_t count = table->recipe.shape.count;
    weir_sql_value *values = WEIR_NEW(database->scratch, weir_sql_value, count);
    for (size_t c = 0; c < count && row.bytes; c++) {
        weir_text field = weir_row_next(&row);
        values[c].class = table->columns[c].class;
        if (unchanged)
            unchanged[c] = weir_field_is_unchanged(field);
        if (!weir_field_is_null(field) && !weir_field_is_unchanged(field))
            values[c].text = weir_field_value(database->scratch, field);
    }
    return values;
}

static size_t bind(draft *self, weir_sql_value value)
{
    self->values[self->count++] = value;
    return self->count;
}

static void write_conditions(draft *self, const weir_sql_value *match)
{
    const weir_table *table = self->table;
    const weir_shape *shape = &table->recipe.shape;
    const char *joint = "";
    for (size_t c = 0; c < shape->count - table->recipe.audit_count; c++) {
        const weir_table_column *column = &table->columns[c];
        if (!column->name || (table->key_count && !shape->items[c].is_key))
            continue;
        size_t place = match[c].text.bytes ? bind(self, match[c]) : 0;
        WRITE(self, "%s", joint);
        if (self->sql)
            self->database->dialect->write_match(column->name, column->type, place,
                                                 !table->key_count, self->sql);
        joint = " AND ";
    }
}

/* With no key, it picks one of the rows that are equal. */
static void write_where(draft *self, const weir_sql_value *match)
{
    const char *place = self->database->dialect->row_place;
    WRITE(self, " WHERE ");
    if (!self->table->key_count)
        WRITE(self, "(%s) = (SELECT %s FROM %s WHERE ", place, place, self->table->rows);
    write_conditions(self, match);
    if (!self->table->key_count)
        WRITE(self, " LIMIT 1)");
}

static void write_insert(draft *self, const operands *given)
{
    const weir_table *table = self->table;
    WRITE(self, "INSERT INTO %s (%s)%s VALUES (", table->name, table->column_list,
          self->database->dialect->overriding);
    for (size_t c = 0; c < table->recipe.shape.count; c++) {
        size_t place = table->columns[c].name ? bind(self, given->row[c]) : 0;
        if (place)
            WRITE(self, "%s$%zu", place > 1 ? ", " : "", place);
    }
    WRITE(self, ")");
}

static void write_update(draft *self, const operands *given)
{
    const weir_table *table = self->table;
    const char *any = NULL;
    WRITE(self, "UPDATE %s SET ", table->rows);
    for (size_t c = 0; c < table->recipe.shape.count; c++) {
        const char *name = table->columns[c].name;
        any = name ? name : any;
        if (!name || given->unchanged[c] || (table->recipe.shape.items[c].is_key && !given->rekeys))
            continue;
        size_t place = bind(self, given->row[c]);
        WRITE(self, "%s%s = $%zu", place > 1 ? ", " : "", name, place);
    }
    if (self->count == 0)
        WRITE(self, "%s = %s", any, any);
    write_where(self, given->match);
}

static weir_sql_result run(weir_database *database, weir_arena *lasting, weir_table *table,
                           verb action, const operands *given, size_t *changed)
{
    bool usual = action == INSERT || given->usual;
    const char *known = usual ? table->usual_sql[action] : NULL;
    weir_buffer sql = {0};
    draft self = {database, table, known ? NULL : &sql,
                  WEIR_TAKE(database->scratch, weir_sql_value, 2 * table->recipe.shape.count), 0};
    if (action == INSERT) {
        write_insert(&self, given);
    } else if (action == UPDATE) {
        write_update(&self, given);
    } else {
        WRITE(&self, "DELETE FROM %s", table->rows);
        write_where(&self, given->match);
    }
    if (!known)
        known = weir_arena_text(usual ? lasting : database->scratch, sql.bytes, sql.size);
    if (usual)
        table->usual_sql[action] = known;
    weir_buffer_free(&sql);
    weir_sql_rows result = {0};
    weir_sql_result outcome =
        database->dialect->run(database, known, self.values, self.count, &result);
    *changed = result.changed;
    return outcome;
}

static operands operands_of(weir_database *database, const weir_change *change, bool *whole)
{
    const weir_table *table = change->table;
    const weir_shape *shape = &table->recipe.shape;
    bool *unchanged = WEIR_NEW(database->scratch, bool, shape->count);
    operands given = {.row = weir_statement_values(database, table, change->new_row, unchanged),
                      .unchanged = unchanged,
                      .usual = table->key_count > 0};
    given.match = change->old_row.bytes
                      ? weir_statement_values(database, table, change->old_row, NULL)
                      : given.row;
    *whole = true;
    for (size_t c = 0; c < shape->count; c++) {
        *whole &= !unchanged[c];
        if (!shape->items[c].is_key)
            continue;
        weir_text old = given.match[c].text, now = given.row[c].text;
        given.usual &= old.bytes != NULL;
        given.rekeys |=
            change->new_row.bytes && !unchanged[c] &&
            (!old.bytes || !now.bytes ? old.bytes != now.bytes : !weir_text_equal(old, now));
    }
    given.usual &= *whole && !given.rekeys;
    return given;
}

weir_sql_result weir_statement_apply(weir_database *database, weir_arena *lasting,
                                     const weir_change *change)
{
    weir_table *table = change->table;
    if (change->op == WEIR_CHANGE_TRUNCATE) {
        const char *sql = weir_arena_format(database->scratch, "DELETE FROM %s", table->rows);
        return weir_sql_try(database, sql, NULL, 0, NULL);
    }
    bool whole;
    size_t changed = 0;
    operands given = operands_of(database, change, &whole);
    if (change->op == WEIR_CHANGE_DELETE)
        return run(database, lasting, table, DELETE, &given, &changed);
    if (change->op != WEIR_CHANGE_INSERT && (table->key_count || change->old_row.bytes)) {
        weir_sql_result result = run(database, lasting, table, UPDATE, &given, &changed);
        /* A foreign key of the target's own may have given the row its new key already. With no
         * key, all its values name it. */
        bool drifts = !table->key_count && table->untie;
        if (result == WEIR_SQL_DONE && !changed && (given.rekeys || drifts))
            result = run(database, lasting, table, UPDATE,
                         &(operands){given.row, given.row, .unchanged = given.unchanged}, &changed);
        if (result != WEIR_SQL_DONE || changed || (!whole && change->op == WEIR_CHANGE_UPSERT))
            return result;
        if (drifts)
            return weir_sql_refuse(database, false,
                                   "the row to update is missing, and a foreign key may have "
                                   "changed it");
    }
    if (!whole)
        return weir_sql_refuse(
            database, false, "the row to update is missing, and the source did not send all of it");
    return run(database, lasting, table, INSERT, &given, &changed);
}
