/* node/plan/window.h: when a tuple enters and leaves a window of time. Pure functions. */
#pragma once
#include "core/time.h"
#include "core/zone.h"

/* With no slide, a tuple of time t is held from t + delay until t + range, or for ever if that is
 * 0. With one, the window moves 1 ns before each boundary b, and then holds the tuples from b -
 * range up to b. In a zone, boundaries and ranges go by its clocks. */
typedef struct {
    int64_t range_ns, slide_ns, delay_ns;
    const weir_zone *zone;
} weir_window;

/* What a window does with the tuples from some time up to `last`, which it treats alike. They are
 * never in it if they leave no later than they enter. WEIR_TIME_MAX is never. */
typedef struct {
    weir_time last, enter, leave;
} weir_slice;

weir_slice weir_window_slide_slice(const weir_window *self, weir_time time);

/* The slice that holds `time`. None of its members falls as `time` rises. */
static inline weir_slice weir_window_slice(const weir_window *self, weir_time time)
{
    if (self->slide_ns)
        return weir_window_slide_slice(self, time);
    weir_time leave = self->range_ns ? weir_time_add(time, self->range_ns) : WEIR_TIME_MAX;
    return (weir_slice){time, weir_time_add(time, self->delay_ns), leave};
}

/* These three are for SLIDE windows. The first instant at or after `time` at which it moves: */
weir_time weir_window_next_move(const weir_window *self, weir_time time);
/* The _start of the window that moved at that instant. */
weir_time weir_window_start(const weir_window *self, weir_time move);
/* The end of a stream that ended at `end`, extended to the last move that covers that time. */
weir_time weir_window_extend(const weir_window *self, weir_time end);

bool weir_window_same_moves(const weir_window *a, const weir_window *b);
