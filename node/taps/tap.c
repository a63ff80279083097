/* What all taps share: the queue of events, the end, and the transactions that a format such as
 * Debezium's gives only as a tag on each record. */
#include "node/taps/tap.h"

#include <stdlib.h>

#include "core/time.h"
#include "node/taps/tap_kind.h"

enum { POSITION_VERSION = 1 };

/* Only the next record tells that a tagged transaction is whole. Failing that, silence does. */
#define QUIET_NS WEIR_SECOND

typedef struct {
    bool open;
    uint32_t partition;
    uint64_t id;
} tagged_transaction;

struct weir_tap {
    const weir_endpoint *endpoint;
    const weir_tap_kind *kind;
    void *state; /* NULL if it had ended before it was opened */
    weir_events events, run;
    char *name; /* of the last event */
    bool pumped, begun, ended;

    bool busy; /* it gave nothing, but is worth asking again at once */

    bool tagged;
    tagged_transaction transaction; /* its partition is the one that sends heartbeats too */
    bool has_partition;
    weir_time quiet_at; /* the steady time at which silence commits, or sends a heartbeat */
};

static bool is_tagged(const weir_endpoint *endpoint, const weir_input *input)
{
    return input->is_table && input->timing.mode != WEIR_TIMED_BY_COLUMN &&
           weir_reads_transactions(input, &endpoint->read);
}

bool weir_tap_is_needed(const weir_endpoint *endpoint, const weir_input *input)
{
    return endpoint->input_plugin || is_tagged(endpoint, input);
}

bool weir_tap_has_transactions(const weir_endpoint *endpoint, const weir_input *input)
{
    const weir_input_adapter *adapter = endpoint->input_plugin;
    return is_tagged(endpoint, input) ||
           (adapter && adapter->has_transactions && adapter->has_transactions(endpoint->settings));
}

/* What a position is good for. Within that, the adapter sees to it. */
static const char *source_of(const weir_endpoint *endpoint)
{
    if (strcmp(endpoint->uri.scheme, "plugin") == 0)
        return endpoint->name;
    return endpoint->follow ? "a followed file" : endpoint->uri.scheme;
}

/* Takes this file's part of a position, and leaves the kind's. */
static bool take_header(const weir_endpoint *endpoint, weir_text *position, bool *ended,
                        tagged_transaction *transaction, weir_error *err)
{
    weir_cursor from = weir_cursor_on(*position);
    if (weir_mark_take(&from) != POSITION_VERSION)
        return weir_fail(err, "%s: the place to go on from was stored by another version of weir",
                         endpoint->name);
    weir_text source = weir_mark_take_text(&from);
    if (!weir_text_equal(source, weir_text_of(source_of(endpoint)))) {
        weir_fail(err, "%s: this is not the input that was being read: that was %s", endpoint->name,
                  weir_quote(source).text);
        return weir_error_hint(err, WEIR_CHANGED_INPUT_HINT);
    }
    *ended = weir_mark_take(&from);
    transaction->open = weir_mark_take(&from);
    transaction->partition = (uint32_t)weir_mark_take(&from);
    transaction->id = weir_mark_take(&from);
    *position = weir_cursor_rest(from);
    return true;
}

static bool start(weir_tap *self, weir_tap_setup setup, weir_error *err)
{
    if (setup.position.size &&
        !take_header(self->endpoint, &setup.position, &self->ended, &self->transaction, err))
        return false;
    if (!self->ended)
        return (self->state = self->kind->open(&setup, err)) != NULL;
    weir_events_push(&self->events, (weir_tap_event){.kind = WEIR_TAP_END});
    self->pumped = self->begun = true;
    return true;
}

weir_tap *weir_tap_open(const weir_tap_setup *setup, weir_error *err)
{
    weir_tap *self = weir_alloc(sizeof *self);
    self->endpoint = setup->endpoint;
    self->kind = setup->endpoint->input_plugin ? &weir_tap_plugin : &weir_tap_file;
    self->tagged = is_tagged(setup->endpoint, setup->reader.input);
    self->quiet_at = WEIR_TIME_MAX;
    if (!start(self, *setup, err))
        weir_tap_destroy(&self);
    return self;
}

void weir_tap_destroy(weir_tap **self_p)
{
    weir_tap *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    if (self->state)
        self->kind->destroy(self->state);
    weir_events_free(&self->events);
    weir_events_free(&self->run);
    free(self->name);
    free(self);
}

static void tell(weir_tap *self, weir_tap_event_kind kind, weir_time time)
{
    weir_events_push(
        &self->events,
        (weir_tap_event){.kind = kind, .partition = self->transaction.partition, .time = time});
}

static void commit(weir_tap *self)
{
    if (self->transaction.open)
        tell(self, WEIR_TAP_COMMIT, 0);
    self->transaction.open = false;
}

static void enter(weir_tap *self, uint32_t partition, weir_transaction_tag tag)
{
    if (self->transaction.open && self->transaction.partition == partition &&
        self->transaction.id == tag.id)
        return;
    commit(self);
    self->transaction = (tagged_transaction){true, partition, tag.id};
    tell(self, WEIR_TAP_BEGIN, tag.time);
}

/* The rejects go with the first part. */
static void cut_by_tags(weir_tap *self, uint32_t partition, weir_records all)
{
    const weir_transaction_tag *tags = all.transactions;
    for (size_t from = 0, to = 0; from < all.batch->count; from = to) {
        while (to < all.batch->count && tags[to].id == tags[from].id)
            to++;
        enter(self, partition, tags[from]);
        weir_events_push_records(&self->events, partition,
                                 (weir_records){
                                     .batch = weir_batch_slice(all.batch, from, to - from),
                                     .lines = all.lines + from,
                                     .texts = all.texts + from,
                                     .rejects = all.rejects,
                                     .reject_count = from ? 0 : all.reject_count,
                                 });
    }
    weir_batch_release(&all.batch);
}

static void take_run(weir_tap *self)
{
    for (weir_tap_event event; weir_events_pop(&self->run, &event); free((char *)event.name)) {
        bool leaves =
            event.kind == WEIR_TAP_LEAVE && event.partition == self->transaction.partition;
        if (leaves || event.kind == WEIR_TAP_END)
            commit(self);
        self->has_partition &= !leaves;
        if (event.kind == WEIR_TAP_JOIN && !self->has_partition) {
            self->has_partition = true;
            if (!self->transaction.open)
                self->transaction.partition = event.partition;
        }
        self->ended |= event.kind == WEIR_TAP_END;
        if (self->tagged && event.records.transactions && event.records.batch->count) {
            cut_by_tags(self, event.partition, event.records);
            self->has_partition = true;
        } else {
            weir_events_push(&self->events, event);
        }
    }
}

static void hear_silence(weir_tap *self)
{
    weir_buffer absent = {0};
    if (self->has_partition && !weir_tap_waiting_for(self, &absent)) {
        commit(self);
        tell(self, WEIR_TAP_HEARTBEAT, weir_wall_time() - QUIET_NS);
    }
    weir_buffer_free(&absent);
    self->quiet_at = weir_steady_time() + QUIET_NS;
}

static bool refill(weir_tap *self, weir_error *err)
{
    /* A file that is read again up to its mark moves for a long time and gives nothing. */
    enum { MOST_EMPTY_RUNS = 16 };
    bool moved = true;
    for (int i = 0; moved && i < MOST_EMPTY_RUNS && weir_events_are_empty(&self->events); i++) {
        moved = false;
        if (!self->kind->pump(self->state, &self->run, &moved, err))
            return false;
        self->begun |= self->pumped;
        self->pumped |= moved;
        take_run(self);
    }
    self->busy = moved;
    if (self->tagged && moved)
        self->quiet_at = weir_steady_time() + QUIET_NS;
    else if (self->tagged && weir_steady_time() >= self->quiet_at)
        hear_silence(self);
    return true;
}

bool weir_tap_next(weir_tap *self, weir_tap_event *out, bool *any, weir_error *err)
{
    *any = false;
    if (weir_events_are_empty(&self->events) && !self->ended && !refill(self, err))
        return false;
    *any = weir_events_pop(&self->events, out);
    if (*any) {
        free(self->name);
        self->name = (char *)out->name;
    }
    return true;
}

bool weir_tap_has_begun(const weir_tap *self)
{
    return self->begun || (self->pumped && weir_events_are_empty(&self->events));
}

int weir_tap_descriptor(const weir_tap *self)
{
    return self->ended ? -1 : self->kind->descriptor(self->state);
}

weir_time weir_tap_deadline(const weir_tap *self)
{
    if (self->ended)
        return WEIR_TIME_MAX;
    return self->busy ? weir_steady_time() : self->quiet_at;
}

bool weir_tap_waiting_for(const weir_tap *self, weir_buffer *out)
{
    return !self->ended && self->kind->waiting_for && self->kind->waiting_for(self->state, out);
}

bool weir_tap_has_position(const weir_tap *self)
{
    return weir_events_are_empty(&self->events);
}

void weir_tap_position(const weir_tap *self, weir_buffer *out)
{
    weir_mark_put(out, POSITION_VERSION);
    weir_mark_put_text(out, weir_text_of(source_of(self->endpoint)));
    weir_mark_put(out, self->ended);
    weir_mark_put(out, self->transaction.open);
    weir_mark_put(out, self->transaction.partition);
    weir_mark_put(out, self->transaction.id);
    if (self->state)
        self->kind->position(self->state, out);
}

void weir_tap_release(weir_tap *self, weir_text position)
{
    if (self->state && self->kind->release &&
        take_header(self->endpoint, &position, &(bool){0}, &(tagged_transaction){0},
                    &(weir_error){0}))
        self->kind->release(self->state, position);
}
