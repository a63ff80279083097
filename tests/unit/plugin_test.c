/* Functions from libraries: the examples, and those of tests/plugins/functions.c. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "core/text.h"
#include "node/functions/stream.h"
#include "tests/lib/expression.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

#define ODD_ONES "tests/plugins/functions.so"

static const weir_field named[] = {{"name", {.kind = WEIR_TYPE_TEXT}},
                                   {"heard", {.kind = WEIR_TYPE_TIMESTAMP}}};
static const weir_field numbered[] = {{"n", {.kind = WEIR_TYPE_INT}}};
static const weir_schema names = {named, 1}, alarms = {named, 2}, numbers = {numbered, 1};

static const char *built(expression_rig *rig, const char *path)
{
    assert_non_null(getenv("WEIR_BUILD"));
    return weir_arena_format(rig->arena, "%s/%s", getenv("WEIR_BUILD"), path);
}

static bool declare(expression_rig *rig, const char *name, weir_type_kind arg,
                    weir_type_kind result, const char *path)
{
    weir_type types[] = {{.kind = arg}, {.kind = result}};
    return weir_expr_register(rig->context, name, types, 1, types[1], built(rig, path), &rig->err);
}

static void a_scalar_function_sees_nulls_and_its_results_are_checked(void **state)
{
    expression_rig *rig = *state;
    rig->schema = names;
    assert_true(declare(rig, "Bracket", WEIR_TYPE_TEXT, WEIR_TYPE_TEXT, ODD_ONES));
    assert_true(declare(rig, "narrow", WEIR_TYPE_BIGINT, WEIR_TYPE_TINYINT, ODD_ONES));
    weir_batch *batch = expression_batch(rig, (const char *[]){"a", "", "bad"}, 3);
    assert_string_equal(expression_run(rig, expression_of(rig, "BRACKET(name)"), batch),
                        "'[a]' '[]' NULL");
    assert_true(rig->fault_count == 1 && strcmp(rig->fault, "invalid result") == 0);
    assert_string_equal(
        expression_run(rig, expression_of(rig, "narrow(LENGTH(name) * 100)"), batch),
        "100 NULL NULL");
    assert_string_equal(expression_run(rig, expression_of(rig, "narrow('7')"), batch), "7 7 7");
    assert_contains(expression_run(rig, expression_of(rig, "narrow(1.5)"), batch),
                    "must be BIGINT, not DOUBLE");
    assert_contains(expression_run(rig, expression_of(rig, "narrow()"), batch),
                    "takes 1 argument, not 0");
    weir_batch_release(&batch);
}

static void a_wrong_declaration_is_refused_with_its_cause(void **state)
{
    static const char *const mistakes[][3] = {
        {"bracket", "missing.so", "could not load function \"bracket\""},
        {"absent", ODD_ONES, "does not define WEIR_SCALAR_FUNCTION(absent)"},
        {"tick", ODD_ONES, "use REGISTER STREAM FUNCTION"},
        {"future", ODD_ONES, "has ABI version 2, not 1"},
        {"narrow", ODD_ONES, "declare it as narrow(BIGINT) RETURNS TINYINT"},
        {"upper", ODD_ONES, "already a function"},
    };
    expression_rig *rig = *state;
    for (size_t i = 0; i < WEIR_LENGTH(mistakes); i++) {
        assert_false(declare(rig, mistakes[i][0], WEIR_TYPE_TEXT, WEIR_TYPE_TEXT, mistakes[i][1]));
        assert_contains(weir_arena_format(rig->arena, "%s %s", rig->err.message, rig->err.hint),
                        mistakes[i][2]);
    }
    assert_null(weir_stream_plugin_load("hollow", numbers, built(rig, ODD_ONES), &rig->err));
    assert_contains(rig->err.message, "needs both `start` and `instant`");
}

/* A stream function at work, and all that it has emitted, as "time=value " each. */
typedef struct {
    expression_rig *rig;
    weir_stream_plugin *plugin;
    weir_type types[2];
    weir_value constants[2];
    weir_schema inputs[2];
    weir_stream_binding binding;
    weir_budget budget;
    weir_pool *pool;
    weir_stream_runner *runner;
    weir_buffer emitted;
    weir_time through;
    size_t steps;
} trial;

static bool begin(trial *self, const char *name, weir_schema returns, const char *path)
{
    weir_error *err = &self->rig->err;
    self->plugin = weir_stream_plugin_load(name, returns, built(self->rig, path), err);
    assert_non_null(self->plugin);
    self->binding = (weir_stream_binding){
        .plugin = self->plugin,
        .constant_types = self->types,
        .constants = self->constants,
        .constant_count = 1U + (self->types[1].kind != WEIR_TYPE_NULL),
        .inputs = self->inputs,
        .input_count = 1U + (self->inputs[1].count > 0),
    };
    self->pool = weir_pool_new(&self->budget);
    self->through = WEIR_TIME_MIN;
    if (weir_stream_bind(&self->binding, self->rig->arena, err))
        self->runner = weir_stream_runner_new(&self->binding, self->pool, err);
    return self->runner != NULL;
}

static bool begin_odd_one(trial *self, void **state, const char *name, int64_t constant,
                          weir_schema second)
{
    *self = (trial){.rig = *state,
                    .types = {WEIR_TYPE(BIGINT)},
                    .constants = {{.integer = constant}},
                    .inputs = {names, second}};
    return begin(self, name, numbers, ODD_ONES);
}

static bool begin_silence(trial *self, void **state, const char *column)
{
    *self = (trial){.rig = *state,
                    .types = {WEIR_TYPE(INTERVAL), WEIR_TYPE(TEXT)},
                    .constants = {{.integer = 10}, {.text = weir_text_of(column)}},
                    .inputs = {names}};
    return begin(self, "silence", alarms, "examples/silence.so");
}

static void end(trial *self)
{
    weir_stream_runner_destroy(&self->runner);
    weir_pool_destroy(&self->pool);
    weir_stream_plugin_destroy(&self->plugin);
    weir_buffer_free(&self->emitted);
}

/* From text such as "1a 5b": times, and names of one letter. */
static weir_batch *tuples_of(const char *text)
{
    weir_batch *batch = weir_batch_new(&names, strlen(text));
    for (char *name; *text; text = name + 1 + (name[1] == ' ')) {
        batch->times[batch->count] = strtoll(text, &name, 10);
        weir_batch_set(batch, 0, batch->count++, (weir_value){.text = {name, 1}});
    }
    return batch;
}

static bool step(trial *self, const char *first, const char *second, weir_time through,
                 weir_time last)
{
    weir_batch *inputs[] = {*first ? tuples_of(first) : NULL, *second ? tuples_of(second) : NULL};
    weir_stream_output out = {.more = true};
    bool fine = true;
    while (out.more &&
           (fine = weir_stream_runner_step(self->runner, inputs, (weir_progress){through, last},
                                           &out, &self->rig->err))) {
        for (size_t row = 0; out.batch && row < out.batch->count; row++) {
            const weir_column *column = &out.batch->columns[out.batch->column_count - 1];
            assert_true(out.batch->times[row] > self->through);
            weir_buffer_print(&self->emitted, "%" PRId64 "=%" PRId64 " ", out.batch->times[row],
                              column->ints[row]);
        }
        weir_batch_release(&out.batch);
        assert_true(out.through >= self->through);
        self->through = out.through;
        self->steps++;
    }
    weir_batch_release(&inputs[0]);
    weir_batch_release(&inputs[1]);
    return fine;
}

static void crash(trial *self)
{
    weir_text saved;
    assert_true(weir_stream_runner_save(self->runner, self->rig->arena, &saved, &self->rig->err));
    weir_stream_runner_destroy(&self->runner);
    self->runner = weir_stream_runner_new(&self->binding, self->pool, &self->rig->err);
    assert_true(weir_stream_runner_restore(self->runner, saved, &self->rig->err));
}

static void wake_ups_follow_their_instant_and_stop_at_the_end(void **state)
{
    trial it;
    assert_true(begin_silence(&it, state, "NAME"));
    assert_true(it.binding.key_count == 1 && it.binding.keys[0][0] == 0);
    assert_true(step(&it, "1a 2b 11a", "", 11, WEIR_TIME_MAX));
    assert_true(it.emitted.size == 0 && it.through == 11 && it.budget.used_bytes > 0);
    assert_true(step(&it, "", "", 12, WEIR_TIME_MAX));
    assert_true(step(&it, "30c", "", WEIR_TIME_MAX, 30));
    assert_string_equal(weir_buffer_string(&it.emitted), "12=2 21=11 ");
    assert_true(it.through == WEIR_TIME_MAX);
    end(&it);
}

static void restoring_at_any_time_changes_nothing(void **state)
{
    trial steady, shaky;
    assert_true(begin_silence(&steady, state, "name"));
    assert_true(begin_silence(&shaky, state, "name"));
    weir_buffer all = {0};
    uint64_t seed = 1;
    weir_time time = 0;
    for (int i = 0; i < 300; i++, time += 1 + (weir_time)tuples_roll(&seed, 6)) {
        size_t from = all.size;
        weir_buffer_print(&all, "%" PRId64 "%c ", time, 'a' + (int)tuples_roll(&seed, 5));
        assert_true(step(&shaky, "", "", time - 1, WEIR_TIME_MAX));
        crash(&shaky);
        assert_true(step(&shaky, weir_buffer_string(&all) + from, "", time, WEIR_TIME_MAX));
    }
    assert_true(step(&shaky, "", "", WEIR_TIME_MAX, time));
    assert_true(step(&steady, weir_buffer_string(&all), "", WEIR_TIME_MAX, time));
    assert_true(steady.emitted.size > 100);
    assert_string_equal(weir_buffer_string(&shaky.emitted), weir_buffer_string(&steady.emitted));
    weir_buffer_free(&all);
    end(&steady);
    end(&shaky);
}

static void a_damaged_state_is_refused(void **state)
{
    static const char zeros[30];
    for (size_t size = 3; size <= sizeof zeros; size += sizeof zeros - 3) {
        trial it;
        assert_true(begin_silence(&it, state, "name"));
        assert_false(weir_stream_runner_restore(it.runner, (weir_text){zeros, size}, &it.rig->err));
        assert_contains(it.rig->err.message, "its saved state");
        end(&it);
    }
}

static void a_function_with_its_own_heartbeats_emits_late(void **state)
{
    trial it;
    assert_true(begin_odd_one(&it, state, "wait", 0, (weir_schema){0}));
    assert_int_equal(it.binding.key_count, 0);
    assert_true(step(&it, "", "", 2, WEIR_TIME_MAX) && it.through == 2);
    assert_true(step(&it, "5a", "", 50, WEIR_TIME_MAX) && it.through == 4);
    assert_true(step(&it, "60a 61a", "", WEIR_TIME_MAX, 61) && it.through == WEIR_TIME_MAX);
    assert_string_equal(weir_buffer_string(&it.emitted), "5=55 60=1 61=-1 ");
    end(&it);
}

static void instants_are_whole_across_inputs_and_steps_are_bounded(void **state)
{
    trial it;
    assert_true(begin_odd_one(&it, state, "tick", 3, names));
    assert_true(step(&it, "1a 2a 2b", "2c 9d", 10, WEIR_TIME_MAX));
    assert_string_equal(weir_buffer_string(&it.emitted), "1=1 2=3 5=0 8=0 9=1 ");
    assert_true(step(&it, "11a 30000a", "30000b", 30000, WEIR_TIME_MAX));
    assert_true(it.steps > 10000 / WEIR_BATCH_ROWS && it.through == 30000);
    assert_contains(weir_buffer_string(&it.emitted), " 9=1 11=1 14=0 ");
    assert_contains(weir_buffer_string(&it.emitted), " 29999=0 30000=2 ");
    end(&it);
}

static void a_function_can_refuse_its_arguments(void **state)
{
    trial it;
    assert_false(begin_silence(&it, state, "site"));
    assert_string_equal(it.rig->err.message,
                        "stream function \"silence\": the stream has no VARCHAR column \"site\"");
    end(&it);
    assert_false(begin_odd_one(&it, state, "tick", 1, numbers));
    assert_contains(it.rig->err.message, "have different types");
    end(&it);
}

static void a_broken_rule_is_named(void **state)
{
    static const char *const causes[] = {
        "\"rogue\": gave up at 7",
        "emitted a tuple for 1970-01-01T00:00:00.000000006Z",
        "out of order",
        "column \"n\" a value that is not a valid INT",
        "asked to be woken at",
        "`write` is only for `save`",
        "`declare_key` is only for `start`",
        "more memory than it had charged",
    };
    for (size_t i = 0; i < WEIR_LENGTH(causes); i++) {
        trial it;
        assert_true(begin_odd_one(&it, state, "rogue", (int64_t)i, (weir_schema){0}));
        assert_false(step(&it, "5a", "", 5, WEIR_TIME_MAX));
        assert_contains(it.rig->err.message, causes[i]);
        end(&it);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        EXPRESSION_TEST(a_scalar_function_sees_nulls_and_its_results_are_checked),
        EXPRESSION_TEST(a_wrong_declaration_is_refused_with_its_cause),
        EXPRESSION_TEST(wake_ups_follow_their_instant_and_stop_at_the_end),
        EXPRESSION_TEST(restoring_at_any_time_changes_nothing),
        EXPRESSION_TEST(a_damaged_state_is_refused),
        EXPRESSION_TEST(a_function_with_its_own_heartbeats_emits_late),
        EXPRESSION_TEST(instants_are_whole_across_inputs_and_steps_are_bounded),
        EXPRESSION_TEST(a_function_can_refuse_its_arguments),
        EXPRESSION_TEST(a_broken_rule_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
