/* node/taps/feed.h: Weir's side of a weir_feed. It gathers what an input adapter gives into
 * runs of events, each with the position that follows it. It belongs to the adapter's thread. */
#pragma once
#include "node/taps/events.h"

typedef struct weir_feed_host weir_feed_host;

/* Takes the events, and copies the position. It may wait. */
typedef void weir_feed_publisher(void *context, weir_events *events, weir_text position);

/* What the setup points to must outlive it, but for the position. */
weir_feed_host *weir_feed_host_new(const weir_tap_setup *setup, weir_feed_publisher *publish,
                                   void *context);
void weir_feed_host_destroy(weir_feed_host **self_p);
/* What the adapter is given. */
weir_feed *weir_feed_host_face(weir_feed_host *self);

/* Each comes before or after the adapter's function of that name. Those that fail do so for good.
 */
bool weir_feed_host_before_open(weir_feed_host *self, weir_error *err);
bool weir_feed_host_after_open(weir_feed_host *self, weir_error *err);
bool weir_feed_host_after_read(weir_feed_host *self, weir_error *err);
bool weir_feed_host_after_failure(weir_feed_host *self, weir_error *err);
bool weir_feed_host_has_ended(const weir_feed_host *self);

/* For an adapter that starts at the end of its source: as the feed's `bytes`, but their records are
 * dropped. It sets *between_lines if whole lines may now be left out. */
bool weir_feed_skim(weir_feed *feed, uint32_t partition, weir_text bytes, bool *between_lines);
/* Whether the bytes that a partition has been given are in a format that is not text. */
bool weir_feed_is_binary(weir_feed *feed, uint32_t partition);

/* The part of a position that the adapter marked. */
weir_text weir_feed_mark_in(weir_text position);
