/* node/worker/sinks/route.h: what an output's URI asks of the plan, and of a plug-in. */
#pragma once
#include "node/adapters/adapter.h"
#include "node/worker/group.h"

/* It lies in an arena. */
typedef struct {
    weir_endpoint endpoint;
    const char *query;
    const char *place; /* tells it from the query's other outputs, and has no secret */
    bool mirror;
    bool carries_changes; /* so that none may be dropped */
    weir_strings key;
    bool key_is_unique;
} weir_route;

/* For an output that goes to a plug-in. The job must have its query. */
bool weir_route_find(weir_arena *arena, const weir_group *group, size_t output, const char *uri,
                     weir_route *out, weir_error *err);
/* The places of its key among some columns, or NULL if one is not there. */
size_t *weir_route_key(weir_arena *arena, const weir_route *self, weir_schema columns,
                       weir_error *err);

/* Sets what the URIs mean for a job's outputs, which have their queries. */
bool weir_route_outputs(const weir_group *group, weir_job_output *outputs, weir_error *err);
