#include "node/adapters/net.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base.h"

enum { QUIET_BEFORE_PROBE_S = 30, BETWEEN_PROBES_S = 10, PROBES = 3 };

bool weir_net_parse(weir_adapter_call *call, const char *usual_port, weir_net_address *out)
{
    const char *host = call->address;
    *out = (weir_net_address){.bracketed = *host == '['};
    host += out->bracketed;
    size_t host_size = strcspn(host, out->bracketed ? "]" : ":/");
    const char *rest = host + host_size + (out->bracketed && host[host_size]);
    const char *port = *rest == ':' ? rest + 1 : usual_port;
    char *end = (char *)rest;
    long number = port ? strtol(port, *rest == ':' ? &end : NULL, 10) : 0;
    if (number < 1 || number > UINT16_MAX || (*end && strcmp(end, "/") != 0) ||
        host_size >= sizeof out->host) {
        call->fail(call, "the address is not HOST:PORT, with a port from 1 to 65535");
        return call->hint(call, "write it like 127.0.0.1:9000 or [::1]:9000");
    }
    snprintf(out->host, sizeof out->host, "%.*s", host_size ? (int)host_size : -1,
             host_size ? host : "127.0.0.1");
    snprintf(out->port, sizeof out->port, "%ld", number);
    return true;
}

struct addrinfo *weir_net_resolve(weir_adapter_call *call)
{
    weir_net_address address;
    if (!weir_net_parse(call, NULL, &address))
        return NULL;
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int status = getaddrinfo(address.host, address.port, &wanted, &found);
    if (status == 0)
        return found;
    call->retry(call, "could not find \"%s\": %s", address.host, gai_strerror(status));
    return NULL;
}

int weir_net_socket(const struct addrinfo *address)
{
    static const struct {
        int level, name, value;
    } options[] = {
        {SOL_SOCKET, SO_REUSEADDR, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, QUIET_BEFORE_PROBE_S},
        {IPPROTO_TCP, TCP_KEEPINTVL, BETWEEN_PROBES_S},
        {IPPROTO_TCP, TCP_KEEPCNT, PROBES},
        {IPPROTO_TCP, TCP_NODELAY, 1},
    };
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    for (size_t i = 0; fd >= 0 && i < WEIR_LENGTH(options); i++)
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
    return fd;
}
