/* cli/console/routes.h: what the console answers to each request. It belongs to the console's
 * thread. */
#pragma once
#include "cli/console/gate.h"
#include "cli/console/http.h"
#include "cli/console/rates.h"
#include "cli/console/scene.h"

typedef struct {
    weir_scene *scene;
    weir_gate gate;
    const char *host;                 /* the name that /health gives */
    const char *cookie_name, *cookie; /* if there is a token; the second is for Set-Cookie */
    weir_rates rates;
} weir_routes;

/* A weir_http_handler, whose context is one of those. */
void weir_routes_answer(void *context, const weir_http_request *request, weir_http_reply *reply);
