/* cli/cluster/fetch.h: a host's log files, through its broker. These block, and belong to one
 * thread. */
#pragma once
#include "cascade/transport/transport.h"
#include "coordination/registry/deployment.h"

/* Start it with the first two. */
typedef struct {
    const char *cluster, *keys_folder;
    weir_transport *transport; /* made when it is first needed */
    int64_t patience_ns;       /* with each answer, or 0 for the usual */
} weir_fetcher;

/* As for weir_logbook_read. */
typedef struct {
    const char *name;
    int64_t age, offset;
} weir_piece;

bool weir_fetch_piece(weir_fetcher *self, const char *broker, weir_piece piece, weir_buffer *out,
                      bool *found, weir_error *err);
void weir_fetcher_close(weir_fetcher *self);

typedef struct {
    const char *host, *name;
} weir_rejects_place;
typedef WEIR_LIST(weir_rejects_place) weir_rejects_places;

/* The file of each worker that the group has had. They lie in the arena. */
weir_rejects_places weir_rejects_places_of(weir_arena *arena, const weir_deployment *group);
