/* node/worker/sinks/plugin_sink.c: takes the rows of the outputs that share one connection of a
 * plug-in, and gives them to its courier. They commit together, so the rows of an output that is
 * ahead of the others wait here. */
#include <inttypes.h>
#include <stdlib.h>

#include "node/checkpoint/bytes.h"
#include "node/worker/sinks/courier.h"
#include "node/worker/sinks/route.h"
#include "node/worker/sinks/sinks.h"
#include "node/worker/sinks/spool.h"

enum {
    BATCHES_A_ROUND = 16,
    MOST_AHEAD_BYTES = 4 << 20, /* but for one instant, which may be of any size */
    MOST_ROUTINELY_SAVED_BYTES = 256 << 10,
};
/* How long a run that is ending early waits for its last results to be committed. */
#define LAST_CHANCE (2 * WEIR_SECOND)

typedef struct plugin_sink plugin_sink;

typedef struct {
    plugin_sink *sink;
    weir_offtake offtake;
    weir_route route;
    uint64_t identity;
    int64_t rows_sent;
    weir_time last_sent;
    weir_batch *next; /* the first rows that are ahead */
    weir_spool later;
} lane;

struct plugin_sink {
    weir_pump pump;
    weir_share_site *site;
    lane *lanes;
    size_t count;
    weir_consignee *consignees;
    weir_courier *courier; /* it starts with the first move, once the identities are durable */
    weir_courier_news news;
    weir_time last_sent, sealed;
    weir_time heard_at; /* the steady time since which it has been waiting for the courier */
    weir_time give_up_at;
    bool ending;
    weir_buffer scratch;
};

/* The time through which it has had every row. */
static weir_time reach(const lane *one)
{
    const weir_offtake *offtake = &one->offtake;
    return WEIR_MAX(offtake->through, weir_time_add(offtake->last_row, -1));
}

static const lane *slowest(const plugin_sink *self)
{
    const lane *least = self->lanes;
    for (const lane *one = self->lanes; one < self->lanes + self->count; one++)
        least = reach(one) < reach(least) ? one : least;
    return least;
}

static bool keep(lane *one, weir_batch *batch, weir_error *err)
{
    weir_buffer *bytes = &one->sink->scratch;
    bool ok = true;
    for (size_t from = 0, count; ok && from < batch->count; from += count) {
        count = WEIR_MIN(batch->count - from, (size_t)WEIR_MOST_FRAME_ROWS);
        weir_batch *part = weir_batch_slice(batch, from, count);
        if (!one->next) {
            one->next = part;
            continue;
        }
        bytes->size = 0;
        weir_wire_put_batch(bytes, part);
        weir_batch_release(&part);
        ok = weir_spool_push(&one->later, weir_bytes_of(bytes), err);
    }
    return ok;
}

static bool bring_forward(lane *one, weir_error *err)
{
    weir_text bytes;
    if (one->next || weir_spool_is_read(&one->later))
        return true;
    if (!weir_spool_read(&one->later, &bytes, err))
        return false;
    weir_wire in = weir_bytes_open(bytes);
    one->next = weir_wire_get_batch(&in);
    return weir_spool_forget(&one->later, err);
}

static bool send_through(plugin_sink *self, lane *one, weir_time through, bool *moved,
                         weir_error *err)
{
    while (one->next && one->next->times[0] <= through && weir_courier_has_room(self->courier)) {
        weir_batch *whole = one->next;
        size_t count = weir_batch_after(whole, 0, through);
        weir_batch *due = weir_batch_slice(whole, 0, count);
        weir_courier_send(self->courier, (size_t)(one - self->lanes), due);
        one->rows_sent += (int64_t)count;
        one->last_sent = whole->times[count - 1];
        self->last_sent = WEIR_MAX(self->last_sent, one->last_sent);
        one->next =
            count < whole->count ? weir_batch_slice(whole, count, whole->count - count) : NULL;
        weir_batch_release(&due);
        weir_batch_release(&whole);
        *moved = true;
        if (!bring_forward(one, err))
            return false;
    }
    return true;
}

/* The latest time through which every lane has sent all that it will ever have. */
static weir_time sent_through(const plugin_sink *self)
{
    weir_time through = reach(slowest(self));
    for (const lane *one = self->lanes; one < self->lanes + self->count; one++)
        if (one->next)
            through = WEIR_MIN(through, one->next->times[0] - 1);
    return through;
}

/* Sends what all lanes have passed, seals it, and then sends what has come of an open instant. No
 * lane gets more than a batch ahead of another in the courier, so that seals stay frequent. */
static bool send(plugin_sink *self, bool *moved, weir_error *err)
{
    for (bool sent = true; sent;) {
        sent = false;
        weir_time closed = reach(slowest(self)), step = closed;
        for (const lane *one = self->lanes; one < self->lanes + self->count; one++)
            if (one->next)
                step = WEIR_MIN(step, one->next->times[one->next->count - 1]);
        if (self->sealed < self->last_sent)
            step = WEIR_MIN(closed, self->last_sent);
        for (lane *one = self->lanes; one < self->lanes + self->count; one++)
            if (!send_through(self, one, step, &sent, err))
                return false;
        if (self->sealed < self->last_sent && self->last_sent <= sent_through(self)) {
            weir_courier_seal(self->courier, self->sealed = self->last_sent);
            sent = true;
        }
        *moved |= sent;
    }
    weir_time open = weir_time_add(sent_through(self), 1);
    for (lane *one = self->lanes; one < self->lanes + self->count; one++)
        if (one->offtake.through < open && !send_through(self, one, open, moved, err))
            return false;
    return true;
}

static bool wants_rows(plugin_sink *self, const lane *one)
{
    bool mid_instant = one->offtake.last_row > one->offtake.through;
    return weir_courier_has_room(self->courier) &&
           (weir_spool_size(&one->later) < MOST_AHEAD_BYTES ||
            (mid_instant && one->next->times[0] == one->offtake.last_row));
}

static bool take_rows(plugin_sink *self, lane *one, bool *moved, weir_error *err)
{
    weir_batch *batch;
    for (int i = 0; i < BATCHES_A_ROUND && wants_rows(self, one); i++) {
        if (!weir_offtake_take(&one->offtake, &batch, &(weir_progress){0}))
            return true;
        *moved = true;
        bool kept = !batch || keep(one, batch, err);
        weir_batch_release(&batch);
        if (!kept || !send(self, moved, err))
            return false;
    }
    if (!wants_rows(self, one))
        weir_offtake_shed(&one->offtake, moved);
    return true;
}

static void on_written(void *context, size_t consignee, int64_t rows, int64_t dropped)
{
    weir_report *gauge = ((plugin_sink *)context)->lanes[consignee].offtake.gauge;
    gauge->count += rows;
    gauge->position += dropped;
}

static void on_refused(void *context, size_t consignee, const char *reason, weir_text record)
{
    plugin_sink *self = context;
    lane *one = &self->lanes[consignee];
    weir_report_send(&self->site->reporter,
                     (weir_report){.kind = WEIR_REPORT_REFUSED,
                                   .id = one->offtake.gauge->id,
                                   .partition = one->offtake.gauge->partition,
                                   .position = ++one->offtake.gauge->size,
                                   .query = one->route.query,
                                   .what = reason,
                                   .record = record});
}

static bool listen(plugin_sink *self, bool *moved, weir_error *err)
{
    weir_courier_listener listener = {self, on_written, on_refused};
    weir_time committed = self->news.committed;
    if (!weir_courier_listen(self->courier, &listener, &self->news, moved, err))
        return false;
    if (self->news.opened && (committed == self->sealed || committed != self->news.committed))
        self->heard_at = weir_steady_time();
    for (size_t i = 0; i < self->count; i++)
        self->lanes[i].offtake.gauge->ended = self->news.ended;
    return true;
}

static bool start(plugin_sink *self, weir_error *err)
{
    static const weir_guarantee guarantees[] = {[WEIR_EXACTLY_ONCE] = WEIR_GUARANTEE_EXACTLY_ONCE,
                                                [WEIR_AT_LEAST_ONCE] = WEIR_GUARANTEE_AT_LEAST_ONCE,
                                                [WEIR_AT_MOST_ONCE] = WEIR_GUARANTEE_AT_MOST_ONCE};
    const weir_share_site *site = self->site;
    weir_courier_setup setup = {self->consignees,
                                self->count,
                                site->epoch,
                                guarantees[site->group->spec->delivery],
                                site->checkpointer && !site->skips_ahead,
                                site->group->spec->library_folder};
    self->heard_at = weir_steady_time();
    self->courier = weir_courier_new(&setup, err);
    return self->courier != NULL;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    plugin_sink *self = (plugin_sink *)pump;
    if (!self->courier && self->give_up_at != WEIR_TIME_MAX)
        return true;
    if ((!self->courier && !start(self, err)) || !listen(self, moved, err) ||
        !send(self, moved, err))
        return false;
    for (size_t i = 0; i < self->count; i++)
        if (!take_rows(self, &self->lanes[i], moved, err))
            return false;
    if (!self->ending && sent_through(self) == WEIR_TIME_MAX) {
        weir_courier_end(self->courier);
        self->ending = true;
    }
    if (self->give_up_at != WEIR_TIME_MAX && weir_steady_time() < self->give_up_at &&
        self->news.committed < self->sealed && !self->news.trouble[0]) {
        weir_sleep(&(struct pollfd){weir_courier_descriptor(self->courier), POLLIN, 0}, 1,
                   self->give_up_at);
        *moved = true;
    }
    return true;
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    const plugin_sink *self = (plugin_sink *)pump;
    if (self->courier)
        weir_wait_for(wait, weir_courier_descriptor(self->courier), POLLIN);
}

static bool done(const weir_pump *pump)
{
    return ((const plugin_sink *)pump)->news.ended;
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const plugin_sink *self = (const plugin_sink *)pump;
    const char *name = self->lanes[0].route.endpoint.name;
    bool owed = !self->news.opened || self->news.committed < self->sealed;
    if (self->news.trouble[0])
        weir_buffer_print(out, "%s (%s)", name, self->news.trouble);
    else if (self->courier && owed && weir_steady_time() >= self->heard_at + WEIR_NOTABLE_WAIT)
        weir_buffer_print(out, "%s, which is slow", name);
    for (const lane *one = self->lanes; !out->size && one < self->lanes + self->count; one++)
        if (one->next && !owed)
            weir_buffer_print(out,
                              "\"%s\" to catch up, since it commits to %s together with \"%s\"",
                              slowest(self)->route.query, name, one->route.query);
}

static void stop(weir_pump *pump)
{
    ((plugin_sink *)pump)->give_up_at = weir_steady_time() + LAST_CHANCE;
}

static void destroy(weir_pump *pump)
{
    plugin_sink *self = (plugin_sink *)pump;
    weir_courier_destroy(&self->courier);
    for (lane *one = self->lanes; one < self->lanes + self->count; one++) {
        weir_offtake_destroy(&one->offtake);
        weir_batch_release(&one->next);
        weir_spool_free(&one->later);
    }
    weir_buffer_free(&self->scratch);
}

/* Rows that are ahead may wait for as long as another output's input is quiet, and at a cut for
 * ever. So they go into the checkpoint, unless they are many and it can wait for them. */
static void save(void *context, weir_buffer *out)
{
    lane *one = context;
    bool urgent = weir_checkpointer_is_urgent(one->sink->site->checkpointer);
    bool holds = one->next && !weir_spool_has_spilled(&one->later) &&
                 (urgent || weir_spool_size(&one->later) <= MOST_ROUTINELY_SAVED_BYTES);
    weir_wire_put_signed(out, one->next && !holds ? one->offtake.last_row : one->last_sent);
    weir_wire_put_unsigned(out, one->identity);
    weir_wire_put_signed(out, one->rows_sent);
    weir_wire_put_signed(out, one->offtake.gauge->size);
    weir_wire_put_signed(out, one->offtake.gauge->position);
    if (!holds)
        return;
    weir_wire_put_batch(out, one->next);
    weir_text bytes;
    while (!weir_spool_is_read(&one->later) && weir_spool_read(&one->later, &bytes, NULL))
        weir_buffer_append(out, bytes.bytes, bytes.size);
    weir_spool_rewind(&one->later);
}

static bool is_safe(void *context, weir_text saved)
{
    const lane *one = context;
    weir_wire in = weir_bytes_open(saved);
    weir_time last_row = weir_wire_get_signed(&in);
    const weir_destination *face = &one->sink->consignees[one - one->sink->lanes].face;
    return last_row <= WEIR_MAX(one->sink->news.committed, face->expected);
}

static bool is_level(void *context)
{
    const plugin_sink *self = ((const lane *)context)->sink;
    return self->news.opened && sent_through(self) >= self->news.found;
}

static bool join(lane *one, weir_error *err)
{
    static const weir_member_type type = {.save = save, .is_safe = is_safe, .is_level = is_level};
    const weir_share_site *site = one->sink->site;
    const char *name = weir_offtake_name(&one->offtake, one->route.place);
    weir_wire in = weir_bytes_open(weir_checkpointer_join(site->checkpointer, name, &type, one));
    if (!in.bytes || site->skips_ahead)
        return true;
    one->last_sent = weir_wire_get_signed(&in);
    one->identity = weir_wire_get_unsigned(&in, UINT64_MAX);
    one->rows_sent = weir_wire_get_signed(&in);
    one->offtake.gauge->size = weir_wire_get_signed(&in);
    one->offtake.gauge->count = one->rows_sent - one->offtake.gauge->size;
    one->offtake.gauge->position = weir_wire_get_signed(&in);
    bool ok = true;
    while (ok && !in.fault && in.offset < in.size) {
        weir_batch *batch = weir_wire_get_batch(&in);
        ok = !batch || keep(one, batch, err);
        weir_batch_release(&batch);
    }
    return ok && weir_bytes_close(&in, "position of an output", err);
}

static bool add_lane(plugin_sink *self, weir_instance *instance, size_t drain,
                     const weir_route *route, weir_error *err)
{
    lane *one = &self->lanes[self->count];
    *one = (lane){
        .sink = self, .route = *route, .identity = weir_random(), .last_sent = WEIR_TIME_MIN};
    weir_offtake_init(&one->offtake, self->site, instance, drain);
    one->offtake.sheds &= !route->carries_changes;
    weir_consignee *consignee = &self->consignees[self->count++];
    weir_schema columns = one->offtake.port->schema;
    columns = (weir_schema){columns.fields + route->mirror, columns.count - route->mirror};
    const size_t *key = weir_route_key(self->site->arena, route, columns, err);
    if (!key || (self->site->checkpointer && !join(one, err)))
        return false;
    *consignee = (weir_consignee){
        &one->route.endpoint,
        one->offtake.port->schema,
        {.query = route->query,
         .identity =
             weir_arena_format(self->site->arena, "%s-%016" PRIx64, route->query, one->identity),
         .mirror = route->mirror,
         .key = key,
         .key_count = route->key.count,
         .key_is_unique = route->key_is_unique,
         .expected = one->last_sent},
    };
    return true;
}

static bool always_done(const weir_pump *pump)
{
    (void)pump;
    return true;
}

weir_pump *weir_plugin_sink_new(weir_share_site *site, weir_instance *instance, size_t drain,
                                weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    static const weir_pump_type served_by_another = {.done = always_done};
    size_t count;
    const weir_port *ports = weir_instance_drains(instance, &count);
    const weir_job *job = &site->group->job;
    plugin_sink *self = WEIR_NEW(site->arena, plugin_sink, 1);
    *self = (plugin_sink){.pump = {&type},
                          .site = site,
                          .lanes = WEIR_NEW(site->arena, lane, count),
                          .consignees = WEIR_NEW(site->arena, weir_consignee, count),
                          .news.committed = WEIR_TIME_MIN,
                          .last_sent = WEIR_TIME_MIN,
                          .sealed = WEIR_TIME_MIN,
                          .give_up_at = WEIR_TIME_MAX};
    size_t party = job->outputs[ports[drain].id].party;
    for (size_t d = 0; d < count; d++) {
        if (d != drain &&
            (!party || ports[d].kind != WEIR_PORT_OUTPUT || ports[d].id >= job->output_count ||
             job->outputs[ports[d].id].party != party))
            continue;
        if (d < drain) {
            self->pump.type = &served_by_another;
            break;
        }
        weir_route route;
        const char *uri = weir_group_output_uris(site->group, ports[d].id).items[ports[d].peer];
        if (!weir_route_find(site->arena, site->group, ports[d].id, uri, &route, err) ||
            !add_lane(self, instance, d, &route, err)) {
            destroy(&self->pump);
            return NULL;
        }
    }
    return &self->pump;
}
