/* coordination/etcd/gateway.h: HTTP to etcd's JSON gateway, with libcurl. It talks to one member at
 * a time, and turns to the next when that one fails. It blocks, and belongs to one thread. */
#pragma once
#include "coordination/registry/json.h"
#include "core/options.h"

/* In a keys folder: the cluster's authority, and what every node shows to etcd. */
#define WEIR_TLS_AUTHORITY "ca.crt"
#define WEIR_TLS_AUTHORITY_KEY "ca.key"
#define WEIR_TLS_CERTIFICATE "node.crt"
#define WEIR_TLS_KEY "node.key"

/* How to reach a cluster's etcd. */
typedef struct {
    const char *cluster;
    weir_strings urls;       /* in the order to try them */
    const char *keys_folder; /* for https, or NULL */
    bool managed;            /* the managers run its members */
} weir_etcd_access;

typedef struct weir_gateway weir_gateway;

/* Every wait ends at once, in failure, while `cancel_fd` is readable. It may be -1. */
weir_gateway *weir_gateway_new(const weir_etcd_access *access, int cancel_fd);
void weir_gateway_destroy(weir_gateway **self_p);
/* Adds a member to those that it tries. */
void weir_gateway_learn(weir_gateway *self, const char *url);

/* Posts the request, which it takes, to each member in turn until one answers. So a request may be
 * carried out twice. `patience_ns` is for each member. */
json_t *weir_gateway_call(weir_gateway *self, const char *path, json_t *request,
                          int64_t patience_ns, weir_error *err);
/* Whether the last call failed because etcd found fault with the request itself. */
bool weir_gateway_refused(const weir_gateway *self);
/* Whether it failed in the TLS handshake with every member that was there. */
bool weir_gateway_distrusted(const weir_gateway *self);

/* Whether any member answers a GET of the path. */
bool weir_gateway_probe(weir_gateway *self, const char *path, int64_t patience_ns);

/* Starts a request, which it takes, whose answers keep coming. There is one at a time. It breaks
 * when its member is given up, which is how a member that has gone silent is left. */
void weir_gateway_open_stream(weir_gateway *self, const char *path, json_t *request);
void weir_gateway_close_stream(weir_gateway *self);
bool weir_gateway_streaming(const weir_gateway *self);
/* The next answer that has arrived, or NULL. */
json_t *weir_gateway_next(weir_gateway *self);
/* Returns when the stream has an answer or breaks, `wake_fd` is readable, or at the deadline. */
void weir_gateway_wait(weir_gateway *self, int wake_fd, weir_time deadline);
