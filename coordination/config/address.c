#include "coordination/config/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

static bool parse(const char *text, int64_t port, socket_address *out)
{
    *out = (socket_address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET6, text, &out->v6.sin6_addr) == 1)
        return true;
    out->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    return inet_pton(AF_INET, strcmp(text, "localhost") ? text : "127.0.0.1", &out->v4.sin_addr) ==
           1;
}

bool weir_address_is_any(const char *address)
{
    return strcmp(address, "0.0.0.0") == 0 || strcmp(address, "::") == 0;
}

const char *weir_address_normal(weir_arena *arena, const char *text, weir_error *err)
{
    socket_address address;
    char *normal = weir_arena_alloc(arena, INET6_ADDRSTRLEN);
    if (parse(text, 0, &address)) {
        int family = address.any.sa_family;
        inet_ntop(family, family == AF_INET ? (void *)&address.v4.sin_addr : &address.v6.sin6_addr,
                  normal, INET6_ADDRSTRLEN);
        if (!weir_address_is_any(normal))
            return normal;
    }
    weir_fail(err, "\"%s\" is not the IP address of one host", text);
    weir_error_hint(err, "give the address that the others reach it at; names are not looked up");
    return NULL;
}

bool weir_address_is_loopback(const char *text)
{
    socket_address address;
    if (!parse(text, 0, &address))
        return false;
    return address.any.sa_family == AF_INET
               ? ntohl(address.v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
}

/* If it returns -1, errno says why. */
static int bound_socket(const char *text, int64_t port)
{
    socket_address address;
    errno = EINVAL;
    if (!parse(text, port, &address))
        return -1;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, &address.any, sizeof address) == 0)
        return fd;
    int saved = errno;
    close(fd);
    errno = saved;
    return -1;
}

static bool can_bind(const char *text, int64_t port)
{
    int fd = bound_socket(text, port);
    return fd >= 0 && close(fd) == 0;
}

static bool fail_to_listen(const char *address, int64_t port, weir_error *err)
{
    return weir_fail_errno(err, "cannot listen on port %" PRId64 " of %s", port, address);
}

bool weir_address_is_local(const char *address)
{
    return can_bind(address, 0);
}

bool weir_address_check_port(const char *address, int64_t port, weir_error *err)
{
    return can_bind(address, port) || fail_to_listen(address, port, err);
}

int weir_address_listen(const char *address, int64_t *port, weir_error *err)
{
    socket_address own = {0};
    int fd = bound_socket(address, *port);
    if (fd >= 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &own.any, &(socklen_t){sizeof own}) == 0) {
        *port = ntohs(own.any.sa_family == AF_INET ? own.v4.sin_port : own.v6.sin6_port);
        return fd;
    }
    fail_to_listen(address, *port, err);
    if (fd >= 0)
        close(fd);
    return -1;
}
