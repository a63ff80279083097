/* node/functions/runner.h: what the files behind stream.h share. Private to this folder. */
#pragma once
#include "core/buffer.h"
#include "node/functions/library.h"
#include "node/functions/stream.h"

struct weir_stream_plugin {
    const char *name;
    weir_schema returns;
    void *library;
    const weir_stream_function *function;
};

typedef enum { STARTING, INSTANT, WAKING, ADVANCING, SAVING, RESTORING, STOPPING } phase;
typedef WEIR_LIST(uint32_t) key_columns;

/* Saved in this order, before the function's own bytes. */
typedef struct {
    weir_time seen;   /* the function has had every instant through here */
    weir_time closed; /* nothing at or before this may be emitted */
    weir_time wake_up;
} clocks;

/* Its address is that of `call`. */
struct weir_stream_runner {
    weir_stream_call call;
    const weir_stream_binding *binding;
    const weir_stream_function *function;
    weir_pool *pool;
    weir_arena *arena, *scratch;
    key_columns *keys; /* for each input */
    clocks time;
    phase doing;
    weir_batch *emitted;
    weir_buffer saved;
    bool failed;
    weir_error failure;
};

/* With the callbacks that a function is given. What it points to lies in the arena. */
weir_stream_call weir_stream_call_for(const weir_stream_binding *binding, weir_arena *arena);
/* The first failure is the one that is kept. */
void weir_stream_call_fail(weir_stream_call *call, const char *format, ...) WEIR_PRINTF(2, 3);
