#include "cli/console/host_console.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/cluster/survey.h"
#include "cli/console/console.h"
#include "cli/console/databases.h"
#include "cli/console/overview.h"
#include "cli/console/rejects.h"
#include "cli/console/token.h"
#include "cli/console/watches.h"
#include "coordination/config/address.h"
#include "coordination/thread.h"
#include "core/log.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time_text.h"

#define FRESH (250 * WEIR_MILLISECOND)
#define MANAGER_PATIENCE WEIR_SECOND
enum { REJECT_INQUIRIES = 8 };

/* What the manager knew at one moment. */
typedef struct {
    weir_registry *registry;
    bool connected; /* to etcd */
} glimpse;

struct weir_host_console {
    weir_scene scene;
    const weir_settings *settings;
    weir_arena *arena;
    weir_console *console;

    /* The registry is the manager's, so the console rings for a copy, and only when it is asked. */
    int wanted_bell, ready_bell;
    pthread_mutex_t mutex;
    glimpse offered; /* under the mutex; it has no registry once it is taken */

    /* The rest belongs to the console's thread. */
    glimpse seen;
    bool unanswered;
    weir_time fresh_until; /* a steady time */
    weir_watches *watches;
    weir_inquiry databases;
    struct {
        char *group;
        weir_inquiry inquiry;
    } rejects[REJECT_INQUIRIES];
    size_t next_rejects;
};

static void attend(void *context, weir_session *session)
{
    weir_host_console *self = context;
    weir_bell_silence(self->wanted_bell);
    bool connected = weir_session_connected(session, &(weir_error){0});
    glimpse now = {weir_registry_copy(weir_session_registry(session)), connected};
    pthread_mutex_lock(&self->mutex);
    weir_registry_destroy(&self->offered.registry);
    self->offered = now;
    pthread_mutex_unlock(&self->mutex);
    weir_bell_ring(self->ready_bell);
}

static const weir_registry *look(weir_host_console *self)
{
    if (weir_steady_time() < self->fresh_until)
        return self->seen.registry;
    weir_bell_silence(self->ready_bell);
    weir_bell_ring(self->wanted_bell);
    weir_sleep(&(struct pollfd){self->ready_bell, POLLIN, 0}, 1,
               weir_steady_time() + MANAGER_PATIENCE);
    self->unanswered = !weir_bell_silence(self->ready_bell);
    pthread_mutex_lock(&self->mutex);
    if (self->offered.registry) {
        weir_registry_destroy(&self->seen.registry);
        self->seen = self->offered;
        self->offered.registry = NULL;
    }
    pthread_mutex_unlock(&self->mutex);
    self->fresh_until = weir_steady_time() + FRESH;
    return self->seen.registry;
}

/* Why what it has seen may be out of date, or NULL. */
static const char *staleness(const weir_host_console *self)
{
    if (self->unanswered)
        return "its manager does not answer";
    if (!weir_registry_loaded(self->seen.registry))
        return "it has not reached etcd yet";
    return self->seen.connected ? NULL : "it cannot reach a quorum of etcd";
}

static const char *ailment(weir_scene *scene)
{
    weir_host_console *self = (weir_host_console *)scene;
    const json_t *own = weir_registry_find(look(self), WEIR_KEY_HOSTS, self->settings->host).value;
    if (staleness(self))
        return staleness(self);
    if (!own)
        return "the cluster counts it as down";
    return weir_host_has_given_up(own)
               ? "one of its processes has failed, and is no longer restarted"
               : NULL;
}

static json_t *overview(weir_scene *scene)
{
    weir_host_console *self = (weir_host_console *)scene;
    const weir_registry *registry = look(self);
    weir_time now = weir_wall_time();
    json_t *all = weir_overview_of_cluster(registry, now);
    json_object_update_new(all,
                           json_pack("{ss ss ss ss ss?}", "mode", "cluster", "name",
                                     self->settings->etcd.cluster, "host", self->settings->host,
                                     "now", weir_time_name(now).text, "stale", staleness(self)));
    return all;
}

static bool rows(weir_scene *scene, const char *stream, weir_rows_wish wish, weir_buffer *out,
                 weir_error *err)
{
    weir_host_console *self = (weir_host_console *)scene;
    weir_deployment group;
    const json_t *log = weir_log_group(look(self), stream, &group)
                            ? weir_deployment_log(group.wanted.value, strchr(stream, '.') + 1)
                            : NULL;
    if (!log || json_object_get(log, "declaration"))
        return weir_fail(err, "there is no query %s", weir_quote(weir_text_of(stream)).text);
    char *name = weir_format("%s.%s", group.name, weir_json_text(log, "stream"));
    weir_watched watched = {name, weir_json_number(log, "incarnation"),
                            !group.stopped && !group.outcome.value};
    weir_rows_write(weir_watches_ask(self->watches, watched), wish, out);
    free(name);
    return true;
}

static weir_inquiry *inquiry_for(weir_host_console *self, const char *group)
{
    for (size_t i = 0; i < REJECT_INQUIRIES; i++)
        if (self->rejects[i].group && strcmp(self->rejects[i].group, group) == 0)
            return &self->rejects[i].inquiry;
    size_t oldest = self->next_rejects++ % REJECT_INQUIRIES;
    weir_inquiry_clear(&self->rejects[oldest].inquiry);
    free(self->rejects[oldest].group);
    self->rejects[oldest].group = weir_strdup(group);
    return &self->rejects[oldest].inquiry;
}

static json_t *rejects(weir_scene *scene, const char *name, weir_error *err)
{
    weir_host_console *self = (weir_host_console *)scene;
    const weir_registry *registry = look(self);
    weir_deployment group;
    if (!weir_deployment_search(registry, name, &group, err))
        return NULL;
    weir_inquiry *inquiry = inquiry_for(self, group.name);
    if (weir_inquiry_is_due(inquiry))
        weir_inquiry_start(inquiry, weir_rejects_question(self->settings, registry, &group));
    return weir_inquiry_answer(inquiry, json_pack("{s[] s[]}", "rejects", "errors"));
}

static json_t *replication(weir_scene *scene)
{
    weir_host_console *self = (weir_host_console *)scene;
    return weir_databases_of_cluster(&self->databases, look(self), self->settings->library_folder);
}

static void turn(weir_scene *scene, const int fds[2], weir_time deadline)
{
    weir_watches_turn(((weir_host_console *)scene)->watches, fds, deadline);
}

static bool open_port(weir_host_console *self, weir_error *err)
{
    const weir_settings *settings = self->settings;
    weir_console_setup setup = {.host = settings->host,
                                .address = settings->console.address ? settings->console.address
                                                                     : settings->address,
                                .port = settings->port + WEIR_PORT_CONSOLE,
                                .gate.names = settings->console.names};
    if (!weir_address_is_loopback(setup.address) &&
        !(setup.gate.token = weir_token_load(self->arena, settings->etcd.keys_folder, err)))
        return false;
    return (self->console = weir_console_open(&setup, err)) != NULL;
}

weir_host_console *weir_host_console_new(const weir_settings *settings)
{
    static const weir_scene_type type = {overview, rows, rejects, replication, ailment, turn};
    if (!settings->console.enabled)
        return NULL;
    weir_host_console *self = weir_alloc(sizeof *self);
    *self = (weir_host_console){.scene = {&type},
                                .settings = settings,
                                .arena = weir_arena_new(),
                                .wanted_bell = weir_bell_new(),
                                .ready_bell = weir_bell_new(),
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .seen.registry = weir_registry_new(),
                                .watches = weir_watches_new(settings)};
    weir_error err;
    if (open_port(self, &err)) {
        weir_console_start(self->console, &self->scene);
        return self;
    }
    weir_error_prefix(&err, "host %s has no console, /metrics or /health", settings->host);
    weir_log_error(WEIR_LOG_WARNING, &err);
    weir_host_console_destroy(&self);
    return NULL;
}

void weir_host_console_destroy(weir_host_console **self_p)
{
    weir_host_console *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_console_destroy(&self->console);
    weir_watches_destroy(&self->watches);
    weir_inquiry_clear(&self->databases);
    for (size_t i = 0; i < REJECT_INQUIRIES; i++) {
        weir_inquiry_clear(&self->rejects[i].inquiry);
        free(self->rejects[i].group);
    }
    weir_registry_destroy(&self->offered.registry);
    weir_registry_destroy(&self->seen.registry);
    close(self->wanted_bell);
    close(self->ready_bell);
    weir_arena_destroy(&self->arena);
    free(self);
}

weir_guest weir_host_console_guest(weir_host_console *self)
{
    return (weir_guest){self ? self->wanted_bell : -1, attend, self};
}
