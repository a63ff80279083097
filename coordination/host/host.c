#include "coordination/host/host.h"

#include "coordination/host/broker.h"
#include "coordination/host/chronicle.h"
#include "coordination/host/events.h"
#include "coordination/host/manager.h"
#include "coordination/host/warden.h"
#include "coordination/leader/bulletin.h"
#include "coordination/quorum/steward.h"
#include "core/system.h"
#include "core/time.h"

typedef struct {
    const weir_settings *settings;
    weir_manager *manager;
    weir_broker *broker;
    weir_steward *steward; /* NULL if etcd is someone else's */
    weir_bulletin bulletin;
    weir_chronicle chronicle;
    weir_guest guest;
    uint64_t changes;
} office;

static void tell(void *context, const weir_event *event)
{
    office *self = context;
    weir_listener keeper = weir_event_sender(self->settings);
    keeper.take(keeper.context, event);
    weir_chronicle_add(&self->chronicle, event);
}

/* The keeper has told of it, but cannot reach etcd. */
static void note_own_restart(office *self, const weir_slot *slot)
{
    if (slot->supervision.starts > 1)
        weir_chronicle_add(&self->chronicle,
                           &(weir_event){"restart", "manager", "manager has been restarted", true});
}

static void follow(office *self)
{
    if (self->changes == weir_manager_changes(self->manager))
        return;
    self->changes = weir_manager_changes(self->manager);
    const weir_registry *registry = weir_session_registry(weir_manager_session(self->manager));
    bool leading = weir_manager_leads(self->manager);
    weir_bulletin_follow(&self->bulletin, registry, leading, (weir_listener){tell, self});
    if (self->steward)
        weir_steward_follow(self->steward, registry, leading);
}

static void manage(office *self, weir_slot *slot, int stop_fd)
{
    weir_transport *transport = weir_broker_transport(self->broker);
    struct pollfd fds[WEIR_MANAGER_FDS + 3] = {
        {.fd = stop_fd, .events = POLLIN}, {.fd = weir_transport_fd(transport), .events = POLLIN}};
    weir_manager_fds(self->manager, fds + 2);
    struct pollfd *guest = &fds[WEIR_MANAGER_FDS + 2];
    *guest = (struct pollfd){.fd = self->guest.fd, .events = POLLIN};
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
            weir_chronicle_write(&self->chronicle, weir_manager_session(self->manager));
        }
        if (guest->revents)
            self->guest.attend(self->guest.context, weir_manager_session(self->manager));
        if (weir_manager_stopped(self->manager))
            return;
        weir_transport_poll(transport, now);
        weir_time deadline = weir_transport_deadline_ns(transport);
        weir_sleep(fds, WEIR_LENGTH(fds), WEIR_MIN(due, deadline));
    }
}

bool weir_host_manage(const weir_settings *settings, weir_roster *roster, int stop_fd,
                      weir_guest guest, weir_error *err)
{
    office self = {.settings = settings, .chronicle.host = settings->host, .guest = guest};
    self.manager = weir_manager_new(
        &(weir_crew){.settings = settings, .roster = roster, .listener = {tell, &self}});
    self.broker =
        weir_broker_new(settings, weir_session_registry(weir_manager_session(self.manager)), err);
    if (!self.broker) {
        weir_manager_destroy(&self.manager);
        return false;
    }
    if (settings->etcd.managed)
        self.steward = weir_steward_new(settings, weir_roster_slot(roster, WEIR_SLOT_ETCD));
    note_own_restart(&self, weir_roster_slot(roster, WEIR_SLOT_MANAGER));
    manage(&self, weir_roster_slot(roster, WEIR_SLOT_MANAGER), stop_fd);
    weir_steward_destroy(&self.steward);
    weir_broker_destroy(&self.broker);
    weir_bulletin_free(&self.bulletin);
    weir_chronicle_free(&self.chronicle);
    weir_manager_resign(&self.manager);
    return true;
}

bool weir_host_store(const weir_settings *settings, weir_roster *roster, int stop_fd,
                     weir_error *err)
{
    struct pollfd fds[WEIR_WARDEN_FDS + 2] = {{stop_fd, POLLIN, 0},
                                              {weir_roster_wake_fd(roster), POLLIN, 0}};
    weir_warden *warden = weir_warden_new(settings, err);
    bool ok = warden != NULL;
    while (ok && !fds[0].revents) {
        weir_roster_slot(roster, WEIR_SLOT_STORE)->pulse = true;
        if (fds[1].revents && weir_roster_reap(roster)) /* The manager says that a host is lost. */
            weir_warden_doubt(warden);
        bool moved = false;
        ok = weir_warden_move(warden, &moved, err);
        weir_time due = weir_warden_wait(warden, fds + 2);
        weir_time pulse = weir_next_pulse(&settings->restart, weir_steady_time());
        weir_sleep(fds, WEIR_LENGTH(fds), moved ? 0 : WEIR_MIN(due, pulse));
    }
    weir_warden_destroy(&warden);
    return ok;
}
