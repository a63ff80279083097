/* coordination/host/allegiance.h: which registry a host's logs belong to. A store deletes the logs
 * that its registry does not list, so it must not obey one that was begun afresh after etcd's data
 * was lost. Each registry has a random identity, and each store keeps a note of it. These block. */
#pragma once
#include "coordination/registry/registry.h"
#include "core/error.h"

/* "" until a store has proposed one. */
const char *weir_registry_identity(const weir_registry *registry);

/* The identity that the logs in that host's folder belong to, or NULL if there are none. Free it.
 */
char *weir_allegiance_of(const char *host_folder);
/* Fails if any host that is up says that its logs are from another registry. */
bool weir_allegiance_check_hosts(const weir_registry *registry, weir_error *err);
/* Fails if the store in that host's folder has logs from another registry. */
bool weir_allegiance_check(const char *host_folder, const weir_registry *registry, weir_error *err);
/* Notes that they belong to this one, which must have an identity. */
bool weir_allegiance_note(const char *host_folder, const weir_registry *registry, weir_error *err);
