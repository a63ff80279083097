#include "coordination/host/supervision.h"

#include "core/time.h"

#define LONGEST_BACK_OFF (10 * WEIR_SECOND)
enum { PULSES_PER_HANG = 5 };

weir_time weir_next_pulse(const weir_restart_policy *policy, weir_time now)
{
    return policy->hung_ns ? now + policy->hung_ns / PULSES_PER_HANG : WEIR_TIME_MAX;
}

static int64_t back_off_ns(const weir_restart_policy *policy, int64_t failures)
{
    int64_t wait_ns = policy->interval_ns;
    for (int64_t i = 1; i < failures && wait_ns < LONGEST_BACK_OFF; i++)
        wait_ns = WEIR_MIN(2 * wait_ns, LONGEST_BACK_OFF);
    return wait_ns;
}

static weir_time hung_at(const weir_restart_policy *policy, weir_time now)
{
    return policy->hung_ns ? weir_time_add(now, policy->hung_ns) : WEIR_TIME_MAX;
}

static bool is_running(const weir_supervision *self)
{
    return self->state == WEIR_PROCESS_STARTING || self->state == WEIR_PROCESS_READY;
}

static weir_supervision_action tick(weir_supervision *self, const weir_restart_policy *policy,
                                    weir_time now)
{
    if (now < self->due)
        return WEIR_SUPERVISION_NOTHING;
    if (self->state == WEIR_PROCESS_WAITING) {
        self->state = WEIR_PROCESS_STARTING;
        self->starts++;
        self->due = hung_at(policy, now);
        return WEIR_SUPERVISION_START;
    }
    self->state = WEIR_PROCESS_KILLED;
    self->due = WEIR_TIME_MAX;
    return WEIR_SUPERVISION_KILL;
}

static weir_supervision_action ended(weir_supervision *self, const weir_restart_policy *policy,
                                     weir_time now)
{
    if (!policy->enabled || ++self->failures > policy->retries) {
        self->state = WEIR_PROCESS_GIVEN_UP;
        self->due = WEIR_TIME_MAX;
        return WEIR_SUPERVISION_GIVE_UP;
    }
    self->state = WEIR_PROCESS_WAITING;
    self->due = weir_time_add(now, back_off_ns(policy, self->failures));
    return WEIR_SUPERVISION_NOTHING;
}

weir_supervision_action weir_supervision_step(weir_supervision *self,
                                              const weir_restart_policy *policy,
                                              weir_supervision_event event, weir_time now)
{
    /* If the supervisor was itself paused, so perhaps was the process: give it a fresh chance. */
    if (is_running(self) && now - self->stepped_at > policy->hung_ns / 2)
        self->due = hung_at(policy, now);
    self->stepped_at = now;

    switch (event) {
    case WEIR_SUPERVISION_TICK:
        return tick(self, policy, now);
    case WEIR_SUPERVISION_PULSE:
        if (is_running(self)) {
            self->state = WEIR_PROCESS_READY;
            self->failures = 0;
            self->due = hung_at(policy, now);
        }
        return WEIR_SUPERVISION_NOTHING;
    case WEIR_SUPERVISION_ENDED:
        return ended(self, policy, now);
    }
    WEIR_UNREACHABLE();
}
