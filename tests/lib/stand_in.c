#include "tests/lib/stand_in.h"

#include <stdlib.h>

stand_in stand_in_new(size_t hosts, size_t workers)
{
    stand_in self = {weir_registry_new(), 0};
    weir_registry_apply(self.registry, &(weir_update){.whole = true});
    json_t *wanted = json_object();
    for (size_t i = 0; i < hosts; i++) {
        char *name = weir_format("h%zu", i);
        json_object_set_new(wanted, name, json_object());
        stand_in_start_host(&self, name, workers, 1);
        free(name);
    }
    stand_in_set(&self, WEIR_KEY_CLUSTER, "", json_pack("{so}", "hosts", wanted));
    return self;
}

void stand_in_set(stand_in *self, const char *prefix, const char *name, json_t *value)
{
    weir_transaction transaction = {0};
    if (value)
        weir_transaction_put(&transaction, prefix, name, value);
    else
        weir_transaction_delete(&transaction, prefix, name);
    stand_in_commit(self, &transaction);
}

void stand_in_start_host(stand_in *self, const char *host, size_t workers, int pid)
{
    json_t *listed = json_array();
    for (size_t i = 0; i < workers; i++) {
        char *name = weir_format("%s.%zu", host, i + 1);
        json_array_append_new(listed, json_pack("{ss si}", "name", name, "pid", pid));
        stand_in_set(
            self, WEIR_KEY_WORKERS, name,
            json_pack("{ss si so}", "host", host, "pid", pid, "boot", json_sprintf("%d", pid)));
        free(name);
    }
    stand_in_set(self, WEIR_KEY_HOSTS, host,
                 json_pack("{so ss ss}", "workers", listed, "store", host, "store_id", "first"));
}

void stand_in_deploy(stand_in *self, const char *group, size_t instances, const char *host)
{
    weir_stage stage = {"only", instances};
    json_t *stages = weir_deployment_stages(&(weir_topology){.stages = &stage, .stage_count = 1});
    if (host)
        weir_deployment_pin(stages, 0, 0, host);
    stand_in_set(self, WEIR_KEY_GROUPS, group, json_pack("{so}", "stages", stages));
}

bool stand_in_commit(stand_in *self, weir_transaction *transaction)
{
    bool held = true;
    for (size_t i = 0; i < transaction->guards.count; i++) {
        const weir_guard *guard = &transaction->guards.items[i];
        held =
            held && weir_registry_find(self->registry, guard->key, "").revision == guard->revision;
    }
    weir_update update = {0};
    self->revision += held;
    for (size_t i = 0; held && i < transaction->writes.count; i++) {
        const weir_write *write = &transaction->writes.items[i];
        weir_update_add(&update, write->key,
                        write->text ? json_loads(write->text, JSON_DECODE_ANY, NULL) : NULL,
                        self->revision);
    }
    weir_registry_apply(self->registry, &update);
    weir_transaction_clear(transaction);
    return held;
}

size_t stand_in_settle(stand_in *self, const weir_candidate *candidate)
{
    enum { ETCD_MOST_STEPS = 128, MOST_ROUNDS = 1000 };
    for (size_t count = 0;; count++) {
        weir_transaction transaction = {0};
        weir_leader_decide(self->registry, candidate, &transaction);
        if (transaction.writes.count == 0) {
            weir_transaction_clear(&transaction);
            return count;
        }
        WEIR_ASSERT(WEIR_MAX(transaction.guards.count, transaction.writes.count) <=
                    ETCD_MOST_STEPS);
        bool held = stand_in_commit(self, &transaction);
        WEIR_ASSERT(held && count < MOST_ROUNDS);
    }
}
