/* node/worker/service/part.h: the instances of one group that its placement gives to this worker.
 * They come and go one by one, for as long as the group's record stays the same. It belongs to the
 * engine thread. */
#pragma once
#include "coordination/config/settings.h"
#include "coordination/etcd/session.h"
#include "coordination/registry/deployment.h"
#include "node/worker/exchange.h"
#include "node/worker/group.h"
#include "node/worker/report.h"

/* The worker that parts run in. It must outlive them. */
typedef struct {
    const char *name, *boot;
    const weir_settings *settings;
    weir_session *session;
    weir_exchange *exchange;
    weir_reporter reporter; /* a temporary cluster's, or one with no `take` */
} weir_part_home;

typedef struct weir_part weir_part;

/* Plans the group. If that fails, the part says so in its report, as it does when an instance fails
 * later, or all have finished. */
weir_part *weir_part_new(const weir_part_home *home, const weir_deployment *deployment);
void weir_part_destroy(weir_part **self_p);

/* Whether its host's disk has kept it from starting, and it is time to make another. */
bool weir_part_is_spent(const weir_part *self);
const char *weir_part_group(const weir_part *self);
/* The revision of the group's record. */
int64_t weir_part_revision(const weir_part *self);
/* Ends the instances that are no longer its own, starts those that are new, and tells them all
 * where their peers now are. */
void weir_part_follow(weir_part *self, const weir_deployment *deployment);

/* As a pump's. */
void weir_part_move(weir_part *self, bool *moved);
void weir_part_wait(weir_part *self, weir_wait *wait);
void weir_part_stop(weir_part *self);
