/* node/worker/sources/timed_source.c: the source of an input that is timed by a column. Each
 * partition is a lane: its records go through its clock, and perhaps a disk sort, into its own
 * feed. */
#include <stdlib.h>

#include "core/time_text.h"
#include "node/checkpoint/bytes.h"
#include "node/checkpoint/places.h"
#include "node/clocks/clock.h"
#include "node/clocks/disk_sort.h"
#include "node/clocks/idleness.h"
#include "node/worker/ports.h"
#include "node/worker/sources/intake.h"

/* What the disk sorts of one input may gather in memory: together, and each at the least. */
enum { ALL_SORT_BYTES = 32 << 20, LEAST_SORT_BYTES = 64 << 10 };

enum { FILES_FOR_EACH_READ = 8 };

typedef struct {
    weir_intake intake;
    weir_clock *clock;
    weir_disk_sort *sort; /* for unbounded lateness */
    weir_feeder feeder;
    weir_places places; /* if there are checkpoints */
    size_t charged_bytes;
    bool is_file;
    bool wanted; /* in this round: its feed takes more, and it has nothing in hand to give */
} lane;

typedef struct {
    weir_pump pump;
    weir_share_site *site;
    const weir_input *input;
    lane *lanes;
    size_t count;
    size_t charged_bytes;
    bool stopped;

    weir_idleness idleness;
    weir_partition_state *states; /* of the lanes, if the input has `idle` */
    weir_time next_beat;          /* a steady time */
} timed_source;

/* Brings the budget and the lane's gauge up to date. */
static void account(timed_source *self, lane *it)
{
    size_t bytes = weir_clock_size(it->clock);
    self->site->budget->used_bytes += bytes - it->charged_bytes;
    self->charged_bytes += bytes - it->charged_bytes;
    it->charged_bytes = bytes;

    weir_intake_count(&it->intake, weir_clock_count(it->clock));
    it->intake.gauge->time = weir_clock_time(it->clock);
}

static void mark_place(lane *it)
{
    if (!it->intake.site->checkpointer || it->intake.partition->ended ||
        weir_clock_held_line(it->clock))
        return;
    weir_buffer *place = weir_places_add(&it->places, weir_clock_reach(it->clock));
    weir_clock_save(it->clock, place);
    weir_partition_mark(it->intake.partition, place);
}

static void save(void *context, weir_buffer *out)
{
    lane *it = context;
    weir_time position = weir_feeder_position(&it->feeder);
    weir_intake_save(&it->intake, weir_clock_held_line(it->clock), out);
    weir_bytes_put(out, position == WEIR_TIME_MAX ? (weir_text){0}
                                                  : weir_places_find(&it->places, position));
}

/* A file that has been used to its end is not needed any more. */
static bool open_lane(lane *it, const weir_port *port, weir_error *err)
{
    static const weir_member_type type = {.save = save};
    weir_text saved = weir_intake_join(&it->intake, &type, it), place = {0};
    weir_wire in = weir_bytes_open(saved);
    if (saved.bytes) {
        weir_intake_restore(&it->intake, &in);
        place = weir_bytes_get(&in);
    }
    if (!weir_bytes_close(&in, "place in a file", err))
        return false;
    if (weir_feeder_closed(&it->feeder))
        return true;
    if (!weir_intake_connect(&it->intake, port, err))
        return false;
    it->is_file = it->intake.partition->kind.regular;
    if (it->intake.site->checkpointer)
        weir_buffer_append(weir_places_add(&it->places, WEIR_TIME_MIN), place.bytes, place.size);
    if (place.size == 0)
        return true;
    in = weir_bytes_open(place);
    weir_clock_restore(it->clock, &in);
    return weir_bytes_close(&in, "place in a file", err) &&
           weir_partition_resume(it->intake.partition,
                                 (weir_text){in.bytes + in.offset, in.size - in.offset}, err);
}

/* When a query holds most of the memory, the engine names that query instead. */
static bool check_budget(const timed_source *self, weir_error *err)
{
    const weir_budget *budget = self->site->budget;
    if (!weir_budget_passed(budget) || self->charged_bytes < budget->used_bytes / 2)
        return true;
    weir_fail(err,
              "the tuples of \"%s\" that wait for lateness = '%s' passed the memory budget of %s",
              self->input->name, weir_duration_name(self->input->timing.lateness_ns).text,
              weir_size_name((int64_t)budget->limit_bytes).text);
    return weir_error_hint(err, "lower the lateness, raise --memory, or sort a finite input on "
                                "disk with lateness = unbounded");
}

/* The clock has passed everything on as it came, so what it gives goes into the sort. */
static bool sort_some(timed_source *self, lane *it, bool *busy, weir_error *err)
{
    weir_batch *batch = NULL;
    weir_progress progress;
    if (!weir_disk_sort_busy(it->sort)) {
        *busy = weir_clock_take(it->clock, &batch, &progress);
        if (batch)
            weir_disk_sort_add(it->sort, batch);
        weir_batch_release(&batch);
        if (*busy && progress.through == WEIR_TIME_MAX)
            weir_disk_sort_end(it->sort);
        return true;
    }
    *busy = true;
    if (!weir_disk_sort_work(it->sort, &batch, err))
        return weir_error_prefix(err, "could not sort \"%s\"", self->input->name) ||
               weir_error_hint(err, "set TMPDIR to a folder with room for the input");
    if (batch)
        progress = (weir_progress){batch->times[batch->count - 1] - 1, WEIR_TIME_MAX};
    else if (weir_disk_sort_finished(it->sort))
        progress = (weir_progress){WEIR_TIME_MAX, weir_clock_time(it->clock)};
    else
        return true;
    weir_feeder_give(&it->feeder, &batch, progress);
    return true;
}

static bool give_from_clock(timed_source *self, lane *it)
{
    weir_batch *batch;
    weir_progress progress;
    if (!weir_clock_take(it->clock, &batch, &progress))
        return false;
    weir_feeder_give(&it->feeder, &batch, progress);
    account(self, it);
    return true;
}

/* Passes on some of what the lane has in hand, and sets *busy if it had any. */
static bool give_some(timed_source *self, lane *it, bool *busy, weir_error *err)
{
    if (it->sort)
        return sort_some(self, it, busy, err);
    *busy = give_from_clock(self, it);
    return true;
}

static bool read_some(timed_source *self, lane *it, bool *moved, weir_error *err)
{
    weir_records records;
    bool read = false, busy;
    if (!weir_intake_read(&it->intake, &records, &read, err))
        return false;
    if (!read)
        return true;
    *moved = true;
    if (records.batch) {
        weir_clock_admit(it->clock, &records);
        mark_place(it);
    }
    if (it->intake.partition->ended)
        weir_clock_end(it->clock);
    account(self, it);
    return give_some(self, it, &busy, err);
}

/* A lane that is not wanted is not being read, so its quiet says nothing. */
static bool is_idle(const timed_source *self, const lane *it, weir_time now)
{
    return it->wanted && it->intake.partition->quiet_since <= now - self->input->timing.idle_ns;
}

static void move_idle_clocks(timed_source *self, bool *moved)
{
    weir_time now = weir_steady_time();
    bool any_idle = false;
    for (size_t i = 0; i < self->count; i++) {
        const lane *it = &self->lanes[i];
        self->states[i] = (weir_partition_state){.clock = weir_clock_time(it->clock),
                                                 .ended = it->intake.partition->ended,
                                                 .idle = is_idle(self, it, now)};
        any_idle |= self->states[i].idle;
    }
    weir_time time = weir_idleness_step(&self->idleness, self->states, self->count, now);
    if (!any_idle || (self->idleness.running && now < self->next_beat))
        return;
    self->next_beat = now + WEIR_HEARTBEAT_PERIOD;
    for (size_t i = 0; i < self->count; i++) {
        if (self->states[i].idle && time > self->states[i].clock) {
            weir_clock_advance(self->lanes[i].clock, time);
            *moved = give_from_clock(self, &self->lanes[i]) || *moved;
        }
    }
}

/* Passes on what the lane has in hand, and so finds out whether it is wanted. */
static bool tend(timed_source *self, lane *it, bool *moved, weir_error *err)
{
    bool busy = false;
    it->wanted = false;
    if (!weir_feeder_resume(&it->feeder, moved) || (self->stopped && it->sort))
        return true;
    if (!give_some(self, it, &busy, err))
        return false;
    *moved |= busy;
    it->wanted = !busy && !self->stopped;
    return true;
}

static lane *slowest_file(const timed_source *self)
{
    lane *slowest = NULL;
    for (lane *it = self->lanes; it < self->lanes + self->count; it++) {
        if (!it->is_file || weir_feeder_closed(&it->feeder))
            continue;
        if (!slowest || it->feeder.through < slowest->feeder.through ||
            (it->feeder.through == slowest->feeder.through && it->wanted && !slowest->wanted))
            slowest = it;
    }
    return slowest;
}

/* Only the slowest file is read, since rows from any other would just wait in the engine. A round
 * costs something for each file, here and there, so with many files it has several reads. */
static bool read_files(timed_source *self, bool *moved, weir_error *err)
{
    for (size_t left = 1 + self->count / FILES_FOR_EACH_READ; left > 0; left--) {
        lane *it = slowest_file(self);
        if (!it || !it->wanted)
            break;
        if (!read_some(self, it, moved, err) || !tend(self, it, moved, err))
            return false;
    }
    return true;
}

/* Every pipe is read, since its writer may be the one that another pipe is waiting for. */
static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    timed_source *self = (timed_source *)pump;
    for (lane *it = self->lanes; it < self->lanes + self->count; it++) {
        if (!tend(self, it, moved, err))
            return false;
        if (it->wanted && !it->is_file && !read_some(self, it, moved, err))
            return false;
    }
    if (!read_files(self, moved, err))
        return false;
    if (self->states)
        move_idle_clocks(self, moved);
    return check_budget(self, err);
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    const timed_source *self = (timed_source *)pump;
    for (size_t i = 0; i < self->count; i++) {
        const lane *it = &self->lanes[i];
        if (!it->wanted || it->is_file)
            continue;
        weir_intake_wait(&it->intake, wait);
        if (self->states && !self->states[i].idle)
            weir_wait_until(wait, weir_time_add(it->intake.partition->quiet_since,
                                                self->input->timing.idle_ns));
    }
    if (self->idleness.running)
        weir_wait_until(wait, self->next_beat);
}

static bool done(const weir_pump *pump)
{
    const timed_source *self = (const timed_source *)pump;
    for (size_t i = 0; i < self->count; i++)
        if (!weir_feeder_closed(&self->lanes[i].feeder))
            return false;
    return true;
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const timed_source *self = (const timed_source *)pump;
    const lane *slowest = self->lanes;
    for (const lane *it = self->lanes; it < self->lanes + self->count; it++)
        if (it->feeder.through < slowest->feeder.through)
            slowest = it;
    weir_time time = weir_clock_time(slowest->clock);
    bool runs_on = self->states && time != WEIR_TIME_MIN;
    if (runs_on || !slowest->wanted || !weir_intake_waiting_for(&slowest->intake, out))
        return;
    if (slowest->sort)
        weir_buffer_print(out, ", which is sorted once it has ended");
    else if (self->states)
        weir_buffer_print(out, ", whose clock starts with its first tuple");
    else if (time != WEIR_TIME_MIN || self->count > 1)
        weir_buffer_print(out, ", " WEIR_NO_IDLE_OPTION);
    if (time != WEIR_TIME_MIN)
        weir_buffer_print(out, ", past %s", weir_time_name(time).text);
}

static void stop(weir_pump *pump)
{
    ((timed_source *)pump)->stopped = true;
}

static void destroy(weir_pump *pump)
{
    timed_source *self = (timed_source *)pump;
    for (lane *it = self->lanes; it < self->lanes + self->count; it++) {
        weir_batch_release(&it->feeder.batch);
        weir_disk_sort_destroy(&it->sort);
        weir_clock_destroy(&it->clock);
        weir_places_free(&it->places);
        weir_intake_close(&it->intake);
    }
    self->site->budget->used_bytes -= self->charged_bytes;
    free(self);
}

static size_t sort_bytes(const weir_share_site *site, size_t input)
{
    size_t all = WEIR_MIN(site->budget->limit_bytes / 4, (size_t)ALL_SORT_BYTES);
    return WEIR_MAX(all / site->group->uris[input].count, (size_t)LEAST_SORT_BYTES);
}

weir_pump *weir_timed_source_new(weir_share_site *site, weir_instance *instance, size_t input,
                                 weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    size_t input_count, feed_count;
    const weir_port *feeds = weir_instance_feeds(instance, &feed_count);
    timed_source *self = weir_alloc(sizeof *self);
    *self = (timed_source){
        .pump = {&type},
        .site = site,
        .input = &weir_plan_inputs(site->group->plan, &input_count)[input],
        .lanes = WEIR_NEW(site->arena, lane, site->group->uris[input].count),
    };
    const weir_timing *timing = &self->input->timing;
    bool sorted = timing->lateness_ns == WEIR_LATENESS_UNBOUNDED;
    for (size_t feed = 0; feed < feed_count; feed++) {
        if (feeds[feed].kind != WEIR_PORT_INPUT || feeds[feed].id != input)
            continue;
        WEIR_ASSERT(self->count < site->group->uris[input].count);
        lane *it = &self->lanes[self->count++];
        it->feeder = weir_feeder_start(site, instance, feed);
        it->intake = weir_intake_start(site, input, feeds[feed].peer);
        it->clock = weir_clock_new(timing, (weir_reject_handler){weir_intake_reject, &it->intake});
        it->sort = sorted ? weir_disk_sort_new(sort_bytes(site, input)) : NULL;
        if (!open_lane(it, &feeds[feed], err)) {
            destroy(&self->pump);
            return NULL;
        }
    }
    if (timing->idle_ns && !sorted)
        self->states = WEIR_NEW(site->arena, weir_partition_state, self->count);
    return &self->pump;
}
