/* coordination/registry/deployment.h: a group as the registry holds it: what is wanted, where it
 * was placed, and how that ended. Pure functions, whose results last until the registry changes. */
#pragma once
#include "coordination/registry/registry.h"
#include "core/topology.h"

typedef struct {
    const char *name;
    weir_record wanted, placement, outcome;
    weir_record change, cut, ancestor; /* see handover.h */
    bool stopped;
    /* The revision of a placement of what is wanted now, or 0 if its instances should not run. */
    int64_t epoch;
} weir_deployment;

/* If there is no such group, `wanted` has no value. */
weir_deployment weir_deployment_find(const weir_registry *registry, const char *name);
/* The same for a name that a user typed, in any case. It fails if there is no such group. */
bool weir_deployment_search(const weir_registry *registry, const char *name, weir_deployment *out,
                            weir_error *err);

/* Whether it takes no timed checkpoints, and so starts again as a whole. */
bool weir_deployment_is_lossy(const weir_deployment *self);
/* The instances of a running group that are on the host, and are `tied` to it or are not. */
size_t weir_deployment_count_on(const weir_deployment *self, const char *host, bool tied);
/* The worker that an instance was last placed on, or "". */
const char *weir_deployment_worker(const weir_deployment *self, size_t stage, size_t index);
/* The revision of the placement that started the instance where it is. */
int64_t weir_deployment_instance_epoch(const weir_deployment *self, size_t stage, size_t index);
/* What that worker has written under a prefix for this placement, or NULL. */
const json_t *weir_deployment_news(const weir_deployment *self, const weir_registry *registry,
                                   const char *prefix, const char *worker);

/* A group's **life** starts when it is first deployed or starts from nothing, and is the
 * incarnation of its diaries. Each change of plan within a life starts a **generation**. */
int64_t weir_deployment_life(const weir_deployment *self);
int64_t weir_deployment_generation(const weir_deployment *self);
/* The names of the diaries of an instance's checkpoints, and of an input's events. */
const char *weir_checkpoint_diary_name(weir_arena *arena, const char *group, int64_t generation,
                                       size_t stage, size_t index);
const char *weir_input_diary_name(weir_arena *arena, const char *group, const char *input,
                                  size_t partition);
/* Whether a diary of the group may still be needed. One that is newer than the registry may. */
bool weir_deployment_keeps_diary(const weir_deployment *self, const char *name,
                                 uint64_t incarnation);

/* Its placement, changed to say that nothing should run. */
json_t *weir_deployment_halted(const weir_deployment *self);

typedef enum {
    WEIR_GROUP_STARTING,
    WEIR_GROUP_RUNNING,
    WEIR_GROUP_STOPPED,
    WEIR_GROUP_FINISHED,
    WEIR_GROUP_FAILED,
} weir_group_state;

/* A group is running while every worker that it is placed on is up and has registered it. */
weir_group_state weir_deployment_state(const weir_deployment *self, const weir_registry *registry);
const char *weir_group_state_name(weir_group_state state);
/* Gives the error of a group that has failed, and returns false. */
bool weir_deployment_failure(const weir_deployment *self, weir_error *err);
/* Words to follow "waiting for", if a host that is down keeps it from running, or else NULL. */
const char *weir_deployment_obstacle(const weir_deployment *self, const weir_registry *registry,
                                     weir_arena *arena);
/* The records of an input that have been "read" or "rejected", over all its workers. */
int64_t weir_deployment_count(const weir_deployment *self, const weir_registry *registry,
                              size_t input, const char *what);
/* The pid of a worker, if it is up and is still the process that the placement names, or 0. */
int64_t weir_deployment_pid(const weir_deployment *self, const weir_registry *registry,
                            const char *worker);

/* A worker's own record, if its host is up and its manager vouches for it, or NULL. A dead worker's
 * record lasts until its lease ends. */
const json_t *weir_worker_find(const weir_registry *registry, const char *worker);
/* The record of the log that a group keeps for a stream, or NULL. Names ignore case. */
const json_t *weir_deployment_log(const json_t *wanted, const char *stream);
/* The first of another group's logs that a group's record reads, or NULL. */
const char *weir_deployment_reads(const json_t *wanted, const char *other);
/* The group that writes the log GROUP.STREAM. */
bool weir_log_group(const weir_registry *registry, const char *name, weir_deployment *out);
bool weir_worker_is_on(const char *worker, const char *host);
/* Of the log GROUP.STREAM, or 0 if there is none. */
int64_t weir_log_incarnation(const weir_registry *registry, const char *name);
bool weir_host_is_draining(const weir_registry *registry, const char *host);
/* The hosts that are wanted, as an object by name. It is NULL until the first deploy. */
json_t *weir_cluster_hosts(const weir_registry *registry);

/* The stages for a group's record, with no instance tied to a host. */
json_t *weir_deployment_stages(const weir_topology *topology);
/* Ties an instance to a host. Returns the other host if it is tied to one already, or NULL. */
const char *weir_deployment_pin(json_t *stages, size_t stage, size_t index, const char *host);
