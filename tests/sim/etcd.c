#include "tests/sim/etcd.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordination/etcd/etcd.h"
#include "tests/sim/chance.h"
#include "tests/sim/process.h"
#include "tests/sim/trace.h"

typedef struct {
    int64_t id, ttl_ns;
    weir_time expires;
    bool gone;
} lease;

/* It is never freed, since its process may be killed while it watches. */
struct weir_etcd {
    sim_process *process;
    int cancel_fd;
    const char *watched; /* its scope, while it waits for news */
    bool listed;
    size_t seen; /* of the history */
};

static struct {
    weir_arena *arena;
    weir_registry *registry;
    json_t *leased; /* the lease of each key that has one */
    int64_t revision;
    weir_update history;
    size_t announced; /* of the history */
    WEIR_LIST(lease *) leases;
    WEIR_LIST(weir_etcd *) clients;
    bool quorum;
} model;

void sim_etcd_start(void)
{
    model.arena = weir_arena_new();
    model.registry = weir_registry_new();
    weir_registry_apply(model.registry, &(weir_update){.whole = true});
    model.leased = json_object();
    model.revision = 1;
    model.quorum = true;
}

const weir_registry *sim_etcd_registry(void)
{
    return model.registry;
}

static bool is_under(const char *key, const char *scope)
{
    return strncmp(key, scope, strlen(scope)) == 0;
}

/* Takes the value. */
static void change(const char *key, json_t *value, int64_t lease_id)
{
    if (!value && !weir_registry_find(model.registry, key, "").value)
        return;
    weir_update_add(&model.history, key, json_incref(value), model.revision + 1);
    key = model.history.records[model.history.count - 1].key;
    weir_update update = {0};
    weir_update_add(&update, key, value, model.revision + 1);
    weir_registry_apply(model.registry, &update);
    if (lease_id)
        json_object_set_new(model.leased, key, json_integer(lease_id));
    else
        json_object_del(model.leased, key);
}

/* Ends a revision, if anything has changed in it. */
static void announce(void)
{
    model.revision += model.announced < model.history.count;
    for (; model.announced < model.history.count; model.announced++) {
        const weir_record *record = &model.history.records[model.announced];
        if (sim_tracing(is_under(record->key, WEIR_KEY_REPORTS) ? SIM_DETAILS : SIM_EVENTS)) {
            char *text = record->value ? json_dumps(record->value, JSON_COMPACT) : NULL;
            sim_trace_line("etcd %" PRId64 ": %s = %.*s", model.revision, record->key,
                           sim_tracing(SIM_DETAILS) ? 4000 : 400, text ? text : "(gone)");
            free(text);
        }
        for (size_t i = 0; i < model.clients.count; i++) {
            const weir_etcd *client = model.clients.items[i];
            if (client->watched && is_under(record->key, client->watched))
                sim_stir(client->process);
        }
    }
}

static void end_lease(lease *one)
{
    one->gone = true;
    const char *key;
    json_t *id;
    void *next;
    json_object_foreach_safe(model.leased, next, key, id)
    {
        if (json_integer_value(id) == one->id)
            change(key, NULL, 0);
    }
    announce();
}

static void check_lease(void *context)
{
    lease *one = context;
    if (one->gone)
        return;
    if (model.quorum && sim_now() >= one->expires)
        end_lease(one);
    else
        sim_after(WEIR_MAX(one->expires - sim_now(), 0) + sim_between(1, 500) * WEIR_MILLISECOND,
                  check_lease, one);
}

/* As after an election, every lease starts afresh. */
void sim_etcd_set_quorum(bool quorum)
{
    model.quorum = quorum;
    for (size_t i = 0; i < model.leases.count; i++)
        model.leases.items[i]->expires = sim_now() + model.leases.items[i]->ttl_ns;
}

static lease *find_lease(int64_t id)
{
    lease *one = model.leases.items[id - 1];
    return one->gone ? NULL : one;
}

weir_etcd *weir_etcd_new(const weir_etcd_access *access, int cancel_fd)
{
    (void)access;
    weir_etcd *self = WEIR_NEW(model.arena, weir_etcd, 1);
    *self = (weir_etcd){.process = sim_self(), .cancel_fd = cancel_fd};
    WEIR_PUSH(model.arena, model.clients, self);
    return self;
}

void weir_etcd_destroy(weir_etcd **self_p)
{
    *self_p = NULL;
}

static bool is_readable(int fd)
{
    const sim_handle *handle = sim_handle_find(fd);
    return handle && handle->readable(handle);
}

static bool in_touch(const weir_etcd *self)
{
    return model.quorum && sim_can_reach(self->process->machine, SIM_ETCD);
}

/* One way of a call: there, or back. */
static bool travel(const weir_etcd *self, weir_error *err)
{
    sim_step();
    sim_sleep(sim_spread(100 * WEIR_MICROSECOND, 4 * WEIR_MILLISECOND) +
              sim_between(0, sim_machines[self->process->machine].extra_network_ns));
    if (in_touch(self) && !sim_one_in(400))
        return true;
    weir_time deadline = sim_now() + sim_spread(10 * WEIR_MILLISECOND, WEIR_SECOND);
    while (sim_now() < deadline && !is_readable(self->cancel_fd))
        sim_wait(deadline);
    return weir_fail(err, "etcd does not answer");
}

bool weir_etcd_grant(weir_etcd *self, int64_t ttl_ns, int64_t *id, weir_error *err)
{
    *id = 0;
    if (!travel(self, err))
        return false;
    lease *one = WEIR_NEW(model.arena, lease, 1);
    *one = (lease){(int64_t)model.leases.count + 1, ttl_ns, sim_now() + ttl_ns, false};
    WEIR_PUSH(model.arena, model.leases, one);
    check_lease(one);
    *id = travel(self, err) ? one->id : 0;
    return *id != 0;
}

bool weir_etcd_renew(weir_etcd *self, int64_t *id, int64_t patience_ns, weir_error *err)
{
    (void)patience_ns;
    if (!travel(self, err))
        return false;
    lease *one = find_lease(*id);
    if (one)
        one->expires = sim_now() + one->ttl_ns;
    if (!travel(self, err))
        return false;
    *id = one ? *id : 0;
    return true;
}

bool weir_etcd_revoke(weir_etcd *self, int64_t id, weir_error *err)
{
    if (!travel(self, err))
        return false;
    if (find_lease(id))
        end_lease(find_lease(id));
    return travel(self, err);
}

static void carry_out(const weir_write *write, int64_t lease_id)
{
    if (write->text) {
        change(write->key, json_loads(write->text, JSON_DECODE_ANY, NULL),
               write->leased ? lease_id : 0);
    } else if (write->key[strlen(write->key) - 1] != '/') {
        change(write->key, NULL, 0);
    } else {
        for (weir_listing left;
             (left = weir_registry_list(model.registry, write->key, NULL)).count;)
            change(left.items[0].key, NULL, 0);
    }
}

/* The real one refuses these, whatever the guards say. */
static void check_writes(const weir_transaction *transaction)
{
    const weir_write *writes = transaction->writes.items;
    for (size_t i = 0; i < transaction->writes.count; i++)
        for (size_t j = 0; writes[i].text && j < transaction->writes.count; j++)
            if (i != j && (writes[j].key[strlen(writes[j].key) - 1] == '/'
                               ? is_under(writes[i].key, writes[j].key)
                               : strcmp(writes[i].key, writes[j].key) == 0))
                sim_fail("%s writes %s twice in one transaction", sim_self()->name, writes[i].key);
}

static bool transact(const weir_transaction *transaction, int64_t lease_id, bool *held,
                     weir_error *err)
{
    *held = true;
    for (size_t i = 0; i < transaction->guards.count; i++) {
        const weir_guard *guard = &transaction->guards.items[i];
        *held &= weir_registry_find(model.registry, guard->key, "").revision == guard->revision;
    }
    for (size_t i = 0; *held && i < transaction->writes.count; i++)
        if (transaction->writes.items[i].leased && !find_lease(lease_id))
            return *held = weir_fail(err, "etcd has no such lease");
    for (size_t i = 0; *held && i < transaction->writes.count; i++)
        carry_out(&transaction->writes.items[i], lease_id);
    announce();
    return true;
}

bool weir_etcd_commit(weir_etcd *self, const weir_transaction *transaction, int64_t lease_id,
                      bool *held, weir_error *err)
{
    check_writes(transaction);
    bool ok;
    do /* The gateway asks another member if one falls silent, whatever that one has done. */
        ok = travel(self, err) && transact(transaction, lease_id, held, err);
    while (ok && sim_one_in(100));
    ok = ok && travel(self, err);
    *held = ok && *held;
    return ok;
}

/* Nothing changes a value that it has been given, so they can all be shared. */
static void add(weir_update *update, const weir_record *record)
{
    weir_update_add(update, record->key, json_incref(record->value), record->revision);
}

bool weir_etcd_list(weir_etcd *self, const char *scope, weir_update *update, weir_error *err)
{
    if (!travel(self, err))
        return false;
    weir_update_clear(update);
    update->whole = true;
    weir_listing all = weir_registry_list(model.registry, scope, NULL);
    for (size_t i = 0; i < all.count; i++)
        add(update, &all.items[i]);
    self->listed = true;
    self->seen = model.history.count;
    sim_sleep(sim_spread(100 * WEIR_MICROSECOND, 4 * WEIR_MILLISECOND));
    return true;
}

static bool has_news(weir_etcd *self, const char *scope)
{
    while (self->seen < model.history.count &&
           !is_under(model.history.records[self->seen].key, scope))
        self->seen++;
    return self->seen < model.history.count;
}

bool weir_etcd_follow(weir_etcd *self, const char *scope, int wake_fd, weir_time deadline,
                      weir_update *update, weir_error *err)
{
    if (!self->listed)
        return weir_etcd_list(self, scope, update, err);
    const sim_machine *machine = &sim_machines[self->process->machine];
    deadline = deadline == WEIR_TIME_MAX ? deadline : deadline - machine->steady_offset_ns;
    self->watched = scope;
    bool news;
    while (!((news = has_news(self, scope)) && in_touch(self)) && sim_now() < deadline &&
           !is_readable(wake_fd) && !is_readable(self->cancel_fd))
        sim_wait(news ? WEIR_MIN(deadline, sim_now() + 200 * WEIR_MILLISECOND) : deadline);
    self->watched = NULL;
    if (!news || !in_touch(self))
        return true;
    size_t past = model.history.count;
    sim_sleep(sim_spread(100 * WEIR_MICROSECOND, 10 * WEIR_MILLISECOND) +
              sim_between(0, machine->extra_watch_ns));
    for (; self->seen < past; self->seen++)
        if (is_under(model.history.records[self->seen].key, scope))
            add(update, &model.history.records[self->seen]);
    return true;
}

void weir_etcd_learn(weir_etcd *self, const char *url)
{
    (void)self, (void)url;
}

void weir_etcd_seek(weir_etcd *self)
{
    (void)self;
}

bool weir_etcd_refused(const weir_etcd *self)
{
    (void)self;
    return false;
}

bool weir_etcd_distrusted(const weir_etcd *self)
{
    return weir_etcd_refused(self);
}

bool weir_etcd_members(weir_etcd *self, weir_arena *arena, weir_members *out, weir_error *err)
{
    (void)self, (void)arena, (void)out;
    return weir_fail(err, "the simulated etcd has no members");
}

bool weir_etcd_change_member(weir_etcd *self, weir_member_change what, const weir_member *member,
                             weir_error *err)
{
    (void)what, (void)member;
    return weir_etcd_members(self, NULL, NULL, err);
}
