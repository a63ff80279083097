#include "node/databases/handler.h"

#include <dlfcn.h>
#include <jansson.h>
#include <stdlib.h>

#include "core/text.h"
#include "node/databases/spelling.h"
#include "node/databases/statement.h"

#define PLUGIN "plugin:"

/* One call of a handler in C. */
typedef struct {
    weir_change_call face;
    weir_database *database;
    weir_sql_result result;
} handling;

/* The library stays loaded. */
static bool load(weir_database *database, weir_table *table, const char *name, const char *folder)
{
    weir_adapter_call *call = database->call;
    for (const char *at = name; *at; at++)
        if (!weir_is_letter(*at) && !weir_is_digit(*at) && *at != '_')
            return call->fail(call, "the name of a handler in C has only letters, digits and _");
    const char *path =
        weir_arena_format(database->scratch, "%s/%s.so", folder ? folder : ".", name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library)
        table->function =
            dlsym(library, weir_arena_format(database->scratch, "weir_change_handler_%s", name));
    if (!table->function) {
        call->fail(call, "could not load the handler \"%s\": %s", name, dlerror());
        return call->hint(call, "define it with WEIR_CHANGE_HANDLER(%s), in %s", name, path);
    }
    return (table->function->abi_version == WEIR_ABI_VERSION && table->function->apply) ||
           call->fail(call, "the handler \"%s\" was not built for this version of Weir", name);
}

bool weir_handler_open(weir_database *database, weir_arena *arena, weir_table *table,
                       const char *plugin_folder)
{
    const char *name = table->recipe.handler;
    if (weir_starts_with(name, PLUGIN))
        return load(database, table, name + strlen(PLUGIN), plugin_folder);
    table->usual_sql[0] =
        weir_arena_format(arena, "%s%s%s($1, $2, $3, $4, $5, $6)", database->dialect->call_opening,
                          weir_sql_qualify(database, arena, name), database->dialect->call_middle);
    return true;
}

const char *weir_row_json(weir_database *database, const weir_table *table, weir_text row)
{
    if (!row.bytes)
        return NULL;
    const weir_shape *shape = &table->recipe.shape;
    bool *unchanged = WEIR_NEW(database->scratch, bool, shape->count);
    const weir_sql_value *values = weir_statement_values(database, table, row, unchanged);
    json_t *object = json_object();
    for (size_t c = 0; c < shape->count - table->recipe.audit_count; c++) {
        weir_text text = values[c].text;
        if (!unchanged[c])
            json_object_set_new_nocheck(object, shape->items[c].name,
                                        text.bytes ? json_stringn(text.bytes, text.size)
                                                   : json_null());
    }
    char *json = json_dumps(object, JSON_COMPACT);
    const char *kept = weir_arena_string(database->scratch, json ? json : "{}");
    free(json);
    json_decref(object);
    return kept;
}

static weir_sql_result call_sql(weir_database *database, const weir_change *change)
{
    const weir_table *table = change->table;
    char time[WEIR_SPELLED_TIME_SIZE];
    *weir_spell_time(database->dialect, change->time, time) = '\0';
    const char *values[] = {
        weir_change_op_name(change->op),
        table->recipe.source,
        weir_row_json(database, table, change->new_row),
        weir_row_json(database, table, change->old_row),
        time,
        change->transaction >= 0 ? weir_sql_number(database, change->transaction) : NULL,
    };
    return weir_sql_try(database, table->usual_sql[0], values, WEIR_LENGTH(values), NULL);
}

static bool run(weir_change_call *call, const char *sql, const char *const *values, size_t count)
{
    handling *self = (handling *)call;
    if (self->result == WEIR_SQL_DONE)
        self->result = weir_sql_try(self->database, sql, values, count, NULL);
    return self->result == WEIR_SQL_DONE;
}

static void refuse(weir_change_call *call, const char *reason)
{
    handling *self = (handling *)call;
    if (self->result == WEIR_SQL_DONE)
        self->result = weir_sql_refuse(self->database, false, "%s", reason);
}

static const char *const *strings_of(weir_database *database, const weir_table *table,
                                     weir_text row, bool *unchanged)
{
    if (!row.bytes)
        return NULL;
    const weir_sql_value *values = weir_statement_values(database, table, row, unchanged);
    const char **strings = WEIR_TAKE(database->scratch, const char *, table->recipe.shape.count);
    for (size_t c = 0; c < table->recipe.shape.count; c++)
        strings[c] = weir_sql_string(database, values[c].text);
    return strings;
}

static weir_sql_result call_function(weir_database *database, const weir_change *change)
{
    const weir_table *table = change->table;
    const weir_shape *shape = &table->recipe.shape;
    const char **names = WEIR_TAKE(database->scratch, const char *, shape->count);
    for (size_t c = 0; c < shape->count; c++)
        names[c] = shape->items[c].name;
    bool *unchanged = WEIR_NEW(database->scratch, bool, shape->count);
    handling self = {{.operation = weir_change_op_name(change->op),
                      .table = table->recipe.source,
                      .time = change->time,
                      .transaction = change->transaction,
                      .count = shape->count,
                      .columns = names,
                      .new_row = strings_of(database, table, change->new_row, unchanged),
                      .old_row = strings_of(database, table, change->old_row, NULL),
                      .unchanged = unchanged,
                      .run = run,
                      .refuse = refuse},
                     database,
                     WEIR_SQL_DONE};
    table->function->apply(&self.face);
    return self.result;
}

weir_sql_result weir_handler_apply(weir_database *database, const weir_change *change)
{
    return (change->table->function ? call_function : call_sql)(database, change);
}
