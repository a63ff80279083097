/* coordination/config/address.h: the IP addresses of hosts. Any thread. */
#pragma once
#include "core/arena.h"
#include "core/error.h"

/* The usual spelling of an IPv4 or IPv6 address, or of `localhost`, in the arena. */
const char *weir_address_normal(weir_arena *arena, const char *text, weir_error *err);
bool weir_address_is_loopback(const char *address);
/* Whether it is 0.0.0.0 or ::, at which a server listens on all of the machine's. */
bool weir_address_is_any(const char *address);
/* Whether this machine, in this network namespace, has it. */
bool weir_address_is_local(const char *address);
/* Fails unless a server could listen there now. */
bool weir_address_check_port(const char *address, int64_t port, weir_error *err);
/* A listening socket that does not block, or -1. A port of 0 is replaced by one that was free. */
int weir_address_listen(const char *address, int64_t *port, weir_error *err);
