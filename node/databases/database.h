/* node/databases/database.h: a connection to a database, as the module of its scheme provides it.
 * Its calls block, and end early if the adapter is interrupted. It belongs to one thread. */
#pragma once
#include "core/arena.h"
#include "core/buffer.h"
#include "core/types.h"
#include "weir.h"

typedef enum {
    WEIR_SQL_DONE,
    WEIR_SQL_REFUSED, /* for the sake of some row; roll back to a savepoint, and go on */
    WEIR_SQL_FAILED,  /* the adapter's call has been told */
} weir_sql_result;

typedef enum {
    WEIR_SQL_TEXT, /* and any type that is not named here */
    WEIR_SQL_INTEGER,
    WEIR_SQL_REAL,
    WEIR_SQL_DECIMAL,
    WEIR_SQL_BOOLEAN,
    WEIR_SQL_BYTES,
    WEIR_SQL_TEMPORAL,
} weir_sql_class;

/* Of a type as PostgreSQL spells it. */
weir_sql_class weir_sql_class_of(const char *type);

/* A value as PostgreSQL spells it, or with no bytes NULL. */
typedef struct {
    weir_text text;
    weir_sql_class class;
} weir_sql_value;

/* It lasts until the scratch arena is reset. */
typedef struct {
    size_t count, width;
    const char **cells; /* row after row */
    size_t changed;
} weir_sql_rows;

typedef struct {
    const char *name, *type;
    bool required; /* an insert must give it */
    bool computed; /* an insert may not */
    bool numbered; /* an update may not */
} weir_found_column;

typedef struct {
    WEIR_LIST(weir_found_column) columns; /* none if there is no such table */
    bool has_checks, has_triggers;        /* a foreign key, to it or from it, is a trigger */
    bool has_heirs;    /* tables that inherit from it, and get none of its rows */
    const char *untie; /* the SQL that drops the foreign keys that can update its rows, or NULL */
} weir_found_table;

typedef enum {
    WEIR_BULK_DELETE,
    WEIR_BULK_UPDATE, /* or insert, if the key is not in use */
    WEIR_BULK_UPSERT, /* the same, for keys that are most likely new */
    WEIR_BULK_INSERT,
    WEIR_BULK_KINDS,
} weir_bulk_kind;

typedef struct weir_database weir_database;
typedef struct weir_table weir_table;
typedef struct weir_change weir_change;

typedef struct {
    /* If `writer` is set, it ends the sessions that the writer had in this epoch or before. */
    weir_database *(*connect)(weir_adapter_call *call, const char *writer, uint64_t epoch);
    void (*close)(weir_database *self);
    bool (*begin)(weir_database *self);
    /* One statement, in which $1 is the first value. */
    weir_sql_result (*run)(weir_database *self, const char *sql, const weir_sql_value *values,
                           size_t count, weir_sql_rows *out);
    /* The name is quoted. The result lies in the scratch arena. */
    bool (*describe)(weir_database *self, const char *name, weir_found_table *out);
    /* Applies whole rows with different keys and no NULL in any. It may be NULL. */
    weir_sql_result (*bulk)(weir_database *self, const weir_table *table, weir_bulk_kind kind,
                            const weir_text *rows, size_t count);
    /* Applies a run of truncates as one. It may be NULL, and then so is `check_commit`, which fails
     * if they have cost other tables rows that the transaction does not bring back. */
    bool (*empty)(weir_database *self, const weir_change *truncates, size_t count);
    bool (*check_commit)(weir_database *self);
    /* After the rollback of one change whose refusal is in doubt: refuses it if a value of its own
     * is to blame, and otherwise fails. */
    weir_sql_result (*blame)(weir_database *self, const weir_change *change);
    /* Appends the condition that a column holds value number `place`, or for 0 NULL. If `exactly`,
     * a value that is equal but spelled otherwise does not meet it. */
    void (*write_match)(const char *column, const char *type, size_t place, bool exactly,
                        weir_buffer *sql);
    /* A value as a constant of SQL, in the scratch arena. NULL if it fails. */
    const char *(*literal)(weir_database *self, weir_sql_value value);
    /* Its own name for one of PostgreSQL's types. NULL if they are its own. */
    const char *(*type_for)(const char *type);

    const char *serial_key; /* the type of a key that numbers its rows, and never uses one again */
    const char *row_place;  /* tells equal rows apart */
    const char *overriding; /* lets an insert give a column that numbers itself */
    const char *call_opening, *call_middle; /* around the name of a handler */
    bool has_schemas;
    bool ignores_case; /* of a name in quotes */
    bool defers_constraints;
    int64_t finest_time_ns;
} weir_dialect;

/* What a database's module exports, for `weir exceptions`. */
#define WEIR_DIALECT_SYMBOL "weir_module_dialect"

/* The first member of each module's connection. */
struct weir_database {
    const weir_dialect *dialect;
    weir_adapter_call *call;
    weir_arena *scratch;
    bool is_narrow;            /* its encoding lacks some characters */
    const weir_table *subject; /* of the statement at hand, if that applies changes */
    char refusal[512];         /* the last */
    bool refusal_may_pass;     /* once other rows have changed */
    bool refusal_in_doubt;     /* the statement may be at fault, and not a row */
};

weir_sql_result weir_sql_refuse(weir_database *self, bool may_pass, const char *format, ...)
    WEIR_PRINTF(3, 4);

/* Runs a statement with strings for values, of which NULL is NULL. `out` may be NULL. */
weir_sql_result weir_sql_try(weir_database *self, const char *sql, const char *const *values,
                             size_t count, weir_sql_rows *out);
/* The same, for one that cannot be done without. */
bool weir_sql_run(weir_database *self, const char *sql, const char *const *values, size_t count,
                  weir_sql_rows *out);
#define WEIR_SQL(self, out, sql, ...)                           \
    weir_sql_run(self, sql, (const char *const[]){__VA_ARGS__}, \
                 WEIR_LENGTH(((const char *const[]){__VA_ARGS__})), out)
bool weir_sql_do(weir_database *self, const char *sql);
/* The names of all of Weir's own tables, as a list for SQL. */
#define WEIR_OWN_TABLES "'weir_outputs', 'weir_exceptions', 'weir_shapes', 'weir_outbox'"
/* Makes one of Weir's own tables, unless it is there. That needs no right to make it. */
bool weir_sql_provide(weir_database *self, const char *name, const char *columns);

/* These lie in the scratch arena. */
const char *weir_sql_number(weir_database *self, int64_t number);
const char *weir_sql_string(weir_database *self, weir_text text);

int64_t weir_sql_integer(const char *cell);
/* A name, and a string or NULL, as text that is safe in SQL. */
const char *weir_sql_quote(weir_arena *arena, const char *name);
const char *weir_sql_literal(weir_arena *arena, const char *text);
/* SCHEMA.NAME, where there are schemas, or else NAME. */
const char *weir_sql_qualify(const weir_database *self, weir_arena *arena, const char *name);
