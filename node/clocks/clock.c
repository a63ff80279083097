#include "node/clocks/clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/time.h"
#include "core/time_text.h"
#include "node/clocks/merge.h"
#include "node/clocks/reorder.h"

/* One record, wherever it lies. */
typedef struct {
    weir_time time;
    uint64_t line;
    weir_text text;
} tuple;

struct weir_clock {
    weir_timing timing;
    weir_reject_handler handler;
    weir_clock_counts counts;

    weir_time greatest; /* of the tuples that were kept */
    uint64_t greatest_line;
    weir_time floor;   /* what it has been advanced to */
    weir_time through; /* as last given */
    bool ended;

    weir_batch *ready; /* rows that need not wait, which come before any in `waiting` */
    weir_reorder *waiting;
    weir_batch *jumper; /* one row, held by max_jump; the text of `jump` lies in it */
    tuple jump;

    const weir_reject *unsent; /* the reader's rejects, while their records are being admitted */
    size_t unsent_count;
};

weir_clock *weir_clock_new(const weir_timing *timing, weir_reject_handler handler)
{
    weir_clock *self = weir_alloc(sizeof *self);
    self->timing = *timing;
    self->handler = handler;
    self->greatest = self->floor = self->through = WEIR_TIME_MIN;
    self->waiting = weir_reorder_new();
    return self;
}

void weir_clock_destroy(weir_clock **self_p)
{
    weir_clock *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_batch_release(&self->ready);
    weir_batch_release(&self->jumper);
    weir_reorder_destroy(&self->waiting);
    free(self);
}

static bool unbounded(const weir_clock *self)
{
    return self->timing.lateness_ns == WEIR_LATENESS_UNBOUNDED;
}

static weir_time clock_time(const weir_clock *self)
{
    if (unbounded(self))
        return WEIR_TIME_MIN;
    weir_time time = weir_time_add(self->greatest, -self->timing.lateness_ns);
    return WEIR_MAX(time, self->floor);
}

/* Timestamps span more than 64 signed bits, so this stops at the longest duration. */
static int64_t between(weir_time earlier, weir_time later)
{
    int64_t duration_ns;
    return __builtin_sub_overflow(later, earlier, &duration_ns) ? INT64_MAX : duration_ns;
}

static void send_rejects_before(weir_clock *self, uint64_t line)
{
    for (; self->unsent_count && self->unsent->line < line; self->unsent_count--)
        self->handler.take(self->handler.context, self->unsent++);
}

/* Takes the reason. */
static void reject(weir_clock *self, tuple refused, char *reason)
{
    send_rejects_before(self, refused.line);
    self->handler.take(self->handler.context, &(weir_reject){refused.line, reason, refused.text});
    free(reason);
}

static void reject_late(weir_clock *self, tuple late, weir_time clock)
{
    self->counts.late++;
    weir_time_spelling time = weir_time_name(late.time), at = weir_time_name(clock);
    char *reason;
    if (clock == self->floor && !self->timing.idle_ns)
        reason = weir_format("time %s is late: a heartbeat, or the publishers before this one, had "
                             "moved the stream on to %s",
                             time.text, at.text);
    else if (clock == self->floor)
        reason =
            weir_format("time %s is late: the stream moved on to %s while this input was idle; "
                        "a longer idle or more lateness would have kept it",
                        time.text, at.text);
    else
        reason = weir_format("time %s is late: line %" PRIu64 " moved the clock to %s; "
                             "lateness = '%s' would have kept every tuple so far",
                             time.text, self->greatest_line, at.text,
                             weir_duration_name(self->counts.lateness_ns).text);
    reject(self, late, reason);
}

/* Returns false if the tuple is rejected. Otherwise it may move the clock, or be moved to it. */
static bool keep(weir_clock *self, tuple *next)
{
    if (next->time < self->greatest) {
        int64_t behind_ns = between(next->time, self->greatest);
        self->counts.lateness_ns = WEIR_MAX(self->counts.lateness_ns, behind_ns);
    }
    weir_time clock = clock_time(self);
    if (WEIR_UNLIKELY(next->time < clock)) {
        if (!self->timing.adjust_late) {
            reject_late(self, *next, clock);
            return false;
        }
        self->counts.adjusted++;
        next->time = clock;
    } else if (next->time > self->greatest) {
        self->greatest = next->time;
        self->greatest_line = next->line;
    }
    return true;
}

/* Time that passed while the partition was idle is no jump. */
static bool jumps(const weir_clock *self, weir_time time)
{
    return self->timing.max_jump_ns && self->greatest != WEIR_TIME_MIN &&
           time > weir_time_add(WEIR_MAX(self->greatest, self->floor), self->timing.max_jump_ns);
}

static void reject_jumper(weir_clock *self, const char *because)
{
    reject(self, self->jump,
           weir_format("time %s is more than max_jump = '%s' past %s, the time of line %" PRIu64
                       ", and %s",
                       weir_time_name(self->jump.time).text,
                       weir_duration_name(self->timing.max_jump_ns).text,
                       weir_time_name(self->greatest).text, self->greatest_line, because));
    weir_batch_release(&self->jumper);
}

/* Returns true if the next tuple bears the held one out, and that is kept. */
static bool judge_jumper(weir_clock *self, weir_time next)
{
    bool overtaken = !jumps(self, self->jump.time);
    bool followed =
        jumps(self, next) && next >= weir_time_add(self->jump.time, -self->timing.max_jump_ns);
    if (!followed && !overtaken) {
        reject_jumper(self, "the next tuple did not follow it");
        return false;
    }
    if (keep(self, &self->jump)) {
        self->jumper->times[0] = self->jump.time;
        return true;
    }
    weir_batch_release(&self->jumper);
    return false;
}

static void hold_jumper(weir_clock *self, const weir_batch *batch, size_t row, tuple jump)
{
    self->jumper = weir_batch_like(batch, 1);
    weir_batch_append(self->jumper, batch, row, 1);
    self->jump = jump;
    self->jump.text.bytes = weir_arena_text(self->jumper->arena, jump.text.bytes, jump.text.size);
}

/* Takes rows that have been kept. Without lateness they are in order, and are not copied. */
static void pass_on(weir_clock *self, weir_batch **rows_p)
{
    weir_batch *rows = *rows_p;
    *rows_p = NULL;
    bool direct = self->timing.lateness_ns == 0 || unbounded(self);
    if (direct && !self->ready && rows->count) {
        self->ready = rows;
        return;
    }
    if (!direct) {
        weir_reorder_add(self->waiting, rows);
    } else if (rows->count) {
        /* A batch that borrows its arrays is full, so it moves them before it is written to. */
        weir_batch_append(self->ready, rows, 0, rows->count);
    }
    weir_batch_release(&rows);
}

/* The rows of a batch that have been kept but not passed on, and the time that each now has. */
typedef struct {
    weir_batch *batch;
    uint32_t *rows;
    weir_time *times;
    size_t count;
} selection;

static void pass_selection(weir_clock *self, selection *kept)
{
    if (kept->count == 0)
        return;
    weir_batch *rows = kept->count == kept->batch->count
                           ? weir_batch_slice(kept->batch, 0, kept->count)
                           : weir_batch_gather(kept->batch, kept->rows, kept->count);
    rows->times = memcpy(WEIR_TAKE(rows->arena, weir_time, kept->count), kept->times,
                         kept->count * sizeof *kept->times);
    pass_on(self, &rows);
    kept->count = 0;
}

static void admit_one_by_one(weir_clock *self, const weir_records *records)
{
    weir_batch *batch = records->batch;
    weir_arena *scratch = weir_arena_new();
    selection kept = {batch, WEIR_TAKE(scratch, uint32_t, batch->count),
                      WEIR_TAKE(scratch, weir_time, batch->count), 0};
    for (size_t row = 0; row < batch->count; row++) {
        tuple next = {batch->times[row], records->lines[row], records->texts[row]};
        if (WEIR_UNLIKELY(self->jumper) && judge_jumper(self, next.time)) {
            pass_selection(self, &kept);
            pass_on(self, &self->jumper);
        }
        if (WEIR_UNLIKELY(jumps(self, next.time))) {
            hold_jumper(self, batch, row, next);
        } else if (keep(self, &next)) {
            kept.rows[kept.count] = (uint32_t)row;
            kept.times[kept.count++] = next.time;
        }
    }
    pass_selection(self, &kept);
    weir_arena_destroy(&scratch);
}

/* The usual case, which costs one pass over the times: they are in order, and none jumps. */
static bool admit_at_once(weir_clock *self, weir_records *records)
{
    const weir_batch *batch = records->batch;
    if (batch->count == 0 || self->jumper)
        return false;
    weir_time first = batch->times[0], last = batch->times[batch->count - 1];
    bool may_jump =
        self->timing.max_jump_ns && (self->greatest == WEIR_TIME_MIN || jumps(self, last));
    if (first < WEIR_MAX(self->greatest, self->floor) || may_jump ||
        !weir_times_in_order(batch->times, batch->count))
        return false;
    if (last > self->greatest) {
        self->greatest = last;
        self->greatest_line = records->lines[weir_batch_after(batch, 0, last - 1)];
    }
    weir_batch *rows = weir_batch_retain(records->batch);
    pass_on(self, &rows);
    return true;
}

void weir_clock_admit(weir_clock *self, weir_records *records)
{
    WEIR_ASSERT(!self->ready && !self->ended);
    self->unsent = records->rejects;
    self->unsent_count = records->reject_count;
    if (!admit_at_once(self, records))
        admit_one_by_one(self, records);
    send_rejects_before(self, UINT64_MAX);
    weir_batch_release(&records->batch);
}

void weir_clock_advance(weir_clock *self, weir_time time)
{
    if (time > clock_time(self))
        self->floor = time;
}

void weir_clock_end(weir_clock *self)
{
    if (self->jumper)
        reject_jumper(self, "the input ended after it");
    self->ended = true;
}

bool weir_clock_take(weir_clock *self, weir_batch **batch_p, weir_progress *progress)
{
    weir_time clock = self->ended ? WEIR_TIME_MAX : clock_time(self);
    *batch_p = self->ready ? self->ready : weir_reorder_take(self->waiting, clock);
    self->ready = NULL;

    weir_time earliest = weir_reorder_earliest(self->waiting), open = WEIR_MIN(clock, earliest);
    *progress = (weir_progress){weir_time_add(open, -1), WEIR_TIME_MAX};
    if (open == WEIR_TIME_MAX)
        *progress = (weir_progress){WEIR_TIME_MAX, weir_clock_time(self)};
    bool news = *batch_p || progress->through > self->through;
    self->through = progress->through;
    return news;
}

weir_time weir_clock_time(const weir_clock *self)
{
    return self->ended ? WEIR_MAX(self->greatest, self->floor) : clock_time(self);
}

weir_clock_counts weir_clock_count(const weir_clock *self)
{
    return self->counts;
}

size_t weir_clock_size(const weir_clock *self)
{
    return weir_reorder_size(self->waiting);
}

uint64_t weir_clock_held_line(const weir_clock *self)
{
    return self->jumper ? self->jump.line : 0;
}

weir_time weir_clock_reach(const weir_clock *self)
{
    return self->counts.adjusted ? WEIR_MAX(self->greatest, self->floor) : self->greatest;
}

void weir_clock_counts_save(weir_clock_counts counts, weir_buffer *out)
{
    weir_wire_put_signed(out, counts.late);
    weir_wire_put_signed(out, counts.adjusted);
    weir_wire_put_signed(out, counts.lateness_ns);
}

weir_clock_counts weir_clock_counts_restore(weir_wire *in)
{
    weir_clock_counts counts;
    counts.late = weir_wire_get_signed(in);
    counts.adjusted = weir_wire_get_signed(in);
    counts.lateness_ns = weir_wire_get_signed(in);
    return counts;
}

void weir_clock_save(const weir_clock *self, weir_buffer *out)
{
    WEIR_ASSERT(!self->jumper && !self->ended);
    weir_wire_put_signed(out, self->greatest);
    weir_wire_put_unsigned(out, self->greatest_line);
    weir_wire_put_signed(out, self->floor);
    weir_clock_counts_save(self->counts, out);
}

void weir_clock_restore(weir_clock *self, weir_wire *in)
{
    self->greatest = weir_wire_get_signed(in);
    self->greatest_line = weir_wire_get_unsigned(in, UINT64_MAX);
    self->floor = weir_wire_get_signed(in);
    self->counts = weir_clock_counts_restore(in);
}
