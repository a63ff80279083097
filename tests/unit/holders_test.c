/* The leader's decisions about where logs are kept. */
#include <stdlib.h>

#include "coordination/leader/holding.h"
#include "tests/lib/stand_in.h"
#include "tests/lib/unit.h"

static weir_error err;

static stand_in cluster_of(size_t hosts, int multiplicity)
{
    stand_in cluster = stand_in_new(hosts, 1);
    json_t *record =
        json_deep_copy(weir_registry_find(cluster.registry, WEIR_KEY_CLUSTER, "").value);
    json_object_set_new(record, "multiplicity", json_integer(multiplicity));
    stand_in_set(&cluster, WEIR_KEY_CLUSTER, "", record);
    stand_in_set(&cluster, WEIR_KEY_GROUPS, "g", json_pack("{s[]}", "logs"));
    return cluster;
}

static weir_holders_state tend(stand_in *cluster, bool patient)
{
    weir_transaction transaction = {0};
    weir_deployment group = weir_deployment_find(cluster->registry, "g");
    weir_holders_state state =
        weir_holders_tend(cluster->registry, &group, patient, &(bool){true}, &transaction, &err);
    assert_true(stand_in_commit(cluster, &transaction));
    return state;
}

/* One that is filling is followed by "?", and one that is joining by "+". */
static void expect(stand_in *cluster, const char *hosts)
{
    tend(cluster, false);
    weir_holders holders = weir_holders_find(cluster->registry, "g");
    weir_buffer text = {0};
    for (size_t i = 0; i < holders.count; i++)
        weir_buffer_print(&text, "%s%s%s", i ? " " : "", holders.items[i].host,
                          (const char *[]){"?", "+", ""}[holders.items[i].standing]);
    assert_string_equal(weir_buffer_string(&text), hosts);
    weir_buffer_free(&text);
    assert_int_equal(tend(cluster, false), WEIR_HOLDERS_STAND);
    assert_int_equal(weir_holders_find(cluster->registry, "g").epoch, holders.epoch);
}

static void level(stand_in *cluster, const char *host)
{
    weir_holders holders = weir_holders_find(cluster->registry, "g");
    stand_in_set(cluster, WEIR_KEY_STORES, holders.items[0].host,
                 json_pack("{s{s{sI s{sb}}}}", "levelled", "g", "epoch", holders.epoch, "hosts",
                           host, true));
}

static void wipe(stand_in *cluster, const char *host)
{
    stand_in_set(cluster, WEIR_KEY_HOSTS, host,
                 json_pack("{ss ss}", "store", host, "store_id", "empty"));
}

static void a_lost_holder_is_replaced_in_two_steps(void **state)
{
    (void)state;
    stand_in cluster = cluster_of(3, 2);
    expect(&cluster, "h0 h1");
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h0", NULL);
    tend(&cluster, true);
    assert_int_equal(weir_holders_find(cluster.registry, "g").count, 2);
    expect(&cluster, "h1 h2?");
    level(&cluster, "h2");
    expect(&cluster, "h1 h2+"); /* the same report does not count twice */
    level(&cluster, "h2");
    expect(&cluster, "h1 h2");
    wipe(&cluster, "h2");
    expect(&cluster, "h1 h2?");
    weir_registry_destroy(&cluster.registry);
}

static void only_a_whole_holder_is_made_the_first(void **state)
{
    (void)state;
    stand_in cluster = cluster_of(3, 2);
    expect(&cluster, "h0 h1");
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h1", NULL);
    expect(&cluster, "h0 h2?");
    level(&cluster, "h2");
    expect(&cluster, "h0 h2+");
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h0", NULL);
    stand_in_start_host(&cluster, "h1", 1, 2);
    expect(&cluster, "h0 h2+");
    wipe(&cluster, "h0");
    assert_int_equal(tend(&cluster, false), WEIR_HOLDERS_LOST);
    assert_contains(err.hint, "--reset g");
    weir_registry_destroy(&cluster.registry);
}

static void any_whole_holder_can_come_back_alone(void **state)
{
    (void)state;
    stand_in cluster = cluster_of(2, 2);
    expect(&cluster, "h0 h1");
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h1", NULL);
    wipe(&cluster, "h0");
    expect(&cluster, "h0 h1");
    stand_in_set(&cluster, WEIR_KEY_HOSTS, "h0", NULL);
    stand_in_start_host(&cluster, "h1", 1, 2);
    expect(&cluster, "h1");
    weir_registry_destroy(&cluster.registry);
}

static bool is_leaving(const stand_in *cluster, const char *host)
{
    weir_deployment group = weir_deployment_find(cluster->registry, "g");
    return weir_holders_are_leaving(cluster->registry, &group, host);
}

static void a_drained_holder_stays_until_it_is_replaced(void **state)
{
    (void)state;
    stand_in cluster = cluster_of(3, 2);
    expect(&cluster, "h0 h1");
    stand_in_set(&cluster, WEIR_KEY_DRAINS, "h0", json_object());
    expect(&cluster, "h1 h0 h2?");
    level(&cluster, "h2");
    expect(&cluster, "h1 h0 h2+");
    assert_true(is_leaving(&cluster, "h0"));
    level(&cluster, "h2");
    expect(&cluster, "h1 h2");
    stand_in_set(&cluster, WEIR_KEY_DRAINS, "h1", json_object());
    assert_true(is_leaving(&cluster, "h1"));
    expect(&cluster, "h2 h1");
    assert_false(is_leaving(&cluster, "h1"));
    weir_registry_destroy(&cluster.registry);
}

static void a_record_with_one_holder_gains_copies(void **state)
{
    (void)state;
    stand_in cluster = cluster_of(3, 2);
    stand_in_set(
        &cluster, WEIR_KEY_LOGS, "g",
        json_loads("{\"host\":\"h2\",\"address\":\"h2\",\"store_id\":\"first\"}", 0, NULL));
    expect(&cluster, "h2 h0?");
    weir_registry_destroy(&cluster.registry);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_holder_is_replaced_in_two_steps),
        cmocka_unit_test(only_a_whole_holder_is_made_the_first),
        cmocka_unit_test(any_whole_holder_can_come_back_alone),
        cmocka_unit_test(a_drained_holder_stays_until_it_is_replaced),
        cmocka_unit_test(a_record_with_one_holder_gains_copies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
