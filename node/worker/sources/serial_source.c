/* node/worker/sources/serial_source.c: the source of an arrival-time stream or a static table. */
#include <stdlib.h>

#include "node/checkpoint/bytes.h"
#include "node/worker/ports.h"
#include "node/worker/sources/intake.h"

/* So that a tuple's [NOW] window has emptied before the next one comes. */
enum { ARRIVAL_GAP_NS = 2 };

typedef struct {
    weir_pump pump;
    weir_feeder feeder;
    weir_intake *intakes;
    size_t count;
    size_t first_open; /* those before it have ended */
    size_t turn;       /* where the search for records starts, so that no pipe starves the rest */
    bool arrival, stopped;
    weir_time time;      /* of the last tuple or heartbeat */
    weir_time next_beat; /* a steady time */
} serial_source;

static bool is_live(const serial_source *self, size_t i)
{
    const weir_partition *partition = self->intakes[i].partition;
    return self->arrival && !partition->kind.regular && !partition->ended;
}

/* The one partition that is read in turn, and not as it comes, or `count` if none is left. */
static size_t current(const serial_source *self)
{
    size_t i = self->first_open;
    while (i < self->count && (self->intakes[i].partition->ended || is_live(self, i)))
        i++;
    return i;
}

static bool any_live(const serial_source *self)
{
    for (size_t i = self->first_open; i < self->count; i++)
        if (is_live(self, i))
            return true;
    return false;
}

static void stamp(serial_source *self, weir_batch *batch)
{
    weir_time time = WEIR_MAX(weir_wall_time() - ARRIVAL_GAP_NS, self->time);
    for (size_t row = 0; row < batch->count; row++)
        batch->times[row] = time += ARRIVAL_GAP_NS;
    self->time = time;
    self->next_beat = weir_steady_time() + WEIR_HEARTBEAT_PERIOD;
}

static void pass_on(serial_source *self, weir_intake *from, weir_records *records)
{
    for (size_t i = 0; i < records->reject_count; i++)
        weir_intake_reject(from, &records->rejects[i]);
    if (self->arrival && records->batch->count)
        stamp(self, records->batch);
    from->gauge->time = self->time;
    weir_feeder_give(&self->feeder, &records->batch, (weir_progress){self->time, WEIR_TIME_MAX});
}

static bool read_some(serial_source *self, bool *moved, weir_error *err)
{
    size_t in_turn = current(self);
    for (size_t tried = 0; tried < self->count && !*moved; tried++) {
        size_t i = self->turn++ % self->count;
        if (i != in_turn && !is_live(self, i))
            continue;
        weir_records records;
        if (!weir_intake_read(&self->intakes[i], &records, moved, err))
            return false;
        if (records.batch)
            pass_on(self, &self->intakes[i], &records);
    }
    return true;
}

/* Gives the end, or a heartbeat if one is due. A file's time never moves without data, so that it
 * ends at its last tuple. */
static bool move_time(serial_source *self)
{
    while (self->first_open < self->count && self->intakes[self->first_open].partition->ended)
        self->first_open++;
    weir_progress progress = {WEIR_TIME_MAX, self->arrival ? self->time : WEIR_TIME_STATIC};
    if (self->first_open < self->count) {
        if (weir_steady_time() < self->next_beat || !any_live(self))
            return false;
        weir_time now = weir_wall_time();
        self->time = WEIR_MAX(self->time, now);
        self->next_beat = weir_steady_time() + WEIR_HEARTBEAT_PERIOD;
        progress = (weir_progress){self->time, WEIR_TIME_MAX};
    }
    weir_feeder_give(&self->feeder, &(weir_batch *){NULL}, progress);
    return true;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    serial_source *self = (serial_source *)pump;
    if (!weir_feeder_resume(&self->feeder, moved) || self->stopped)
        return true;
    bool read = false;
    if (!read_some(self, &read, err))
        return false;
    *moved |= (weir_feeder_ready(&self->feeder) && move_time(self)) || read;
    return true;
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    const serial_source *self = (serial_source *)pump;
    if (!weir_feeder_ready(&self->feeder) || self->stopped)
        return;
    size_t in_turn = current(self);
    for (size_t i = self->first_open; i < self->count; i++)
        if (i == in_turn || is_live(self, i))
            weir_intake_wait(&self->intakes[i], wait);
    if (any_live(self))
        weir_wait_until(wait, self->next_beat);
}

static bool done(const weir_pump *pump)
{
    return weir_feeder_closed(&((const serial_source *)pump)->feeder);
}

/* A stream's time runs on, so only a table holds anything up. */
static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const serial_source *self = (const serial_source *)pump;
    if (self->first_open < self->count && !self->arrival &&
        weir_intake_waiting_for(&self->intakes[self->first_open], out))
        weir_buffer_print(out, ", which is read whole before any stream");
}

static void stop(weir_pump *pump)
{
    ((serial_source *)pump)->stopped = true;
}

static void destroy(weir_pump *pump)
{
    serial_source *self = (serial_source *)pump;
    for (size_t i = 0; i < self->count; i++)
        weir_intake_close(&self->intakes[i]);
    weir_batch_release(&self->feeder.batch);
    free(self);
}

static void save(void *intake, weir_buffer *out)
{
    weir_intake_save(intake, 0, out);
}

/* With checkpoints this is a static table, which an instance has either whole or not at all. */
static bool open_intake(serial_source *self, weir_intake *intake, const weir_port *port,
                        weir_error *err)
{
    static const weir_member_type type = {.save = save};
    weir_wire in = weir_bytes_open(weir_intake_join(intake, &type, intake));
    if (in.bytes)
        weir_intake_restore(intake, &in);
    return weir_bytes_close(&in, "figures of a table", err) &&
           (weir_feeder_closed(&self->feeder) || weir_intake_connect(intake, port, err));
}

weir_pump *weir_serial_source_new(weir_share_site *site, weir_instance *instance, size_t feed,
                                  weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    size_t count;
    const weir_port *port = &weir_instance_feeds(instance, &count)[feed];
    const weir_input *input = &weir_plan_inputs(site->group->plan, &count)[port->id];
    serial_source *self = weir_alloc(sizeof *self);
    *self = (serial_source){
        .pump = {&type},
        .feeder = weir_feeder_start(site, instance, feed),
        .count = site->group->uris[port->id].count,
        .arrival = input->timing.mode == WEIR_TIMED_BY_ARRIVAL,
        .time = WEIR_TIME_MIN,
        .next_beat = weir_steady_time() + WEIR_HEARTBEAT_PERIOD,
    };
    self->intakes = WEIR_NEW(site->arena, weir_intake, self->count);
    self->first_open = weir_feeder_closed(&self->feeder) ? self->count : 0;
    for (size_t i = 0; i < self->count; i++) {
        self->intakes[i] = weir_intake_start(site, port->id, i);
        if (!open_intake(self, &self->intakes[i], port, err)) {
            destroy(&self->pump);
            return NULL;
        }
    }
    return &self->pump;
}
