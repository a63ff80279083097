/* node/adapters/tcp/output.c: connects to a port, and writes a stream of records. */
#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/text.h"
#include "node/adapters/built_in.h"
#include "node/adapters/net.h"
#include "node/formats/writer.h"

enum { LONGEST_ACKNOWLEDGEMENT_PAUSE_MS = 100 };

typedef struct {
    int64_t timeout_ns;
} tcp_settings;

static const weir_setting settings[] = {
    {.name = "timeout",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(tcp_settings, timeout_ns),
     .initial = "10 seconds",
     .least = 1000 * 1000,
     .help = "how long an attempt to connect may take"},
    {0},
};

typedef struct {
    int fd;
    bool settled; /* the header has been sent, and only whole rows after it */
} client;

static bool check(weir_adapter_call *call)
{
    return weir_net_parse(call, NULL, &(weir_net_address){0});
}

static int pending_error(int fd)
{
    int error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    return error;
}

/* Returns 0, or why it could not. */
static int connect_to(weir_adapter_call *call, client *self, const struct addrinfo *address)
{
    const tcp_settings *limits = call->settings;
    if (self->fd >= 0)
        close(self->fd);
    self->fd = weir_net_socket(address);
    if (self->fd < 0 ||
        (connect(self->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))
        return errno;
    weir_wait_result result = call->wait(call, self->fd, POLLOUT, limits->timeout_ns / 1000000);
    return result == WEIR_WAIT_READY ? pending_error(self->fd) : ETIMEDOUT;
}

/* A reader that is slow is no failure, so there is no timeout. */
static bool send_all(weir_adapter_call *call, weir_string bytes)
{
    client *self = call->state;
    self->settled = false;
    while (bytes.size) {
        ssize_t sent = send(self->fd, bytes.bytes, bytes.size, MSG_NOSIGNAL);
        if (sent >= 0)
            bytes = (weir_string){bytes.bytes + sent, bytes.size - (size_t)sent};
        else if (errno != EAGAIN)
            return call->retry(call, "could not send: %m");
        else if (call->wait(call, self->fd, POLLOUT, -1) != WEIR_WAIT_READY)
            return false;
    }
    self->settled = true;
    return true;
}

static bool open_client(weir_adapter_call *call, weir_drain *drain)
{
    client *self = call->state = weir_alloc(sizeof *self);
    self->fd = -1;
    struct addrinfo *addresses = weir_net_resolve(call);
    if (!addresses)
        return false;
    int error = connect_to(call, self, addresses);
    for (const struct addrinfo *other = addresses->ai_next; error && other; other = other->ai_next)
        error = connect_to(call, self, other);
    freeaddrinfo(addresses);
    errno = error;
    return error ? call->retry(call, "could not connect: %m")
                 : send_all(call, drain->destinations->header);
}

static bool write_rows(weir_adapter_call *call, weir_drain *drain, size_t destination,
                       const weir_output_rows *rows)
{
    (void)drain, (void)destination;
    return send_all(call, rows->bytes);
}

/* The peer's machine has acknowledged every byte, which is the most that TCP can tell. */
static bool commit(weir_adapter_call *call, weir_drain *drain, int64_t through)
{
    (void)drain, (void)through;
    const client *self = call->state;
    for (int pause_ms = 1;; pause_ms = WEIR_MIN(2 * pause_ms, LONGEST_ACKNOWLEDGEMENT_PAUSE_MS)) {
        /* Closing with replies unread would reset the connection, and lose what it has not read. */
        recv(self->fd, NULL, INT32_MAX, MSG_TRUNC);
        int unacknowledged = 0;
        struct pollfd broken = {.fd = self->fd};
        if (ioctl(self->fd, SIOCOUTQ, &unacknowledged) != 0 || poll(&broken, 1, 0) > 0)
            return call->retry(call, "the connection was lost");
        if (!unacknowledged)
            return true;
        if (call->wait(call, self->fd, 0, pause_ms) == WEIR_WAIT_INTERRUPTED)
            return false;
    }
}

static void close_client(weir_adapter_call *call, weir_drain *drain)
{
    client *self = call->state;
    weir_string header = drain->destinations->header;
    bool is_array = weir_text_is((weir_text){header.bytes, header.size}, WEIR_JSON_ARRAY_START);
    if (self->settled && is_array)
        send(self->fd, WEIR_JSON_ARRAY_END, strlen(WEIR_JSON_ARRAY_END), MSG_NOSIGNAL);
    if (self->fd >= 0)
        close(self->fd);
    free(self);
}

const weir_output_adapter weir_tcp_output = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "tcp://HOST:PORT",
              .summary = "connects, and writes records; each connection starts with the header",
              .guarantee = WEIR_GUARANTEE_AT_LEAST_ONCE,
              .settings = settings,
              .settings_size = sizeof(tcp_settings),
              .format = "csv"},
    .check = check,
    .open = open_client,
    .write = write_rows,
    .commit = commit,
    .close = close_client,
};
