/* cli/deploy/bundle.h: the groups of a cluster file, planned, checked against each other, and
 * packed as the records that workers run them from. */
#pragma once
#include "coordination/config/config.h"
#include "coordination/registry/registry.h"
#include "node/engine/instance.h"
#include "node/worker/group.h"

/* A file that a group reads or writes. */
typedef struct {
    const weir_port_config *port;
    const weir_host_config *host; /* NULL if any will do */
    const char *uri, *path;
    weir_port_kind kind;
    size_t id;        /* the plan's input, or the job's output */
    size_t partition; /* of an input, or the instance that writes an output */
} weir_bundle_file;

typedef struct {
    weir_arena *arena;
    const weir_config *cluster;
    const weir_group_config *config;
    weir_spec spec;
    const weir_spec *deployed; /* what it goes on from, or NULL */
    weir_group *group;
    WEIR_LIST(weir_bundle_file) files;
    json_t *record; /* its logs have no incarnations yet */
} weir_bundle;

/* Each comes after those that it reads. */
typedef struct {
    weir_bundle *items;
    size_t count;
} weir_bundles;

/* It enters the cluster file's folder, where the groups' paths start. The registry says what is
 * deployed now, and `resets` which of that is to be forgotten. Both may be NULL. */
weir_bundles *weir_bundles_new(weir_arena *arena, const weir_config *config,
                               const weir_registry *registry, const weir_strings *resets,
                               weir_error *err);
void weir_bundles_destroy(weir_bundles **self_p);

void weir_bundle_print_notices(const weir_bundle *self, bool with_growth);
