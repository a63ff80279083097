/* cascade/client/request.h: one question, put to several peers at once. */
#pragma once
#include "cascade/transport/transport.h"

typedef struct weir_request weir_request;

/* Copies the question. It fails if an address is not HOST:PORT. */
weir_request *weir_request_new(weir_transport *transport, const char *const *addresses,
                               size_t address_count, const weir_greeting *question,
                               weir_error *err);
void weir_request_destroy(weir_request **self_p);

/* Sets *answer to the first of those with the latest epoch so far, or to NULL. It lasts as long as
 * the request, and if it names no address, it has that of the peer who gave it. Fails if a peer
 * refused for good before any had answered. */
bool weir_request_check(const weir_request *self, const weir_greeting **answer, weir_error *err);
/* Says why there is no answer yet, and returns false. */
bool weir_request_explain(const weir_request *self, weir_error *err);
