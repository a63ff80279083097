#include "cascade/transport/transport.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/transport/sockets.h"
#include "core/time.h"

/* A message is a channel's number and a frame. The number alone closes that channel, and the number
 * 0 alone is a ping. A dialler takes a new number for each attempt, so nothing from an earlier one
 * can be mistaken for the next. */
enum { PING = 0, MESSAGES_A_POLL = 64, MOST_CHANNELS_A_PEER = 16384, TICKS_TO_REDIAL = 5 };
#define TICK_NS WEIR_SECOND
/* Looking at the sockets takes several system calls, and a busy owner polls at every turn. */
#define LOOK_NS (100 * WEIR_MICROSECOND)
#define FIRST_RETRY_NS (5 * WEIR_MILLISECOND)
#define LAST_RETRY_NS (250 * WEIR_MILLISECOND)

typedef struct peer {
    struct peer *next;
    weir_channel *channels;
    size_t channel_count;
    bool dialled, up, broken, is_client;
    struct peer *twin; /* the other side, if this is the transport talking to itself */
    char *address;
    weir_dealer *dealer;
    weir_route route;
    int64_t heard_ns;
    unsigned ticks_down, ticks_unused;
} peer;

struct weir_channel {
    weir_channel *next;
    weir_transport *transport;
    peer *peer;
    uint64_t number;
    char *onward; /* where the peer is to relay it, or NULL */
    /* A closed channel is freed between polls, so that handlers may close any. */
    enum { WAITING, CONNECTED, DEAD, CLOSED } state;
    int64_t retry_at_ns, backoff_ns;
    const weir_channel_handler *handler;
    void *context;
};

/* A message from the transport to itself. */
typedef struct {
    peer *to;
    uint64_t number;
    bool has_frame;
    weir_frame frame;
} note;

typedef struct {
    weir_arena *arena;
    WEIR_LIST(note) notes;
} note_box;

struct weir_transport {
    weir_sockets *sockets; /* NULL if it is local */
    char *cluster;
    weir_acceptor *acceptor;
    void *acceptor_context;
    peer *peers;
    uint64_t last_number;
    note_box posted, delivering;
    weir_buffer encoded;
    weir_arena *scratch;
    int64_t now_ns, tick_at_ns, chores_at_ns, look_at_ns;
};

static peer *add_peer(weir_transport *self, bool dialled)
{
    peer *added = weir_alloc(sizeof *added);
    *added = (peer){.next = self->peers, .dialled = dialled, .heard_ns = self->now_ns};
    return self->peers = added;
}

static void free_peer(peer *gone)
{
    weir_dealer_destroy(&gone->dealer);
    free(gone->address);
    free(gone);
}

weir_transport *weir_transport_new(const weir_transport_options *options, weir_error *err)
{
    weir_sockets *sockets =
        options->local ? NULL : weir_sockets_new(options->listen, options->keys_folder, err);
    if (!sockets && !options->local)
        return NULL;
    weir_transport *self = weir_alloc(sizeof *self);
    self->sockets = sockets;
    self->cluster = weir_strdup(options->cluster ? options->cluster : "");
    self->posted.arena = weir_arena_new();
    self->delivering.arena = weir_arena_new();
    self->scratch = weir_arena_new();
    if (options->listen || options->local) {
        peer *near = add_peer(self, true), *far = add_peer(self, false);
        near->address = weir_strdup(weir_transport_address(self));
        near->twin = far;
        far->twin = near;
        near->up = far->up = true;
    }
    return self;
}

static void empty_box(note_box *box)
{
    for (size_t i = 0; i < box->notes.count; i++)
        if (box->notes.items[i].has_frame)
            weir_frame_release(&box->notes.items[i].frame);
    weir_arena_reset(box->arena);
    *box = (note_box){.arena = box->arena};
}

static void free_closed_channels(peer *owner)
{
    for (weir_channel **link = &owner->channels, *channel; (channel = *link);) {
        if (channel->state != CLOSED) {
            link = &channel->next;
            continue;
        }
        *link = channel->next;
        owner->channel_count--;
        free(channel->onward);
        free(channel);
    }
}

void weir_transport_destroy(weir_transport **self_p)
{
    weir_transport *self = *self_p;
    if (!self)
        return;
    for (peer *gone; (gone = self->peers);) {
        self->peers = gone->next;
        free_closed_channels(gone);
        WEIR_ASSERT(!gone->channels);
        free_peer(gone);
    }
    weir_sockets_destroy(&self->sockets);
    empty_box(&self->posted);
    weir_arena_destroy(&self->posted.arena);
    weir_arena_destroy(&self->delivering.arena);
    weir_arena_destroy(&self->scratch);
    weir_buffer_free(&self->encoded);
    free(self->cluster);
    free(self);
    *self_p = NULL;
}

const char *weir_transport_address(const weir_transport *self)
{
    return self->sockets ? weir_sockets_address(self->sockets) : "local:0";
}

void weir_transport_accept(weir_transport *self, weir_acceptor *acceptor, void *context)
{
    self->acceptor = acceptor;
    self->acceptor_context = context;
}

static void schedule_chores(weir_transport *self, int64_t at_ns)
{
    self->chores_at_ns = WEIR_MIN(self->chores_at_ns, at_ns);
}

/* With no frame, it closes the channel. */
static void transmit(weir_transport *self, peer *to, uint64_t number, const weir_frame *frame)
{
    if (to->twin) {
        note posted = {to->twin, number, frame != NULL, {0}};
        if (frame)
            posted.frame = weir_frame_copy(self->posted.arena, frame);
        WEIR_PUSH(self->posted.arena, self->posted.notes, posted);
        return;
    }
    self->encoded.size = 0;
    weir_wire_put_unsigned(&self->encoded, number);
    if (frame)
        weir_frame_encode(frame, &self->encoded);
    weir_text message = {self->encoded.bytes, self->encoded.size};
    if (to->dialled) {
        weir_dealer_send(to->dealer, message);
    } else if (!to->broken && !weir_sockets_reply(self->sockets, &to->route, message)) {
        to->broken = true;
        schedule_chores(self, self->now_ns);
    }
}

static void transmit_refusal(weir_transport *self, peer *to, uint64_t number, const weir_error *why,
                             bool passing)
{
    transmit(self, to, number,
             &(weir_frame){WEIR_FRAME_REFUSAL, .refusal = {passing, why->message, why->hint}});
}

static weir_channel *add_channel(weir_transport *self, peer *owner)
{
    weir_channel *channel = weir_alloc(sizeof *channel);
    *channel = (weir_channel){.next = owner->channels, .transport = self, .peer = owner};
    owner->channel_count++;
    owner->ticks_unused = 0;
    return owner->channels = channel;
}

static peer *dialled_peer(weir_transport *self, const char *address, weir_error *err)
{
    for (peer *known = self->peers; known; known = known->next)
        if (known->dialled && strcmp(known->address, address) == 0)
            return known;
    if (!self->sockets) {
        weir_fail(err, "%s cannot be reached from a process that has no sockets", address);
        return NULL;
    }
    peer *added = add_peer(self, true);
    added->address = weir_strdup(address);
    added->dealer = weir_dealer_new(self->sockets, address, added, err);
    if (added->dealer)
        return added;
    self->peers = added->next;
    free_peer(added);
    return NULL;
}

bool weir_transport_is_neighbour(const weir_transport *self, const char *address)
{
    const char *own = weir_transport_address(self);
    return own && strncmp(own, address, (size_t)(strrchr(own, ':') - own) + 1) == 0;
}

weir_channel *weir_transport_dial(weir_transport *self, const char *address,
                                  const weir_channel_handler *handler, void *context,
                                  weir_error *err)
{
    const char *via = strstr(address, WEIR_VIA);
    char *direct =
        weir_format("%.*s", (int)(via ? (size_t)(via - address) : strlen(address)), address);
    bool relayed = via && !weir_transport_is_neighbour(self, direct);
    peer *target = dialled_peer(self, relayed ? via + strlen(WEIR_VIA) : direct, err);
    weir_channel *channel = target ? add_channel(self, target) : NULL;
    if (channel) {
        channel->onward = relayed ? weir_strdup(direct) : NULL;
        weir_channel_handle(channel, handler, context);
        schedule_chores(self, self->now_ns);
    }
    free(direct);
    return channel;
}

void weir_channel_handle(weir_channel *self, const weir_channel_handler *handler, void *context)
{
    self->handler = handler;
    self->context = context;
}

void weir_channel_send(weir_channel *self, const weir_frame *frame)
{
    if (self->state != CONNECTED)
        return;
    weir_frame stamped = *frame;
    if (frame->kind == WEIR_FRAME_GREETING) {
        stamped.greeting.cluster = self->transport->cluster;
        if (self->peer->dialled)
            stamped.greeting.address = self->onward;
    }
    transmit(self->transport, self->peer, self->number, &stamped);
}

void weir_channel_refuse(weir_channel **self_p, const weir_error *why, bool passing)
{
    weir_channel *self = *self_p;
    if (self && self->state == CONNECTED) {
        transmit_refusal(self->transport, self->peer, self->number, why, passing);
        self->state = DEAD;
    }
    weir_channel_close(self_p);
}

void weir_channel_close(weir_channel **self_p)
{
    weir_channel *self = *self_p;
    if (!self)
        return;
    if (self->state == CONNECTED)
        transmit(self->transport, self->peer, self->number, NULL);
    self->state = CLOSED;
    schedule_chores(self->transport, self->transport->now_ns);
    *self_p = NULL;
}

int64_t weir_channel_heard_ns(const weir_channel *self)
{
    return self->peer->twin ? self->transport->now_ns : self->peer->heard_ns;
}

static void lose(weir_channel *channel, const weir_error *why, bool final)
{
    weir_transport *self = channel->transport;
    channel->state = channel->peer->dialled && !final ? WAITING : DEAD;
    channel->backoff_ns =
        WEIR_MIN(WEIR_MAX(2 * channel->backoff_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
    channel->retry_at_ns = self->now_ns + channel->backoff_ns;
    schedule_chores(self, channel->retry_at_ns);
    channel->handler->lost(channel->context, channel, why, final);
}

static void lose_peer(weir_transport *self, peer *gone)
{
    weir_error why;
    weir_fail(&why, "the connection to %s was lost", gone->dialled ? gone->address : "a peer");
    for (weir_channel *channel = gone->channels; channel; channel = channel->next) {
        if (channel->state != CONNECTED)
            continue;
        /* It may have been opened on the connection that we are only now hearing of. */
        transmit(self, gone, channel->number, NULL);
        lose(channel, &why, false);
    }
}

static bool check_cluster(const weir_transport *self, const weir_frame *frame, weir_error *err)
{
    const char *theirs = frame->kind == WEIR_FRAME_GREETING ? frame->greeting.cluster : "";
    return !*theirs || !*self->cluster || strcmp(theirs, self->cluster) == 0 ||
           weir_fail(err, "cluster \"%s\" does not talk to cluster \"%s\"", self->cluster, theirs);
}

static weir_channel *find_channel(const peer *owner, uint64_t number)
{
    weir_channel *channel = owner->channels;
    while (channel && !(channel->number == number && channel->state == CONNECTED))
        channel = channel->next;
    return channel;
}

static void reject(weir_transport *self, peer *from, uint64_t number, const weir_error *why)
{
    weir_channel *channel = find_channel(from, number);
    if (channel || !from->dialled)
        transmit_refusal(self, from, number, why, false);
    if (channel)
        lose(channel, why, true);
}

/* Links are joined, and logs made, only by a greeting that has a schema. A client's loses its own,
 * and any address to be relayed to. */
static void admit(weir_transport *self, peer *from, uint64_t number, weir_greeting greeting)
{
    weir_error why;
    greeting.has_schema &= !from->is_client;
    greeting.address = from->is_client ? "" : greeting.address;
    if (from->is_client && (greeting.role == WEIR_ROLE_SEND || greeting.role == WEIR_ROLE_COPY)) {
        weir_fail(&why, "a client's key cannot write to \"%s\"", greeting.stream);
        transmit_refusal(self, from, number, &why, false);
        return;
    }
    if (!self->acceptor || from->channel_count >= MOST_CHANNELS_A_PEER) {
        weir_fail(&why, "%s takes no more channels now", weir_transport_address(self));
        transmit_refusal(self, from, number, &why, true);
        return;
    }
    weir_channel *channel = add_channel(self, from);
    channel->number = number;
    channel->state = CONNECTED;
    self->acceptor(self->acceptor_context, channel, &greeting);
    WEIR_ASSERT(channel->handler || channel->state == CLOSED);
}

static void deliver(weir_transport *self, peer *from, uint64_t number, const weir_frame *frame)
{
    weir_channel *channel = find_channel(from, number);
    weir_error why;
    if (frame && !check_cluster(self, frame, &why)) {
        reject(self, from, number, &why);
    } else if (!channel) {
        if (frame && frame->kind == WEIR_FRAME_GREETING && !from->dialled)
            admit(self, from, number, frame->greeting);
    } else if (!frame) {
        weir_fail(&why, "%s closed the channel", from->dialled ? from->address : "the peer");
        lose(channel, &why, false);
    } else if (frame->kind == WEIR_FRAME_REFUSAL) {
        weir_fail(&why, "%s", frame->refusal.message);
        weir_error_hint(&why, "%s", frame->refusal.hint);
        lose(channel, &why, !frame->refusal.passing);
    } else {
        channel->backoff_ns = frame->kind == WEIR_FRAME_GREETING ? channel->backoff_ns : 0;
        if (!channel->handler->received(channel->context, channel, frame, &why))
            reject(self, from, number, &why);
    }
}

static void read_message(weir_transport *self, peer *from, weir_text message)
{
    weir_wire in = {.bytes = message.bytes, .size = message.size};
    uint64_t number = weir_wire_get_unsigned(&in, UINT64_MAX);
    weir_frame frame;
    weir_error why;
    if (number == PING) /* or so garbled that there is no channel to answer on */
        return;
    if (in.offset == in.size) {
        deliver(self, from, number, NULL);
    } else if (weir_frame_decode(self->scratch, in.bytes + in.offset, in.size - in.offset, &frame,
                                 &why)) {
        deliver(self, from, number, &frame);
        weir_frame_release(&frame);
    } else {
        reject(self, from, number, &why);
    }
    weir_arena_reset(self->scratch);
}

static peer *accepted_peer(weir_transport *self, const weir_arrival *arrival)
{
    const weir_route *route = &arrival->route;
    for (peer *known = self->peers; known; known = known->next)
        if (!known->dialled && !known->twin && !known->broken &&
            memcmp(&known->route, route, 1 + (size_t)route->size) == 0)
            return known;
    peer *added = add_peer(self, false);
    added->route = *route;
    added->is_client = arrival->from_client;
    schedule_chores(self, self->now_ns);
    return added;
}

static void handle_arrival(weir_transport *self, const weir_arrival *arrival)
{
    peer *from = arrival->owner ? arrival->owner : accepted_peer(self, arrival);
    if (arrival->kind != WEIR_ARRIVAL_DOWN)
        from->heard_ns = self->now_ns;
    if (arrival->kind == WEIR_ARRIVAL_MESSAGE) {
        read_message(self, from, arrival->message);
        return;
    }
    lose_peer(self, from);
    from->up = arrival->kind == WEIR_ARRIVAL_UP;
    schedule_chores(self, self->now_ns);
}

static void turn_away(const peer *other)
{
    weir_error why;
    weir_fail(&why, "%s refuses these keys, or the lack of them", other->address);
    weir_error_hint(&why, "use the keys that \"weir keygen\" made for that cluster");
    for (weir_channel *channel = other->channels; channel; channel = channel->next)
        if (channel->state == WAITING)
            lose(channel, &why, true);
}

/* Pings show the dialler that we are alive, and show us that it has gone. */
static void tick(weir_transport *self, peer *other)
{
    if (!other->dialled && other->channels)
        transmit(self, other, PING, NULL);
    if (other->dialled && weir_dealer_is_shut_out(other->dealer))
        turn_away(other);
    other->ticks_unused += !other->channels;
    other->ticks_down = other->dialled && !other->up ? other->ticks_down + 1 : 0;
    if (other->ticks_down == TICKS_TO_REDIAL) {
        other->ticks_down = 0;
        weir_dealer_redial(other->dealer);
    }
}

static void open_waiting_channels(weir_transport *self, const peer *target)
{
    for (weir_channel *channel = target->channels; channel; channel = channel->next) {
        if (channel->state != WAITING)
            continue;
        if (channel->retry_at_ns > self->now_ns) {
            schedule_chores(self, channel->retry_at_ns);
            continue;
        }
        channel->number = ++self->last_number;
        channel->state = CONNECTED;
        channel->handler->connected(channel->context, channel);
    }
}

/* A dialled connection outlasts its channels a little, since another often follows. */
static void free_unused_peers(weir_transport *self)
{
    for (peer **link = &self->peers, *other; (other = *link);) {
        free_closed_channels(other);
        if (other->twin || other->channels || (other->dialled && other->ticks_unused < 2)) {
            if (!other->twin)
                schedule_chores(self, self->tick_at_ns);
            link = &other->next;
            continue;
        }
        *link = other->next;
        free_peer(other);
    }
}

static void do_chores(weir_transport *self)
{
    bool ticking = self->now_ns >= self->tick_at_ns;
    if (ticking)
        self->tick_at_ns = self->now_ns + TICK_NS;
    self->chores_at_ns = INT64_MAX;
    for (peer *other = self->peers; other; other = other->next) {
        if (ticking && !other->twin)
            tick(self, other);
        if (other->broken)
            lose_peer(self, other);
        if (other->dialled && other->up)
            open_waiting_channels(self, other);
    }
    free_unused_peers(self);
}

static void deliver_notes(weir_transport *self)
{
    note_box box = self->posted;
    self->posted = self->delivering;
    for (size_t i = 0; i < box.notes.count; i++) {
        const note *next = &box.notes.items[i];
        deliver(self, next->to, next->number, next->has_frame ? &next->frame : NULL);
    }
    empty_box(&box);
    self->delivering = box;
}

static bool handle_arrivals(weir_transport *self)
{
    weir_sockets_gather(self->sockets);
    weir_arrival arrival;
    int count = 0;
    for (; count < MESSAGES_A_POLL && weir_sockets_next(self->sockets, &arrival); count++)
        handle_arrival(self, &arrival);
    self->look_at_ns = count < MESSAGES_A_POLL ? self->now_ns + LOOK_NS : self->now_ns;
    return count > 0;
}

bool weir_transport_poll(weir_transport *self, int64_t now_ns)
{
    self->now_ns = now_ns;
    bool worked = self->posted.notes.count > 0;
    if (worked)
        deliver_notes(self);
    if (self->sockets && now_ns >= self->look_at_ns)
        worked |= handle_arrivals(self);
    if (now_ns < self->chores_at_ns)
        return worked;
    do_chores(self);
    return true;
}

int weir_transport_fd(const weir_transport *self)
{
    return self->sockets ? weir_sockets_fd(self->sockets) : -1;
}

int64_t weir_transport_deadline_ns(weir_transport *self)
{
    self->look_at_ns = self->now_ns;
    bool busy =
        self->posted.notes.count > 0 || (self->sockets && weir_sockets_stirred(self->sockets));
    return busy ? self->now_ns : self->chores_at_ns;
}
