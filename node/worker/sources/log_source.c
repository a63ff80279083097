/* node/worker/sources/log_source.c: one feed of an input, from a log: another group's query, or the
 * input's own publishers. An input that is timed by a column goes through a crowd, of which a link
 * is the only member. Any other keeps the log's times, which for publishers are their arrival. */
#include "cascade/deed.h"
#include "cascade/store/store.h"
#include "node/checkpoint/bytes.h"
#include "node/checkpoint/places.h"
#include "node/clocks/crowd.h"
#include "node/worker/log_port.h"
#include "node/worker/ports.h"
#include "node/worker/sources/intake.h"
#include "node/worker/sources/log_records.h"

typedef struct {
    weir_pump pump;
    weir_share_site *site;
    weir_log_port *port;
    bool published, stopped;
    weir_log_layout layout;
    weir_intake intake; /* for its reports; it has no partition */
    weir_feeder feeder;
    weir_crowd *crowd;
    size_t charged_bytes;
    weir_places places;
    weir_time last_row; /* in the log's time */

    /* From the inlet, and used up to `next`. */
    weir_batch *rows;
    size_t next;
    weir_progress progress;
    bool in_hand;

    int64_t admitted;            /* rows, which goes back with its place in the log */
    const weir_batch *admitting; /* whose first row follows those */
} log_source;

/* Rows are spelled only once they are rejected. */
static void reject(void *context, const weir_reject *refused)
{
    log_source *self = context;
    weir_arena *scratch = weir_arena_new();
    weir_reject spelled = *refused;
    uint64_t row = refused->line - 1 - (uint64_t)self->admitted;
    if (refused->record.size == 0 && self->admitting && row < self->admitting->count)
        spelled.record = weir_row_spell(scratch, &self->layout.schema, self->admitting, row);
    weir_intake_reject(&self->intake, &spelled);
    weir_arena_destroy(&scratch);
}

static bool is_static(const log_source *self)
{
    return self->layout.input->timing.mode == WEIR_TIMED_STATIC;
}

static void give(log_source *self, weir_batch **batch_p, weir_progress progress)
{
    /* A feed hears of its end only as it closes. */
    if (progress.through >= progress.end)
        progress = (weir_progress){WEIR_TIME_MAX,
                                   is_static(self) ? WEIR_TIME_STATIC
                                                   : WEIR_MAX(progress.end, self->feeder.through)};
    else
        progress =
            (weir_progress){is_static(self) ? WEIR_TIME_MIN : progress.through, WEIR_TIME_MAX};
    weir_feeder_give(&self->feeder, batch_p, progress);
    self->intake.gauge->time = progress.through == WEIR_TIME_MAX ? progress.end : progress.through;
}

static void use_records(log_source *self, size_t count, size_t partition)
{
    weir_batch *rows = weir_batch_slice(self->rows, self->next, count);
    weir_records records =
        weir_log_records(&self->layout, rows, partition, (uint64_t)self->admitted + 1);
    self->admitting = rows;
    if (self->crowd) {
        weir_crowd_admit(self->crowd, &records);
    } else {
        for (size_t i = 0; i < records.reject_count; i++)
            reject(self, &records.rejects[i]);
        weir_time closed = WEIR_MAX(rows->times[count - 1] - 1, self->feeder.through);
        give(self, &records.batch, (weir_progress){closed, WEIR_TIME_MAX});
    }
    self->admitting = NULL;
    self->admitted += (int64_t)count;
    weir_intake_reach(&self->intake, self->admitted);
    self->intake.line = WEIR_MAX(self->intake.line, (uint64_t)self->admitted);
    weir_batch_release(&rows);
}

static void use_notice(log_source *self, weir_deed kind)
{
    if (kind == WEIR_DEED_COMMIT && self->site->checkpointer)
        weir_checkpointer_urge(self->site->checkpointer);
    else if (kind == WEIR_DEED_LEAVE && self->crowd)
        weir_crowd_disband(self->crowd);
}

static void use_deed(log_source *self)
{
    weir_deed_run deed = {.kind = WEIR_DEED_RECORDS, .count = self->rows->count};
    if (self->published)
        deed = weir_deed_at(self->rows, self->next);
    const weir_time *arrived = self->rows->times + self->next;
    self->last_row = arrived[deed.count - 1];
    if (deed.kind == WEIR_DEED_COMMIT || deed.publisher == WEIR_EVERY_PUBLISHER) {
        use_notice(self, deed.kind);
        self->next += deed.count;
        return;
    }
    size_t partition = self->layout.port->peer;
    if (self->crowd)
        partition +=
            weir_crowd_hear(self->crowd, deed.publisher, arrived[0], arrived[deed.count - 1]);
    if (deed.kind == WEIR_DEED_RECORDS)
        use_records(self, deed.count, partition);
    else if (self->crowd && deed.kind == WEIR_DEED_HEARTBEAT)
        weir_crowd_heartbeat(self->crowd, deed.heartbeat);
    else if (self->crowd && deed.kind == WEIR_DEED_LEAVE)
        weir_crowd_leave(self->crowd);
    self->next += deed.count;
}

/* A static table is kept whole in its log, for a later plan that needs other columns of it. */
static void mark_place(log_source *self)
{
    weir_crowd_status crowd = self->crowd
                                  ? weir_crowd_report(self->crowd)
                                  : (weir_crowd_status){.reach = self->last_row, .can_save = true};
    weir_time after = self->progress.through;
    if (!crowd.can_save || self->last_row > after || after >= self->progress.end || is_static(self))
        return;
    weir_buffer *place = weir_places_add(&self->places, crowd.reach);
    weir_wire_put_signed(place, after);
    weir_wire_put_signed(place, self->admitted);
    if (self->crowd)
        weir_crowd_save(self->crowd, place);
}

/* Returns the log's time through which nothing is needed again. */
static weir_time find_place(log_source *self, weir_text *place)
{
    weir_time position = weir_feeder_position(&self->feeder);
    *place = weir_places_find(&self->places, position);
    weir_wire in = weir_bytes_open(*place);
    weir_time after = place->size ? weir_wire_get_signed(&in) : WEIR_TIME_MIN;
    return position == WEIR_TIME_MAX && !is_static(self) ? position : after;
}

static void save(void *context, weir_buffer *out)
{
    log_source *self = context;
    weir_text place;
    weir_wire_put_signed(out, find_place(self, &place));
    weir_intake_save(&self->intake, 0, out);
    weir_bytes_put(out, place);
}

static void counted(void *context, weir_text saved)
{
    weir_wire in = weir_bytes_open(saved);
    weir_log_port_acknowledge(((log_source *)context)->port, weir_wire_get_signed(&in));
}

static bool resume(log_source *self, weir_error *err)
{
    static const weir_member_type type = {.save = save, .counted = counted};
    weir_wire in = weir_bytes_open(weir_intake_join(&self->intake, &type, self));
    weir_buffer *first = weir_places_add(&self->places, WEIR_TIME_MIN);
    if (!in.bytes)
        return true;
    weir_time after = weir_wire_get_signed(&in);
    weir_intake_restore(&self->intake, &in);
    weir_text place = weir_bytes_get(&in);
    weir_buffer_append(first, place.bytes, place.size);
    self->port->greeting.after =
        weir_feeder_closed(&self->feeder) && !is_static(self) ? WEIR_TIME_MAX : after;
    weir_log_port_acknowledge(self->port, after);
    if (in.fault || weir_feeder_closed(&self->feeder))
        return weir_bytes_close(&in, "place in a log", err);
    if (place.size == 0)
        return true;
    in = weir_bytes_open(place);
    self->port->greeting.after = weir_wire_get_signed(&in);
    self->admitted = weir_wire_get_signed(&in);
    if (self->crowd)
        weir_crowd_restore(self->crowd, &in);
    return weir_bytes_close(&in, "place in a log", err);
}

static void use_progress(log_source *self)
{
    if (!self->crowd)
        give(self, &(weir_batch *){NULL}, self->progress);
    else if (self->progress.through == WEIR_TIME_MAX)
        weir_crowd_end(self->crowd);
    else
        weir_crowd_pass(self->crowd, self->progress.through);
    mark_place(self);
    /* Even with no checkpoints, what still waits is read again after a cut. */
    if (self->site->group->spec->lossy && !is_static(self)) {
        weir_time used = find_place(self, &(weir_text){0});
        weir_inlet_acknowledge_in_passing(self->port->line.inlet,
                                          WEIR_MIN(used, self->progress.through));
    }
    weir_batch_release(&self->rows);
    self->in_hand = false;
}

static bool lay_out(log_source *self, weir_error *err)
{
    weir_log_layout *layout = &self->layout;
    size_t *places = WEIR_NEW(self->site->arena, size_t, layout->input->schema.count + 1);
    layout->places = places;
    layout->schema = weir_inlet_greeting(self->port->line.inlet)->schema;
    if (!self->published)
        return weir_link_match(layout->input, &layout->schema, places, err);
    layout->schema = weir_deed_published_schema(&layout->schema);
    for (size_t c = 0; c <= layout->input->schema.count; c++)
        places[c] = c;
    return true;
}

static bool account(log_source *self, weir_error *err)
{
    weir_crowd_status status = weir_crowd_report(self->crowd);
    return weir_intake_charge(&self->intake, &status, &self->charged_bytes, err);
}

/* Gives the feed one thing at most, and returns whether there was anything to do. */
static bool step(log_source *self)
{
    weir_batch *batch;
    weir_progress progress;
    if (self->crowd && !self->in_hand && weir_crowd_take(self->crowd, &batch, &progress)) {
        give(self, &batch, progress);
    } else if (!self->in_hand) {
        self->in_hand = weir_inlet_take(self->port->line.inlet, &self->rows, &self->progress);
        self->next = 0;
        return self->in_hand;
    } else if (self->rows && self->next < self->rows->count) {
        use_deed(self);
    } else {
        use_progress(self);
    }
    return true;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    enum { STEPS_A_ROUND = 64 };
    log_source *self = (log_source *)pump;
    weir_line *line = &self->port->line;
    if (!line->inlet)
        return true;
    if (weir_inlet_greeting(line->inlet)->has_schema && !self->layout.places && !lay_out(self, err))
        return false;
    for (int i = 0; i < STEPS_A_ROUND && weir_feeder_resume(&self->feeder, moved) &&
                    !self->stopped && step(self);
         i++)
        *moved = true;
    if (weir_feeder_closed(&self->feeder)) {
        /* The log may end after its stream does, and has to be read to be acknowledged. */
        for (weir_batch *rest; weir_inlet_take(line->inlet, &rest, &(weir_progress){0});)
            weir_batch_release(&rest);
        weir_log_port_acknowledge(self->port, WEIR_TIME_MIN);
    } else if (self->crowd && !account(self, err)) {
        return false;
    }
    return weir_line_send(line, err) || weir_feeder_closed(&self->feeder);
}

static bool done(const weir_pump *pump)
{
    return weir_feeder_closed(&((const log_source *)pump)->feeder);
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const log_source *self = (const log_source *)pump;
    const char *name = self->port->greeting.stream;
    if (!weir_feeder_ready(&self->feeder) || weir_log_port_waiting_for(self->port, out) ||
        weir_instance_slowest_feed(self->feeder.instance) != self->feeder.feed)
        return;
    if (is_static(self))
        weir_buffer_print(out, "the end of \"%s\", which is read whole before any stream", name);
    else if (!self->published)
        weir_buffer_print(out, "\"%s\" to move time on", name);
    else if (self->crowd && weir_crowd_report(self->crowd).members == 0)
        weir_buffer_print(out, "a publisher of \"%s\"", name);
    else if (self->crowd && !self->layout.input->timing.idle_ns)
        weir_buffer_print(out, "the slowest publisher of \"%s\" to move time on", name);
}

static void stop(weir_pump *pump)
{
    ((log_source *)pump)->stopped = true;
}

static void destroy(weir_pump *pump)
{
    log_source *self = (log_source *)pump;
    self->site->budget->used_bytes -= self->charged_bytes;
    weir_line_close(&self->port->line);
    weir_crowd_destroy(&self->crowd);
    weir_places_free(&self->places);
    weir_batch_release(&self->rows);
    weir_batch_release(&self->feeder.batch);
}

static weir_greeting greeting_for(const weir_share_site *site, const weir_input *input,
                                  size_t partition, const weir_log_uri *uri)
{
    weir_arena *arena = site->arena;
    weir_greeting greeting = {WEIR_ROLE_RECEIVE, .stream = uri->name, .has_schema = uri->published};
    greeting.name =
        weir_arena_format(arena, "%s/%s/%zu", site->group_name, input->name, partition + 1);
    if (uri->published) {
        weir_schema published = weir_input_published_schema(arena, input);
        bool ticking = input->timing.mode == WEIR_TIMED_BY_ARRIVAL || input->timing.idle_ns;
        greeting.schema = weir_deed_schema(arena, &published);
        greeting.text = ticking ? WEIR_STORE_TICKING : WEIR_STORE_PUBLISHED;
    }
    return greeting;
}

weir_pump *weir_log_source_new(weir_share_site *site, weir_instance *instance, size_t feed,
                               const weir_log_uri *uri, weir_error *err)
{
    static const weir_pump_type type = {move, NULL, done, waiting_for, stop, destroy};
    size_t count;
    const weir_port *wanted = &weir_instance_feeds(instance, &count)[feed];
    const weir_input *input = &weir_plan_inputs(site->group->plan, &count)[wanted->id];
    weir_log_port *port =
        weir_log_port_new(site, greeting_for(site, input, wanted->peer, uri), err);
    if (!port)
        return NULL;
    log_source *self = WEIR_NEW(site->arena, log_source, 1);
    *self = (log_source){.pump = {&type},
                         .site = site,
                         .port = port,
                         .published = uri->published,
                         .layout = {.input = input, .port = wanted},
                         .intake = weir_intake_start(site, wanted->id, wanted->peer),
                         .feeder = weir_feeder_start(site, instance, feed),
                         .last_row = WEIR_TIME_MIN};
    if (input->timing.mode == WEIR_TIMED_BY_COLUMN)
        self->crowd = weir_crowd_new(&input->timing, (weir_reject_handler){reject, self});
    /* A stream can start anywhere, but a table that lacks its first changes is wrong for good. */
    if (input->is_table || site->skips_ahead)
        weir_log_port_ask(port, site->arena,
                          input->is_table ? WEIR_STORE_WHOLE : WEIR_STORE_FROM_NOW);
    if (resume(self, err))
        return &self->pump;
    destroy(&self->pump);
    return NULL;
}
