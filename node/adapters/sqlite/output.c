/* node/adapters/sqlite/output.c: the sqlite: output, as a dialect of node/databases. */
#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/number.h"
#include "core/text.h"
#include "node/databases/settings.h"
#include "node/databases/target.h"

enum { PREPARED_SLOTS = 256, BUSY_PAUSE_MS = 10, MOST_BUSY_PAUSES = 500, EXACT_DIGITS = 15 };

extern const weir_dialect weir_module_dialect;

typedef struct {
    sqlite3_stmt *statement;
    int *places; /* for each of its parameters, which value it takes */
} prepared;

typedef struct {
    weir_database database;
    sqlite3 *handle;
    prepared cache[PREPARED_SLOTS];
} connection;

static weir_sql_result outcome(connection *self, int code, bool was_in_transaction)
{
    weir_adapter_call *call = self->database.call;
    const char *message = sqlite3_errmsg(self->handle);
    switch (code & 0xff) {
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG:
        if (was_in_transaction && sqlite3_get_autocommit(self->handle)) {
            call->fail(call, "the database undid a whole transaction: %s", message);
            call->hint(call, "have it ABORT, and not ROLLBACK, to refuse a row");
            return WEIR_SQL_FAILED;
        }
        return weir_sql_refuse(&self->database,
                               code == SQLITE_CONSTRAINT_UNIQUE ||
                                   code == SQLITE_CONSTRAINT_PRIMARYKEY,
                               "%s", message);
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_PROTOCOL:
        call->retry(call, "%s", message);
        return WEIR_SQL_FAILED;
    default:
        call->fail(call, "%s", message);
        return WEIR_SQL_FAILED;
    }
}

static void forget(prepared *slot)
{
    sqlite3_finalize(slot->statement);
    free(slot->places);
    *slot = (prepared){0};
}

static int prepare(connection *self, const char *sql, prepared **out)
{
    prepared *slot = *out = &self->cache[XXH3_64bits(sql, strlen(sql)) % PREPARED_SLOTS];
    if (slot->statement && strcmp(sqlite3_sql(slot->statement), sql) == 0)
        return SQLITE_OK;
    forget(slot);
    int code = sqlite3_prepare_v3(self->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                  &slot->statement, NULL);
    int count = sqlite3_bind_parameter_count(slot->statement);
    slot->places = weir_alloc(sizeof(int) * ((size_t)count + 1));
    for (int i = 1; i <= count; i++) {
        const char *name = sqlite3_bind_parameter_name(slot->statement, i);
        slot->places[i] = (name ? (int)weir_sql_integer(name + 1) : i) - 1;
    }
    return code;
}

static size_t significant_digits(const weir_numeral *numeral)
{
    size_t from = 0, to = weir_numeral_size(numeral);
    while (from < to && weir_numeral_digit(numeral, from) == 0)
        from++;
    while (to > from && weir_numeral_digit(numeral, to - 1) == 0)
        to--;
    return to - from;
}

/* A decimal that a double would change stays text, and so does NaN, which would become NULL. */
static bool bind_number(sqlite3_stmt *statement, int place, weir_sql_value value)
{
    weir_numeral numeral;
    weir_int128 whole;
    weir_rest rest;
    if (!weir_numeral_read(value.text, &numeral)) {
        bool up = weir_text_is(value.text, "Infinity");
        return (up || weir_text_is(value.text, "-Infinity")) &&
               sqlite3_bind_double(statement, place, up ? __builtin_inf() : -__builtin_inf()) ==
                   SQLITE_OK;
    }
    if (value.class != WEIR_SQL_REAL && weir_numeral_scale(&numeral, 0, &whole, &rest) &&
        rest == WEIR_REST_NONE && whole >= INT64_MIN && whole <= INT64_MAX)
        return sqlite3_bind_int64(statement, place, (int64_t)whole) == SQLITE_OK;
    double real = weir_numeral_to_double(&numeral);
    bool exact = isnormal(real) && significant_digits(&numeral) <= EXACT_DIGITS;
    return (value.class == WEIR_SQL_REAL || exact) &&
           sqlite3_bind_double(statement, place, real) == SQLITE_OK;
}

static int nibble(char digit)
{
    return weir_is_digit(digit) ? digit - '0' : ((digit | 0x20) - 'a' + 10) & 0xf;
}

static int bind_bytes(connection *self, sqlite3_stmt *statement, int place, weir_text hex)
{
    size_t size = hex.size / 2;
    char *bytes = weir_arena_take(self->database.scratch, size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(nibble(hex.bytes[2 * i]) << 4 | nibble(hex.bytes[2 * i + 1]));
    return sqlite3_bind_blob64(statement, place, bytes, size, SQLITE_STATIC);
}

static int bind(connection *self, sqlite3_stmt *statement, int place, weir_sql_value value)
{
    weir_text text = value.text;
    if (!text.bytes)
        return sqlite3_bind_null(statement, place);
    if (value.class == WEIR_SQL_BOOLEAN && text.size)
        return sqlite3_bind_int(statement, place, text.bytes[0] == 't');
    if (value.class == WEIR_SQL_BYTES && text.size >= 2 && memcmp(text.bytes, "\\x", 2) == 0)
        return bind_bytes(self, statement, place, (weir_text){text.bytes + 2, text.size - 2});
    if (value.class >= WEIR_SQL_INTEGER && value.class <= WEIR_SQL_DECIMAL &&
        bind_number(statement, place, value))
        return SQLITE_OK;
    /* SQLite's functions of time do not read PostgreSQL's spelling of UTC. */
    if (value.class == WEIR_SQL_TEMPORAL && text.size > 3 &&
        memcmp(text.bytes + text.size - 3, "+00", 3) == 0)
        text = weir_text_of(
            weir_arena_format(self->database.scratch, "%.*s:00", (int)text.size, text.bytes));
    return sqlite3_bind_text64(statement, place, text.bytes, text.size, SQLITE_STATIC, SQLITE_UTF8);
}

static int step_through(connection *self, sqlite3_stmt *statement, weir_sql_rows *out)
{
    weir_arena *scratch = self->database.scratch;
    WEIR_LIST(const char *) cells = {0};
    *out = (weir_sql_rows){.width = (size_t)sqlite3_column_count(statement)};
    int code;
    for (; (code = sqlite3_step(statement)) == SQLITE_ROW; out->count++) {
        for (int c = 0; c < (int)out->width; c++) {
            const char *text = (const char *)sqlite3_column_text(statement, c);
            WEIR_PUSH(scratch, cells, weir_arena_string(scratch, text));
        }
    }
    out->cells = cells.items;
    out->changed = (size_t)sqlite3_changes(self->handle);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

static weir_sql_result run(weir_database *database, const char *sql, const weir_sql_value *values,
                           size_t count, weir_sql_rows *out)
{
    connection *self = (connection *)database;
    bool in_transaction = !sqlite3_get_autocommit(self->handle);
    prepared *slot;
    int code = prepare(self, sql, &slot);
    for (int i = sqlite3_bind_parameter_count(slot->statement); code == SQLITE_OK && i > 0; i--) {
        size_t place = (size_t)slot->places[i];
        code = bind(self, slot->statement, i, place < count ? values[place] : (weir_sql_value){0});
    }
    if (code == SQLITE_OK)
        code = step_through(self, slot->statement, out);
    weir_sql_result result =
        code == SQLITE_OK ? WEIR_SQL_DONE : outcome(self, code, in_transaction);
    sqlite3_reset(slot->statement);
    return result;
}

static bool describe(weir_database *database, const char *name, weir_found_table *out)
{
    enum { NAME = 1, TYPE, NOT_NULL, DEFAULT, KEY, HIDDEN };
    weir_sql_rows rows;
    *out = (weir_found_table){0};
    const char *sql = weir_arena_format(database->scratch, "PRAGMA table_xinfo(%s)", name);
    if (!weir_sql_run(database, sql, NULL, 0, &rows))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const char **row = rows.cells + i * rows.width;
        bool computed = *row[HIDDEN] != '0';
        bool numbers_itself = *row[KEY] != '0' && strcasecmp(row[TYPE], "integer") == 0;
        bool required = *row[NOT_NULL] != '0' && !row[DEFAULT] && !computed && !numbers_itself;
        WEIR_PUSH(database->scratch, out->columns,
                  (weir_found_column){row[NAME], row[TYPE], required, .computed = computed});
    }
    return true;
}

/* A key of type INTEGER would turn NULL into a number, and NUMERIC would round a long decimal. */
static const char *type_for(const char *type)
{
    static const char *const types[] = {
        [WEIR_SQL_TEXT] = "TEXT",       [WEIR_SQL_INTEGER] = "BIGINT", [WEIR_SQL_REAL] = "REAL",
        [WEIR_SQL_BOOLEAN] = "BOOLEAN", [WEIR_SQL_BYTES] = "BLOB",     [WEIR_SQL_TEMPORAL] = "TEXT",
        [WEIR_SQL_DECIMAL] = "",
    };
    return types[weir_sql_class_of(type)];
}

static void write_match(const char *column, const char *type, size_t place, bool exactly,
                        weir_buffer *sql)
{
    (void)type;
    if (place)
        weir_buffer_print(sql, "%s = $%zu%s", column, place, exactly ? " COLLATE BINARY" : "");
    else
        weir_buffer_print(sql, "%s IS NULL", column);
}

/* Some versions quote an infinity as a word, which they cannot read back. */
static const char *literal(weir_database *database, weir_sql_value value)
{
    weir_sql_rows quoted = {0};
    const char *sql = "SELECT CASE $1 WHEN 9e999 THEN '9e999' WHEN -9e999 THEN '-9e999' "
                      "ELSE quote($1) END";
    if (run(database, sql, &value, 1, &quoted) == WEIR_SQL_REFUSED)
        database->call->fail(database->call, "%s", database->refusal);
    return quoted.cells ? quoted.cells[0] : NULL;
}

static void disconnect(weir_database *database)
{
    connection *self = (connection *)database;
    for (size_t i = 0; i < PREPARED_SLOTS; i++)
        forget(&self->cache[i]);
    sqlite3_close(self->handle);
    weir_arena_destroy(&database->scratch);
    free(self);
}

static int wait_for_lock(void *context, int pauses)
{
    weir_adapter_call *call = context;
    return pauses < MOST_BUSY_PAUSES &&
           call->wait(call, -1, 0, BUSY_PAUSE_MS) != WEIR_WAIT_INTERRUPTED;
}

/* A new database gets a write-ahead log, so that its readers and Weir never wait for each other. */
static bool set_up(weir_database *database)
{
    weir_sql_rows pages;
    return weir_sql_run(database, "PRAGMA page_count", NULL, 0, &pages) &&
           (weir_sql_integer(pages.cells[0]) > 0 ||
            weir_sql_do(database, "PRAGMA journal_mode = WAL")) &&
           weir_sql_do(database, "PRAGMA synchronous = FULL") &&
           weir_sql_do(database, "PRAGMA cache_size = -16384");
}

static weir_database *connect_to(weir_adapter_call *call, const char *writer, uint64_t epoch)
{
    (void)epoch;
    connection *self = weir_alloc(sizeof *self);
    weir_database *database = &self->database;
    *database = (weir_database){&weir_module_dialect, call, .scratch = weir_arena_new()};
    /* So that no path is taken for ":memory:" or for a URI. */
    const char *path = weir_arena_format(database->scratch, "%s%s",
                                         *call->address == '/' ? "" : "./", call->address);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (writer ? SQLITE_OPEN_CREATE : 0);
    int code = sqlite3_open_v2(path, &self->handle, flags, NULL);
    if (code != SQLITE_OK) {
        outcome(self, code, false);
    } else {
        sqlite3_extended_result_codes(self->handle, true);
        sqlite3_busy_handler(self->handle, wait_for_lock, call);
        if (set_up(database))
            return database;
    }
    disconnect(database);
    return NULL;
}

static bool begin(weir_database *database)
{
    return weir_sql_do(database, "BEGIN IMMEDIATE");
}

const weir_dialect weir_module_dialect = {
    .connect = connect_to,
    .close = disconnect,
    .begin = begin,
    .run = run,
    .describe = describe,
    .write_match = write_match,
    .literal = literal,
    .type_for = type_for,
    .serial_key = "INTEGER PRIMARY KEY AUTOINCREMENT",
    .row_place = "_rowid_",
    .overriding = "",
    .call_opening = "INSERT INTO ",
    .call_middle = " VALUES ",
    .ignores_case = true,
    .finest_time_ns = 1,
};

static bool check(weir_adapter_call *call)
{
    return (*call->address || call->fail(call, "it names no file")) && weir_target_check(call);
}

static bool open_target(weir_adapter_call *call, weir_drain *drain)
{
    return weir_target_open(call, drain, &weir_module_dialect);
}

static const weir_setting settings[] = {WEIR_TARGET_SETTINGS, {0}};

WEIR_OUTPUT_ADAPTER(sqlite) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "sqlite:FILE?table=TABLE",
              .summary = "appends a stream to a table, or mirrors a relation in it",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(weir_target_settings),
              .path = true,
              .local = true},
    .check = check,
    .open = open_target,
    WEIR_TARGET_CALLS,
};
