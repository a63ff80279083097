#include "cli/console/rates.h"
#include "core/time.h"
#include "tests/lib/unit.h"

typedef struct {
    json_int_t at_ms, age_ms, epoch, read, blocked_ms;
} sighting;

typedef struct {
    double rate, backpressure; /* -1 for null */
} figures;

static double first_of(const json_t *overview, const char *list, const char *name)
{
    const json_t *group = json_array_get(json_object_get(overview, "groups"), 0);
    const json_t *value = json_object_get(json_array_get(json_object_get(group, list), 0), name);
    assert_non_null(value);
    return json_is_null(value) ? -1 : json_number_value(value);
}

static void expect(weir_rates *rates, sighting seen, figures wanted)
{
    json_t *overview = json_pack(
        "{s[{ss sI sI s[{ss sI}] s[{ss}] s[{ss si s[{ss sI}]}]}]}", "groups", "name", "g", "epoch",
        seen.epoch, "age_ns", seen.age_ms * WEIR_MILLISECOND, "inputs", "name", "s", "read",
        seen.read, "links", "name", "l", "instances", "stage", "one", "index", 1, "links", "name",
        "l", "blocked_ns", seen.blocked_ms * WEIR_MILLISECOND);
    weir_rates_add(rates, overview, seen.at_ms * WEIR_MILLISECOND);
    assert_float_equal(first_of(overview, "inputs", "rate"), wanted.rate, 1e-3);
    assert_float_equal(first_of(overview, "links", "backpressure"), wanted.backpressure, 1e-3);
    assert_float_equal(first_of(overview, "instances", "backpressure"), wanted.backpressure, 1e-3);
    json_decref(overview);
}

static void rates_go_by_when_totals_were_taken(void **state)
{
    (void)state;
    weir_rates rates = {0};
    expect(&rates, (sighting){10000, 0, 1, 0, 0}, (figures){-1, -1});
    expect(&rates, (sighting){10100, 100, 1, 0, 0}, (figures){-1, -1});
    expect(&rates, (sighting){11000, 0, 1, 100, 250}, (figures){100, 0.25});
    expect(&rates, (sighting){12000, 400, 1, 160, 400}, (figures){100, 0.25});
    weir_rates_free(&rates);
}

static void old_totals_are_forgotten(void **state)
{
    (void)state;
    weir_rates rates = {0};
    expect(&rates, (sighting){10000, 0, 1, 0, 0}, (figures){-1, -1});
    expect(&rates, (sighting){70000, 0, 1, 600, 60000}, (figures){10, 1});
    expect(&rates, (sighting){71000, 0, 1, 600, 60000}, (figures){0, 0});
    weir_rates_free(&rates);
}

static void a_total_that_starts_again_has_no_rate(void **state)
{
    (void)state;
    weir_rates rates = {0};
    expect(&rates, (sighting){10000, 0, 1, 500, 500}, (figures){-1, -1});
    expect(&rates, (sighting){11000, 0, 1, 20, 20}, (figures){-1, -1});
    expect(&rates, (sighting){12000, 0, 2, 9000, 900}, (figures){-1, -1});
    weir_rates_free(&rates);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_go_by_when_totals_were_taken),
        cmocka_unit_test(old_totals_are_forgotten),
        cmocka_unit_test(a_total_that_starts_again_has_no_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
