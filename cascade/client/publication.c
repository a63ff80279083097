#include "cascade/client/publication.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cascade/deed.h"
#include "cascade/names.h"
#include "cascade/store/store.h"
#include "core/system.h"

struct weir_publication {
    weir_tether tether;
    uint64_t id;
    weir_schema schema;
    int64_t durable; /* the number of the deed before those that are kept */
    int64_t durable_records;
    int64_t furthest_sent; /* on any connection */
    weir_frame *kept;
    size_t count, capacity, sent;
    uint64_t credit_bytes, sent_bytes;
    weir_tally added;
    /* If it has a name. */
    const char *name;
    bool claiming;
    weir_tally earlier; /* what the name had published when it was claimed */
};

static void send_due(weir_publication *self)
{
    while (self->tether.greeted && self->sent < self->count &&
           self->sent_bytes < self->credit_bytes) {
        const weir_frame *deed = &self->kept[self->sent++];
        self->sent_bytes += weir_frame_cost(deed->deed.batch);
        self->furthest_sent = WEIR_MAX(self->furthest_sent, deed->deed.number);
        weir_channel_send(self->tether.channel, deed);
    }
}

static void forget(weir_publication *self, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const weir_batch *batch = self->kept[i].deed.batch;
        self->sent_bytes -= i < self->sent ? weir_frame_cost(batch) : 0;
        self->durable_records += batch ? (int64_t)batch->count : 0;
        weir_frame_release(&self->kept[i]);
    }
    self->sent -= WEIR_MIN(self->sent, count);
    self->count -= count;
    self->durable += (int64_t)count;
    memmove(self->kept, self->kept + count, self->count * sizeof *self->kept);
}

static void connected(weir_tether *tether)
{
    weir_publication *self = (weir_publication *)tether;
    char sent[32];
    snprintf(sent, sizeof sent, WEIR_STORE_SENT "%" PRId64, self->furthest_sent);
    weir_greeting own = {WEIR_ROLE_PUBLISH,
                         .stream = tether->found.stream,
                         .epoch = self->id,
                         .incarnation = tether->found.incarnation,
                         .text = self->name ? NULL : sent,
                         .name = self->name};
    if (self->claiming)
        own.text = WEIR_NAME_CLAIM;
    /* With nothing in doubt, it can carry on even if the store has forgotten it. */
    own.after = self->furthest_sent == self->durable ? self->durable : 0;
    self->sent = self->sent_bytes = 0;
    weir_channel_send(tether->channel, &(weir_frame){WEIR_FRAME_GREETING, .greeting = own});
}

static bool received(weir_tether *tether, const weir_frame *frame, weir_error *err)
{
    weir_publication *self = (weir_publication *)tether;
    if (frame->kind == WEIR_FRAME_GREETING) {
        if (!self->schema.fields)
            self->schema = weir_greeting_copy(tether->arena, &frame->greeting).schema;
        self->credit_bytes = frame->greeting.credit_bytes;
    } else if (frame->kind == WEIR_FRAME_DEED && self->claiming && tether->greeted) {
        self->claiming = false;
        self->durable = self->furthest_sent = frame->deed.number;
        self->earlier = frame->deed.tally;
    } else if (frame->kind != WEIR_FRAME_CREDIT || !tether->greeted ||
               frame->credit.acknowledged > self->durable + (int64_t)self->count) {
        return weir_fail(err, "the store of \"%s\" broke the protocol", tether->found.stream);
    } else if (frame->credit.acknowledged > self->durable) {
        forget(self, (size_t)(frame->credit.acknowledged - self->durable));
    }
    send_due(self);
    return true;
}

static void keep(weir_publication *self, weir_deed kind, weir_time time, weir_batch *batch)
{
    if (self->count == self->capacity) {
        self->capacity = 2 * self->capacity + 8;
        self->kept = weir_realloc(self->kept, self->capacity * sizeof *self->kept);
    }
    int64_t number = self->durable + (int64_t)self->count + 1;
    weir_frame *frame = &self->kept[self->count++];
    *frame = (weir_frame){WEIR_FRAME_DEED, .deed = {kind, number, time, batch}};
    if (self->name) {
        frame->deed.owner = self->id;
        frame->deed.tally = weir_publication_to_repeat(self) ? self->earlier : self->added;
    }
}

weir_publication *weir_publication_new(weir_client *client, const char *stream, const char *name)
{
    static const weir_tether_type type = {WEIR_ROLE_PUBLISH, connected, received};
    weir_publication *self = weir_alloc(sizeof *self);
    self->id = (weir_random() & WEIR_MOST_PUBLISHER_ID) | 1;
    weir_tether_start(&self->tether, &type, client, stream);
    self->claiming = name != NULL;
    if (name)
        self->name = weir_arena_format(self->tether.arena, "%s", name);
    else
        keep(self, WEIR_DEED_JOIN, 0, NULL);
    return self;
}

void weir_publication_destroy(weir_publication **self_p)
{
    weir_publication *self = *self_p;
    if (!self)
        return;
    weir_tether_stop(&self->tether);
    for (size_t i = 0; i < self->count; i++)
        weir_frame_release(&self->kept[i]);
    free(self->kept);
    free(self);
    *self_p = NULL;
}

const weir_tether *weir_publication_tether(const weir_publication *self)
{
    return &self->tether;
}

bool weir_publication_settled(const weir_publication *self)
{
    return self->count == 0 && !self->claiming;
}

const weir_schema *weir_publication_schema(const weir_publication *self)
{
    return &self->schema;
}

const char *weir_publication_declaration(const weir_publication *self)
{
    return self->tether.found.text;
}

int64_t weir_publication_durable_records(const weir_publication *self)
{
    return self->durable_records +
           (weir_publication_to_repeat(self) ? 0 : (int64_t)self->earlier.count);
}

weir_tally weir_publication_tally(const weir_publication *self)
{
    return self->added;
}

uint64_t weir_publication_to_repeat(const weir_publication *self)
{
    return self->earlier.count - WEIR_MIN(self->added.count, self->earlier.count);
}

static bool cannot_resume(const weir_publication *self, weir_error *err)
{
    weir_error_prefix(err, "publisher \"%s\" of \"%s\" cannot resume", self->name,
                      self->tether.found.stream);
    return weir_error_hint(err,
                           "its input may only grow at the end; give other input another name");
}

bool weir_publication_check_repeated(const weir_publication *self, weir_error *err)
{
    if (weir_publication_to_repeat(self) == 0)
        return true;
    weir_fail(err,
              "it has published %" PRIu64 " records before, and has now been given only %" PRIu64,
              self->earlier.count, self->added.count);
    return cannot_resume(self, err);
}

/* Moves on over tuples that are repeated. They can be checked only once all have been. */
static bool repeat(weir_publication *self, weir_tally tally, weir_error *err)
{
    if (tally.count == self->earlier.count && tally.checksum != self->earlier.checksum) {
        weir_fail(err, "its first %" PRIu64 " records differ from those that it published before",
                  tally.count);
        return cannot_resume(self, err);
    }
    self->added = tally;
    return true;
}

bool weir_publication_skip(weir_publication *self, weir_tally earlier, weir_error *err)
{
    if (earlier.count <= self->earlier.count)
        return repeat(self, earlier, err);
    weir_fail(err,
              "publisher \"%s\" of \"%s\" cannot resume after %" PRIu64
              " records, since the stream has only %" PRIu64 " from it",
              self->name, self->tether.found.stream, earlier.count, self->earlier.count);
    return weir_error_hint(
        err, "save a sequence only after a commit, and drop it if the group is reset");
}

bool weir_publication_has_room(const weir_publication *self)
{
    return self->tether.greeted && self->sent == self->count &&
           self->sent_bytes < self->credit_bytes;
}

bool weir_publication_add_records(weir_publication *self, weir_batch *batch, weir_error *err)
{
    size_t before = self->count,
           repeated = WEIR_MIN(weir_publication_to_repeat(self), batch->count);
    weir_tally added_before = self->added;
    if (repeated && !repeat(self, weir_deed_tally(self->added, batch, 0, repeated), err))
        return false;
    for (size_t from = repeated, count; from < batch->count; from += count) {
        if (!weir_frame_measure(batch, from, &count, err)) {
            while (self->count > before)
                weir_frame_release(&self->kept[--self->count]);
            self->added = added_before;
            return false;
        }
        weir_batch *piece = weir_batch_slice(batch, from, count);
        piece->times = WEIR_NEW(piece->arena, weir_time, count);
        self->added = self->name ? weir_deed_tally(self->added, piece, 0, count)
                                 : (weir_tally){self->added.count + count, 0};
        keep(self, WEIR_DEED_RECORDS, 0, piece);
    }
    send_due(self);
    return true;
}

void weir_publication_add(weir_publication *self, weir_deed kind, weir_time time)
{
    if (kind == WEIR_DEED_HEARTBEAT && weir_publication_to_repeat(self))
        return; /* it went before the tuples that are still to be repeated */
    keep(self, kind, time, NULL);
    send_due(self);
}
