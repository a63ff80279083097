/* tests/lib/stand_in.h: a registry that commits transactions itself, as etcd would, and the records
 * that hosts and deploys put there. With it the leader's decisions run with no process. */
#pragma once
#include "coordination/leader/leader.h"
#include "coordination/registry/deployment.h"

typedef struct {
    weir_registry *registry;
    int64_t revision;
} stand_in;

/* A cluster that wants the hosts h0, h1 and so on, which are all up. */
stand_in stand_in_new(size_t hosts, size_t workers);
/* Takes the value; NULL deletes. */
void stand_in_set(stand_in *self, const char *prefix, const char *name, json_t *value);
/* Starts a host, or all its workers again, as processes with this pid. */
void stand_in_start_host(stand_in *self, const char *host, size_t workers, int pid);
/* A group of one stage. Its first instance is tied to `host`, unless that is NULL. */
void stand_in_deploy(stand_in *self, const char *group, size_t instances, const char *host);

/* Clears the transaction, and returns whether its guards held. */
bool stand_in_commit(stand_in *self, weir_transaction *transaction);
/* Lets the candidate act until it has nothing to do. Returns how many transactions that took. */
size_t stand_in_settle(stand_in *self, const weir_candidate *candidate);
