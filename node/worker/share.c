#include "node/worker/share.h"

#include <stdlib.h>
#include <string.h>

#include "core/disk.h"
#include "node/checkpoint/bytes.h"
#include "node/taps/tap.h"
#include "node/worker/ports.h"
#include "node/worker/sources/intake.h"

#define REPORT_PERIOD (200 * WEIR_MILLISECOND)
#define WINDING_DOWN (2 * WEIR_SECOND)

/* The records of one input that have been refused, in all of the instance's runs. */
typedef struct {
    weir_reporter reporter;
    int64_t count;
} refusals;

struct weir_share {
    weir_pump pump, runner;
    weir_share_site site;
    weir_loop *loop;
    weir_instance_host host;
    weir_instance *instance;
    weir_reporter reporter;
    refusals *refused; /* by input */

    WEIR_LIST(const weir_pump *) pumps; /* its sources and sinks */
    weir_report waiting;
    weir_buffer waiting_for;     /* as last reported */
    weir_time next_report, halt; /* steady times; the second once it has been stopped */
    bool done;
};

/* The instance as a pump of its own, so that reports still go out after it has failed. */
static bool run_instance(weir_pump *pump, bool *moved, weir_error *err)
{
    const weir_share *self = (weir_share *)((char *)pump - offsetof(weir_share, runner));
    return (self->halt && weir_steady_time() >= self->halt) ||
           weir_instance_run(self->instance, moved, err);
}

static void relay(void *context, const weir_report *report)
{
    weir_share *self = context;
    if (report->kind == WEIR_REPORT_REJECT)
        self->refused[report->id].count++;
    self->reporter.take(self->reporter.context, report);
}

static void on_fault(void *context, const char *query, weir_span span, const char *what,
                     weir_time time, size_t count)
{
    const weir_share *self = context;
    weir_report_send(&self->site.reporter,
                     (weir_report){.kind = WEIR_REPORT_FAULT,
                                   .query = query,
                                   .position = span.source ? (int64_t)span.offset : -1,
                                   .what = what,
                                   .time = time,
                                   .count = (int64_t)count});
}

static void on_reject(void *context, size_t input, int64_t order, weir_text record,
                      const char *reason)
{
    const weir_share *self = context;
    /* Publishers number on past the one URI that they share. */
    int64_t last = (int64_t)self->site.group->uris[input].count - 1;
    weir_report_send(&self->site.reporter,
                     (weir_report){.kind = WEIR_REPORT_REJECT,
                                   .id = (int64_t)input,
                                   .partition = WEIR_MIN(order >> WEIR_ORDER_LINE_BITS, last),
                                   .position = order % (INT64_C(1) << WEIR_ORDER_LINE_BITS),
                                   .what = reason,
                                   .record = record});
}

static void on_tally(void *context, const char *query, const char *what, uint64_t count)
{
    const weir_share *self = context;
    weir_report_send(&self->site.reporter, (weir_report){.kind = WEIR_REPORT_TALLY,
                                                         .query = query,
                                                         .what = what,
                                                         .count = (int64_t)count});
}

static bool has_changed(const weir_gauge *gauge)
{
    const weir_report *now = &gauge->now, *sent = &gauge->sent;
    return now->count != sent->count || now->position != sent->position ||
           now->size != sent->size || now->time != sent->time || now->ended != sent->ended;
}

void weir_share_report_gauges(weir_share *self)
{
    for (size_t i = 0; i < self->site.gauges.count; i++) {
        weir_gauge *gauge = self->site.gauges.items[i];
        if (!has_changed(gauge))
            continue;
        if (gauge->tail)
            weir_tail_report(gauge->tail, gauge->now.id, gauge->sent.count, &self->site.reporter);
        else
            weir_report_send(&self->site.reporter, gauge->now);
        gauge->sent = gauge->now;
    }
}

static void report_waiting(weir_share *self)
{
    weir_buffer now = {0};
    weir_loop_waiting_for(self->loop, &now);
    self->waiting.what = weir_buffer_string(&now);
    if (strcmp(self->waiting.what, weir_buffer_string(&self->waiting_for)) != 0)
        weir_report_send(&self->site.reporter, self->waiting);
    weir_buffer_free(&self->waiting_for);
    self->waiting_for = now;
}

static bool all_done(const weir_share *self)
{
    if (!weir_instance_finished(self->instance))
        return false;
    for (size_t i = 0; i < self->pumps.count; i++)
        if (!self->pumps.items[i]->type->done(self->pumps.items[i]))
            return false;
    return true;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    weir_share *self = (weir_share *)pump;
    weir_time now = weir_steady_time();
    (void)err;
    bool finishing = !self->done && all_done(self);
    self->done |= finishing;
    *moved |= finishing;
    if (now < self->next_report && !finishing && !self->halt)
        return true;
    self->next_report = now + REPORT_PERIOD;
    weir_share_report_gauges(self);
    report_waiting(self);
    return true;
}

/* With nothing to report it still looks now and then, since waits grow notable by themselves. */
static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    const weir_share *self = (weir_share *)pump;
    bool changed = false;
    for (size_t i = 0; i < self->site.gauges.count; i++)
        changed |= has_changed(self->site.gauges.items[i]);
    if (!self->done)
        weir_wait_until(wait, self->next_report + (changed ? 0 : WEIR_NOTABLE_WAIT));
}

static bool done(const weir_pump *pump)
{
    return ((const weir_share *)pump)->done;
}

/* A little input can give any number of results, so finishing what was read has a limit. */
static void stop(weir_pump *pump)
{
    ((weir_share *)pump)->halt = weir_steady_time() + WINDING_DOWN;
}

/* It was added before its sources and sinks, so it outlives them. */
static void destroy(weir_pump *pump)
{
    weir_share *self = (weir_share *)pump;
    weir_instance_destroy(&self->instance);
    weir_buffer_free(&self->waiting_for);
    weir_arena_destroy(&self->site.arena);
    free(self);
}

weir_budget weir_share_budget(const weir_spec *spec)
{
    return (weir_budget){spec->memory_bytes ? (size_t)spec->memory_bytes : weir_memory_size() / 2,
                         0};
}

weir_share *weir_share_new(const weir_share_setup *setup, weir_loop *loop, weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, NULL, stop, destroy};
    static const weir_pump_type runner = {.move = run_instance};
    weir_share *self = weir_alloc(sizeof *self);
    *self = (weir_share){
        .pump = {&type},
        .runner = {&runner},
        .site = {.group = setup->group,
                 .arena = weir_arena_new(),
                 .budget = setup->budget,
                 .reporter = {relay, self},
                 .skips_ahead = setup->skips_ahead,
                 .transport = setup->transport,
                 .group_name = setup->group_name,
                 .life = setup->life,
                 .epoch = setup->epoch},
        .loop = loop,
        .host = {.budget = setup->budget,
                 .batch_rows = (size_t)setup->group->spec->batch_rows,
                 .durable = setup->durable,
                 .context = self,
                 .fault = on_fault,
                 .reject = on_reject,
                 .tally = on_tally},
        .reporter = setup->reporter,
        .waiting = {WEIR_REPORT_WAITING, (int64_t)setup->stage, (int64_t)setup->index},
    };
    size_t count;
    weir_plan_inputs(setup->group->plan, &count);
    self->refused = WEIR_NEW(self->site.arena, refusals, count);
    self->instance =
        weir_instance_new(setup->group->plan, setup->stage, setup->index, &self->host, err);
    if (!self->instance) {
        destroy(&self->pump);
        return NULL;
    }
    weir_instance_feeds(self->instance, &count);
    self->site.reached = WEIR_NEW(self->site.arena, weir_progress, count);
    weir_loop_add(loop, &self->pump);
    weir_loop_add(loop, &self->runner);
    return self;
}

static bool adopt(weir_share *self, weir_pump *pump)
{
    if (!pump)
        return false;
    WEIR_PUSH(self->site.arena, self->pumps, pump);
    weir_loop_add(self->loop, pump);
    return true;
}

static void save_refusals(void *context, weir_buffer *out)
{
    const refusals *own = context;
    weir_report_send(&own->reporter, (weir_report){.kind = WEIR_REPORT_CHECKPOINT});
    weir_wire_put_signed(out, own->count);
}

static void resume_refusals(weir_share *self, const weir_input *input, const weir_port *port)
{
    static const weir_member_type type = {.save = save_refusals};
    refusals *own = &self->refused[port->id];
    own->reporter = self->reporter;
    const char *name =
        weir_arena_format(self->site.arena, "rejects %s %zu", input->name, port->peer);
    weir_wire in =
        weir_bytes_open(weir_checkpointer_join(self->site.checkpointer, name, &type, own));
    own->count = in.bytes ? weir_wire_get_signed(&in) : 0;
    if (own->count)
        weir_report_send(&self->reporter, (weir_report){WEIR_REPORT_RESUMED, (int64_t)port->id,
                                                        (int64_t)port->peer, .count = own->count});
}

/* With checkpoints, that is whenever reading it again could give something else. */
static bool choose_taps(weir_share *self, const weir_input *input, size_t id, bool *tapped,
                        weir_error *err)
{
    weir_share_site *site = &self->site;
    weir_partitions own = weir_intake_partitions(site, self->instance, id);
    const weir_timing *timing = &input->timing;
    bool resumable = site->checkpointer != NULL;
    *tapped = resumable && (timing->mode == WEIR_TIMED_BY_ARRIVAL || timing->idle_ns ||
                            (site->group->spec->skips && timing->mode != WEIR_TIMED_STATIC));
    for (size_t i = 0; i < own.count; i++) {
        weir_endpoint endpoint;
        if (!weir_endpoint_for_input(site->arena, site->group->uris[id].items[own.items[i]],
                                     &endpoint, err))
            return false;
        weir_disk_entry file =
            endpoint.file ? weir_disk_look(endpoint.file) : (weir_disk_entry){.exists = true};
        *tapped |=
            weir_tap_is_needed(&endpoint, input) || (resumable && file.exists && !file.regular);
    }
    return true;
}

/* For the input's first feed. A log's other feeds have sources of their own. */
static weir_pump *new_source(weir_share *self, const weir_input *input, size_t feed,
                             weir_error *err)
{
    size_t id = weir_instance_feeds(self->instance, &(size_t){0})[feed].id;
    bool tapped;
    if (!choose_taps(self, input, id, &tapped, err))
        return NULL;
    if (tapped)
        return weir_live_source_new(&self->site, self->instance, feed, err);
    if (input->timing.mode == WEIR_TIMED_BY_COLUMN)
        return weir_timed_source_new(&self->site, self->instance, id, err);
    return weir_serial_source_new(&self->site, self->instance, feed, err);
}

static bool add_sources(weir_share *self, weir_error *err)
{
    size_t input_count, feed_count;
    const weir_input *inputs = weir_plan_inputs(self->site.group->plan, &input_count);
    const weir_port *feeds = weir_instance_feeds(self->instance, &feed_count);
    bool *seen = WEIR_NEW(self->site.arena, bool, input_count);
    for (size_t feed = 0; feed < feed_count; feed++) {
        const weir_port *port = &feeds[feed];
        if (port->kind != WEIR_PORT_INPUT)
            continue;
        const weir_input *input = &inputs[port->id];
        const weir_strings *uris = &self->site.group->uris[port->id];
        weir_log_uri log;
        if (uris->count == 0)
            return weir_fail(err, "\"%s\" has no input", input->name);
        if (!weir_log_uri_parse(self->site.arena, uris->items[port->peer], &log, err))
            return false;
        if (!seen[port->id] && self->site.checkpointer)
            resume_refusals(self, input, port);
        if (log.name
                ? !adopt(self, weir_log_source_new(&self->site, self->instance, feed, &log, err))
                : !seen[port->id] && !adopt(self, new_source(self, input, feed, err)))
            return false;
        seen[port->id] = true;
    }
    return true;
}

static bool add_sinks(weir_share *self, weir_error *err)
{
    size_t count;
    const weir_port *drains = weir_instance_drains(self->instance, &count);
    for (size_t drain = 0; drain < count; drain++) {
        const weir_group *group = self->site.group;
        size_t output = drains[drain].id;
        if (drains[drain].kind != WEIR_PORT_OUTPUT || output >= group->job.output_count)
            continue;
        weir_log_uri log;
        if (!weir_log_uri_parse(self->site.arena, group->spec->outputs.items[output].uri, &log,
                                err) ||
            !adopt(self, log.name ? weir_log_sink_new(&self->site, self->instance, drain, &log, err)
                                  : weir_sink_new(&self->site, self->instance, drain, err)))
            return false;
    }
    return true;
}

bool weir_share_open(weir_share *self, weir_checkpointer *checkpointer, weir_error *err)
{
    self->site.checkpointer = checkpointer;
    return add_sources(self, err) && add_sinks(self, err);
}

weir_instance *weir_share_instance(const weir_share *self)
{
    return self->instance;
}

const weir_instance_host *weir_share_host(const weir_share *self)
{
    return &self->host;
}

weir_share_site *weir_share_site_of(weir_share *self)
{
    return &self->site;
}
