/* node/taps/tap.h: one URI of an input as a run of events, for an input whose partitions come
 * and go or whose time depends on when things happen. Any URI but a log's can be tapped. Whoever
 * reads a tap writes the events down and gives them their time. A tap belongs to one thread, and
 * never blocks. */
#pragma once
#include "node/adapters/adapter.h"
#include "node/formats/reader.h"

typedef struct weir_tap weir_tap;

typedef enum {
    WEIR_TAP_JOIN,      /* a partition begins, unless it has already; `name` is set */
    WEIR_TAP_RECORDS,   /* of a partition that has joined */
    WEIR_TAP_HEARTBEAT, /* the partition has nothing more at or before `time` */
    WEIR_TAP_LEAVE,
    /* The records between these two are one instant, at the BEGIN's `time` or as soon after as is
     * open. They may be any number. A tap may resume between the two, and gives no BEGIN again. */
    WEIR_TAP_BEGIN,
    WEIR_TAP_COMMIT,
    WEIR_TAP_END, /* every partition leaves, and the URI has no more */
} weir_tap_event_kind;

typedef struct {
    weir_tap_event_kind kind;
    /* Tells the URI's partitions apart. One that lives through a restart has the same again. */
    uint32_t partition;
    const char *name;     /* for messages; it lasts until the next call */
    weir_records records; /* its batch is the caller's to release */
    weir_time time;
} weir_tap_event;

typedef struct {
    const weir_endpoint *endpoint;
    weir_reader_setup reader; /* with no name or options, which come from the endpoint */
    weir_text position;       /* from weir_tap_position, or with no bytes at the first start */
    bool resumable; /* otherwise no position is kept, and nothing should outlast the run */
    bool from_now;  /* skip what is there already, where that means anything */
} weir_tap_setup;

/* Whether a URI can be read only through a tap. Files that are not followed, and pipes, need none.
 */
bool weir_tap_is_needed(const weir_endpoint *endpoint, const weir_input *input);
/* Whether its records come in transactions, which give them their time. */
bool weir_tap_has_transactions(const weir_endpoint *endpoint, const weir_input *input);

/* What the setup points to must outlive it, but for the position. Its first events are a JOIN for
 * each partition that it starts with, resumed ones too. A peer that is down is no failure. */
weir_tap *weir_tap_open(const weir_tap_setup *setup, weir_error *err);
void weir_tap_destroy(weir_tap **self_p);
/* Whether those first events have all been given, which takes a peer that is up. */
bool weir_tap_has_begun(const weir_tap *self);

/* Sets *any if there is an event. */
bool weir_tap_next(weir_tap *self, weir_tap_event *out, bool *any, weir_error *err);
/* After there was none: what to poll for reading, or -1, and the steady time to ask again at. */
int weir_tap_descriptor(const weir_tap *self);
weir_time weir_tap_deadline(const weir_tap *self);
/* If its peer is out of reach, appends words to follow "waiting for" and returns true. */
bool weir_tap_waiting_for(const weir_tap *self, weir_buffer *out);

/* Whether a position can be taken now. If not, its next event is ready, and belongs with those
 * since the last position: a restart must find all of them or none. */
bool weir_tap_has_position(const weir_tap *self);
/* Appends what would resume it just after the events that it has given. */
void weir_tap_position(const weir_tap *self, weir_buffer *out);
/* All before that position is durable, so its source may forget it. */
void weir_tap_release(weir_tap *self, weir_text position);
