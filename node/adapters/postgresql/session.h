/* node/adapters/postgresql/session.h: a connection to a database, which spells values as the
 * change stream does. It waits only through its call, and belongs to that call's thread. */
#pragma once
#include <libpq-fe.h>

#include "core/arena.h"
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"
#include "weir.h"

/* The options of a postgresql:// input. */
typedef struct {
    const char *user, *password;
    const char *table, *columns, *filter, *slot, *subscriptions;
    bool follow, pushdown, steered;
} weir_pg_input_settings;

/* What all the sessions of one call share. */
typedef struct {
    weir_adapter_call *call;
    weir_arena *scratch; /* for SQL, and what is read from results */
    weir_error err;
    bool passing;       /* whether that failure may pass by itself */
    weir_time deadline; /* steady; if it is set, waits end then and ignore the interrupt */
} weir_pg_visit;

/* Zeroed, it is closed. */
typedef struct {
    weir_pg_visit *visit;
    PGconn *connection;
    PGresult *result; /* of the last statement */
    bool replication;
} weir_pg_session;

bool weir_pg_session_open(weir_pg_session *self, weir_pg_visit *visit, bool replication);
void weir_pg_session_close(weir_pg_session *self);

/* Runs one statement, or starts a COPY. */
bool weir_pg_run(weir_pg_session *self, const char *format, ...) WEIR_PRINTF(2, 3);
/* The same with parameters, whose types may be NULL. */
bool weir_pg_run_with(weir_pg_session *self, const char *sql, size_t count,
                      const char *const *values, const Oid *types);
/* Whether the last statement failed with that SQLSTATE, or one of that class. */
bool weir_pg_failed_with(const weir_pg_session *self, const char *state);

/* Whether the database has that encoding. The session's own is always UTF8. */
bool weir_pg_is_encoded_as(const weir_pg_session *self, const char *encoding);

size_t weir_pg_rows(const weir_pg_session *self);
/* A value of the result. Text is a copy in the scratch, or NULL. */
const char *weir_pg_text(const weir_pg_session *self, size_t row, int column);
int64_t weir_pg_number(const weir_pg_session *self, size_t row, int column);
bool weir_pg_flag(const weir_pg_session *self, size_t row, int column);

/* Gives the next message of a COPY, to be freed with PQfreemem. If none comes in time, it has no
 * `bytes`; after the last, *ended is set too. */
bool weir_pg_receive(weir_pg_session *self, int64_t timeout_ms, weir_text *out, bool *ended);
bool weir_pg_send(weir_pg_session *self, weir_text message);
/* Ends a COPY that it has been sending. */
bool weir_pg_end_copy(weir_pg_session *self);

/* Text that is safe in SQL, in the scratch. A NULL string is NULL. */
const char *weir_pg_quote_name(weir_pg_visit *visit, const char *name);
const char *weir_pg_quote_string(weir_pg_visit *visit, const char *text);
/* The list with another item after a comma. It starts as "". */
const char *weir_pg_list_add(weir_pg_visit *visit, const char *list, const char *item);

/* Spells an array of text in a buffer that starts empty, from one or more fields of COPY text.
 * Adding fails for a value that has a NUL. */
bool weir_pg_array_add(weir_arena *scratch, weir_text field, weir_buffer *array);
const char *weir_pg_array_end(weir_buffer *array);

/* The options that are not the adapter's own go to libpq, which would refuse a wrong one only when
 * it connects. `also` is one more name to suggest, or NULL. */
bool weir_pg_check_properties(weir_adapter_call *call, const weir_setting *own, const char *also);

/* Tells the call of the visit's failure, and returns false. */
bool weir_pg_visit_report(weir_pg_visit *self);

/* For a log position, and a time in nanoseconds, as numbers. */
#define WEIR_PG_LSN(sql) "(" sql " - '0/0')::int8"
#define WEIR_PG_NOW "(extract(epoch FROM clock_timestamp()) * 1e9)::int8"
