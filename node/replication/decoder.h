/* node/replication/decoder.h: turns the messages of a slot into the change stream, for each track
 * that takes them, and moves the position as it does. It does no I/O but through its host, and
 * belongs to one thread. */
#pragma once
#include "node/replication/position.h"

/* A transaction with a marker of this prefix deletes rows that have been moved. */
#define WEIR_MOVE_MARKER "weir_move"

typedef struct {
    const weir_track *track;
    weir_change_op op;
    uint32_t transaction;       /* 0 for none */
    weir_text new_row, old_row; /* with no `bytes` for none */
} weir_track_change;

typedef struct {
    void *context;
    void (*begin)(void *context, weir_time time);
    void (*give)(void *context, const weir_track_change *change);
    void (*commit)(void *context);
    /* Says whether a row is inside the filter of a track that `sifts`. */
    bool (*sift)(void *context, const weir_track *track, const weir_pg_relation *relation,
                 weir_pg_tuple row, bool *inside, weir_error *err);
    /* Gives an added column its `type` and `fill`. Clears *known if it cannot say what the rows
     * that were there hold in it. */
    bool (*look_up)(void *context, const weir_track *track, weir_track_column *column, bool *known,
                    weir_error *err);
    /* The next change is in that partition, which may have been emptied or attached with no word
     * in the stream. It may have the track loaded again. */
    bool (*look_at_partition)(void *context, weir_track *track, uint32_t partition,
                              weir_error *err);
} weir_change_host;

typedef struct weir_change_decoder weir_change_decoder;

/* The position and its arena must outlive it. */
weir_change_decoder *weir_change_decoder_new(weir_capture_position *position, weir_arena *arena,
                                             weir_change_host host);
void weir_change_decoder_destroy(weir_change_decoder **self_p);

/* Takes the next message of a stream that began at `read`, or at an earlier `read` with no rewind
 * since. After a failure it takes no more. */
bool weir_change_decoder_take(weir_change_decoder *self, const weir_pg_message *message,
                              weir_error *err);
/* The transaction whose changes it is taking. */
uint32_t weir_change_decoder_transaction(const weir_change_decoder *self);
/* The track whose table has changed in a way that it cannot follow, if that was the failure. The
 * position is then still true to what has been given. */
const weir_track *weir_change_decoder_culprit(const weir_change_decoder *self);

/* For a load: these give a record, and the track's shape. An instant begins at that time if none is
 * open. */
void weir_change_decoder_give(weir_change_decoder *self, weir_time time, weir_track_change change);
void weir_change_decoder_describe(weir_change_decoder *self, weir_time time,
                                  const weir_track *track);
/* Ends the open instant, unless a transaction or a track still needs it. */
void weir_change_decoder_settle(weir_change_decoder *self);
