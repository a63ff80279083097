#include "node/databases/table.h"

#include "core/text.h"
#include "node/databases/fit.h"
#include "node/databases/handler.h"

/* PostgreSQL cuts names short. */
enum { SIGNIFICANT_NAME_BYTES = 63 };

void weir_recipe_encode(const weir_recipe *self, weir_buffer *out)
{
    const char *texts[] = {self->name, self->source, self->handler, self->writer};
    for (size_t i = 0; i < WEIR_LENGTH(texts); i++) {
        weir_field_put_string(texts[i], out);
        weir_buffer_append(out, "\t", 1);
    }
    weir_buffer_print(out, "%zu\t%d\t", self->audit_count, self->moves);
    weir_shape_encode(&self->shape, out);
}

bool weir_recipe_decode(weir_arena *arena, weir_text row, weir_recipe *out, weir_error *err)
{
    const char **texts[] = {&out->name, &out->source, &out->handler, &out->writer};
    for (size_t i = 0; i < WEIR_LENGTH(texts); i++)
        *texts[i] = weir_field_string(arena, weir_row_next(&row));
    out->audit_count = (size_t)weir_sql_integer(weir_field_string(arena, weir_row_next(&row)));
    out->moves = weir_sql_integer(weir_field_string(arena, weir_row_next(&row)));
    return weir_shape_decode(arena, row, &out->shape, err) &&
           ((out->name && out->source && out->writer && out->audit_count < out->shape.count) ||
            weir_fail(err, "the description of a table is damaged"));
}

static const char *type_of(const weir_database *database, const weir_shape_column *column)
{
    return database->dialect->type_for ? database->dialect->type_for(column->type) : column->type;
}

static bool provide_schema(weir_database *database, const char *name)
{
    const char *dot = database->dialect->has_schemas ? strchr(name, '.') : NULL;
    if (!dot)
        return true;
    const char *schema = weir_sql_string(database, (weir_text){name, (size_t)(dot - name)});
    weir_sql_rows found;
    return WEIR_SQL(database, &found, "SELECT 1 FROM pg_namespace WHERE nspname = $1", schema) &&
           (found.count ||
            weir_sql_do(database, weir_arena_format(database->scratch, "CREATE SCHEMA %s",
                                                    weir_sql_quote(database->scratch, schema))));
}

static bool create(weir_database *database, const weir_table *self, bool null_keys)
{
    const weir_shape *shape = &self->recipe.shape;
    weir_buffer sql = {0}, key = {0};
    weir_buffer_print(&sql, "CREATE TABLE %s (", self->name);
    for (size_t c = 0; c < shape->count; c++) {
        const char *name = weir_sql_quote(database->scratch, shape->items[c].name);
        weir_buffer_print(&sql, "%s%s %s", c ? ", " : "", name,
                          type_of(database, &shape->items[c]));
        if (shape->items[c].is_key)
            weir_buffer_print(&key, "%s%s", key.size ? ", " : "", name);
    }
    if (key.size)
        weir_buffer_print(&sql, ", %s (%s)",
                          null_keys && database->dialect->has_schemas ? "UNIQUE" : "PRIMARY KEY",
                          weir_buffer_string(&key));
    weir_buffer_print(&sql, ")");
    bool ok = provide_schema(database, self->recipe.name) &&
              weir_sql_do(database, weir_buffer_string(&sql));
    weir_buffer_free(&sql);
    weir_buffer_free(&key);
    return ok;
}

static const weir_found_column *find_column(const weir_found_table *found, const char *name)
{
    const weir_found_column *alike = NULL;
    for (size_t i = 0; i < found->columns.count; i++) {
        const weir_found_column *column = &found->columns.items[i];
        if (strcmp(column->name, name) == 0)
            return column;
        if (strcasecmp(column->name, name) == 0 ||
            (!alike && strlen(column->name) == SIGNIFICANT_NAME_BYTES &&
             strncmp(column->name, name, SIGNIFICANT_NAME_BYTES) == 0))
            alike = column;
    }
    return alike;
}

/* Weir puts these before a stream's own columns, and a table that is there need not want them. */
static bool is_optional(const weir_shape_column *column)
{
    const char *name = column->name;
    return !column->is_key &&
           (strcmp(name, "_time") == 0 || strcmp(name, "_start") == 0 || strcmp(name, "_end") == 0);
}

static weir_sql_value fill_of(const weir_shape_column *column)
{
    return (weir_sql_value){weir_text_of(column->fill), weir_sql_class_of(column->type)};
}

static const char *adding(weir_database *database, const weir_table *self,
                          const weir_shape_column *column)
{
    return weir_arena_format(database->scratch, "ALTER TABLE %s ADD COLUMN %s %s", self->name,
                             weir_sql_quote(database->scratch, column->name),
                             type_of(database, column));
}

static bool add_column(weir_database *database, const weir_table *self,
                       const weir_shape_column *column, bool allowed)
{
    weir_adapter_call *call = database->call;
    const char *name = weir_sql_quote(database->scratch, column->name);
    const char *sql = adding(database, self, column);
    if (!allowed || column->is_key) {
        call->fail(call, "the table %s has no column %s", self->name, name);
        return call->hint(call, "run %s%s", sql,
                          column->is_key ? "" : "; or put add_columns=true in the URI");
    }
    if (!column->fill)
        return weir_sql_do(database, sql);
    /* A default rewrites no row, and also serves an exception from before the column. */
    const char *fill = database->dialect->literal(database, fill_of(column));
    return fill &&
           weir_sql_do(database, weir_arena_format(database->scratch, "%s DEFAULT %s", sql, fill));
}

static const weir_shape_column *find_lost(const weir_table *self, const weir_found_table *found,
                                          const weir_shape *written)
{
    for (size_t c = 0; c < self->recipe.shape.count; c++) {
        const weir_shape_column *column = &self->recipe.shape.items[c];
        if (find_column(found, column->name))
            continue;
        for (size_t w = 0; w < written->count; w++)
            if (strcmp(written->items[w].name, column->name) == 0)
                return column;
    }
    return NULL;
}

static bool add_missing(weir_database *database, weir_table *self, weir_found_table *found,
                        bool allowed)
{
    for (size_t c = 0; c < self->recipe.shape.count; c++) {
        const weir_shape_column *column = &self->recipe.shape.items[c];
        if (find_column(found, column->name) || (is_optional(column) && !allowed))
            continue;
        if (!add_column(database, self, column, allowed))
            return false;
        self->added = column->name;
    }
    return !self->added || database->dialect->describe(database, self->name, found);
}

static bool check_type(weir_database *database, const weir_table *self, size_t column, bool warns)
{
    weir_adapter_call *call = database->call;
    const weir_table_column *own = &self->columns[column];
    const char *given = self->recipe.shape.items[column].type;
    weir_fit fit = database->dialect->type_for ? WEIR_FIT_EXACT : weir_fit_of(given, own->type);
    if (fit == WEIR_FIT_ROUNDED && warns)
        call->warn(call,
                   "the column %s of the table %s is %s, and keeps only part of what %s holds",
                   own->name, self->name, own->type, given);
    return fit != WEIR_FIT_NONE ||
           call->fail(call, "the column %s of the table %s is %s, and cannot take %s", own->name,
                      self->name, own->type, given);
}

static bool match_columns(weir_database *database, weir_arena *arena, weir_table *self,
                          const weir_found_table *found, bool warns)
{
    weir_adapter_call *call = database->call;
    bool *filled = WEIR_NEW(database->scratch, bool, found->columns.count);
    for (size_t c = 0; c < self->recipe.shape.count; c++) {
        const weir_shape_column *given = &self->recipe.shape.items[c];
        const weir_found_column *column = find_column(found, given->name);
        self->omits |= !column || column->computed;
        if (!column || column->computed)
            continue;
        weir_table_column *own = &self->columns[c];
        own->name = weir_sql_quote(arena, column->name);
        own->type = weir_arena_string(arena, column->type);
        own->numbered = column->numbered;
        if (filled[column - found->columns.items])
            return call->fail(call, "\"%s\" has two columns called %s", self->recipe.source,
                              own->name);
        filled[column - found->columns.items] = true;
        if (!check_type(database, self, c, warns))
            return false;
    }
    for (size_t i = 0; i < found->columns.count; i++) {
        if (filled[i] || !found->columns.items[i].required)
            continue;
        call->fail(call, "the table %s needs a value for \"%s\", and \"%s\" has no such column",
                   self->name, found->columns.items[i].name, self->recipe.source);
        return call->hint(call, "select one by that name, or give the column a default");
    }
    return true;
}

static const char *list_columns(weir_arena *arena, const weir_table *self)
{
    weir_buffer list = {0};
    for (size_t c = 0; c < self->recipe.shape.count; c++)
        if (self->columns[c].name)
            weir_buffer_print(&list, "%s%s", list.size ? ", " : "", self->columns[c].name);
    const char *kept = weir_arena_string(arena, weir_buffer_string(&list));
    weir_buffer_free(&list);
    return kept;
}

static bool fit(weir_database *database, weir_arena *arena, weir_table *self,
                const weir_table_options *options)
{
    weir_found_table found;
    if (!database->dialect->describe(database, self->name, &found))
        return false;
    self->is_new = found.columns.count == 0;
    if (self->is_new && !options->creates)
        return database->call->fail(database->call, "the table %s is gone", self->name);
    if (self->is_new && !(create(database, self, options->null_keys) &&
                          database->dialect->describe(database, self->name, &found)))
        return false;
    self->lost = find_lost(self, &found, &options->written);
    if (self->lost)
        return true;
    if (!add_missing(database, self, &found, options->adds_columns) ||
        !match_columns(database, arena, self, &found, options->creates))
        return false;
    for (size_t c = 0; c < self->recipe.shape.count; c++)
        if (self->recipe.shape.items[c].is_key && !self->columns[c].name)
            return database->call->fail(database->call, "the table %s computes its key itself",
                                        self->name);
    self->rows = found.has_heirs ? weir_arena_format(arena, "ONLY %s", self->name) : self->name;
    self->untie = weir_arena_string(arena, found.untie);
    self->has_checks = found.has_checks;
    self->has_triggers = found.has_triggers;
    self->column_list = list_columns(arena, self);
    return true;
}

weir_table *weir_table_open(weir_database *database, weir_arena *arena, const weir_recipe *recipe,
                            const weir_table_options *options)
{
    weir_table *self = WEIR_NEW(arena, weir_table, 1);
    self->recipe = *recipe;
    self->name = weir_sql_qualify(database, arena, recipe->name);
    self->columns = WEIR_NEW(arena, weir_table_column, recipe->shape.count);
    for (size_t c = 0; c < recipe->shape.count; c++) {
        self->columns[c].class = weir_sql_class_of(recipe->shape.items[c].type);
        self->key_count += recipe->shape.items[c].is_key;
    }
    bool ok = recipe->handler ? weir_handler_open(database, arena, self, options->plugin_folder)
                              : fit(database, arena, self, options);
    return ok ? self : NULL;
}

bool weir_table_report_loss(weir_database *database, const weir_table *self)
{
    weir_adapter_call *call = database->call;
    call->fail(call,
               "the table %s has lost its column \"%s\", and the values that were copied to it",
               self->name, self->lost->name);
    return call->hint(call,
                      "run %s; then load it again, with \"weir subscription reset NAME\", or for "
                      "\"weir run\" by removing the state folder",
                      adding(database, self, self->lost));
}

bool weir_table_restore(weir_database *database, weir_arena *arena, weir_table *self)
{
    return fit(database, arena, self, &(weir_table_options){.creates = true, .adds_columns = true});
}

bool weir_table_fill(weir_database *database, const weir_table *self, size_t first)
{
    for (size_t c = first; c < self->recipe.shape.count; c++) {
        const char *name = self->columns[c].name;
        if (self->recipe.handler || !name || !self->recipe.shape.items[c].fill)
            continue;
        weir_sql_value fill = fill_of(&self->recipe.shape.items[c]);
        const char *sql = weir_arena_format(
            database->scratch, "UPDATE %s SET %s = $1 WHERE %s IS NULL", self->rows, name, name);
        if (database->dialect->run(database, sql, &fill, 1, &(weir_sql_rows){0}) != WEIR_SQL_DONE)
            return database->call->fail(database->call, "could not fill the new column %s: %s",
                                        name, database->refusal);
    }
    return true;
}

bool weir_table_key(const weir_table *self, weir_text row, weir_buffer *out)
{
    const weir_shape *shape = &self->recipe.shape;
    size_t left = self->key_count ? self->key_count : shape->count - self->recipe.audit_count;
    bool full = true;
    for (size_t c = 0; left > 0 && row.bytes; c++) {
        weir_text field = weir_row_next(&row);
        if (self->key_count && !shape->items[c].is_key)
            continue;
        full &= !weir_field_is_null(field);
        weir_buffer_append(out, field.bytes, field.size);
        weir_buffer_append(out, "\t", --left > 0);
    }
    weir_buffer_string(out);
    return full;
}
