/* coordination/config/settings.h: what the processes of one host know before they reach etcd. A
 * plain value, which each process hands to those that it starts. It holds no secret. */
#pragma once
#include "cascade/transport/transport.h"
#include "coordination/etcd/gateway.h"
#include "coordination/host/supervision.h"

/* The variable of the environment that carries them. */
#define WEIR_SETTINGS_VARIABLE "WEIR_SETTINGS"

/* In a host's folder. */
#define WEIR_STORE_FOLDER "store"

/* A host's ports, counted from its broker's. */
enum {
    WEIR_PORT_ETCD = 1,
    WEIR_PORT_ETCD_PEER = 2,
    WEIR_PORT_CONSOLE = 3,
    WEIR_PORT_STORE = 4,
    WEIR_PORT_WORKERS = 10,
    WEIR_MOST_WORKERS = 256,
};

typedef struct {
    bool enabled;
    const char *address; /* or NULL for the host's own */
    weir_strings names;
} weir_console_config;

typedef struct {
    const char *host, *address;
    int64_t port; /* 0 in a temporary cluster, whose workers take any that is free */
    int64_t workers;
    const char *cpus; /* or NULL */
    bool relay;
    const char *store_id; /* changes if the store's folder is lost; the keeper sets it */
    const char *folder;   /* for this host's data */

    weir_etcd_access etcd;
    /* For a member of etcd on this host, and those that found the cluster with it. */
    const char *client_url, *peer_url;
    weir_strings founders; /* their peer URLs */

    weir_restart_policy restart;
    int64_t host_timeout_ns;
    const char *on_event;       /* a shell command, or NULL */
    const char *library_folder; /* the only one that plug-ins may come from, or NULL for any */
    /* Any user of the machine can write to a temporary cluster's etcd, so its workers run only the
     * group whose record has this digest. NULL in a lasting cluster. */
    const char *only_group;
    /* If a temporary cluster's run can be resumed: the store that its `weir run` keeps, and which
     * run this is. */
    const char *state_store;
    int64_t state_epoch;
    int64_t log_bytes, log_files;
    bool json_log;
    weir_console_config console;

    /* Descriptors that are inherited, or 0: the roster; pipes to the keeper for events and for
     * etcd's log; and, in a temporary cluster, a worker's pipe for its reports. */
    int64_t roster_fd, event_fd, etcd_output_fd, report_fd;
} weir_settings;

static inline bool weir_settings_temporary(const weir_settings *self)
{
    return self->port == 0;
}

/* Its manager's lease says whether a process lives. Its own only tidies up, and can be cheap. */
static inline int64_t weir_settings_long_lease_ns(const weir_settings *self)
{
    return 30 * self->host_timeout_ns;
}

/* Listens on the host's port at that offset. */
weir_transport *weir_settings_listen(const weir_settings *self, int64_t offset, weir_error *err);
/* HOST:PORT for the port at that offset. It lies in the arena. */
const char *weir_settings_endpoint(const weir_settings *self, weir_arena *arena, int64_t offset);
/* What other hosts dial to reach a process of this one. It lies in the arena. */
const char *weir_settings_reach(const weir_settings *self, weir_arena *arena, const char *endpoint);
const char *weir_endpoint_name(weir_arena *arena, const char *address, int64_t port);

/* Gives WEIR_SETTINGS=..., in the arena. */
const char *weir_settings_export(const weir_settings *self, weir_arena *arena);
/* Reads them from the environment. Their text lies in the arena. */
bool weir_settings_import(weir_arena *arena, weir_settings *out, weir_error *err);
