/* node/replication/position.h: how far a capture has come: all that it needs to go on after a
 * crash, from any record. It belongs to one thread. */
#pragma once
#include "node/replication/change.h"
#include "node/replication/life.h"
#include "node/replication/subscription.h"

/* Which transactions had committed at some moment. Their numbers wrap around. */
typedef struct {
    bool taken;
    uint32_t first_unborn;
    WEIR_LIST(uint32_t) running;
} weir_pg_snapshot;

/* Reads XMIN:XMAX:XID,... as pg_current_snapshot() gives it. */
weir_pg_snapshot weir_pg_snapshot_parse(weir_arena *arena, const char *text);
bool weir_pg_snapshot_holds(const weir_pg_snapshot *self, uint32_t transaction);

typedef struct {
    weir_shape_column shape;
    uint32_t type;
    int32_t modifier;
    uint32_t number;     /* which no later column of its name has; 0 if it is not known */
    uint32_t definition; /* the transaction that last altered it */
    /* If it holds an enum: the id of the newest label, and a digest of them all. */
    uint32_t last_label, labels;
} weir_track_column;
typedef WEIR_LIST(weir_track_column) weir_track_columns;

/* Takes over what the catalog now says of it, beyond its name and type. */
void weir_track_column_renew(weir_track_column *self, const weir_track_column *now);
size_t weir_track_key_count(const weir_track_columns *columns);

/* A table, or a partition of it at any depth. */
typedef struct {
    uint32_t id;
    uint32_t file;       /* changes when it is emptied or rewritten; 0 if it has only partitions */
    uint32_t attachment; /* the transaction that made it a partition, or 0 */
} weir_table_part;
typedef WEIR_LIST(weir_table_part) weir_table_parts;

/* One table of one subscription. */
typedef struct {
    const char *subscription, *schema, *table;
    uint32_t relation;
    uint64_t fingerprint; /* of its subscription, and of how often that has been reset */
    weir_life life;
    weir_track_columns columns; /* as they were last described */
    uint32_t file;              /* changes when the source rewrites the table */
    uint32_t last_number;       /* of the columns that the table had at its load, sent or not */
    bool loose_key;             /* two rows may share a key for part of a transaction */
    bool deferred_key;          /* but the source makes it unique by the commit */
    bool sifts;                 /* the source sends rows that are outside its filter */
    weir_pg_snapshot snapshot;  /* in which its load began, until it has caught up */
    const char *last_key;       /* a row: that of the last that was loaded, or NULL */
    weir_table_parts parts;     /* as the target has them, or none if that is not known */

    /* These are not stored. */
    const weir_subscription_spec *spec;
    weir_goal goal;
    const char *label; /* its subscription's */
    const char *name;  /* SCHEMA.TABLE */
    int64_t watched;   /* a digest of its catalog entries, when they were last looked at */
} weir_track;

typedef struct {
    uint64_t system; /* the server's identifier, or 0 before there is a slot */
    /* Counts changes to the tracks, so that whoever depends on them knows when to look again. */
    uint64_t version;
    weir_lsn read;    /* every commit before it has been dealt with */
    uint64_t changes; /* and so have this many changes of the transaction that is at `partial` */
    weir_lsn partial; /* or 0 */
    bool open;        /* an instant has begun */
    WEIR_LIST(weir_track *) tracks;
} weir_capture_position;

/* Has the track's table loaded again, within the open instant. */
void weir_capture_position_reload(weir_capture_position *self, weir_track *track);
/* All before this may be forgotten by the source, once the position is durable. */
weir_lsn weir_capture_position_floor(const weir_capture_position *self);
/* Between transactions: releases every queue that wants it. Returns whether `read` has gone back
 * for them, so that the log must be read again. */
bool weir_capture_position_release(weir_capture_position *self, weir_lsn marker);

void weir_capture_position_encode(const weir_capture_position *self, weir_buffer *out);
/* The result lies in the arena. With no bytes, it is the start. */
bool weir_capture_position_decode(weir_arena *arena, weir_text bytes, weir_capture_position *out,
                                  weir_error *err);
/* Reads only these two, which is quick. */
void weir_capture_position_peek(weir_text bytes, weir_lsn *floor, uint64_t *version);
