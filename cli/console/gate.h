/* cli/console/gate.h: who may ask the console. Pure functions of a request's headers, any of which
 * may be NULL. */
#pragma once
#include "core/arena.h"
#include "core/error.h"

typedef struct {
    weir_strings names; /* that it answers to, beside `localhost` and IP addresses */
    const char *token;  /* or NULL if it needs none */
} weir_gate;

/* Fails if the request may have been made by another site's page, in a user's browser. */
bool weir_gate_check_site(const weir_gate *self, const char *host, const char *origin,
                          weir_error *err);
/* Whether it needs no token, or either of these has it. */
bool weir_gate_admits(const weir_gate *self, const char *authorization, const char *cookie);
