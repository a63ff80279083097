/* coordination/registry/registry.h: a process's copy of what its cluster keeps in etcd. It does no
 * I/O and belongs to one thread. coordination/README.md describes the records. */
#pragma once
#include "coordination/registry/json.h"

/* Every key of a cluster starts with this and then its name. The number is the format's version. */
#define WEIR_KEY_ROOT "/weir/1/"

/* Workers follow only these, so that what they cost does not grow with the number of hosts. */
#define WEIR_KEY_WORK "work/"
#define WEIR_KEY_CLUSTER WEIR_KEY_WORK "cluster"
#define WEIR_KEY_IDENTITY WEIR_KEY_WORK "identity"
#define WEIR_KEY_INCARNATION WEIR_KEY_WORK "incarnation"
#define WEIR_KEY_GROUPS WEIR_KEY_WORK "groups/"
#define WEIR_KEY_PLACEMENTS WEIR_KEY_WORK "placements/"
#define WEIR_KEY_OUTCOMES WEIR_KEY_WORK "outcomes/"
#define WEIR_KEY_STREAMS WEIR_KEY_WORK "streams/"
#define WEIR_KEY_LOGS WEIR_KEY_WORK "logs/"
#define WEIR_KEY_CHANGES WEIR_KEY_WORK "changes/"
#define WEIR_KEY_CUTS WEIR_KEY_WORK "cuts/"
#define WEIR_KEY_ANCESTORS WEIR_KEY_WORK "ancestors/"

#define WEIR_KEY_LEADER "leader"
#define WEIR_KEY_HOSTS "hosts/"
#define WEIR_KEY_WORKERS "workers/"
#define WEIR_KEY_STOPS "stops/"
#define WEIR_KEY_DRAINS "drains/"
#define WEIR_KEY_REPORTS "reports/"

typedef struct {
    char *key;        /* within the cluster */
    json_t *value;    /* in an update, NULL deletes the key */
    int64_t revision; /* etcd's, at the last change */
} weir_record;

/* Changes, in order. It owns its records and may be handed to another thread. Zeroed, it is empty.
 */
typedef struct {
    weir_record *records;
    size_t count, capacity;
    bool whole; /* they replace all that was known */
} weir_update;

/* Takes the value. */
void weir_update_add(weir_update *self, const char *key, json_t *value, int64_t revision);
/* Moves later changes to the end, and leaves `later` empty. */
void weir_update_merge(weir_update *self, weir_update *later);
void weir_update_clear(weir_update *self);

typedef struct weir_registry weir_registry;

weir_registry *weir_registry_new(void);
void weir_registry_destroy(weir_registry **self_p);
/* It shares nothing with the original, and so may be handed to another thread. */
weir_registry *weir_registry_copy(const weir_registry *self);
/* Empties the update, and returns whether it held anything. Records that were found earlier are
 * then no longer valid. */
bool weir_registry_apply(weir_registry *self, weir_update *update);
/* Until it has had a whole update, a missing record means nothing. */
bool weir_registry_loaded(const weir_registry *self);

/* The record whose key is the two joined. If there is none, its value is NULL and its revision 0.
 */
weir_record weir_registry_find(const weir_registry *self, const char *prefix, const char *name);

typedef struct {
    const weir_record *items;
    size_t count;
} weir_listing;

/* Those under a prefix, in order of key. With a name, those under PREFIX NAME "/". */
weir_listing weir_registry_list(const weir_registry *self, const char *prefix, const char *name);

/* The last part of its key. */
const char *weir_record_name(const weir_record *self);
