/* node/replication/pgoutput.h: what PostgreSQL sends on a logical replication connection, with
 * version 1 of its pgoutput protocol, and the one message that goes back. Pure functions. */
#pragma once
#include "core/arena.h"
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"

/* A place in the write-ahead log. */
typedef uint64_t weir_lsn;

/* Such as 16/B374D848. Use it in place: weir_lsn_name(n).text */
typedef struct {
    char text[20];
} weir_lsn_spelling;
weir_lsn_spelling weir_lsn_name(weir_lsn lsn);

typedef struct {
    const char *name;
    uint32_t type;
    int32_t modifier;
    bool identifies; /* the old value is sent, when it matters */
} weir_pg_column;

typedef struct {
    uint32_t id;
    const char *schema, *name;
    bool full_identity;
    WEIR_LIST(weir_pg_column) columns;
} weir_pg_relation;

typedef struct {
    enum { WEIR_PG_NULL, WEIR_PG_UNCHANGED, WEIR_PG_TEXT } kind;
    weir_text text;
} weir_pg_value;

/* One that was not sent has no `values`. */
typedef struct {
    weir_pg_value *values;
    size_t count;
} weir_pg_tuple;

typedef enum {
    WEIR_PG_KEEPALIVE, /* every commit before `lsn` has been sent */
    WEIR_PG_BEGIN,     /* `lsn` is where its commit starts */
    WEIR_PG_COMMIT,    /* `lsn` is where that ends */
    WEIR_PG_RELATION,
    WEIR_PG_INSERT,
    WEIR_PG_UPDATE,
    WEIR_PG_DELETE,
    WEIR_PG_TRUNCATE,
    WEIR_PG_MARKER, /* from pg_logical_emit_message, in a transaction */
    WEIR_PG_OTHER,  /* well-formed, and of no use here */
} weir_pg_kind;

typedef struct {
    weir_pg_kind kind;
    weir_lsn lsn;
    weir_time time;            /* BEGIN: of the commit */
    uint32_t transaction;      /* BEGIN */
    bool wants_reply;          /* KEEPALIVE */
    const char *prefix;        /* MARKER */
    weir_pg_relation relation; /* RELATION */
    const uint32_t *tables;    /* of a change; only a TRUNCATE has more than one */
    size_t table_count;
    weir_pg_tuple old_row, new_row;
} weir_pg_message;

/* Reads one message of the COPY stream. The result lies in the arena and in the bytes. */
bool weir_pgoutput_parse(weir_arena *arena, weir_text bytes, weir_pg_message *out, weir_error *err);

/* Appends a status update. The slot may forget all before `durable`, which is 0 to say nothing. */
void weir_pgoutput_status(weir_lsn received, weir_lsn durable, bool wants_reply, weir_buffer *out);
