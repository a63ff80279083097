#include "node/adapters/postgresql/capture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "core/time.h"
#include "node/adapters/postgresql/source_publication.h"

#define POLL_INTERVAL (500 * WEIR_MILLISECOND)
#define SURVEY_INTERVAL (2 * WEIR_SECOND)
/* A commit takes its time a little before it reaches the log. */
#define COMMIT_DELAY (100 * WEIR_MILLISECOND)
#define NOTABLE_BARRIER (10 * WEIR_SECOND)
enum { IDLE_WAIT_MS = 100, BARRIER_WAIT_MS = 10, BYTES_A_MILLISECOND = 2048 };

bool weir_capture_hint_reset(weir_capture *self, const char *subscription)
{
    weir_error *err = &self->visit.err;
    if (self->steered)
        return weir_error_hint(err, "make the target fit, then run: weir subscription reset %s",
                               subscription);
    if (!self->lasting)
        return weir_error_hint(err, "make the query and the target fit, then run it again");
    return weir_error_hint(err,
                           "make the query and the target fit, then start afresh to load again; "
                           "to give up instead, add --drop-slots to the run, or: "
                           "SELECT pg_drop_replication_slot('%s');",
                           self->slot);
}

bool weir_capture_mark_log(weir_capture *self, weir_lsn *marker)
{
    if (!weir_pg_run(&self->control,
                     "SELECT " WEIR_PG_LSN("pg_logical_emit_message(true, 'weir', '%s')"),
                     self->slot))
        return false;
    *marker = (weir_lsn)weir_pg_number(&self->control, 0, 0);
    return true;
}

static bool any_wants(const weir_capture *self, weir_life_event_kind kind)
{
    for (size_t i = 0; i < self->position.tracks.count; i++) {
        const weir_track *track = self->position.tracks.items[i];
        if (weir_life_wants(&track->life, track->goal) == kind)
            return true;
    }
    return false;
}

static void step_all(weir_capture *self, weir_life_event event)
{
    for (size_t i = 0; i < self->position.tracks.count; i++) {
        weir_track *track = self->position.tracks.items[i];
        if (weir_life_wants(&track->life, track->goal) == event.kind)
            weir_life_step(&track->life, event);
    }
    self->position.version++;
}

/* Joining inside a transaction means reading it again, which a temporary slot cannot. */
static bool publish(weir_capture *self)
{
    bool joins = any_wants(self, WEIR_LIFE_JOIN) && (self->lasting || !self->position.partial);
    if (joins) {
        step_all(self, (weir_life_event){WEIR_LIFE_JOIN, .read = self->position.read});
        self->barrier = 0;
    }
    if (!joins && !self->republish)
        return true;
    self->republish = false;
    return weir_publication_update(&self->control, self->slot, &self->position) &&
           weir_capture_watch(self, false);
}

/* A transaction that was running when a table was published may be decoded without its changes, so
 * it has to end before the load, which then holds them. */
static bool pass_barrier(weir_capture *self)
{
    weir_pg_session *control = &self->control;
    if (!self->barrier) {
        if (!weir_pg_run(control, "SELECT pg_current_xact_id()"))
            return false;
        self->barrier = (uint64_t)weir_pg_number(control, 0, 0);
        self->barrier_at = weir_steady_time();
    }
    if (!weir_pg_run(control, "SELECT pg_snapshot_xmin(pg_current_snapshot())"))
        return false;
    uint64_t oldest = (uint64_t)weir_pg_number(control, 0, 0);
    weir_lsn marker;
    if (oldest > self->barrier) {
        if (!weir_capture_mark_log(self, &marker))
            return false;
        step_all(self, (weir_life_event){WEIR_LIFE_QUEUE, .marker = marker});
    } else if (self->barrier_at < weir_steady_time() - NOTABLE_BARRIER) {
        self->barrier_at = WEIR_TIME_MAX;
        self->visit.call->warn(self->visit.call,
                               "the load waits for the source's transaction %" PRIu64 " to end",
                               oldest);
    }
    return true;
}

static bool release_queues(weir_capture *self)
{
    weir_lsn marker;
    if (!weir_capture_mark_log(self, &marker) ||
        !weir_pg_run(&self->control, "SELECT " WEIR_PG_NOW))
        return false;
    for (size_t i = 0; i < self->position.tracks.count; i++) {
        const weir_track *track = self->position.tracks.items[i];
        if (weir_life_wants(&track->life, track->goal) == WEIR_LIFE_RELEASE && !track->life.loaded)
            weir_change_decoder_describe(self->decoder, weir_pg_number(&self->control, 0, 0),
                                         track);
    }
    if (weir_capture_position_release(&self->position, marker))
        weir_capture_rewind(self);
    return true;
}

/* Takes the next step of every track that has one. Only joining may fall inside a transaction. */
static bool live(weir_capture *self)
{
    if (!publish(self) || (any_wants(self, WEIR_LIFE_QUEUE) && !pass_barrier(self)))
        return false;
    if (self->position.partial)
        return true;
    if (any_wants(self, WEIR_LIFE_LOAD) || any_wants(self, WEIR_LIFE_RESUME))
        return weir_capture_begin_load(self);
    if (any_wants(self, WEIR_LIFE_RELEASE) && !release_queues(self))
        return false;
    weir_change_decoder_settle(self->decoder);
    return true;
}

/* A track that is ready for a step waits for the transaction in hand to end. */
static bool is_due(const weir_capture *self)
{
    return any_wants(self, WEIR_LIFE_JOIN) || any_wants(self, WEIR_LIFE_LOAD) ||
           any_wants(self, WEIR_LIFE_RELEASE);
}

static bool read_orders(weir_capture *self, bool *changed)
{
    weir_subscription_orders *orders =
        WEIR_NEW(self->visit.scratch, weir_subscription_orders, self->specs.count);
    for (size_t i = 0; i < self->specs.count; i++)
        orders[i].goal = (weir_goal){WEIR_PHASE_DISTRIBUTING, true};
    if (self->steered && !weir_orders_read(&self->control, self->slot, &self->specs, orders))
        return false;
    for (size_t i = 0; i < self->specs.count; i++) {
        const weir_subscription_orders *before = &self->orders[i];
        *changed |= before->goal.phase != orders[i].goal.phase ||
                    before->goal.loads != orders[i].goal.loads ||
                    before->resets != orders[i].resets;
        self->orders[i] = orders[i];
    }
    self->has_orders = true;
    return true;
}

/* Only what is durable is told, since a user acts on it. */
static bool report_phases(weir_capture *self)
{
    const weir_capture_position *position = &self->position;
    if (!self->steered || self->durable_version != position->version ||
        self->reported_version == position->version)
        return true;
    for (size_t s = 0; s < self->specs.count; s++) {
        weir_phase least = self->orders[s].goal.phase;
        for (size_t i = 0; i < position->tracks.count; i++)
            if (position->tracks.items[i]->spec == &self->specs.items[s])
                least = WEIR_MIN(least, position->tracks.items[i]->life.phase);
        if (!weir_orders_report(&self->control, self->slot, self->specs.items[s].name, least,
                                self->orders[s].resets))
            return false;
    }
    self->reported_version = position->version;
    return true;
}

static bool is_level(const weir_capture *self)
{
    return self->position.read >= self->probe.end && !self->position.partial;
}

/* Tables are looked for only when the log has been read, so that a dropped one's changes have. */
static bool poll_source(weir_capture *self)
{
    weir_time now = weir_steady_time();
    bool changed = false, level = self->probe.end && is_level(self);
    self->next_poll = now + POLL_INTERVAL;
    if (level && !self->position.open)
        self->feed->heartbeat(self->feed, 0, self->probe.time - COMMIT_DELAY);
    if (level || !self->probe.end) {
        if (!weir_pg_run(&self->control,
                         "SELECT " WEIR_PG_NOW ", " WEIR_PG_LSN("pg_current_wal_flush_lsn()")))
            return false;
        self->probe.time = weir_pg_number(&self->control, 0, 0);
        self->probe.end = (weir_lsn)weir_pg_number(&self->control, 0, 1);
    }
    if (!read_orders(self, &changed))
        return false;
    self->position.version += changed;
    if (changed || (level && now >= self->next_survey)) {
        self->next_survey = now + SURVEY_INTERVAL;
        /* A complaint from before this opening has proved to be over. */
        for (size_t i = 0; level && !self->cleared && i < self->specs.count; i++)
            self->warnings[i] = UINT64_MAX;
        self->cleared |= level;
        if (!weir_capture_survey(self) ||
            !weir_publication_verify(&self->control, self->slot, &self->position) ||
            !weir_capture_watch(self, level))
            return false;
    }
    return weir_capture_acknowledge(self);
}

static void mark(weir_capture *self)
{
    self->marking.size = 0;
    weir_capture_position_encode(&self->position, &self->marking);
    self->feed->mark(self->feed, self->marking.bytes, self->marking.size);
    /* The position of many tables is large, so a trickle of changes is gathered for fewer marks. */
    int64_t pause_ms = WEIR_MIN((int64_t)self->marking.size / BYTES_A_MILLISECOND, IDLE_WAIT_MS);
    if (pause_ms > 0 && self->given < WEIR_CAPTURE_STEP && !self->load.session.connection)
        self->visit.call->wait(self->visit.call, -1, 0, pause_ms);
    self->given = 0;
}

/* A cluster's capture waits for whatever is wrong to be put right, and says what that is. */
static bool give_up(weir_capture *self)
{
    weir_pg_visit *visit = &self->visit;
    if (self->suspended)
        mark(self);
    if (!self->steered || visit->passing)
        return weir_pg_visit_report(visit);
    weir_error cause = visit->err;
    const char *problem = weir_arena_format(visit->scratch, WEIR_SUSPENDED "%s%s%s", cause.message,
                                            cause.hint[0] ? "; " : "", cause.hint);
    if (PQtransactionStatus(self->control.connection) != PQTRANS_IDLE)
        (void)weir_pg_run(&self->control, "ROLLBACK");
    (void)weir_orders_suspend(&self->control, self->slot, &self->specs,
                              self->has_orders ? self->orders : NULL, problem);
    return visit->call->retry(visit->call, "%s", problem);
}

static void describe_stream(weir_feed *feed, const char *name)
{
    weir_attribute attributes[WEIR_CHANGE_COLUMNS];
    for (size_t c = 0; c < WEIR_CHANGE_COLUMNS; c++)
        attributes[c] = (weir_attribute){weir_change_schema.fields[c].name,
                                         .kind = c == WEIR_CHANGE_TRANSACTION ? WEIR_KIND_BIGINT
                                                                              : WEIR_KIND_VARCHAR};
    feed->join(feed, 0, name);
    feed->describe(feed, 0, (weir_heading){attributes, WEIR_CHANGE_COLUMNS});
}

static bool start(weir_capture *self, const weir_pg_input_settings *settings)
{
    weir_pg_visit *visit = &self->visit;
    weir_text position = {self->feed->position.bytes, self->feed->position.size};
    if (!weir_pg_session_open(&self->control, visit, false) ||
        !weir_pg_session_open(&self->stream, visit, true) ||
        !weir_subscriptions_decode(self->arena, settings->subscriptions, &self->specs,
                                   &visit->err) ||
        !weir_capture_position_decode(self->arena, position, &self->position, &visit->err))
        return false;
    if (!self->lasting)
        self->slot = weir_arena_format(self->arena, WEIR_TEMPORARY_PREFIX "%d",
                                       PQbackendPID(self->stream.connection));
    self->orders = WEIR_NEW(self->arena, weir_subscription_orders, self->specs.count);
    self->warnings = WEIR_NEW(self->arena, uint64_t, self->specs.count);
    self->decoder = weir_change_decoder_new(&self->position, self->arena, weir_capture_host(self));
    return (!self->steered ||
            weir_orders_prepare(&self->control, self->slot, &self->specs, !position.size)) &&
           read_orders(self, &(bool){false}) && weir_capture_survey(self) &&
           weir_capture_attach(self) &&
           weir_publication_verify(&self->control, self->slot, &self->position);
}

bool weir_capture_open(weir_adapter_call *call, weir_feed *feed)
{
    const weir_pg_input_settings *settings = call->settings;
    weir_capture *self = call->state = weir_alloc(sizeof *self);
    *self = (weir_capture){.visit = {call, weir_arena_new()},
                           .feed = feed,
                           .arena = weir_arena_new(),
                           .slot = settings->slot,
                           .lasting = settings->slot && feed->resumable};
    self->steered = settings->steered && self->lasting;
    describe_stream(feed, call->name);
    return start(self, settings) || give_up(self);
}

/* Reading on while a table joins means reading that stretch again, which takes a new connection.
 * A temporary slot would not outlive its own, and with nothing else flowing there is no gain. */
static bool may_stream(const weir_capture *self)
{
    if (self->position.partial || !any_wants(self, WEIR_LIFE_QUEUE))
        return true;
    return self->lasting && self->streaming;
}

static bool work(weir_capture *self)
{
    if (self->load.session.connection)
        return report_phases(self) && weir_capture_load_some(self);
    if ((weir_steady_time() >= self->next_poll && !poll_source(self)) || !live(self) ||
        !report_phases(self))
        return false;
    if (self->load.session.connection)
        return true;
    bool joining = any_wants(self, WEIR_LIFE_QUEUE);
    if (may_stream(self))
        return weir_capture_stream(self, joining ? BARRIER_WAIT_MS : IDLE_WAIT_MS, is_due(self));
    self->visit.call->wait(self->visit.call, -1, 0, BARRIER_WAIT_MS);
    return true;
}

bool weir_capture_read(weir_adapter_call *call, weir_feed *feed)
{
    (void)feed;
    weir_capture *self = call->state;
    const weir_capture_position before = self->position;
    weir_time next_poll = self->next_poll;
    weir_arena_reset(self->visit.scratch);
    if (!work(self))
        return give_up(self);
    /* While the tables are quiet, the position goes on only with each heartbeat. */
    if (self->given || self->next_poll != next_poll || self->position.open != before.open ||
        self->position.version != before.version)
        mark(self);
    return true;
}

bool weir_capture_release(weir_adapter_call *call, weir_string position)
{
    weir_capture *self = call->state;
    weir_capture_position_peek((weir_text){position.bytes, position.size}, &self->durable,
                               &self->durable_version);
    return true;
}

/* The slot goes with its connection. The call may have been interrupted, so this has a deadline. */
static void clean_up(weir_capture *self)
{
    self->visit.deadline = weir_steady_time() + 3 * WEIR_SECOND;
    if (weir_pg_session_open(&self->control, &self->visit, false))
        (void)weir_publication_drop(&self->control, self->slot);
    weir_pg_session_close(&self->control);
}

void weir_capture_close(weir_adapter_call *call)
{
    weir_capture *self = call->state;
    if (!self)
        return;
    weir_capture_end_load(self);
    weir_pg_session_close(&self->stream);
    weir_pg_session_close(&self->control);
    if (!self->lasting && self->decoder)
        clean_up(self);
    weir_change_decoder_destroy(&self->decoder);
    weir_buffer_free(&self->marking);
    weir_arena_destroy(&self->visit.scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}
