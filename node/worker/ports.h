/* node/worker/ports.h: the pumps that join an instance to its inputs and outputs. Each opens what
 * it needs at once, and returns NULL if it cannot. The site and the instance must outlive it. */
#pragma once
#include "node/engine/instance.h"
#include "node/worker/linking.h"
#include "node/worker/loop.h"
#include "node/worker/site.h"

/* For an input that is timed by a column: all of the instance's feeds from it, each a partition
 * with a clock of its own. */
weir_pump *weir_timed_source_new(weir_share_site *site, weir_instance *instance, size_t input,
                                 weir_error *err);
/* For an arrival-time stream or a static table. It has one clock, or none, so all of its partitions
 * go through the one feed: files in turn, and a stream's pipes as their records come. */
weir_pump *weir_serial_source_new(weir_share_site *site, weir_instance *instance, size_t feed,
                                  weir_error *err);
/* For an input that is read through taps, by its first feed. */
weir_pump *weir_live_source_new(weir_share_site *site, weir_instance *instance, size_t feed,
                                weir_error *err);

weir_pump *weir_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                         weir_error *err);

/* For one feed, or an output, that is a log in a cluster's store. */
weir_pump *weir_log_source_new(weir_share_site *site, weir_instance *instance, size_t feed,
                               const weir_log_uri *uri, weir_error *err);
weir_pump *weir_log_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                             const weir_log_uri *uri, weir_error *err);

/* A line of progress is not drawn on a terminal before a run is this old. From then on, a sink that
 * writes to a terminal first erases the line that the cursor is on. */
#define WEIR_PROGRESS_DELAY (500 * WEIR_MILLISECOND)
