#include "node/worker/exchange.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "core/system.h"
#include "node/checkpoint/bytes.h"
#include "node/engine/snapshot.h"
#include "node/worker/fan_out.h"
#include "node/worker/site.h"

/* While the worker is busy, heartbeats and small batches wait so long for the next to join them,
 * and so long in all. */
#define PAUSE_NS (2 * WEIR_MILLISECOND)
#define GATHERING_NS (20 * WEIR_MILLISECOND)

typedef struct {
    size_t feed;
    const weir_link *link;
    size_t sender;
    weir_line line;
    weir_time end;
} intake;

struct weir_harness {
    weir_pump pump;
    weir_exchange *exchange;
    LIST_ENTRY(weir_harness) siblings;
    weir_arena *arena;
    weir_post post;
    WEIR_LIST(intake) intakes;
    WEIR_LIST(weir_fan_out *) fan_outs;
    weir_harness_counts counts;
    weir_time moved_at; /* a steady time */
    weir_time flush_at; /* likewise, or WEIR_TIME_MAX if nothing has been pushed since the last */
    weir_time gathering_since;
};

struct weir_exchange {
    weir_pump pump;
    weir_transport *transport;
    LIST_HEAD(, weir_harness) harnesses;
};

static weir_line *find_sender(const weir_harness *harness, const weir_greeting *receiver)
{
    weir_line *found = NULL;
    if (receiver->has_schema && receiver->incarnation == harness->post.incarnation)
        for (size_t i = 0; !found && i < harness->fan_outs.count; i++)
            found = weir_fan_out_find(harness->fan_outs.items[i], receiver->stream);
    return found;
}

static void accept_receiver(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    weir_exchange *self = context;
    for (weir_harness *harness = LIST_FIRST(&self->harnesses); harness;
         harness = LIST_NEXT(harness, siblings)) {
        weir_line *found = find_sender(harness, greeting);
        if (found) {
            weir_line_accept(found, channel, greeting);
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
    weir_transport *transport = ((weir_exchange *)pump)->transport;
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
    for (int i = 0;
         i < WEIR_LINK_BATCHES_A_ROUND && weir_instance_wants(self->post.instance, in->feed) &&
         weir_inlet_take(in->line.inlet, &batch, &progress);
         i++) {
        self->counts.tuples_in += batch ? batch->count : 0;
        /* An inlet that was restored does not know that its sender had told of the end. */
        in->end = progress.end = WEIR_MIN(progress.end, in->end);
        weir_instance_push(self->post.instance, in->feed, &batch, progress);
        if (self->post.forgetful)
            weir_inlet_acknowledge_in_passing(in->line.inlet, progress.through);
        *moved = true;
    }
    if (weir_inlet_take_urge(in->line.inlet) && self->post.checkpointer)
        weir_checkpointer_urge(self->post.checkpointer);
    return weir_line_send(&in->line, err);
}

static bool move_out(weir_harness *self, weir_fan_out *out, weir_time now, bool *moved,
                     weir_error *err)
{
    bool took = false;
    if (!weir_fan_out_take(out, &self->counts.tuples_out, &took, err))
        return false;
    if (took && self->flush_at == WEIR_TIME_MAX)
        self->gathering_since = now;
    if (took && self->flush_at != WEIR_TIME_MIN)
        self->flush_at = WEIR_MIN(now + PAUSE_NS, self->gathering_since + GATHERING_NS);
    *moved |= took;
    return weir_fan_out_send(out, now >= self->flush_at, err);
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
    for (size_t i = 0; i < self->fan_outs.count; i++) {
        weir_fan_out *out = self->fan_outs.items[i];
        if (!move_out(self, out, now, &stirred, err))
            return weir_error_prefix(err, "link \"%s\"", weir_fan_out_link(out)->name);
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
    for (size_t i = 0; i < self->fan_outs.count; i++)
        if (weir_fan_out_acknowledged(self->fan_outs.items[i]) != WEIR_TIME_MAX)
            return false;
    return true;
}

static void name_instance(const weir_harness *self, size_t stage, size_t index, const char *what,
                          weir_buffer *out)
{
    weir_buffer_print(out, "instance %zu of stage \"%s\" to %s", index + 1,
                      self->post.topology->stages[stage].name, what);
}

static void harness_waiting_for(const weir_pump *pump, weir_buffer *text)
{
    const weir_harness *self = (const weir_harness *)pump;
    if (weir_instance_finished(self->post.instance) ||
        self->moved_at > weir_steady_time() - WEIR_NOTABLE_WAIT)
        return;
    for (size_t i = 0; i < self->fan_outs.count; i++) {
        const weir_fan_out *out = self->fan_outs.items[i];
        size_t receiver;
        const weir_line *full = weir_fan_out_blocker(out, &receiver);
        if (full) {
            name_instance(self, weir_fan_out_link(out)->to_stage, receiver,
                          full->greeted ? "take more" : "connect", text);
            return;
        }
    }
    for (size_t i = 0; i < self->intakes.count; i++) {
        const intake *in = &self->intakes.items[i];
        /* A sender in this worker says for itself what it is waiting for. */
        bool near =
            in->line.address &&
            strcmp(in->line.address, weir_transport_address(self->exchange->transport)) == 0;
        if (!near && in->feed == weir_instance_slowest_feed(self->post.instance))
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
    for (size_t i = 0; i < self->fan_outs.count; i++)
        weir_fan_out_destroy(&self->fan_outs.items[i]);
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
    for (size_t i = 0; i < self->fan_outs.count; i++) {
        weir_wire_put_signed(out, weir_fan_out_given(self->fan_outs.items[i]));
        if (weir_checkpointer_is_urgent(self->post.checkpointer))
            weir_fan_out_urge(self->fan_outs.items[i]);
    }
    for (size_t i = 0; i < self->intakes.count; i++)
        weir_wire_put_signed(
            out,
            weir_instance_feed_position(self->post.instance, self->intakes.items[i].feed).through);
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
    for (size_t i = 0; i < self->fan_outs.count; i++)
        if (weir_fan_out_acknowledged(self->fan_outs.items[i]) < weir_wire_get_signed(&in))
            return false;
    return true;
}

static void counted(void *context, weir_text saved)
{
    const weir_harness *self = context;
    weir_wire in = weir_bytes_open(saved);
    get_counts(&in);
    for (size_t i = 0; i < self->fan_outs.count; i++)
        weir_wire_get_signed(&in);
    for (size_t i = 0; i < self->intakes.count; i++)
        weir_inlet_acknowledge(self->intakes.items[i].line.inlet, weir_wire_get_signed(&in));
}

static bool is_level(void *context)
{
    const weir_harness *self = context;
    for (size_t i = 0; i < self->fan_outs.count; i++)
        if (!weir_fan_out_is_level(self->fan_outs.items[i]))
            return false;
    return true;
}

static void join_checkpoints(weir_harness *self)
{
    static const weir_member_type type = {save, is_safe, counted, is_level};
    const weir_post *post = &self->post;
    const char *name = weir_arena_format(self->arena, "links %zu %zu", post->stage, post->index);
    weir_wire in = weir_bytes_open(weir_checkpointer_join(post->checkpointer, name, &type, self));
    self->counts = get_counts(&in);
}

static void add_intake(weir_harness *self, size_t feed, const weir_port *port)
{
    const weir_link *link = &self->post.topology->links[port->id];
    weir_greeting greeting =
        weir_post_greeting(&self->post, self->arena, link, port->peer, self->post.index);
    /* Many senders share a few windows' worth, so memory does not grow with the parallelism. */
    size_t senders = self->post.topology->stages[link->from_stage].instance_count;
    greeting.credit_bytes = WEIR_MAX(4 * WEIR_LINK_CREDIT_BYTES / WEIR_MAX(senders, 4),
                                     (size_t)2 * WEIR_GOOD_FRAME_BYTES);
    weir_progress start = self->post.checkpointer
                              ? weir_instance_feed_position(self->post.instance, feed)
                              : WEIR_PROGRESS_START;
    greeting.after = start.through;
    greeting.text = WEIR_IN_BULK;
    weir_inlet *inlet = weir_inlet_new(&greeting);
    weir_inlet_acknowledge(inlet, greeting.after);
    WEIR_PUSH(self->arena, self->intakes,
              (intake){feed, link, port->peer, {.inlet = inlet}, start.end});
}

weir_harness *weir_harness_new(weir_exchange *exchange, weir_loop *loop, const weir_post *post,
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
                           .moved_at = weir_steady_time(),
                           .flush_at = WEIR_TIME_MIN};
    self->post.group = weir_arena_format(self->arena, "%s", post->group);
    size_t count;
    const weir_port *ports = weir_instance_feeds(post->instance, &count);
    for (size_t i = 0; i < count; i++)
        if (ports[i].kind == WEIR_PORT_LINK)
            add_intake(self, i, &ports[i]);
    ports = weir_instance_drains(post->instance, &count);
    LIST_INSERT_HEAD(&exchange->harnesses, self, siblings);
    for (size_t i = 0; i < count; i++) {
        if (ports[i].kind != WEIR_PORT_LINK)
            continue;
        weir_fan_out *out = weir_fan_out_new(&self->post, i, err);
        if (!out) {
            harness_destroy(&self->pump);
            return NULL;
        }
        WEIR_PUSH(self->arena, self->fan_outs, out);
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
    for (size_t i = 0; i < self->fan_outs.count; i++)
        weir_fan_out_halt(self->fan_outs.items[i], number);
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

bool weir_harness_measure(const weir_harness *self, size_t number, weir_link_figures *out)
{
    if (number < self->fan_outs.count)
        *out = weir_fan_out_measure(self->fan_outs.items[number]);
    return number < self->fan_outs.count;
}
