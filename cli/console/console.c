#include "cli/console/console.h"

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/console/routes.h"
#include "coordination/config/address.h"
#include "coordination/config/settings.h"
#include "coordination/thread.h"
#include "core/log.h"
#include "core/system.h"

struct weir_console {
    weir_arena *arena;
    int64_t port;
    int listener; /* -1 once the server has taken it */
    weir_routes routes;
    pthread_t thread;
    atomic_bool stopping;
    int stop_bell;
};

static void sleep_on(const int fds[2], weir_time deadline)
{
    struct pollfd both[] = {{fds[0], POLLIN, 0}, {fds[1], POLLIN, 0}};
    weir_sleep(both, WEIR_LENGTH(both), deadline);
}

/* Until somebody calls, a console costs a sleeping thread and no more. */
static weir_http *await_first_caller(weir_console *self)
{
    while (!self->stopping && poll(&(struct pollfd){self->listener, POLLIN, 0}, 1, 0) <= 0)
        sleep_on((int[]){self->listener, self->stop_bell}, WEIR_TIME_MAX);
    if (self->stopping)
        return NULL;
    weir_error err;
    weir_http *http = weir_http_new(self->listener, weir_routes_answer, &self->routes, &err);
    self->listener = -1;
    if (!http)
        weir_log_error(WEIR_LOG_ERROR, &err);
    return http;
}

static void *serve(void *context)
{
    weir_console *self = context;
    weir_scene *scene = self->routes.scene;
    weir_http *http = await_first_caller(self);
    while (http && !self->stopping) {
        weir_time deadline = weir_http_serve(http);
        int fds[] = {weir_http_fd(http), self->stop_bell};
        if (scene->type->turn)
            scene->type->turn(scene, fds, deadline);
        else
            sleep_on(fds, deadline);
    }
    weir_http_destroy(&http);
    return NULL;
}

/* Off loopback, users will reach for the machine's own name. */
static weir_gate widen(weir_arena *arena, const weir_gate *given)
{
    weir_gate gate = {.token = given->token};
    for (size_t i = 0; i < given->names.count; i++)
        WEIR_PUSH(arena, gate.names, given->names.items[i]);
    char own[HOST_NAME_MAX + 1] = "";
    if (gate.token && gethostname(own, sizeof own - 1) == 0)
        WEIR_PUSH(arena, gate.names, weir_arena_string(arena, own));
    return gate;
}

weir_console *weir_console_open(const weir_console_setup *setup, weir_error *err)
{
    WEIR_ASSERT(setup->gate.token || weir_address_is_loopback(setup->address));
    int64_t port = setup->port;
    int listener = weir_address_listen(setup->address, &port, err);
    if (listener < 0)
        return NULL;
    weir_console *self = weir_alloc(sizeof *self);
    weir_arena *arena = self->arena = weir_arena_new();
    self->port = port;
    self->listener = listener;
    self->stop_bell = weir_bell_new();
    /* A browser keeps one set of cookies for all the ports of a machine. */
    self->routes = (weir_routes){.gate = widen(arena, &setup->gate),
                                 .host = setup->host,
                                 .cookie_name = weir_arena_format(arena, "weir%" PRId64, port)};
    if (setup->gate.token)
        self->routes.cookie = weir_arena_format(arena, "%s=%s; Path=/; HttpOnly; SameSite=Strict",
                                                self->routes.cookie_name, setup->gate.token);
    return self;
}

void weir_console_start(weir_console *self, weir_scene *scene)
{
    self->routes.scene = scene;
    self->thread = weir_thread_start(serve, self);
}

void weir_console_destroy(weir_console **self_p)
{
    weir_console *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    self->stopping = true;
    weir_bell_ring(self->stop_bell);
    if (self->routes.scene)
        pthread_join(self->thread, NULL);
    if (self->listener >= 0)
        close(self->listener);
    close(self->stop_bell);
    weir_rates_free(&self->routes.rates);
    weir_arena_destroy(&self->arena);
    free(self);
}

int64_t weir_console_port(const weir_console *self)
{
    return self->port;
}

const char *weir_console_link(weir_arena *arena, const char *address, int64_t port,
                              const char *token)
{
    return weir_arena_format(arena, "http://%s/%s%s", weir_endpoint_name(arena, address, port),
                             token ? "#token=" : "", token ? token : "");
}
