#include "node/worker/sinks/offtake.h"

#include <string.h>

#include "cascade/wire.h"
#include "node/engine/snapshot.h"

enum { MOST_WAITING_BYTES = 8 << 20, BATCHES_A_ROUND = 16 };

/* Whoever applies changes would be wrong for good after missing one. */
static bool carries_changes(const weir_schema *schema)
{
    for (size_t c = 0; c < schema->count; c++)
        if (strcasecmp(schema->fields[c].name, "_op") == 0)
            return true;
    return false;
}

static weir_gauge *new_watch(weir_share_site *site, size_t output)
{
    if (!site->group->spec->watched || !weir_output_is_last(site->group, output))
        return NULL;
    weir_gauge *watch = WEIR_NEW(site->arena, weir_gauge, 1);
    *watch = (weir_gauge){.now = {.kind = WEIR_REPORT_ROWS, .id = (int64_t)output},
                          .tail = WEIR_NEW(site->arena, weir_tail, 1)};
    WEIR_PUSH(site->arena, site->gauges, watch);
    return watch;
}

void weir_offtake_init(weir_offtake *self, weir_share_site *site, weir_instance *instance,
                       size_t drain)
{
    const weir_port *port = &weir_instance_drains(instance, &(size_t){0})[drain];
    weir_report written = {
        .kind = WEIR_REPORT_WRITTEN, .id = (int64_t)port->id, .partition = (int64_t)port->peer};
    *self = (weir_offtake){
        .site = site,
        .instance = instance,
        .drain = drain,
        .port = port,
        .gauge = weir_share_gauge(site, written),
        .watch = new_watch(site, port->id),
        .sheds =
            site->group->spec->delivery == WEIR_AT_MOST_ONCE && !carries_changes(&port->schema),
        .last_row = WEIR_TIME_MIN,
        .dropped_through = WEIR_TIME_MIN,
        .pulled = site->checkpointer ? weir_instance_drain_position(instance, drain)
                                     : WEIR_PROGRESS_START,
    };
    self->through = self->pulled.through;
}

void weir_offtake_destroy(weir_offtake *self)
{
    while (self->waiting.count)
        weir_batch_release(&self->waiting.items[--self->waiting.count]);
    if (self->watch)
        weir_tail_clear(self->watch->tail, 0);
}

static size_t size_of(const weir_batch *batch)
{
    return weir_wire_size(batch, 0, batch->count);
}

static weir_time last_time(const weir_batch *batch)
{
    return batch->times[batch->count - 1];
}

static weir_batch *remove_waiting(weir_offtake *self, size_t at)
{
    weir_batch **items = self->waiting.items, *batch = items[at];
    memmove(&items[at], &items[at + 1], (--self->waiting.count - at) * sizeof(weir_batch *));
    self->last_is_open &= at < self->waiting.count;
    return batch;
}

/* Leaves only the rows from `from` up to `to`, or NULL if there are none. */
static void trim(weir_offtake *self, weir_batch **batch_p, size_t from, size_t to)
{
    weir_batch *whole = *batch_p;
    if (to - from == whole->count)
        return;
    self->gauge->position += (int64_t)(whole->count - (to - from));
    *batch_p = from < to ? weir_batch_slice(whole, from, to - from) : NULL;
    weir_batch_release(&whole);
}

/* An instant that was dropped may still be coming in pieces. */
static bool pull(weir_offtake *self, weir_batch **batch_p)
{
    if (!weir_instance_take(self->instance, self->drain, batch_p, &self->pulled))
        return false;
    weir_batch *batch = *batch_p;
    if (batch && batch->times[0] <= self->dropped_through)
        trim(self, batch_p, weir_batch_after(batch, 0, self->dropped_through), batch->count);
    return true;
}

bool weir_offtake_take(weir_offtake *self, weir_batch **batch_p, weir_progress *progress)
{
    *batch_p = NULL;
    if (self->waiting.count) {
        *batch_p = remove_waiting(self, 0);
        self->waiting_bytes -= WEIR_MIN(size_of(*batch_p), self->waiting_bytes);
    } else if (self->pulled.through <= self->through && !pull(self, batch_p)) {
        return false;
    }
    *progress = self->pulled;
    if (self->waiting.count)
        progress->through = WEIR_MIN(progress->through, self->waiting.items[0]->times[0] - 1);
    self->through = progress->through = WEIR_MAX(self->through, progress->through);
    if (*batch_p)
        self->last_row = last_time(*batch_p);
    if (*batch_p && self->watch) {
        weir_tail_add(self->watch->tail, *batch_p);
        self->watch->now.count = self->watch->tail->past;
    }
    return true;
}

/* A copy lets go of whatever larger batch a few rows point into. */
static void keep(weir_offtake *self, const weir_batch *batch)
{
    if (!self->last_is_open)
        WEIR_PUSH(self->site->arena, self->waiting, weir_batch_like(batch, batch->count));
    weir_batch *last = self->waiting.items[self->waiting.count - 1];
    weir_batch_append(last, batch, 0, batch->count);
    self->waiting_bytes += size_of(batch);
    self->last_is_open = last->count < WEIR_BATCH_ROWS / 4;
}

/* Drops the instants of the oldest batch. Returns false if all that waits is the rest of an instant
 * that the sink has begun. */
static bool drop_oldest(weir_offtake *self)
{
    size_t at = 0;
    while (at < self->waiting.count && last_time(self->waiting.items[at]) <= self->last_row)
        at++;
    if (at == self->waiting.count)
        return false;
    self->dropped_through = last_time(self->waiting.items[at]);
    self->last_is_open = false;
    while (at < self->waiting.count && self->waiting.items[at]->times[0] <= self->dropped_through) {
        weir_batch **batch_p = &self->waiting.items[at], *batch = *batch_p;
        size_t begun = weir_batch_after(batch, 0, self->last_row);
        self->waiting_bytes -= WEIR_MIN(size_of(batch), self->waiting_bytes);
        trim(self, batch_p, begun ? 0 : weir_batch_after(batch, 0, self->dropped_through),
             begun ? begun : batch->count);
        if (*batch_p)
            self->waiting_bytes += size_of(self->waiting.items[at++]);
        else
            remove_waiting(self, at);
    }
    return true;
}

void weir_offtake_shed(weir_offtake *self, bool *moved)
{
    for (int i = 0; self->sheds && i < BATCHES_A_ROUND; i++) {
        while (self->waiting_bytes > MOST_WAITING_BYTES)
            if (!drop_oldest(self))
                return;
        weir_batch *batch;
        if (!pull(self, &batch))
            return;
        if (batch)
            keep(self, batch);
        weir_batch_release(&batch);
        *moved = true;
    }
}

const char *weir_offtake_name(const weir_offtake *self, const char *place)
{
    const weir_group *group = self->site->group;
    const weir_query *queries = weir_plan_queries(group->plan, &(size_t){0});
    weir_buffer name = {0};
    weir_buffer_print(&name, "output %s to %s",
                      queries[group->job.outputs[self->port->id].query].name, place);
    for (size_t c = 0; c < self->port->schema.count; c++) {
        const weir_field *field = &self->port->schema.fields[c];
        weir_buffer_print(&name, ", %s %s", field->name, weir_type_name(field->type).text);
    }
    const char *kept = weir_arena_text(self->site->arena, name.bytes, name.size);
    weir_buffer_free(&name);
    return kept;
}
