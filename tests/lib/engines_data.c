/* The random tuples and queries of engines.h. */
#include <stdlib.h>

#include "core/time.h"
#include "tests/lib/engines.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { CHANGING = 2, STATIC = 3 };
enum { K, G, V, X, TS, ORDER, OP, RECORD };

static weir_value perhaps(uint64_t *chance, weir_value value)
{
    return tuples_roll(chance, 10) == 0 ? (weir_value){.null = true} : value;
}

static void make_partition(uint64_t *chance, size_t input, size_t number, engines_partition *out)
{
    static const int64_t gaps[] = {0, 0, 0, 1, 1, 2, 3, 11};
    static const double reals[] = {0.1, 0.2, 1e17, -1e17, 2.5, -7.25, 1e-9, 0};
    weir_time time = -5 * WEIR_SECOND;
    out->count = tuples_roll(chance, 6) == 0 ? 0 : tuples_roll(chance, ENGINES_ROWS);
    for (size_t i = 0; i < out->count; i++) {
        weir_value *row = out->rows[i];
        time += gaps[tuples_roll(chance, WEIR_LENGTH(gaps))] * WEIR_SECOND;
        out->times[i] = input == STATIC ? WEIR_TIME_STATIC : time;
        row[K] = perhaps(chance, (weir_value){.text = {&"abcde"[tuples_roll(chance, 5)], 1}});
        row[G] = perhaps(chance, (weir_value){.integer = (int64_t)tuples_roll(chance, 4)});
        row[V] = perhaps(chance, (weir_value){.integer = (int64_t)tuples_roll(chance, 15) - 5});
        row[X] =
            perhaps(chance, (weir_value){.real = reals[tuples_roll(chance, WEIR_LENGTH(reals))]});
        row[TS] = (weir_value){.integer = time};
        row[ORDER] = (weir_value){.integer = (int64_t)(number << WEIR_ORDER_LINE_BITS | i)};
        row[OP] = (weir_value){.integer = input == CHANGING ? (int64_t)tuples_roll(chance, 7) : 0};
        row[RECORD] = (weir_value){.text = {"", 0}};
    }
}

const char *engines_make_query(weir_arena *arena, uint64_t *chance, const char *shape)
{
    static const char *const slides[] = {"[RANGE 3 SLIDE 3]", "[RANGE 6 SLIDE 3]",
                                         "[RANGE 7 SLIDE 3]", "[RANGE 2 SLIDE 3]"};
    static const char *const others[] = {"[RANGE 4]",
                                         "[RANGE 10]",
                                         "[NOW]",
                                         "[ROWS 3]",
                                         "[UNBOUNDED]",
                                         "[PARTITION BY k ROWS 2]",
                                         "[PARTITION BY k ROWS 1 RANGE 6]",
                                         "[RANGE 4 SLIDE 2]"};
    static const char *const wrappers[] = {"",        "ISTREAM", "DSTREAM",
                                           "CHANGES", "RSTREAM", "RSTREAM[5]"};
    bool periodic = tuples_roll(chance, 3) == 0, relation = shape[0] == '?';
    const char *query = "", *rest = shape + relation;
    for (const char *at; (at = strchr(rest, '@')); rest = at + 1)
        query = weir_arena_format(arena, "%s%.*s%s", query, (int)(at - rest), rest,
                                  periodic ? slides[tuples_roll(chance, WEIR_LENGTH(slides))]
                                           : others[tuples_roll(chance, WEIR_LENGTH(others))]);
    const char *wrapper = relation ? wrappers[tuples_roll(chance, WEIR_LENGTH(wrappers))] : "";
    return weir_arena_format(arena, "%s%s%s%s%s", wrapper, *wrapper ? "(" : "", query, rest,
                             *wrapper ? ")" : "");
}

engines_data *engines_make_data(weir_arena *arena, uint64_t *chance)
{
    engines_data *data = WEIR_NEW(arena, engines_data, 1);
    for (size_t input = 0; input < ENGINES_INPUTS; input++) {
        data->inputs[input].partition_count = 1 + tuples_roll(chance, ENGINES_PARTITIONS);
        data->inputs[input].large = input == STATIC && tuples_roll(chance, 2);
        for (size_t p = 0; p < data->inputs[input].partition_count; p++)
            make_partition(chance, input, p, &data->partitions[input][p]);
    }
    return data;
}

void engines_each_shape(size_t (*try)(const char *shape, uint64_t seed), uint64_t rounds)
{
    const char *wanted = getenv("ROUNDS");
    uint64_t shapes = 0, with_rows = 0;
    rounds = wanted ? strtoull(wanted, NULL, 10) : rounds;
    FILE *file = fopen("tests/lib/queries.txt", "r");
    assert_non_null(file);
    for (char shape[512]; fgets(shape, sizeof shape, file);) {
        size_t output = 0;
        if (shape[0] == '#')
            continue;
        for (uint64_t round = 0; round < rounds; round++)
            output += try(shape, shapes + 1000 * round);
        /* More than the lines that give the end. */
        with_rows += output > 40 * rounds;
        if (output <= 40 * rounds && rounds >= 12)
            fail_msg("next to no rows came of %s", shape);
        shapes++;
    }
    fclose(file);
    assert_true(with_rows > shapes * 3 / 4);
}
