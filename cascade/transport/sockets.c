#include "cascade/transport/sockets.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>
#include <zmq.h>

#include "cascade/frame.h"
#include "cascade/transport/credentials.h"

enum { MOST_SOCKETS = 16384, MOST_HOST_BYTES = 255, MOST_PORT = 65535, MOST_HANG_UPS = 2 };
#define NODE_USER "node"

/* ZeroMQ's descriptors signal edges, and any call on a socket may swallow one. So a socket that has
 * signalled or been used stays `stirred` until it is seen to have nothing to read. */
typedef struct endpoint {
    void *socket;
    int fd;
    bool stirred;
    TAILQ_ENTRY(endpoint) turn;
} endpoint;

struct weir_dealer {
    endpoint endpoint; /* first, so that either gives the other */
    weir_sockets *sockets;
    char *url;
    void *owner;
    bool up;
    void *monitor; /* hears of failed handshakes, while its sockets are `untried` */
};

struct weir_sockets {
    void *context;
    int epoll_fd;
    weir_credentials *keys;
    char *address;
    endpoint router, zap;
    TAILQ_HEAD(, endpoint) stirred;
    zmq_msg_t message;
    bool untried; /* a client's, whose keys have not been let in anywhere yet */
    uint64_t monitors;
};

static void stir(weir_sockets *self, endpoint *point)
{
    if (!point->stirred)
        TAILQ_INSERT_TAIL(&self->stirred, point, turn);
    point->stirred = true;
}

static void settle(weir_sockets *self, endpoint *point)
{
    if (point->stirred)
        TAILQ_REMOVE(&self->stirred, point, turn);
    point->stirred = false;
}

static void set_bytes(const endpoint *point, int option, const void *value, size_t size)
{
    int status = zmq_setsockopt(point->socket, option, value, size);
    WEIR_ASSERT(status == 0);
}

static void set(const endpoint *point, int option, int value)
{
    set_bytes(point, option, &value, sizeof value);
}

static int get(const endpoint *point, int option)
{
    int value = 0;
    while (zmq_getsockopt(point->socket, option, &value, &(size_t){sizeof value}) != 0)
        WEIR_ASSERT(errno == EINTR);
    return value;
}

static bool open_endpoint(weir_sockets *self, endpoint *point, int type, weir_error *err)
{
    point->socket = zmq_socket(self->context, type);
    if (!point->socket)
        return weir_fail_errno(err, "could not open a socket");
    set(point, ZMQ_LINGER, 500);
    set(point, ZMQ_SNDHWM, 0); /* credit bounds what is sent, and nothing may be dropped */
    set(point, ZMQ_RCVHWM, 256);
    set_bytes(point, ZMQ_MAXMSGSIZE, &(int64_t){WEIR_MOST_FRAME_BYTES}, sizeof(int64_t));
    /* TCP finds a host that has vanished. ZMTP's heartbeats would also cut off a busy one. */
    set(point, ZMQ_TCP_KEEPALIVE, 1);
    set(point, ZMQ_TCP_KEEPALIVE_IDLE, 5);
    set(point, ZMQ_TCP_KEEPALIVE_INTVL, 1);
    set(point, ZMQ_TCP_KEEPALIVE_CNT, 5);
    set(point, ZMQ_TCP_MAXRT, 15000);
    point->fd = get(point, ZMQ_FD);
    struct epoll_event event = {EPOLLIN, {.ptr = point}};
    stir(self, point);
    return epoll_ctl(self->epoll_fd, EPOLL_CTL_ADD, point->fd, &event) == 0 ||
           weir_fail_errno(err, "could not watch a socket");
}

static void close_endpoint(weir_sockets *self, endpoint *point)
{
    if (!point->socket)
        return;
    settle(self, point);
    epoll_ctl(self->epoll_fd, EPOLL_CTL_DEL, point->fd, NULL);
    zmq_close(point->socket);
}

static bool send_part(const endpoint *point, const void *bytes, size_t size, int flags)
{
    while (zmq_send(point->socket, bytes, size, flags | ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

static bool receive_part(weir_sockets *self, const endpoint *point, weir_text *out)
{
    while (zmq_msg_recv(&self->message, point->socket, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR)
            return false;
    *out = (weir_text){zmq_msg_data(&self->message), zmq_msg_size(&self->message)};
    return true;
}

typedef struct {
    char host[MOST_HOST_BYTES + 1]; /* without the brackets of IPv6 */
    unsigned long port;
    bool ipv6;
} place;

static bool parse_place(const char *address, place *out, weir_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:%";
    const char *colon = strrchr(address, ':');
    size_t size = colon ? (size_t)(colon - address) : 0;
    char *end = NULL;
    *out = (place){.ipv6 = size > 2 && address[0] == '[' && colon[-1] == ']'};
    if (size > 0 && size <= MOST_HOST_BYTES && colon[1] >= '0' && colon[1] <= '9') {
        memcpy(out->host, address + out->ipv6, size - (out->ipv6 ? 2 : 0));
        out->port = strtoul(colon + 1, &end, 10);
    }
    if (!end || *end || out->port > MOST_PORT || out->host[strspn(out->host, allowed)] ||
        (!out->ipv6 && strchr(out->host, ':')))
        return weir_fail(err, "address \"%s\" is not HOST:PORT", address);
    return true;
}

/* ZeroMQ binds only to numbers. */
static bool resolve(place *where, weir_error *err)
{
    struct addrinfo *found, wanted = {.ai_family = where->ipv6 ? AF_INET6 : AF_INET};
    int status = getaddrinfo(where->host, NULL, &wanted, &found);
    if (status == 0) {
        status = getnameinfo(found->ai_addr, found->ai_addrlen, where->host, sizeof where->host,
                             NULL, 0, NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    return status == 0 || weir_fail(err, "%s", gai_strerror(status));
}

static bool guard_router(weir_sockets *self, const place *where, weir_error *err)
{
    if (!self->keys) {
        if (strncmp(where->host, "127.", 4) == 0 || strcmp(where->host, "::1") == 0)
            return true;
        weir_fail(err, "an address other than loopback needs keys");
        return weir_error_hint(err, "run `weir keygen`");
    }
    /* The handler must be there first: without one, CURVE lets anyone in. */
    if (!open_endpoint(self, &self->zap, ZMQ_REP, err))
        return false;
    if (zmq_bind(self->zap.socket, "inproc://zeromq.zap.01") != 0)
        return weir_fail_errno(err, "could not start checking keys");
    set(&self->router, ZMQ_CURVE_SERVER, 1);
    set_bytes(&self->router, ZMQ_CURVE_SECRETKEY, &self->keys->own_secret, WEIR_CURVE_KEY_BYTES);
    set_bytes(&self->router, ZMQ_ZAP_DOMAIN, "weir", 4);
    return true;
}

static bool start_listening(weir_sockets *self, const char *address, weir_error *err)
{
    place where;
    if (!parse_place(address, &where, err) || !resolve(&where, err) ||
        !open_endpoint(self, &self->router, ZMQ_ROUTER, err) || !guard_router(self, &where, err))
        return false;
    set(&self->router, ZMQ_ROUTER_MANDATORY, 1);
    set(&self->router, ZMQ_PROBE_ROUTER, 1); /* an empty message tells each new connection so */
    set(&self->router, ZMQ_IPV6, where.ipv6);
    set(&self->router, ZMQ_BACKLOG, 1024);
    char url[MOST_HOST_BYTES + 32];
    snprintf(url, sizeof url, where.ipv6 ? "tcp://[%s]:%lu" : "tcp://%s:%lu", where.host,
             where.port);
    if (zmq_bind(self->router.socket, url) != 0 ||
        zmq_getsockopt(self->router.socket, ZMQ_LAST_ENDPOINT, url, &(size_t){sizeof url}) != 0)
        return weir_fail(err, "%s", zmq_strerror(errno));
    self->address =
        weir_format("%.*s%s", (int)(strrchr(address, ':') - address), address, strrchr(url, ':'));
    return true;
}

static bool start(weir_sockets *self, const char *listen, const char *keys_folder, weir_error *err)
{
    if (!self->context || self->epoll_fd < 0)
        return weir_fail_errno(err, "could not start ZeroMQ");
    zmq_ctx_set(self->context, ZMQ_MAX_SOCKETS, MOST_SOCKETS);
    if (keys_folder && !(self->keys = weir_credentials_load(keys_folder, listen != NULL, err)))
        return false;
    return !listen || start_listening(self, listen, err) ||
           weir_error_prefix(err, "could not listen on %s", listen);
}

weir_sockets *weir_sockets_new(const char *listen, const char *keys_folder, weir_error *err)
{
    weir_sockets *self = weir_alloc(sizeof *self);
    TAILQ_INIT(&self->stirred);
    zmq_msg_init(&self->message);
    self->untried = !listen;
    self->context = zmq_ctx_new();
    self->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (!start(self, listen, keys_folder, err))
        weir_sockets_destroy(&self);
    return self;
}

void weir_sockets_destroy(weir_sockets **self_p)
{
    weir_sockets *self = *self_p;
    if (!self)
        return;
    zmq_msg_close(&self->message);
    close_endpoint(self, &self->router);
    close_endpoint(self, &self->zap);
    while (self->context && zmq_ctx_term(self->context) != 0 && errno == EINTR)
        continue;
    if (self->epoll_fd >= 0)
        close(self->epoll_fd);
    weir_credentials_destroy(&self->keys);
    free(self->address);
    free(self);
    *self_p = NULL;
}

const char *weir_sockets_address(const weir_sockets *self)
{
    return self->address;
}

/* ZeroMQ's own thread blocks on a monitor that is full or has no reader, so ours has no limit, and
 * is joined before there is anything to tell. */
static bool start_monitor(weir_dealer *self, weir_error *err)
{
    char url[48];
    snprintf(url, sizeof url, "inproc://handshakes.%" PRIu64, ++self->sockets->monitors);
    int events = ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                 ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
    self->monitor = zmq_socket(self->sockets->context, ZMQ_PAIR);
    return (self->monitor &&
            zmq_setsockopt(self->monitor, ZMQ_RCVHWM, &(int){0}, sizeof(int)) == 0 &&
            zmq_socket_monitor(self->endpoint.socket, url, events) == 0 &&
            zmq_connect(self->monitor, url) == 0) ||
           weir_fail_errno(err, "could not open a socket");
}

static void stop_monitor(weir_dealer *self)
{
    if (!self->monitor)
        return;
    zmq_socket_monitor(self->endpoint.socket, NULL, 0);
    zmq_close(self->monitor);
    self->monitor = NULL;
}

/* A server that cannot read our first message only hangs up, as one that is killed would once. */
bool weir_dealer_is_shut_out(weir_dealer *self)
{
    if (!self->sockets->untried)
        stop_monitor(self);
    uint16_t event = 0;
    size_t hang_ups = 0;
    while (self->monitor && zmq_recv(self->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        zmq_recv(self->monitor, NULL, 0, 0); /* the address */
        if (event != ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL || ++hang_ups > MOST_HANG_UPS)
            return true;
    }
    return false;
}

static bool start_dialling(weir_dealer *self, const char *address, weir_error *err)
{
    endpoint *point = &self->endpoint;
    const weir_credentials *keys = self->sockets->keys;
    place where;
    if (!parse_place(address, &where, err) || !open_endpoint(self->sockets, point, ZMQ_DEALER, err))
        return false;
    if (self->sockets->untried && !start_monitor(self, err))
        return false;
    /* Nothing queues for a later connection, and being writable means being connected. */
    set(point, ZMQ_IMMEDIATE, 1);
    set(point, ZMQ_RECONNECT_IVL, 20);
    set(point, ZMQ_RECONNECT_IVL_MAX, 250);
    set(point, ZMQ_CONNECT_TIMEOUT, 2000);
    set(point, ZMQ_IPV6, where.ipv6);
    if (keys) {
        set_bytes(point, ZMQ_CURVE_SERVERKEY, &keys->node_public, WEIR_CURVE_KEY_BYTES);
        set_bytes(point, ZMQ_CURVE_PUBLICKEY, &keys->own_public, WEIR_CURVE_KEY_BYTES);
        set_bytes(point, ZMQ_CURVE_SECRETKEY, &keys->own_secret, WEIR_CURVE_KEY_BYTES);
    }
    self->url = weir_format("tcp://%s", address);
    return zmq_connect(point->socket, self->url) == 0 ||
           weir_fail_errno(err, "could not dial %s", address);
}

weir_dealer *weir_dealer_new(weir_sockets *sockets, const char *address, void *owner,
                             weir_error *err)
{
    weir_dealer *self = weir_alloc(sizeof *self);
    self->sockets = sockets;
    self->owner = owner;
    if (!start_dialling(self, address, err))
        weir_dealer_destroy(&self);
    return self;
}

void weir_dealer_destroy(weir_dealer **self_p)
{
    weir_dealer *self = *self_p;
    if (!self)
        return;
    stop_monitor(self);
    close_endpoint(self->sockets, &self->endpoint);
    free(self->url);
    free(self);
    *self_p = NULL;
}

void weir_dealer_redial(weir_dealer *self)
{
    zmq_disconnect(self->endpoint.socket, self->url);
    zmq_connect(self->endpoint.socket, self->url);
    stir(self->sockets, &self->endpoint);
}

void weir_dealer_send(weir_dealer *self, weir_text message)
{
    stir(self->sockets, &self->endpoint);
    send_part(&self->endpoint, message.bytes, message.size, 0);
}

bool weir_sockets_reply(weir_sockets *self, const weir_route *route, weir_text message)
{
    stir(self, &self->router);
    return send_part(&self->router, route->bytes, route->size, ZMQ_SNDMORE) &&
           send_part(&self->router, message.bytes, message.size, 0);
}

int weir_sockets_fd(const weir_sockets *self)
{
    return self->epoll_fd;
}

void weir_sockets_gather(weir_sockets *self)
{
    struct epoll_event events[64];
    int count = epoll_wait(self->epoll_fd, events, WEIR_LENGTH(events), 0);
    for (int i = 0; i < count; i++)
        stir(self, events[i].data.ptr);
}

bool weir_sockets_stirred(const weir_sockets *self)
{
    return !TAILQ_EMPTY(&self->stirred);
}

static bool is_key(const weir_curve_key *key, weir_text bytes)
{
    return bytes.size == sizeof *key && memcmp(key, bytes.bytes, bytes.size) == 0;
}

static bool is_allowed(const weir_credentials *keys, weir_text key)
{
    for (size_t i = 0; i < keys->allowed_count; i++)
        if (is_key(&keys->allowed[i], key))
            return true;
    return false;
}

/* A request is its version, number, domain, address, routing id, mechanism and key (RFC 27). */
static void answer_zap(weir_sockets *self)
{
    enum { NUMBER = 1, KEY = 6 };
    char number[32] = "";
    bool allowed = false, is_node = false;
    weir_text part;
    for (size_t i = 0; i == 0 || zmq_msg_more(&self->message); i++) {
        if (!receive_part(self, &self->zap, &part))
            return;
        if (i == NUMBER)
            memcpy(number, part.bytes, WEIR_MIN(part.size, sizeof number - 1));
        allowed |= i == KEY && is_allowed(self->keys, part);
        is_node |= i == KEY && is_key(&self->keys->node_public, part);
    }
    const char *reply[] = {
        "1.0", number, allowed ? "200" : "400", "", is_node ? NODE_USER : "client", ""};
    for (size_t i = 0; i < WEIR_LENGTH(reply); i++)
        send_part(&self->zap, reply[i], strlen(reply[i]),
                  i + 1 < WEIR_LENGTH(reply) ? ZMQ_SNDMORE : 0);
}

/* Our messages have one part. One with more is dropped. */
static bool receive_message(weir_sockets *self, const endpoint *point, weir_arrival *out)
{
    if (!receive_part(self, point, &out->message))
        return false;
    bool single = !zmq_msg_more(&self->message);
    while (zmq_msg_more(&self->message) && receive_part(self, point, &out->message))
        continue;
    return single;
}

static bool read_router(weir_sockets *self, weir_arrival *out)
{
    weir_text route;
    if (!receive_part(self, &self->router, &route))
        return false;
    out->kind = WEIR_ARRIVAL_MESSAGE;
    out->owner = NULL;
    out->route.size = (uint8_t)WEIR_MIN(route.size, sizeof out->route.bytes);
    memcpy(out->route.bytes, route.bytes, out->route.size);
    if (!receive_message(self, &self->router, out))
        return false;
    const char *user = self->keys ? zmq_msg_gets(&self->message, "User-Id") : NODE_USER;
    out->from_client = !user || strcmp(user, NODE_USER) != 0;
    return true;
}

static bool read_dealer(weir_dealer *self, int events, weir_arrival *out)
{
    out->owner = self->owner;
    if (!(events & ZMQ_POLLIN)) {
        bool fell = self->up && !(events & ZMQ_POLLOUT);
        self->up &= !fell;
        out->kind = WEIR_ARRIVAL_DOWN;
        return fell;
    }
    if (!receive_message(self->sockets, &self->endpoint, out))
        return false;
    self->sockets->untried = false;
    self->up |= out->message.size == 0;
    out->kind = out->message.size == 0 ? WEIR_ARRIVAL_UP : WEIR_ARRIVAL_MESSAGE;
    return true;
}

bool weir_sockets_next(weir_sockets *self, weir_arrival *out)
{
    /* Bounded, so that a flood of messages that are dropped cannot hold the thread. */
    for (int turns = 0; turns < 256 && weir_sockets_stirred(self); turns++) {
        endpoint *point = TAILQ_FIRST(&self->stirred);
        settle(self, point);
        int events = get(point, ZMQ_EVENTS);
        if (events & ZMQ_POLLIN)
            stir(self, point);
        if (point != &self->router && point != &self->zap) {
            if (read_dealer((weir_dealer *)point, events, out))
                return true;
        } else if (events & ZMQ_POLLIN) {
            if (point == &self->zap)
                answer_zap(self);
            else if (read_router(self, out))
                return true;
        }
    }
    return false;
}
