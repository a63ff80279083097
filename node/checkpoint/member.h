/* node/checkpoint/member.h: how an instance's inputs, outputs and links take part in its
 * checkpoints. Each saves a few bytes beside the snapshot, and is shown them again when it matters.
 */
#pragma once
#include "core/buffer.h"
#include "core/types.h"

typedef struct weir_checkpointer weir_checkpointer;

/* Any but `save` may be NULL. */
typedef struct {
    /* Appends where it stands. Its feed or drain is between instants (node/engine/snapshot.h). */
    void (*save)(void *context, weir_buffer *out);
    /* Whether all that it had taken when it saved this is durable where it goes. It is asked again
     * and again, oldest first, and must see to it that this comes true. */
    bool (*is_safe)(void *context, weir_text saved);
    /* The checkpoint counts, so what came before it will not be asked for again. */
    void (*counted)(void *context, weir_text saved);
    /* Whether it knows that its destination has nothing which the instance is still to give. */
    bool (*is_level)(void *context);
} weir_member_type;

/* Returns what a member of that name saved in the checkpoint that the instance starts from, with no
 * `bytes` if it is new. They last as long as the checkpointer. The name must mean the same in a
 * later plan. No pump moves before what a new member saves has counted, so by its first move it
 * knows that no later instance had begun when it joined. */
weir_text weir_checkpointer_join(weir_checkpointer *self, const char *name,
                                 const weir_member_type *type, void *context);
/* Asks for a checkpoint soon, whatever the interval. */
void weir_checkpointer_urge(weir_checkpointer *self);
/* Inside `save`: whether someone is waiting for this checkpoint to count. */
bool weir_checkpointer_is_urgent(const weir_checkpointer *self);
