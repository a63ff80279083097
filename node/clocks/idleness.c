#include "node/clocks/idleness.h"

#include "core/time.h"

weir_time weir_idleness_step(weir_idleness *self, const weir_partition_state *partitions,
                             size_t count, weir_time now)
{
    weir_time slowest_active = WEIR_TIME_MAX, furthest = WEIR_TIME_MIN;
    bool any_idle = false;
    for (size_t i = 0; i < count; i++) {
        if (!partitions[i].idle && !partitions[i].ended)
            slowest_active = WEIR_MIN(slowest_active, partitions[i].clock);
        furthest = WEIR_MAX(furthest, partitions[i].clock);
        any_idle |= partitions[i].idle;
    }
    if (slowest_active != WEIR_TIME_MAX || !any_idle || furthest == WEIR_TIME_MIN) {
        self->running = false;
        return WEIR_MIN(slowest_active, furthest);
    }
    if (!self->running)
        *self = (weir_idleness){.running = true, .from = furthest, .since = now};
    return WEIR_MIN(weir_time_add(self->from, now - self->since), WEIR_TIMESTAMP_LAST);
}
