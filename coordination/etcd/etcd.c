#include "coordination/etcd/etcd.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "core/time.h"

/* How long one member may take. A write must give up on a dead one well within a host's lease. */
#define PATIENCE WEIR_SECOND
#define SEEK_PATIENCE (200 * WEIR_MILLISECOND)
#define LIST_PATIENCE (3 * WEIR_SECOND)
#define BYTES_PER_SECOND (1 << 20)
#define WATCH_RETRY (50 * WEIR_MILLISECOND)

struct weir_etcd {
    weir_gateway *gateway;
    weir_arena *scratch;
    char *root;
    int64_t revision; /* through which changes have been given, or 0 if all must be listed */
    weir_time watched_at;
};

weir_etcd *weir_etcd_new(const weir_etcd_access *access, int cancel_fd)
{
    weir_etcd *self = weir_alloc(sizeof *self);
    self->gateway = weir_gateway_new(access, cancel_fd);
    self->scratch = weir_arena_new();
    self->root = weir_format(WEIR_KEY_ROOT "%s/", access->cluster);
    return self;
}

void weir_etcd_destroy(weir_etcd **self_p)
{
    weir_etcd *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_gateway_destroy(&self->gateway);
    weir_arena_destroy(&self->scratch);
    free(self->root);
    free(self);
}

void weir_etcd_learn(weir_etcd *self, const char *url)
{
    weir_gateway_learn(self->gateway, url);
}

void weir_etcd_seek(weir_etcd *self)
{
    weir_gateway_probe(self->gateway, "/version", SEEK_PATIENCE);
}

bool weir_etcd_distrusted(const weir_etcd *self)
{
    return weir_gateway_distrusted(self->gateway);
}

bool weir_etcd_refused(const weir_etcd *self)
{
    return weir_gateway_refused(self->gateway);
}

static json_t *big_number(int64_t number)
{
    return json_sprintf("%" PRId64, number);
}

/* Takes the answer. etcd ignores what it does not know, so a missing header is the only sign that
 * something else has answered. */
static bool acknowledged(json_t *answer, weir_error *err)
{
    bool ok = answer && (json_object_get(answer, "header") || weir_fail(err, "etcd said nothing"));
    json_decref(answer);
    return ok;
}

bool weir_etcd_grant(weir_etcd *self, int64_t ttl_ns, int64_t *lease, weir_error *err)
{
    json_t *request = json_pack("{so}", "TTL", big_number((ttl_ns - 1) / WEIR_SECOND + 1));
    json_t *answer = weir_gateway_call(self->gateway, "/v3/lease/grant", request, PATIENCE, err);
    *lease = weir_json_number(answer, "ID");
    return acknowledged(answer, err) && (*lease || weir_fail(err, "etcd granted no lease"));
}

bool weir_etcd_renew(weir_etcd *self, int64_t *lease, int64_t patience_ns, weir_error *err)
{
    json_t *answer =
        weir_gateway_call(self->gateway, "/v3/lease/keepalive",
                          json_pack("{so}", "ID", big_number(*lease)), patience_ns, err);
    if (!answer)
        return false;
    /* For an expired lease the call succeeds, and only the TTL is missing. */
    if (weir_json_number(json_object_get(answer, "result"), "TTL") <= 0)
        *lease = 0;
    json_decref(answer);
    return true;
}

bool weir_etcd_revoke(weir_etcd *self, int64_t lease, weir_error *err)
{
    json_t *request = json_pack("{so}", "ID", big_number(lease));
    return acknowledged(
        weir_gateway_call(self->gateway, "/v3/lease/revoke", request, PATIENCE, err), err);
}

/* A request for the key, or for all that is under it if it ends in a slash. */
static json_t *address(const weir_etcd *self, const char *key)
{
    char *full = weir_format("%s%s", self->root, key);
    size_t size = strlen(full);
    json_t *request = json_pack("{so}", "key", weir_json_base64(full, size));
    if (full[size - 1] == '/') {
        full[size - 1]++;
        json_object_set_new(request, "range_end", weir_json_base64(full, size));
    }
    free(full);
    return request;
}

static json_t *encode_guard(const weir_etcd *self, const weir_guard *guard)
{
    json_t *compare = address(self, guard->key);
    json_object_update_new(compare, json_pack("{ss ss so}", "target", "MOD", "result", "EQUAL",
                                              "mod_revision", big_number(guard->revision)));
    return compare;
}

static json_t *encode_write(const weir_etcd *self, const weir_write *write, int64_t lease)
{
    json_t *request = address(self, write->key);
    if (!write->text)
        return json_pack("{so}", "request_delete_range", request);
    json_object_set_new(request, "value", weir_json_base64(write->text, strlen(write->text)));
    if (write->leased) {
        WEIR_ASSERT(lease);
        json_object_set_new(request, "lease", big_number(lease));
    }
    return json_pack("{so}", "request_put", request);
}

bool weir_etcd_commit(weir_etcd *self, const weir_transaction *transaction, int64_t lease,
                      bool *held, weir_error *err)
{
    json_t *guards = json_array(), *writes = json_array();
    int64_t patience_ns = PATIENCE;
    for (size_t i = 0; i < transaction->guards.count; i++)
        json_array_append_new(guards, encode_guard(self, &transaction->guards.items[i]));
    for (size_t i = 0; i < transaction->writes.count; i++) {
        const weir_write *write = &transaction->writes.items[i];
        json_array_append_new(writes, encode_write(self, write, lease));
        if (write->text)
            patience_ns += (int64_t)strlen(write->text) * (WEIR_SECOND / BYTES_PER_SECOND);
    }
    json_t *request = json_pack("{so so}", "compare", guards, "success", writes);
    json_t *answer = weir_gateway_call(self->gateway, "/v3/kv/txn", request, patience_ns, err);
    *held = weir_json_flag(answer, "succeeded");
    return acknowledged(answer, err);
}

static void learn_members(weir_etcd *self, const json_t *cluster)
{
    WEIR_JSON_EACH (url, json_object_get(cluster, "etcd"))
        if (json_is_string(url))
            weir_etcd_learn(self, json_string_value(url));
}

/* A value that is not JSON counts as no value. */
static void add_record(weir_etcd *self, const json_t *pair, bool deleted, weir_update *update)
{
    weir_text key, text;
    size_t root_size = strlen(self->root);
    weir_arena_reset(self->scratch);
    if (!weir_json_read_base64(self->scratch, json_object_get(pair, "key"), &key) ||
        strncmp(key.bytes, self->root, root_size) != 0)
        return;
    json_t *value = NULL;
    if (!deleted && weir_json_read_base64(self->scratch, json_object_get(pair, "value"), &text))
        value = json_loadb(text.bytes, text.size, JSON_DECODE_ANY, NULL);
    if (strcmp(key.bytes + root_size, WEIR_KEY_CLUSTER) == 0)
        learn_members(self, value);
    weir_update_add(update, key.bytes + root_size, value, weir_json_number(pair, "mod_revision"));
}

bool weir_etcd_list(weir_etcd *self, const char *scope, weir_update *update, weir_error *err)
{
    weir_gateway_close_stream(self->gateway);
    json_t *answer =
        weir_gateway_call(self->gateway, "/v3/kv/range", address(self, scope), LIST_PATIENCE, err);
    if (!acknowledged(json_incref(answer), err)) {
        json_decref(answer);
        return false;
    }
    weir_update_clear(update);
    update->whole = true;
    WEIR_JSON_EACH (pair, json_object_get(answer, "kvs"))
        add_record(self, pair, false, update);
    self->revision = weir_json_number(json_object_get(answer, "header"), "revision");
    json_decref(answer);
    return true;
}

static void take_news(weir_etcd *self, const json_t *answer, weir_update *update)
{
    const json_t *result = json_object_get(answer, "result");
    WEIR_JSON_EACH (event, json_object_get(result, "events")) {
        const json_t *pair = json_object_get(event, "kv");
        add_record(self, pair, weir_json_is(event, "type", "DELETE"), update);
        self->revision = WEIR_MAX(self->revision, weir_json_number(pair, "mod_revision"));
    }
    if (weir_json_number(result, "compact_revision"))
        self->revision = 0;
    if (!result || weir_json_flag(result, "canceled"))
        weir_gateway_close_stream(self->gateway);
}

/* A cheap read finds a member that has a quorum, and shows whether etcd has started again from
 * nothing, in which case our revision means nothing. */
static bool check_revision(weir_etcd *self, weir_error *err)
{
    json_t *answer = weir_gateway_call(self->gateway, "/v3/kv/range",
                                       address(self, WEIR_KEY_LEADER), PATIENCE, err);
    if (answer && weir_json_number(json_object_get(answer, "header"), "revision") < self->revision)
        self->revision = 0;
    return acknowledged(answer, err);
}

static bool start_watch(weir_etcd *self, const char *scope, weir_update *update, weir_error *err)
{
    self->watched_at = weir_steady_time();
    if (self->revision && !check_revision(self, err))
        return false;
    if (!self->revision && !weir_etcd_list(self, scope, update, err))
        return false;
    json_t *request = address(self, scope);
    json_object_set_new(request, "start_revision", big_number(self->revision + 1));
    weir_gateway_open_stream(self->gateway, "/v3/watch",
                             json_pack("{so}", "create_request", request));
    return true;
}

bool weir_etcd_follow(weir_etcd *self, const char *scope, int wake_fd, weir_time deadline,
                      weir_update *update, weir_error *err)
{
    if (!weir_gateway_streaming(self->gateway)) {
        weir_time due = self->watched_at + WATCH_RETRY;
        if (self->revision && weir_steady_time() < due)
            deadline = WEIR_MIN(deadline, due);
        else if (!start_watch(self, scope, update, err))
            return false;
    }
    weir_gateway_wait(self->gateway, wake_fd, update->whole || update->count ? 0 : deadline);
    for (json_t *answer; (answer = weir_gateway_next(self->gateway)); json_decref(answer))
        take_news(self, answer, update);
    return true;
}

static const char *keep(weir_arena *arena, const char *text)
{
    return text ? weir_arena_string(arena, text) : "";
}

bool weir_etcd_members(weir_etcd *self, weir_arena *arena, weir_members *out, weir_error *err)
{
    json_t *answer =
        weir_gateway_call(self->gateway, "/v3/cluster/member/list", json_object(), PATIENCE, err);
    *out = (weir_members){0};
    WEIR_JSON_EACH (one, json_object_get(answer, "members")) {
        const json_t *peer_url = json_array_get(json_object_get(one, "peerURLs"), 0);
        weir_member member = {
            .id = keep(arena, weir_json_text(one, "ID")), /* Unsigned, so it stays text. */
            .peer_url = keep(arena, json_string_value(peer_url)),
            .started = json_array_size(json_object_get(one, "clientURLs")) > 0,
            .learner = weir_json_flag(one, "isLearner"),
        };
        WEIR_PUSH(arena, *out, member);
    }
    return acknowledged(answer, err);
}

bool weir_etcd_change_member(weir_etcd *self, weir_member_change change, const weir_member *member,
                             weir_error *err)
{
    static const char *const paths[] = {
        [WEIR_MEMBER_ADD] = "/v3/cluster/member/add",
        [WEIR_MEMBER_PROMOTE] = "/v3/cluster/member/promote",
        [WEIR_MEMBER_REMOVE] = "/v3/cluster/member/remove",
    };
    json_t *request = change == WEIR_MEMBER_ADD
                          ? json_pack("{s[s] sb}", "peerURLs", member->peer_url, "isLearner", true)
                          : json_pack("{ss}", "ID", member->id);
    return acknowledged(weir_gateway_call(self->gateway, paths[change], request, PATIENCE, err),
                        err);
}
