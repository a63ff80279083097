#include "node/worker/part.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/system.h"
#include "core/time_text.h"
#include "node/worker/ledger.h"
#include "node/worker/provision.h"
#include "node/worker/rejects_file.h"
#include "node/worker/share.h"

/* Each report is a write to etcd. */
#define REPORT_PERIOD (500 * WEIR_MILLISECOND)
enum { MOST_FAULTS_LOGGED = 20 };

struct weir_part {
    const weir_part_home *home;
    weir_arena *arena;
    const char *name, *key; /* the group's, and GROUP/WORKER */
    int64_t epoch;
    weir_spec spec;
    weir_group *group;
    weir_loop *loop; /* NULL once it has failed */
    weir_share *share;
    weir_ledger ledger;
    FILE *rejects; /* NULL in a temporary cluster, whose reports go to its user */
    bool finished, stopped;
    bool stirred; /* since the last report */
    uint64_t faults;
    weir_time report_at;
    json_t *reported;
};

json_t *weir_part_describe(const weir_group *group)
{
    weir_buffer spec = {0};
    weir_spec_encode(group->spec, &spec);
    json_t *record = json_pack("{so so}", "spec", weir_json_base64(spec.bytes, spec.size), "stages",
                               weir_deployment_stages(weir_plan_topology(group->plan)));
    weir_buffer_free(&spec);
    return record;
}

static bool read_spec(weir_arena *arena, const json_t *record, weir_spec *out, weir_error *err)
{
    weir_text bytes;
    if (!weir_json_read_base64(arena, json_object_get(record, "spec"), &bytes))
        return weir_fail(err, "the group's record in etcd is damaged");
    return weir_spec_decode(arena, bytes, out, err);
}

static void report(weir_part *self, const weir_error *failure)
{
    json_t *news = json_pack("{sI sb}", "epoch", self->epoch, "finished", self->finished);
    if (failure)
        json_object_set_new(news, "error", weir_json_error(failure));
    if (self->share) {
        weir_buffer waiting = {0};
        weir_loop_waiting_for(self->loop, &waiting);
        json_object_set_new(news, "instances",
                            weir_ledger_instances(&self->ledger, weir_buffer_string(&waiting)));
        json_object_set_new(news, "inputs", weir_ledger_inputs(&self->ledger));
        weir_buffer_free(&waiting);
    }
    if (!json_equal(news, self->reported))
        weir_session_record(self->home->session, WEIR_KEY_REPORTS, self->key, json_incref(news));
    json_decref(self->reported);
    self->reported = news;
    self->stirred = false;
    self->report_at = weir_steady_time() + REPORT_PERIOD;
}

/* What was finished before the failure still goes out. */
static void fail(weir_part *self, const weir_error *failure)
{
    weir_log(WEIR_LOG_INFO, "group %s failed here: %s", self->name, failure->message);
    weir_part_stop(self);
    report(self, failure);
    weir_loop_destroy(&self->loop);
}

static void keep_reject(weir_part *self, const weir_report *reject)
{
    const weir_input *input = &weir_plan_inputs(self->group->plan, &(size_t){0})[reject->id];
    const weir_strings *uris = &self->group->uris[reject->id];
    const char *source =
        (size_t)reject->partition < uris->count ? uris->items[reject->partition] : input->name;
    weir_buffer line = {0};
    weir_reject_to_json(reject, input->name, source, &line);
    fwrite(line.bytes, 1, line.size, self->rejects);
    weir_buffer_free(&line);
}

static void log_fault(weir_part *self, const weir_report *fault)
{
    if (self->faults++ < MOST_FAULTS_LOGGED)
        weir_log(WEIR_LOG_WARNING, "group %s, query %s, at %s: %s; the value is NULL%s", self->name,
                 fault->query, weir_time_name(fault->time).text, fault->what,
                 self->faults == MOST_FAULTS_LOGGED ? "; no more of these are logged" : "");
}

static void take_report(void *context, const weir_report *news)
{
    weir_part *self = context;
    weir_ledger_note(&self->ledger, news);
    self->stirred = true;
    if (self->home->reporter.take)
        weir_report_send(&self->home->reporter, *news);
    else if (news->kind == WEIR_REPORT_REJECT)
        keep_reject(self, news);
    else if (news->kind == WEIR_REPORT_FAULT)
        log_fault(self, news);
    else if (news->kind == WEIR_REPORT_TALLY)
        weir_log(WEIR_LOG_INFO, "group %s, query %s: %" PRId64 " %s", self->name, news->query,
                 news->count, news->what);
}

static bool add_instance(weir_part *self, size_t stage, size_t index, weir_error *err)
{
    weir_resident resident = {stage, index, weir_share_add(self->share, stage, index, err), NULL};
    if (!resident.instance)
        return false;
    /* All of a group's instances start again together, so each epoch is a new incarnation. */
    weir_post post = {self->name, (uint64_t)self->epoch,     (uint64_t)self->epoch,       stage,
                      index,      self->spec.library_folder, weir_share_host(self->share)};
    resident.harness =
        weir_harness_new(self->home->exchange, self->loop, &post,
                         weir_plan_topology(self->group->plan), resident.instance, err);
    if (!resident.harness)
        return false;
    WEIR_PUSH(self->arena, self->ledger.residents, resident);
    return true;
}

static bool plan(weir_part *self, const weir_deployment *deployment, weir_error *err)
{
    const weir_settings *settings = self->home->settings;
    if (settings->only_group &&
        strcmp(settings->only_group, weir_json_digest(self->arena, deployment->wanted.value)) != 0)
        return weir_fail(err, "something else has changed the job in the temporary cluster's etcd");
    if (!read_spec(self->arena, deployment->wanted.value, &self->spec, err) ||
        !weir_provision_tables(self->arena, settings, deployment, &self->spec, err))
        return false;
    if (settings->library_folder) {
        self->spec.library_folder = settings->library_folder;
        self->spec.confine_libraries = true;
    }
    if (!(self->group = weir_group_new(&self->spec, err)) || !weir_group_stage(self->group, err))
        return false;
    const weir_topology *topology = weir_plan_topology(self->group->plan);
    const json_t *stages = json_object_get(deployment->placement.value, "stages");
    bool agreed = json_array_size(stages) == topology->stage_count;
    for (size_t i = 0; agreed && i < topology->stage_count; i++)
        agreed = json_array_size(json_array_get(stages, i)) == topology->stages[i].instance_count;
    if (agreed)
        return true;
    weir_fail(err, "worker %s plans this group differently from the command that deployed it",
              self->home->name);
    return weir_error_hint(err, "run the same version of weir on every host");
}

static bool start(weir_part *self, const weir_deployment *deployment, weir_error *err)
{
    const weir_part_home *home = self->home;
    if (!plan(self, deployment, err) ||
        !weir_provision_check_repeat(home->settings, deployment, self->group, err) ||
        !weir_provision_outputs(self->arena, deployment, home->name, err))
        return false;
    if (!home->reporter.take && !(self->rejects = weir_provision_rejects(
                                      self->arena, home->settings, self->name, home->name, err)))
        return false;
    self->ledger = (weir_ledger){.group = self->group, .arena = self->arena};
    self->share = weir_share_new(self->group, self->loop, (weir_reporter){take_report, self});
    weir_share_connect(self->share, weir_exchange_transport(home->exchange), (uint64_t)self->epoch);
    const weir_topology *topology = weir_plan_topology(self->group->plan);
    for (size_t stage = 0; stage < topology->stage_count; stage++)
        for (size_t index = 0; index < topology->stages[stage].instance_count; index++)
            if (strcmp(weir_deployment_worker(deployment, stage, index), self->home->name) == 0 &&
                !add_instance(self, stage, index, err))
                return false;
    return true;
}

static const char *own_address(const weir_part *self)
{
    return weir_transport_address(weir_exchange_transport(self->home->exchange));
}

weir_part *weir_part_new(const weir_part_home *home, const weir_deployment *deployment)
{
    weir_part *self = weir_alloc(sizeof *self);
    self->home = home;
    self->arena = weir_arena_new();
    self->name = weir_arena_format(self->arena, "%s", deployment->name);
    self->key = weir_arena_format(self->arena, "%s/%s", self->name, home->name);
    self->epoch = deployment->epoch;
    self->loop = weir_loop_new();
    self->stirred = true;
    weir_error err;
    if (!start(self, deployment, &err)) {
        fail(self, &err);
        return self;
    }
    weir_log(WEIR_LOG_INFO, "runs %zu of the instances of group %s, in epoch %" PRId64,
             self->ledger.residents.count, self->name, self->epoch);
    weir_session_announce(
        home->session, WEIR_KEY_STREAMS, self->key,
        json_pack("{sI ss ss ss so}", "epoch", self->epoch, "boot", home->boot, "host",
                  home->settings->host, "address",
                  weir_settings_reach(home->settings, self->arena, own_address(self)), "streams",
                  weir_ledger_streams(&self->ledger)));
    return self;
}

void weir_part_destroy(weir_part **self_p)
{
    weir_part *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_session_announce(self->home->session, WEIR_KEY_STREAMS, self->key, NULL);
    weir_loop_destroy(&self->loop);
    if (self->rejects)
        fclose(self->rejects);
    weir_group_destroy(&self->group);
    json_decref(self->reported);
    weir_arena_destroy(&self->arena);
    free(self);
}

const char *weir_part_group(const weir_part *self)
{
    return self->name;
}

int64_t weir_part_epoch(const weir_part *self)
{
    return self->epoch;
}

/* A record that is missing changes nothing: its lease may merely have run out while etcd was in
 * trouble, and an instance that has really gone brings a new epoch. */
static bool locate(weir_part *self, const weir_deployment *deployment, size_t stage, size_t index,
                   weir_error *err)
{
    const char *worker = weir_deployment_worker(deployment, stage, index);
    const json_t *streams = weir_deployment_news(
        deployment, weir_session_registry(self->home->session), WEIR_KEY_STREAMS, worker);
    const char *address = strcmp(worker, self->home->name) == 0
                              ? own_address(self)
                              : weir_json_text(streams, "address");
    for (size_t i = 0; address[0] && i < self->ledger.residents.count; i++)
        if (!weir_harness_locate(self->ledger.residents.items[i].harness, stage, index, address,
                                 err))
            return false;
    return true;
}

static bool locate_log(weir_part *self, const char *name, weir_error *err)
{
    const weir_registry *registry = weir_session_registry(self->home->session);
    weir_deployment writer;
    int64_t incarnation = weir_log_incarnation(registry, name);
    if (!incarnation || !weir_log_group(registry, name, &writer))
        return true;
    const json_t *held = weir_registry_find(registry, WEIR_KEY_LOGS, writer.name).value;
    return weir_share_locate(self->share, name, json_string_value(json_object_get(held, "address")),
                             (uint64_t)incarnation, err);
}

static bool locate_logs(weir_part *self, const json_t *wanted, weir_error *err)
{
    bool ok = true;
    WEIR_JSON_EACH (log, json_object_get(wanted, "logs")) {
        char *name = weir_format("%s.%s", self->name, weir_json_text(log, "stream"));
        ok = ok && locate_log(self, name, err);
        free(name);
    }
    WEIR_JSON_EACH (read, json_object_get(wanted, "reads"))
        ok = ok && locate_log(self, weir_json_text(read, "log"), err);
    return ok;
}

void weir_part_follow(weir_part *self, const weir_deployment *deployment)
{
    if (!self->loop)
        return;
    const weir_topology *topology = weir_plan_topology(self->group->plan);
    weir_error err;
    bool ok = locate_logs(self, deployment->wanted.value, &err);
    for (size_t stage = 0; ok && stage < topology->stage_count; stage++)
        for (size_t index = 0; ok && index < topology->stages[stage].instance_count; index++)
            ok = locate(self, deployment, stage, index, &err);
    if (!ok)
        fail(self, &err);
}

static bool flush_rejects(weir_part *self, weir_error *err)
{
    return !self->rejects || (fflush(self->rejects) == 0 && !ferror(self->rejects)) ||
           weir_fail_errno(err, "worker %s could not keep the rejected records", self->home->name);
}

void weir_part_move(weir_part *self, bool *moved)
{
    if (!self->loop || self->stopped)
        return;
    weir_error err;
    bool stirred = false;
    if (!weir_loop_move(self->loop, &stirred, &err) || !flush_rejects(self, &err)) {
        fail(self, &err);
        return;
    }
    *moved |= stirred;
    self->stirred |= stirred;
    bool finishing = !self->finished && weir_loop_done(self->loop);
    self->finished |= finishing;
    if (finishing || (self->stirred && weir_steady_time() >= self->report_at))
        report(self, NULL);
}

void weir_part_wait(weir_part *self, weir_wait *wait)
{
    if (!self->loop || self->stopped)
        return;
    weir_loop_wait(self->loop, wait);
    if (self->stirred)
        weir_wait_until(wait, self->report_at);
}

void weir_part_stop(weir_part *self)
{
    weir_error ignored; /* It is ending anyway. */
    if (self->loop && !self->stopped)
        weir_loop_stop(self->loop, &ignored);
    self->stopped = true;
}
