#include "coordination/host.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/store.h"
#include "coordination/broker.h"
#include "coordination/bulletin.h"
#include "coordination/deployment.h"
#include "coordination/events.h"
#include "coordination/manager.h"
#include "coordination/steward.h"
#include "core/system.h"
#include "core/time.h"

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

typedef struct {
    const weir_settings *settings;
    weir_manager *manager;
    weir_broker *broker;
    weir_steward *steward; /* NULL if etcd is someone else's */
    weir_bulletin bulletin;
    uint64_t changes;
} office;

static void follow(office *self)
{
    if (self->changes == weir_manager_changes(self->manager))
        return;
    self->changes = weir_manager_changes(self->manager);
    const weir_registry *registry = weir_session_registry(weir_manager_session(self->manager));
    bool leading = weir_manager_leads(self->manager);
    weir_bulletin_follow(&self->bulletin, registry, leading, weir_event_sender(self->settings));
    if (self->steward)
        weir_steward_follow(self->steward, registry, leading);
}

static void manage(office *self, weir_slot *slot, int stop_fd)
{
    weir_transport *transport = weir_broker_transport(self->broker);
    struct pollfd fds[WEIR_MANAGER_FDS + 2] = {
        {.fd = stop_fd, .events = POLLIN}, {.fd = weir_transport_fd(transport), .events = POLLIN}};
    weir_manager_fds(self->manager, fds + 2);
    for (weir_time due = 0;;) {
        weir_time now = weir_steady_time();
        slot->pulse = true;
        if (fds[0].revents) {
            weir_manager_stop(self->manager, now);
            fds[0] = (struct pollfd){.fd = -1};
            due = now;
        }
        /* A relayed stream wakes us far more often than the manager needs. */
        if (now >= due || fds[2].revents || fds[3].revents) {
            due = weir_manager_step(self->manager, now);
            due = WEIR_MIN(due, weir_next_pulse(&self->settings->restart, now));
            follow(self);
        }
        if (weir_manager_stopped(self->manager))
            return;
        weir_transport_poll(transport, now);
        weir_time deadline = weir_transport_deadline_ns(transport);
        weir_sleep(fds, WEIR_LENGTH(fds), WEIR_MIN(due, deadline));
    }
}

bool weir_host_manage(const weir_settings *settings, weir_roster *roster, int stop_fd,
                      weir_error *err)
{
    weir_crew crew = {
        .settings = settings, .roster = roster, .listener = weir_event_sender(settings)};
    office self = {.settings = settings, .manager = weir_manager_new(&crew)};
    self.broker =
        weir_broker_new(settings, weir_session_registry(weir_manager_session(self.manager)), err);
    if (!self.broker) {
        weir_manager_destroy(&self.manager);
        return false;
    }
    if (settings->etcd.managed)
        self.steward = weir_steward_new(settings, weir_roster_slot(roster, WEIR_SLOT_ETCD));
    manage(&self, weir_roster_slot(roster, WEIR_SLOT_MANAGER), stop_fd);
    weir_steward_destroy(&self.steward);
    weir_broker_destroy(&self.broker);
    weir_bulletin_free(&self.bulletin);
    weir_manager_resign(&self.manager);
    return true;
}

typedef struct {
    const weir_registry *registry;
    const char *host;
} store_view;

/* A writer whose epoch is later than what we know of the holder may have been sent back to us. */
static bool has_moved_away(const store_view *view, const weir_greeting *log)
{
    weir_deployment group;
    if (!log->epoch || !weir_log_group(view->registry, log->stream, &group))
        return false;
    weir_record held = weir_registry_find(view->registry, WEIR_KEY_LOGS, group.name);
    return log->epoch < (uint64_t)held.revision && !weir_json_is(held.value, "host", view->host);
}

/* A worker may have heard of a new log before we have. Incarnations only grow, so we judge only
 * those that had been given out as of our copy of the registry. */
static bool is_wanted(void *context, const weir_greeting *log)
{
    const store_view *view = context;
    const json_t *given = weir_registry_find(view->registry, WEIR_KEY_INCARNATION, "").value;
    return log->incarnation > (uint64_t)weir_json_number(given, "last") ||
           (log->incarnation == (uint64_t)weir_log_incarnation(view->registry, log->stream) &&
            !has_moved_away(view, log));
}

bool weir_host_store(const weir_settings *settings, weir_roster *roster, int stop_fd,
                     weir_error *err)
{
    char *folder = weir_format("%s/" WEIR_STORE_FOLDER, settings->folder);
    weir_transport *transport = weir_settings_listen(settings, WEIR_PORT_STORE, err);
    weir_store *store =
        transport ? weir_store_open(transport, &(weir_store_options){.folder = folder}, err) : NULL;
    weir_session *session =
        weir_session_new(&settings->etcd, WEIR_KEY_WORK, weir_settings_long_lease_ns(settings));
    bool ok = store != NULL;
    while (ok && !is_readable(stop_fd)) {
        weir_roster_slot(roster, WEIR_SLOT_STORE)->pulse = true;
        if (weir_session_update(session))
            weir_store_prune(store, is_wanted,
                             &(store_view){weir_session_registry(session), settings->host});
        ok = weir_store_turn(store, weir_next_pulse(&settings->restart, weir_steady_time()),
                             stop_fd, err);
    }
    weir_session_destroy(&session);
    weir_store_destroy(&store);
    weir_transport_destroy(&transport);
    free(folder);
    return ok;
}
