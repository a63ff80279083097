#include "node/worker/share.h"

#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "node/worker/log_port.h"
#include "node/worker/ports.h"

#define REPORT_PERIOD (200 * WEIR_MILLISECOND)
#define WINDING_DOWN (2 * WEIR_SECOND)

struct weir_share {
    weir_pump pump;
    weir_share_site site;
    weir_loop *loop;
    weir_instance_host host;
    WEIR_LIST(const weir_pump *) pumps; /* its instances, sources and sinks */
    weir_report waiting;
    weir_buffer waiting_for; /* as last reported */
    weir_time next_report;   /* a steady time */
    bool stopped, done;
};

/* An instance as a pump. It is added before its sources and sinks, so that it outlives them. */
typedef struct {
    weir_pump pump;
    weir_instance *instance;
    weir_time halt; /* a steady time, once it has been stopped */
} runner;

static bool run_instance(weir_pump *pump, bool *moved, weir_error *err)
{
    const runner *self = (runner *)pump;
    if (self->halt && weir_steady_time() >= self->halt)
        return true;
    bool worked = false;
    bool sound = weir_instance_run(self->instance, &worked, err);
    *moved |= worked;
    return sound;
}

static bool instance_done(const weir_pump *pump)
{
    return weir_instance_finished(((const runner *)pump)->instance);
}

/* A little input can give any number of results, so finishing what was read has a limit. */
static void stop_instance(weir_pump *pump)
{
    ((runner *)pump)->halt = weir_steady_time() + WINDING_DOWN;
}

static void destroy_instance(weir_pump *pump)
{
    weir_instance_destroy(&((runner *)pump)->instance);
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
           now->time != sent->time || now->ended != sent->ended;
}

static void report_gauges(weir_share *self)
{
    for (size_t i = 0; i < self->site.gauges.count; i++) {
        weir_gauge *gauge = self->site.gauges.items[i];
        if (has_changed(gauge))
            weir_report_send(&self->site.reporter, gauge->sent = gauge->now);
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
    for (size_t i = 0; i < self->pumps.count; i++)
        if (!self->pumps.items[i]->type->done(self->pumps.items[i]))
            return false;
    return true;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    (void)err;
    weir_share *self = (weir_share *)pump;
    weir_time now = weir_steady_time();
    bool finishing = !self->done && all_done(self);
    self->done |= finishing;
    *moved |= finishing;
    if (now < self->next_report && !finishing && !self->stopped)
        return true;
    self->next_report = now + REPORT_PERIOD;
    report_gauges(self);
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

static void stop(weir_pump *pump)
{
    ((weir_share *)pump)->stopped = true;
}

static void destroy(weir_pump *pump)
{
    weir_share *self = (weir_share *)pump;
    weir_buffer_free(&self->waiting_for);
    weir_arena_destroy(&self->site.arena);
    free(self);
}

weir_share *weir_share_new(const weir_group *group, weir_loop *loop, weir_reporter reporter)
{
    static const weir_pump_type type = {move, prepare_wait, done, NULL, stop, destroy};
    weir_share *self = weir_alloc(sizeof *self);
    int64_t memory_bytes = group->spec->memory_bytes;
    *self = (weir_share){
        .pump = {&type},
        .site = {.group = group,
                 .arena = weir_arena_new(),
                 .budget.limit_bytes = memory_bytes ? (size_t)memory_bytes : weir_memory_size() / 2,
                 .reporter = reporter},
        .loop = loop,
        .host = {&self->site.budget, (size_t)group->spec->batch_rows, self, on_fault, on_reject,
                 on_tally},
        .waiting.kind = WEIR_REPORT_WAITING,
    };
    weir_loop_add(loop, &self->pump);
    return self;
}

static bool adopt(weir_share *self, weir_pump *pump)
{
    if (!pump)
        return false;
    WEIR_PUSH(self->site.arena, self->pumps, pump);
    weir_loop_add(self->loop, pump);
    self->done = false;
    return true;
}

static bool add_sources(weir_share *self, weir_instance *instance, weir_error *err)
{
    size_t input_count, feed_count;
    const weir_input *inputs = weir_plan_inputs(self->site.group->plan, &input_count);
    const weir_port *feeds = weir_instance_feeds(instance, &feed_count);
    bool *added = WEIR_NEW(self->site.arena, bool, input_count);
    for (size_t feed = 0; feed < feed_count; feed++) {
        size_t input = feeds[feed].id;
        if (feeds[feed].kind != WEIR_PORT_INPUT || added[input])
            continue;
        const weir_strings *uris = &self->site.group->uris[input];
        if (uris->count == 0)
            return weir_fail(err, "\"%s\" has no input", inputs[input].name);
        weir_log_uri log;
        if (!weir_log_uri_parse(self->site.arena, uris->items[feeds[feed].peer], &log, err))
            return false;
        added[input] = !log.name;
        if (!adopt(self, log.name ? weir_log_source_new(&self->site, instance, feed, &log, err)
                         : inputs[input].timing.mode == WEIR_TIMED_BY_COLUMN
                             ? weir_timed_source_new(&self->site, instance, input, err)
                             : weir_serial_source_new(&self->site, instance, feed, err)))
            return false;
    }
    return true;
}

static bool add_sinks(weir_share *self, weir_instance *instance, weir_error *err)
{
    size_t count;
    const weir_port *drains = weir_instance_drains(instance, &count);
    for (size_t drain = 0; drain < count; drain++) {
        const weir_group *group = self->site.group;
        size_t output = drains[drain].id;
        if (drains[drain].kind != WEIR_PORT_OUTPUT || output >= group->job.output_count)
            continue;
        weir_log_uri log;
        if (!weir_log_uri_parse(self->site.arena, group->spec->outputs.items[output].uri, &log,
                                err) ||
            !adopt(self, log.name ? weir_log_sink_new(&self->site, instance, drain, &log, err)
                                  : weir_sink_new(&self->site, instance, drain, err)))
            return false;
    }
    return true;
}

weir_instance *weir_share_add(weir_share *self, size_t stage, size_t index, weir_error *err)
{
    static const weir_pump_type type = {.move = run_instance,
                                        .done = instance_done,
                                        .stop = stop_instance,
                                        .destroy = destroy_instance};
    weir_instance *instance =
        weir_instance_new(self->site.group->plan, stage, index, &self->host, err);
    if (!instance)
        return NULL;
    if (self->pumps.count == 0) {
        self->waiting.id = (int64_t)stage;
        self->waiting.partition = (int64_t)index;
    }
    runner *pump = WEIR_NEW(self->site.arena, runner, 1);
    *pump = (runner){.pump = {&type}, .instance = instance};
    adopt(self, &pump->pump);
    return add_sources(self, instance, err) && add_sinks(self, instance, err) ? instance : NULL;
}

void weir_share_connect(weir_share *self, weir_transport *transport, uint64_t epoch)
{
    self->site.transport = transport;
    self->site.epoch = epoch;
}

bool weir_share_locate(weir_share *self, const char *log, const char *address, uint64_t incarnation,
                       weir_error *err)
{
    for (size_t i = 0; i < self->site.log_ports.count; i++) {
        weir_log_port *port = self->site.log_ports.items[i];
        if (strcasecmp(port->greeting.stream, log) == 0 &&
            !weir_log_port_locate(port, self->site.transport, address, incarnation, err))
            return false;
    }
    return true;
}

const weir_instance_host *weir_share_host(const weir_share *self)
{
    return &self->host;
}
