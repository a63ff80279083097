#include "node/worker/sources/intake.h"

#include <inttypes.h>

#include "node/engine/snapshot.h"

/* An input of many files reads less of each at a time, since all of them are buffered at once. */
enum { ALL_READ_BYTES = 8 << 20, LEAST_READ_BYTES = 8 << 10 };

static const weir_input *declaration(const weir_share_site *site, size_t input)
{
    size_t count;
    return &weir_plan_inputs(site->group->plan, &count)[input];
}

/* Without data time, all of an input's URIs go through one feed. */
weir_partitions weir_intake_partitions(const weir_share_site *site, const weir_instance *instance,
                                       size_t input)
{
    size_t count, all = site->group->uris[input].count;
    const weir_port *feeds = weir_instance_feeds(instance, &count);
    weir_partitions own = {0};
    for (size_t i = 0; i < count; i++)
        if (feeds[i].kind == WEIR_PORT_INPUT && feeds[i].id == input)
            WEIR_PUSH(site->arena, own, feeds[i].peer);
    for (size_t i = site->group->job.inputs[input].partition_count; own.count && i < all; i++)
        WEIR_PUSH(site->arena, own, i);
    return own;
}

weir_intake weir_intake_start(weir_share_site *site, size_t input, size_t partition)
{
    weir_report read = {.kind = WEIR_REPORT_READ,
                        .id = (int64_t)input,
                        .partition = (int64_t)partition,
                        .time = WEIR_TIME_MIN};
    return (weir_intake){.site = site, .gauge = weir_share_gauge(site, read)};
}

bool weir_intake_connect(weir_intake *self, const weir_port *port, weir_error *err)
{
    const weir_group *group = self->site->group;
    size_t number = (size_t)self->gauge->partition;
    weir_endpoint *endpoint = WEIR_NEW(self->site->arena, weir_endpoint, 1);
    if (!weir_endpoint_for_input(self->site->arena, group->uris[port->id].items[number], endpoint,
                                 err))
        return false;
    weir_reader_setup setup = {.input = declaration(self->site, port->id),
                               .schema = port->schema,
                               .fields = port->fields,
                               .partition = number};
    size_t at_once = group->job.inputs[port->id].partition_count;
    size_t read_bytes = WEIR_MAX(ALL_READ_BYTES / at_once, (size_t)LEAST_READ_BYTES);
    self->partition = weir_partition_open(endpoint, setup, read_bytes, err);
    if (self->partition)
        self->gauge->size = self->partition->kind.size;
    return self->partition != NULL;
}

bool weir_intake_open(weir_intake *self, weir_share_site *site, const weir_port *port,
                      size_t partition, weir_error *err)
{
    *self = weir_intake_start(site, port->id, partition);
    return weir_intake_connect(self, port, err);
}

weir_text weir_intake_join(const weir_intake *self, const weir_member_type *type, void *context)
{
    const weir_share_site *site = self->site;
    if (!site->checkpointer)
        return (weir_text){0};
    const char *name =
        weir_arena_format(site->arena, "input %s %" PRId64,
                          declaration(site, (size_t)self->gauge->id)->name, self->gauge->partition);
    weir_text saved = weir_checkpointer_join(site->checkpointer, name, type, context);
    return site->skips_ahead ? (weir_text){0} : saved;
}

#define FIGURES(X) X(count) X(position) X(size) X(late) X(adjusted) X(lateness_ns)

void weir_intake_save(const weir_intake *self, uint64_t held_line, weir_buffer *out)
{
#define PUT(field) weir_wire_put_signed(out, self->gauge->field);
    FIGURES(PUT)
#undef PUT
    weir_wire_put_unsigned(out, self->line);
    weir_wire_put_unsigned(out, self->line > self->reported_line ? held_line : self->held_line);
}

void weir_intake_restore(weir_intake *self, weir_wire *in)
{
#define GET(field) self->gauge->field = weir_wire_get_signed(in);
    FIGURES(GET)
#undef GET
    self->line = self->reported_line = weir_wire_get_unsigned(in, UINT64_MAX);
    self->held_line = weir_wire_get_unsigned(in, UINT64_MAX);
}

void weir_intake_reach(const weir_intake *self, int64_t records_read)
{
    self->gauge->count = WEIR_MAX(self->gauge->count, records_read);
}

void weir_intake_count(const weir_intake *self, weir_clock_counts counts)
{
    self->gauge->late = counts.late;
    self->gauge->adjusted = counts.adjusted;
    self->gauge->lateness_ns = counts.lateness_ns;
}

bool weir_intake_charge(const weir_intake *self, const weir_crowd_status *crowd,
                        size_t *charged_bytes, weir_error *err)
{
    weir_budget *budget = self->site->budget;
    budget->used_bytes += crowd->bytes - *charged_bytes;
    *charged_bytes = crowd->bytes;
    weir_intake_count(self, crowd->counts);
    if (!weir_budget_passed(budget) || crowd->bytes < budget->used_bytes / 2)
        return true;
    weir_fail(err, "the tuples of \"%s\" that wait for its time passed the memory budget of %s",
              declaration(self->site, (size_t)self->gauge->id)->name,
              weir_size_name((int64_t)budget->limit_bytes).text);
    return weir_error_hint(err, "lower the lateness, or set `idle` so that a silent partition "
                                "cannot hold the others back");
}

void weir_intake_close(weir_intake *self)
{
    weir_partition_destroy(&self->partition);
}

bool weir_intake_read(weir_intake *self, weir_records *out, bool *moved, weir_error *err)
{
    bool read = weir_partition_read(self->partition, out, moved, err);
    weir_intake_reach(self, self->partition->records_read);
    self->gauge->position = self->partition->bytes_read;
    if (read && out->batch && out->batch->count)
        self->line = WEIR_MAX(self->line, out->lines[out->batch->count - 1]);
    if (read && out->batch && out->reject_count)
        self->line = WEIR_MAX(self->line, out->rejects[out->reject_count - 1].line);
    return read;
}

void weir_intake_reject(void *intake, const weir_reject *reject)
{
    weir_intake *self = intake;
    if (self->reported_line && reject->line <= self->reported_line &&
        reject->line != self->held_line)
        return;
    self->held_line = reject->line == self->held_line ? 0 : self->held_line;
    weir_report_send(&self->site->reporter, (weir_report){.kind = WEIR_REPORT_REJECT,
                                                          .id = self->gauge->id,
                                                          .partition = self->gauge->partition,
                                                          .position = (int64_t)reject->line,
                                                          .source = self->source,
                                                          .what = reject->reason,
                                                          .record = reject->record});
}

void weir_intake_wait(const weir_intake *self, weir_wait *wait)
{
    if (self->partition->quiet_since == WEIR_TIME_MAX)
        weir_wait_until(wait, WEIR_TIME_MIN);
    else
        weir_wait_for(wait, weir_partition_descriptor(self->partition), POLLIN);
}

bool weir_intake_waiting_for(const weir_intake *self, weir_buffer *out)
{
    if (self->partition->quiet_since > weir_steady_time() - WEIR_NOTABLE_WAIT)
        return false;
    const weir_input *input = declaration(self->site, (size_t)self->gauge->id);
    weir_buffer_print(out, "%s to feed %s \"%s\"", self->partition->name,
                      input->is_table ? "table" : "stream", input->name);
    return true;
}

weir_feeder weir_feeder_start(const weir_share_site *site, weir_instance *instance, size_t feed)
{
    int64_t batch_rows = site->group->spec->batch_rows;
    weir_feeder self = {.site = site,
                        .instance = instance,
                        .feed = feed,
                        .batch_rows = batch_rows ? (size_t)batch_rows : SIZE_MAX};
    site->reached[feed] =
        site->checkpointer ? weir_instance_feed_position(instance, feed) : WEIR_PROGRESS_START;
    self.through = site->reached[feed].through;
    return self;
}

weir_time weir_feeder_position(const weir_feeder *self)
{
    return weir_instance_feed_position(self->instance, self->feed).through;
}

static weir_time goal_of(const weir_feeder *self)
{
    const weir_port *port = &weir_instance_feeds(self->instance, &(size_t){0})[self->feed];
    return self->site->goals ? self->site->goals[port->id] : WEIR_TIME_MIN;
}

static bool is_wanted(const weir_feeder *self)
{
    return (!self->site->frozen || self->through < goal_of(self)) && !self->is_withholding &&
           weir_instance_wants(self->instance, self->feed);
}

/* Rows past a goal wait in the feed unused, and the next generation reads them again. */
static void push(weir_feeder *self, weir_batch **batch_p, weir_progress progress)
{
    self->is_withholding = self->site->frozen && progress.through > goal_of(self);
    self->withheld = progress;
    if (self->is_withholding)
        progress = (weir_progress){WEIR_MAX(goal_of(self), self->through), WEIR_TIME_MAX};
    self->through = self->withheld.through;
    self->site->reached[self->feed] = progress;
    weir_instance_push(self->instance, self->feed, batch_p, progress);
}

static void push_piece(weir_feeder *self)
{
    weir_batch *piece = self->batch;
    weir_progress progress = self->progress;
    if (piece && (self->next || piece->count > self->batch_rows)) {
        size_t count = WEIR_MIN(piece->count - self->next, self->batch_rows);
        piece = weir_batch_slice(self->batch, self->next, count);
        self->next += count;
        if (self->next == self->batch->count) {
            weir_batch_release(&self->batch);
        } else {
            weir_time closed = self->batch->times[self->next] - 1;
            progress = (weir_progress){WEIR_MIN(progress.through, closed), WEIR_TIME_MAX};
        }
    } else {
        self->batch = NULL;
    }
    push(self, &piece, progress);
}

bool weir_feeder_ready(const weir_feeder *self)
{
    return !self->batch && !weir_feeder_closed(self) && is_wanted(self);
}

bool weir_feeder_resume(weir_feeder *self, bool *moved)
{
    if (self->is_withholding && !self->site->frozen) {
        push(self, &(weir_batch *){NULL}, self->withheld);
        *moved = true;
    }
    if (!self->batch || !is_wanted(self))
        return weir_feeder_ready(self);
    push_piece(self);
    *moved = true;
    return false;
}

void weir_feeder_give(weir_feeder *self, weir_batch **batch_p, weir_progress progress)
{
    weir_batch *batch = *batch_p;
    *batch_p = NULL;
    bool known = batch && batch->count && batch->times[0] <= self->through;
    self->next = known ? weir_batch_after(batch, 0, self->through) : 0;
    if (batch && self->next == batch->count)
        weir_batch_release(&batch);
    self->batch = batch;
    self->progress = (weir_progress){WEIR_MAX(progress.through, self->through), progress.end};
    push_piece(self);
}
