/* node/adapters/postgresql/source_table.h: the source's tables, as its catalog has them now. What
 * is read lies in the visit's scratch. */
#pragma once
#include "node/adapters/postgresql/session.h"
#include "node/replication/position.h"

/* The newest and the digest of the labels of the type `t`: an enum, or an array or domain of one.
 */
#define WEIR_PG_LABELS                                                         \
    "SELECT max(e.oid), bit_xor(hashtext(e.oid || enumlabel)) FROM pg_enum e " \
    "WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype)"

typedef struct {
    weir_track_column column;
    char category;  /* of its type, as in pg_type */
    bool generated; /* so that it is never replicated */
    bool readable;
    /* Its place in the replica identity's index, or else in the primary key, from 1; or 0. */
    int64_t key_place;
    uint64_t deferrals; /* a bit for each deferrable unique index that it is in */
    bool has_fill;      /* it was added with a default, without a rewrite */
} weir_source_column;

typedef struct {
    uint32_t id, file;
    const char *schema, *name;
    const char *sql;  /* its name in SQL */
    const char *rows; /* what follows FROM to read just the rows that are replicated as its own */
    char kind;        /* relkind */
    bool logged, owned, secured, usable_schema;
    bool full_identity, key_identity;
    bool defers_uniqueness;         /* of some columns */
    const char *odd_partition;      /* one whose replica identity is not the table's, or NULL */
    const char *unlogged_partition; /* or one that is foreign, or NULL */
    WEIR_LIST(weir_source_column) columns;
} weir_source_table;

typedef struct {
    uint32_t id;
    bool by_pattern;
} weir_source_match;
typedef WEIR_LIST(weir_source_match) weir_source_matches;

/* A name is read as SQL would, or failing that, as it is written. */
bool weir_source_table_find(weir_pg_session *session, const char *name, uint32_t *id);
/* The tables that a subscription includes and does not exclude, each once. */
bool weir_source_table_list(weir_pg_session *session, const weir_subscription_spec *spec,
                            weir_source_matches *out);
bool weir_source_table_read(weir_pg_session *session, uint32_t id, weir_source_table *out);

/* By its exact name, or else in quotes or in any case. */
const weir_source_column *weir_source_table_column(const weir_source_table *self, const char *name);
/* The same, but it fails if there is none. */
const weir_source_column *
weir_source_table_require(weir_pg_visit *visit, const weir_source_table *self, const char *name);
/* Its key's columns in their order, as a list in SQL, or "". */
const char *weir_source_table_key(weir_pg_visit *visit, const weir_source_table *self);
/* A user's filter, or with none TRUE, as one term of SQL. */
const char *weir_source_filter(weir_pg_visit *visit, const char *filter);
