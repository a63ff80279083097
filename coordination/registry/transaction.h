/* coordination/registry/transaction.h: writes that happen together, and only if what was read still
 * stands. A plain value that may be handed to another thread. Zeroed, it is empty. */
#pragma once
#include "coordination/registry/json.h"

typedef struct {
    const char *key;
    int64_t revision; /* 0 if the key must not exist */
} weir_guard;

typedef struct {
    const char *key;  /* a deletion's may end in "/", for all that is under it */
    const char *text; /* JSON, or NULL to delete */
    bool leased;      /* it lasts only as long as its writer's lease */
} weir_write;

typedef struct {
    weir_arena *arena;
    WEIR_LIST(weir_guard) guards;
    WEIR_LIST(weir_write) writes;
} weir_transaction;

/* A key is given in two parts, which are joined. A key may be written only once. */
void weir_transaction_guard(weir_transaction *self, const char *prefix, const char *name,
                            int64_t revision);
/* These two take the value. */
void weir_transaction_put(weir_transaction *self, const char *prefix, const char *name,
                          json_t *value);
void weir_transaction_lease(weir_transaction *self, const char *prefix, const char *name,
                            json_t *value);
void weir_transaction_delete(weir_transaction *self, const char *prefix, const char *name);
/* Deletes all that is under PREFIX NAME "/". */
void weir_transaction_delete_under(weir_transaction *self, const char *prefix, const char *name);

/* Whether it is near etcd's limits, so that more than a few further steps belong in the next. */
bool weir_transaction_full(const weir_transaction *self);
void weir_transaction_clear(weir_transaction *self);
