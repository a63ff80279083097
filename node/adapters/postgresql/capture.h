/* node/adapters/postgresql/capture.h: the driver that follows a database, for all its subscriptions
 * at once, and gives one change stream. The decisions are those of node/replication/.
 *
 *     capture.c         the adapter's calls, and the next step of each track's life
 *     capture_slot.c    the slot, and the stream from it
 *     capture_survey.c  which tables there are to track
 *     capture_watch.c   what changes their rows with no word in the stream
 *     capture_load.c    their existing rows
 *     capture_host.c    what the decoder asks for */
#pragma once
#include "node/adapters/postgresql/source_orders.h"
#include "node/adapters/postgresql/source_table.h"
#include "node/replication/decoder.h"

/* The most records for one `read` to give. */
enum { WEIR_CAPTURE_STEP = 4096 };

typedef struct {
    weir_pg_session session; /* in the snapshot's transaction */
    weir_time time;
    weir_track *track; /* whose rows are coming, or NULL */
    size_t *key_places, key_count;
    weir_buffer last_key;
} weir_capture_load;

typedef struct {
    weir_pg_visit visit;
    weir_feed *feed;
    weir_arena *arena;
    const char *slot;
    bool lasting; /* otherwise the slot ends with its connection */
    bool steered;
    weir_subscription_specs specs;
    weir_subscription_orders *orders; /* for each of them */
    uint64_t *warnings; /* likewise: a hash of the problem that was last reported, or 0 */
    bool has_orders;    /* they have been read */

    weir_capture_position position;
    weir_buffer marking;
    weir_change_decoder *decoder;
    size_t given;     /* since the last mark */
    uint32_t awaited; /* the last transaction that the catalog was expected to show */

    weir_pg_session control, stream;
    bool streaming;
    bool republish; /* tracks have come or gone */
    weir_capture_load load;
    bool cleared;   /* the problems that earlier openings reported have been taken back */
    bool suspended; /* the failure is the source's doing, and the position is still true */

    weir_lsn received, durable;
    uint64_t durable_version, reported_version;
    uint64_t barrier; /* a transaction that began after the joining tables were published */
    weir_time barrier_at, next_poll, next_survey;
    /* Where the source's log ended at some moment. Once that has been read, time has passed. */
    struct {
        weir_lsn end;
        weir_time time;
    } probe;
} weir_capture;

bool weir_capture_open(weir_adapter_call *call, weir_feed *feed);
bool weir_capture_read(weir_adapter_call *call, weir_feed *feed);
bool weir_capture_release(weir_adapter_call *call, weir_string position);
void weir_capture_close(weir_adapter_call *call);

/* Commits a marker, and so makes durable every commit that has been seen. */
bool weir_capture_mark_log(weir_capture *self, weir_lsn *marker);
/* Adds the hint that says how to load again, and returns false. */
bool weir_capture_hint_reset(weir_capture *self, const char *subscription);

/* Finds the slot that the position is in, or makes one if no track has a past. */
bool weir_capture_attach(weir_capture *self);
/* Reads what has come, waiting that long if nothing has. It may be asked to stop at a commit. */
bool weir_capture_stream(weir_capture *self, int64_t timeout_ms, bool to_commit);
/* Tells the source what it may forget, and asks how far it has sent. */
bool weir_capture_acknowledge(weir_capture *self);
/* Ends the stream, which next starts from the position. */
void weir_capture_rewind(weir_capture *self);

/* The ids of the tracks' tables, as a list in the scratch. */
const char *weir_capture_table_ids(weir_capture *self);
/* Gives each table of each subscription a track, and each track its subscription and goal. */
bool weir_capture_survey(weir_capture *self);

/* Notes the parts of the track's table, as that session sees them. */
bool weir_capture_note_parts(weir_capture *self, weir_pg_session *session, weir_track *track);
/* Has each table loaded again whose rows have changed in a way that the stream does not show. That
 * passes over its changes, so it waits until the capture is `level` with the source's log. */
bool weir_capture_watch(weir_capture *self, bool level);
/* The same for one table, unless that partition of it is as it was. */
bool weir_capture_watch_partition(weir_capture *self, weir_track *track, uint32_t partition);

/* Starts or resumes the load of every track that wants that. */
bool weir_capture_begin_load(weir_capture *self);
bool weir_capture_load_some(weir_capture *self);
void weir_capture_end_load(weir_capture *self);

weir_change_host weir_capture_host(weir_capture *self);
