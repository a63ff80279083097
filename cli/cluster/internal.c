/* cli/cluster/internal.c: `weir internal ROLE NAME`, which is how a host starts each of its
 * processes. The name is there for `ps`; the rest comes through the environment. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/console/host_console.h"
#include "cli/stop.h"
#include "coordination/host/crew.h"
#include "coordination/host/host.h"
#include "coordination/quorum/member.h"
#include "core/log.h"
#include "node/worker/service/service.h"

typedef struct {
    const weir_settings *settings;
    weir_roster *roster;
    size_t slot;
} process;

static bool be_worker(const process *self, weir_error *err)
{
    weir_service *service =
        weir_service_new(self->settings, self->slot - WEIR_SLOT_WORKERS, self->roster, err);
    if (!service)
        return false;
    weir_loop *loop = weir_service_loop(service);
    weir_loop_add(loop, weir_stop_pump());
    bool ok = true;
    while (ok && !weir_stop_requested())
        ok = weir_loop_turn(loop, WEIR_TIME_MAX, err);
    ok = ok && weir_loop_stop(loop, err);
    weir_service_destroy(&service);
    return ok;
}

static bool be_manager(const process *self, weir_error *err)
{
    weir_host_console *console = weir_host_console_new(self->settings);
    bool ok = weir_host_manage(self->settings, self->roster, weir_stop_descriptor(),
                               weir_host_console_guest(console), err);
    weir_host_console_destroy(&console);
    return ok;
}

static bool be_store(const process *self, weir_error *err)
{
    return weir_host_store(self->settings, self->roster, weir_stop_descriptor(), err);
}

static bool be_etcd(const process *self, weir_error *err)
{
    signal(SIGTERM, SIG_DFL); /* It has nothing to put in order. */
    return weir_member_run(self->settings, weir_roster_slot(self->roster, self->slot), err);
}

static const struct {
    const char *name;
    size_t slot;
    bool (*run)(const process *self, weir_error *err);
} roles[] = {
    {"worker", WEIR_SLOT_WORKERS, be_worker},
    {"manager", WEIR_SLOT_MANAGER, be_manager},
    {"store", WEIR_SLOT_STORE, be_store},
    {"etcd", WEIR_SLOT_ETCD, be_etcd},
};

static void prepare(const weir_settings *settings, const char *role, const char *name,
                    weir_arena *arena)
{
    weir_name_process();
    weir_log_use(settings->json_log ? WEIR_LOG_JSON : WEIR_LOG_TEXT);
    weir_log_start(strchr(name, '.') ? name : weir_arena_format(arena, "%s.%s", name, role),
                   weir_settings_temporary(settings) ? WEIR_LOG_ERROR : WEIR_LOG_INFO);
    weir_stop_catch_signals();
    signal(SIGINT, SIG_IGN); /* Ctrl-C is for the keeper. */
}

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    const char *role = call->operands.items[0], *name = call->operands.items[1];
    weir_settings settings;
    if (!weir_settings_import(call->arena, &settings, err))
        return WEIR_EXIT_MISTAKE;
    size_t chosen = 0;
    while (chosen < WEIR_LENGTH(roles) && strcmp(roles[chosen].name, role) != 0)
        chosen++;
    const char *dot = strchr(name, '.');
    size_t index = dot && chosen == 0 ? strtoul(dot + 1, NULL, 10) - 1 : 0;
    if (chosen == WEIR_LENGTH(roles) || index >= WEIR_MOST_WORKERS) {
        weir_fail(err, "a host has no %s \"%s\"", role, name);
        return WEIR_EXIT_MISTAKE;
    }
    process self = {&settings, weir_roster_open((int)settings.roster_fd, err),
                    roles[chosen].slot + index};
    if (!self.roster)
        return WEIR_EXIT_FAILED;
    prepare(&settings, role, name, call->arena);
    bool ok = roles[chosen].run(&self, err);
    /* Its supervisor tells the user. */
    weir_slot *slot = weir_roster_slot(self.roster, self.slot);
    if (!ok)
        snprintf(slot->last_words, sizeof slot->last_words, "%.399s", err->message);
    *err = (weir_error){0};
    weir_roster_destroy(&self.roster);
    return ok ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

const weir_command weir_command_internal = {
    .name = WEIR_INTERNAL_COMMAND,
    .operands = "ROLE NAME",
    .least_operands = 2,
    .most_operands = 2,
    .run = run,
};
