#include "coordination/leader/holding.h"

#include <string.h>

static const char *const standings[] = {[WEIR_HOLDER_FILLING] = "filling",
                                        [WEIR_HOLDER_JOINING] = "joining",
                                        [WEIR_HOLDER_WHOLE] = "whole"};

/* A record from before logs had copies names one holder, with no standing. */
static weir_holder read_holder(const json_t *value)
{
    weir_holder holder = {weir_json_text(value, "host"), weir_json_text(value, "address"),
                          weir_json_text(value, "store_id"), WEIR_HOLDER_WHOLE};
    while (json_object_get(value, "standing") && holder.standing > WEIR_HOLDER_FILLING &&
           !weir_json_is(value, "standing", standings[holder.standing]))
        holder.standing--;
    return holder;
}

weir_holders weir_holders_find(const weir_registry *registry, const char *group)
{
    weir_record record = weir_registry_find(registry, WEIR_KEY_LOGS, group);
    weir_holders self = {.epoch = record.revision};
    if (record.value)
        self.items[self.count++] = read_holder(record.value);
    WEIR_JSON_EACH (follower, json_object_get(record.value, "followers"))
        if (self.count < WEIR_MOST_HOLDERS)
            self.items[self.count++] = read_holder(follower);
    return self;
}

static json_t *write_holder(const weir_holder *holder)
{
    return json_pack("{ss ss ss}", "host", holder->host, "address", holder->address, "store_id",
                     holder->store_id);
}

static json_t *write_holders(const weir_holders *self)
{
    json_t *record = write_holder(&self->items[0]), *followers = json_array();
    for (size_t i = 1; i < self->count; i++) {
        json_t *follower = write_holder(&self->items[i]);
        json_object_set_new(follower, "standing", json_string(standings[self->items[i].standing]));
        json_array_append_new(followers, follower);
    }
    if (self->count > 1)
        json_object_set(record, "followers", followers);
    json_decref(followers);
    return record;
}

const weir_holder *weir_holders_on(const weir_holders *self, const char *host)
{
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->items[i].host, host) == 0)
            return &self->items[i];
    return NULL;
}

json_t *weir_holders_describe(const weir_holders *self)
{
    json_t *hosts = json_array();
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].standing == WEIR_HOLDER_WHOLE)
            json_array_append_new(hosts, json_string(self->items[i].host));
    return hosts;
}

static size_t multiplicity(const weir_registry *registry)
{
    const json_t *cluster = weir_registry_find(registry, WEIR_KEY_CLUSTER, "").value;
    int64_t wanted = weir_json_number(cluster, "multiplicity");
    return (size_t)WEIR_MIN(WEIR_MAX(wanted, 1), WEIR_MOST_HOLDERS / 2);
}

static bool is_leaving(const weir_registry *registry, const char *host)
{
    return !json_object_get(weir_cluster_hosts(registry), host) ||
           weir_host_is_draining(registry, host);
}

/* Those that have come at least that far, and are not being moved away. */
static size_t count_staying(const weir_holders *self, const weir_registry *registry,
                            weir_holder_standing least)
{
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->items[i].standing >= least && !is_leaving(registry, self->items[i].host);
    return count;
}

bool weir_holders_suffice(const weir_holders *self, const weir_registry *registry)
{
    return count_staying(self, registry, WEIR_HOLDER_WHOLE) >= multiplicity(registry);
}

typedef enum {
    UP,
    SILENT, /* its host is down */
    FAILED, /* its manager has given up on it */
    GONE,   /* with its disk, or from the cluster */
} health;

static bool has_store(const json_t *host)
{
    return weir_json_text(host, "store")[0] &&
           !weir_json_flag(json_object_get(host, "store_process"), "given_up");
}

static health health_of(const weir_registry *registry, const weir_holder *holder)
{
    const json_t *host = weir_registry_find(registry, WEIR_KEY_HOSTS, holder->host).value;
    if (!host)
        return json_object_get(weir_cluster_hosts(registry), holder->host) ? SILENT : GONE;
    return !weir_json_is(host, "store_id", holder->store_id) ? GONE : has_store(host) ? UP : FAILED;
}

static bool has_whole(const weir_holders *self, const weir_registry *registry, health worst)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].standing == WEIR_HOLDER_WHOLE &&
            health_of(registry, &self->items[i]) <= worst)
            return true;
    return false;
}

static void drop(weir_holders *self, size_t index)
{
    memmove(&self->items[index], &self->items[index + 1],
            (--self->count - index) * sizeof(weir_holder));
}

/* What the first has found holds only for the list that it was working from. */
static void promote(weir_holders *self, const weir_registry *registry, const char *group)
{
    const json_t *store = weir_registry_find(registry, WEIR_KEY_STORES, self->items[0].host).value;
    const json_t *found = json_object_get(json_object_get(store, "levelled"), group);
    if (weir_json_number(found, "epoch") != self->epoch)
        return;
    for (size_t i = 1; i < self->count; i++)
        if (self->items[i].standing < WEIR_HOLDER_WHOLE &&
            weir_json_flag(json_object_get(found, "hosts"), self->items[i].host))
            self->items[i].standing++;
}

static void drop_the_dead(weir_holders *self, const weir_registry *registry, bool patient)
{
    for (size_t i = self->count; i-- > 0;) {
        weir_holder *holder = &self->items[i];
        health state = health_of(registry, holder);
        if (state == UP)
            holder->address = weir_json_text(
                weir_registry_find(registry, WEIR_KEY_HOSTS, holder->host).value, "store");
        else if (state != SILENT || !patient)
            drop(self, i);
    }
}

/* One that is leaving keeps its whole copy until there are enough without it. */
static void drop_the_spare(weir_holders *self, const weir_registry *registry)
{
    for (size_t i = self->count; i-- > 0;) {
        bool is_whole = self->items[i].standing == WEIR_HOLDER_WHOLE;
        bool leaves = is_leaving(registry, self->items[i].host);
        weir_holders rest = *self;
        drop(&rest, i);
        if ((leaves && !is_whole) ||
            (weir_holders_suffice(&rest, registry) && has_whole(&rest, registry, UP)))
            *self = rest;
    }
}

/* The first stays the first unless it is leaving, since a change interrupts its clients. */
static void choose_first(weir_holders *self, const weir_registry *registry)
{
    size_t best = self->count;
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].standing == WEIR_HOLDER_WHOLE &&
            (best == self->count || (is_leaving(registry, self->items[best].host) &&
                                     !is_leaving(registry, self->items[i].host) &&
                                     health_of(registry, &self->items[i]) == UP)))
            best = i;
    weir_holder first = self->items[best];
    memmove(&self->items[1], &self->items[0], best * sizeof first);
    self->items[0] = first;
}

static bool is_tied_to(const weir_deployment *group, const char *host)
{
    WEIR_JSON_EACH (stage, json_object_get(group->wanted.value, "stages"))
        WEIR_JSON_EACH (pin, json_object_get(stage, "hosts"))
            if (json_is_string(pin) && strcmp(json_string_value(pin), host) == 0)
                return true;
    return false;
}

/* By host. Being the first counts double, since that is more work. */
static json_t *count_loads(const weir_registry *registry)
{
    json_t *loads = json_object();
    weir_listing logs = weir_registry_list(registry, WEIR_KEY_LOGS, NULL);
    for (size_t i = 0; i < logs.count; i++) {
        weir_holders holders = weir_holders_find(registry, weir_record_name(&logs.items[i]));
        for (size_t h = 0; h < holders.count; h++) {
            const char *host = holders.items[h].host;
            json_object_set_new(loads, host, json_integer(weir_json_number(loads, host) + 1 + !h));
        }
    }
    return loads;
}

/* A host that the group needs anyway, or else the one that holds least. It may be NULL. */
static const weir_record *choose(const weir_holders *self, const weir_registry *registry,
                                 const weir_deployment *group)
{
    weir_listing hosts = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL);
    json_t *loads = NULL;
    const weir_record *best = NULL;
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < hosts.count && self->count < WEIR_MOST_HOLDERS; i++) {
        const char *name = weir_record_name(&hosts.items[i]);
        if (weir_holders_on(self, name) || is_leaving(registry, name) ||
            !has_store(hosts.items[i].value))
            continue;
        loads = loads ? loads : count_loads(registry);
        int64_t cost = is_tied_to(group, name) ? 0 : 1 + weir_json_number(loads, name);
        best = cost < least ? &hosts.items[i] : best;
        least = WEIR_MIN(least, cost);
    }
    json_decref(loads);
    return best;
}

static bool is_short(const weir_holders *self, const weir_registry *registry)
{
    return count_staying(self, registry, WEIR_HOLDER_FILLING) < multiplicity(registry);
}

/* Until something has been written, an empty store is whole. */
static void recruit(weir_holders *self, const weir_registry *registry, const weir_deployment *group,
                    bool *may_choose)
{
    bool is_allowed = *may_choose;
    for (const weir_record *host;
         is_allowed && is_short(self, registry) && (host = choose(self, registry, group));) {
        self->items[self->count++] =
            (weir_holder){weir_record_name(host), weir_json_text(host->value, "store"),
                          weir_json_text(host->value, "store_id"),
                          self->epoch ? WEIR_HOLDER_FILLING : WEIR_HOLDER_WHOLE};
        *may_choose = false;
    }
}

/* A group that has finished is missed only for what it keeps. */
static bool would_be_missed(const weir_deployment *group)
{
    if (!group->outcome.value || json_object_get(group->outcome.value, "error"))
        return !group->outcome.value;
    WEIR_JSON_EACH (log, json_object_get(group->wanted.value, "logs"))
        if (json_object_get(log, "declaration") || json_object_get(log, "retain"))
            return true;
    return false;
}

static weir_holders_state mourn(const weir_holders *self, const weir_deployment *group,
                                weir_error *err)
{
    if (!would_be_missed(group))
        return WEIR_HOLDERS_STAND;
    bool is_only = self->count == 1;
    weir_fail(err, "host \"%s\" %s of its logs and checkpoints", self->items[0].host,
              is_only ? "has lost the only copy" : "and the other holders have lost every copy");
    weir_error_hint(err, "\"weir deploy --reset %s\" starts it from nothing", group->name);
    return WEIR_HOLDERS_LOST;
}

/* While no whole holder is up, the list stays as it is, so that any one of them can come back. */
weir_holders_state weir_holders_tend(const weir_registry *registry, const weir_deployment *group,
                                     bool patient, bool *may_choose, weir_transaction *out,
                                     weir_error *err)
{
    weir_holders holders = weir_holders_find(registry, group->name);
    if (!json_object_get(group->wanted.value, "logs"))
        return WEIR_HOLDERS_STAND; /* it belongs to a temporary cluster */
    if (holders.count > 0 && !has_whole(&holders, registry, UP))
        return has_whole(&holders, registry, FAILED) ? WEIR_HOLDERS_STAND
                                                     : mourn(&holders, group, err);
    if (holders.count > 0) {
        promote(&holders, registry, group->name);
        drop_the_dead(&holders, registry, patient);
        drop_the_spare(&holders, registry);
        choose_first(&holders, registry);
    }
    recruit(&holders, registry, group, may_choose);
    json_t *record = holders.count > 0 ? write_holders(&holders) : NULL;
    if (record &&
        !json_equal(record, weir_registry_find(registry, WEIR_KEY_LOGS, group->name).value)) {
        weir_transaction_guard(out, WEIR_KEY_GROUPS, group->name, group->wanted.revision);
        weir_transaction_guard(out, WEIR_KEY_LOGS, group->name, holders.epoch);
        weir_transaction_put(out, WEIR_KEY_LOGS, group->name, json_incref(record));
    }
    json_decref(record);
    return holders.epoch ? WEIR_HOLDERS_STAND : WEIR_HOLDERS_AWAITED;
}

bool weir_holders_are_leaving(const weir_registry *registry, const weir_deployment *group,
                              const char *host)
{
    weir_holders holders = weir_holders_find(registry, group->name);
    if (!weir_holders_on(&holders, host) || !has_whole(&holders, registry, UP))
        return false;
    size_t whole = count_staying(&holders, registry, WEIR_HOLDER_WHOLE);
    return whole < count_staying(&holders, registry, WEIR_HOLDER_FILLING) ||
           weir_holders_suffice(&holders, registry) || choose(&holders, registry, group) ||
           (whole > 0 && weir_holders_on(&holders, host) == holders.items);
}
