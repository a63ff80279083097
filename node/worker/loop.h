/* node/worker/loop.h: the engine thread's loop. It turns a set of pumps: instances, inputs,
 * outputs, links, and whatever else a process must keep going. No pump ever blocks, so a stalled
 * output stops neither heartbeats nor lease renewals. All of it belongs to one thread.
 *
 * The loop calls `move` on every pump, round after round, whether or not its descriptors are ready.
 * After a round in which nothing moved, it calls `wait` on each and sleeps. */
#pragma once
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"

typedef struct weir_loop weir_loop;
typedef struct weir_wait weir_wait;

/* The first member of each kind of pump. */
typedef struct weir_pump weir_pump;

/* Any of these may be NULL. */
typedef struct {
    /* Does a bounded amount of work. It sets *moved if there was any, and never clears it. */
    bool (*move)(weir_pump *self, bool *moved, weir_error *err);
    /* Says what should end the sleep. */
    void (*wait)(weir_pump *self, weir_wait *wait);
    /* A pump without this never keeps the loop from being done. */
    bool (*done)(const weir_pump *self);
    /* If something outside holds it up, appends words to follow "waiting for". */
    void (*waiting_for)(const weir_pump *self, weir_buffer *out);
    /* The run is ending early. From now on it takes nothing new from outside, and what it holds of
     * finished results goes out at once. */
    void (*stop)(weir_pump *self);
    void (*destroy)(weir_pump *self);
} weir_pump_type;

struct weir_pump {
    const weir_pump_type *type;
};

/* `events` are poll's. */
void weir_wait_for(weir_wait *self, int fd, short events);
/* The deadline is a weir_steady_time. One that has passed means no sleep. */
void weir_wait_until(weir_wait *self, weir_time deadline);

weir_loop *weir_loop_new(void);
/* Destroys its pumps, the last added first. */
void weir_loop_destroy(weir_loop **self_p);
/* Takes the pump, which then lasts as long as the loop. `move` may call this. */
void weir_loop_add(weir_loop *self, weir_pump *pump);

/* One round, and then, unless something moved or the loop became done, one sleep, which ends by
 * the deadline. After a failure the loop may only be stopped or destroyed. */
bool weir_loop_turn(weir_loop *self, weir_time deadline, weir_error *err);
/* Whether it has pumps that can be done, and they all are. */
bool weir_loop_done(const weir_loop *self);
/* Stops every pump, and moves those that have not failed until nothing more moves. */
bool weir_loop_stop(weir_loop *self, weir_error *err);
/* Appends what the pumps are waiting for, if anything. */
void weir_loop_waiting_for(const weir_loop *self, weir_buffer *out);

/* The halves of a turn. With them a pump can hold a loop of its own, such as one for each group, so
 * that a group fails or is removed alone. */
bool weir_loop_move(weir_loop *self, bool *moved, weir_error *err);
void weir_loop_wait(weir_loop *self, weir_wait *wait);
