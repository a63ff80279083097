/* coordination/etcd/etcd.h: leases, transactions, watches and membership, for the keys of one
 * cluster. It blocks, so an engine thread reaches it only through a session. It belongs to one
 * thread. */
#pragma once
#include "coordination/etcd/gateway.h"
#include "coordination/registry/registry.h"
#include "coordination/registry/transaction.h"

typedef struct weir_etcd weir_etcd;

/* As weir_gateway_new. */
weir_etcd *weir_etcd_new(const weir_etcd_access *access, int cancel_fd);
void weir_etcd_destroy(weir_etcd **self_p);
/* Adds a member to those that it tries. */
void weir_etcd_learn(weir_etcd *self, const char *url);
/* Passes quickly over members that are silent, for a client that has only a moment's business. */
void weir_etcd_seek(weir_etcd *self);
/* Whether the last failure was the request's fault, so that trying again will not help. */
bool weir_etcd_refused(const weir_etcd *self);
/* Whether it was in TLS: our keys are another cluster's, or a member has just been killed. */
bool weir_etcd_distrusted(const weir_etcd *self);

bool weir_etcd_grant(weir_etcd *self, int64_t ttl_ns, int64_t *lease, weir_error *err);
/* Sets *lease to 0 if it has expired. */
bool weir_etcd_renew(weir_etcd *self, int64_t *lease, int64_t patience_ns, weir_error *err);
bool weir_etcd_revoke(weir_etcd *self, int64_t lease, weir_error *err);

/* Sets *held to whether the guards did. After a failure it may or may not have been carried out,
 * and guards may fail on the transaction's own writes, if a member fell silent after making them.
 */
bool weir_etcd_commit(weir_etcd *self, const weir_transaction *transaction, int64_t lease,
                      bool *held, weir_error *err);

/* Adds every record under `scope` to the update, as a whole. */
bool weir_etcd_list(weir_etcd *self, const char *scope, weir_update *update, weir_error *err);
/* Adds what has changed under `scope` since the last call to this or to weir_etcd_list, missing
 * nothing: the watch resumes from its revision, and all is listed again if that has been compacted.
 * If there is no news it waits for some, until `wake_fd` is readable or the deadline. Members that
 * the cluster's record names are added to those that it tries. */
bool weir_etcd_follow(weir_etcd *self, const char *scope, int wake_fd, weir_time deadline,
                      weir_update *update, weir_error *err);

typedef struct {
    const char *id, *peer_url;
    bool started, learner;
} weir_member;
typedef WEIR_LIST(weir_member) weir_members;

typedef enum { WEIR_MEMBER_ADD, WEIR_MEMBER_PROMOTE, WEIR_MEMBER_REMOVE } weir_member_change;

/* A member answers this even without a quorum. The list lies in the arena. */
bool weir_etcd_members(weir_etcd *self, weir_arena *arena, weir_members *out, weir_error *err);
/* A member is added by its peer URL, and always as a learner, which cannot cost the quorum. */
bool weir_etcd_change_member(weir_etcd *self, weir_member_change change, const weir_member *member,
                             weir_error *err);
