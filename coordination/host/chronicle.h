/* coordination/host/chronicle.h: the last events that a host has told, which it keeps in the
 * registry for every console to show. It belongs to the manager's thread. */
#pragma once
#include "coordination/etcd/session.h"
#include "coordination/host/crew.h"

/* With a host's name. Its `events` are in order of time. */
#define WEIR_KEY_EVENTS "events/"

/* Start it with its host. */
typedef struct {
    const char *host;
    json_t *events;
    bool continued; /* it has those of the host's earlier managers */
    bool unwritten;
} weir_chronicle;

void weir_chronicle_add(weir_chronicle *self, const weir_event *event);
/* Records what is new, once the registry has been loaded. */
void weir_chronicle_write(weir_chronicle *self, weir_session *session);
void weir_chronicle_free(weir_chronicle *self);
