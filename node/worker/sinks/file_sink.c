/* node/worker/sinks/file_sink.c: formats an output's rows for a series of kept files, and saves in
 * each checkpoint where their bytes end. */
#include <stdlib.h>

#include "node/adapters/file/file_series.h"
#include "node/formats/codec.h"
#include "node/formats/writer.h"
#include "node/worker/sinks/file_standing.h"
#include "node/worker/sinks/sinks.h"

typedef struct {
    weir_pump pump;
    weir_offtake offtake;
    weir_endpoint endpoint;
    weir_rotation rotation;
    weir_writer *writer;
    weir_buffer header;
    weir_file_series *series;
    weir_file_standing now;
    weir_batch *held; /* until it is known where an appended file ends */
    weir_time due;    /* the steady time at which to write, or WEIR_TIME_MAX */
    bool stopped;
} file_sink;

static void save(void *context, weir_buffer *out)
{
    file_sink *self = context;
    self->now.mark = weir_file_series_mark(self->series);
    self->now.appends = !weir_file_series_is_ready(self->series);
    self->now.dropped = self->offtake.gauge->position;
    weir_file_standing_save(&self->now, out);
}

static bool is_safe(void *context, weir_text saved)
{
    file_sink *self = context;
    weir_file_standing then;
    return weir_file_standing_load(saved, &then) &&
           weir_file_series_secure(self->series, then.mark.total);
}

static bool is_level(void *context)
{
    return weir_file_series_is_level(((file_sink *)context)->series);
}

static void format_rows(file_sink *self, weir_batch *batch, size_t from, size_t to)
{
    weir_batch *rows = weir_batch_slice(batch, from, to - from);
    weir_writer_go_on(self->writer, weir_file_series_mark(self->series).file.at.offset);
    weir_writer_write(self->writer, rows, weir_file_series_bytes(self->series));
    weir_batch_release(&rows);
    self->now.rows += (int64_t)(to - from);
    self->now.last_row = batch->times[to - 1];
}

static bool needs_next_file(file_sink *self, weir_time time)
{
    weir_series_mark mark = weir_file_series_mark(self->series);
    if (mark.start == WEIR_TIME_MIN)
        return true;
    bool full = mark.file.at.offset >= self->rotation.size_bytes && time > self->now.last_row;
    return full && weir_rotation_start(self->rotation, time) > mark.start;
}

/* A file must end with the instant that fills it, however the rows were batched. So those that
 * would overfill it are taken back, and tried again by halves. */
static size_t fill_file(file_sink *self, weir_batch *batch, size_t from)
{
    weir_buffer *bytes = weir_file_series_bytes(self->series);
    int64_t room = self->rotation.size_bytes - weir_file_series_mark(self->series).file.at.offset;
    size_t instant_end = weir_batch_after(batch, from, batch->times[from]);
    size_t size = bytes->size;
    weir_file_standing before = self->now;
    for (size_t to = room > 0 ? batch->count : instant_end;;
         to = WEIR_MAX(instant_end, from + (to - from) / 2)) {
        format_rows(self, batch, from, to);
        if (to == instant_end || (int64_t)(bytes->size - size) < room)
            return to;
        bytes->size = size;
        self->now = before;
    }
}

/* Formats the rows that belong to one file, and returns where they end. */
static size_t format_some(file_sink *self, weir_batch *batch, size_t from)
{
    if (self->rotation.size_bytes)
        return fill_file(self, batch, from);
    size_t to = batch->count;
    if (self->rotation.period_ns) {
        weir_time start = weir_rotation_start(self->rotation, batch->times[from]);
        for (to = from + 1; to < batch->count; to++)
            if (batch->times[to] != batch->times[to - 1] &&
                weir_rotation_start(self->rotation, batch->times[to]) != start)
                break;
    }
    format_rows(self, batch, from, to);
    return to;
}

static void end_file(file_sink *self)
{
    if (weir_file_series_mark(self->series).start != WEIR_TIME_MIN)
        weir_writer_end(self->writer, weir_file_series_bytes(self->series));
}

static void format(file_sink *self, weir_batch *batch)
{
    for (size_t from = 0; from < batch->count; from = format_some(self, batch, from)) {
        if (!weir_rotation_is_set(self->rotation) || !needs_next_file(self, batch->times[from]))
            continue;
        end_file(self);
        weir_file_series_begin(self->series,
                               weir_rotation_start(self->rotation, batch->times[from]));
        if (!weir_file_series_is_ready(self->series)) {
            self->held = weir_batch_retain(batch);
            return;
        }
    }
}

static bool has_room(file_sink *self)
{
    bool begun = weir_file_series_mark(self->series).start != WEIR_TIME_MIN;
    return weir_file_series_bytes(self->series)->size < WEIR_SINK_FULL_BYTES &&
           (weir_file_series_is_ready(self->series) || !begun);
}

static void take_rows(file_sink *self, bool *moved)
{
    if (!weir_rotation_is_set(self->rotation) &&
        weir_file_series_mark(self->series).start == WEIR_TIME_MIN)
        weir_file_series_begin(self->series, 0);
    while (!self->now.ended && has_room(self)) {
        weir_batch *batch = self->held;
        self->held = NULL;
        if (!batch && weir_offtake_is_drained(&self->offtake)) {
            end_file(self);
            weir_file_series_end(self->series);
            self->now.ended = true;
        } else if (!batch && !weir_offtake_take(&self->offtake, &batch, &(weir_progress){0})) {
            return;
        }
        if (batch)
            format(self, batch);
        weir_batch_release(&batch);
        *moved = true;
    }
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    file_sink *self = (file_sink *)pump;
    take_rows(self, moved);
    weir_time now = weir_steady_time();
    bool flush = self->stopped || now >= self->due || !has_room(self);
    if (!weir_file_series_move(self->series, flush, moved, err))
        return false;
    if (weir_file_series_is_written(self->series)) {
        self->offtake.gauge->count = self->now.rows;
        self->due = WEIR_TIME_MAX;
    } else {
        self->due = WEIR_MIN(self->due, now + WEIR_SINK_LONGEST_DELAY);
    }
    if (weir_file_series_waiting_for(self->series) && !has_room(self))
        weir_offtake_shed(&self->offtake, moved);
    self->offtake.gauge->ended = weir_file_series_is_closed(self->series);
    return true;
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    file_sink *self = (file_sink *)pump;
    int descriptor = weir_file_series_descriptor(self->series);
    if (descriptor >= 0)
        weir_wait_for(wait, descriptor, POLLIN);
    weir_wait_until(wait, weir_file_series_deadline(self->series));
    if (self->due != WEIR_TIME_MAX && self->due != WEIR_TIME_MIN) {
        self->due = WEIR_TIME_MIN;
        weir_wait_until(wait, WEIR_TIME_MIN);
    }
}

static bool done(const weir_pump *pump)
{
    return ((const file_sink *)pump)->offtake.gauge->ended;
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const char *obstacle = weir_file_series_waiting_for(((const file_sink *)pump)->series);
    if (obstacle)
        weir_buffer_print(out, "%s", obstacle);
}

static void stop(weir_pump *pump)
{
    ((file_sink *)pump)->stopped = true;
}

static void destroy(weir_pump *pump)
{
    file_sink *self = (file_sink *)pump;
    weir_file_series_destroy(&self->series);
    weir_batch_release(&self->held);
    weir_offtake_destroy(&self->offtake);
    weir_writer_destroy(&self->writer);
    weir_buffer_free(&self->header);
    free(self);
}

static bool join(file_sink *self, weir_series_mode *mode, weir_error *err)
{
    static const weir_member_type type = {.save = save, .is_safe = is_safe, .is_level = is_level};
    const weir_share_site *site = self->offtake.site;
    const weir_uri *uri = &self->endpoint.uri;
    const char *name = weir_offtake_name(
        &self->offtake, weir_arena_format(site->arena, "%s%s", uri->path, uri->query));
    weir_text saved = weir_checkpointer_join(site->checkpointer, name, &type, self);
    if (saved.bytes && !weir_file_standing_load(saved, &self->now))
        return weir_fail(err, "the checkpoint of the output \"%s\" makes no sense", uri->path);
    /* The file of an instance that a group had, lost and has again holds results too. */
    bool returns = !saved.bytes && self->offtake.through > WEIR_TIME_MIN &&
                   site->group->job.outputs[self->offtake.port->id].divided;
    if (site->skips_ahead || self->now.appends || returns)
        *mode = WEIR_SERIES_APPEND;
    else if (saved.bytes)
        *mode = WEIR_SERIES_RESUME;
    self->now.ended &= *mode == WEIR_SERIES_RESUME;
    self->offtake.gauge->position = self->now.dropped;
    return true;
}

static bool open_files(file_sink *self, weir_error *err)
{
    const weir_endpoint *endpoint = &self->endpoint;
    const char *path = endpoint->uri.path;
    weir_writer_setup writing = {self->offtake.port->schema, path, false, endpoint->write};
    self->writer = weir_writer_new(&writing, err);
    weir_series_setup setup = {.path = path,
                               .rotation = self->rotation,
                               .lasting = self->offtake.site->checkpointer != NULL};
    if (!self->writer || (setup.lasting && !join(self, &setup.mode, err)))
        return false;
    weir_writer_begin(self->writer, &self->header);
    setup.header = (weir_text){self->header.bytes, self->header.size};
    setup.lines =
        weir_codec_for_writing(endpoint->write.format, path, err)->shape != WEIR_SHAPE_BYTES;
    setup.mark = self->now.mark;
    setup.since = self->now.since;
    self->series = weir_file_series_open(&setup, err);
    if (self->series && self->now.ended)
        weir_file_series_end(self->series);
    return self->series != NULL;
}

weir_pump *weir_file_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                              const weir_endpoint *endpoint, weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    file_sink *self = weir_alloc(sizeof *self);
    *self = (file_sink){.pump = {&type},
                        .endpoint = *endpoint,
                        .rotation = weir_rotation_of(endpoint),
                        /* The times of files lag a little behind the clock. */
                        .now = {.mark = WEIR_SERIES_START,
                                .since = weir_wall_time() - WEIR_SECOND,
                                .last_row = WEIR_TIME_MIN},
                        .due = WEIR_TIME_MAX};
    weir_offtake_init(&self->offtake, site, instance, drain);
    if (open_files(self, err))
        return &self->pump;
    destroy(&self->pump);
    return NULL;
}
