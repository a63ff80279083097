/* node/adapters/pace.h: a limit on how often an adapter sends. It waits, and never drops. */
#pragma once
#include "core/system.h"
#include "weir.h"

/* Zeroed, it allows a full burst. */
typedef struct {
    weir_time paid_through; /* the steady time that what has been sent is spread up to */
} weir_pace;

/* Allows `count` at once, and one more for each `count`th of a period after that. A count of 0 is
 * no limit. Returns false if it was interrupted. */
static inline bool weir_pace_wait(weir_pace *self, weir_adapter_call *call, int64_t count,
                                  int64_t period_ns)
{
    if (!count)
        return true;
    weir_time now = weir_steady_time();
    self->paid_through = WEIR_MAX(self->paid_through, now) + period_ns / count;
    int64_t early_ns = self->paid_through - period_ns - now;
    return early_ns <= 0 ||
           call->wait(call, -1, 0, early_ns / 1000000 + 1) != WEIR_WAIT_INTERRUPTED;
}
