#include "coordination/quorum/steward.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coordination/quorum/member.h"
#include "coordination/quorum/membership.h"
#include "coordination/thread.h"
#include "core/log.h"
#include "core/system.h"
#include "core/time.h"

#define PROBE_PATIENCE (500 * WEIR_MILLISECOND)
/* While there is something to wait for. */
#define EAGER_PERIOD (200 * WEIR_MILLISECOND)

struct weir_steward {
    const weir_settings *settings;
    weir_slot *slot;
    pthread_t thread;
    int cancel;
    /* The thread's. `others` may be NULL. */
    weir_gateway *client, *peer, *others;
    weir_etcd *etcd;
    pid_t newcomer;   /* the last process of a member that has never served, or 0 */
    int64_t grace_ns; /* what the next one will be given */
    weir_time grace_ends_at;

    pthread_mutex_t mutex;
    json_t *wishes; /* the peers that are wanted and alive, or NULL unless the manager leads */
};

/* A new member is silent until it has replayed the others' log, and if it is killed meanwhile its
 * successor starts from nothing. So each of those is given more than twice as long as the last. */
static bool may_be_catching_up(weir_steward *self)
{
    if (weir_member_has_served(self->settings)) {
        self->grace_ns = 0;
        return false;
    }
    pid_t pid = self->slot->pid;
    if (pid && pid != self->newcomer) {
        self->newcomer = pid;
        self->grace_ends_at = weir_steady_time() + self->grace_ns;
        self->grace_ns = WEIR_MIN(2 * self->grace_ns + self->settings->restart.hung_ns, WEIR_HOUR);
    }
    return weir_steady_time() < self->grace_ends_at;
}

/* A member that is starting serves no client until there is a quorum, and is not to blame for that.
 * One that stays silent while the others serve has hung, or has founded a cluster of its own.
 * Returns whether it serves. */
static bool probe(weir_steward *self)
{
    bool serves = weir_gateway_probe(self->client, "/version", PROBE_PATIENCE);
    if (serves && !weir_member_has_served(self->settings))
        weir_member_mark_served(self->settings);
    if (may_be_catching_up(self) || serves ||
        (weir_gateway_probe(self->peer, "/version", PROBE_PATIENCE) &&
         !(self->others && weir_gateway_probe(self->others, "/version", PROBE_PATIENCE))))
        self->slot->pulse = true;
    return serves;
}

/* Returns whether the members are as they should be. */
static bool tend(weir_steward *self, weir_arena *arena)
{
    pthread_mutex_lock(&self->mutex);
    weir_strings wanted = weir_json_strings(arena, self->wishes, "wanted");
    weir_strings alive = weir_json_strings(arena, self->wishes, "alive");
    weir_strings urls = weir_json_strings(arena, self->wishes, "urls");
    pthread_mutex_unlock(&self->mutex);
    for (size_t i = 0; i < urls.count; i++)
        weir_etcd_learn(self->etcd, urls.items[i]);

    weir_members members;
    weir_member_change change;
    const weir_member *member;
    weir_error err;
    if (!wanted.count || !weir_etcd_members(self->etcd, arena, &members, &err) ||
        !weir_membership_tend(&members, &wanted, &alive, &change, &member))
        return true;
    if (weir_etcd_change_member(self->etcd, change, member, &err))
        weir_log(WEIR_LOG_INFO, "the etcd member %s %s", member->peer_url,
                 change == WEIR_MEMBER_PROMOTE ? "now votes" : "has been removed");
    return false;
}

static void *serve(void *context)
{
    weir_steward *self = context;
    weir_arena *arena = weir_arena_new();
    struct pollfd cancel = {.fd = self->cancel, .events = POLLIN};
    for (; !cancel.revents; weir_arena_reset(arena)) {
        bool expected = weir_strings_have(&self->settings->founders, self->settings->peer_url);
        bool calm = weir_slot_running(self->slot) ? probe(self) : !expected;
        calm = tend(self, arena) && calm;
        weir_time now = weir_steady_time();
        weir_sleep(&cancel, 1,
                   calm ? weir_next_pulse(&self->settings->restart, now) : now + EAGER_PERIOD);
    }
    weir_arena_destroy(&arena);
    return NULL;
}

static weir_gateway *gateway_to(const weir_steward *self, const char *url)
{
    weir_etcd_access access = self->settings->etcd;
    access.urls = (weir_strings){.items = &url, .count = 1};
    return weir_gateway_new(&access, self->cancel);
}

weir_steward *weir_steward_new(const weir_settings *settings, weir_slot *slot)
{
    weir_steward *self = weir_alloc(sizeof *self);
    self->settings = settings;
    self->slot = slot;
    self->cancel = weir_bell_new();
    self->client = gateway_to(self, settings->client_url);
    self->peer = gateway_to(self, settings->peer_url);
    weir_arena *arena = weir_arena_new();
    weir_etcd_access others = weir_member_others(settings, arena);
    self->others = others.urls.count ? weir_gateway_new(&others, self->cancel) : NULL;
    weir_arena_destroy(&arena);
    self->etcd = weir_etcd_new(&settings->etcd, self->cancel);
    pthread_mutex_init(&self->mutex, NULL);
    self->thread = weir_thread_start(serve, self);
    return self;
}

void weir_steward_destroy(weir_steward **self_p)
{
    weir_steward *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_bell_ring(self->cancel);
    pthread_join(self->thread, NULL);
    weir_gateway_destroy(&self->client);
    weir_gateway_destroy(&self->peer);
    weir_gateway_destroy(&self->others);
    weir_etcd_destroy(&self->etcd);
    json_decref(self->wishes);
    pthread_mutex_destroy(&self->mutex);
    close(self->cancel);
    free(self);
}

static json_t *make_wishes(const weir_registry *registry)
{
    const json_t *cluster = weir_registry_find(registry, WEIR_KEY_CLUSTER, "").value;
    json_t *alive = json_array();
    weir_listing hosts = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL);
    for (size_t i = 0; i < hosts.count; i++)
        json_array_append_new(alive, json_string(weir_json_text(hosts.items[i].value, "peer")));
    return json_pack("{so* so* so}", "wanted", json_deep_copy(json_object_get(cluster, "peers")),
                     "urls", json_deep_copy(json_object_get(cluster, "etcd")), "alive", alive);
}

void weir_steward_follow(weir_steward *self, const weir_registry *registry, bool leading)
{
    json_t *wishes = leading ? make_wishes(registry) : NULL;
    pthread_mutex_lock(&self->mutex);
    json_decref(self->wishes);
    self->wishes = wishes;
    pthread_mutex_unlock(&self->mutex);
}
