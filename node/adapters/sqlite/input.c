/* The sqlite: input: a table or view, read once, as a file would be. */
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "core/arena.h"
#include "core/value.h"
#include "node/adapters/table_place.h"

enum { STEP_BYTES = 1 << 18, BUSY_PATIENCE_MS = 1000 };

typedef struct {
    const char *table, *filter;
} input_settings;

typedef struct {
    weir_arena *scratch;
    sqlite3 *database;
    sqlite3_stmt *select;
    weir_table_place place;
} table_reader;

static bool fail(weir_adapter_call *call)
{
    sqlite3 *database = ((table_reader *)call->state)->database;
    bool busy = sqlite3_errcode(database) == SQLITE_BUSY;
    return (busy ? call->retry : call->fail)(call, "%s", sqlite3_errmsg(database));
}

/* By time if it has one, so that no row is late. SQLite sorts alike whenever its input is alike. */
static bool prepare(weir_adapter_call *call, const weir_feed *feed, bool by_time)
{
    const input_settings *settings = call->settings;
    table_reader *self = call->state;
    sqlite3_str *sql = sqlite3_str_new(self->database);
    sqlite3_str_appendf(sql, "SELECT * FROM \"%w\" WHERE (%s\n)", settings->table,
                        settings->filter ? settings->filter : "1");
    if (by_time)
        sqlite3_str_appendf(sql, " ORDER BY \"%w\".\"%w\"", settings->table,
                            feed->heading.attributes[feed->time_column].name);
    sqlite3_str_appendf(sql, " LIMIT -1 OFFSET %llu",
                        (unsigned long long)weir_table_place_open(&self->place, feed));
    char *text = sqlite3_str_finish(sql);
    int result = sqlite3_prepare_v2(self->database, text, -1, &self->select, NULL);
    sqlite3_free(text);
    return result == SQLITE_OK;
}

static bool open_table(weir_adapter_call *call, weir_feed *feed)
{
    table_reader *self = call->state = weir_alloc(sizeof *self);
    self->scratch = weir_arena_new();
    if (sqlite3_open_v2(call->address, &self->database, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK)
        return fail(call);
    sqlite3_busy_timeout(self->database, BUSY_PATIENCE_MS);
    /* The time may be read FROM a column of another name. */
    if (!(feed->time_column >= 0 && prepare(call, feed, true)) && !prepare(call, feed, false))
        return fail(call);
    size_t width = (size_t)sqlite3_column_count(self->select);
    weir_attribute *attributes = WEIR_NEW(self->scratch, weir_attribute, width);
    for (size_t c = 0; c < width; c++)
        attributes[c] =
            (weir_attribute){sqlite3_column_name(self->select, (int)c), .kind = WEIR_KIND_VARCHAR};
    feed->join(feed, 0, call->name);
    feed->describe(feed, 0, (weir_heading){attributes, width});
    return true;
}

/* A column may hold values of any kind, so each is given as text. SQLite's own would round a REAL,
 * and a BLOB is spelled as PostgreSQL spells one. */
static weir_datum spell(table_reader *self, int column)
{
    static const char digits[] = "0123456789abcdef";
    int kind = sqlite3_column_type(self->select, column);
    if (kind == SQLITE_NULL)
        return (weir_datum){.null = true};
    if (kind == SQLITE_FLOAT) {
        weir_text text = weir_value_spell(
            WEIR_TYPE(DOUBLE), (weir_value){.real = sqlite3_column_double(self->select, column)},
            weir_arena_take(self->scratch, WEIR_VALUE_SPELLING_SIZE));
        return (weir_datum){.string = {text.bytes, text.size}};
    }
    const unsigned char *bytes = kind == SQLITE_BLOB ? sqlite3_column_blob(self->select, column)
                                                     : sqlite3_column_text(self->select, column);
    size_t size = (size_t)sqlite3_column_bytes(self->select, column);
    if (kind != SQLITE_BLOB)
        return (weir_datum){.string = {(const char *)bytes, size}};
    char *hex = weir_arena_take(self->scratch, 2 + 2 * size), *at = mempcpy(hex, "\\x", 2);
    for (size_t i = 0; i < size; i++) {
        *at++ = digits[bytes[i] >> 4];
        *at++ = digits[bytes[i] & 15];
    }
    return (weir_datum){.string = {hex, 2 + 2 * size}};
}

static bool read_table(weir_adapter_call *call, weir_feed *feed)
{
    table_reader *self = call->state;
    int width = sqlite3_column_count(self->select), result = SQLITE_ROW;
    weir_arena_reset(self->scratch);
    weir_datum *values = WEIR_NEW(self->scratch, weir_datum, (size_t)width);
    for (size_t bytes = 0; bytes < STEP_BYTES;) {
        if ((result = sqlite3_step(self->select)) != SQLITE_ROW)
            break;
        for (int c = 0; c < width; c++) {
            values[c] = spell(self, c);
            bytes += 1 + values[c].string.size;
        }
        if (!weir_table_place_give(&self->place, call, feed, values, (size_t)width))
            return false;
    }
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return fail(call);
    return weir_table_place_mark(&self->place, call, feed, result == SQLITE_DONE);
}

static void close_table(weir_adapter_call *call)
{
    table_reader *self = call->state;
    sqlite3_finalize(self->select);
    sqlite3_close(self->database);
    weir_arena_destroy(&self->scratch);
    free(self);
}

static const weir_setting settings[] = {
    {"table", WEIR_SETTING_TEXT, offsetof(input_settings, table), "the table or view",
     .required = true},
    {"filter", WEIR_SETTING_TEXT, offsetof(input_settings, filter),
     .help = "a condition in SQLite's SQL, which rows must meet"},
    {0},
};

WEIR_INPUT_ADAPTER(sqlite) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "sqlite:FILE?table=TABLE",
              .summary = "reads a table or view, once",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(input_settings),
              .path = true},
    .open = open_table,
    .read = read_table,
    .close = close_table,
};
