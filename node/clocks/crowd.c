#include "node/clocks/crowd.h"

#include <stdlib.h>

#include "core/time.h"
#include "node/clocks/merge.h"
#include "node/clocks/reorder.h"

/* As many as WEIR_EXTRA_ORDER has room for. */
#define PARTITION_NUMBERS ((size_t)1 << (63 - WEIR_ORDER_LINE_BITS))

/* One that has left stays until the stream's time has passed all of its tuples. */
typedef struct {
    uint64_t id;
    size_t number;
    weir_clock *clock;  /* NULL once it has left */
    weir_reorder *held; /* what its clock has let go, and the others' have not */
    weir_time heard;
} member;

struct weir_crowd {
    weir_timing timing;
    weir_reject_handler handler;
    member *members; /* in the order of joining */
    size_t count, joins;
    size_t speaker;
    weir_clock_counts counts; /* of those who have left */

    weir_time time; /* the stream's clock: the instants before it are closed */
    weir_time greatest, through;
    bool ended;

    /* Once all are idle, time runs on from `from` as the arrival clock does from `since`. Both are
     * worked out after a deed, and not as time passes, so that heartbeats cannot change them. */
    weir_time last_deed, from, since;
    bool settled;
};

weir_crowd *weir_crowd_new(const weir_timing *timing, weir_reject_handler handler)
{
    weir_crowd *self = weir_alloc(sizeof *self);
    self->timing = *timing;
    self->timing.lateness_ns = WEIR_MIN(timing->lateness_ns, WEIR_LATENESS_UNBOUNDED - 1);
    self->handler = handler;
    self->time = self->greatest = self->through = self->last_deed = WEIR_TIME_MIN;
    return self;
}

void weir_crowd_destroy(weir_crowd **self_p)
{
    weir_crowd *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++) {
        weir_clock_destroy(&self->members[i].clock);
        weir_reorder_destroy(&self->members[i].held);
    }
    free(self->members);
    free(self);
    *self_p = NULL;
}

static void collect(weir_crowd *self, member *from)
{
    weir_batch *batch;
    while (weir_clock_take(from->clock, &batch, &(weir_progress){0})) {
        if (batch && batch->count > 0) {
            weir_reorder_add(from->held, batch);
            self->greatest = WEIR_MAX(self->greatest, batch->times[batch->count - 1]);
        }
        weir_batch_release(&batch);
    }
}

static weir_time idle_from(const weir_crowd *self, const member *one)
{
    return self->timing.idle_ns ? weir_time_add(one->heard, self->timing.idle_ns) : WEIR_TIME_MAX;
}

static void move_to(weir_crowd *self, weir_time arrived)
{
    weir_time slowest = WEIR_TIME_MAX;
    bool any = false;
    for (const member *each = self->members; each < self->members + self->count; each++) {
        any |= each->clock != NULL;
        if (each->clock && arrived < idle_from(self, each))
            slowest = WEIR_MIN(slowest, weir_clock_time(each->clock));
    }
    if (slowest != WEIR_TIME_MAX)
        self->time = WEIR_MAX(self->time, slowest);
    else if (any && self->from != WEIR_TIME_MIN)
        self->time = WEIR_MAX(self->time, weir_time_add(self->from, arrived - self->since));
    for (member *each = self->members; each < self->members + self->count; each++) {
        if (each->clock && weir_clock_time(each->clock) < self->time) {
            weir_clock_advance(each->clock, self->time);
            collect(self, each);
        }
    }
}

static void settle(weir_crowd *self)
{
    if (self->settled || self->count == 0)
        return;
    self->settled = true;
    self->from = self->time;
    self->since = self->last_deed;
    for (const member *each = self->members; each < self->members + self->count; each++) {
        if (each->clock) {
            self->from = WEIR_MAX(self->from, weir_clock_time(each->clock));
            self->since = WEIR_MAX(self->since, idle_from(self, each));
        }
    }
    move_to(self, self->last_deed);
}

void weir_crowd_pass(weir_crowd *self, weir_time arrived)
{
    settle(self);
    if (self->timing.idle_ns && self->count > 0)
        move_to(self, arrived);
}

static member *enrol(weir_crowd *self, uint64_t id, size_t number)
{
    self->members = weir_realloc(self->members, ++self->count * sizeof(member));
    member *fresh = &self->members[self->count - 1];
    *fresh =
        (member){id, number, weir_clock_new(&self->timing, self->handler), weir_reorder_new(), 0};
    return fresh;
}

size_t weir_crowd_hear(weir_crowd *self, uint64_t id, weir_time first_arrived,
                       weir_time last_arrived)
{
    weir_crowd_pass(self, first_arrived);
    size_t i = 0;
    while (i < self->count && !(self->members[i].id == id && self->members[i].clock))
        i++;
    if (i == self->count)
        weir_clock_advance(enrol(self, id, self->joins++ % PARTITION_NUMBERS)->clock, self->time);
    self->speaker = i;
    self->members[i].heard = self->last_deed = last_arrived;
    self->settled = false;
    return self->members[i].number;
}

void weir_crowd_admit(weir_crowd *self, weir_records *records)
{
    weir_clock_admit(self->members[self->speaker].clock, records);
    collect(self, &self->members[self->speaker]);
}

void weir_crowd_heartbeat(weir_crowd *self, weir_time time)
{
    weir_clock_advance(self->members[self->speaker].clock, weir_time_add(time, 1));
    collect(self, &self->members[self->speaker]);
}

static void add_counts(weir_clock_counts *sum, const weir_clock *clock)
{
    weir_clock_counts counts = weir_clock_count(clock);
    sum->late += counts.late;
    sum->adjusted += counts.adjusted;
    sum->lateness_ns = WEIR_MAX(sum->lateness_ns, counts.lateness_ns);
}

static void dismiss(weir_crowd *self, member *leaving)
{
    weir_clock_end(leaving->clock);
    collect(self, leaving);
    add_counts(&self->counts, leaving->clock);
    weir_clock_destroy(&leaving->clock);
}

void weir_crowd_leave(weir_crowd *self)
{
    dismiss(self, &self->members[self->speaker]);
}

void weir_crowd_disband(weir_crowd *self)
{
    settle(self);
    for (size_t i = 0; i < self->count; i++)
        if (self->members[i].clock)
            dismiss(self, &self->members[i]);
}

void weir_crowd_end(weir_crowd *self)
{
    weir_crowd_disband(self);
    self->ended = true;
}

/* The sort is stable, so ties go to the member who joined first. */
static weir_batch *take_from_all(weir_crowd *self, weir_time closed)
{
    weir_batch *all = NULL;
    for (size_t i = 0; i < self->count; i++) {
        for (weir_batch *some; (some = weir_reorder_take(self->members[i].held, closed));) {
            all = all ? all : weir_batch_like(some, some->count);
            weir_batch_append(all, some, 0, some->count);
            weir_batch_release(&some);
        }
    }
    return all ? weir_batch_sort(&all) : NULL;
}

/* Returns the time of the earliest tuple that is still held. */
static weir_time forget_departed(weir_crowd *self)
{
    weir_time earliest = WEIR_TIME_MAX;
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        member *each = &self->members[i];
        weir_time own = weir_reorder_earliest(each->held);
        earliest = WEIR_MIN(earliest, own);
        if (each->clock || own != WEIR_TIME_MAX)
            self->members[kept++] = *each;
        else
            weir_reorder_destroy(&each->held);
    }
    self->count = kept;
    return earliest;
}

bool weir_crowd_take(weir_crowd *self, weir_batch **batch_p, weir_progress *progress)
{
    settle(self);
    weir_time before = weir_time_add(self->time, -1), closed = self->ended ? WEIR_TIME_MAX : before;
    *batch_p = self->count == 1 ? weir_reorder_take(self->members[0].held, closed)
                                : take_from_all(self, closed);
    weir_time earliest = forget_departed(self);
    if (self->ended && earliest == WEIR_TIME_MAX)
        *progress = (weir_progress){WEIR_TIME_MAX, WEIR_MAX(self->greatest, before)};
    else
        *progress = (weir_progress){WEIR_MIN(closed, earliest - 1), WEIR_TIME_MAX};
    bool news = *batch_p || progress->through > self->through;
    self->through = progress->through;
    return news;
}

weir_crowd_status weir_crowd_report(const weir_crowd *self)
{
    weir_crowd_status status = {.time = self->time,
                                .reach = self->greatest,
                                .can_save = !self->ended,
                                .counts = self->counts};
    for (size_t i = 0; i < self->count; i++) {
        const member *each = &self->members[i];
        status.bytes += weir_reorder_size(each->held);
        if (each->clock) {
            status.members++;
            status.reach = WEIR_MAX(status.reach, weir_clock_reach(each->clock));
            status.can_save &= !weir_clock_held_line(each->clock);
            status.bytes += weir_clock_size(each->clock);
            add_counts(&status.counts, each->clock);
        }
    }
    return status;
}

#define SAVED_TIMES(X) X(time) X(greatest) X(last_deed) X(from) X(since)

void weir_crowd_save(const weir_crowd *self, weir_buffer *out)
{
#define PUT(field) weir_wire_put_signed(out, self->field);
    SAVED_TIMES(PUT)
#undef PUT
    weir_wire_put_unsigned(out, self->settled);
    weir_wire_put_unsigned(out, self->joins);
    weir_clock_counts_save(self->counts, out);
    for (const member *each = self->members; each < self->members + self->count; each++) {
        if (!each->clock)
            continue;
        weir_wire_put_unsigned(out, true);
        weir_wire_put_unsigned(out, each->id);
        weir_wire_put_unsigned(out, each->number);
        weir_wire_put_signed(out, each->heard);
        weir_clock_save(each->clock, out);
    }
    weir_wire_put_unsigned(out, false);
}

void weir_crowd_restore(weir_crowd *self, weir_wire *in)
{
#define GET(field) self->field = weir_wire_get_signed(in);
    SAVED_TIMES(GET)
#undef GET
    self->settled = weir_wire_get_unsigned(in, 1);
    self->joins = weir_wire_get_unsigned(in, SIZE_MAX);
    self->counts = weir_clock_counts_restore(in);
    while (weir_wire_get_unsigned(in, 1)) {
        uint64_t id = weir_wire_get_unsigned(in, UINT64_MAX);
        member *fresh = enrol(self, id, weir_wire_get_unsigned(in, PARTITION_NUMBERS - 1));
        fresh->heard = weir_wire_get_signed(in);
        weir_clock_restore(fresh->clock, in);
    }
}
