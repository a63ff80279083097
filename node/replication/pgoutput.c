#include "node/replication/pgoutput.h"

#include <inttypes.h>
#include <string.h>

#include "core/time.h"

/* PostgreSQL counts microseconds from the start of 2000. */
#define POSTGRESQL_EPOCH (10957 * WEIR_DAY)

/* The first fault sticks, and all that is read after it is zero or empty. */
typedef struct {
    weir_arena *arena;
    weir_text rest;
    const char *fault;
} parser;

weir_lsn_spelling weir_lsn_name(weir_lsn lsn)
{
    weir_lsn_spelling name;
    snprintf(name.text, sizeof name.text, "%" PRIX32 "/%" PRIX32, (uint32_t)(lsn >> 32),
             (uint32_t)lsn);
    return name;
}

static void fail(parser *self, const char *fault)
{
    self->fault = self->fault ? self->fault : fault;
    self->rest.size = 0;
}

static weir_text take(parser *self, uint64_t size)
{
    if (size > self->rest.size) {
        fail(self, "it is cut short");
        return (weir_text){"", 0};
    }
    weir_text taken = {self->rest.bytes, size};
    self->rest = (weir_text){taken.bytes + size, self->rest.size - size};
    return taken;
}

static uint64_t take_number(parser *self, size_t size)
{
    weir_text bytes = take(self, size);
    uint64_t number = 0;
    for (size_t i = 0; i < bytes.size; i++)
        number = number << 8 | (uint8_t)bytes.bytes[i];
    return number;
}

static const char *take_string(parser *self)
{
    return take(self, strnlen(self->rest.bytes, self->rest.size) + 1).bytes;
}

/* Each item takes at least a byte, which bounds what a false count can allocate. */
static size_t take_count(parser *self, size_t size)
{
    uint64_t count = take_number(self, size);
    if (count > self->rest.size)
        fail(self, "it is cut short");
    return self->fault ? 0 : count;
}

static weir_time take_time(parser *self)
{
    weir_int128 time =
        (weir_int128)(int64_t)take_number(self, 8) * WEIR_MICROSECOND + POSTGRESQL_EPOCH;
    if (time < WEIR_TIMESTAMP_FIRST || time > WEIR_TIMESTAMP_LAST)
        fail(self, "its time is out of range");
    return self->fault ? 0 : (weir_time)time;
}

static weir_pg_tuple take_tuple(parser *self)
{
    size_t count = take_count(self, 2);
    weir_pg_tuple tuple = {WEIR_NEW(self->arena, weir_pg_value, count + 1), count};
    for (size_t c = 0; c < count; c++) {
        uint64_t kind = take_number(self, 1);
        if (kind == 't')
            tuple.values[c] = (weir_pg_value){WEIR_PG_TEXT, take(self, take_number(self, 4))};
        else if (kind == 'u')
            tuple.values[c].kind = WEIR_PG_UNCHANGED;
        else if (kind != 'n')
            fail(self, "a value is not text");
    }
    return tuple;
}

static void take_relation(parser *self, weir_pg_relation *out)
{
    out->id = (uint32_t)take_number(self, 4);
    out->schema = take_string(self);
    out->name = take_string(self);
    out->full_identity = take_number(self, 1) == 'f';
    for (size_t left = take_count(self, 2); left > 0; left--) {
        weir_pg_column column = {.identifies = take_number(self, 1) & 1};
        column.name = take_string(self);
        column.type = (uint32_t)take_number(self, 4);
        column.modifier = (int32_t)take_number(self, 4);
        WEIR_PUSH(self->arena, out->columns, column);
    }
}

static void take_tables(parser *self, size_t count, weir_pg_message *out)
{
    uint32_t *tables = WEIR_TAKE(self->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        tables[i] = (uint32_t)take_number(self, 4);
    out->tables = tables;
    out->table_count = count;
}

static void take_change(parser *self, weir_pg_kind kind, weir_pg_message *out)
{
    out->kind = kind;
    take_tables(self, 1, out);
    uint64_t tag = take_number(self, 1);
    if (kind != WEIR_PG_INSERT && (tag == 'K' || tag == 'O')) {
        out->old_row = take_tuple(self);
        if (kind == WEIR_PG_DELETE)
            return;
        tag = take_number(self, 1);
    }
    if (kind == WEIR_PG_DELETE || tag != 'N')
        fail(self, "a row is missing");
    out->new_row = take_tuple(self);
}

static void take_logical(parser *self, weir_pg_message *out)
{
    size_t count;
    switch (take_number(self, 1)) {
    case 'B':
        out->kind = WEIR_PG_BEGIN;
        out->lsn = take_number(self, 8);
        out->time = take_time(self);
        out->transaction = (uint32_t)take_number(self, 4);
        return;
    case 'C':
        out->kind = WEIR_PG_COMMIT;
        take(self, 1 + 8); /* flags, and where it starts */
        out->lsn = take_number(self, 8);
        take(self, 8);
        return;
    case 'R':
        out->kind = WEIR_PG_RELATION;
        take_relation(self, &out->relation);
        return;
    case 'I':
        take_change(self, WEIR_PG_INSERT, out);
        return;
    case 'U':
        take_change(self, WEIR_PG_UPDATE, out);
        return;
    case 'D':
        take_change(self, WEIR_PG_DELETE, out);
        return;
    case 'T':
        out->kind = WEIR_PG_TRUNCATE;
        count = take_count(self, 4);
        take(self, 1); /* CASCADE and RESTART IDENTITY: the tables are all listed */
        take_tables(self, count, out);
        return;
    case 'M':
        out->kind = take_number(self, 1) & 1 ? WEIR_PG_MARKER : WEIR_PG_OTHER;
        out->lsn = take_number(self, 8);
        out->prefix = take_string(self);
        take(self, take_number(self, 4));
        return;
    case 'O': /* an origin */
    case 'Y': /* the name of a type */
        take(self, self->rest.size);
        return;
    default:
        fail(self, "its kind is unknown");
    }
}

bool weir_pgoutput_parse(weir_arena *arena, weir_text bytes, weir_pg_message *out, weir_error *err)
{
    parser self = {arena, bytes, NULL};
    *out = (weir_pg_message){.kind = WEIR_PG_OTHER};
    uint64_t kind = take_number(&self, 1);
    if (kind == 'k') {
        out->kind = WEIR_PG_KEEPALIVE;
        out->lsn = take_number(&self, 8);
        take(&self, 8);
        out->wants_reply = take_number(&self, 1);
    } else if (kind == 'w') {
        take(&self, 8 + 8 + 8); /* two places in the log, and the server's clock */
        take_logical(&self, out);
    } else {
        fail(&self, "its kind is unknown");
    }
    if (self.rest.size > 0)
        fail(&self, "it has bytes left over");
    return !self.fault ||
           weir_fail(err, "could not read a message of logical replication: %s", self.fault);
}

static void put_number(uint64_t number, weir_buffer *out)
{
    for (int shift = 56; shift >= 0; shift -= 8)
        weir_buffer_append(out, &(uint8_t){(uint8_t)(number >> shift)}, 1);
}

void weir_pgoutput_status(weir_lsn received, weir_lsn durable, bool wants_reply, weir_buffer *out)
{
    weir_buffer_append(out, "r", 1);
    put_number(received, out);
    put_number(durable, out);
    put_number(durable, out);
    put_number(0, out); /* our clock, which the server only shows */
    weir_buffer_append(out, &(uint8_t){wants_reply}, 1);
}
