/* node/worker/sinks/courier.h: the thread of an output plug-in, and the way to it. It keeps what is
 * not committed, and after a passing failure opens again and gives what the destination lacks. Its
 * owner is one thread, which it never makes wait. */
#pragma once
#include "core/batch.h"
#include "node/adapters/adapter.h"

typedef struct weir_courier weir_courier;

typedef struct {
    const weir_endpoint *endpoint;
    weir_schema schema; /* of its batches */
    /* With its query, identity, key, `mirror` and `expected`. A mirror's batches start with `_op`,
     * which the plug-in gets as weights. */
    weir_destination face;
} weir_consignee;

typedef struct {
    const weir_consignee *consignees; /* with one plug-in and one address */
    size_t count;
    uint64_t epoch;
    weir_guarantee delivery;
    bool resumable;
    const char *plugin_folder;
} weir_courier_setup;

/* What the consignees point to must outlive it. */
weir_courier *weir_courier_new(const weir_courier_setup *setup, weir_error *err);
/* Interrupts the plug-in, and waits for it to close. */
void weir_courier_destroy(weir_courier **self_p);

bool weir_courier_has_room(weir_courier *self);
void weir_courier_send(weir_courier *self, size_t consignee, const weir_batch *batch);
/* All rows through that time have been sent, and none later, so they may be committed. */
void weir_courier_seal(weir_courier *self, weir_time through);
/* Follows the last seal. */
void weir_courier_end(weir_courier *self);

/* What has happened since the owner last asked. */
typedef struct {
    void *context;
    void (*written)(void *context, size_t consignee, int64_t rows, int64_t dropped);
    void (*refused)(void *context, size_t consignee, const char *reason, weir_text record);
} weir_courier_listener;

typedef struct {
    weir_time committed; /* the last seal that is durable */
    weir_time found;     /* the latest time that a destination had when it was opened */
    bool opened;         /* at least once */
    bool ended;
    char trouble[1024]; /* why it is not open now, or empty */
} weir_courier_news;

/* Readable when there may be news, or room. */
int weir_courier_descriptor(const weir_courier *self);
/* Updates the news, and sets *any if there was some. It fails if the plug-in has, for good. */
bool weir_courier_listen(weir_courier *self, const weir_courier_listener *listener,
                         weir_courier_news *news, bool *any, weir_error *err);
