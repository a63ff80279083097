#include "node/worker/fan_out.h"

#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "dispatcher/dispatcher.h"
#include "node/checkpoint/bytes.h"
#include "node/engine/snapshot.h"
#include "node/worker/sources/log_records.h"

/* What one outlet keeps unacknowledged before it asks for a checkpoint, and before it stops. */
#define URGENT_BYTES ((size_t)32 << 20)
#define MOST_KEPT_BYTES ((size_t)16 << 30)

typedef struct {
    const char *stream;
    size_t receiver;
    weir_line line;
    size_t urged_bytes; /* what it kept when it last asked for a checkpoint, or less */
} branch;

struct weir_fan_out {
    weir_arena *arena;
    const weir_post *post;
    size_t drain;
    const weir_port *port;
    const weir_link *link;
    weir_schema declared; /* of a CHOSEN link */
    weir_dispatcher *dispatcher;
    WEIR_LIST(branch) branches;
    int64_t tuples, blocked_ns;
    weir_time blocked_since; /* a steady time, or 0 */
};

#define EACH_BRANCH(each, self)                    \
    for (branch * (each) = (self)->branches.items; \
         (each) < (self)->branches.items + (self)->branches.count; (each)++)

static void add_branch(weir_fan_out *self, size_t receiver)
{
    const weir_post *post = self->post;
    weir_progress start = post->checkpointer
                              ? weir_instance_drain_position(post->instance, self->drain)
                              : WEIR_PROGRESS_START;
    weir_greeting greeting =
        weir_post_greeting(post, self->arena, self->link, post->index, receiver);
    greeting.after = start.through;
    weir_outlet *outlet = weir_outlet_new(&greeting);
    weir_outlet_push(outlet, NULL, start, &(weir_error){0});
    WEIR_PUSH(self->arena, self->branches,
              (branch){greeting.stream, receiver, {.outlet = outlet}, 0});
}

static void save_turn(void *dispatcher, weir_buffer *out)
{
    weir_wire_put_unsigned(out, weir_dispatcher_save(dispatcher));
}

static void restore_turn(weir_fan_out *self)
{
    static const weir_member_type type = {.save = save_turn};
    const weir_post *post = self->post;
    const char *name = weir_arena_format(self->arena, "turn %s %zu",
                                         post->inputs[self->link->input].name, post->index);
    weir_wire in =
        weir_bytes_open(weir_checkpointer_join(post->checkpointer, name, &type, self->dispatcher));
    weir_dispatcher_restore(self->dispatcher, (uint32_t)weir_wire_get_unsigned(&in, UINT32_MAX));
}

static void save_count(void *context, weir_buffer *out)
{
    weir_wire_put_signed(out, ((const weir_fan_out *)context)->tuples);
}

/* The instance's own counts go on from a checkpoint, and the link's must agree with them. */
static void restore_count(weir_fan_out *self)
{
    static const weir_member_type type = {.save = save_count};
    const weir_post *post = self->post;
    const char *name = weir_arena_format(self->arena, "sent %s %zu %zu", self->link->name,
                                         post->stage, post->index);
    weir_wire in = weir_bytes_open(weir_checkpointer_join(post->checkpointer, name, &type, self));
    self->tuples = in.bytes ? weir_wire_get_signed(&in) : 0;
}

weir_fan_out *weir_fan_out_new(const weir_post *post, size_t drain, weir_error *err)
{
    const weir_port *port = &weir_instance_drains(post->instance, &(size_t){0})[drain];
    const weir_link *link = &post->topology->links[port->id];
    size_t receivers = post->topology->stages[link->to_stage].instance_count;
    weir_fan_out *self = weir_alloc(sizeof *self);
    *self = (weir_fan_out){.arena = weir_arena_new(),
                           .post = post,
                           .drain = drain,
                           .port = port,
                           .link = link,
                           .declared = {link->schema.fields, link->declared_count}};
    self->dispatcher = link->choice ? weir_dispatcher_parse(link->choice, &self->declared,
                                                            receivers, post->library_folder, err)
                                    : weir_dispatcher_of_link(link, post->index, receivers);
    if (!self->dispatcher) {
        weir_fan_out_destroy(&self);
        return NULL;
    }
    for (size_t receiver = 0; receiver < receivers; receiver++)
        if (link->dispatch != WEIR_DISPATCH_FORWARD || receiver == post->index)
            add_branch(self, receiver);
    if (post->checkpointer && weir_dispatcher_describe(self->dispatcher).counts)
        restore_turn(self);
    if (post->checkpointer)
        restore_count(self);
    return self;
}

void weir_fan_out_destroy(weir_fan_out **self_p)
{
    weir_fan_out *self = *self_p;
    if (!self)
        return;
    weir_dispatcher_destroy(&self->dispatcher);
    EACH_BRANCH (each, self)
        weir_line_close(&each->line);
    weir_arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

const weir_link *weir_fan_out_link(const weir_fan_out *self)
{
    return self->link;
}

weir_line *weir_fan_out_find(weir_fan_out *self, const char *stream)
{
    EACH_BRANCH (each, self)
        if (strcmp(each->stream, stream) == 0)
            return &each->line;
    return NULL;
}

const weir_line *weir_fan_out_blocker(const weir_fan_out *self, size_t *receiver)
{
    EACH_BRANCH (each, self) {
        *receiver = each->receiver;
        if (!weir_outlet_has_room(each->line.outlet) ||
            weir_outlet_kept(each->line.outlet) > MOST_KEPT_BYTES)
            return &each->line;
    }
    return NULL;
}

static void reject_unmatched(const weir_fan_out *self)
{
    weir_batch *rows = weir_dispatcher_unmatched(self->dispatcher);
    if (!rows)
        return;
    const weir_link *link = self->link;
    const weir_instance_host *host = self->post->host;
    weir_arena *scratch = weir_arena_new();
    const char *reason =
        weir_arena_format(scratch, "dispatch %.200s gives it to no instance", link->choice);
    bool ordered = link->key_count > link->declared_count;
    for (size_t row = 0; row < rows->count; row++)
        for (int64_t copies = weir_batch_weight(rows, row); copies > 0; copies--)
            host->reject(host->context, link->input,
                         ordered ? rows->columns[link->declared_count].ints[row] : 0,
                         weir_row_spell(scratch, &self->declared, rows, row), reason);
    weir_arena_destroy(&scratch);
    weir_batch_release(&rows);
}

/* Every receiver hears of the progress, fed or not. */
static bool deal(weir_fan_out *self, weir_batch *batch, weir_progress progress, weir_error *err)
{
    if (batch && !weir_dispatcher_deal(self->dispatcher, batch, err))
        return false;
    if (batch)
        reject_unmatched(self);
    self->tuples += batch ? (int64_t)batch->count : 0;
    bool ok = true;
    EACH_BRANCH (each, self) {
        weir_batch *share = batch ? weir_dispatcher_share(self->dispatcher, each->receiver) : NULL;
        ok = ok && weir_outlet_push(each->line.outlet, share, progress, err);
        weir_batch_release(&share);
    }
    return ok;
}

/* Whether every receiver has room. It counts the time for which that is not so. */
static bool may_deal(weir_fan_out *self)
{
    bool blocked = weir_fan_out_blocker(self, &(size_t){0}) != NULL;
    if (blocked && !self->blocked_since) {
        self->blocked_since = weir_steady_time();
    } else if (!blocked && self->blocked_since) {
        self->blocked_ns += weir_steady_time() - self->blocked_since;
        self->blocked_since = 0;
    }
    return !blocked;
}

bool weir_fan_out_take(weir_fan_out *self, uint64_t *tuples, bool *moved, weir_error *err)
{
    weir_batch *batch;
    weir_progress progress;
    bool ok = true;
    for (int i = 0; ok && i < WEIR_LINK_BATCHES_A_ROUND && may_deal(self) &&
                    weir_instance_take(self->post->instance, self->drain, &batch, &progress);
         i++) {
        *tuples += batch && !self->port->repeat ? batch->count : 0;
        ok = deal(self, batch, progress, err);
        weir_batch_release(&batch);
        *moved = true;
    }
    return ok;
}

static void urge_if_laden(branch *to)
{
    size_t kept = weir_outlet_kept(to->line.outlet);
    to->urged_bytes = WEIR_MIN(to->urged_bytes, kept);
    if (kept < to->urged_bytes + URGENT_BYTES)
        return;
    to->urged_bytes = kept;
    weir_outlet_urge(to->line.outlet);
}

bool weir_fan_out_send(weir_fan_out *self, bool flush, weir_error *err)
{
    EACH_BRANCH (each, self) {
        urge_if_laden(each);
        if (flush)
            weir_outlet_flush(each->line.outlet);
        if (!weir_line_send(&each->line, err))
            return false;
    }
    return true;
}

weir_time weir_fan_out_given(const weir_fan_out *self)
{
    return weir_instance_drain_position(self->post->instance, self->drain).through;
}

weir_time weir_fan_out_acknowledged(const weir_fan_out *self)
{
    weir_time least = WEIR_TIME_MAX;
    EACH_BRANCH (each, self)
        least = WEIR_MIN(least, weir_outlet_acknowledged(each->line.outlet));
    return least;
}

bool weir_fan_out_is_level(const weir_fan_out *self)
{
    EACH_BRANCH (each, self)
        if (!weir_outlet_is_level(each->line.outlet))
            return false;
    return true;
}

void weir_fan_out_urge(weir_fan_out *self)
{
    EACH_BRANCH (each, self)
        weir_outlet_urge(each->line.outlet);
}

void weir_fan_out_halt(weir_fan_out *self, uint64_t number)
{
    EACH_BRANCH (each, self)
        weir_outlet_halt(each->line.outlet, number);
}

weir_link_figures weir_fan_out_measure(const weir_fan_out *self)
{
    weir_link_figures figures = {self->link, self->tuples, self->blocked_ns, 0};
    if (self->blocked_since)
        figures.blocked_ns += weir_steady_time() - self->blocked_since;
    EACH_BRANCH (each, self)
        figures.kept_bytes += (int64_t)weir_outlet_kept(each->line.outlet);
    return figures;
}
