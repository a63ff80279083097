/* cli/cluster/cluster.h: how a command finds its cluster, reads the registry, and changes it. It
 * tries every member of etcd, and carries on through a failover. It blocks, and belongs to one
 * thread. */
#pragma once
#include "cli/command.h"
#include "coordination/config/layout.h"
#include "coordination/etcd/etcd.h"
#include "coordination/registry/deployment.h"
#include "core/time.h"

/* How long a command keeps trying. */
#define WEIR_CLUSTER_PATIENCE WEIR_MINUTE

typedef struct {
    const char *config, *broker, *keys;
} weir_cluster_choice;

/* Rows for the table of a settings struct that has the choice as `cluster`. */
#define WEIR_CONFIG_OPTION(settings)                                                \
    {                                                                               \
        .name = "config", .letter = 'c', .type = WEIR_OPTION_TEXT,                  \
        .offset = offsetof(settings, cluster.config), .value_name = "FILE",         \
        .help = "the cluster file; by default $WEIR_CONFIG, or else ./cluster.conf" \
    }
#define WEIR_CLIENT_OPTIONS(settings)                                                         \
    WEIR_CONFIG_OPTION(settings),                                                             \
        {.name = "broker",                                                                    \
         .type = WEIR_OPTION_TEXT,                                                            \
         .offset = offsetof(settings, cluster.broker),                                        \
         .value_name = "HOST:PORT",                                                           \
         .help = "a broker to ask, in place of the cluster file; commas part several"},       \
    {                                                                                         \
        .name = "keys", .type = WEIR_OPTION_TEXT, .offset = offsetof(settings, cluster.keys), \
        .value_name = "DIR", .help = "the folder of keys to use with --broker"                \
    }

/* For commands with no other option. */
typedef struct {
    weir_cluster_choice cluster;
} weir_cluster_settings;
extern const weir_option weir_cluster_options[1];

typedef struct {
    weir_strings addresses;
    const char *keys_folder, *cluster; /* or NULL */
    const weir_config *config;         /* or NULL */
} weir_brokers;

/* What these give lies in the arena. */
bool weir_find_brokers(weir_arena *arena, const weir_cluster_choice *choice, weir_brokers *out,
                       weir_error *err);
const weir_config *weir_find_config(weir_arena *arena, const weir_cluster_choice *choice,
                                    weir_error *err);

/* The paths of a cluster file, those of secrets too, start from its folder. */
bool weir_enter_folder(const weir_config *config, weir_error *err);

/* Whether a host is on this machine, and has neither a folder nor anything at its port. */
bool weir_host_is_unstarted(const weir_layout *layout, const weir_host_config *host);

typedef struct {
    weir_arena *arena;
    weir_layout layout;
    weir_etcd *etcd;
    weir_registry *registry;  /* empty until it is loaded */
    weir_time troubled_since; /* a steady time, or 0; WEIR_TIME_MAX once the user has been told */
    int distrusts;            /* tries in a row that have failed in TLS */
} weir_cluster;

typedef weir_exit weir_cluster_action(weir_cluster *cluster, const weir_invocation *call,
                                      weir_error *err);
/* Reads the cluster file that the call's settings choose, which they must start with, and acts. */
weir_exit weir_with_cluster(const weir_invocation *call, weir_cluster_action *action,
                            weir_error *err);
/* Defines a command's `run` that does just that. */
#define WEIR_CLUSTER_COMMAND(name, action)                              \
    static weir_exit name(const weir_invocation *call, weir_error *err) \
    {                                                                   \
        return weir_with_cluster(call, action, err);                    \
    }

/* Reads the registry afresh: one try, or as many as it takes. */
bool weir_cluster_try_load(weir_cluster *self, weir_error *err);
bool weir_cluster_load(weir_cluster *self, weir_error *err);
/* Waits a while for the registry to change, but not past the deadline. */
bool weir_cluster_await(weir_cluster *self, weir_time deadline, weir_error *err);

/* Fills the transaction with what is still to be done, guarded by what it has read. */
typedef bool weir_cluster_step(void *context, const weir_registry *registry, weir_transaction *out,
                               weir_error *err);
/* Repeats the step, on a loaded registry that it keeps fresh, until there is nothing to write. */
bool weir_cluster_change(weir_cluster *self, weir_cluster_step *step, void *context,
                         weir_error *err);

/* Loads the registry, and finds the group that the first operand names. The name lies in the
 * arena. */
weir_exit weir_cluster_find_group(weir_cluster *self, const weir_invocation *call,
                                  const char **name, weir_error *err);
