#include "node/replication/life.h"

const char *weir_phase_name(weir_phase phase)
{
    static const char *const names[] = {
        [WEIR_PHASE_IDLE] = "idle",
        [WEIR_PHASE_JOINING] = "joining",
        [WEIR_PHASE_QUEUED] = "queued",
        [WEIR_PHASE_LOADING] = "loading",
        [WEIR_PHASE_LOADED] = "loaded",
        [WEIR_PHASE_CATCHING_UP] = "catching up",
        [WEIR_PHASE_DISTRIBUTING] = "distributing",
    };
    return names[phase];
}

weir_life_event_kind weir_life_wants(const weir_life *self, weir_goal goal)
{
    bool distributes = goal.phase == WEIR_PHASE_DISTRIBUTING;
    switch (self->phase) {
    case WEIR_PHASE_IDLE:
        return goal.phase > WEIR_PHASE_IDLE ? WEIR_LIFE_JOIN : WEIR_LIFE_NONE;
    case WEIR_PHASE_JOINING:
        return WEIR_LIFE_QUEUE;
    case WEIR_PHASE_QUEUED:
        if (goal.phase == WEIR_PHASE_LOADED || (distributes && (goal.loads || self->stale)))
            return WEIR_LIFE_LOAD;
        return distributes ? WEIR_LIFE_RELEASE : WEIR_LIFE_NONE;
    case WEIR_PHASE_LOADING:
        return WEIR_LIFE_RESUME;
    case WEIR_PHASE_LOADED:
        return distributes ? WEIR_LIFE_RELEASE : WEIR_LIFE_NONE;
    default:
        return WEIR_LIFE_NONE;
    }
}

static void release(weir_life *self, weir_life_event event)
{
    if (!self->loaded) {
        self->from = WEIR_MAX(self->from, self->first_marker);
        self->last_marker = event.marker;
        self->blurred = true;
    }
    /* Other tables have been given what came before `read`, and it has to reach them. */
    self->last_marker = WEIR_MAX(self->last_marker, event.read);
    self->phase = WEIR_PHASE_CATCHING_UP;
}

void weir_life_step(weir_life *self, weir_life_event event)
{
    switch (event.kind) {
    case WEIR_LIFE_JOIN:
        WEIR_ASSERT(self->phase == WEIR_PHASE_IDLE);
        self->phase = WEIR_PHASE_JOINING;
        self->from = event.read;
        return;
    case WEIR_LIFE_QUEUE:
        WEIR_ASSERT(self->phase == WEIR_PHASE_JOINING);
        self->phase = WEIR_PHASE_QUEUED;
        self->first_marker = event.marker;
        return;
    case WEIR_LIFE_LOAD:
    case WEIR_LIFE_RESUME:
        WEIR_ASSERT(self->phase == WEIR_PHASE_QUEUED || self->phase == WEIR_PHASE_LOADING);
        self->phase = WEIR_PHASE_LOADING;
        self->last_marker = event.marker;
        self->blurred = event.kind == WEIR_LIFE_RESUME;
        return;
    case WEIR_LIFE_FINISH:
        WEIR_ASSERT(self->phase == WEIR_PHASE_LOADING);
        self->phase = WEIR_PHASE_LOADED;
        self->loaded = true;
        return;
    case WEIR_LIFE_RELEASE:
        WEIR_ASSERT(self->phase == WEIR_PHASE_QUEUED || self->phase == WEIR_PHASE_LOADED);
        release(self, event);
        return;
    case WEIR_LIFE_READ:
        if (self->phase == WEIR_PHASE_CATCHING_UP && event.read >= self->last_marker)
            *self = (weir_life){.phase = WEIR_PHASE_DISTRIBUTING, .from = self->from};
        return;
    case WEIR_LIFE_RELOAD:
        *self = (weir_life){.stale = true};
        return;
    case WEIR_LIFE_NONE:
        return;
    }
}

bool weir_life_takes(const weir_life *self, weir_lsn commit)
{
    return self->phase >= WEIR_PHASE_CATCHING_UP && commit >= self->from;
}

bool weir_life_is_unsettled(const weir_life *self, weir_goal goal)
{
    if (self->phase == WEIR_PHASE_LOADING || self->phase == WEIR_PHASE_CATCHING_UP)
        return true;
    return goal.phase == WEIR_PHASE_DISTRIBUTING &&
           (self->stale || self->phase == WEIR_PHASE_LOADED);
}

bool weir_life_holds_slot(const weir_life *self)
{
    return self->phase > WEIR_PHASE_IDLE && self->phase < WEIR_PHASE_CATCHING_UP;
}
