/* coordination/config/layout.h: what follows from a cluster file: URLs, folders, each host's
 * settings, and the cluster's record. The results lie in the arena. */
#pragma once
#include "coordination/config/config.h"

typedef struct {
    const weir_config *config;
    weir_arena *arena;
    const char *keys_folder; /* NULL if the cluster has no keys */
} weir_layout;

/* Fails if the cluster needs keys, being on more than loopback, and there are none. */
bool weir_layout_open(weir_arena *arena, const weir_config *config, weir_layout *out,
                      weir_error *err);

const char *weir_layout_folder(const weir_layout *self, const char *host);
const char *weir_layout_broker(const weir_layout *self, const weir_host_config *host);
/* A host tries its own member first, and those with none spread over them. It may be NULL. */
weir_etcd_access weir_layout_etcd(const weir_layout *self, const weir_host_config *host);
weir_settings weir_layout_settings(const weir_layout *self, const weir_host_config *host);
json_t *weir_layout_record(const weir_layout *self);
