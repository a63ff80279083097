/* node/worker/sources/live_source.c: the source of an input that could not be read the same way
 * twice. A recorder makes episodes of what its taps give, a diary makes those durable, and only
 * then does a timekeeper play them into the feed. After a restart the diary is played first. */
#include <stdlib.h>

#include "coordination/registry/deployment.h"
#include "node/checkpoint/bytes.h"
#include "node/checkpoint/places.h"
#include "node/worker/ports.h"
#include "node/worker/sources/intake.h"
#include "node/worker/sources/recorder.h"

enum { MOST_PENDING_BYTES = 8 << 20, STEPS_A_ROUND = 16 };

typedef struct {
    weir_pump pump;
    weir_share_site *site;
    const weir_input *input;
    weir_feeder feeder;
    weir_intake *intakes; /* for their reports: one for each tap */
    weir_tap_setup *setups;
    size_t count;

    weir_recorder *recorder; /* NULL until the diary has been played */
    weir_diary *diary;       /* NULL if nothing is ever played twice */
    weir_timekeeper *timekeeper;
    weir_places places;
    weir_buffer scratch;

    /* Made and not yet played, oldest first. From `unreleased` on, they may not be durable. */
    weir_episode *pending, **pending_end, *unreleased;
    size_t pending_bytes, charged_bytes;
    int64_t played;   /* the entry of the last episode */
    int64_t reported; /* an earlier run has reported the rejects through this one */
    bool stopped, failed;
    weir_error failure; /* of a tap, which waits until all that it gave has been played */
} live_source;

static void reject(void *context, size_t tap, const char *source, const weir_reject *refused)
{
    live_source *self = context;
    self->intakes[tap].source = source;
    if (!self->diary || self->played > self->reported)
        weir_intake_reject(&self->intakes[tap], refused);
}

static bool account(live_source *self, weir_error *err)
{
    weir_crowd_status status = weir_timekeeper_report(self->timekeeper);
    for (size_t i = 0; i < self->count; i++) {
        weir_intake_reach(&self->intakes[i],
                          weir_timekeeper_standing(self->timekeeper, i)->records_read);
        self->intakes[i].gauge->time = status.time;
    }
    return weir_intake_charge(self->intakes, &status, &self->charged_bytes, err);
}

static void mark_place(live_source *self)
{
    weir_crowd_status status = weir_timekeeper_report(self->timekeeper);
    if (!self->site->checkpointer || !status.can_save)
        return;
    weir_buffer *place = weir_places_add(&self->places, status.reach);
    weir_wire_put_signed(place, self->played);
    weir_timekeeper_save(self->timekeeper, place);
}

static void play(live_source *self, weir_episode **episode_p)
{
    self->played = (*episode_p)->number;
    weir_timekeeper_play(self->timekeeper, *episode_p);
    weir_episode_destroy(episode_p);
    mark_place(self);
}

static bool replay(live_source *self, bool *moved, weir_error *err)
{
    int64_t number;
    weir_text bytes;
    if (!weir_diary_is_open(self->diary) || !weir_diary_read(self->diary, &number, &bytes))
        return true;
    *moved = true;
    if (number <= self->played)
        return true;
    weir_episode *episode =
        weir_episode_decode(bytes, &self->setups->reader.schema, self->count, err);
    if (!episode)
        return weir_error_prefix(err, "input \"%s\"", self->input->name);
    episode->number = number;
    play(self, &episode);
    return true;
}

/* Gives the feed one thing at most, and sets *moved if there was anything to do. */
static bool step(live_source *self, bool *moved, weir_error *err)
{
    weir_batch *batch;
    weir_progress progress;
    weir_time time;
    if (weir_timekeeper_take(self->timekeeper, &batch, &progress)) {
        weir_feeder_give(&self->feeder, &batch, progress);
    } else if (!self->recorder) {
        return !self->diary || replay(self, moved, err);
    } else if (self->pending != self->unreleased) {
        weir_episode *first = self->pending;
        self->pending = first->next;
        self->pending_end = self->pending ? self->pending_end : &self->pending;
        self->pending_bytes -= first->bytes;
        play(self, &first);
    } else if (!self->pending && self->failed) {
        *err = self->failure;
        return false;
    } else if (!self->pending && weir_recorder_tick(self->recorder, &time)) {
        weir_timekeeper_pass(self->timekeeper, time);
    } else {
        return true;
    }
    *moved = true;
    return true;
}

static bool is_listening(const live_source *self)
{
    return self->recorder && !self->stopped && !self->failed && !self->site->frozen &&
           self->pending_bytes < MOST_PENDING_BYTES;
}

static void listen(live_source *self, bool *moved)
{
    weir_episode *episode;
    self->failed = !weir_recorder_listen(self->recorder, &episode, &self->failure);
    *moved |= episode || self->failed;
    if (!episode)
        return;
    if (self->diary) {
        self->scratch.size = 0;
        weir_episode_encode(episode, &self->scratch);
        episode->number = weir_diary_append(self->diary, weir_bytes_of(&self->scratch));
    }
    *self->pending_end = episode;
    self->pending_end = &episode->next;
    self->pending_bytes += episode->bytes;
    self->unreleased = self->unreleased ? self->unreleased : episode;
}

static void release_the_durable(live_source *self, bool *moved)
{
    while (self->unreleased &&
           (!self->diary || self->unreleased->number <= weir_diary_durable(self->diary))) {
        weir_recorder_release(self->recorder, self->unreleased);
        self->unreleased = self->unreleased->next;
        *moved = true;
    }
}

/* The arrival clock starts past all that an earlier run may have closed. */
static bool start_listening(live_source *self, weir_error *err)
{
    weir_time floor = weir_timekeeper_ceiling(self->timekeeper);
    if (self->input->timing.mode == WEIR_TIMED_BY_ARRIVAL)
        floor = WEIR_MAX(floor, self->feeder.through);
    self->recorder =
        weir_recorder_open(self->setups, self->count, self->timekeeper, floor + 2, err);
    return self->recorder != NULL;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    live_source *self = (live_source *)pump;
    if (self->diary && !weir_diary_move(self->diary, moved, err))
        return false;
    if (weir_feeder_closed(&self->feeder))
        return true;
    bool played =
        !self->diary || (weir_diary_is_open(self->diary) && weir_diary_is_read(self->diary));
    if (!self->recorder && played && !self->stopped && !start_listening(self, err))
        return false;
    if (is_listening(self))
        listen(self, moved);
    release_the_durable(self, moved);
    bool stepped = true;
    for (int i = 0; stepped && i < STEPS_A_ROUND && weir_feeder_resume(&self->feeder, moved); i++) {
        stepped = false;
        if (!step(self, &stepped, err))
            return false;
        *moved |= stepped;
    }
    *moved |= self->diary && !played && weir_diary_is_open(self->diary) &&
              weir_diary_is_read(self->diary);
    return account(self, err);
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    const live_source *self = (live_source *)pump;
    if (is_listening(self) && !weir_feeder_closed(&self->feeder))
        weir_recorder_wait(self->recorder, wait);
}

static bool done(const weir_pump *pump)
{
    return weir_feeder_closed(&((const live_source *)pump)->feeder);
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const live_source *self = (const live_source *)pump;
    if (done(pump) || (self->diary && weir_diary_waiting_for(self->diary, out)) ||
        !self->recorder || weir_recorder_waiting_for(self->recorder, out))
        return;
    const weir_timing *timing = &self->input->timing;
    if (timing->mode == WEIR_TIMED_BY_COLUMN && !timing->idle_ns && !self->pending &&
        weir_timekeeper_report(self->timekeeper).members > 1 && weir_feeder_ready(&self->feeder))
        weir_buffer_print(out, "the slowest partition of \"%s\" to move time on",
                          self->input->name);
}

static void stop(weir_pump *pump)
{
    ((live_source *)pump)->stopped = true;
}

static void destroy(weir_pump *pump)
{
    live_source *self = (live_source *)pump;
    for (weir_episode *next; self->pending; self->pending = next) {
        next = self->pending->next;
        weir_episode_destroy(&self->pending);
    }
    self->site->budget->used_bytes -= self->charged_bytes;
    weir_recorder_destroy(&self->recorder);
    weir_timekeeper_destroy(&self->timekeeper);
    weir_diary_destroy(&self->diary);
    weir_places_free(&self->places);
    weir_buffer_free(&self->scratch);
    weir_batch_release(&self->feeder.batch);
    free(self);
}

/* It starts with the last entry that is not needed again. */
static void save(void *context, weir_buffer *out)
{
    live_source *self = context;
    weir_time position = weir_feeder_position(&self->feeder);
    weir_text place =
        position == WEIR_TIME_MAX ? (weir_text){0} : weir_places_find(&self->places, position);
    weir_wire in = weir_bytes_open(place);
    bool kept_whole = self->input->timing.mode == WEIR_TIMED_STATIC;
    int64_t used = position == WEIR_TIME_MAX ? self->played : weir_wire_get_signed(&in);
    weir_wire_put_signed(out, kept_whole ? 0 : used);
    weir_wire_put_signed(out, WEIR_MAX(self->played, self->reported));
    weir_bytes_put(out, place);
    for (size_t i = 0; i < self->count; i++)
        weir_intake_save(&self->intakes[i], 0, out);
}

static void counted(void *context, weir_text saved)
{
    const live_source *self = context;
    weir_wire in = weir_bytes_open(saved);
    int64_t used = weir_wire_get_signed(&in);
    if (self->diary && weir_diary_is_open(self->diary) && used)
        weir_diary_release(self->diary, used);
}

static bool resume(live_source *self, weir_error *err)
{
    static const weir_member_type type = {.save = save, .counted = counted};
    weir_wire in = weir_bytes_open(weir_intake_join(self->intakes, &type, self));
    weir_buffer *first = weir_places_add(&self->places, WEIR_TIME_MIN);
    if (!in.bytes)
        return true;
    /* With no diary, records between that place and the cut would come again, with new times. */
    if (!self->diary && self->input->timing.mode == WEIR_TIMED_BY_ARRIVAL) {
        for (size_t i = 0; i < self->count; i++)
            self->setups[i].from_now = true;
        return true;
    }
    weir_wire_get_signed(&in);
    self->reported = weir_wire_get_signed(&in);
    weir_text place = weir_bytes_get(&in);
    weir_buffer_append(first, place.bytes, place.size);
    for (size_t i = 0; i < self->count; i++)
        weir_intake_restore(&self->intakes[i], &in);
    if (!in.fault && place.size) {
        in = weir_bytes_open(place);
        self->played = weir_wire_get_signed(&in);
        weir_timekeeper_restore(self->timekeeper, &in);
    }
    return weir_bytes_close(&in, "place in an input", err);
}

/* A diary holds every column, since a later plan may want others. */
static weir_reader_setup choose_columns(const live_source *self, const weir_port *port,
                                        size_t *places)
{
    static const weir_field extra = {"", {.kind = WEIR_TYPE_BIGINT}};
    weir_arena *arena = self->site->arena;
    size_t declared = self->input->schema.count;
    size_t past = declared + (self->input->is_table ? WEIR_EXTRA_OP : WEIR_EXTRA_ORDER) + 1;
    WEIR_LIST(weir_field) columns = {0};
    uint32_t *fields = WEIR_NEW(arena, uint32_t, past);
    for (uint32_t field = 0; field < past; field++) {
        bool wanted = self->site->checkpointer != NULL;
        for (size_t c = 0; c < port->schema.count; c++) {
            wanted |= port->fields[c] == field;
            places[c] = port->fields[c] == field ? columns.count : places[c];
        }
        fields[columns.count] = field;
        if (wanted)
            WEIR_PUSH(arena, columns, field < declared ? self->input->schema.fields[field] : extra);
    }
    return (weir_reader_setup){
        .input = self->input, .schema = {columns.items, columns.count}, .fields = fields};
}

static bool add_tap(live_source *self, weir_reader_setup reader, size_t input, weir_error *err)
{
    weir_share_site *site = self->site;
    weir_endpoint *endpoint = WEIR_NEW(site->arena, weir_endpoint, 1);
    self->intakes[self->count] = weir_intake_start(site, input, reader.partition);
    self->setups[self->count++] = (weir_tap_setup){
        .endpoint = endpoint,
        .reader = reader,
        .resumable = site->checkpointer != NULL,
        .from_now = site->skips_ahead && self->input->timing.mode != WEIR_TIMED_STATIC};
    return weir_endpoint_for_input(site->arena, site->group->uris[input].items[reader.partition],
                                   endpoint, err);
}

static bool prepare(live_source *self, const weir_port *port, weir_error *err)
{
    weir_share_site *site = self->site;
    size_t *places = WEIR_NEW(site->arena, size_t, port->schema.count);
    weir_reader_setup reader = choose_columns(self, port, places);
    weir_partitions own = weir_intake_partitions(site, self->feeder.instance, port->id);
    self->intakes = WEIR_NEW(site->arena, weir_intake, own.count);
    self->setups = WEIR_NEW(site->arena, weir_tap_setup, own.count);
    for (size_t i = 0; i < own.count; i++) {
        reader.partition = own.items[i];
        if (!add_tap(self, reader, port->id, err))
            return false;
    }
    self->timekeeper = weir_timekeeper_new(&(weir_timekeeper_setup){
        self->input, port, places, self->count,
        weir_tap_has_transactions(self->setups->endpoint, self->input), port->peer,
        site->group->job.inputs[port->id].partition_count, reject, self});
    if (site->checkpointer && !site->group->spec->lossy) {
        const char *name =
            weir_input_diary_name(site->arena, site->group_name, self->input->name, port->peer);
        self->diary = weir_diary_new(site->transport,
                                     &(weir_diary_options){name, site->life, site->epoch, false});
        WEIR_PUSH(site->arena, site->diaries, self->diary);
    }
    return resume(self, err);
}

/* All goes through the input's first feed. */
static void close_other_feeds(const live_source *self, size_t input)
{
    size_t count;
    const weir_port *feeds = weir_instance_feeds(self->feeder.instance, &count);
    for (size_t feed = self->feeder.feed + 1; feed < count; feed++) {
        weir_feeder other = weir_feeder_start(self->site, self->feeder.instance, feed);
        if (feeds[feed].kind == WEIR_PORT_INPUT && feeds[feed].id == input &&
            !weir_feeder_closed(&other))
            weir_feeder_give(&other, &(weir_batch *){NULL},
                             (weir_progress){WEIR_TIME_MAX, WEIR_TIME_MIN});
    }
}

weir_pump *weir_live_source_new(weir_share_site *site, weir_instance *instance, size_t feed,
                                weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    size_t count;
    const weir_port *port = &weir_instance_feeds(instance, &count)[feed];
    live_source *self = weir_alloc(sizeof *self);
    *self = (live_source){.pump = {&type},
                          .site = site,
                          .input = &weir_plan_inputs(site->group->plan, &count)[port->id],
                          .feeder = weir_feeder_start(site, instance, feed),
                          .pending_end = &self->pending};
    if (!prepare(self, port, err)) {
        destroy(&self->pump);
        return NULL;
    }
    close_other_feeds(self, port->id);
    return &self->pump;
}
