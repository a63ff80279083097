/* cli/replication/targets.h: the databases that keep lists of exceptions, reached directly. It
 * blocks. Paths in their URIs start from the current folder. */
#pragma once
#include "coordination/registry/json.h"
#include "node/adapters/call.h"
#include "node/databases/exceptions.h"

typedef struct {
    weir_endpoint endpoint;
    /* NULL until it has been reached. */
    weir_call *call;
    weir_database *database;
    weir_exceptions *exceptions;
} weir_target;
typedef WEIR_LIST(weir_target *) weir_targets;

/* Adds it, in the arena, unless it is there already. It fails if it is not a database. */
bool weir_targets_add(weir_targets *self, weir_arena *arena, const char *uri, weir_error *err);
/* The same for any output's URI: one that is not a database's is passed over. */
bool weir_targets_offer(weir_targets *self, weir_arena *arena, const char *uri, weir_error *err);

/* Connects, and visits the first `most` of its exceptions, or all if that is 0. Leave it
 * afterwards, whether or not that failed. */
bool weir_target_list(weir_target *self, const char *plugin_folder, size_t most,
                      weir_exception_visitor *visit, void *context, weir_error *err);
/* These two once it has been listed. */
bool weir_target_count(weir_target *self, int64_t *out, weir_error *err);
bool weir_target_resolve(weir_target *self, int64_t id, bool retry, weir_resolution *out,
                         weir_error *err);
void weir_target_leave(weir_target *self);

json_t *weir_exception_json(const weir_target *target, const weir_exception *exception);
