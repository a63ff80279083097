/* coordination/leader/holding.h: which stores hold a group's logs and diaries. Pure functions,
 * whose results last until the registry changes. docs/storage.md gives the rules, and why they are
 * safe.
 */
#pragma once
#include "cascade/store/store.h"
#include "coordination/registry/deployment.h"
#include "coordination/registry/transaction.h"

/* What each store says of itself. Workers do not follow it. */
#define WEIR_KEY_STORES "stores/"

typedef struct {
    const char *host, *address, *store_id;
    weir_holder_standing standing;
} weir_holder;

typedef struct {
    weir_holder items[WEIR_MOST_HOLDERS]; /* the first serves the logs */
    size_t count;
    int64_t epoch; /* or 0 if none has been chosen */
} weir_holders;

weir_holders weir_holders_find(const weir_registry *registry, const char *group);
/* The holder on that host, or NULL. */
const weir_holder *weir_holders_on(const weir_holders *self, const char *host);
/* The hosts of those that are whole, as an array. */
json_t *weir_holders_describe(const weir_holders *self);
/* Whether as many are whole as the cluster's multiplicity asks for. */
bool weir_holders_suffice(const weir_holders *self, const weir_registry *registry);

typedef enum {
    WEIR_HOLDERS_STAND,
    WEIR_HOLDERS_AWAITED, /* it has none yet, so it should not be placed */
    WEIR_HOLDERS_LOST,    /* the error says so */
} weir_holders_state;

/* Adds to the leader's transaction whatever change of holders is due. While it is `patient`, hosts
 * that are missing may just be starting. Only one new holder is chosen while *may_choose, which is
 * then cleared, so that each choice sees the last. */
weir_holders_state weir_holders_tend(const weir_registry *registry, const weir_deployment *group,
                                     bool patient, bool *may_choose, weir_transaction *out,
                                     weir_error *err);
/* Whether the leader has yet to move a group's logs off a host, and has somewhere to put them. */
bool weir_holders_are_leaving(const weir_registry *registry, const weir_deployment *group,
                              const char *host);
