/* tests/sim/fiber.h: stacks to switch between, so that code which blocks can share one thread. */
#pragma once
#include "core/base.h"

typedef struct sim_fiber sim_fiber;

/* `run` must never return. */
sim_fiber *sim_fiber_new(void (*run)(void));
/* Abandons a fiber that is not running, with all that its stack holds. */
void sim_fiber_destroy(sim_fiber **self_p);
/* Runs it until it leaves. Only the thread's own stack calls this. */
void sim_fiber_enter(sim_fiber *self);
void sim_fiber_leave(sim_fiber *self);
