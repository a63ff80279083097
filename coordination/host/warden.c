#include "coordination/host/warden.h"

#include <stdlib.h>
#include <string.h>

#include "coordination/etcd/session.h"
#include "coordination/host/allegiance.h"
#include "coordination/leader/holding.h"
#include "core/log.h"
#include "core/system.h"
#include "core/time.h"

/* Sizes change all the time, and every manager wakes for each change of a record. */
#define REPORT_NS (5 * WEIR_SECOND)
enum { REPORTED_BYTES = 1 << 20, MOST_LOGS_REPORTED = 64 };

struct weir_warden {
    const weir_settings *settings;
    weir_transport *transport;
    weir_store *store;
    weir_session *session;
    const weir_registry *registry;
    char *obeyed;  /* the identity of the registry that the store's logs are known to belong to */
    char *trouble; /* why it takes no orders */
    uint64_t horizon;
    json_t *reported;
    weir_time report_at;
};

weir_warden *weir_warden_new(const weir_settings *settings, weir_error *err)
{
    weir_warden *self = weir_alloc(sizeof *self);
    self->settings = settings;
    char *folder = weir_format("%s/" WEIR_STORE_FOLDER, settings->folder);
    weir_store_options options = {.folder = folder, .takes_orders = true};
    if ((self->transport = weir_settings_listen(settings, WEIR_PORT_STORE, err)))
        self->store = weir_store_open(self->transport, &options, err);
    free(folder);
    if (!self->store) {
        weir_warden_destroy(&self);
        return NULL;
    }
    self->session =
        weir_session_new(&settings->etcd, WEIR_KEY_WORK, weir_settings_long_lease_ns(settings));
    self->registry = weir_session_registry(self->session);
    return self;
}

void weir_warden_destroy(weir_warden **self_p)
{
    weir_warden *self = *self_p;
    if (!self)
        return;
    weir_store_destroy(&self->store);
    weir_session_destroy(&self->session);
    weir_transport_destroy(&self->transport);
    json_decref(self->reported);
    free(self->obeyed);
    free(self->trouble);
    free(self);
    *self_p = NULL;
}

static bool is_loyal(const weir_warden *self)
{
    return self->obeyed && strcmp(self->obeyed, weir_registry_identity(self->registry)) == 0;
}

static void propose_identity(weir_warden *self)
{
    weir_transaction proposal = {0};
    weir_transaction_guard(&proposal, WEIR_KEY_IDENTITY, "", 0);
    weir_transaction_put(&proposal, WEIR_KEY_IDENTITY, "",
                         json_pack("{ss}", "id", weir_boot_new().text));
    weir_session_submit(self->session, &proposal);
}

/* Returns whether the store may take this registry's orders. */
static bool pledge(weir_warden *self)
{
    const char *folder = self->settings->folder, *identity = weir_registry_identity(self->registry);
    weir_error why;
    if (is_loyal(self))
        return true;
    bool ok = weir_allegiance_check(folder, self->registry, &why);
    if (ok && !*identity) {
        propose_identity(self);
        return false;
    }
    /* A full disk must not keep it from serving. The note is then made at its next start. */
    if (ok && !weir_allegiance_note(folder, self->registry, &why))
        weir_log_error(WEIR_LOG_WARNING, &why);
    if (!ok && !self->trouble)
        weir_log_error(WEIR_LOG_ERROR, &why);
    free(self->obeyed);
    free(self->trouble);
    self->obeyed = ok ? weir_strdup(identity) : NULL;
    self->trouble = ok ? NULL : weir_strdup(why.message);
    return ok;
}

/* A store that has lost its disk is not the holder that its host's name still stands for. */
static const weir_holder *find_self(const weir_warden *self, const weir_holders *holders)
{
    const weir_holder *own = weir_holders_on(holders, self->settings->host);
    return own && strcmp(own->store_id, self->settings->store_id) == 0 ? own : NULL;
}

static weir_term term_of(const char *group, const weir_holders *holders, const weir_holder *own)
{
    weir_term term = {.group = group, .epoch = (uint64_t)holders->epoch, own == holders->items};
    for (size_t i = 1; term.is_first && i < holders->count; i++, term.follower_count++) {
        term.followers[i - 1].address = holders->items[i].address;
        term.followers[i - 1].standing = holders->items[i].standing;
    }
    return term;
}

static void add_readers(const weir_registry *registry, const char *log, weir_arena *arena,
                        weir_strings *readers)
{
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++)
        WEIR_JSON_EACH (read, json_object_get(groups.items[i].value, "reads"))
            if (strcasecmp(weir_json_text(read, "log"), log) == 0)
                WEIR_PUSH(arena, *readers,
                          weir_arena_string(arena, weir_record_name(&groups.items[i])));
}

/* A worker may have heard of a new log before we have. Incarnations only grow, so we judge only
 * those that had been given out as of our copy of the registry, and not to a change that waits. */
static weir_log_policy judge_stream(const weir_registry *registry, const weir_deployment *group,
                                    const char *name, uint64_t incarnation, weir_arena *arena)
{
    const json_t *given = weir_registry_find(registry, WEIR_KEY_INCARNATION, "").value;
    const json_t *log = weir_deployment_log(group->wanted.value, strchr(name, '.') + 1);
    const json_t *next = weir_deployment_log(group->change.value, strchr(name, '.') + 1);
    bool is_current = incarnation == (uint64_t)weir_json_number(log, "incarnation");
    if (incarnation > (uint64_t)weir_json_number(given, "last") ||
        (!is_current && incarnation == (uint64_t)weir_json_number(next, "incarnation")))
        return (weir_log_policy){.verdict = WEIR_LOG_UNKNOWN};
    if (!is_current)
        return (weir_log_policy){.verdict = WEIR_LOG_UNWANTED};
    weir_log_policy policy = {WEIR_LOG_WANTED, weir_deployment_is_lossy(group), {0}};
    if (json_object_get(log, "declaration") && !weir_json_flag(log, "unread"))
        WEIR_PUSH(arena, policy.readers, weir_arena_string(arena, group->name));
    add_readers(registry, name, arena, &policy.readers);
    return policy;
}

/* A store that has been dropped keeps its copy until it has been replaced, since it may be taken
 * back, and would then have less to fetch. */
static weir_log_policy judge(void *context, const char *name, uint64_t incarnation,
                             weir_arena *arena)
{
    const weir_warden *self = context;
    weir_deployment group;
    if (!is_loyal(self))
        return (weir_log_policy){.verdict = WEIR_LOG_UNKNOWN};
    if (!weir_log_group(self->registry, name, &group))
        return (weir_log_policy){.verdict = WEIR_LOG_UNWANTED};
    weir_holders holders = weir_holders_find(self->registry, group.name);
    if (!find_self(self, &holders) && weir_holders_suffice(&holders, self->registry))
        return (weir_log_policy){.verdict = WEIR_LOG_UNWANTED};
    if (!incarnation)
        return (weir_log_policy){.verdict = WEIR_LOG_UNKNOWN};
    if (strchr(name, '.')[1] != '#' || weir_log_incarnation(self->registry, name))
        return judge_stream(self->registry, &group, name, incarnation, arena);
    bool is_kept = weir_deployment_keeps_diary(&group, name, incarnation);
    return (weir_log_policy){.verdict = is_kept ? WEIR_LOG_WANTED : WEIR_LOG_UNWANTED};
}

static void give_orders(weir_warden *self, weir_arena *arena)
{
    WEIR_LIST(weir_term) terms = {0};
    weir_listing logs = weir_registry_list(self->registry, WEIR_KEY_LOGS, NULL);
    for (size_t i = 0; i < logs.count; i++) {
        const char *group = weir_record_name(&logs.items[i]);
        weir_holders holders = weir_holders_find(self->registry, group);
        const weir_holder *own = find_self(self, &holders);
        self->horizon = WEIR_MAX(self->horizon, (uint64_t)holders.epoch);
        if (own)
            WEIR_PUSH(arena, terms, term_of(group, &holders, own));
    }
    const json_t *cluster = weir_registry_find(self->registry, WEIR_KEY_CLUSTER, "").value;
    weir_store_obey(self->store,
                    &(weir_orders){terms.items, terms.count, self->horizon,
                                   weir_json_number(cluster, "store_size"), judge, self});
}

/* By group, the followers that are due to take their next step. */
static json_t *describe_levelled(const weir_warden *self)
{
    json_t *groups = json_object();
    weir_listing logs = weir_registry_list(self->registry, WEIR_KEY_LOGS, NULL);
    for (size_t i = 0; i < logs.count; i++) {
        const char *group = weir_record_name(&logs.items[i]);
        weir_holders holders = weir_holders_find(self->registry, group);
        weir_term term = term_of(group, &holders, find_self(self, &holders));
        json_t *hosts = json_object();
        for (size_t f = 0; f < term.follower_count; f++)
            if (term.followers[f].standing != WEIR_HOLDER_WHOLE &&
                weir_store_has_levelled(self->store, &term, f))
                json_object_set_new(hosts, holders.items[f + 1].host, json_true());
        if (json_object_size(hosts) > 0)
            json_object_set_new(groups, group,
                                json_pack("{sI sO}", "epoch", holders.epoch, "hosts", hosts));
        json_decref(hosts);
    }
    return groups;
}

static void report(weir_warden *self, weir_arena *arena)
{
    weir_log_reports logs = weir_store_report(self->store, arena);
    json_t *notable = json_array();
    int64_t bytes = 0;
    for (size_t i = 0; i < logs.count; i++) {
        const weir_log_report *log = &logs.items[i];
        bytes += log->bytes;
        const char *trouble = self->trouble ? self->trouble : log->trouble;
        if ((trouble || log->dropped) && json_array_size(notable) < MOST_LOGS_REPORTED)
            json_array_append_new(
                notable, json_pack("{so so sI}", "log", weir_json_string(log->name), "trouble",
                                   weir_json_string(trouble), "dropped", log->dropped));
    }
    json_t *record = json_pack("{sI so so}", "bytes", bytes / REPORTED_BYTES * REPORTED_BYTES,
                               "logs", notable, "levelled", describe_levelled(self));
    if (!json_equal(record, self->reported))
        weir_session_announce(self->session, WEIR_KEY_STORES, self->settings->host,
                              json_deep_copy(record));
    json_decref(self->reported);
    self->reported = record;
}

bool weir_warden_move(weir_warden *self, bool *moved, weir_error *err)
{
    weir_time now = weir_steady_time();
    weir_arena *arena = NULL;
    if (weir_session_update(self->session) && weir_registry_loaded(self->registry) && pledge(self))
        give_orders(self, arena = weir_arena_new());
    *moved |= weir_transport_poll(self->transport, now);
    bool ok = weir_store_move(self->store, moved, err);
    if (weir_store_take_news(self->store) || now >= self->report_at) {
        report(self, arena = arena ? arena : weir_arena_new());
        self->report_at = now + REPORT_NS;
    }
    weir_arena_destroy(&arena);
    return ok;
}

void weir_warden_doubt(weir_warden *self)
{
    weir_session_doubt(self->session);
}

weir_time weir_warden_wait(const weir_warden *self, struct pollfd fds[WEIR_WARDEN_FDS])
{
    fds[0] = (struct pollfd){weir_transport_fd(self->transport), POLLIN, 0};
    fds[1] = (struct pollfd){weir_store_fd(self->store), POLLIN, 0};
    fds[2] = (struct pollfd){weir_session_fd(self->session), POLLIN, 0};
    weir_time store = weir_store_deadline(self->store);
    weir_time transport = weir_transport_deadline_ns(self->transport);
    return WEIR_MIN(WEIR_MIN(store, transport), self->report_at);
}
