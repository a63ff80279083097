/* node/engine/snapshot.h: an instance's state as bytes, and back. It does no I/O.
 *
 * A snapshot is taken between two runs, wherever each operator happens to be, so nothing waits for
 * anything to line up. It has what changed since the one before, what waits in pipes, and a share
 * of the unchanged state, so that old snapshots fall out of use. The instance's host must be
 * `durable`. */
#pragma once
#include "core/buffer.h"
#include "core/options.h"
#include "node/engine/instance.h"

/* Says that a snapshot is wanted, and returns whether one can be taken now. That is so unless a
 * large instant is passing through a feed or drain in pieces; no later one then starts. */
bool weir_instance_prepare_snapshot(weir_instance *self);
/* Appends a snapshot, which must be possible. `*depth` is how many of the latest ones, counting
 * this, are needed to restore it. It fails if a function from a library does. */
bool weir_instance_snapshot(weir_instance *self, weir_buffer *out, size_t *depth, weir_error *err);

/* Where a snapshot taken now would leave a feed or a drain, which is always between instants. After
 * a restore, the feed must be given what follows, and the drain gives what follows. A link's feed
 * is as far as it has been closed. An input's is only as far as its rows have been used. */
weir_progress weir_instance_feed_position(const weir_instance *self, size_t feed);
weir_progress weir_instance_drain_position(const weir_instance *self, size_t drain);

/* The snapshots that one instance needs, oldest first. */
typedef struct {
    size_t stage, index;
    const weir_text *snapshots;
    size_t count;
} weir_chain;

/* Gives a new instance the state of the same one in the same plan. Its next snapshot continues the
 * chain. Bytes that make no sense are an error. */
bool weir_instance_restore(weir_instance *self, const weir_chain *chain, weir_error *err);

/* A **cut** is how a group changes its plan. Its inputs stop, and each instance is run until it has
 * had all that its links will bring and has nothing more to do or to give. The snapshots taken then
 * are the cut, from which the instances of another plan inherit. */

/* While this is on, no link's feed and no operator is held up by another operator. */
void weir_instance_stretch(weir_instance *self, bool on);
/* Whether running it would do nothing, and no drain has news. */
bool weir_instance_is_still(const weir_instance *self);

/* Whether a new instance needs anything from that instance of the earlier plan. */
bool weir_instance_descends(const weir_instance *self, const weir_plan *earlier, size_t stage,
                            size_t index);
/* Gives a new instance its part of a cut, from the chains of all that it descends from. Feeds and
 * drains then have their positions. Its next snapshot starts a chain. */
bool weir_instance_inherit(weir_instance *self, const weir_plan *earlier, const weir_chain *chains,
                           size_t count, weir_error *err);
/* What the later of two staged plans could not inherit: a phrase for each, such as `the window of
 * "hourly"`. They lie in the arena. */
weir_strings weir_plan_losses(const weir_plan *earlier, const weir_plan *later, weir_arena *arena);
