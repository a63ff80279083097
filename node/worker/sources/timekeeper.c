#include "node/worker/sources/timekeeper.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/deed.h"
#include "core/time.h"
#include "node/checkpoint/bytes.h"

#define LINE_MASK ((UINT64_C(1) << WEIR_ORDER_LINE_BITS) - 1)
/* Batches of fewer rows are joined, so that small transactions cost the engine little. */
enum { FEW_ROWS = 256 };

typedef struct {
    uint64_t id; /* its tap, and then its number there */
    char *name;
    bool doubtful; /* its tap has been opened again, and it has not been heard of since */
} partition;

struct weir_timekeeper {
    weir_timekeeper_setup setup;
    weir_tap_standing *taps;
    partition *partitions;
    size_t partition_count;
    const partition *speaker;
    weir_time ceiling;
    bool ticking; /* time may have passed with no episode */
    bool ended;

    weir_crowd *crowd; /* for an input that is timed by a column; the rest is for any other */
    weir_time last;    /* the time of the last tuple */
    weir_time closed, given;
    weir_time instant; /* of the transaction that is open, or WEIR_TIME_MIN */
    weir_arena *arena;
    WEIR_LIST(weir_batch *) ready; /* those from `next` on */
    size_t next;
    weir_batch *gathering;
};

static size_t tap_of(const partition *one)
{
    return (size_t)(one->id >> 32);
}

static void reject(void *context, const weir_reject *refused)
{
    const weir_timekeeper *self = context;
    self->setup.reject(self->setup.context, tap_of(self->speaker), self->speaker->name, refused);
}

weir_timekeeper *weir_timekeeper_new(const weir_timekeeper_setup *setup)
{
    weir_timekeeper *self = weir_alloc(sizeof *self);
    self->setup = *setup;
    self->arena = weir_arena_new();
    self->taps = weir_alloc(setup->tap_count * sizeof *self->taps);
    self->ceiling = self->last = self->closed = self->given = self->instant = WEIR_TIME_MIN;
    if (setup->input->timing.mode == WEIR_TIMED_BY_COLUMN && !setup->transactional)
        self->crowd = weir_crowd_new(&setup->input->timing, (weir_reject_handler){reject, self});
    return self;
}

void weir_timekeeper_destroy(weir_timekeeper **self_p)
{
    weir_timekeeper *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < self->setup.tap_count; i++)
        weir_buffer_free(&self->taps[i].position);
    for (size_t i = 0; i < self->partition_count; i++)
        free(self->partitions[i].name);
    weir_crowd_destroy(&self->crowd);
    for (size_t i = self->next; i < self->ready.count; i++)
        weir_batch_release(&self->ready.items[i]);
    weir_arena_destroy(&self->arena);
    weir_batch_release(&self->gathering);
    free(self->partitions);
    free(self->taps);
    free(self);
}

static bool is_static(const weir_timekeeper *self)
{
    return self->setup.input->timing.mode == WEIR_TIMED_STATIC && !self->setup.transactional;
}

static partition *enrol(weir_timekeeper *self, uint64_t id, weir_text name)
{
    self->partitions = weir_realloc(self->partitions, ++self->partition_count * sizeof(partition));
    partition *fresh = &self->partitions[self->partition_count - 1];
    *fresh = (partition){id, weir_format("%.*s", (int)name.size, name.bytes), false};
    return fresh;
}

/* Makes it the speaker, and returns its number in the crowd. */
static size_t hear(weir_timekeeper *self, const partition *one, weir_time at)
{
    self->speaker = one;
    return self->crowd ? weir_crowd_hear(self->crowd, one->id, at, at) : 0;
}

static partition *partition_of(weir_timekeeper *self, const weir_scene *scene)
{
    uint64_t id = (uint64_t)scene->tap << 32 | scene->partition;
    for (size_t i = 0; i < self->partition_count; i++)
        if (self->partitions[i].id == id)
            return &self->partitions[i];
    return enrol(self, id, scene->kind == WEIR_SCENE_JOIN ? scene->text : (weir_text){"", 0});
}

static void dismiss(weir_timekeeper *self, partition *leaving, weir_time at)
{
    hear(self, leaving, at);
    if (self->crowd)
        weir_crowd_leave(self->crowd);
    free(leaving->name);
    size_t later = (size_t)(self->partitions + --self->partition_count - leaving);
    memmove(leaving, leaving + 1, later * sizeof *leaving);
}

static void tell_partitions(weir_timekeeper *self, const weir_scene *scene, weir_time at)
{
    for (size_t i = 0; i < self->partition_count;) {
        partition *one = &self->partitions[i];
        bool own = tap_of(one) == scene->tap;
        if (own &&
            (scene->kind == WEIR_SCENE_END || (scene->kind == WEIR_SCENE_BEGUN && one->doubtful))) {
            dismiss(self, one, at);
            continue;
        }
        one->doubtful |= own && scene->kind == WEIR_SCENE_OPENED;
        if (own)
            hear(self, one, at);
        i++;
    }
}

/* A transaction's rows are numbered here, since a tap may resume in the middle of one. */
static weir_column order_of(const weir_timekeeper *self, const weir_scene *scene, weir_column given,
                            size_t number, weir_batch *batch)
{
    if (!self->crowd && !self->setup.transactional)
        return given;
    weir_column order = weir_column_new(batch->arena, WEIR_STORE_INT, batch->count);
    uint64_t own = (number * self->setup.stride + self->setup.first) << WEIR_ORDER_LINE_BITS;
    uint64_t first = (uint64_t)self->taps[scene->tap].records_read + 1;
    for (size_t row = 0; row < batch->count; row++) {
        uint64_t line = self->crowd ? (uint64_t)given.ints[row] : first + row;
        order.ints[row] = (int64_t)((own | (line & LINE_MASK)) & INT64_MAX);
    }
    return order;
}

static weir_batch *fit_to_port(const weir_timekeeper *self, const weir_scene *scene, size_t number)
{
    const weir_port *port = self->setup.port;
    weir_batch *given = scene->records.batch, *batch = weir_batch_derive(given, port->schema.count);
    size_t declared = self->setup.input->schema.count;
    for (size_t c = 0; c < batch->column_count; c++) {
        if (port->fields[c] == declared + WEIR_EXTRA_RECORD)
            batch->columns[c] =
                (weir_column){WEIR_STORE_TEXT, .texts = (weir_text *)scene->records.texts};
        else
            batch->columns[c] = given->columns[self->setup.places[c]];
        if (port->fields[c] == declared + WEIR_EXTRA_ORDER)
            batch->columns[c] = order_of(self, scene, batch->columns[c], number, batch);
    }
    return batch;
}

static void stamp(weir_timekeeper *self, weir_batch *batch, weir_time at)
{
    weir_time time = is_static(self) ? WEIR_TIME_STATIC : self->instant;
    int64_t gap = time == WEIR_TIME_MIN ? WEIR_ARRIVAL_GAP_NS : 0;
    if (gap)
        time = WEIR_MAX(
            at - gap, WEIR_MAX(self->last, self->setup.transactional ? self->closed : self->last));
    batch->times = WEIR_TAKE(batch->arena, weir_time, batch->count);
    for (size_t row = 0; row < batch->count; row++)
        batch->times[row] = time += gap;
    self->last = time;
    if (gap)
        self->closed = WEIR_MAX(self->closed, time);
}

static void seal(weir_timekeeper *self, weir_batch **batch_p)
{
    if (*batch_p)
        WEIR_PUSH(self->arena, self->ready, *batch_p);
    *batch_p = NULL;
}

static void queue(weir_timekeeper *self, weir_batch **batch_p)
{
    weir_batch *batch = *batch_p;
    if (batch->count >= FEW_ROWS) {
        seal(self, &self->gathering);
        seal(self, batch_p);
        return;
    }
    if (!self->gathering)
        self->gathering = weir_batch_like(batch, batch->count);
    weir_batch_append(self->gathering, batch, 0, batch->count);
    weir_batch_release(batch_p);
    if (self->gathering->count >= WEIR_BATCH_ROWS)
        seal(self, &self->gathering);
}

static void play_records(weir_timekeeper *self, const weir_scene *scene, weir_time at)
{
    weir_records records = scene->records;
    records.batch = fit_to_port(self, scene, hear(self, partition_of(self, scene), at));
    self->taps[scene->tap].records_read += (int64_t)(records.batch->count + records.reject_count);
    if (self->crowd) {
        weir_crowd_admit(self->crowd, &records);
        return;
    }
    for (size_t i = 0; i < records.reject_count; i++)
        reject(self, &records.rejects[i]);
    if (records.batch->count > 0) {
        stamp(self, records.batch, at);
        queue(self, &records.batch);
    }
    weir_batch_release(&records.batch);
}

static void play_heartbeat(weir_timekeeper *self, const weir_scene *scene, weir_time at)
{
    hear(self, partition_of(self, scene), at);
    if (self->crowd)
        weir_crowd_heartbeat(self->crowd, scene->time);
    else if (self->setup.transactional && self->instant == WEIR_TIME_MIN)
        self->closed = WEIR_MAX(self->closed, WEIR_MIN(scene->time, WEIR_TIMESTAMP_LAST));
}

static void begin(weir_timekeeper *self, weir_time time)
{
    if (!self->setup.transactional || self->instant != WEIR_TIME_MIN)
        return;
    time = WEIR_MIN(WEIR_MAX(time, WEIR_TIMESTAMP_FIRST), WEIR_TIMESTAMP_LAST);
    self->instant = WEIR_MAX(time, self->closed + 1);
    self->closed = self->instant - 1;
}

static void commit(weir_timekeeper *self)
{
    self->closed = WEIR_MAX(self->closed, self->instant);
    self->instant = WEIR_TIME_MIN;
}

/* How far time had passed is in no episode, so it must not show in where the input ends. */
static void end_tap(weir_timekeeper *self, size_t tap, weir_time at)
{
    if (self->ticking)
        self->closed = WEIR_MAX(self->closed, at - 1);
    self->taps[tap].ended = self->ended = true;
    for (size_t i = 0; i < self->setup.tap_count; i++)
        self->ended &= self->taps[i].ended;
    if (self->ended && self->crowd)
        weir_crowd_end(self->crowd);
}

static void keep_position(weir_tap_standing *tap, weir_text position)
{
    tap->has_position = true;
    tap->position.size = 0;
    weir_buffer_append(&tap->position, position.bytes, position.size);
}

static void play_scene(weir_timekeeper *self, const weir_scene *scene, weir_time at)
{
    switch (scene->kind) {
    case WEIR_SCENE_JOIN:
        partition_of(self, scene)->doubtful = false;
        hear(self, partition_of(self, scene), at);
        break;
    case WEIR_SCENE_RECORDS:
        play_records(self, scene, at);
        break;
    case WEIR_SCENE_HEARTBEAT:
        play_heartbeat(self, scene, at);
        break;
    case WEIR_SCENE_LEAVE:
        dismiss(self, partition_of(self, scene), at);
        break;
    case WEIR_SCENE_BEGIN:
        begin(self, scene->time);
        break;
    case WEIR_SCENE_COMMIT:
        commit(self);
        break;
    case WEIR_SCENE_END:
        tell_partitions(self, scene, at);
        end_tap(self, scene->tap, at);
        break;
    case WEIR_SCENE_OPENED:
    case WEIR_SCENE_BEGUN:
    case WEIR_SCENE_RESTED:
        tell_partitions(self, scene, at);
        break;
    case WEIR_SCENE_POSITION:
        keep_position(&self->taps[scene->tap], scene->text);
        break;
    }
}

void weir_timekeeper_play(weir_timekeeper *self, const weir_episode *episode)
{
    self->ceiling = WEIR_MAX(self->ceiling, episode->ceiling);
    self->ticking |= episode->ceiling > episode->at;
    for (size_t i = 0; i < episode->scenes.count; i++)
        if (!self->ended)
            play_scene(self, &episode->scenes.items[i], episode->at);
    seal(self, &self->gathering);
}

void weir_timekeeper_pass(weir_timekeeper *self, weir_time arrived)
{
    if (self->crowd)
        weir_crowd_pass(self->crowd, arrived);
    else
        self->closed = WEIR_MAX(self->closed, arrived);
}

bool weir_timekeeper_take(weir_timekeeper *self, weir_batch **batch_p, weir_progress *progress)
{
    if (self->crowd)
        return weir_crowd_take(self->crowd, batch_p, progress);
    *batch_p = self->ready.count ? self->ready.items[self->next++] : NULL;
    if (self->next == self->ready.count)
        self->next = self->ready.count = 0;
    *progress = (weir_progress){self->closed, WEIR_TIME_MAX};
    if (self->ready.count)
        progress->through = self->ready.items[self->next]->times[0] - 1;
    else if (self->ended)
        *progress = (weir_progress){
            WEIR_TIME_MAX, is_static(self) ? WEIR_TIME_STATIC : WEIR_MAX(self->last, self->closed)};
    bool news = *batch_p || progress->through > self->given;
    self->given = progress->through;
    return news;
}

const weir_tap_standing *weir_timekeeper_standing(const weir_timekeeper *self, size_t tap)
{
    return &self->taps[tap];
}

weir_time weir_timekeeper_ceiling(const weir_timekeeper *self)
{
    return self->ceiling;
}

weir_crowd_status weir_timekeeper_report(const weir_timekeeper *self)
{
    if (!self->crowd)
        return (weir_crowd_status){.time = self->closed,
                                   .reach = self->last,
                                   .can_save = !self->ended,
                                   .members = self->partition_count};
    return weir_crowd_report(self->crowd);
}

#define SAVED_NUMBERS(X) X(ceiling) X(ticking) X(last) X(closed) X(instant)

void weir_timekeeper_save(const weir_timekeeper *self, weir_buffer *out)
{
#define PUT(field) weir_wire_put_signed(out, self->field);
    SAVED_NUMBERS(PUT)
#undef PUT
    for (const weir_tap_standing *tap = self->taps; tap < self->taps + self->setup.tap_count;
         tap++) {
        weir_wire_put_signed(out, tap->records_read);
        weir_wire_put_unsigned(out, tap->ended);
        weir_wire_put_unsigned(out, tap->has_position);
        weir_bytes_put(out, weir_bytes_of(&tap->position));
    }
    weir_wire_put_unsigned(out, self->partition_count);
    for (size_t i = 0; i < self->partition_count; i++) {
        const partition *one = &self->partitions[i];
        weir_wire_put_unsigned(out, one->id);
        weir_bytes_put(out, (weir_text){one->name, strlen(one->name)});
        weir_wire_put_unsigned(out, one->doubtful);
    }
    if (self->crowd)
        weir_crowd_save(self->crowd, out);
}

void weir_timekeeper_restore(weir_timekeeper *self, weir_wire *in)
{
#define GET(field) self->field = weir_wire_get_signed(in);
    SAVED_NUMBERS(GET)
#undef GET
    for (weir_tap_standing *tap = self->taps; tap < self->taps + self->setup.tap_count; tap++) {
        tap->records_read = weir_wire_get_signed(in);
        tap->ended = weir_wire_get_unsigned(in, 1);
        bool has_position = weir_wire_get_unsigned(in, 1);
        weir_text position = weir_bytes_get(in);
        if (has_position)
            keep_position(tap, position);
    }
    for (size_t left = weir_bytes_get_count(in); left > 0; left--) {
        uint64_t id = weir_wire_get_unsigned(in, ((uint64_t)self->setup.tap_count << 32) - 1);
        partition *fresh = enrol(self, id, weir_bytes_get(in));
        fresh->doubtful = weir_wire_get_unsigned(in, 1);
    }
    if (self->crowd)
        weir_crowd_restore(self->crowd, in);
}
