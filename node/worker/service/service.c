#include "node/worker/service/service.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coordination/host/crew.h"
#include "core/system.h"
#include "core/time.h"
#include "node/worker/report_pipe.h"
#include "node/worker/service/part.h"

struct weir_service {
    weir_pump pump;
    weir_arena *arena;
    weir_part_home home;
    weir_roster *roster;
    weir_slot *slot;
    weir_boot boot;
    weir_transport *transport;
    weir_loop *loop;
    weir_report_pipe reports;
    WEIR_LIST(weir_part *) parts;
    bool stopped;
};

/* An earlier run of this worker may have had the placement, and its state has gone with it. */
static bool is_ours(const weir_service *self, const weir_deployment *group)
{
    const json_t *workers = json_object_get(group->placement.value, "workers");
    return group->epoch && weir_json_is(workers, self->home.name, self->boot.text);
}

static void end_old_parts(weir_service *self, const weir_registry *registry)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->parts.count; i++) {
        weir_part *part = self->parts.items[i];
        weir_deployment group = weir_deployment_find(registry, weir_part_group(part));
        if (is_ours(self, &group) && group.wanted.revision == weir_part_revision(part) &&
            !weir_part_is_spent(part)) {
            self->parts.items[kept++] = part;
            continue;
        }
        weir_part_stop(part);
        weir_part_destroy(&part);
    }
    self->parts.count = kept;
}

static weir_part *part_for(weir_service *self, const weir_deployment *group)
{
    for (size_t i = 0; i < self->parts.count; i++)
        if (strcmp(weir_part_group(self->parts.items[i]), group->name) == 0)
            return self->parts.items[i];
    weir_part *part = weir_part_new(&self->home, group);
    WEIR_PUSH(self->arena, self->parts, part);
    return part;
}

static void follow(weir_service *self)
{
    const weir_registry *registry = weir_session_registry(self->home.session);
    end_old_parts(self, registry);
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        weir_deployment group = weir_deployment_find(registry, weir_record_name(&groups.items[i]));
        if (is_ours(self, &group))
            weir_part_follow(part_for(self, &group), &group);
    }
}

/* Returns whether there was news. */
static bool look(weir_service *self)
{
    self->slot->pulse = true;
    if (weir_roster_reap(self->roster)) /* The manager says that a host has been lost. */
        weir_session_doubt(self->home.session);
    bool news = weir_session_update(self->home.session);
    for (size_t i = 0; i < self->parts.count; i++)
        news |= weir_part_is_spent(self->parts.items[i]);
    if (news)
        follow(self);
    return news;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    (void)err;
    weir_service *self = (weir_service *)pump;
    if (!self->stopped)
        *moved |= look(self);
    for (size_t i = 0; i < self->parts.count; i++)
        weir_part_move(self->parts.items[i], moved);
    weir_report_pipe_flush(&self->reports);
    return true;
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    weir_service *self = (weir_service *)pump;
    weir_wait_for(wait, weir_roster_wake_fd(self->roster), POLLIN);
    weir_wait_for(wait, weir_session_fd(self->home.session), POLLIN);
    weir_wait_until(wait, weir_next_pulse(&self->home.settings->restart, weir_steady_time()));
    for (size_t i = 0; i < self->parts.count; i++)
        weir_part_wait(self->parts.items[i], wait);
}

static void stop(weir_pump *pump)
{
    weir_service *self = (weir_service *)pump;
    self->stopped = true;
    for (size_t i = 0; i < self->parts.count; i++)
        weir_part_stop(self->parts.items[i]);
}

static void forward(void *context, const weir_report *report)
{
    weir_report_pipe_add(context, report);
}

weir_service *weir_service_new(const weir_settings *settings, size_t index, weir_roster *roster,
                               weir_error *err)
{
    static const weir_pump_type type = {.move = move, .wait = prepare_wait, .stop = stop};
    weir_service *self = weir_alloc(sizeof *self);
    *self = (weir_service){.pump = {&type},
                           .arena = weir_arena_new(),
                           .roster = roster,
                           .slot = weir_roster_slot(roster, WEIR_SLOT_WORKERS + index),
                           .boot = weir_boot_new(),
                           .loop = weir_loop_new(),
                           .reports.fd = (int)settings->report_fd};
    if (!(self->transport =
              weir_settings_listen(settings, WEIR_PORT_WORKERS + (int64_t)index, err))) {
        weir_service_destroy(&self);
        return NULL;
    }
    self->home =
        (weir_part_home){.name = weir_worker_name(self->arena, settings->host, index),
                         .boot = self->boot.text,
                         .settings = settings,
                         .session = weir_session_new(&settings->etcd, WEIR_KEY_WORK,
                                                     weir_settings_long_lease_ns(settings)),
                         .exchange = weir_exchange_new(self->transport, self->loop),
                         .reporter = {settings->report_fd ? forward : NULL, &self->reports}};
    weir_loop_add(self->loop, &self->pump);
    weir_session_announce(self->home.session, WEIR_KEY_WORKERS, self->home.name,
                          json_pack("{ss si ss ss}", "host", settings->host, "pid", getpid(),
                                    "boot", self->boot.text, "address",
                                    weir_transport_address(self->transport)));
    return self;
}

void weir_service_destroy(weir_service **self_p)
{
    weir_service *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < self->parts.count; i++)
        weir_part_destroy(&self->parts.items[i]);
    weir_loop_destroy(&self->loop);
    weir_transport_destroy(&self->transport);
    weir_session_destroy(&self->home.session);
    weir_buffer_free(&self->reports.pending);
    weir_arena_destroy(&self->arena);
    free(self);
}

weir_loop *weir_service_loop(weir_service *self)
{
    return self->loop;
}
