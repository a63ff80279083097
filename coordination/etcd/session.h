/* coordination/etcd/session.h: a process's standing in its cluster. A thread of its own keeps a
 * lease, keeps the process's records written, and follows the registry, through any failure of
 * etcd. All the functions belong to the thread that made it, and none blocks but the last. */
#pragma once
#include "coordination/etcd/etcd.h"

typedef struct weir_session weir_session;

/* Tells one run of a process from the next. */
typedef struct {
    char text[17];
} weir_boot;
weir_boot weir_boot_new(void);

/* It follows the keys under `scope`. */
weir_session *weir_session_new(const weir_etcd_access *access, const char *scope, int64_t lease_ns);
/* Its leased records then last until the lease runs out. */
void weir_session_destroy(weir_session **self_p);

/* Readable when weir_session_update has something to do. */
int weir_session_fd(const weir_session *self);
/* Brings the registry up to date, and returns whether it changed. Without a quorum it stays as it
 * was, so what is running keeps running. */
bool weir_session_update(weir_session *self);
const weir_registry *weir_session_registry(const weir_session *self);
/* Whether etcd answered when it was last asked. If not, it says why. */
bool weir_session_connected(weir_session *self, weir_error *err);
/* Checks at once that its member of etcd still answers. A watch does not notice one that has gone
 * silent, and a long lease is seldom renewed. */
void weir_session_doubt(weir_session *self);

/* Keeps a record at this value, which it takes, for as long as the process lives: it is written
 * again if the lease is lost. NULL withdraws it. */
void weir_session_announce(weir_session *self, const char *prefix, const char *name, json_t *value);
/* Writes a record that outlasts the process. Of several values, only the last is sure to arrive. */
void weir_session_record(weir_session *self, const char *prefix, const char *name, json_t *value);
/* Takes a transaction, in place of any that has not been sent yet, and tries until etcd answers.
 * The registry shows the result: either its writes, or the change that broke a guard. */
void weir_session_submit(weir_session *self, weir_transaction *transaction);

/* Gives the lease back, so that others learn at once that the process has gone, and destroys it. */
void weir_session_resign(weir_session **self_p);
