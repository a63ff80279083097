/* node/adapters/call.h: Weir's side of a weir_adapter_call, for inputs and outputs alike: failures,
 * secrets, the interrupt and back-off. It belongs to the adapter's thread, but for the interrupt.
 *
 *     do {
 *         bool ok = weir_call_prepare(call);
 *         if (ok) {
 *             ok = open(&call->face) && work, with weir_call_succeeded after each step;
 *             close(&call->face);
 *         }
 *     } while (!ok && weir_call_may_pass(call) && weir_call_back_off(call));
 */
#pragma once
#include <stdatomic.h>

#include "node/adapters/adapter.h"

typedef struct {
    weir_adapter_call face; /* what the adapter is given */
    const weir_endpoint *endpoint;
    weir_error error; /* the first since it was prepared, with no secret and no place */
    enum { WEIR_CALL_SOUND, WEIR_CALL_PASSING, WEIR_CALL_FATAL } failure;

    weir_arena *arena; /* of one opening */
    weir_strings secrets;
    int64_t pause_ms;
    bool hinted;
    atomic_bool interrupted;
} weir_call;

/* The endpoint must outlive it. */
weir_call *weir_call_new(const weir_endpoint *endpoint, weir_error *err);
/* The same, but prepared: for a command that uses it once. */
weir_call *weir_call_open(const weir_endpoint *endpoint, weir_error *err);
void weir_call_destroy(weir_call **self_p);

/* Before each `open`: forgets the state and the failure, and reads the secrets. */
bool weir_call_prepare(weir_call *self);
/* After a function has returned false: whether to try again. It makes sure that there is an error.
 */
bool weir_call_may_pass(weir_call *self);
/* Waits longer each time, until it has succeeded. Returns false if it was interrupted. */
bool weir_call_back_off(weir_call *self);
void weir_call_succeeded(weir_call *self);

/* Any thread. */
void weir_call_interrupt(weir_call *self);
bool weir_call_is_interrupted(const weir_call *self);

/* Runs an adapter's `check`, which may be NULL. */
bool weir_call_check(const weir_endpoint *endpoint, bool (*check)(weir_adapter_call *call),
                     weir_error *err);
