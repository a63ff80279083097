#include "tests/lib/unit.h"

#include "tests/lib/stand_in.h"

static const weir_candidate first = {"h0", "first", false}, second = {"h1", "second", false};

static weir_deployment group_of(const stand_in *cluster, const char *name)
{
    return weir_deployment_find(cluster->registry, name);
}

static void report(stand_in *cluster, const char *key, int64_t epoch, const weir_error *failure)
{
    stand_in_set(cluster, WEIR_KEY_REPORTS, key,
                 json_pack("{sI sb so*}", "epoch", epoch, "finished", !failure, "error",
                           failure ? weir_json_error(failure) : NULL));
}

static void a_deposed_leader_writes_nothing(void **state)
{
    (void)state;
    stand_in cluster = stand_in_new(2, 1);
    weir_transaction late = {0};
    weir_leader_decide(cluster.registry, &second, &late);
    assert_int_equal(stand_in_settle(&cluster, &first), 1);
    assert_false(stand_in_commit(&cluster, &late));
    assert_int_equal(stand_in_settle(&cluster, &second), 0);

    stand_in_deploy(&cluster, "g", 2, NULL);
    weir_leader_decide(cluster.registry, &first, &late);
    assert_int_equal(late.writes.count, 1);
    stand_in_set(&cluster, WEIR_KEY_LEADER, "", NULL); /* It was paused past its lease. */
    assert_false(stand_in_commit(&cluster, &late));
    stand_in_settle(&cluster, &second);
    assert_true(weir_leader_is(cluster.registry, &second));

    weir_candidate restarted = {"h1", "third", false};
    stand_in_settle(&cluster, &restarted);
    assert_true(weir_leader_is(cluster.registry, &restarted));
    weir_registry_destroy(&cluster.registry);
}

static void a_restarted_worker_keeps_its_instances_under_a_new_epoch(void **state)
{
    (void)state;
    stand_in cluster = stand_in_new(3, 1);
    stand_in_deploy(&cluster, "g", 2, NULL);
    stand_in_settle(&cluster, &first);
    int64_t epoch = group_of(&cluster, "g").epoch;
    assert_false(weir_json_flag(group_of(&cluster, "g").placement.value, "again"));

    /* Its old record is still there, but its manager no longer vouches for it. */
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h1",
                 json_pack("{s[{ss si}]}", "workers", "name", "h1.1", "pid", 2));
    assert_int_equal(stand_in_settle(&cluster, &first), 0);
    stand_in_start_host(&cluster, "h1", 1, 2);
    stand_in_settle(&cluster, &first);
    weir_deployment group = group_of(&cluster, "g");
    assert_true(group.epoch > epoch);
    assert_true(weir_json_flag(group.placement.value, "again"));
    assert_string_equal(weir_deployment_worker(&group, 0, 1), "h1.1");
    weir_registry_destroy(&cluster.registry);
}

static void a_group_waits_for_the_host_that_has_its_files(void **state)
{
    (void)state;
    stand_in cluster = stand_in_new(2, 1);
    stand_in_deploy(&cluster, "g", 2, "h1");
    stand_in_settle(&cluster, &first);
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h1", NULL);
    assert_int_equal(stand_in_settle(&cluster, &first), 0);
    weir_arena *arena = weir_arena_new();
    weir_deployment group = group_of(&cluster, "g");
    assert_string_equal(weir_deployment_obstacle(&group, cluster.registry, arena),
                        "host h1, which is down");
    weir_arena_destroy(&arena);

    /* It was only out of touch, so the same processes carry on. */
    stand_in_start_host(&cluster, "h1", 1, 1);
    assert_int_equal(stand_in_settle(&cluster, &first), 0);
    weir_registry_destroy(&cluster.registry);
}

static void a_new_manager_gives_late_hosts_time(void **state)
{
    (void)state;
    stand_in cluster = stand_in_new(2, 1);
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h1", NULL);
    stand_in_deploy(&cluster, "g", 2, NULL);
    stand_in_settle(&cluster, &(weir_candidate){first.host, first.boot, true});
    assert_int_equal(group_of(&cluster, "g").epoch, 0);
    stand_in_settle(&cluster, &first);
    assert_int_not_equal(group_of(&cluster, "g").epoch, 0);
    weir_registry_destroy(&cluster.registry);
}

static void only_this_epochs_reports_end_a_group(void **state)
{
    (void)state;
    stand_in cluster = stand_in_new(2, 1);
    stand_in_deploy(&cluster, "good", 2, NULL);
    stand_in_deploy(&cluster, "bad", 2, NULL);
    stand_in_settle(&cluster, &first);
    int64_t epoch = group_of(&cluster, "good").epoch;
    weir_error failure, read;
    weir_fail(&failure, "no \xff room");
    report(&cluster, "good/h0.1", epoch, NULL);
    report(&cluster, "good/h1.1", epoch - 1, NULL);
    report(&cluster, "bad/h1.1", epoch - 1, &failure);
    assert_int_equal(stand_in_settle(&cluster, &first), 0);

    report(&cluster, "good/h1.1", epoch, NULL);
    report(&cluster, "bad/h1.1", epoch, &failure);
    stand_in_settle(&cluster, &first);
    weir_deployment good = group_of(&cluster, "good"), bad = group_of(&cluster, "bad");
    assert_int_equal(weir_deployment_state(&good, cluster.registry), WEIR_GROUP_FINISHED);
    assert_int_equal(weir_deployment_state(&bad, cluster.registry), WEIR_GROUP_FAILED);
    weir_deployment_failure(&bad, &read);
    assert_contains(read.message, failure.message);

    stand_in_start_host(&cluster, "h1", 1, 2);
    assert_int_equal(stand_in_settle(&cluster, &first), 0);
    weir_registry_destroy(&cluster.registry);
}

static void losing_one_of_many_hosts_moves_only_its_instances(void **state)
{
    (void)state;
    enum { HOSTS = 1024, GROUPS = 100, INSTANCES = 100 };
    stand_in cluster = stand_in_new(HOSTS, 1);
    char name[16];
    for (int g = 0; g < GROUPS; g++) {
        snprintf(name, sizeof name, "g%d", g);
        stand_in_deploy(&cluster, name, INSTANCES, NULL);
    }
    stand_in_settle(&cluster, &first);
    json_t *before = json_object();
    weir_listing placements = weir_registry_list(cluster.registry, WEIR_KEY_PLACEMENTS, NULL);
    assert_int_equal(placements.count, GROUPS);
    for (size_t i = 0; i < placements.count; i++)
        json_object_set(before, weir_record_name(&placements.items[i]), placements.items[i].value);

    int64_t revision = cluster.revision;
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h500", NULL);
    stand_in_settle(&cluster, &first);
    size_t moved = 0;
    const char *key;
    json_t *old;
    json_object_foreach (before, key, old) {
        weir_deployment was = {.placement.value = old}, is = group_of(&cluster, key);
        size_t earlier = moved;
        for (size_t i = 0; i < INSTANCES; i++) {
            const char *worker = weir_deployment_worker(&was, 0, i);
            bool lost = weir_worker_is_on(worker, "h500");
            assert_int_equal(strcmp(worker, weir_deployment_worker(&is, 0, i)) != 0, lost);
            moved += lost;
        }
        assert_int_equal(is.epoch > revision, moved > earlier);
    }
    assert_in_range(moved, 9, 10);
    json_decref(before);
    weir_registry_destroy(&cluster.registry);
}

static void damaged_records_do_no_harm(void **state)
{
    (void)state;
    static const char *const keys[] = {WEIR_KEY_GROUPS "x", WEIR_KEY_PLACEMENTS "x",
                                       WEIR_KEY_HOSTS "h1", WEIR_KEY_WORKERS "h1.1",
                                       WEIR_KEY_LOGS "x",   WEIR_KEY_REPORTS "x/h1.1"};
    static const char *const values[] = {"7", "[]",
                                         "{\"workers\": [1, {}], \"logs\": [0], \"running\": true}",
                                         "{\"stages\": [{\"hosts\": [3, null], \"beside\": -1}, "
                                         "{\"hosts\": [null], \"beside\": 1}, []]}"};
    for (size_t k = 0; k < WEIR_LENGTH(keys); k++) {
        for (size_t v = 0; v < WEIR_LENGTH(values); v++) {
            stand_in cluster = stand_in_new(2, 1);
            stand_in_deploy(&cluster, "x", 2, NULL);
            stand_in_deploy(&cluster, "sound", 1, "h0");
            stand_in_set(&cluster, keys[k], "", json_loads(values[v], JSON_DECODE_ANY, NULL));
            stand_in_settle(&cluster, &first);
            assert_int_not_equal(group_of(&cluster, "sound").epoch, 0);
            weir_registry_destroy(&cluster.registry);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deposed_leader_writes_nothing),
        cmocka_unit_test(a_restarted_worker_keeps_its_instances_under_a_new_epoch),
        cmocka_unit_test(a_group_waits_for_the_host_that_has_its_files),
        cmocka_unit_test(a_new_manager_gives_late_hosts_time),
        cmocka_unit_test(only_this_epochs_reports_end_a_group),
        cmocka_unit_test(losing_one_of_many_hosts_moves_only_its_instances),
        cmocka_unit_test(damaged_records_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
