/* The client and the session, against a real etcd. */
#include "tests/lib/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "coordination/etcd/session.h"
#include "coordination/host/scratch.h"
#include "coordination/quorum/member.h"
#include "core/system.h"
#include "core/time.h"

#define PATIENCE WEIR_MINUTE

static struct {
    weir_arena *arena;
    weir_scratch scratch;
    weir_settings settings;
    weir_roster *roster;
    int port_fds[3];
    const char *dead_url; /* a port that is ours, where nothing listens */
    weir_etcd *etcd;
} rig;

static weir_error err;

#define WAIT_UNTIL(condition)                                              \
    for (weir_time deadline = weir_steady_time() + PATIENCE; !(condition); \
         weir_sleep(NULL, 0, weir_steady_time() + 5 * WEIR_MILLISECOND))   \
    assert_true(weir_steady_time() < deadline)

static void start_etcd(void)
{
    weir_launch launch =
        weir_member_launch(&rig.settings, rig.arena, &rig.settings.founders, false);
    launch.hidden = "ETCD_";
    weir_roster_start(rig.roster, WEIR_SLOT_ETCD, &launch);
    int64_t lease;
    WAIT_UNTIL(weir_etcd_grant(rig.etcd, WEIR_SECOND, &lease, &err));
}

static bool has_ended(weir_slot *slot)
{
    weir_roster_reap(rig.roster);
    return weir_slot_take_end(slot, &err);
}

static void restart_etcd(void)
{
    weir_slot *slot = weir_roster_slot(rig.roster, WEIR_SLOT_ETCD);
    weir_slot_signal(slot, SIGKILL);
    WAIT_UNTIL(has_ended(slot));
    start_etcd();
}

static const char *reserve_url(size_t number)
{
    int port;
    assert_true(weir_reserve_port(&rig.port_fds[number], &port, &err));
    return weir_arena_format(rig.arena, "http://127.0.0.1:%d", port);
}

static int set_up(void **state)
{
    (void)state;
    rig.arena = weir_arena_new();
    assert_true(weir_scratch_open(&rig.scratch, &err));
    rig.roster = weir_roster_new(&err);
    rig.dead_url = reserve_url(0);
    /* It has a port, so its etcd syncs, and remembers what it was told when it is killed. */
    rig.settings = (weir_settings){.host = "test",
                                   .port = 1,
                                   .folder = rig.scratch.path,
                                   .etcd.cluster = "test",
                                   .client_url = reserve_url(1),
                                   .peer_url = reserve_url(2),
                                   .etcd_output_fd = open("/dev/null", O_WRONLY | O_CLOEXEC)};
    WEIR_PUSH(rig.arena, rig.settings.founders, rig.settings.peer_url);
    WEIR_PUSH(rig.arena, rig.settings.etcd.urls, rig.dead_url); /* Every client must move on. */
    WEIR_PUSH(rig.arena, rig.settings.etcd.urls, rig.settings.client_url);
    rig.etcd = weir_etcd_new(&rig.settings.etcd, -1);
    start_etcd();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    weir_etcd_destroy(&rig.etcd);
    weir_roster_destroy(&rig.roster);
    weir_scratch_close(&rig.scratch);
    for (size_t i = 0; i < WEIR_LENGTH(rig.port_fds); i++)
        close(rig.port_fds[i]);
    close((int)rig.settings.etcd_output_fd);
    weir_arena_destroy(&rig.arena);
    return 0;
}

/* Clears the transaction, and returns whether its guards held. */
static bool commit(weir_transaction *transaction, int64_t lease)
{
    bool held;
    WAIT_UNTIL(weir_etcd_commit(rig.etcd, transaction, lease, &held, &err));
    weir_transaction_clear(transaction);
    return held;
}

static void put(const char *key, int number)
{
    weir_transaction transaction = {0};
    weir_transaction_put(&transaction, key, "", json_integer(number));
    commit(&transaction, 0);
}

static int64_t revision_of(const char *key)
{
    weir_update found = {0};
    WAIT_UNTIL(weir_etcd_list(rig.etcd, key, &found, &err));
    int64_t revision = found.count ? found.records[0].revision : 0;
    weir_update_clear(&found);
    return revision;
}

/* Takes the request. */
static json_t *call(const char *path, json_t *request)
{
    weir_gateway *gateway = weir_gateway_new(&rig.settings.etcd, -1);
    json_t *answer = weir_gateway_call(gateway, path, request, PATIENCE, &err);
    weir_gateway_destroy(&gateway);
    assert_non_null(answer);
    return answer;
}

/* etcd ignores a field that it does not know, so only a guard that fails shows that it is read. */
static void guards_fail_and_prefixes_are_deleted(void **state)
{
    (void)state;
    put("tree/a/1", 1);
    put("tree/ab", 2);
    for (int64_t wanted = 0; wanted <= revision_of("tree/ab") + 1; wanted++) {
        weir_transaction transaction = {0};
        weir_transaction_guard(&transaction, "tree/", "ab", wanted);
        weir_transaction_delete_under(&transaction, "tree/", "a");
        assert_int_equal(commit(&transaction, 0), wanted == revision_of("tree/ab"));
        assert_int_equal(revision_of("tree/a/1") == 0, wanted >= revision_of("tree/ab"));
    }
}

static void a_lease_that_has_gone_is_noticed(void **state)
{
    (void)state;
    int64_t lease;
    WAIT_UNTIL(weir_etcd_grant(rig.etcd, WEIR_HOUR, &lease, &err));
    weir_transaction transaction = {0};
    weir_transaction_lease(&transaction, "leased", "", json_true());
    commit(&transaction, lease);
    assert_true(weir_etcd_renew(rig.etcd, &lease, PATIENCE, &err) && lease);
    WAIT_UNTIL(weir_etcd_revoke(rig.etcd, lease, &err) || weir_etcd_refused(rig.etcd));
    assert_int_equal(revision_of("leased"), 0);

    bool held;
    weir_transaction_lease(&transaction, "leased", "", json_true());
    WAIT_UNTIL(!weir_etcd_commit(rig.etcd, &transaction, lease, &held, &err) &&
               weir_etcd_refused(rig.etcd));
    weir_transaction_clear(&transaction);
    assert_true(weir_etcd_renew(rig.etcd, &lease, PATIENCE, &err));
    assert_int_equal(lease, 0);
}

/* Returns whether the update that brought the number was a whole one. */
static bool follow_until(weir_etcd *follower, const char *key, int number)
{
    weir_update update = {0};
    const weir_record *last = NULL;
    WAIT_UNTIL((weir_etcd_follow(follower, "watched/", -1, 0, &update, &err),
                (last = update.count ? &update.records[update.count - 1] : NULL)) &&
               strcmp(last->key, key) == 0 && json_integer_value(last->value) == number);
    bool whole = update.whole;
    weir_update_clear(&update);
    return whole;
}

static void a_watch_resumes_and_lists_again_after_compaction(void **state)
{
    (void)state;
    weir_etcd *follower = weir_etcd_new(&rig.settings.etcd, -1);
    put("watched/a", 1);
    assert_true(follow_until(follower, "watched/a", 1));
    put("watched/a", 2);
    assert_false(follow_until(follower, "watched/a", 2));

    restart_etcd();
    put("watched/a", 3);
    assert_false(follow_until(follower, "watched/a", 3));

    restart_etcd();
    put("watched/a", 4);
    put("other", 1);
    put("other", 2);
    json_decref(call("/v3/kv/compaction", json_pack("{sI}", "revision", revision_of("other"))));
    assert_true(follow_until(follower, "watched/a", 4));
    weir_etcd_destroy(&follower);
}

static int64_t seen(weir_session *session, const char *key)
{
    weir_session_update(session);
    return weir_registry_find(weir_session_registry(session), key, "").revision;
}

static void a_session_registers_again_when_its_lease_is_lost(void **state)
{
    (void)state;
    weir_session *session = weir_session_new(&rig.settings.etcd, "own/", 2 * WEIR_SECOND);
    weir_session_announce(session, "own/", "alive", json_true());
    /* More than one transaction holds, by count and by size. */
    char *large = weir_alloc(1 << 20);
    weir_session_record(session, "own/", "large", weir_json_base64(large, 1 << 20));
    free(large);
    for (int i = 0; i < 300; i++)
        weir_session_record(session, "own/many/", weir_arena_format(rig.arena, "%d", i),
                            json_integer(i));
    WAIT_UNTIL(seen(session, "own/alive") && seen(session, "own/large") &&
               seen(session, "own/many/299"));

    int64_t before = seen(session, "own/alive");
    json_t *answer = call("/v3/kv/range",
                          json_pack("{so}", "key", weir_json_base64("/weir/1/test/own/alive", 22)));
    int64_t lease = weir_json_number(json_array_get(json_object_get(answer, "kvs"), 0), "lease");
    json_decref(answer);
    weir_etcd_revoke(rig.etcd, lease, &err);
    WAIT_UNTIL(seen(session, "own/alive") > before);

    weir_session_resign(&session);
    WAIT_UNTIL(revision_of("own/alive") == 0);
    assert_int_not_equal(revision_of("own/many/0"), 0);
}

static void a_session_says_why_it_is_not_connected(void **state)
{
    (void)state;
    weir_etcd_access nowhere = {.cluster = "test", .urls = {.items = &rig.dead_url, .count = 1}};
    weir_session *session = weir_session_new(&nowhere, "", WEIR_SECOND);
    WAIT_UNTIL(!weir_session_connected(session, &err) && strstr(err.message, "could not connect"));
    assert_false(weir_registry_loaded(weir_session_registry(session)));
    weir_session_resign(&session);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(guards_fail_and_prefixes_are_deleted),
        cmocka_unit_test(a_lease_that_has_gone_is_noticed),
        cmocka_unit_test(a_watch_resumes_and_lists_again_after_compaction),
        cmocka_unit_test(a_session_registers_again_when_its_lease_is_lost),
        cmocka_unit_test(a_session_says_why_it_is_not_connected),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
