#include "node/plan/window.h"

#include <string.h>

/* Boundaries are numbered: the nth is the first instant at which the clocks show n slides past
 * 1970. Where the clocks jump, several numbers fall on one instant, and the least of them counts.
 */

/* A boundary past the range of times is pulled back into it, so that its window still comes out. */
#define LAST_BOUNDARY (WEIR_TIME_MAX - 1)

static weir_time reaching(const weir_window *self, weir_int128 local)
{
    if (local >= LAST_BOUNDARY)
        return LAST_BOUNDARY;
    if (local <= WEIR_TIME_STATIC)
        return WEIR_TIME_STATIC;
    weir_time time = weir_zone_first_reaching(self->zone, (weir_time)local);
    return WEIR_MAX(WEIR_MIN(time, LAST_BOUNDARY), WEIR_TIME_STATIC);
}

/* When the clocks first show `back_ns` before boundary `number`. */
static weir_time before_boundary(const weir_window *self, weir_int128 number, int64_t back_ns)
{
    return reaching(self, number * self->slide_ns - back_ns);
}

/* The first boundary for which that instant is past `time`. */
static weir_int128 first_past(const weir_window *self, weir_time time, int64_t back_ns)
{
    time = WEIR_MIN(time, LAST_BOUNDARY - 1);
    weir_int128 local = (weir_int128)weir_zone_to_local(self->zone, time) + back_ns;
    weir_int128 low = local / self->slide_ns - (local % self->slide_ns < 0), step = 1;
    /* The next is the one, unless the clocks have been put back and showed it earlier. */
    while (before_boundary(self, low + step, back_ns) <= time)
        step *= 2;
    for (low += step / 2, step /= 4; step > 0; step /= 2)
        if (before_boundary(self, low + step, back_ns) <= time)
            low += step;
    return low + 1;
}

weir_time weir_window_next_move(const weir_window *self, weir_time time)
{
    return before_boundary(self, first_past(self, time, 0), 0) - 1;
}

weir_time weir_window_start(const weir_window *self, weir_time move)
{
    return before_boundary(self, first_past(self, move, 0), self->range_ns);
}

weir_slice weir_window_slide_slice(const weir_window *self, weir_time time)
{
    if (time <= WEIR_TIME_STATIC)
        return (weir_slice){time, time, time + 1};

    weir_int128 without = first_past(self, time, self->range_ns);
    weir_slice slice = {.enter = weir_window_next_move(self, time),
                        .leave = before_boundary(self, without, 0) - 1};
    slice.last = WEIR_MIN(slice.enter, before_boundary(self, without, self->range_ns) - 1);
    slice.last = WEIR_MAX(slice.last, time);
    if (slice.leave == LAST_BOUNDARY - 1)
        slice.leave = WEIR_TIME_MAX;
    else if (self->zone && weir_window_start(self, slice.leave) <= time)
        slice.leave = weir_window_next_move(self, slice.leave + 1);
    return slice;
}

weir_time weir_window_extend(const weir_window *self, weir_time end)
{
    if (end == WEIR_TIME_MAX || end <= WEIR_TIME_STATIC)
        return end;
    weir_int128 last_with = first_past(self, end, self->range_ns) - 1;
    weir_time move = before_boundary(self, last_with, 0) - 1;
    return WEIR_MAX(end, move);
}

bool weir_window_same_moves(const weir_window *a, const weir_window *b)
{
    if (a->slide_ns != b->slide_ns || !a->zone != !b->zone)
        return false;
    return !a->zone || strcmp(weir_zone_name(a->zone), weir_zone_name(b->zone)) == 0;
}
