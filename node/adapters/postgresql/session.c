#include "node/adapters/postgresql/session.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "core/text.h"
#include "core/time.h"
#include "node/databases/database.h"
#include "node/replication/change.h"

enum { CONNECT_PATIENCE_MS = 10000 };

/* The server's own limits on time would cut off a long load, or a stream that Weir holds back. It
 * finds a client that has vanished by TCP's keepalives instead. */
static const char session_settings[] =
    "SET DateStyle = 'ISO, YMD'; SET TimeZone = 'UTC'; SET IntervalStyle = 'postgres';"
    "SET extra_float_digits = 3; SET bytea_output = 'hex'; SET standard_conforming_strings = on;"
    "SET array_nulls = on; SET xmloption = content; SET quote_all_identifiers = off; SET jit = off;"
    "SET row_security = off; SET synchronous_commit = local; SET client_min_messages = error;"
    "SET default_transaction_isolation = 'read committed'; SET statement_timeout = 0;"
    "SET idle_in_transaction_session_timeout = 0; SET wal_sender_timeout = 0;"
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;"
    "SELECT set_config(name, '0', false)" /* which older servers lack */
    "  FROM unnest('{idle_session_timeout, transaction_timeout}'::text[]) name"
    "  WHERE current_setting(name, true) IS NOT NULL";

static bool fail_passing(weir_pg_session *self, const char *message)
{
    self->visit->passing = true;
    return weir_fail(&self->visit->err, "%.*s", (int)strcspn(message, "\n"), message);
}

static bool fail_connection(weir_pg_session *self)
{
    const char *message = PQerrorMessage(self->connection);
    return fail_passing(self, *message ? message : "the server has closed the connection");
}

/* These classes are about the server's condition, and not about what it was asked. */
static bool may_pass(const char *state)
{
    static const char *const starts[] = {"08", "40", "53", "55P03", "55006", "57"};
    for (size_t i = 0; state && i < WEIR_LENGTH(starts); i++)
        if (weir_starts_with(state, starts[i]))
            return true;
    return !state;
}

static bool fail_result(weir_pg_session *self)
{
    const char *message = PQresultErrorField(self->result, PG_DIAG_MESSAGE_PRIMARY),
               *hint = PQresultErrorField(self->result, PG_DIAG_MESSAGE_HINT),
               *detail = PQresultErrorField(self->result, PG_DIAG_MESSAGE_DETAIL);
    if (!message)
        return fail_connection(self);
    self->visit->passing = may_pass(PQresultErrorField(self->result, PG_DIAG_SQLSTATE));
    weir_fail(&self->visit->err, "%s", message);
    if (weir_pg_failed_with(self, "22021") && weir_pg_is_encoded_as(self, "SQL_ASCII"))
        hint = "the database is in SQL_ASCII, whose text is read as UTF-8; correct the value, "
               "then load its table again";
    return (hint || detail) && weir_error_hint(&self->visit->err, "%s", hint ? hint : detail);
}

/* A negative timeout is none. */
static bool await(weir_pg_session *self, short events, int64_t timeout_ms, bool *ready)
{
    weir_pg_visit *visit = self->visit;
    struct pollfd socket = {PQsocket(self->connection), events, 0};
    if (visit->deadline) {
        weir_sleep(&socket, 1, visit->deadline);
        *ready = socket.revents;
        return *ready || weir_steady_time() < visit->deadline ||
               fail_passing(self, "the server did not answer in time");
    }
    weir_wait_result result = visit->call->wait(visit->call, socket.fd, events, timeout_ms);
    *ready = result == WEIR_WAIT_READY;
    return result != WEIR_WAIT_INTERRUPTED || fail_passing(self, "it was told to stop");
}

static bool take_input(weir_pg_session *self, int64_t timeout_ms, bool *ready)
{
    return await(self, POLLIN, timeout_ms, ready) &&
           (PQconsumeInput(self->connection) || fail_connection(self));
}

static bool flush(weir_pg_session *self)
{
    for (int left; (left = PQflush(self->connection)) != 0;)
        if (left < 0 || !await(self, POLLOUT | POLLIN, -1, &(bool){false}) ||
            !PQconsumeInput(self->connection))
            return fail_connection(self);
    return true;
}

/* Keeps the last result, or the first that is an error. */
static bool collect(weir_pg_session *self)
{
    PQclear(self->result);
    self->result = NULL;
    for (;;) {
        while (PQisBusy(self->connection))
            if (!take_input(self, -1, &(bool){false}))
                return false;
        PGresult *result = PQgetResult(self->connection);
        if (!result)
            break;
        ExecStatusType status = PQresultStatus(result);
        bool keep_last = self->result && PQresultStatus(self->result) == PGRES_FATAL_ERROR;
        PQclear(keep_last ? result : self->result);
        self->result = keep_last ? self->result : result;
        if (status == PGRES_COPY_OUT || status == PGRES_COPY_IN || status == PGRES_COPY_BOTH)
            break;
    }
    return PQresultStatus(self->result) != PGRES_FATAL_ERROR || fail_result(self);
}

static bool finish(weir_pg_session *self, bool sent)
{
    return sent ? flush(self) && collect(self) : fail_connection(self);
}

typedef struct {
    weir_arena *arena;
    WEIR_LIST(const char *) names, values;
} parameters;

static void set(parameters *self, const char *name, const char *value)
{
    WEIR_PUSH(self->arena, self->names, name);
    WEIR_PUSH(self->arena, self->values, value);
}

/* A later one wins, and only the first `dbname` is read as a URI. */
static PGconn *start_connecting(weir_pg_visit *visit, bool replication)
{
    const weir_adapter_call *call = visit->call;
    const weir_pg_input_settings *settings = call->settings;
    int hosts = (int)strcspn(call->address, "/");
    parameters list = {.arena = visit->scratch};
    set(&list, "dbname", weir_arena_format(list.arena, "postgresql://%.*s", hosts, call->address));
    set(&list, "dbname", call->address[hosts] ? call->address + hosts + 1 : NULL);
    set(&list, "fallback_application_name", "weir");
    set(&list, "keepalives_idle", "30");
    set(&list, "keepalives_interval", "10");
    set(&list, "keepalives_count", "3");
    set(&list, "tcp_user_timeout", "60000");
    for (size_t i = 0; i < call->property_count; i++)
        set(&list, call->properties[i].name, call->properties[i].value);
    set(&list, "user", settings->user);
    set(&list, "password", settings->password);
    set(&list, "client_encoding", "UTF8");
    set(&list, "replication", replication ? "database" : "false");
    set(&list, NULL, NULL);
    return PQconnectStartParams(list.names.items, list.values.items, true);
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

bool weir_pg_session_open(weir_pg_session *self, weir_pg_visit *visit, bool replication)
{
    *self = (weir_pg_session){visit, start_connecting(visit, replication), NULL, replication};
    WEIR_ASSERT(self->connection);
    PQsetNoticeProcessor(self->connection, ignore_notice, NULL);
    PostgresPollingStatusType step =
        PQstatus(self->connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (bool ready; step != PGRES_POLLING_OK; step = PQconnectPoll(self->connection)) {
        if (step == PGRES_POLLING_FAILED)
            return fail_connection(self);
        if (!await(self, step == PGRES_POLLING_READING ? POLLIN : POLLOUT, CONNECT_PATIENCE_MS,
                   &ready))
            return false;
        if (!ready)
            return fail_passing(self, "the server did not answer in time");
    }
    PQsetnonblocking(self->connection, true);
    return finish(self, PQsendQuery(self->connection, session_settings));
}

void weir_pg_session_close(weir_pg_session *self)
{
    PQclear(self->result);
    PQfinish(self->connection);
    *self = (weir_pg_session){0};
}

bool weir_pg_run_with(weir_pg_session *self, const char *sql, size_t count,
                      const char *const *values, const Oid *types)
{
    return finish(
        self, PQsendQueryParams(self->connection, sql, (int)count, types, values, NULL, NULL, 0));
}

/* The extended protocol takes one statement, whatever a user's filter holds. The commands of a
 * replication connection need the simple one, and hold nothing of the user's. */
bool weir_pg_run(weir_pg_session *self, const char *format, ...)
{
    char *sql;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&sql, format, arguments);
    va_end(arguments);
    WEIR_ASSERT(size >= 0);
    bool ok = self->replication ? finish(self, PQsendQuery(self->connection, sql))
                                : weir_pg_run_with(self, sql, 0, NULL, NULL);
    free(sql);
    return ok;
}

bool weir_pg_failed_with(const weir_pg_session *self, const char *state)
{
    const char *own = PQresultErrorField(self->result, PG_DIAG_SQLSTATE);
    return own && weir_starts_with(own, state);
}

bool weir_pg_is_encoded_as(const weir_pg_session *self, const char *encoding)
{
    const char *own = PQparameterStatus(self->connection, "server_encoding");
    return own && strcmp(own, encoding) == 0;
}

size_t weir_pg_rows(const weir_pg_session *self)
{
    return (size_t)PQntuples(self->result);
}

const char *weir_pg_text(const weir_pg_session *self, size_t row, int column)
{
    if (PQgetisnull(self->result, (int)row, column))
        return NULL;
    return weir_arena_text(self->visit->scratch, PQgetvalue(self->result, (int)row, column),
                           (size_t)PQgetlength(self->result, (int)row, column));
}

int64_t weir_pg_number(const weir_pg_session *self, size_t row, int column)
{
    const char *text = PQgetvalue(self->result, (int)row, column);
    return text ? strtoll(text, NULL, 10) : 0;
}

bool weir_pg_flag(const weir_pg_session *self, size_t row, int column)
{
    const char *text = PQgetvalue(self->result, (int)row, column);
    return text && text[0] == 't';
}

bool weir_pg_receive(weir_pg_session *self, int64_t timeout_ms, weir_text *out, bool *ended)
{
    *out = (weir_text){0};
    *ended = false;
    for (bool ready = true; ready;) {
        char *bytes;
        int size = PQgetCopyData(self->connection, &bytes, true);
        if (size > 0) {
            *out = (weir_text){bytes, (size_t)size};
            return true;
        }
        if (size < 0) {
            *ended = true;
            return size == -1 ? collect(self) : fail_connection(self);
        }
        if (!take_input(self, timeout_ms, &ready))
            return false;
    }
    return true;
}

bool weir_pg_send(weir_pg_session *self, weir_text message)
{
    return PQputCopyData(self->connection, message.bytes, (int)message.size) == 1
               ? flush(self)
               : fail_connection(self);
}

bool weir_pg_end_copy(weir_pg_session *self)
{
    return finish(self, PQputCopyEnd(self->connection, NULL) == 1);
}

const char *weir_pg_quote_name(weir_pg_visit *visit, const char *name)
{
    return weir_sql_quote(visit->scratch, name);
}

const char *weir_pg_quote_string(weir_pg_visit *visit, const char *text)
{
    return weir_sql_literal(visit->scratch, text);
}

const char *weir_pg_list_add(weir_pg_visit *visit, const char *list, const char *item)
{
    return weir_arena_format(visit->scratch, "%s%s%s", list, *list ? ", " : "", item);
}

bool weir_pg_array_add(weir_arena *scratch, weir_text field, weir_buffer *array)
{
    weir_buffer_append(array, array->size ? "," : "{", 1);
    if (weir_field_is_null(field) || !field.bytes) {
        weir_buffer_append(array, "NULL", 4);
        return true;
    }
    field = weir_field_value(scratch, field);
    char *start = weir_buffer_reserve(array, 2 * field.size + 2), *at = start;
    *at++ = '"';
    for (size_t i = 0; i < field.size; i++) {
        char byte = field.bytes[i];
        if (byte == '\0')
            return false;
        if (byte == '"' || byte == '\\')
            *at++ = '\\';
        *at++ = byte;
    }
    *at++ = '"';
    array->size += (size_t)(at - start);
    return true;
}

const char *weir_pg_array_end(weir_buffer *array)
{
    weir_buffer_append(array, "}", 1);
    return weir_buffer_string(array);
}

bool weir_pg_check_properties(weir_adapter_call *call, const weir_setting *own, const char *also)
{
    PQconninfoOption *known = PQconndefaults();
    bool ok = true;
    for (size_t i = 0; ok && known && i < call->property_count; i++) {
        weir_guess guess = {.typed = call->properties[i].name};
        const PQconninfoOption *option = known;
        for (; option->keyword && strcmp(option->keyword, guess.typed) != 0; option++)
            weir_guess_offer(&guess, option->keyword);
        for (const weir_setting *row = own; row->name; row++)
            weir_guess_offer(&guess, row->name);
        if (also)
            weir_guess_offer(&guess, also);
        weir_error err;
        ok = option->keyword || call->fail(call, "there is no option \"%s\"", guess.typed);
        if (!ok && weir_error_suggest(&err, &guess))
            call->hint(call, "%s", err.hint);
    }
    PQconninfoFree(known);
    return ok;
}

bool weir_pg_visit_report(weir_pg_visit *self)
{
    weir_adapter_call *call = self->call;
    (self->passing ? call->retry : call->fail)(call, "%s", self->err.message);
    return self->err.hint[0] && call->hint(call, "%s", self->err.hint);
}
