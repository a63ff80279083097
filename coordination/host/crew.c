#include "coordination/host/crew.h"

#include <inttypes.h>
#include <signal.h>

#include "coordination/quorum/member.h"
#include "core/time.h"

const char *weir_worker_name(weir_arena *arena, const char *host, size_t index)
{
    return weir_arena_format(arena, "%s.%zu", host, index + 1);
}

static const char *role_of(size_t slot)
{
    return slot == WEIR_SLOT_MANAGER ? "manager"
           : slot == WEIR_SLOT_ETCD  ? "etcd"
           : slot == WEIR_SLOT_STORE ? "store"
                                     : "worker";
}

static const char *name_of(const weir_crew *self, weir_arena *arena, size_t slot)
{
    const char *host = self->settings->host;
    return slot >= WEIR_SLOT_WORKERS ? weir_worker_name(arena, host, slot - WEIR_SLOT_WORKERS)
                                     : host;
}

/* Runs this very program, even if its file has been replaced since. */
static weir_launch own_launch(const weir_crew *self, weir_arena *arena, size_t slot)
{
    weir_settings settings = *self->settings;
    settings.roster_fd = weir_roster_descriptor(self->roster);
    if (self->report_fds && slot >= WEIR_SLOT_WORKERS)
        settings.report_fd = self->report_fds[slot - WEIR_SLOT_WORKERS];
    weir_launch launch = {
        .program = "/proc/self/exe",
        .output_fd = self->output_fd,
        .kept_fds = {settings.roster_fd, settings.event_fd, settings.etcd_output_fd,
                     settings.report_fd},
    };
    const char *words[] = {"weir", WEIR_INTERNAL_COMMAND, role_of(slot),
                           name_of(self, arena, slot)};
    for (size_t i = 0; i < WEIR_LENGTH(words); i++)
        WEIR_PUSH(arena, launch.arguments, words[i]);
    WEIR_PUSH(arena, launch.variables, weir_settings_export(&settings, arena));
    return launch;
}

static void start(const weir_crew *self, size_t slot)
{
    const weir_settings *settings = self->settings;
    weir_arena *arena = weir_arena_new();
    weir_launch launch;
    if (slot == WEIR_SLOT_ETCD && weir_settings_temporary(settings)) {
        /* It has no cluster to join first. */
        launch = weir_member_launch(settings, arena, &settings->founders, false);
        launch.kept_fds[0] = self->etcd_held_fd;
    } else {
        launch = own_launch(self, arena, slot);
    }
    if (slot == WEIR_SLOT_ETCD)
        launch.hidden = "ETCD_"; /* etcd reads its flags from there too. */

    cpu_set_t all, share;
    weir_error ignored; /* The configuration has been checked. */
    if (slot >= WEIR_SLOT_WORKERS && settings->cpus &&
        weir_cpus_parse(settings->cpus, &all, &ignored)) {
        share = weir_cpus_share(&all, slot - WEIR_SLOT_WORKERS, (size_t)settings->workers);
        launch.cpus = &share;
    }
    weir_roster_start(self->roster, slot, &launch);
    weir_arena_destroy(&arena);
}

static void tell(const weir_crew *self, size_t slot, const char *kind, const char *what)
{
    weir_arena *arena = weir_arena_new();
    const char *subject = slot >= WEIR_SLOT_WORKERS
                              ? weir_arena_format(arena, "worker %s", name_of(self, arena, slot))
                              : role_of(slot);
    weir_event event = {kind, subject, weir_arena_format(arena, "%s %s", subject, what), true};
    self->listener.take(self->listener.context, &event);
    weir_arena_destroy(&arena);
}

static void note_end(const weir_crew *self, size_t slot, weir_error *how, weir_time now)
{
    const weir_restart_policy *policy = &self->settings->restart;
    weir_supervision *supervision = &weir_roster_slot(self->roster, slot)->supervision;
    if (weir_supervision_step(supervision, policy, WEIR_SUPERVISION_ENDED, now) !=
        WEIR_SUPERVISION_GIVE_UP) {
        weir_fail(how, "%s; restarting it in %s", how->message,
                  weir_duration_name(supervision->due - now).text);
        tell(self, slot, "restart", how->message);
        return;
    }
    if (policy->enabled)
        weir_fail(how, "%s; giving up after %" PRId64 " restarts in a row", how->message,
                  policy->retries);
    else if (!weir_settings_temporary(self->settings))
        weir_fail(how, "%s; giving up, since restart is turned off", how->message);
    tell(self, slot, "give-up", how->message);
}

weir_time weir_crew_tend(const weir_crew *self, size_t number, bool wanted, weir_time now)
{
    const weir_restart_policy *policy = &self->settings->restart;
    weir_slot *slot = weir_roster_slot(self->roster, number);
    weir_supervision *supervision = &slot->supervision;
    if (atomic_exchange(&slot->pulse, false))
        weir_supervision_step(supervision, policy, WEIR_SUPERVISION_PULSE, now);

    weir_error how;
    bool ended = weir_slot_take_end(slot, &how);
    if (!wanted && !slot->pid) {
        *supervision = (weir_supervision){0};
        return WEIR_TIME_MAX;
    }
    bool expected =
        supervision->state != WEIR_PROCESS_WAITING && supervision->state != WEIR_PROCESS_GIVEN_UP;
    if (!ended && expected && !slot->pid) {
        weir_fail(&how, "was lost along with the manager"); /* It died between two steps. */
        ended = true;
    }
    if (ended)
        note_end(self, number, &how, now);

    switch (weir_supervision_step(supervision, policy, WEIR_SUPERVISION_TICK, now)) {
    case WEIR_SUPERVISION_START:
        start(self, number);
        break;
    case WEIR_SUPERVISION_KILL:
        weir_slot_signal(slot, SIGKILL);
        weir_fail(&how, "has not answered for %s; killing it",
                  weir_duration_name(policy->hung_ns).text);
        tell(self, number, "hung", how.message);
        break;
    default:
        break;
    }
    return WEIR_MIN(supervision->due, weir_next_pulse(policy, now));
}
