/* node/functions/stream.h: stream functions from a user's library, loaded, bound to their arguments
 * and run. Whatever a function does is checked before the engine sees it. A plug-in and a binding
 * never change; a runner belongs to one thread. */
#pragma once
#include "core/batch.h"
#include "core/error.h"
#include "core/pool.h"

typedef struct weir_stream_plugin weir_stream_plugin;

/* REGISTER STREAM FUNCTION. The name and the fields of `returns` must outlive the plug-in. */
weir_stream_plugin *weir_stream_plugin_load(const char *name, weir_schema returns,
                                            const char *library_path, weir_error *err);
void weir_stream_plugin_destroy(weir_stream_plugin **self_p);

const char *weir_stream_plugin_name(const weir_stream_plugin *self);
/* Whether its output's time may be behind its inputs'. */
bool weir_stream_plugin_lags(const weir_stream_plugin *self);

/* One use: name[constants](inputs). What it points to must outlive its runners. */
typedef struct {
    const weir_stream_plugin *plugin;
    const weir_type *constant_types;
    const weir_value *constants;
    size_t constant_count;
    const weir_schema *inputs;
    size_t input_count;

    /* Filled by weir_stream_bind. Column `keys[input][k]` is part k of that input's key, and has
     * the same storage and scale in every input. With no parts, it cannot run in parallel. */
    const uint32_t *const *keys;
    size_t key_count;
} weir_stream_binding;

/* Lets the function check its arguments and declare its key, which is put in the arena. The error
 * names the function, and has no place. */
bool weir_stream_bind(weir_stream_binding *binding, weir_arena *arena, weir_error *err);

typedef struct weir_stream_runner weir_stream_runner;

/* The function's memory comes from `pool`, which must outlive the runner. */
weir_stream_runner *weir_stream_runner_new(const weir_stream_binding *binding, weir_pool *pool,
                                           weir_error *err);
void weir_stream_runner_destroy(weir_stream_runner **self_p);

typedef struct {
    /* To release, or NULL. Its rows are in time order, and past the last step's `through`. If the
     * function sends its own heartbeats, the last of them may be past this step's too. */
    weir_batch *batch;
    weir_time through; /* the output is closed through here; WEIR_TIME_MAX once the inputs are */
    /* It stopped early, so that a step's work is bounded. Step again with what follows `seen`. */
    bool more;
    weir_time seen;
} weir_stream_output;

/* Takes a batch, or NULL, for each input: every tuple since the last step through `progress`, which
 * is that of the inputs together. After a failure, the runner can only be destroyed. */
bool weir_stream_runner_step(weir_stream_runner *self, weir_batch *const *inputs,
                             weir_progress progress, weir_stream_output *out, weir_error *err);

/* Whether a step with no tuples would matter. If not, its output is closed through that time. */
bool weir_stream_runner_is_due(const weir_stream_runner *self, weir_progress progress);

/* The state between two steps, as bytes in the arena. */
bool weir_stream_runner_save(weir_stream_runner *self, weir_arena *arena, weir_text *saved,
                             weir_error *err);
/* Gives such a state to a runner that has not stepped. */
bool weir_stream_runner_restore(weir_stream_runner *self, weir_text saved, weir_error *err);
