#include "node/worker/sources/recorder.h"

#include <stdlib.h>

#include "cascade/deed.h"
#include "core/disk.h"
#include "node/checkpoint/bytes.h"
#include "node/worker/sources/intake.h"

/* How far ahead of the clock its ceiling is put, which is how far a restart may move it on. */
#define HEADROOM WEIR_SECOND
/* A longer gap between two listens was not spent listening. */
#define LONGEST_LISTEN (4 * WEIR_HEARTBEAT_PERIOD)
enum { EPISODE_BYTES = 1 << 20, EPISODE_SCENES = 4096 };
/* With this much waiting for the slowest partition, taps that are ahead of it are left alone. */
enum { CROWDED_BYTES = 32 << 20 };

typedef struct {
    weir_tap *tap; /* NULL once it has ended */
    bool is_file;  /* and not followed, so that it is never quiet */
    bool announced, begun, in_transaction, resting;
    weir_time reach; /* the greatest time in its records */
    weir_buffer position;
} ear;

struct weir_recorder {
    const weir_timekeeper *timekeeper;
    const weir_timing *timing;
    bool resumable, transactional;
    ear *ears;
    size_t count, turn;
    weir_buffer scratch;

    weir_time clock, ceiling;
    weir_time listened_at, tick_at; /* steady times */
};

weir_recorder *weir_recorder_open(const weir_tap_setup *setups, size_t count,
                                  const weir_timekeeper *timekeeper, weir_time floor,
                                  weir_error *err)
{
    weir_recorder *self = weir_alloc(sizeof *self);
    *self = (weir_recorder){.timekeeper = timekeeper,
                            .timing = &setups->reader.input->timing,
                            .resumable = setups->resumable,
                            .transactional =
                                weir_tap_has_transactions(setups->endpoint, setups->reader.input),
                            .ears = weir_alloc(count * sizeof(ear)),
                            .count = count,
                            .clock = WEIR_MAX(floor, 0),
                            .ceiling = WEIR_TIME_MIN,
                            .listened_at = weir_steady_time()};
    for (size_t i = 0; i < count; i++) {
        const weir_tap_standing *standing = weir_timekeeper_standing(timekeeper, i);
        const weir_endpoint *endpoint = setups[i].endpoint;
        weir_tap_setup setup = setups[i];
        if (standing->has_position)
            setup.position = weir_bytes_of(&standing->position);
        self->ears[i] = (ear){.is_file = !weir_tap_is_needed(endpoint, setup.reader.input) &&
                                         endpoint->file && weir_disk_look(endpoint->file).regular,
                              .reach = WEIR_TIME_MIN};
        if (!standing->ended && !(self->ears[i].tap = weir_tap_open(&setup, err))) {
            weir_recorder_destroy(&self);
            break;
        }
    }
    return self;
}

void weir_recorder_destroy(weir_recorder **self_p)
{
    weir_recorder *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++) {
        weir_tap_destroy(&self->ears[i].tap);
        weir_buffer_free(&self->ears[i].position);
    }
    weir_buffer_free(&self->scratch);
    free(self->ears);
    free(self);
}

static bool by_column(const weir_recorder *self)
{
    return self->timing->mode == WEIR_TIMED_BY_COLUMN && !self->transactional;
}

/* A file's time never moves without data, so that it ends at its last tuple. */
static bool has_ticks(const weir_recorder *self)
{
    bool wanted = by_column(self)
                      ? self->timing->idle_ns != 0
                      : self->timing->mode == WEIR_TIMED_BY_ARRIVAL && !self->transactional;
    for (size_t i = 0; wanted && i < self->count; i++)
        if (self->ears[i].tap && !self->ears[i].is_file)
            return true;
    return false;
}

static void run_clock(weir_recorder *self)
{
    weir_time now = weir_steady_time(), wall = weir_wall_time();
    if (by_column(self))
        self->clock += WEIR_MIN(now - self->listened_at, LONGEST_LISTEN);
    else
        self->clock = WEIR_MAX(self->clock, wall);
    self->listened_at = now;
}

static void add_scene(const weir_recorder *self, weir_episode *episode, const ear *it,
                      weir_scene_kind kind, weir_text text)
{
    weir_episode_add(episode, (weir_scene){kind, (uint32_t)(it - self->ears), .text = text});
}

static void note_position(weir_recorder *self, ear *it, weir_episode *episode)
{
    if (!self->resumable || !it->tap || !weir_tap_has_position(it->tap))
        return;
    self->scratch.size = 0;
    weir_tap_position(it->tap, &self->scratch);
    if (weir_text_compare(weir_bytes_of(&self->scratch), weir_bytes_of(&it->position)) == 0)
        return;
    weir_buffer last = it->position;
    it->position = self->scratch;
    self->scratch = last;
    add_scene(self, episode, it, WEIR_SCENE_POSITION, weir_bytes_of(&it->position));
}

static void note_event(weir_recorder *self, ear *it, const weir_tap_event *event)
{
    const weir_batch *rows = event->kind == WEIR_TAP_RECORDS ? event->records.batch : NULL;
    if (rows && rows->count > 0)
        it->reach = WEIR_MAX(it->reach, rows->times[rows->count - 1]);
    if (event->kind == WEIR_TAP_BEGIN || event->kind == WEIR_TAP_COMMIT)
        it->in_transaction = self->transactional && event->kind == WEIR_TAP_BEGIN;
    if (event->kind == WEIR_TAP_END) {
        it->in_transaction = false;
        weir_tap_destroy(&it->tap);
    }
}

static bool is_full(const weir_episode *episode)
{
    return episode->bytes >= EPISODE_BYTES || episode->scenes.count >= EPISODE_SCENES;
}

/* Until it has begun, it is read only that far. */
static bool listen_to(weir_recorder *self, ear *it, weir_episode *episode, weir_error *err)
{
    if (!it->announced)
        add_scene(self, episode, it, WEIR_SCENE_OPENED, (weir_text){0});
    it->announced = true;
    for (bool any = true; any && it->tap;) {
        bool enough = it->begun ? is_full(episode) : weir_tap_has_begun(it->tap);
        if (enough && weir_tap_has_position(it->tap))
            break;
        weir_tap_event event;
        any = false;
        if (!weir_tap_next(it->tap, &event, &any, err))
            return false;
        if (any) {
            weir_episode_add_event(episode, (uint32_t)(it - self->ears), &event);
            note_event(self, it, &event);
        }
    }
    if (!it->begun && it->tap && weir_tap_has_begun(it->tap)) {
        it->begun = true;
        add_scene(self, episode, it, WEIR_SCENE_BEGUN, (weir_text){0});
    }
    note_position(self, it, episode);
    return true;
}

/* All partitions join before time moves, a transaction is not mixed with anything, and files that
 * have no times of their own are read one after another. */
static bool must_wait(const weir_recorder *self, const ear *it)
{
    for (const ear *other = self->ears; it->begun && other < self->ears + self->count; other++) {
        if (other == it || !other->tap)
            continue;
        if (!other->begun || other->in_transaction ||
            (!by_column(self) && it->is_file && other->is_file && other < it))
            return true;
    }
    return false;
}

static bool is_far_ahead(const weir_recorder *self, const ear *it, const weir_crowd_status *crowd)
{
    if (!by_column(self) || crowd->bytes < CROWDED_BYTES ||
        weir_time_add(it->reach, -self->timing->lateness_ns) <= crowd->time)
        return false;
    for (const ear *other = self->ears; other < self->ears + self->count; other++)
        if (other->tap && other->is_file && other->reach < it->reach)
            return true;
    return false;
}

static bool listen_to_all(weir_recorder *self, weir_episode *episode, weir_error *err)
{
    weir_crowd_status crowd = weir_timekeeper_report(self->timekeeper);
    size_t first = self->turn++; /* so that no tap starves the rest */
    for (size_t i = 0; i < self->count; i++) {
        ear *it = &self->ears[(first + i) % self->count];
        if (!it->tap)
            continue;
        it->resting = it->begun &&
                      (is_full(episode) || must_wait(self, it) || is_far_ahead(self, it, &crowd));
        if (!it->resting && !listen_to(self, it, episode, err))
            return false;
    }
    for (const ear *it = self->ears; it < self->ears + self->count; it++)
        if (it->tap && it->resting && self->timing->idle_ns && episode->scenes.count > 0)
            add_scene(self, episode, it, WEIR_SCENE_RESTED, (weir_text){0});
    return true;
}

bool weir_recorder_listen(weir_recorder *self, weir_episode **out, weir_error *err)
{
    weir_episode *episode = weir_episode_new();
    run_clock(self);
    bool sound = listen_to_all(self, episode, err);
    bool cramped = self->resumable && has_ticks(self) && self->ceiling < self->clock + HEADROOM / 2;
    if (episode->scenes.count == 0 && !cramped) {
        weir_episode_destroy(&episode);
    } else {
        episode->at = self->clock;
        episode->ceiling = self->ceiling = has_ticks(self) ? self->clock + HEADROOM : self->clock;
    }
    *out = episode;
    return sound;
}

void weir_recorder_wait(const weir_recorder *self, weir_wait *wait)
{
    for (const ear *it = self->ears; it < self->ears + self->count; it++) {
        if (!it->tap || must_wait(self, it))
            continue;
        if (weir_tap_descriptor(it->tap) >= 0)
            weir_wait_for(wait, weir_tap_descriptor(it->tap), POLLIN);
        weir_wait_until(wait, weir_tap_deadline(it->tap));
    }
    if (has_ticks(self))
        weir_wait_until(wait, self->listened_at + WEIR_HEARTBEAT_PERIOD);
}

bool weir_recorder_waiting_for(const weir_recorder *self, weir_buffer *out)
{
    for (const ear *it = self->ears; it < self->ears + self->count; it++)
        if (it->tap && weir_tap_waiting_for(it->tap, out))
            return true;
    return false;
}

void weir_recorder_release(weir_recorder *self, const weir_episode *episode)
{
    for (size_t i = 0; i < episode->scenes.count; i++) {
        const weir_scene *scene = &episode->scenes.items[i];
        if (scene->kind == WEIR_SCENE_POSITION && self->ears[scene->tap].tap)
            weir_tap_release(self->ears[scene->tap].tap, scene->text);
    }
}

bool weir_recorder_tick(weir_recorder *self, weir_time *time)
{
    if (self->listened_at < self->tick_at || !has_ticks(self))
        return false;
    self->tick_at = self->listened_at + WEIR_HEARTBEAT_PERIOD;
    *time = self->resumable ? WEIR_MIN(self->clock, self->ceiling) : self->clock;
    self->clock += WEIR_ARRIVAL_GAP_NS;
    return true;
}
