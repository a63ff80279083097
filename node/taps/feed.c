/* A position is the adapter's mark, whether a transaction is open, and the state of each lane. To
 * open the adapter again after a failure is then the same as to start from the last position. */
#include "node/taps/feed.h"

#include <stdlib.h>

#include "core/public.h"
#include "node/formats/cells/columns.h"
#include "node/formats/mark.h"
#include "node/taps/lane.h"

struct weir_feed_host {
    weir_feed face;
    weir_arena *arena;
    weir_reader_setup reader;
    weir_feed_publisher *publish;
    void *context;

    WEIR_LIST(weir_lane *) lanes; /* in order of number */
    WEIR_LIST(uint32_t) touched;  /* the lanes that may have something to flush */
    weir_events events;           /* since the last position */
    weir_buffer mark, position, opening_mark;
    bool marks; /* its source can be read again, so a failure forgets what was not marked */
    bool opening, in_transaction, ended;

    weir_error error;
    enum { SOUND, LANE_FAILED, FAILED } health; /* The first is cured by that lane's leaving. */
    uint32_t failed_lane;
};

static weir_feed_host *host_of(weir_feed *feed)
{
    return (weir_feed_host *)feed;
}

/* Where the lane is, or would go. */
static size_t place_of(const weir_feed_host *self, uint32_t number)
{
    size_t low = 0, high = self->lanes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->lanes.items[middle]->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static weir_lane *find(const weir_feed_host *self, uint32_t number)
{
    size_t place = place_of(self, number);
    bool found = place < self->lanes.count && self->lanes.items[place]->number == number;
    return found ? self->lanes.items[place] : NULL;
}

/* The lane that is given something, or NULL if nothing more can be taken. */
static weir_lane *touch(weir_feed_host *self, uint32_t number)
{
    weir_lane *lane = find(self, number);
    if (self->health == SOUND && (!lane || !lane->joined)) {
        weir_fail(&self->error, "%s: the adapter used partition %u, which has not joined",
                  self->reader.name, number);
        self->health = FAILED;
    }
    if (self->health != SOUND)
        return NULL;
    if (!lane->touched)
        WEIR_PUSH(self->arena, self->touched, number);
    lane->touched = true;
    return lane;
}

static void require(weir_feed_host *self, bool succeeded)
{
    if (!succeeded)
        self->health = FAILED;
}

static void flush_lanes(weir_feed_host *self)
{
    for (size_t i = 0; i < self->touched.count; i++) {
        weir_lane *lane = find(self, self->touched.items[i]);
        if (lane) {
            weir_lane_flush(lane);
            lane->touched = false;
        }
    }
    self->touched.count = 0;
}

static void announce(weir_feed_host *self, weir_tap_event event)
{
    flush_lanes(self);
    weir_events_push(&self->events, event);
}

static void pass_on(weir_feed_host *self)
{
    if (self->health != SOUND)
        return;
    flush_lanes(self);
    self->position.size = 0;
    weir_mark_put_text(&self->position, weir_buffer_text(&self->mark));
    weir_mark_put(&self->position, self->in_transaction);
    for (size_t i = 0; self->marks && i < self->lanes.count; i++)
        weir_lane_save(self->lanes.items[i], &self->position);
    self->publish(self->context, &self->events, weir_buffer_text(&self->position));
}

static void join(weir_feed *feed, uint32_t partition, const char *name)
{
    weir_feed_host *self = host_of(feed);
    weir_lane *lane = find(self, partition);
    if (!lane) {
        weir_reader_setup setup = self->reader;
        setup.name = name ? name : setup.name;
        lane = weir_lane_new(partition, &setup, &self->events);
        size_t place = place_of(self, partition);
        WEIR_PUSH(self->arena, self->lanes, lane);
        memmove(self->lanes.items + place + 1, self->lanes.items + place,
                (self->lanes.count - 1 - place) * sizeof(weir_lane *));
        self->lanes.items[place] = lane;
    }
    if (!lane->joined)
        announce(self, (weir_tap_event){
                           .kind = WEIR_TAP_JOIN, .partition = partition, .name = lane->name});
    lane->joined = true;
}

/* A connection that sends nonsense must not stop the others, so its failure becomes a reject. */
static void reject_rest(weir_feed_host *self, weir_lane *lane)
{
    const char *cause = self->error.message, *hint = self->error.hint;
    size_t named = strlen(lane->name);
    if (strncmp(cause, lane->name, named) == 0)
        cause += named + strspn(cause + named, ":0123456789 ");
    char *reason = weir_format("the rest is not read: %s%s%s", cause, *hint ? "; " : "", hint);
    weir_lane_reject(lane, reason, (weir_text){0});
    free(reason);
    self->health = SOUND;
}

static void leave(weir_feed *feed, uint32_t partition, bool cut)
{
    weir_feed_host *self = host_of(feed);
    if (self->health == LANE_FAILED && self->failed_lane == partition)
        reject_rest(self, find(self, partition));
    weir_lane *lane = touch(self, partition);
    if (!lane)
        return;
    bool readable = weir_lane_end(lane, cut, &self->error);
    if (!readable && cut)
        reject_rest(self, lane);
    require(self, readable || cut);
    announce(self, (weir_tap_event){.kind = WEIR_TAP_LEAVE, .partition = partition});
    size_t place = place_of(self, partition);
    memmove(self->lanes.items + place, self->lanes.items + place + 1,
            (--self->lanes.count - place) * sizeof(weir_lane *));
    weir_lane_destroy(&lane);
}

static bool take_bytes(weir_feed *feed, uint32_t partition, const void *bytes, size_t size)
{
    weir_feed_host *self = host_of(feed);
    weir_lane *lane = touch(self, partition);
    if (lane && !weir_lane_take_bytes(lane, (weir_text){bytes, size}, &self->error)) {
        self->health = LANE_FAILED;
        self->failed_lane = partition;
    }
    return self->health == SOUND;
}

bool weir_feed_skim(weir_feed *feed, uint32_t partition, weir_text bytes, bool *between_lines)
{
    weir_lane *lane = touch(host_of(feed), partition);
    if (!lane)
        return false;
    lane->skimming = true;
    bool taken = take_bytes(feed, partition, bytes.bytes, bytes.size);
    lane->skimming = false;
    *between_lines = taken && weir_reader_is_between_lines(lane->reader);
    return taken;
}

bool weir_feed_is_binary(weir_feed *feed, uint32_t partition)
{
    const weir_lane *lane = find(host_of(feed), partition);
    return lane && lane->reader && weir_reader_is_binary(lane->reader);
}

static void take_message(weir_feed *feed, uint32_t partition, uint64_t number, const void *bytes,
                         size_t size)
{
    weir_feed_host *self = host_of(feed);
    weir_lane *lane = touch(self, partition);
    if (lane)
        require(self,
                weir_lane_take_message(lane, (weir_message){{bytes, size}, number}, &self->error));
}

static void describe(weir_feed *feed, uint32_t partition, weir_heading heading)
{
    weir_feed_host *self = host_of(feed);
    weir_lane *lane = touch(self, partition);
    bool declared = heading.attributes == feed->heading.attributes;
    if (lane)
        require(self, weir_lane_describe(lane, heading, declared, &self->error));
}

static void take_row(weir_feed *feed, uint32_t partition, weir_row_op op, const weir_datum *values)
{
    weir_feed_host *self = host_of(feed);
    weir_lane *lane = touch(self, partition);
    if (lane)
        require(self, weir_lane_take_row(lane, op, values, &self->error));
}

static void reject(weir_feed *feed, uint32_t partition, const char *reason, weir_string record)
{
    weir_lane *lane = touch(host_of(feed), partition);
    if (lane)
        weir_lane_reject(lane, reason, (weir_text){record.bytes, record.size});
}

static void tell(weir_feed_host *self, weir_tap_event_kind kind, uint32_t partition, weir_time time)
{
    if (touch(self, partition))
        announce(self, (weir_tap_event){.kind = kind, .partition = partition, .time = time});
}

static void heartbeat(weir_feed *feed, uint32_t partition, int64_t time)
{
    tell(host_of(feed), WEIR_TAP_HEARTBEAT, partition, time);
}

static void begin(weir_feed *feed, uint32_t partition, int64_t time)
{
    if (!host_of(feed)->in_transaction)
        tell(host_of(feed), WEIR_TAP_BEGIN, partition, time);
    host_of(feed)->in_transaction = true;
}

static void commit(weir_feed *feed, uint32_t partition)
{
    if (host_of(feed)->in_transaction)
        tell(host_of(feed), WEIR_TAP_COMMIT, partition, 0);
    host_of(feed)->in_transaction = false;
}

static void mark(weir_feed *feed, const void *position, size_t size)
{
    weir_feed_host *self = host_of(feed);
    self->marks = true;
    self->mark.size = 0;
    weir_buffer_append(&self->mark, position, size);
    if (!self->opening && !self->ended)
        pass_on(self);
}

static void leave_all(weir_feed_host *self, bool cut)
{
    while (self->lanes.count && self->health == SOUND) {
        join(&self->face, self->lanes.items[0]->number, NULL);
        leave(&self->face, self->lanes.items[0]->number, cut);
    }
}

static void end(weir_feed *feed)
{
    weir_feed_host *self = host_of(feed);
    leave_all(self, false);
    announce(self, (weir_tap_event){.kind = WEIR_TAP_END});
    self->ended = true;
}

static weir_feed face_for(weir_arena *arena, const weir_tap_setup *setup)
{
    const weir_input *input = setup->reader.input;
    const struct weir_common_settings *common = &setup->endpoint->common;
    size_t *key = WEIR_NEW(arena, size_t, input->key_count);
    for (size_t i = 0; i < input->key_count; i++)
        key[i] = input->key[i];
    bool timed = input->timing.mode == WEIR_TIMED_BY_COLUMN;
    return (weir_feed){
        .stream = input->name,
        .heading = weir_heading_of(arena, &input->schema),
        .table = input->is_table,
        .key = key,
        .key_count = input->key_count,
        .time_column = timed ? (ptrdiff_t)input->timing.column : -1,
        .share = common->share ? (uint32_t)common->share - 1 : 0,
        .share_count = common->share ? (uint32_t)common->shares : 1,
        .resumable = setup->resumable,
        .from_now = setup->from_now,
        .join = join,
        .leave = leave,
        .bytes = take_bytes,
        .message = take_message,
        .describe = describe,
        .row = take_row,
        .reject = reject,
        .heartbeat = heartbeat,
        .begin = begin,
        .commit = commit,
        .mark = mark,
        .end = end,
        .rank = (uint32_t)setup->reader.partition,
    };
}

weir_feed_host *weir_feed_host_new(const weir_tap_setup *setup, weir_feed_publisher *publish,
                                   void *context)
{
    const weir_adapter_facts *facts = setup->endpoint->facts;
    weir_feed_host *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->face = face_for(self->arena, setup);
    self->publish = publish;
    self->context = context;
    self->marks = facts->guarantee != WEIR_GUARANTEE_AT_MOST_ONCE;
    self->reader = setup->reader;
    self->reader.name = setup->endpoint->name;
    self->reader.options = setup->endpoint->read;
    weir_read_options stated = {0};
    weir_columns_options(&self->reader, &stated, &self->error); /* They have been checked. */
    if (!stated.format && facts->format && *facts->format)
        self->reader.options.format = facts->format;
    weir_buffer_append(&self->position, setup->position.bytes, setup->position.size);
    return self;
}

static void forget(weir_feed_host *self)
{
    while (self->lanes.count)
        weir_lane_destroy(&self->lanes.items[--self->lanes.count]);
    self->touched.count = 0;
    weir_events_free(&self->events);
}

void weir_feed_host_destroy(weir_feed_host **self_p)
{
    weir_feed_host *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    forget(self);
    weir_buffer_free(&self->mark);
    weir_buffer_free(&self->position);
    weir_buffer_free(&self->opening_mark);
    weir_arena_destroy(&self->arena);
    free(self);
}

weir_feed *weir_feed_host_face(weir_feed_host *self)
{
    return &self->face;
}

weir_text weir_feed_mark_in(weir_text position)
{
    weir_cursor from = weir_cursor_on(position);
    return weir_mark_take_text(&from);
}

bool weir_feed_host_before_open(weir_feed_host *self, weir_error *err)
{
    forget(self);
    weir_cursor from = weir_cursor_on(weir_buffer_text(&self->position));
    weir_text marked = weir_mark_take_text(&from);
    self->mark.size = self->opening_mark.size = 0;
    weir_buffer_append(&self->mark, marked.bytes, marked.size);
    weir_buffer_append(&self->opening_mark, marked.bytes, marked.size);
    self->face.position = (weir_string){weir_buffer_string(&self->opening_mark), marked.size};
    self->in_transaction = weir_mark_take(&from);
    self->opening = true;
    self->ended = false;
    while (!weir_cursor_done(&from)) {
        weir_lane *lane = weir_lane_restore(&from, self->reader, &self->events, err);
        if (!lane)
            return false;
        WEIR_PUSH(self->arena, self->lanes, lane);
    }
    return true;
}

static bool is_sound(const weir_feed_host *self, weir_error *err)
{
    if (self->health != SOUND)
        *err = self->error;
    return self->health == SOUND;
}

bool weir_feed_host_after_open(weir_feed_host *self, weir_error *err)
{
    for (size_t i = self->lanes.count; i-- > 0;) {
        uint32_t number = self->lanes.items[i]->number;
        if (!self->lanes.items[i]->joined) {
            join(&self->face, number, NULL);
            leave(&self->face, number, true);
        }
    }
    self->opening = false;
    pass_on(self);
    return is_sound(self, err);
}

bool weir_feed_host_after_read(weir_feed_host *self, weir_error *err)
{
    if (self->ended || !self->in_transaction) {
        flush_lanes(self);
        if (!weir_events_are_empty(&self->events))
            pass_on(self);
    }
    return is_sound(self, err);
}

bool weir_feed_host_after_failure(weir_feed_host *self, weir_error *err)
{
    if (!self->marks && !self->opening && !self->in_transaction) {
        leave_all(self, true);
        pass_on(self);
    }
    return is_sound(self, err);
}

bool weir_feed_host_has_ended(const weir_feed_host *self)
{
    return self->ended;
}
