#include "tests/sim/network.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "cascade/transport/sockets.h"
#include "tests/sim/chance.h"
#include "tests/sim/frames.h"
#include "tests/sim/process.h"
#include "tests/sim/trace.h"

typedef struct connection connection;

typedef struct packet {
    STAILQ_ENTRY(packet) next;
    connection *connection;
    int kind; /* as in a weir_arrival; DOWN ends the connection */
    weir_time due;
    bool to_dialler;
    size_t size;
    char bytes[];
} packet;

typedef STAILQ_HEAD(, packet) packets;

/* One end of a connection, and what is on its way there. */
typedef struct {
    connection *connection;
    weir_sockets *sockets; /* NULL once this end is closed */
    size_t machine;
    packets coming;
    bool timed;
} end;

/* It is never freed, since timers and routes may still name it. */
struct connection {
    end dialler, listener;
    weir_dealer *dealer;
    bool broken;
    connection *older;
};

struct weir_sockets {
    sim_handle handle;
    char *address;
    packets arrived;
    packet *given;
    weir_sockets *older;
    bool closed;
};

/* Nor is this freed. */
struct weir_dealer {
    weir_sockets *sockets; /* NULL once it is destroyed */
    char *address;
    void *owner;
    connection *connection;
    int64_t retry_ns;
    bool dialling;
};

static connection *connections;
static weir_sockets *all_sockets;

static end *opposite(end *one)
{
    connection *both = one->connection;
    return one == &both->dialler ? &both->listener : &both->dialler;
}

static int64_t latency_ns(end *to)
{
    int64_t extra_ns = sim_machines[to->machine].extra_network_ns +
                       sim_machines[opposite(to)->machine].extra_network_ns;
    return sim_spread(20 * WEIR_MICROSECOND, 2 * WEIR_MILLISECOND) + sim_between(0, extra_ns);
}

static void deliver(void *context);

static void set_timer(end *to, int64_t least_ns)
{
    const packet *first = STAILQ_FIRST(&to->coming);
    if (to->timed || !first)
        return;
    to->timed = true;
    sim_after(WEIR_MAX(first->due - sim_now(), least_ns), deliver, to);
}

static void post(end *to, int kind, weir_text message, int64_t delay_ns)
{
    packet *one = weir_realloc(NULL, sizeof *one + message.size);
    *one = (packet){.connection = to->connection,
                    .kind = kind,
                    .due = sim_now() + delay_ns,
                    .size = message.size};
    if (message.size)
        memcpy(one->bytes, message.bytes, message.size);
    STAILQ_INSERT_TAIL(&to->coming, one, next);
    set_timer(to, 0);
}

/* The first few of the packets on their way may still get there. */
static void cut_short(end *to, int64_t notice_ns)
{
    packets kept = STAILQ_HEAD_INITIALIZER(kept);
    bool lost = false;
    for (packet *one; (one = STAILQ_FIRST(&to->coming));) {
        STAILQ_REMOVE_HEAD(&to->coming, next);
        if ((lost = lost || sim_one_in(3)))
            free(one);
        else
            STAILQ_INSERT_TAIL(&kept, one, next);
    }
    STAILQ_CONCAT(&to->coming, &kept);
    post(to, WEIR_ARRIVAL_DOWN, (weir_text){0}, notice_ns);
}

/* The two ends may learn of it far apart. */
static void sever(connection *both)
{
    if (both->broken)
        return;
    both->broken = true;
    cut_short(&both->dialler, sim_spread(100 * WEIR_MICROSECOND, WEIR_SECOND));
    cut_short(&both->listener, sim_spread(100 * WEIR_MICROSECOND, 4 * WEIR_SECOND));
}

static void hang_up(end *own)
{
    const sim_process *process = own->sockets->handle.owner;
    end *other = opposite(own);
    own->sockets = NULL;
    if (own->connection->broken)
        return;
    own->connection->broken = true;
    if (sim_machines[own->machine].powerless) /* Only a keep-alive finds that out. */
        cut_short(other, sim_spread(100 * WEIR_MILLISECOND, 10 * WEIR_SECOND));
    else if (process->ended)
        cut_short(other, latency_ns(other));
    else
        post(other, WEIR_ARRIVAL_DOWN, (weir_text){0}, latency_ns(other));
}

static weir_sockets *find_listener(const char *address)
{
    weir_sockets *one = all_sockets;
    while (one && (one->closed || !one->address || strcmp(one->address, address) != 0))
        one = one->older;
    return one;
}

static void dial(void *context);

static void dial_later(weir_dealer *self)
{
    self->connection = NULL;
    if (self->dialling)
        return;
    self->dialling = true;
    sim_after(self->retry_ns + sim_spread(100 * WEIR_MICROSECOND, 4 * WEIR_MILLISECOND), dial,
              self);
    self->retry_ns = WEIR_MIN(2 * self->retry_ns + 20 * WEIR_MILLISECOND, 250 * WEIR_MILLISECOND);
}

static void dial(void *context)
{
    weir_dealer *self = context;
    self->dialling = false;
    if (!self->sockets || self->sockets->closed)
        return;
    weir_sockets *listener = find_listener(self->address);
    const sim_process *own = self->sockets->handle.owner;
    const sim_process *other = listener ? listener->handle.owner : NULL;
    if (!other || !sim_can_reach(own->machine, other->machine) ||
        sim_now() < WEIR_MAX(own->paused_until, other->paused_until)) {
        dial_later(self);
        return;
    }
    connection *both = weir_alloc(sizeof *both);
    *both = (connection){.dialler = {both, self->sockets, own->machine},
                         .listener = {both, listener, other->machine},
                         .dealer = self,
                         .older = connections};
    STAILQ_INIT(&both->dialler.coming);
    STAILQ_INIT(&both->listener.coming);
    connections = self->connection = both;
    self->retry_ns = 20 * WEIR_MILLISECOND;
    post(&both->dialler, WEIR_ARRIVAL_UP, (weir_text){0}, latency_ns(&both->dialler));
}

/* A listener is never told of an end: it finds out when it next replies. */
static void arrive(end *to, packet *one)
{
    weir_sockets *sockets = to->sockets;
    bool ends = one->kind == WEIR_ARRIVAL_DOWN, dialled = to == &to->connection->dialler;
    if (sockets && ends) {
        to->sockets = NULL;
        if (dialled)
            dial_later(to->connection->dealer);
    }
    if (!sockets || (ends && !dialled)) {
        free(one);
        return;
    }
    one->to_dialler = dialled;
    STAILQ_INSERT_TAIL(&sockets->arrived, one, next);
    sim_stir(sockets->handle.owner);
}

static void deliver(void *context)
{
    end *to = context;
    to->timed = false;
    for (packet *one; (one = STAILQ_FIRST(&to->coming)) && one->due <= sim_now();) {
        if (one->kind != WEIR_ARRIVAL_DOWN && !sim_can_reach(to->machine, opposite(to)->machine)) {
            set_timer(to, sim_between(200, 600) * WEIR_MILLISECOND);
            if (sim_one_in(16))
                sever(to->connection);
            return;
        }
        STAILQ_REMOVE_HEAD(&to->coming, next);
        arrive(to, one);
    }
    set_timer(to, 0);
}

void sim_network_reset(size_t machine, int64_t odds)
{
    for (connection *both = connections; both; both = both->older)
        if (!both->broken &&
            (both->dialler.machine == machine || both->listener.machine == machine) &&
            sim_one_in(odds))
            sever(both);
}

static void transmit(end *to, weir_text message)
{
    sim_step();
    sim_trace_mix(message.bytes, message.size);
    if (sim_tracing(SIM_DETAILS))
        sim_frame_trace(to->sockets ? to->sockets->handle.owner->name : "nobody", message);
    if (!to->connection->broken)
        post(to, WEIR_ARRIVAL_MESSAGE, message, latency_ns(to));
    int64_t odds = WEIR_MAX(sim_machines[to->machine].reset_odds,
                            sim_machines[opposite(to)->machine].reset_odds);
    if (odds && sim_one_in(odds))
        sever(to->connection);
}

static bool has_news(const sim_handle *handle)
{
    return !STAILQ_EMPTY(&((const weir_sockets *)handle)->arrived);
}

static void close_sockets(sim_handle *handle)
{
    weir_sockets *self = (weir_sockets *)handle;
    self->closed = true;
    for (connection *both = connections; both; both = both->older) {
        if (both->dialler.sockets == self)
            hang_up(&both->dialler);
        if (both->listener.sockets == self)
            hang_up(&both->listener);
    }
}

weir_sockets *weir_sockets_new(const char *listen, const char *keys_folder, weir_error *err)
{
    WEIR_ASSERT(!keys_folder);
    if (listen && find_listener(listen)) {
        weir_fail(err, "could not listen on %s: it is in use", listen);
        return NULL;
    }
    weir_sockets *self = weir_alloc(sizeof *self);
    *self = (weir_sockets){.handle = {close_sockets, has_news},
                           .address = listen ? weir_strdup(listen) : NULL,
                           .older = all_sockets};
    STAILQ_INIT(&self->arrived);
    sim_handle_open(&self->handle);
    return all_sockets = self;
}

void weir_sockets_destroy(weir_sockets **self_p)
{
    if (*self_p)
        sim_handle_close(&(*self_p)->handle);
    *self_p = NULL;
}

const char *weir_sockets_address(const weir_sockets *self)
{
    return self->address;
}

weir_dealer *weir_dealer_new(weir_sockets *sockets, const char *address, void *owner,
                             weir_error *err)
{
    if (!strchr(address, ':') || strchr(address, ' ')) {
        weir_fail(err, "address \"%s\" is not HOST:PORT", address);
        return NULL;
    }
    weir_dealer *self = weir_alloc(sizeof *self);
    *self = (weir_dealer){.sockets = sockets, .address = weir_strdup(address), .owner = owner};
    dial_later(self);
    return self;
}

void weir_dealer_destroy(weir_dealer **self_p)
{
    weir_dealer *self = *self_p;
    *self_p = NULL;
    if (self && self->connection)
        hang_up(&self->connection->dialler);
    if (self)
        self->sockets = NULL;
}

void weir_dealer_redial(weir_dealer *self)
{
    if (self->connection)
        hang_up(&self->connection->dialler);
    dial_later(self);
}

bool weir_dealer_is_shut_out(weir_dealer *self)
{
    (void)self;
    return false;
}

void weir_dealer_send(weir_dealer *self, weir_text message)
{
    if (self->connection)
        transmit(&self->connection->listener, message);
}

bool weir_sockets_reply(weir_sockets *self, const weir_route *route, weir_text message)
{
    connection *both;
    memcpy(&both, route->bytes, sizeof(connection *));
    if (both->listener.sockets == self)
        transmit(&both->dialler, message);
    return both->listener.sockets == self;
}

int weir_sockets_fd(const weir_sockets *self)
{
    return self->handle.fd;
}

void weir_sockets_gather(weir_sockets *self)
{
    (void)self;
}

bool weir_sockets_stirred(const weir_sockets *self)
{
    (void)self;
    return false;
}

bool weir_sockets_next(weir_sockets *self, weir_arrival *out)
{
    for (;;) {
        free(self->given);
        const packet *one = self->given = STAILQ_FIRST(&self->arrived);
        if (!one)
            return false;
        STAILQ_REMOVE_HEAD(&self->arrived, next);
        const weir_dealer *dealer = one->to_dialler ? one->connection->dealer : NULL;
        if (dealer && !dealer->sockets)
            continue;
        out->kind = one->kind;
        out->owner = dealer ? dealer->owner : NULL;
        out->from_client = false;
        out->message = (weir_text){one->bytes, one->size};
        out->route.size = sizeof(connection *);
        memcpy(out->route.bytes, &one->connection, sizeof(connection *));
        return true;
    }
}
