/* The manager's decisions that need no registry: placement, supervision and etcd's membership. */
#include "tests/lib/unit.h"

#include <stdlib.h>

#include "coordination/host/roster.h"
#include "coordination/leader/placement.h"
#include "coordination/quorum/membership.h"
#include "core/time.h"

enum { HOSTS = 5, WORKERS = 3 * HOSTS, SEATS = 60 };

static bool may_run(const weir_placement_worker *places, const weir_seat *seat, size_t worker)
{
    if (worker == WEIR_NOWHERE || !places[worker].usable)
        return false;
    return seat->host == WEIR_NOWHERE ? !places[worker].draining
                                      : seat->host == places[worker].host;
}

static void placement_moves_only_what_it_must(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 200; seed++) {
        unsigned chance = seed;
        weir_placement_worker places[WORKERS];
        weir_seat seats[SEATS], before[SEATS];
        for (size_t i = 0, stage = 0; i < SEATS; i++) {
            stage += rand_r(&chance) % 4 == 0;
            size_t host = (size_t)rand_r(&chance) % (4 * HOSTS);
            seats[i] =
                (weir_seat){stage, host <= HOSTS ? host : WEIR_NOWHERE,
                            i && rand_r(&chance) % 5 == 0 ? i - 1 : WEIR_NOWHERE, WEIR_NOWHERE};
        }
        for (int round = 0; round < 5; round++) {
            for (size_t i = 0; i < WORKERS; i++)
                places[i] = (weir_placement_worker){i / 3, rand_r(&chance) % 3 > 0,
                                                    rand_r(&chance) % 5 == 0};
            memcpy(before, seats, sizeof seats);
            weir_place_instances(places, WORKERS, seats, SEATS);
            for (size_t i = 0; i < SEATS; i++) {
                bool possible = false;
                for (size_t worker = 0; worker < WORKERS; worker++)
                    possible = possible || may_run(places, &seats[i], worker);
                assert_true(possible ? may_run(places, &seats[i], seats[i].worker)
                                     : seats[i].worker == WEIR_NOWHERE);
                if (may_run(places, &before[i], before[i].worker))
                    assert_int_equal(seats[i].worker, before[i].worker);
            }
        }
    }
}

static void placement_spreads_stages_and_keeps_forward_links_short(void **state)
{
    (void)state;
    const weir_placement_worker places[] = {
        {0, true, false}, {0, true, false}, {1, true, false}, {1, true, false}};
    const size_t stages[] = {0, 0, 1, 2, 3}, expected[] = {0, 2, 3, 1, 2};
    weir_seat seats[WEIR_LENGTH(stages)];
    for (size_t i = 0; i < WEIR_LENGTH(seats); i++)
        seats[i] = (weir_seat){stages[i], WEIR_NOWHERE, i == 4 ? 1 : WEIR_NOWHERE, WEIR_NOWHERE};
    weir_place_instances(places, WEIR_LENGTH(places), seats, WEIR_LENGTH(seats));
    for (size_t i = 0; i < WEIR_LENGTH(seats); i++)
        assert_int_equal(seats[i].worker, expected[i]);
}

static const weir_restart_policy policy = {true, 8, 200 * WEIR_MILLISECOND, 10 * WEIR_SECOND};
#define STEP(process, event, now) \
    weir_supervision_step(process, &policy, WEIR_SUPERVISION_##event, now)

static void restarts_back_off_and_end(void **state)
{
    (void)state;
    static const int64_t waits_ms[] = {200, 400, 800, 1600, 3200, 6400, 10000, 10000};
    weir_supervision process = {0};
    weir_time now = 0;
    assert_int_equal(STEP(&process, TICK, now), WEIR_SUPERVISION_START);
    for (int round = 0; round < 2; round++) {
        STEP(&process, PULSE, now); /* Becoming ready starts the count again. */
        for (size_t i = 0; i < WEIR_LENGTH(waits_ms); i++) {
            assert_int_equal(STEP(&process, ENDED, now), WEIR_SUPERVISION_NOTHING);
            now += waits_ms[i] * WEIR_MILLISECOND;
            assert_int_equal(STEP(&process, TICK, now - 1), WEIR_SUPERVISION_NOTHING);
            assert_int_equal(STEP(&process, TICK, now), WEIR_SUPERVISION_START);
        }
    }
    assert_int_equal(STEP(&process, ENDED, now), WEIR_SUPERVISION_GIVE_UP);
    assert_int_equal(STEP(&process, TICK, now + WEIR_DAY), WEIR_SUPERVISION_NOTHING);
}

static void silence_is_a_hang_unless_the_supervisor_slept_too(void **state)
{
    (void)state;
    weir_supervision process = {0};
    STEP(&process, TICK, 0);
    STEP(&process, PULSE, 0);
    weir_time woken = WEIR_HOUR, now = woken;
    for (; now < woken + policy.hung_ns; now = weir_next_pulse(&policy, now))
        assert_int_equal(STEP(&process, TICK, now), WEIR_SUPERVISION_NOTHING);
    assert_int_equal(STEP(&process, TICK, now), WEIR_SUPERVISION_KILL);
    assert_int_equal(STEP(&process, TICK, now + 1), WEIR_SUPERVISION_NOTHING);
}

static void a_member_that_lost_its_data_gets_a_new_identity(void **state)
{
    (void)state;
    weir_member listed[] = {{"1", "a", true, false}, {"2", "b", false, true}};
    weir_members members = {.items = listed, .count = 2};
    assert_int_equal(weir_membership_join(NULL, "a", false, true), WEIR_JOIN_FOUND);
    assert_int_equal(weir_membership_join(NULL, "a", true, false), WEIR_JOIN_RESUME);
    assert_int_equal(weir_membership_join(&members, "a", true, true), WEIR_JOIN_RESUME);
    assert_int_equal(weir_membership_join(&members, "a", false, true), WEIR_JOIN_RETIRE);
    assert_int_equal(weir_membership_join(&members, "b", true, true), WEIR_JOIN_ENTER);
    assert_int_equal(weir_membership_join(&members, "c", true, true), WEIR_JOIN_APPLY);
    assert_int_equal(weir_membership_join(&members, "c", true, false), WEIR_JOIN_LEAVE);
}

static void a_live_member_goes_only_after_its_successor_votes(void **state)
{
    (void)state;
    weir_member listed[] = {
        {"1", "a", true, false}, {"2", "old", true, false}, {"3", "new", false, true}};
    weir_members members = {.items = listed, .count = 3};
    weir_strings wanted = {.items = (const char *[]){"a", "new"}, .count = 2};
    weir_strings alive = {.items = (const char *[]){"old"}, .count = 1}, none = {0};
    weir_member_change change;
    const weir_member *member;
    assert_false(weir_membership_tend(&members, &wanted, &alive, &change, &member));
    assert_true(weir_membership_tend(&members, &wanted, &none, &change, &member));
    assert_true(change == WEIR_MEMBER_REMOVE && member == &listed[1]);

    listed[2].started = true;
    assert_true(weir_membership_tend(&members, &wanted, &alive, &change, &member));
    assert_true(change == WEIR_MEMBER_PROMOTE && member == &listed[2]);
    listed[2].learner = false;
    assert_true(weir_membership_tend(&members, &wanted, &alive, &change, &member));
    assert_true(change == WEIR_MEMBER_REMOVE && member == &listed[1]);
    assert_false(weir_membership_tend(&members, &none, &none, &change, &member));
}

static void cpus_are_divided_among_workers(void **state)
{
    (void)state;
    cpu_set_t all, expected;
    weir_error err;
    assert_true(weir_cpus_parse("0-2, 8", &all, &err) && weir_cpus_parse("2,8", &expected, &err));
    cpu_set_t share = weir_cpus_share(&all, 1, 2);
    assert_true(CPU_EQUAL(&share, &expected));
    share = weir_cpus_share(&all, 7, 9);
    assert_true(CPU_COUNT(&share) == 1 && CPU_ISSET(8, &share));
    static const char *const bad[] = {"", "1,", "-1", "1-", "1 2", "99999999999999999999"};
    for (size_t i = 0; i < WEIR_LENGTH(bad); i++)
        assert_false(weir_cpus_parse(bad[i], &all, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(placement_moves_only_what_it_must),
        cmocka_unit_test(placement_spreads_stages_and_keeps_forward_links_short),
        cmocka_unit_test(restarts_back_off_and_end),
        cmocka_unit_test(silence_is_a_hang_unless_the_supervisor_slept_too),
        cmocka_unit_test(a_member_that_lost_its_data_gets_a_new_identity),
        cmocka_unit_test(a_live_member_goes_only_after_its_successor_votes),
        cmocka_unit_test(cpus_are_divided_among_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
