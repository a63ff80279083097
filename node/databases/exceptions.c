#include "node/databases/exceptions.h"

#include <stdlib.h>

#include "core/text.h"
#include "node/databases/apply.h"
#include "node/databases/ascii.h"
#include "node/databases/handler.h"
#include "node/databases/text_map.h"

enum { MOST_HELD_KEYS = 100000, MOST_REVIEWS = 16, PAGE_ROWS = 500 };

/* The columns that are read back. */
enum { ID, KEY, OLD_KEY, OPERATION, NEW_ROW, OLD_ROW, TIME, TRANSACTION, ERROR, RECIPE, WIDTH };

struct weir_exceptions {
    weir_database *database;
    const char *plugin_folder;
    bool has_table;
    weir_arena *keys;   /* of `held` */
    weir_text_map held; /* by table and key: the id of the first */
    weir_buffer key;

    int64_t first_new; /* of this transaction, or 0 */
    bool worth_review;
    weir_strings writers; /* that have added to it */
    weir_arena *arena;
};

/* A pass over the list, in order. */
typedef struct walk walk;
struct walk {
    weir_exceptions *self;
    bool (*step)(walk *pass, const char **cells, weir_recipe *recipe);
    int64_t after;
    weir_arena *arena; /* of the page */
    weir_text_map tables;

    weir_exception_visitor *visit;
    void *context;
    /* Which are tried: those of this transaction, or else those of one table that only wait. */
    const char *table;
    int64_t chosen;
    weir_resolution *outcome;
    size_t most; /* if it is not 0, the pass is one page of this many */
};

weir_exceptions *weir_exceptions_new(weir_database *database, const char *plugin_folder)
{
    weir_exceptions *self = weir_alloc(sizeof *self);
    *self = (weir_exceptions){.database = database,
                              .plugin_folder = plugin_folder,
                              .keys = weir_arena_new(),
                              .arena = weir_arena_new()};
    return self;
}

void weir_exceptions_destroy(weir_exceptions **self_p)
{
    weir_exceptions *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_arena_destroy(&self->keys);
    weir_arena_destroy(&self->arena);
    weir_buffer_free(&self->key);
    free(self);
}

static weir_text qualified(weir_exceptions *self, const char *table, const char *key)
{
    self->key.size = 0;
    weir_buffer_print(&self->key, "%s\n%s", table, key);
    return weir_buffer_text(&self->key);
}

/* The id of what holds up a change with these keys, of which the second may be NULL; or 0. */
static int64_t holder(weir_exceptions *self, const char *table, const char *const keys[2])
{
    for (size_t i = 0; i < 2 && keys[i]; i++) {
        const int64_t *id = weir_text_map_get(&self->held, qualified(self, table, keys[i]));
        if (id)
            return *id;
    }
    return 0;
}

static void hold(weir_exceptions *self, const char *table, const char *const keys[2], int64_t id)
{
    for (size_t i = 0; i < 2 && keys[i]; i++) {
        void **place = weir_text_map_put(&self->held, self->keys, qualified(self, table, keys[i]));
        if (!*place)
            *(int64_t *)(*place = WEIR_TAKE(self->keys, int64_t, 1)) = id;
    }
}

static void release_all(weir_exceptions *self)
{
    weir_arena_reset(self->keys);
    self->held = (weir_text_map){0};
}

static void keys_of(weir_exceptions *self, const weir_change *change, const char *keys[2])
{
    size_t count = 0;
    keys[0] = keys[1] = NULL;
    weir_text rows[] = {change->new_row, change->old_row};
    for (size_t i = 0; i < WEIR_LENGTH(rows); i++) {
        if (!rows[i].bytes)
            continue;
        self->key.size = 0;
        weir_table_key(change->table, rows[i], &self->key);
        keys[count++] = weir_sql_string(self->database, weir_buffer_text(&self->key));
    }
}

bool weir_exceptions_hold_up(weir_exceptions *self, const weir_change *change)
{
    if (self->held.count == 0 || change->table->appends)
        return false;
    const char *keys[2];
    keys_of(self, change, keys);
    return holder(self, change->table->recipe.name, keys) != 0;
}

static bool provide(weir_exceptions *self)
{
    const char *columns = weir_arena_format(
        self->database->scratch,
        "id %s, target_table text NOT NULL, row_key text NOT NULL, old_key text, "
        "operation text NOT NULL, new_row text, old_row text, time_ns bigint NOT NULL, "
        "transaction_id bigint NOT NULL, error text, recipe text NOT NULL",
        self->database->dialect->serial_key);
    self->has_table =
        self->has_table || weir_sql_provide(self->database, "weir_exceptions", columns);
    return self->has_table;
}

static const char *storable(weir_database *database, const char *row)
{
    return database->is_narrow ? weir_ascii_encode(database->scratch, row) : row;
}

bool weir_exceptions_add(weir_exceptions *self, const weir_change *change, bool refused)
{
    weir_database *database = self->database;
    const weir_recipe *recipe = &change->table->recipe;
    const char *error = refused ? weir_arena_string(database->scratch, database->refusal) : NULL;
    self->worth_review |= refused && database->refusal_may_pass;
    if (self->held.count >= MOST_HELD_KEYS) {
        database->call->fail(database->call, "changes to %d keys could not be applied%s%s",
                             MOST_HELD_KEYS, refused ? ", the last because " : "",
                             refused ? error : "");
        return database->call->hint(database->call, "mend the table %s; see \"weir exceptions\"",
                                    change->table->name);
    }
    const char *keys[2];
    keys_of(self, change, keys);
    weir_buffer encoded = {0};
    weir_recipe_encode(recipe, &encoded);
    weir_sql_rows added;
    bool ok = provide(self) &&
              WEIR_SQL(database, &added,
                       "INSERT INTO weir_exceptions (target_table, row_key, old_key, operation, "
                       "new_row, old_row, time_ns, transaction_id, error, recipe) "
                       "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id",
                       recipe->name, storable(database, keys[0]), storable(database, keys[1]),
                       weir_change_op_name(change->op),
                       storable(database, weir_sql_string(database, change->new_row)),
                       storable(database, weir_sql_string(database, change->old_row)),
                       weir_sql_number(database, change->time),
                       weir_sql_number(database, change->transaction), error,
                       weir_buffer_string(&encoded));
    weir_buffer_free(&encoded);
    if (!ok)
        return false;
    int64_t id = weir_sql_integer(added.cells[0]);
    hold(self, recipe->name, keys, id);
    if (refused && !self->first_new)
        self->first_new = id;
    if (!weir_strings_have(&self->writers, recipe->writer))
        WEIR_PUSH(self->arena, self->writers, weir_arena_string(self->arena, recipe->writer));
    return true;
}

/* Applying a change resets the scratch arena, so a page is copied out of it. */
static const char **read_page(walk *pass, size_t *count)
{
    weir_database *database = pass->self->database;
    weir_sql_rows page;
    if (!WEIR_SQL(database, &page,
                  "SELECT id, row_key, old_key, operation, new_row, old_row, time_ns, "
                  "transaction_id, error, recipe FROM weir_exceptions WHERE id > $1 "
                  "ORDER BY id LIMIT $2",
                  weir_sql_number(database, pass->after),
                  weir_sql_number(database, pass->most ? (int64_t)pass->most : PAGE_ROWS)))
        return NULL;
    weir_arena_reset(pass->arena);
    pass->tables = (weir_text_map){0};
    const char **cells = WEIR_NEW(pass->arena, const char *, WIDTH *page.count);
    for (size_t i = 0; i < page.count * WIDTH; i++)
        cells[i] = database->is_narrow && i % WIDTH < TIME
                       ? weir_ascii_decode(pass->arena, page.cells[i])
                       : weir_arena_string(pass->arena, page.cells[i]);
    *count = page.count;
    weir_arena_reset(database->scratch);
    return cells;
}

static bool walk_through(walk pass)
{
    weir_adapter_call *call = pass.self->database->call;
    pass.arena = weir_arena_new();
    bool ok = true;
    for (size_t count = pass.self->has_table; ok && count;) {
        const char **cells = read_page(&pass, &count);
        ok = cells != NULL;
        for (size_t i = 0; ok && i < count; i++, cells += WIDTH) {
            weir_recipe recipe;
            weir_error err;
            pass.after = weir_sql_integer(cells[ID]);
            ok = weir_recipe_decode(pass.arena, weir_text_of(cells[RECIPE]), &recipe, &err)
                     ? pass.step(&pass, cells, &recipe)
                     : call->fail(call, "exception %s: %s", cells[ID], err.message);
        }
        if (pass.most)
            break;
    }
    weir_arena_destroy(&pass.arena);
    return ok;
}

static bool note_keys(walk *pass, const char **cells, weir_recipe *recipe)
{
    hold(pass->self, recipe->name, cells + KEY, pass->after);
    return true;
}

static bool find_table(weir_exceptions *self)
{
    weir_found_table found;
    if (!self->database->dialect->describe(self->database, "\"weir_exceptions\"", &found))
        return false;
    self->has_table = found.columns.count > 0;
    return true;
}

bool weir_exceptions_load(weir_exceptions *self)
{
    release_all(self);
    return find_table(self) && walk_through((walk){self, .step = note_keys});
}

bool weir_exceptions_drop_table(weir_exceptions *self, const weir_table *table)
{
    weir_sql_rows gone = {0};
    return !self->has_table ||
           (WEIR_SQL(self->database, &gone, "DELETE FROM weir_exceptions WHERE target_table = $1",
                     table->recipe.name) &&
            (gone.changed == 0 || weir_exceptions_load(self)));
}

static weir_text text_or_none(const char *cell)
{
    return cell ? weir_text_of(cell) : (weir_text){0};
}

static weir_sql_result apply_kept(walk *pass, const char **cells, const weir_recipe *recipe)
{
    weir_database *database = pass->self->database;
    void **table = weir_text_map_put(&pass->tables, pass->arena, weir_text_of(cells[RECIPE]));
    if (!*table)
        *table = weir_table_open(database, pass->arena, recipe,
                                 &(weir_table_options){.plugin_folder = pass->self->plugin_folder});
    if (!*table)
        return WEIR_SQL_FAILED;
    weir_change change = {.table = *table,
                          .new_row = text_or_none(cells[NEW_ROW]),
                          .old_row = text_or_none(cells[OLD_ROW]),
                          .time = weir_sql_integer(cells[TIME]),
                          .transaction = weir_sql_integer(cells[TRANSACTION])};
    if (!weir_change_op_parse(weir_text_of(cells[OPERATION]), &change.op) ||
        !(change.op == WEIR_CHANGE_DELETE ? change.old_row : change.new_row).bytes)
        return weir_sql_refuse(database, false, "it is not a change that Weir wrote");
    return weir_apply(database, pass->arena, &change, 1);
}

static bool try_one(walk *pass, const char **cells, weir_recipe *recipe)
{
    weir_exceptions *self = pass->self;
    weir_resolution *outcome = pass->outcome;
    int64_t id = pass->after, behind = holder(self, recipe->name, cells + KEY);
    bool due = pass->table
                   ? id == pass->chosen || (!cells[ERROR] && strcmp(recipe->name, pass->table) == 0)
                   : id >= self->first_new && weir_strings_have(&self->writers, recipe->writer);
    if (id == pass->chosen)
        outcome->behind = behind;
    if (!due || behind)
        return note_keys(pass, cells, recipe);
    weir_sql_result result = apply_kept(pass, cells, recipe);
    if (result == WEIR_SQL_FAILED)
        return false;
    if (result == WEIR_SQL_DONE) {
        outcome->applied++;
        return WEIR_SQL(self->database, NULL, "DELETE FROM weir_exceptions WHERE id = $1",
                        cells[ID]);
    }
    if (!outcome->refused) {
        outcome->refused = id;
        memcpy(outcome->error, self->database->refusal, sizeof outcome->error);
    }
    return WEIR_SQL(self->database, NULL, "UPDATE weir_exceptions SET error = $1 WHERE id = $2",
                    self->database->refusal, cells[ID]) &&
           note_keys(pass, cells, recipe);
}

static bool show(walk *pass, const char **cells, weir_recipe *recipe)
{
    weir_table table = {.recipe = *recipe,
                        .columns = WEIR_NEW(pass->arena, weir_table_column, recipe->shape.count)};
    weir_text row = text_or_none(cells[NEW_ROW] ? cells[NEW_ROW] : cells[OLD_ROW]);
    pass->visit(pass->context,
                &(weir_exception){pass->after, recipe->name, recipe->writer, cells[OPERATION],
                                  cells[KEY], weir_row_json(pass->self->database, &table, row),
                                  weir_sql_integer(cells[TIME]), cells[ERROR]});
    return true;
}

/* Rows that refer to each other, or that swap unique values, can be applied only together, and only
 * if the constraint may wait. */
static bool try_together(weir_exceptions *self)
{
    weir_database *database = self->database;
    release_all(self);
    if (!weir_sql_do(database, "SAVEPOINT together") ||
        !weir_sql_do(database, "SET CONSTRAINTS ALL DEFERRED") ||
        !walk_through((walk){self, try_one, .outcome = &(weir_resolution){0}}))
        return false;
    weir_sql_result result = weir_sql_try(database, "SET CONSTRAINTS ALL IMMEDIATE", NULL, 0, NULL);
    return result != WEIR_SQL_FAILED &&
           (result == WEIR_SQL_DONE ||
            (weir_sql_do(database, "ROLLBACK TO together") && weir_exceptions_load(self))) &&
           weir_sql_do(database, "RELEASE together");
}

static bool try_again(weir_exceptions *self)
{
    weir_resolution outcome;
    int rounds = 0;
    do {
        outcome = (weir_resolution){0};
        release_all(self);
        if (!walk_through((walk){self, try_one, .outcome = &outcome}))
            return false;
    } while (outcome.applied && outcome.refused && ++rounds < MOST_REVIEWS);
    return !outcome.refused || !self->database->dialect->defers_constraints || try_together(self);
}

bool weir_exceptions_review(weir_exceptions *self, weir_exception_visitor *visit, void *context)
{
    if (!self->first_new)
        return true;
    if (self->worth_review && !try_again(self))
        return false;
    int64_t after = self->first_new - 1;
    self->first_new = 0;
    self->worth_review = false;
    return walk_through((walk){self, show, after, .visit = visit, .context = context});
}

bool weir_exceptions_list(weir_exceptions *self, size_t most, weir_exception_visitor *visit,
                          void *context)
{
    return find_table(self) &&
           walk_through((walk){self, show, .visit = visit, .context = context, .most = most});
}

bool weir_exceptions_count(weir_exceptions *self, int64_t *out)
{
    weir_sql_rows counted = {0};
    if (self->has_table &&
        !weir_sql_run(self->database, "SELECT count(*) FROM weir_exceptions", NULL, 0, &counted))
        return false;
    *out = counted.count ? weir_sql_integer(counted.cells[0]) : 0;
    return true;
}

/* Sets *recipe if there is such an exception. */
static bool find(weir_exceptions *self, int64_t id, weir_recipe *recipe)
{
    weir_database *database = self->database;
    weir_sql_rows found = {0};
    weir_error err;
    *recipe = (weir_recipe){0};
    if (self->has_table &&
        !WEIR_SQL(database, &found, "SELECT recipe FROM weir_exceptions WHERE id = $1",
                  weir_sql_number(database, id)))
        return false;
    return found.count == 0 ||
           weir_recipe_decode(self->arena, weir_text_of(found.cells[0]), recipe, &err) ||
           database->call->fail(database->call, "%s", err.message);
}

bool weir_exceptions_resolve(weir_exceptions *self, int64_t id, bool retry, weir_resolution *out)
{
    weir_database *database = self->database;
    weir_recipe recipe;
    *out = (weir_resolution){0};
    if (!find_table(self) || !find(self, id, &recipe))
        return false;
    if (!recipe.name)
        return true;
    /* This waits for the query's writer to commit, and tells it to read the list again. An identity
     * is the query's name, a dash and a number. */
    const char *dash = strrchr(recipe.writer, '-');
    const char *query =
        weir_arena_text(self->arena, recipe.writer, dash ? (size_t)(dash - recipe.writer) : 0);
    if (!database->dialect->begin(database) ||
        !WEIR_SQL(database, NULL,
                  "UPDATE weir_outputs SET revision = revision + 1 WHERE query_name = $1", query) ||
        !find(self, id, &recipe))
        return false;
    out->found = recipe.name != NULL;
    release_all(self);
    return (retry || WEIR_SQL(database, NULL, "DELETE FROM weir_exceptions WHERE id = $1",
                              weir_sql_number(database, id))) &&
           (!out->found || walk_through((walk){self, try_one, .table = recipe.name, .chosen = id,
                                               .outcome = out})) &&
           weir_sql_do(database, "COMMIT");
}
