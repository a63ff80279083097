#include "node/worker/loop.h"

#include <stdlib.h>

#include "core/arena.h"
#include "core/system.h"

enum { MOST_WAITS_NAMED = 3 };

struct weir_wait {
    weir_arena *arena;
    WEIR_LIST(struct pollfd) fds;
    weir_time deadline;
};

typedef struct {
    weir_pump *pump;
    bool failed;
} member;

struct weir_loop {
    weir_arena *arena;
    WEIR_LIST(member) pumps;
    weir_wait wait;
};

void weir_wait_for(weir_wait *self, int fd, short events)
{
    WEIR_PUSH(self->arena, self->fds, (struct pollfd){.fd = fd, .events = events});
}

void weir_wait_until(weir_wait *self, weir_time deadline)
{
    self->deadline = WEIR_MIN(self->deadline, deadline);
}

weir_loop *weir_loop_new(void)
{
    weir_loop *self = weir_alloc(sizeof *self);
    self->arena = self->wait.arena = weir_arena_new();
    return self;
}

void weir_loop_destroy(weir_loop **self_p)
{
    weir_loop *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    while (self->pumps.count) {
        weir_pump *pump = self->pumps.items[--self->pumps.count].pump;
        if (pump->type->destroy)
            pump->type->destroy(pump);
    }
    weir_arena_destroy(&self->arena);
    free(self);
}

void weir_loop_add(weir_loop *self, weir_pump *pump)
{
    WEIR_PUSH(self->arena, self->pumps, (member){.pump = pump});
}

bool weir_loop_move(weir_loop *self, bool *moved, weir_error *err)
{
    for (size_t i = 0; i < self->pumps.count; i++) {
        weir_pump *pump = self->pumps.items[i].pump;
        if (self->pumps.items[i].failed || !pump->type->move)
            continue;
        if (!pump->type->move(pump, moved, err)) {
            self->pumps.items[i].failed = true;
            return false;
        }
    }
    return true;
}

void weir_loop_wait(weir_loop *self, weir_wait *wait)
{
    for (size_t i = 0; i < self->pumps.count; i++) {
        weir_pump *pump = self->pumps.items[i].pump;
        if (pump->type->wait)
            pump->type->wait(pump, wait);
    }
}

bool weir_loop_turn(weir_loop *self, weir_time deadline, weir_error *err)
{
    bool moved = false, was_done = weir_loop_done(self);
    if (!weir_loop_move(self, &moved, err))
        return false;
    if (moved || weir_loop_done(self) != was_done)
        return true;
    self->wait.fds.count = 0;
    self->wait.deadline = deadline;
    weir_loop_wait(self, &self->wait);
    if (self->wait.deadline > weir_steady_time())
        weir_sleep(self->wait.fds.items, self->wait.fds.count, self->wait.deadline);
    return true;
}

bool weir_loop_done(const weir_loop *self)
{
    bool any = false;
    for (size_t i = 0; i < self->pumps.count; i++) {
        const weir_pump *pump = self->pumps.items[i].pump;
        if (pump->type->done && !pump->type->done(pump))
            return false;
        any = any || pump->type->done;
    }
    return any;
}

bool weir_loop_stop(weir_loop *self, weir_error *err)
{
    for (size_t i = 0; i < self->pumps.count; i++) {
        weir_pump *pump = self->pumps.items[i].pump;
        if (pump->type->stop)
            pump->type->stop(pump);
    }
    bool sound = true;
    for (bool moved = true; moved;) {
        weir_error later;
        moved = false;
        if (!weir_loop_move(self, &moved, sound ? err : &later)) {
            sound = false;
            moved = true;
        }
    }
    return sound;
}

void weir_loop_waiting_for(const weir_loop *self, weir_buffer *out)
{
    weir_buffer one = {0};
    size_t count = 0;
    for (size_t i = 0; i < self->pumps.count; i++) {
        const weir_pump *pump = self->pumps.items[i].pump;
        one.size = 0;
        if (pump->type->waiting_for)
            pump->type->waiting_for(pump, &one);
        if (one.size && ++count <= MOST_WAITS_NAMED)
            weir_buffer_print(out, "%s%s", count > 1 ? "; " : "", weir_buffer_string(&one));
    }
    if (count > MOST_WAITS_NAMED)
        weir_buffer_print(out, "; and %zu more", count - MOST_WAITS_NAMED);
    weir_buffer_free(&one);
}
