/* node/worker/post.h: an instance, as its links know it. */
#pragma once
#include "cascade/frame.h"
#include "node/checkpoint/member.h"
#include "node/engine/instance.h"

/* Takes from one drain or pushes to one feed in a round, so that no link starves the others. */
enum { WEIR_LINK_BATCHES_A_ROUND = 16 };

typedef struct {
    const char *group;
    uint64_t incarnation; /* of the group, and not 0: links join only instances that agree on it */
    uint64_t epoch;       /* of the instance's assignment */
    const weir_topology *topology;
    size_t stage, index;
    weir_instance *instance;
    /* For a user's own dispatch: where its library lies, and who takes the tuples that it rejects.
     */
    const char *library_folder;
    const weir_instance_host *host;
    /* With one, the links start where the instance stands. Unless they are `forgetful`, a sender is
     * then acknowledged only when a checkpoint counts. */
    weir_checkpointer *checkpointer;
    bool forgetful;
    const weir_input *inputs; /* the plan's */
} weir_post;

/* What both ends of the line between two instances say, but for their role, place and credit. */
static inline weir_greeting weir_post_greeting(const weir_post *self, weir_arena *arena,
                                               const weir_link *link, size_t sender,
                                               size_t receiver)
{
    return (weir_greeting){.stream = weir_arena_format(arena, "%s/%s/%zu/%zu", self->group,
                                                       link->name, sender + 1, receiver + 1),
                           .epoch = self->epoch,
                           .incarnation = self->incarnation,
                           .has_schema = true,
                           .schema = link->schema};
}
