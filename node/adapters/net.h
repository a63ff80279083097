/* node/adapters/net.h: HOST:PORT addresses, for adapters. These may block, and report to the call.
 */
#pragma once
#include <netdb.h>

#include "weir.h"

typedef struct {
    char host[256]; /* with no brackets; the loopback address if none was written */
    char port[8];
    bool bracketed; /* as an IPv6 address is */
} weir_net_address;

/* Reads the call's address. It must have a port unless there is a usual one. */
bool weir_net_parse(weir_adapter_call *call, const char *usual_port, weir_net_address *out);
/* For TCP. The caller frees the list with freeaddrinfo. */
struct addrinfo *weir_net_resolve(weir_adapter_call *call);
/* A TCP socket that never blocks and notices a peer that has vanished, or -1. */
int weir_net_socket(const struct addrinfo *address);
