#include "tests/lib/engines.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/value.h"
#include "dispatcher/dispatcher.h"
#include "node/cql/parser.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { STATIC = 3, MOST_FEEDS = 256 };

#define COLUMNS "(k VARCHAR, g INT, v BIGINT, x DOUBLE, ts TIMESTAMP"
static const char declarations[] =
    "REGISTER STREAM s " COLUMNS ") WITH (time = ts);\n"
    "REGISTER STREAM t " COLUMNS ") WITH (time = ts);\n"
    "REGISTER TABLE c " COLUMNS ", PRIMARY KEY (g)) WITH (time = ts);\n"
    "REGISTER TABLE d " COLUMNS ", PRIMARY KEY (g));\n";

typedef struct {
    weir_instance *instance;
    size_t stage, index;
    size_t sent[MOST_FEEDS]; /* by feed: the rows of its partition, and one more for the end */
    WEIR_LIST(weir_text) snapshots;
    size_t depth;
} worker;

struct engines {
    weir_arena *arena;
    engines_options options;
    uint64_t chance;
    weir_budget budget;
    weir_instance_host host;
    const char *story; /* the plans so far */

    weir_plan *plan;
    const weir_topology *topology;
    WEIR_LIST(worker) workers;
    size_t output_numbers[ENGINES_OUTPUTS];
    weir_buffer outputs[ENGINES_OUTPUTS];
    weir_time horizon;
    bool frozen;
};

static bool close_to_horizon(const engines *self, worker *own, size_t feed)
{
    weir_batch *none = NULL;
    weir_instance_push(own->instance, feed, &none, (weir_progress){self->horizon, WEIR_TIME_MAX});
    return false;
}

static bool feed_input(engines *self, worker *own, size_t feed, const weir_port *port)
{
    const engines_partition *source = &self->options.data->partitions[port->id][port->peer];
    size_t from = own->sent[feed];
    bool frozen = self->frozen && !(self->options.patient && port->id == STATIC);
    if (frozen || from > source->count || !weir_instance_wants(own->instance, feed))
        return false;
    size_t wanted = 1 + tuples_roll(&self->chance, self->options.batch_rows);
    size_t to = from;
    while (to < WEIR_MIN(from + wanted, source->count) && source->times[to] <= self->horizon)
        to++;
    bool ended = from == source->count && (self->horizon == WEIR_TIME_MAX || port->id == STATIC);
    if (to == from && !ended)
        return close_to_horizon(self, own, feed);
    weir_batch *batch = weir_batch_new(&port->schema, to - from);
    for (size_t i = from; i < to; i++, batch->count++) {
        batch->times[batch->count] = source->times[i];
        for (size_t c = 0; c < port->schema.count; c++)
            weir_batch_set(batch, c, batch->count, source->rows[i][port->fields[c]]);
    }
    weir_time last = to > 0 ? source->times[to - 1] : WEIR_TIME_MIN;
    own->sent[feed] = to + (to == from);
    weir_time closed = weir_instance_feed_position(own->instance, feed).through;
    weir_instance_push(own->instance, feed, &batch,
                       to == from ? (weir_progress){WEIR_TIME_MAX, last}
                                  : (weir_progress){WEIR_MAX(last - 1, closed), WEIR_TIME_MAX});
    return true;
}

static bool write_output(engines *self, const worker *own, size_t drain, const weir_port *port)
{
    weir_batch *batch;
    weir_progress progress;
    if (!weir_instance_take(own->instance, drain, &batch, &progress))
        return false;
    for (size_t row = 0; batch && row < batch->count; row++) {
        assert_int_equal(weir_batch_weight(batch, row), 1);
        assert_true(batch->times[row] <= progress.end);
        for (size_t c = 0; c < batch->column_count; c++) {
            char buffer[WEIR_VALUE_SPELLING_SIZE];
            weir_value value = weir_column_get(&batch->columns[c], row);
            weir_text text = value.null
                                 ? (weir_text){"", 0}
                                 : weir_value_spell(port->schema.fields[c].type, value, buffer);
            weir_buffer_print(&self->outputs[self->output_numbers[port->id]], "%.*s%c",
                              (int)text.size, text.bytes, c + 1 < batch->column_count ? ',' : '\n');
        }
    }
    if (progress.through == WEIR_TIME_MAX)
        weir_buffer_print(&self->outputs[self->output_numbers[port->id]], "ends at %" PRId64 "\n",
                          progress.end);
    weir_batch_release(&batch);
    return true;
}

/* The feed on which a worker hears from one sender of a link, or SIZE_MAX. */
static size_t feed_from(const worker *receiver, size_t link, size_t sender)
{
    size_t count;
    const weir_port *feeds = weir_instance_feeds(receiver->instance, &count);
    for (size_t feed = 0; feed < count; feed++)
        if (feeds[feed].kind == WEIR_PORT_LINK && feeds[feed].id == link &&
            feeds[feed].peer == sender)
            return feed;
    return SIZE_MAX;
}

/* A link with no room of its own, which is the likeliest to deadlock. */
static bool send_on_link(const engines *self, const worker *own, size_t drain, size_t link_id)
{
    for (size_t w = 0; w < self->workers.count; w++) {
        size_t feed = feed_from(&self->workers.items[w], link_id, own->index);
        if (feed != SIZE_MAX && !weir_instance_wants(self->workers.items[w].instance, feed))
            return false;
    }
    weir_batch *batch;
    weir_progress progress;
    weir_error err;
    if (!weir_instance_take(own->instance, drain, &batch, &progress))
        return false;
    const weir_link *link = &self->topology->links[link_id];
    size_t receivers = self->topology->stages[link->to_stage].instance_count;
    weir_dispatcher *dispatcher =
        link->dispatch == WEIR_DISPATCH_CHOSEN
            ? weir_dispatcher_parse(link->choice, &link->schema, receivers, NULL, &err)
            : weir_dispatcher_of_link(link, own->index, receivers);
    assert_true(!batch || weir_dispatcher_deal(dispatcher, batch, &err));
    for (size_t w = 0; w < self->workers.count; w++) {
        const worker *receiver = &self->workers.items[w];
        size_t feed = feed_from(receiver, link_id, own->index);
        if (feed == SIZE_MAX)
            continue;
        weir_batch *share = batch ? weir_dispatcher_share(dispatcher, receiver->index) : NULL;
        weir_instance_push(receiver->instance, feed, &share, progress);
    }
    weir_dispatcher_destroy(&dispatcher);
    weir_batch_release(&batch);
    return true;
}

/* Gives a worker a turn, in which each thing that it could do is left out with chance `laziness`.
 */
static bool take_turn(engines *self, worker *own, uint64_t laziness)
{
    size_t feed_count, drain_count;
    const weir_port *feeds = weir_instance_feeds(own->instance, &feed_count);
    const weir_port *drains = weir_instance_drains(own->instance, &drain_count);
    bool worked = false;
    weir_error err;
    for (size_t i = 0; i < feed_count; i++)
        if (feeds[i].kind == WEIR_PORT_INPUT && tuples_roll(&self->chance, 4) >= laziness)
            worked |= feed_input(self, own, i, &feeds[i]);
    if (tuples_roll(&self->chance, 4) >= laziness &&
        !weir_instance_run(own->instance, &worked, &err))
        fail_msg("%s\n%s", err.message, self->story);
    for (size_t i = 0; i < drain_count; i++)
        if (tuples_roll(&self->chance, 4) >= laziness)
            worked |= drains[i].kind == WEIR_PORT_OUTPUT ? write_output(self, own, i, &drains[i])
                                                         : send_on_link(self, own, i, drains[i].id);
    return worked;
}

static void ignore_fault(void *context, const char *query, weir_span span, const char *what,
                         weir_time time, size_t count)
{
    (void)context, (void)query, (void)span, (void)what, (void)time, (void)count;
}

static void ignore_reject(void *context, size_t input, int64_t order, weir_text record,
                          const char *reason)
{
    (void)context, (void)input, (void)order, (void)record, (void)reason;
}

static void ignore_tally(void *context, const char *query, const char *what, uint64_t count)
{
    (void)context, (void)query, (void)what, (void)count;
}

static void start(engines *self, worker *own)
{
    weir_error err;
    own->instance = weir_instance_new(self->plan, own->stage, own->index, &self->host, &err);
    assert_non_null(own->instance);
}

static void start_plan(engines *self, engines_plan given)
{
    weir_error err;
    weir_source_text *source = WEIR_NEW(self->arena, weir_source_text, 1);
    const char *cql = weir_arena_format(self->arena, "%s%s", declarations, given.cql);
    *source = (weir_source_text){"query.cql", cql, strlen(cql)};
    self->story =
        weir_arena_format(self->arena, "%s\non %zu: %s", self->story, given.parallelism, given.cql);
    const weir_ast *ast = weir_cql_parse(self->arena, source, NULL, &err);
    weir_plan_options options = {.library_folder =
                                     getenv("WEIR_BUILD") ? getenv("WEIR_BUILD") : "build/asan"};
    self->plan = ast ? weir_plan_new(self->arena, ast, &options, &err) : NULL;
    if (!self->plan)
        fail_msg("%s\n%s", err.message, self->story);

    weir_job_input inputs[ENGINES_INPUTS];
    weir_job_output outputs[ENGINES_OUTPUTS];
    weir_job job = {inputs, outputs, .parallelism = given.parallelism,
                    .readers = self->options.readers};
    memcpy(inputs, self->options.data->inputs, sizeof inputs);
    static const uint32_t first_column = 0;
    if (given.dispatch)
        inputs[0] = (weir_job_input){inputs[0].partition_count, .dispatch = given.dispatch,
                                     .keys = &first_column, .key_count = 1, .by_hash = true};
    size_t count;
    const weir_query *queries = weir_plan_queries(self->plan, &count);
    for (size_t i = 0; i < count; i++) {
        if (queries[i].name[1])
            continue;
        self->output_numbers[job.output_count] = (size_t)(queries[i].name[0] - 'n');
        outputs[job.output_count++] = (weir_job_output){.query = i, .with_times = true};
    }
    weir_plan_stage(self->plan, &job);
    self->topology = weir_plan_topology(self->plan);
    self->workers = (__typeof__(self->workers)){0};
    for (size_t stage = 0; stage < self->topology->stage_count; stage++)
        for (size_t index = 0; index < self->topology->stages[stage].instance_count; index++)
            WEIR_PUSH(self->arena, self->workers, (worker){.stage = stage, .index = index});
    for (size_t w = 0; w < self->workers.count; w++)
        start(self, &self->workers.items[w]);
}

engines *engines_new(engines_options options, engines_plan plan)
{
    engines *self = weir_alloc(sizeof *self);
    *self = (engines){.arena = weir_arena_new(),
                      .options = options,
                      .chance = options.seed,
                      .budget.limit_bytes = 1 << 30,
                      .horizon = WEIR_TIME_MAX};
    self->host = (weir_instance_host){.budget = &self->budget,
                                      .batch_rows = options.batch_rows,
                                      .fault = ignore_fault,
                                      .reject = ignore_reject,
                                      .tally = ignore_tally,
                                      .durable = options.durable};
    self->story = weir_arena_format(self->arena, "seed %" PRIu64 ", batches of %zu", options.seed,
                                    options.batch_rows);
    start_plan(self, plan);
    return self;
}

void engines_destroy(engines **self_p)
{
    engines *self = *self_p;
    for (size_t w = 0; w < self->workers.count; w++)
        weir_instance_destroy(&self->workers.items[w].instance);
    assert_int_equal(self->budget.used_bytes, 0);
    for (size_t i = 0; i < ENGINES_OUTPUTS; i++)
        weir_buffer_free(&self->outputs[i]);
    weir_plan_destroy(&self->plan);
    weir_arena_destroy(&self->arena);
    free(self);
    *self_p = NULL;
}

static weir_chain take_snapshot(engines *self, worker *own)
{
    weir_buffer bytes = {0};
    weir_error err;
    if (!weir_instance_snapshot(own->instance, &bytes, &own->depth, &err))
        fail_msg("%s\n%s", err.message, self->story);
    WEIR_PUSH(self->arena, own->snapshots,
              (weir_text){weir_arena_text(self->arena, bytes.bytes, bytes.size), bytes.size});
    weir_buffer_free(&bytes);
    assert_in_range(own->depth, 1, own->snapshots.count);
    return (weir_chain){own->stage, own->index,
                        own->snapshots.items + own->snapshots.count - own->depth, own->depth};
}

/* Has each partition go on from its feed's position. */
static void rewind_inputs(const engines *self, worker *own)
{
    size_t count;
    const weir_port *feeds = weir_instance_feeds(own->instance, &count);
    for (size_t feed = 0; feed < count; feed++) {
        if (feeds[feed].kind != WEIR_PORT_INPUT)
            continue;
        const engines_partition *source =
            &self->options.data->partitions[feeds[feed].id][feeds[feed].peer];
        weir_time through = weir_instance_feed_position(own->instance, feed).through;
        size_t used = 0;
        while (used < source->count && source->times[used] <= through)
            used++;
        own->sent[feed] = used + (through == WEIR_TIME_MAX);
    }
}

static void perhaps_crash(engines *self, worker *own)
{
    if (!self->options.crashing || tuples_roll(&self->chance, 6) ||
        !weir_instance_prepare_snapshot(own->instance))
        return;
    weir_chain chain = take_snapshot(self, own);
    weir_error err;
    if (tuples_roll(&self->chance, 4))
        return;
    weir_instance_destroy(&own->instance);
    start(self, own);
    if (!weir_instance_restore(own->instance, &chain, &err))
        fail_msg("%s\n%s", err.message, self->story);
    rewind_inputs(self, own);
}

static bool take_random_turns(engines *self, size_t turns, bool crashing)
{
    bool worked = false;
    for (size_t turn = 0; turn < turns * self->workers.count; turn++) {
        worker *own = &self->workers.items[tuples_roll(&self->chance, self->workers.count)];
        if (crashing)
            perhaps_crash(self, own);
        worked |= take_turn(self, own, 2);
    }
    return worked;
}

void engines_run(engines *self, size_t turns)
{
    take_random_turns(self, turns, true);
}

/* Crashes stop in the end, since one can undo a turn's work. */
static void run_out(engines *self)
{
    for (size_t round = 0, idle = 0; idle < 2; round++) {
        take_random_turns(self, 8, !self->frozen && idle == 0 && round < 40);
        bool worked = false;
        for (size_t w = 0; w < self->workers.count; w++)
            worked |= take_turn(self, &self->workers.items[w], 0);
        idle = worked ? 0 : idle + 1;
    }
}

void engines_run_through(engines *self, weir_time time)
{
    self->horizon = time;
    run_out(self);
    self->horizon = WEIR_TIME_MAX;
}

void engines_finish(engines *self)
{
    run_out(self);
    for (size_t w = 0; w < self->workers.count; w++)
        if (!weir_instance_finished(self->workers.items[w].instance))
            fail_msg("deadlock in stage %zu\n%s", self->workers.items[w].stage + 1, self->story);
}

/* A large instant that has begun to pass must be let through first. */
static void freeze(engines *self)
{
    for (size_t w = 0; w < self->workers.count; w++)
        weir_instance_stretch(self->workers.items[w].instance, true);
    for (size_t w = 0; w < self->workers.count; w++)
        while (!weir_instance_prepare_snapshot(self->workers.items[w].instance))
            take_random_turns(self, 1, false);
    self->frozen = true;
    run_out(self);
    self->frozen = false;
}

static void inherit(engines *self, worker *own, const weir_plan *earlier, const weir_chain *cut,
                    size_t count)
{
    weir_chain *needed = WEIR_NEW(self->arena, weir_chain, count);
    size_t needed_count = 0;
    weir_error err;
    for (size_t i = 0; i < count; i++)
        if (weir_instance_descends(own->instance, earlier, cut[i].stage, cut[i].index))
            needed[needed_count++] = cut[i];
    if (!weir_instance_inherit(own->instance, earlier, needed, needed_count, &err))
        fail_msg("%s\n%s", err.message, self->story);
    rewind_inputs(self, own);
}

static void check_links(const engines *self, const worker *sender)
{
    size_t count;
    const weir_port *drains = weir_instance_drains(sender->instance, &count);
    for (size_t d = 0; d < count; d++) {
        for (size_t w = 0; drains[d].kind == WEIR_PORT_LINK && w < self->workers.count; w++) {
            const worker *receiver = &self->workers.items[w];
            size_t feed = feed_from(receiver, drains[d].id, sender->index);
            if (feed != SIZE_MAX && weir_instance_feed_position(receiver->instance, feed).through !=
                                        weir_instance_drain_position(sender->instance, d).through)
                fail_msg("the ends of link %zu disagree\n%s", drains[d].id + 1, self->story);
        }
    }
}

const char *engines_change(engines *self, engines_plan plan)
{
    freeze(self);
    size_t count = self->workers.count;
    weir_chain *cut = WEIR_NEW(self->arena, weir_chain, count);
    for (size_t w = 0; w < count; w++) {
        assert_true(weir_instance_is_still(self->workers.items[w].instance));
        cut[w] = take_snapshot(self, &self->workers.items[w]);
        weir_instance_destroy(&self->workers.items[w].instance);
    }
    weir_plan *earlier = self->plan;
    start_plan(self, plan);
    for (size_t w = 0; w < self->workers.count; w++)
        inherit(self, &self->workers.items[w], earlier, cut, count);
    for (size_t w = 0; w < self->workers.count; w++)
        check_links(self, &self->workers.items[w]);
    weir_strings losses = weir_plan_losses(earlier, self->plan, self->arena);
    const char *lines = "";
    for (size_t i = 0; i < losses.count; i++)
        lines = weir_arena_format(self->arena, "%s%s\n", lines, losses.items[i]);
    weir_plan_destroy(&earlier);
    return lines;
}

const char *engines_output(engines *self, size_t output)
{
    return weir_buffer_string(&self->outputs[output]);
}

void engines_expect(engines *self, size_t output, const char *expected)
{
    const char *got = engines_output(self, output);
    size_t at = 0, line = 0;
    for (; got[at] && got[at] == expected[at]; at++)
        line = got[at] == '\n' ? at + 1 : line;
    if (got[at] != expected[at])
        fail_msg("\"%.200s\" for \"%.200s\"\n%s", got + line, expected + line, self->story);
}
