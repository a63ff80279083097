/* node/adapters/tcp/input.c: listens on a port. Each connection is a partition. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

#include "core/base.h"
#include "node/adapters/built_in.h"
#include "node/adapters/net.h"

enum { READ_BYTES = 128 << 10, EVENTS_AT_ONCE = 32, NO_DESCRIPTOR_PAUSE_MS = 100 };

typedef struct {
    int64_t connections, end_after;
} tcp_settings;

static const weir_setting settings[] = {
    {.name = "connections",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(tcp_settings, connections),
     .initial = "1000",
     .least = 1,
     .most = 100000,
     .help = "the most that are open at once; more wait to be accepted"},
    {.name = "end_after",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(tcp_settings, end_after),
     .least = 1,
     .help = "end the input once this many connections have closed"},
    {0},
};

typedef struct connection {
    LIST_ENTRY(connection) peers;
    int fd;
    uint32_t partition;
} connection;

typedef struct {
    int listener, poller;
    bool accepting;
    LIST_HEAD(, connection) connections;
    int64_t accepted, closed;
    char bytes[READ_BYTES];
} server;

static bool check(weir_adapter_call *call)
{
    return weir_net_parse(call, NULL, &(weir_net_address){0});
}

static bool listen_on(weir_adapter_call *call, server *self, const struct addrinfo *address)
{
    self->listener = weir_net_socket(address);
    if (self->listener >= 0 && bind(self->listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(self->listener, SOMAXCONN) == 0)
        return true;
    /* A copy that is being replaced may still have the port. */
    return (errno == EADDRINUSE ? call->retry : call->fail)(call, "could not listen: %m");
}

static bool open_server(weir_adapter_call *call, weir_feed *feed)
{
    (void)feed;
    server *self = call->state = weir_alloc(sizeof *self);
    self->listener = -1;
    self->poller = epoll_create1(EPOLL_CLOEXEC);
    if (self->poller < 0)
        return call->retry(call, "could not make a descriptor: %m");
    struct addrinfo *address = weir_net_resolve(call);
    if (!address)
        return false;
    bool listening = listen_on(call, self, address);
    freeaddrinfo(address);
    return listening;
}

static void hang_up(connection *peer)
{
    LIST_REMOVE(peer, peers);
    close(peer->fd);
    free(peer);
}

static void close_server(weir_adapter_call *call)
{
    server *self = call->state;
    for (connection *peer = LIST_FIRST(&self->connections), *next; peer; peer = next) {
        next = LIST_NEXT(peer, peers);
        hang_up(peer);
    }
    if (self->listener >= 0)
        close(self->listener);
    if (self->poller >= 0)
        close(self->poller);
    free(self);
}

static bool has_room(const server *self, const tcp_settings *limits)
{
    return self->accepted - self->closed < limits->connections &&
           (!limits->end_after || self->accepted < limits->end_after);
}

static void join(weir_adapter_call *call, weir_feed *feed, const connection *peer,
                 const struct sockaddr_storage *from, socklen_t size)
{
    char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";
    getnameinfo((const struct sockaddr *)from, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    char *name = weir_format("%s from %s port %s", call->name, host, port);
    feed->join(feed, peer->partition, name);
    free(name);
}

/* Those that came together join together, so that none starts behind another's time. */
static void accept_all(weir_adapter_call *call, weir_feed *feed, server *self)
{
    while (has_room(self, call->settings)) {
        struct sockaddr_storage from;
        socklen_t size = sizeof from;
        int fd =
            accept4(self->listener, (struct sockaddr *)&from, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE))
            call->wait(call, -1, 0, NO_DESCRIPTOR_PAUSE_MS); /* They wait in the backlog. */
        if (fd < 0)
            return;
        connection *peer = weir_alloc(sizeof *peer);
        *peer = (connection){.fd = fd, .partition = (uint32_t)self->accepted};
        LIST_INSERT_HEAD(&self->connections, peer, peers);
        if (epoll_ctl(self->poller, EPOLL_CTL_ADD, fd,
                      &(struct epoll_event){.events = EPOLLIN, .data.ptr = peer}) != 0) {
            call->warn(call, "could not take a connection: %m");
            hang_up(peer);
            return;
        }
        self->accepted++;
        join(call, feed, peer, &from, size);
    }
}

static void receive(weir_feed *feed, server *self, connection *peer)
{
    ssize_t size = read(peer->fd, self->bytes, sizeof self->bytes);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0 && feed->bytes(feed, peer->partition, self->bytes, (size_t)size))
        return;
    feed->leave(feed, peer->partition, true);
    hang_up(peer);
    self->closed++;
}

static bool read_server(weir_adapter_call *call, weir_feed *feed)
{
    server *self = call->state;
    const tcp_settings *limits = call->settings;
    if (self->accepting != has_room(self, limits)) {
        self->accepting = !self->accepting;
        if (epoll_ctl(self->poller, self->accepting ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, self->listener,
                      &(struct epoll_event){.events = EPOLLIN}) != 0)
            return call->retry(call, "could not wait for connections: %m");
    }
    struct epoll_event events[EVENTS_AT_ONCE];
    if (call->wait(call, self->poller, POLLIN, -1) != WEIR_WAIT_READY)
        return false;
    int count = epoll_wait(self->poller, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            receive(feed, self, events[i].data.ptr);
        else
            accept_all(call, feed, self);
    }
    if (limits->end_after && self->closed == limits->end_after)
        feed->end(feed);
    return true;
}

const weir_input_adapter weir_tcp_input = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "tcp://ADDRESS:PORT",
              .summary = "listens, and reads each connection as a partition",
              .guarantee = WEIR_GUARANTEE_AT_MOST_ONCE,
              .settings = settings,
              .settings_size = sizeof(tcp_settings),
              .format = "",
              .local = true},
    .check = check,
    .open = open_server,
    .read = read_server,
    .close = close_server,
};
