/* node/checkpoint/checkpointer.h: takes one instance's checkpoints, and sees each through until it
 * counts. Its only I/O is a diary's, and time comes in as an argument.
 *
 * A checkpoint counts once it is durable, all that the instance had given by then is safe with its
 * consumers, and a mark which says so is durable too. Only then are its senders told. So the last
 * one that counts can always be fed from, and never owes a consumer anything from before it. */
#pragma once
#include "node/checkpoint/archive.h"
#include "node/checkpoint/member.h"
#include "node/engine/instance.h"

typedef struct {
    weir_diary *diary; /* open, and read to its end */
    weir_instance *instance;
    /* With 0 there is only a first checkpoint, which is kept, and those that are demanded. */
    int64_t interval_ns;
    /* What the instance was restored from. If it was not, this has no snapshots, but may have the
     * keepsakes of its ancestors. It is copied. */
    weir_checkpoint start;
} weir_checkpointer_setup;

/* The diary, the instance and every member must last until its last move. */
weir_checkpointer *weir_checkpointer_new(const weir_checkpointer_setup *setup);
void weir_checkpointer_destroy(weir_checkpointer **self_p);

/* `now` is a steady time. */
bool weir_checkpointer_move(weir_checkpointer *self, weir_time now, bool *moved, weir_error *err);
/* Says that the instance or a member has done something. An idle one takes no checkpoints. */
void weir_checkpointer_stir(weir_checkpointer *self);
/* When it must next be moved, if nothing else happens. */
weir_time weir_checkpointer_deadline(const weir_checkpointer *self);

/* Whether there is a checkpoint that counts. Until then, nothing else of the instance may move. */
bool weir_checkpointer_is_founded(const weir_checkpointer *self);
/* Asks for a checkpoint at once, even if nothing seems to have changed. */
void weir_checkpointer_demand(weir_checkpointer *self);
/* Whether one that was taken after the last demand counts. */
bool weir_checkpointer_is_satisfied(const weir_checkpointer *self);
/* Whether every member is level. */
bool weir_checkpointer_is_level(const weir_checkpointer *self);
