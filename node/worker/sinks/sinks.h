/* node/worker/sinks/sinks.h: the kinds of sink among which weir_sink_new chooses. */
#pragma once
#include "node/adapters/adapter.h"
#include "node/worker/ports.h"
#include "node/worker/sinks/offtake.h"

/* Bytes are written when there are this many, when they are this old, or before the loop sleeps. */
enum { WEIR_SINK_FULL_BYTES = 64 << 10 };
#define WEIR_SINK_LONGEST_DELAY (100 * WEIR_MILLISECOND)

/* For a regular file that outlasts a crash, or is rotated. */
weir_pump *weir_file_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                              const weir_endpoint *endpoint, weir_error *err);
/* For any other file. */
weir_pump *weir_pipe_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                              const weir_endpoint *endpoint, weir_error *err);
/* For an output that is `unwritten`. */
weir_pump *weir_null_sink_new(weir_share_site *site, weir_instance *instance, size_t drain);
/* The first of a party of outputs gets the pump that serves them all, and the others an idle one.
 */
weir_pump *weir_plugin_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                                weir_error *err);
