#include "node/worker/intake.h"

/* An input of many files reads less of each at a time, since all of them are buffered at once. */
enum { ALL_READ_BYTES = 8 << 20, LEAST_READ_BYTES = 8 << 10 };

static const weir_input *declaration(const weir_share_site *site, size_t input)
{
    size_t count;
    return &weir_plan_inputs(site->group->plan, &count)[input];
}

bool weir_intake_open(weir_intake *self, weir_share_site *site, const weir_port *port,
                      size_t number, weir_error *err)
{
    const weir_input *input = declaration(site, port->id);
    const weir_strings *uris = &site->group->uris[port->id];
    weir_endpoint endpoint;
    if (!weir_endpoint_for_input(site->arena, uris->items[number], &endpoint, err))
        return false;
    weir_reader_setup setup = {
        .input = input, .schema = port->schema, .fields = port->fields, .partition = number};
    size_t at_once = site->group->job.inputs[port->id].partition_count;
    size_t read_bytes = WEIR_MAX(ALL_READ_BYTES / at_once, (size_t)LEAST_READ_BYTES);
    self->site = site;
    self->partition = weir_partition_open(&endpoint, setup, read_bytes, err);
    if (!self->partition)
        return false;
    self->gauge = weir_share_gauge(site, (weir_report){.kind = WEIR_REPORT_READ,
                                                       .id = (int64_t)port->id,
                                                       .partition = (int64_t)number,
                                                       .size = self->partition->kind.size,
                                                       .time = WEIR_TIME_MIN});
    return true;
}

void weir_intake_close(weir_intake *self)
{
    weir_partition_destroy(&self->partition);
}

bool weir_intake_read(weir_intake *self, weir_records *out, bool *moved, weir_error *err)
{
    bool read = weir_partition_read(self->partition, out, moved, err);
    self->gauge->count = self->partition->records_read;
    self->gauge->position = self->partition->bytes_read;
    return read;
}

void weir_intake_reject(void *intake, const weir_reject *reject)
{
    const weir_intake *self = intake;
    weir_report_send(&self->site->reporter, (weir_report){.kind = WEIR_REPORT_REJECT,
                                                          .id = self->gauge->id,
                                                          .partition = self->gauge->partition,
                                                          .position = (int64_t)reject->line,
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
    return (weir_feeder){.instance = instance,
                         .feed = feed,
                         .batch_rows = batch_rows ? (size_t)batch_rows : SIZE_MAX,
                         .through = WEIR_TIME_MIN};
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
    self->through = progress.through;
    weir_instance_push(self->instance, self->feed, &piece, progress);
}

bool weir_feeder_ready(const weir_feeder *self)
{
    return !self->batch && !weir_feeder_closed(self) &&
           weir_instance_wants(self->instance, self->feed);
}

bool weir_feeder_resume(weir_feeder *self, bool *moved)
{
    if (!self->batch || !weir_instance_wants(self->instance, self->feed))
        return weir_feeder_ready(self);
    push_piece(self);
    *moved = true;
    return false;
}

void weir_feeder_give(weir_feeder *self, weir_batch **batch_p, weir_progress progress)
{
    if (*batch_p && (*batch_p)->count == 0)
        weir_batch_release(batch_p);
    self->batch = *batch_p;
    *batch_p = NULL;
    self->next = 0;
    self->progress = progress;
    push_piece(self);
}
