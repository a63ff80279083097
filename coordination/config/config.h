/* coordination/config/config.h: the cluster file, read and checked. Plain values that lie in an
 * arena. What it says about CQL, URIs and dispatch is kept as text, for later layers to check. */
#pragma once
#include "coordination/config/settings.h"
#include "core/log.h"

typedef struct {
    const char *name;
    weir_span span;
    const char *address, *cpus;
    int64_t port, workers;
    bool relay;
} weir_host_config;

/* An `input` or an `output`. */
typedef struct {
    const char *name;
    weir_span span;
    weir_strings uris, hosts;
    bool shared;
    const char *dispatch, *retain; /* or NULL */
} weir_port_config;
typedef WEIR_LIST(weir_port_config) weir_port_configs;

enum { WEIR_MOST_PARALLELISM = 1024 };

/* The numbers are stored. */
typedef enum { WEIR_EXACTLY_ONCE, WEIR_AT_LEAST_ONCE, WEIR_AT_MOST_ONCE } weir_delivery;

/* An input whose records are timed by a database's transactions. With a subscription, they are that
 * one's part of the change stream which the input `carrier` reads. */
typedef struct {
    const char *stream, *subscription, *carrier;
} weir_fed_input;
typedef WEIR_LIST(weir_fed_input) weir_fed_inputs;
#define WEIR_CARRIER_PREFIX "_"

typedef struct {
    const char *name;
    weir_span span;
    const char *cql;
    weir_strings parameters;
    int64_t parallelism, checkpoint_ns, memory_bytes;
    weir_delivery delivery;
    weir_port_configs inputs, outputs;

    /* Set if the file has no such block, and the group captures or distributes that source. */
    const char *source;
    /* These are filled by whoever plans it: the CQL of such a group, and any group's inputs. */
    const char *text;
    weir_fed_inputs fed;
    weir_strings subscriptions; /* that it reads */
} weir_group_config;

typedef struct {
    const char *name;
    weir_span span;
    const char *uri;
} weir_source_config;

typedef struct {
    const char *name;
    weir_span span;
    const char *source;
    weir_strings tables, excluded_tables, columns, key, operations, excluded_operations;
    const char *filter, *excluded_filter; /* or NULL */
    weir_strings targets, hosts;
    bool moves, manual, pushes;
} weir_subscription_config;

typedef enum { WEIR_CHART_TABLE, WEIR_CHART_LINE, WEIR_CHART_BAR } weir_chart_type;
extern const char *const weir_chart_types[];

typedef struct {
    const char *name;
    weir_span span, stream_span, x_span, y_span, by_span;
    const char *stream;
    weir_chart_type type;
    const char *title, *x, *by; /* or NULL */
    weir_strings y;
    int64_t rows;
} weir_chart_config;

typedef struct {
    const char *name;
    weir_span span;
    const char *title; /* or NULL */
    WEIR_LIST(weir_chart_config) charts;
} weir_dashboard_config;

/* Its paths are as they were written: relative to `folder`. */
typedef struct {
    const char *path, *folder; /* absolute */
    const char *name, *data_dir, *keys_dir, *plugin_dir, *on_event;
    int64_t multiplicity, host_timeout_ns, store_bytes, log_bytes, log_files;
    weir_strings coordinators; /* names of hosts, or the URLs of an etcd that is not `managed` */
    bool managed;
    weir_log_format log_format;
    weir_restart_policy restart;
    weir_console_config console;
    WEIR_LIST(weir_host_config) hosts;
    WEIR_LIST(weir_group_config) groups;
    WEIR_LIST(weir_source_config) sources;
    WEIR_LIST(weir_subscription_config) subscriptions;
    WEIR_LIST(weir_dashboard_config) dashboards;
} weir_config;

/* One thread at a time, since libconfuse has global state. */
weir_config *weir_config_read(weir_arena *arena, const char *path, weir_error *err);

/* These fail with the name that was probably meant. */
const weir_host_config *weir_config_host(const weir_config *self, const char *name,
                                         weir_error *err);
const weir_group_config *weir_config_group(const weir_config *self, const char *name,
                                           weir_error *err);
const weir_source_config *weir_config_source(const weir_config *self, const char *name,
                                             weir_error *err);
const weir_subscription_config *weir_config_subscription(const weir_config *self, const char *name,
                                                         weir_error *err);

/* A path of the file's, made absolute. */
const char *weir_config_path(const weir_config *self, weir_arena *arena, const char *path);

/* The options of one kind of section, for the reference page: "", "host", "restart" and so on. */
const weir_options *weir_config_options(const char *section);
