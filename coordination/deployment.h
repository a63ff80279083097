/* coordination/deployment.h: a group as the registry holds it: what is wanted, where it was placed,
 * and how that ended. Pure functions, whose results last until the registry changes. */
#pragma once
#include "coordination/registry.h"
#include "core/topology.h"

typedef struct {
    const char *name;
    weir_record wanted, placement, outcome;
    bool stopped;
    /* The revision of a placement of what is wanted now, or 0 if its instances should not run. */
    int64_t epoch;
} weir_deployment;

/* If there is no such group, `wanted` has no value. */
weir_deployment weir_deployment_find(const weir_registry *registry, const char *name);

/* The worker that an instance was last placed on, or "". */
const char *weir_deployment_worker(const weir_deployment *self, size_t stage, size_t index);
/* What that worker has written under a prefix for this placement, or NULL. */
const json_t *weir_deployment_news(const weir_deployment *self, const weir_registry *registry,
                                   const char *prefix, const char *worker);

/* The stages for a group's record, with no instance tied to a host. */
json_t *weir_deployment_stages(const weir_topology *topology);
/* Ties an instance to a host. Returns the other host if it is tied to one already, or NULL. */
const char *weir_deployment_pin(json_t *stages, size_t stage, size_t index, const char *host);
