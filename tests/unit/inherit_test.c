/* What a changed plan keeps, gives at the switch, and says that it loses. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/time.h"
#include "tests/lib/engines.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { SEEDS = 12 };
#define SWITCH (20 * WEIR_SECOND)

typedef struct {
    weir_arena *arena;
    uint64_t chance;
    const engines_data *data;
} trial;

static trial begin(uint64_t seed)
{
    trial self = {weir_arena_new(), seed, NULL};
    self.data = engines_make_data(self.arena, &self.chance);
    return self;
}

static engines_plan plan_of(trial *self, const char *cql, const char *dispatch)
{
    return (engines_plan){cql, 1 + tuples_roll(&self->chance, 4), dispatch};
}

static engines *start(trial *self, engines_plan plan)
{
    engines_options options = {.data = self->data, .readers = 2, .durable = true, .crashing = true};
    options.batch_rows = 1 + tuples_roll(&self->chance, 8);
    options.seed = self->chance;
    return engines_new(options, plan);
}

/* The output of a plan that runs from start to end, and perhaps its size at the switch. */
static const char *unchanged(const trial *self, const char *cql, size_t *at_switch)
{
    engines *run = engines_new((engines_options){.data = self->data, .batch_rows = 100},
                               (engines_plan){.cql = cql});
    if (at_switch) {
        engines_run_through(run, SWITCH);
        *at_switch = strlen(engines_output(run, 0));
    }
    engines_finish(run);
    const char *output = weir_arena_format(self->arena, "%s", engines_output(run, 0));
    engines_destroy(&run);
    return output;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* What the lines of a CHANGES add up to, sorted. None may take back a row that is not there. */
static const char *relation_of(weir_arena *arena, const char *changes)
{
    WEIR_LIST(const char *) rows = {0};
    for (const char *line = changes; *line && *line != 'e'; line = strchr(line, '\n') + 1) {
        const char *op = line + strcspn(line, "id"), *values = strchr(op, ',');
        const char *row = weir_arena_text(arena, values, strcspn(values, "\n"));
        size_t at = 0;
        while (*op == 'd' && at < rows.count && strcmp(rows.items[at], row) != 0)
            at++;
        if (*op == 'i')
            WEIR_PUSH(arena, rows, row);
        else if (at == rows.count)
            fail_msg("%s is deleted, but is not there", row);
        else
            rows.items[at] = rows.items[--rows.count];
    }
    if (rows.count > 0)
        qsort(rows.items, rows.count, sizeof *rows.items, by_text);
    const char *all = "";
    for (size_t i = 0; i < rows.count; i++)
        all = weir_arena_format(arena, "%s%s\n", all, rows.items[i]);
    return all;
}

/* Each has a threshold, and loses nothing when that changes. */
static const char *const relations[] = {
    "SELECT k, COUNT(*) AS n FROM s [RANGE 15] GROUP BY k HAVING COUNT(*) > #",
    "SELECT k, SUM(v) AS n FROM s GROUP BY k HAVING SUM(v) > # ORDER BY n LIMIT 2",
    "SELECT k, SUM(v + #) AS n FROM c GROUP BY k",
    "SELECT k, MAX(v) AS high FROM s [PARTITION BY k ROWS 3] WHERE g >= # GROUP BY k",
    "SELECT a.k, b.n FROM s [RANGE 9] a LEFT JOIN (SELECT k, COUNT(*) AS n FROM t [RANGE 12] "
    "GROUP BY k HAVING COUNT(*) > #) b ON a.k = b.k",
    "SELECT a.k, b.v FROM s [RANGE 9] a LEFT JOIN t [ROWS 5] b ON a.k = b.k WHERE COALESCE(b.v, 9) "
    "> #",
    "SELECT c.k, d.v FROM c JOIN d ON c.g = d.g WHERE d.v > #",
    "SELECT k, v FROM d UNION ALL SELECT k, v FROM c WHERE v > #",
    "SELECT k, v FROM c WHERE v > # UNION ALL SELECT k, MIN(v) FROM s [RANGE 12] GROUP BY k",
    "SELECT k, v FROM (SELECT k, v FROM s [RANGE 20] ORDER BY v LIMIT 6) WHERE v > -#",
    "SELECT k, COUNT(*) AS n FROM s [RANGE 12 SLIDE 4] GROUP BY k HAVING COUNT(*) > #",
    "SELECT c.k, COUNT(*) AS n FROM s [RANGE 12 SLIDE 4] a JOIN c ON a.g = c.g GROUP BY c.k HAVING "
    "COUNT(*) > #",
    "SELECT k, MAX(v) AS high FROM s [RANGE 15] GROUP BY k ORDER BY high LIMIT 1#",
    "SELECT k, v FROM s [RANGE 4 SLIDE 4] ORDER BY v LIMIT 1#",
};

static const char *with(weir_arena *arena, const char *wrapper, const char *query, int threshold)
{
    int at = (int)strcspn(query, "#");
    return weir_arena_format(arena, "REGISTER QUERY n %s (%.*s%d%s);", wrapper, at, query,
                             threshold, query + at + 1);
}

static void changes_add_up_to_the_new_relation(void **state)
{
    (void)state;
    for (size_t i = 0; i < WEIR_LENGTH(relations); i++) {
        size_t seen = 0;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            trial self = begin(seed + 100 * i);
            const char *last = with(self.arena, "CHANGES", relations[i], 1);
            engines *run =
                start(&self, plan_of(&self, with(self.arena, "CHANGES", relations[i], 0), NULL));
            engines_run(run, tuples_roll(&self.chance, 20));
            engines_change(run, plan_of(&self, with(self.arena, "CHANGES", relations[i], 2), NULL));
            engines_run(run, tuples_roll(&self.chance, 10));
            const char *losses = engines_change(run, plan_of(&self, last, NULL));
            bool in_time = !strstr(engines_output(run, 0), "ends");
            engines_finish(run);
            const char *expected = relation_of(self.arena, unchanged(&self, last, NULL));
            const char *got = relation_of(self.arena, engines_output(run, 0));
            if (*losses || (in_time && strcmp(got, expected) != 0))
                fail_msg("seed %" PRIu64 " of %s: %s\n%s\nfor\n%s", seed, last, losses, got,
                         expected);
            seen += in_time && *expected;
            engines_destroy(&run);
            weir_arena_destroy(&self.arena);
        }
        assert_true(seen > 0);
    }
}

/* Up to the switch the output is the earlier plan's, and from then on the later one's. */
static void check_switch(uint64_t seed, const char *earlier, const char *later)
{
    trial self = begin(seed);
    size_t before, after;
    const char *old = unchanged(&self, earlier, &before), *new = unchanged(&self, later, &after);
    engines *run = start(&self, plan_of(&self, earlier, NULL));
    engines_run_through(run, SWITCH);
    assert_string_equal(engines_change(run, plan_of(&self, later, NULL)), "");
    engines_finish(run);
    if (strtoll(strstr(new, "ends at ") + strlen("ends at "), NULL, 10) > SWITCH)
        engines_expect(run, 0,
                       weir_arena_format(self.arena, "%.*s%s", (int)before, old, new + after));
    engines_destroy(&run);
    weir_arena_destroy(&self.arena);
}

static void a_new_threshold_keeps_every_window(void **state)
{
    (void)state;
    weir_arena *arena = weir_arena_new();
    for (size_t i = 0; i < WEIR_LENGTH(relations); i++)
        for (uint64_t seed = 0; seed < SEEDS / 3; seed++)
            check_switch(seed + 100 * i, with(arena, "RSTREAM[4]", relations[i], 0),
                         with(arena, "RSTREAM[4]", relations[i], 2));
    weir_arena_destroy(&arena);
}

#define COUNTS \
    "(SELECT k, COUNT(*) AS n, MAX(g) AS g FROM t [RANGE 12] GROUP BY k HAVING COUNT(*) > 1.#)"

/* In each, a relation with a threshold meets another input. Any digit gives the same answer. */
static const char *const meetings[] = {
    "SELECT a.k, b.n FROM s [RANGE 9] a LEFT JOIN " COUNTS " b ON a.k = b.k",
    "SELECT a.k, b.n FROM s [RANGE 9] a JOIN " COUNTS " b ON a.g = b.g",
    "SELECT a.k, b.n FROM s [RANGE 9] a JOIN " COUNTS " b ON a.v < b.n",
    "SELECT a.k, b.n FROM " COUNTS " b LEFT JOIN s [ROWS 4] a ON a.v < b.n",
    "SELECT k, SUM(n) AS n FROM (SELECT s.k, b.n FROM s JOIN " COUNTS
    " b ON s.g = b.g) [RANGE 5] GROUP BY k",
    "SELECT k, n FROM " COUNTS " UNION ALL SELECT k, v FROM s [RANGE 7]",
    "SELECT k FROM s [RANGE 7] EXCEPT SELECT k FROM c WHERE v > 1.#",
    "SELECT k, COUNT(*) AS n FROM (SELECT k FROM s UNION ALL SELECT k FROM c WHERE v > 1.#) GROUP "
    "BY k",
    "SELECT k, v FROM s [RANGE 9] WHERE v > (SELECT AVG(v) FROM c WHERE v > 1.#)",
    "SELECT a.k, d.v FROM (SELECT * FROM c WHERE v > 1.#) a JOIN d ON a.g = d.g",
};

static void a_new_threshold_leaves_the_faster_input_waiting(void **state)
{
    (void)state;
    static const char *const wrappers[] = {"CHANGES", "RSTREAM", "RSTREAM[4]"};
    for (uint64_t seed = 0; seed < SEEDS * WEIR_LENGTH(meetings); seed++) {
        trial self = begin(seed);
        const char *query = meetings[seed / SEEDS], *wrapper = wrappers[seed % 3];
        const char *cql = with(self.arena, wrapper, query, 1);
        engines *run = start(&self, plan_of(&self, cql, NULL));
        for (int digit = 2; digit < 5; digit++) {
            engines_run(run, tuples_roll(&self.chance, 15));
            cql = with(self.arena, wrapper, query, digit);
            assert_string_equal(engines_change(run, plan_of(&self, cql, NULL)), "");
        }
        engines_finish(run);
        engines_expect(run, 0, unchanged(&self, cql, NULL));
        engines_destroy(&run);
        weir_arena_destroy(&self.arena);
    }
}

/* In each, a threshold lies beside something that the relations before it could not give again: a
 * count of nothing, changes that wait in a union or for a window to move, or a static table. */
static const char *const remembering[] = {
    "SELECT COUNT(*) AS n FROM s [ROWS 2] WHERE v > 6.#",
    "SELECT k FROM s [RANGE 9] WHERE g >= (SELECT COUNT(*) FROM c WHERE v > 6.#)",
    "SELECT k, v FROM (SELECT k, v FROM s [RANGE 7] UNION ALL SELECT k, v FROM c) WHERE v > 1.#",
    "SELECT k, MAX(v) AS v FROM (SELECT k, v FROM s [ROWS 7] UNION ALL SELECT k, v FROM c) WHERE v "
    "> 1.# GROUP BY k",
    "SELECT a.k, c.v FROM s [RANGE 12 SLIDE 6] a JOIN c ON a.g = c.g AND a.v < c.v + 0.#",
    "SELECT k, v FROM (SELECT k, v FROM c UNION ALL SELECT k, v FROM t [RANGE 9 SLIDE 6]) WHERE v "
    "> 1.#",
    "SELECT * FROM (SELECT a.k, c.v FROM s [RANGE 12 SLIDE 6] a JOIN c USING (g)) WHERE v > 1.#",
    "SELECT d.k, b.v FROM d LEFT JOIN s [ROWS 3] b ON d.g = b.g AND d.v < b.v + 0.#",
};

static void a_new_threshold_forgets_nothing(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS * WEIR_LENGTH(remembering); seed++) {
        trial self = begin(seed);
        const char *query = remembering[seed / SEEDS], *cql = with(self.arena, "CHANGES", query, 1);
        /* One reader, so that no partition is ahead of another. */
        engines_options options = {self.data, 3, 1, seed, true, .crashing = true, .patient = true};
        engines *run = engines_new(options, plan_of(&self, cql, NULL));
        for (int digit = 2; digit < 7; digit++) {
            engines_run(run, tuples_roll(&self.chance, digit < 4 ? 4 : 20));
            cql = with(self.arena, "CHANGES", query, digit);
            assert_string_equal(engines_change(run, plan_of(&self, cql, NULL)), "");
            assert_string_equal(engines_change(run, plan_of(&self, cql, NULL)), "");
        }
        engines_finish(run);
        engines_expect(run, 0, unchanged(&self, cql, NULL));
        engines_destroy(&run);
        weir_arena_destroy(&self.arena);
    }
}

static void an_added_query_sees_the_tables_as_they_stand(void **state)
{
    (void)state;
    static const char old[] =
        "REGISTER QUERY totals SELECT g, SUM(v) AS a, MIN(x) AS b FROM t GROUP BY g ORDER BY a "
        "LIMIT 3;"
        "REGISTER QUERY o SELECT s.k, c.k AS ck, d.k AS dk, a FROM s, c, d, totals r WHERE s.g = "
        "c.g AND s.g = d.g AND s.g = r.g;";
    weir_arena *arena = weir_arena_new();
    const char *later =
        weir_arena_format(arena,
                          "%s REGISTER QUERY n SELECT s.v, c.x, d.v AS dv, b FROM s, c, d, totals "
                          "r WHERE s.g = c.g AND s.v = d.g AND s.g = r.g;",
                          old);
    for (uint64_t seed = 0; seed < 2 * (uint64_t)SEEDS; seed++)
        check_switch(seed, old, later);
    weir_arena_destroy(&arena);
}

/* Relations that no operator holds, and whose inputs stop at different times. */
static const char *const unions[] = {
    "SELECT k, v FROM s [RANGE 15] UNION ALL SELECT k, v FROM t [RANGE 9]",
    "SELECT k, v FROM s [ROWS 9] UNION ALL SELECT k, MAX(v) FROM t [RANGE 9] GROUP BY k",
    "SELECT k, MIN(v) AS v FROM s GROUP BY k UNION ALL SELECT k, MAX(v) FROM t GROUP BY k",
    "SELECT a.k, b.v FROM s [RANGE 20] a LEFT JOIN t [RANGE 4] b ON a.v > b.v + 8",
    "SELECT k, v FROM (SELECT k, v FROM s [RANGE 9] UNION ALL SELECT k, v FROM c) WHERE v > 0"};
static const char *const union_readers[] = {
    "SELECT k, v FROM mixed", "SELECT k, COUNT(*) AS n, MAX(v) AS high FROM mixed GROUP BY k",
    "SELECT m.v, c.g FROM mixed m, c WHERE m.v < c.g", "SELECT k, v FROM mixed ORDER BY v LIMIT 3"};

/* Returns whether the added query had anything to show. */
static bool check_added_reader(uint64_t seed, const char *relation, const char *reader)
{
    trial self = begin(seed);
    const char *earlier =
        weir_arena_format(self.arena,
                          "REGISTER QUERY mixed %s; REGISTER QUERY n CHANGES (SELECT * FROM mixed);"
                          "REGISTER QUERY p SELECT g FROM c;",
                          relation);
    const char *added = weir_arena_format(self.arena, "CHANGES (%s);", reader);
    engines *run = start(&self, plan_of(&self, earlier, NULL));
    engines_run(run, tuples_roll(&self.chance, 20));
    const char *later = weir_arena_format(self.arena, "%s REGISTER QUERY o %s", earlier, added);
    assert_string_equal(engines_change(run, plan_of(&self, later, NULL)), "");
    bool in_time = !strstr(engines_output(run, 0), "ends");
    engines_finish(run);
    engines_expect(run, 0, unchanged(&self, earlier, NULL));

    const char *alone = weir_arena_format(
        self.arena, "REGISTER QUERY mixed %s; REGISTER QUERY n %s", relation, added);
    const char *expected = relation_of(self.arena, unchanged(&self, alone, NULL));
    if (in_time)
        assert_string_equal(relation_of(self.arena, engines_output(run, 1)), expected);
    bool shown = in_time && *expected;
    engines_destroy(&run);
    weir_arena_destroy(&self.arena);
    return shown;
}

static void an_added_reader_of_a_union_has_all_of_it_and_disturbs_nobody(void **state)
{
    (void)state;
    for (size_t u = 0; u < WEIR_LENGTH(unions); u++) {
        size_t seen = 0;
        for (uint64_t seed = 0; seed < 2 * (uint64_t)SEEDS; seed++)
            seen += check_added_reader(seed + 100 * u, unions[u],
                                       union_readers[seed % WEIR_LENGTH(union_readers)]);
        assert_true(seen > 0);
    }
}

static void an_added_query_starts_with_a_whole_instant(void **state)
{
    (void)state;
    static const char later[] =
        "REGISTER QUERY o SELECT k FROM s; REGISTER QUERY n SELECT k, v FROM s;";
    for (uint64_t seed = 0; seed < 2 * (uint64_t)SEEDS; seed++) {
        trial self = begin(seed);
        engines *run = start(&self, plan_of(&self, "REGISTER QUERY o SELECT k FROM s;", NULL));
        engines_run(run, 8);
        assert_string_equal(engines_change(run, plan_of(&self, later, NULL)), "");
        engines_finish(run);
        const char *whole = unchanged(&self, later, NULL), *got = engines_output(run, 0);
        engines_expect(run, 0, strstr(whole, weir_arena_text(self.arena, got, strcspn(got, ","))));
        engines_destroy(&run);
        weir_arena_destroy(&self.arena);
    }
}

static void check_rescaling(const char *cql, const char *dispatch)
{
    size_t output = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        trial self = begin(seed);
        engines *run = start(&self, plan_of(&self, cql, dispatch));
        for (int i = 0; i < 4; i++) {
            engines_run(run, tuples_roll(&self.chance, 20));
            assert_string_equal(engines_change(run, plan_of(&self, cql, dispatch)), "");
        }
        engines_finish(run);
        engines_expect(run, 0, unchanged(&self, cql, NULL));
        output += strlen(engines_output(run, 0));
        engines_destroy(&run);
        weir_arena_destroy(&self.arena);
    }
    assert_true(output > 100 * (size_t)SEEDS);
}

static void state_follows_the_hash_that_a_user_chose(void **state)
{
    (void)state;
    check_rescaling("REGISTER QUERY n SELECT g, k, MAX(v) AS high FROM s [RANGE 9] GROUP BY g, k;",
                    "hash(k)");
    check_rescaling(
        "REGISTER QUERY n SELECT k, COUNT(DISTINCT v) AS n FROM s [RANGE 8 SLIDE 4] GROUP BY k;",
        "hash(k)");
    check_rescaling("REGISTER QUERY n SELECT s.k, c.v FROM s JOIN c ON s.g = c.g;", "hash(k)");
}

/* Beside a user's dispatch, each instance has all of a table, and gives all of its changes. */
static void every_copy_of_a_relation_is_taken_back(void **state)
{
    (void)state;
    static const char query[] = "SELECT k, v FROM c WHERE v > 1.#";
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        trial self = begin(seed);
        engines_plan plans[2];
        for (int i = 0; i < 2; i++)
            plans[i] =
                (engines_plan){weir_arena_format(self.arena, "%s REGISTER QUERY o SELECT k FROM s;",
                                                 with(self.arena, "CHANGES", query, i + 1)),
                               1 + seed % 3, "hash(k)"};
        engines *run = start(&self, plans[0]), *undisturbed = start(&self, plans[0]);
        engines_run_through(run, SWITCH);
        assert_string_equal(engines_change(run, plans[1]), "");
        engines_finish(run);
        engines_finish(undisturbed);
        engines_expect(run, 0, engines_output(undisturbed, 0));
        engines_destroy(&run);
        engines_destroy(&undisturbed);
        weir_arena_destroy(&self.arena);
    }
}

static void state_that_leaves_rows_out_is_rescaled(void **state)
{
    (void)state;
    check_rescaling("REGISTER QUERY n SELECT k, v FROM s [RANGE 6 SLIDE 6] ORDER BY v LIMIT 3;",
                    NULL);
    check_rescaling(
        "REGISTER QUERY n SELECT k, v FROM s [RANGE 5 SLIDE 6] ORDER BY v LIMIT 2 BY k;", NULL);
    check_rescaling("REGISTER QUERY n SELECT k, COUNT(DISTINCT v) AS n FROM s GROUP BY k;", NULL);
}

static void stream_functions_are_rescaled(void **state)
{
    (void)state;
    check_rescaling("REGISTER STREAM FUNCTION silence RETURNS (k VARCHAR, heard TIMESTAMP) FROM "
                    "'examples/silence.so';"
                    "REGISTER QUERY n silence[4 SECONDS, 'k'](s);",
                    NULL);
    check_rescaling(
        "REGISTER STREAM FUNCTION gap RETURNS (g INT, ns BIGINT) FROM 'tests/plugins/gap.so';"
        "REGISTER QUERY gaps gap(s);"
        "REGISTER QUERY n SELECT SUM(ns) AS total, COUNT(*) AS n FROM gaps [RANGE 7];",
        NULL);
}

static void losses_are_named(void **state)
{
    (void)state;
#define HOURLY(what) "REGISTER QUERY n SELECT k, " what " GROUP BY k;"
#define JOINED(sum)                                                              \
    "REGISTER QUERY n SELECT a.v, total FROM s [RANGE 9] a JOIN (SELECT k, " sum \
    " AS total FROM c GROUP BY k) USING (k);"
#define TWINS(first, second)                                                                 \
    "REGISTER QUERY n SELECT k FROM s [RANGE 9] WHERE v > " first " EXCEPT SELECT k FROM s " \
    "[RANGE 4] WHERE v > " second ";"
#define WITH_STATIC                                                                               \
    "REGISTER QUERY n SELECT k FROM d UNION ALL SELECT k FROM c UNION ALL SELECT k FROM s [ROWS " \
    "2];"
    static const struct {
        const char *earlier, *later, *dispatch, *losses;
    } changes[] = {
        {HOURLY("SUM(v) FROM s [RANGE 9 SLIDE 9] WHERE x > 1"),
         HOURLY("SUM(v) FROM s [RANGE 9 SLIDE 9] WHERE x > 2"), NULL, ""},
        {HOURLY("SUM(v) FROM s [RANGE 9]"), HOURLY("SUM(v) AS a, MAX(v) FROM s [RANGE 9]"), NULL,
         ""},
        {HOURLY("SUM(v) FROM s [RANGE 9]"),
         "REGISTER QUERY o SELECT k, SUM(v) FROM s [RANGE 9] GROUP BY k;", NULL, ""},
        {HOURLY("SUM(v) FROM s [RANGE 9]"), HOURLY("SUM(v) FROM s [RANGE 8]"), NULL,
         "the window of \"n\"\n"},
        {HOURLY("SUM(v) FROM s"), HOURLY("MAX(v) FROM s"), NULL, "the aggregates of \"n\"\n"},
        {"REGISTER QUERY n SELECT k FROM s;", HOURLY("SUM(v) FROM s [RANGE 8]"), NULL,
         "the window of \"n\"\n"},
        {HOURLY("SUM(v) FROM s [ROWS 9]"), "REGISTER QUERY o SELECT k FROM s;", NULL,
         "the window of \"n\"\nthe aggregates of \"n\"\n"},
        {"REGISTER QUERY n SELECT SUM(v) FROM s;", "REGISTER QUERY n SELECT SUM(v) FROM s;",
         "hash(k)", "the aggregates of \"n\"\n"},
        {HOURLY("COUNT(*) FROM (SELECT k, v FROM s UNION ALL SELECT k, v FROM c) WHERE v > 1"),
         HOURLY("COUNT(*) FROM (SELECT k, v FROM s UNION ALL SELECT k, v FROM c) WHERE v > 2"),
         NULL, "the aggregates of \"n\"\n"},
        {"REGISTER QUERY n SELECT k FROM d WHERE v > 1 UNION ALL SELECT k FROM c;",
         "REGISTER QUERY n SELECT k FROM d WHERE v > 2 UNION ALL SELECT k FROM c;", NULL,
         "the record of the static rows of \"n\"\n"},
        {JOINED("SUM(v + 1)"), JOINED("SUM(v + 2)"), NULL,
         "the tuples that wait for a slower input of \"n\"\n"},
        {TWINS("1", "2"), TWINS("2", "3"), NULL, ""},
        {WITH_STATIC, WITH_STATIC "REGISTER QUERY o SELECT DISTINCT k FROM n;", NULL,
         "the record of the static rows of \"n\"\n"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(changes); i++) {
        trial self = begin(i);
        engines *run = start(&self, (engines_plan){changes[i].earlier, 2, changes[i].dispatch});
        engines_run(run, 10);
        assert_string_equal(
            engines_change(run, (engines_plan){changes[i].later, 3, changes[i].dispatch}),
            changes[i].losses);
        engines_finish(run);
        engines_destroy(&run);
        weir_arena_destroy(&self.arena);
    }
}

/* Whatever is lost, what is left is a relation. */
static size_t try_replacing(const char *shape, uint64_t seed)
{
    trial self = begin(seed);
    engines *run = NULL;
    for (int i = 0; i < 4; i++) {
        const char *query = engines_make_query(self.arena, &self.chance, shape + (*shape == '?'));
        engines_plan plan = plan_of(&self,
                                    weir_arena_format(self.arena, "REGISTER QUERY n %s(%s);",
                                                      *shape == '?' ? "CHANGES " : "", query),
                                    NULL);
        if (*shape != '?')
            plan.cql = weir_arena_format(self.arena, "REGISTER QUERY n %s;", query);
        if (run)
            engines_change(run, plan);
        else
            run = start(&self, plan);
        engines_run(run, tuples_roll(&self.chance, 20));
    }
    engines_finish(run);
    const char *output = engines_output(run, 0);
    if (*shape == '?' && !strstr(shape, "SLIDE"))
        relation_of(self.arena, output);
    size_t size = strlen(output);
    engines_destroy(&run);
    weir_arena_destroy(&self.arena);
    return size;
}

static void other_windows_take_back_only_what_was_given(void **state)
{
    (void)state;
    engines_each_shape(try_replacing, 3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_add_up_to_the_new_relation),
        cmocka_unit_test(a_new_threshold_keeps_every_window),
        cmocka_unit_test(a_new_threshold_leaves_the_faster_input_waiting),
        cmocka_unit_test(a_new_threshold_forgets_nothing),
        cmocka_unit_test(an_added_query_sees_the_tables_as_they_stand),
        cmocka_unit_test(an_added_reader_of_a_union_has_all_of_it_and_disturbs_nobody),
        cmocka_unit_test(an_added_query_starts_with_a_whole_instant),
        cmocka_unit_test(state_follows_the_hash_that_a_user_chose),
        cmocka_unit_test(every_copy_of_a_relation_is_taken_back),
        cmocka_unit_test(state_that_leaves_rows_out_is_rescaled),
        cmocka_unit_test(stream_functions_are_rescaled),
        cmocka_unit_test(losses_are_named),
        cmocka_unit_test(other_windows_take_back_only_what_was_given),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
