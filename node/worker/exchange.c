#include "node/worker/exchange.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "cascade/link/line.h"
#include "core/system.h"
#include "dispatcher/dispatcher.h"
#include "node/checkpoint/bytes.h"
#include "node/engine/snapshot.h"
#include "node/worker/site.h"
#include "node/worker/sources/log_records.h"

/* Takes from one drain or pushes to one feed in a round, so that no link starves the others. */
enum { BATCHES_A_ROUND = 16 };
/* While the worker is busy, heartbeats and small batches wait this long for others to join them. */
#define GATHERING_NS (2 * WEIR_MILLISECOND)
/* What one outlet keeps unacknowledged before it asks for a checkpoint, and before it stops. */
#define URGENT_BYTES ((size_t)32 << 20)
#define MOST_KEPT_BYTES ((size_t)16 << 30)

typedef struct {
    size_t feed;
    const weir_link *link;
    size_t sender;
    weir_line line;
    weir_time end;
} intake;

typedef struct {
    const char *stream;
    size_t receiver;
    weir_line line;
    size_t urged_bytes; /* what it kept when it last asked for a checkpoint, or less */
} spout;

typedef struct {
    size_t drain;
    const weir_link *link;
    weir_dispatcher *dispatcher;
    weir_schema declared; /* of a CHOSEN link */
    spout *spouts;
    size_t spout_count;
} manifold;

struct weir_harness {
    weir_pump pump;
    weir_exchange *exchange;
    LIST_ENTRY(weir_harness) siblings;
    weir_arena *arena;
    weir_post post;
    const weir_topology *topology;
    weir_instance *instance;
    WEIR_LIST(intake) intakes;
    WEIR_LIST(manifold) manifolds;
    weir_harness_counts counts;
    weir_time moved_at; /* a steady time */
    weir_time flush_at; /* likewise, or WEIR_TIME_MAX if nothing has been pushed since the last */
};

struct weir_exchange {
    weir_pump pump;
    weir_transport *transport;
    LIST_HEAD(, weir_harness) harnesses;
};

static spout *find_spout(const weir_harness *harness, const char *stream)
{
    for (size_t m = 0; m < harness->manifolds.count; m++) {
        const manifold *out = &harness->manifolds.items[m];
        for (size_t s = 0; s < out->spout_count; s++)
            if (strcmp(out->spouts[s].stream, stream) == 0)
                return &out->spouts[s];
    }
    return NULL;
}

static void accept_receiver(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    weir_exchange *self = context;
    for (weir_harness *harness = LIST_FIRST(&self->harnesses); harness;
         harness = LIST_NEXT(harness, siblings)) {
        spout *found = greeting->has_schema && harness->post.incarnation == greeting->incarnation
                           ? find_spout(harness, greeting->stream)
                           : NULL;
        if (found) {
            weir_line_accept(&found->line, channel, greeting);
            return;
        }
    }
    /* The receiver may have heard of the instance before we have. */
    weir_error why;
    weir_fail(&why, "link \"%s\" has no sender at %s", greeting->stream,
              weir_transport_address(self->transport));
    weir_channel_refuse(&channel, &why, true);
}

static bool exchange_move(weir_pump *pump, bool *moved, weir_error *err)
{
    (void)err;
    *moved |= weir_transport_poll(((weir_exchange *)pump)->transport, weir_steady_time());
    return true;
}

static void exchange_wait(weir_pump *pump, weir_wait *wait)
{
    const weir_transport *transport = ((weir_exchange *)pump)->transport;
    weir_wait_for(wait, weir_transport_fd(transport), POLLIN);
    weir_wait_until(wait, weir_transport_deadline_ns(transport));
}

static void exchange_destroy(weir_pump *pump)
{
    weir_exchange *self = (weir_exchange *)pump;
    WEIR_ASSERT(LIST_EMPTY(&self->harnesses));
    weir_transport_accept(self->transport, NULL, NULL);
    free(self);
}

weir_exchange *weir_exchange_new(weir_transport *transport, weir_loop *loop)
{
    static const weir_pump_type type = {
        .move = exchange_move, .wait = exchange_wait, .destroy = exchange_destroy};
    weir_exchange *self = weir_alloc(sizeof *self);
    self->pump.type = &type;
    self->transport = transport;
    weir_transport_accept(transport, accept_receiver, self);
    weir_loop_add(loop, &self->pump);
    return self;
}

weir_transport *weir_exchange_transport(const weir_exchange *self)
{
    return self->transport;
}

static bool move_in(weir_harness *self, intake *in, bool *moved, weir_error *err)
{
    weir_batch *batch;
    weir_progress progress;
    for (int i = 0; i < BATCHES_A_ROUND && weir_instance_wants(self->instance, in->feed) &&
                    weir_inlet_take(in->line.inlet, &batch, &progress);
         i++) {
        self->counts.tuples_in += batch ? batch->count : 0;
        /* An inlet that was restored does not know that its sender had told of the end. */
        in->end = progress.end = WEIR_MIN(progress.end, in->end);
        weir_instance_push(self->instance, in->feed, &batch, progress);
        if (self->post.forgetful)
            weir_inlet_acknowledge_in_passing(in->line.inlet, progress.through);
        *moved = true;
    }
    if (weir_inlet_take_urge(in->line.inlet) && self->post.checkpointer)
        weir_checkpointer_urge(self->post.checkpointer);
    return weir_line_send(&in->line, err);
}

static const spout *full_spout(const manifold *out)
{
    for (size_t s = 0; s < out->spout_count; s++)
        if (!weir_outlet_has_room(out->spouts[s].line.outlet) ||
            weir_outlet_kept(out->spouts[s].line.outlet) > MOST_KEPT_BYTES)
            return &out->spouts[s];
    return NULL;
}

static void reject_unmatched(const weir_harness *self, const manifold *out)
{
    weir_batch *rows = weir_dispatcher_unmatched(out->dispatcher);
    if (!rows)
        return;
    const weir_link *link = out->link;
    const weir_instance_host *host = self->post.host;
    weir_arena *scratch = weir_arena_new();
    const char *reason =
        weir_arena_format(scratch, "dispatch %.200s gives it to no instance", link->choice);
    bool ordered = link->key_count > link->declared_count;
    for (size_t row = 0; row < rows->count; row++)
        for (int64_t copies = weir_batch_weight(rows, row); copies > 0; copies--)
            host->reject(host->context, link->input,
                         ordered ? rows->columns[link->declared_count].ints[row] : 0,
                         weir_row_spell(scratch, &out->declared, rows, row), reason);
    weir_arena_destroy(&scratch);
    weir_batch_release(&rows);
}

/* Every receiver hears of the progress, fed or not. */
static bool dispatch(const weir_harness *self, manifold *out, weir_batch *batch,
                     weir_progress progress, weir_error *err)
{
    bool ok = !batch || weir_dispatcher_deal(out->dispatcher, batch, err);
    if (ok && batch)
        reject_unmatched(self, out);
    for (size_t s = 0; ok && s < out->spout_count; s++) {
        spout *to = &out->spouts[s];
        weir_batch *share = batch ? weir_dispatcher_share(out->dispatcher, to->receiver) : NULL;
        ok = weir_outlet_push(to->line.outlet, share, progress, err);
        weir_batch_release(&share);
    }
    return ok;
}

static void urge_if_laden(spout *to)
{
    size_t kept = weir_outlet_kept(to->line.outlet);
    to->urged_bytes = WEIR_MIN(to->urged_bytes, kept);
    if (kept < to->urged_bytes + URGENT_BYTES)
        return;
    to->urged_bytes = kept;
    weir_outlet_urge(to->line.outlet);
}

static bool move_out(weir_harness *self, manifold *out, weir_time now, bool *moved, weir_error *err)
{
    weir_batch *batch;
    weir_progress progress;
    for (int i = 0; i < BATCHES_A_ROUND && !full_spout(out) &&
                    weir_instance_take(self->instance, out->drain, &batch, &progress);
         i++) {
        if (batch && !weir_instance_drains(self->instance, &(size_t){0})[out->drain].repeat)
            self->counts.tuples_out += batch->count;
        bool ok = dispatch(self, out, batch, progress, err);
        weir_batch_release(&batch);
        if (!ok)
            return false;
        self->flush_at = WEIR_MIN(self->flush_at, now + GATHERING_NS);
        *moved = true;
    }
    for (size_t s = 0; s < out->spout_count; s++) {
        urge_if_laden(&out->spouts[s]);
        if (now >= self->flush_at)
            weir_outlet_flush(out->spouts[s].line.outlet);
        if (!weir_line_send(&out->spouts[s].line, err))
            return false;
    }
    return true;
}

static bool harness_move(weir_pump *pump, bool *moved, weir_error *err)
{
    weir_harness *self = (weir_harness *)pump;
    weir_time now = weir_steady_time();
    bool stirred = false;
    for (size_t i = 0; i < self->intakes.count; i++) {
        intake *in = &self->intakes.items[i];
        if (!move_in(self, in, &stirred, err))
            return weir_error_prefix(err, "link \"%s\"", in->link->name);
    }
    for (size_t m = 0; m < self->manifolds.count; m++) {
        manifold *out = &self->manifolds.items[m];
        if (!move_out(self, out, now, &stirred, err))
            return weir_error_prefix(err, "link \"%s\"", out->link->name);
    }
    self->flush_at = now >= self->flush_at ? WEIR_TIME_MAX : self->flush_at;
    self->moved_at = stirred ? now : self->moved_at;
    *moved |= stirred;
    return true;
}

/* Nothing is left to gather while the worker sleeps. */
static void harness_wait(weir_pump *pump, weir_wait *wait)
{
    weir_harness *self = (weir_harness *)pump;
    if (self->flush_at != WEIR_TIME_MAX)
        weir_wait_until(wait, self->flush_at = WEIR_TIME_MIN);
}

static bool harness_done(const weir_pump *pump)
{
    const weir_harness *self = (const weir_harness *)pump;
    for (size_t m = 0; m < self->manifolds.count; m++) {
        const manifold *out = &self->manifolds.items[m];
        for (size_t s = 0; s < out->spout_count; s++)
            if (weir_outlet_acknowledged(out->spouts[s].line.outlet) != WEIR_TIME_MAX)
                return false;
    }
    return true;
}

static void name_instance(const weir_harness *self, size_t stage, size_t index, const char *what,
                          weir_buffer *out)
{
    weir_buffer_print(out, "instance %zu of stage \"%s\" to %s", index + 1,
                      self->topology->stages[stage].name, what);
}

static void harness_waiting_for(const weir_pump *pump, weir_buffer *text)
{
    const weir_harness *self = (const weir_harness *)pump;
    if (weir_instance_finished(self->instance) ||
        self->moved_at > weir_steady_time() - WEIR_NOTABLE_WAIT)
        return;
    for (size_t m = 0; m < self->manifolds.count; m++) {
        const manifold *out = &self->manifolds.items[m];
        const spout *full = full_spout(out);
        if (full) {
            name_instance(self, out->link->to_stage, full->receiver,
                          full->line.greeted ? "take more" : "connect", text);
            return;
        }
    }
    for (size_t i = 0; i < self->intakes.count; i++) {
        const intake *in = &self->intakes.items[i];
        /* A sender in this worker says for itself what it is waiting for. */
        bool near =
            in->line.address &&
            strcmp(in->line.address, weir_transport_address(self->exchange->transport)) == 0;
        if (!near && in->feed == weir_instance_slowest_feed(self->instance))
            name_instance(self, in->link->from_stage, in->sender,
                          in->line.greeted ? "move time on" : "connect", text);
    }
}

static void harness_destroy(weir_pump *pump)
{
    weir_harness *self = (weir_harness *)pump;
    LIST_REMOVE(self, siblings);
    for (size_t i = 0; i < self->intakes.count; i++)
        weir_line_close(&self->intakes.items[i].line);
    for (size_t m = 0; m < self->manifolds.count; m++) {
        manifold *out = &self->manifolds.items[m];
        weir_dispatcher_destroy(&out->dispatcher);
        for (size_t s = 0; s < out->spout_count; s++)
            weir_line_close(&out->spouts[s].line);
    }
    weir_arena_destroy(&self->arena);
    free(self);
}

/* A link's position is its time, so that is all there is to keep. The instance has the same, but
 * not for a checkpoint that it has since moved on from. */
static void save(void *context, weir_buffer *out)
{
    weir_harness *self = context;
    weir_wire_put_unsigned(out, self->counts.tuples_in);
    weir_wire_put_unsigned(out, self->counts.tuples_out);
    for (size_t m = 0; m < self->manifolds.count; m++) {
        const manifold *each = &self->manifolds.items[m];
        weir_wire_put_signed(out,
                             weir_instance_drain_position(self->instance, each->drain).through);
        for (size_t s = 0; s < each->spout_count; s++)
            if (weir_checkpointer_is_urgent(self->post.checkpointer))
                weir_outlet_urge(each->spouts[s].line.outlet);
    }
    for (size_t i = 0; i < self->intakes.count; i++)
        weir_wire_put_signed(
            out, weir_instance_feed_position(self->instance, self->intakes.items[i].feed).through);
}

static weir_harness_counts get_counts(weir_wire *in)
{
    uint64_t tuples_in = weir_wire_get_unsigned(in, UINT64_MAX);
    return (weir_harness_counts){tuples_in, weir_wire_get_unsigned(in, UINT64_MAX)};
}

static bool is_safe(void *context, weir_text saved)
{
    const weir_harness *self = context;
    weir_wire in = weir_bytes_open(saved);
    get_counts(&in);
    for (size_t m = 0; m < self->manifolds.count; m++) {
        const manifold *each = &self->manifolds.items[m];
        weir_time given = weir_wire_get_signed(&in);
        for (size_t s = 0; s < each->spout_count; s++)
            if (weir_outlet_acknowledged(each->spouts[s].line.outlet) < given)
                return false;
    }
    return true;
}

static void counted(void *context, weir_text saved)
{
    const weir_harness *self = context;
    weir_wire in = weir_bytes_open(saved);
    get_counts(&in);
    for (size_t m = 0; m < self->manifolds.count; m++)
        weir_wire_get_signed(&in);
    for (size_t i = 0; i < self->intakes.count; i++)
        weir_inlet_acknowledge(self->intakes.items[i].line.inlet, weir_wire_get_signed(&in));
}

static bool is_level(void *context)
{
    const weir_harness *self = context;
    for (size_t m = 0; m < self->manifolds.count; m++)
        for (size_t s = 0; s < self->manifolds.items[m].spout_count; s++)
            if (!weir_outlet_is_level(self->manifolds.items[m].spouts[s].line.outlet))
                return false;
    return true;
}

static void save_turn(void *dispatcher, weir_buffer *out)
{
    weir_wire_put_unsigned(out, weir_dispatcher_save(dispatcher));
}

static void join_checkpoints(weir_harness *self)
{
    static const weir_member_type links = {save, is_safe, counted, is_level},
                                  turn = {.save = save_turn};
    const weir_post *post = &self->post;
    const char *name = weir_arena_format(self->arena, "links %zu %zu", post->stage, post->index);
    weir_wire in = weir_bytes_open(weir_checkpointer_join(post->checkpointer, name, &links, self));
    self->counts = get_counts(&in);
    for (size_t m = 0; m < self->manifolds.count; m++) {
        const manifold *each = &self->manifolds.items[m];
        if (!weir_dispatcher_describe(each->dispatcher).counts)
            continue;
        name = weir_arena_format(self->arena, "turn %s %zu", post->inputs[each->link->input].name,
                                 post->index);
        in = weir_bytes_open(
            weir_checkpointer_join(post->checkpointer, name, &turn, each->dispatcher));
        weir_dispatcher_restore(each->dispatcher,
                                (uint32_t)weir_wire_get_unsigned(&in, UINT32_MAX));
    }
}

static weir_greeting greeting_for(weir_harness *self, const weir_link *link, size_t sender,
                                  size_t receiver)
{
    return (weir_greeting){.stream =
                               weir_arena_format(self->arena, "%s/%s/%zu/%zu", self->post.group,
                                                 link->name, sender + 1, receiver + 1),
                           .epoch = self->post.epoch,
                           .incarnation = self->post.incarnation,
                           .after = WEIR_TIME_MIN,
                           .has_schema = true,
                           .schema = link->schema};
}

static void add_intake(weir_harness *self, size_t feed, const weir_port *port)
{
    const weir_link *link = &self->topology->links[port->id];
    weir_greeting greeting = greeting_for(self, link, port->peer, self->post.index);
    /* Many senders share a few windows' worth, so memory does not grow with the parallelism. */
    size_t senders = self->topology->stages[link->from_stage].instance_count;
    greeting.credit_bytes = WEIR_MAX(4 * WEIR_LINK_CREDIT_BYTES / WEIR_MAX(senders, 4),
                                     (size_t)2 * WEIR_GOOD_FRAME_BYTES);
    weir_progress start = self->post.checkpointer
                              ? weir_instance_feed_position(self->instance, feed)
                              : WEIR_PROGRESS_START;
    greeting.after = start.through;
    weir_inlet *inlet = weir_inlet_new(&greeting);
    weir_inlet_acknowledge(inlet, greeting.after);
    WEIR_PUSH(self->arena, self->intakes,
              (intake){feed, link, port->peer, {.inlet = inlet}, start.end});
}

static bool add_manifold(weir_harness *self, size_t drain, const weir_port *port, weir_error *err)
{
    const weir_link *link = &self->topology->links[port->id];
    size_t receivers = self->topology->stages[link->to_stage].instance_count;
    bool forward = link->dispatch == WEIR_DISPATCH_FORWARD;
    manifold out = {.drain = drain,
                    .link = link,
                    .declared = {link->schema.fields, link->declared_count},
                    .spout_count = forward ? 1 : receivers};
    out.dispatcher = link->choice ? weir_dispatcher_parse(link->choice, &out.declared, receivers,
                                                          self->post.library_folder, err)
                                  : weir_dispatcher_of_link(link, self->post.index, receivers);
    if (!out.dispatcher)
        return false;
    out.spouts = WEIR_NEW(self->arena, spout, out.spout_count);
    weir_progress start = self->post.checkpointer
                              ? weir_instance_drain_position(self->instance, drain)
                              : WEIR_PROGRESS_START;
    for (size_t s = 0; s < out.spout_count; s++) {
        size_t receiver = forward ? self->post.index : s;
        weir_greeting greeting = greeting_for(self, link, self->post.index, receiver);
        greeting.after = start.through;
        out.spouts[s] =
            (spout){greeting.stream, receiver, {.outlet = weir_outlet_new(&greeting)}, 0};
        weir_outlet_push(out.spouts[s].line.outlet, NULL, start, err);
    }
    WEIR_PUSH(self->arena, self->manifolds, out);
    return true;
}

weir_harness *weir_harness_new(weir_exchange *exchange, weir_loop *loop, const weir_post *post,
                               const weir_topology *topology, weir_instance *instance,
                               weir_error *err)
{
    static const weir_pump_type type = {.move = harness_move,
                                        .wait = harness_wait,
                                        .done = harness_done,
                                        .waiting_for = harness_waiting_for,
                                        .destroy = harness_destroy};
    WEIR_ASSERT(post->incarnation != 0);
    weir_harness *self = weir_alloc(sizeof *self);
    *self = (weir_harness){.pump.type = &type,
                           .exchange = exchange,
                           .arena = weir_arena_new(),
                           .post = *post,
                           .topology = topology,
                           .instance = instance,
                           .moved_at = weir_steady_time(),
                           .flush_at = WEIR_TIME_MIN};
    self->post.group = weir_arena_format(self->arena, "%s", post->group);
    size_t count;
    const weir_port *ports = weir_instance_feeds(instance, &count);
    for (size_t i = 0; i < count; i++)
        if (ports[i].kind == WEIR_PORT_LINK)
            add_intake(self, i, &ports[i]);
    ports = weir_instance_drains(instance, &count);
    LIST_INSERT_HEAD(&exchange->harnesses, self, siblings);
    for (size_t i = 0; i < count; i++) {
        if (ports[i].kind == WEIR_PORT_LINK && !add_manifold(self, i, &ports[i], err)) {
            harness_destroy(&self->pump);
            return NULL;
        }
    }
    if (post->checkpointer)
        join_checkpoints(self);
    weir_loop_add(loop, &self->pump);
    return self;
}

bool weir_harness_is_halted(const weir_harness *self, uint64_t number)
{
    for (size_t i = 0; i < self->intakes.count; i++)
        if (weir_inlet_halted(self->intakes.items[i].line.inlet) != number)
            return false;
    return true;
}

void weir_harness_halt(weir_harness *self, uint64_t number)
{
    for (size_t m = 0; m < self->manifolds.count; m++)
        for (size_t s = 0; s < self->manifolds.items[m].spout_count; s++)
            weir_outlet_halt(self->manifolds.items[m].spouts[s].line.outlet, number);
}

bool weir_harness_locate(weir_harness *self, size_t stage, size_t index, const char *address,
                         weir_error *err)
{
    for (size_t i = 0; i < self->intakes.count; i++) {
        intake *in = &self->intakes.items[i];
        if (in->link->from_stage == stage && in->sender == index &&
            !weir_line_dial(&in->line, self->exchange->transport, address, err))
            return false;
    }
    return true;
}

weir_harness_counts weir_harness_count(const weir_harness *self)
{
    return self->counts;
}
