#include "node/worker/sinks/courier.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coordination/thread.h"
#include "core/log.h"
#include "core/time_text.h"
#include "node/adapters/call.h"
#include "node/checkpoint/bytes.h"
#include "node/worker/sinks/consignment.h"
#include "node/worker/sinks/spool.h"

/* All that gathers during one commit shares the next, so the mailbox also bounds a transaction. */
enum { MAILBOX_BYTES = 4 << 20, MOST_HELD_REFUSAL_BYTES = 8 << 20, TENDING_MS = 1000 };

/* A parcel starts with one of these, or with FIRST_CONSIGNEE plus the number of one. */
enum { SEAL, END, FIRST_CONSIGNEE };

typedef struct {
    int64_t rows, dropped;
} tally;

/* What the two threads share, under the lock. */
typedef struct {
    pthread_mutex_t lock;
    weir_buffer parcels;
    weir_time last_seal;
    weir_courier_news news;
    tally *tallies;
    weir_buffer refusals;
    bool failed;
    weir_error failure;
} mailbox;

typedef struct {
    weir_consignment consignment;
    weir_time last_row; /* since the last commit, or WEIR_TIME_MIN */
    weir_time given_up; /* under at-most-once: what may have gone is not sent again */
    size_t gone;        /* rows still to pass over, since the plug-in has sent them */
    int64_t rows, dropped, refused;
} account;

struct weir_courier {
    weir_drain drain; /* first, so that the plug-in's pointer is to the courier */
    weir_arena *arena;
    const weir_output_adapter *plugin;
    weir_call *call;
    pthread_t thread;
    bool started;
    int owner_bell, own_bell;
    mailbox shared;
    atomic_bool has_news; /* spares the owner a system call in each round */

    /* The owner's. */
    weir_buffer packing, heard;

    /* The thread's. */
    account *accounts;
    weir_buffer fetched;
    weir_spool kept;
    weir_time last_seal; /* of those in `kept` */
    bool resends;
    bool uncommitted; /* something has been written since the last commit */
    /* A transaction that fails is repeated, so its refusals are told only once it has committed. */
    weir_buffer refusals;
    weir_time committing;
};

static mailbox *lock(weir_courier *self)
{
    pthread_mutex_lock(&self->shared.lock);
    return &self->shared;
}

static void unlock(weir_courier *self)
{
    pthread_mutex_unlock(&self->shared.lock);
}

static void unlock_with_news(weir_courier *self)
{
    if (!atomic_exchange(&self->has_news, true))
        weir_bell_ring(self->owner_bell);
    unlock(self);
}

static void swap(weir_buffer *a, weir_buffer *b)
{
    weir_buffer was_a = *a;
    *a = *b;
    *b = was_a;
}

static bool fail_with(weir_courier *self, const weir_error *err)
{
    return self->call->face.fail(&self->call->face, "%s", err->message);
}

static void tell_refusals(weir_courier *self)
{
    if (self->refusals.size == 0)
        return;
    weir_buffer_append(&lock(self)->refusals, self->refusals.bytes, self->refusals.size);
    unlock_with_news(self);
    self->refusals.size = 0;
}

static void reject(weir_drain *drain, size_t destination, const char *reason, weir_string record)
{
    weir_courier *self = (weir_courier *)drain;
    WEIR_ASSERT(destination < drain->count);
    self->accounts[destination].refused++;
    weir_wire_put_unsigned(&self->refusals, destination);
    weir_bytes_put(&self->refusals, (weir_text){reason, strlen(reason) + 1});
    weir_bytes_put(&self->refusals, (weir_text){record.size ? record.bytes : "", record.size});
    if (self->refusals.size > MOST_HELD_REFUSAL_BYTES)
        tell_refusals(self);
}

static bool write_rows(weir_courier *self, size_t to, weir_wire *in)
{
    account *own = &self->accounts[to];
    weir_batch *batch = weir_wire_get_batch(in);
    WEIR_ASSERT(batch);
    size_t had = weir_batch_after(batch, 0, self->drain.destinations[to].through);
    size_t gone = WEIR_MIN(own->gone, batch->count - had);
    own->gone -= gone;
    had += gone;
    size_t from = weir_batch_after(batch, had, own->given_up);
    own->rows += (int64_t)(batch->count - (from - had));
    own->dropped += (int64_t)(from - had);
    own->last_row = batch->times[batch->count - 1];
    bool ok = true;
    if (from < batch->count) {
        weir_batch *rest = weir_batch_slice(batch, from, batch->count - from);
        weir_output_rows rows = weir_consignment_show(&own->consignment, rest);
        self->uncommitted = true;
        ok = self->plugin->write(&self->call->face, &self->drain, to, &rows);
        weir_batch_release(&rest);
    }
    weir_batch_release(&batch);
    return ok;
}

static bool commit(weir_courier *self, weir_time through)
{
    self->committing = through;
    if (self->uncommitted && !self->plugin->commit(&self->call->face, &self->drain, through))
        return false;
    self->uncommitted = false;
    weir_call_succeeded(self->call);
    tell_refusals(self);
    mailbox *shared = lock(self);
    for (size_t i = 0; i < self->drain.count; i++) {
        account *own = &self->accounts[i];
        weir_destination *face = &self->drain.destinations[i];
        if (own->last_row > own->given_up)
            face->expected = WEIR_MAX(face->expected, own->last_row);
        shared->tallies[i].rows += WEIR_MAX(own->rows - own->refused, 0);
        shared->tallies[i].dropped += own->dropped;
        own->rows = own->dropped = own->refused = 0;
        face->sent = own->gone;
    }
    shared->news.committed = through;
    shared->news.trouble[0] = '\0';
    unlock_with_news(self);
    weir_error err;
    return weir_spool_forget(&self->kept, &err) || fail_with(self, &err);
}

static bool fetch(weir_courier *self)
{
    weir_adapter_call *call = &self->call->face;
    weir_wait_result result =
        call->wait(call, self->own_bell, POLLIN, self->plugin->tend ? TENDING_MS : -1);
    if (result == WEIR_WAIT_TIMED_OUT)
        return self->uncommitted || !self->plugin->tend || self->plugin->tend(call, &self->drain);
    if (result == WEIR_WAIT_INTERRUPTED)
        return false;
    mailbox *shared = lock(self);
    weir_bell_silence(self->own_bell);
    self->fetched.size = 0;
    swap(&self->fetched, &shared->parcels);
    self->last_seal = shared->last_seal;
    unlock_with_news(self);
    weir_error err;
    for (weir_wire in = weir_bytes_open(weir_bytes_of(&self->fetched)); in.offset < in.size;)
        if (!weir_spool_push(&self->kept, weir_bytes_get(&in), &err))
            return fail_with(self, &err);
    return true;
}

static bool deliver_next(weir_courier *self)
{
    weir_text parcel;
    weir_error err;
    if (!weir_spool_read(&self->kept, &parcel, &err))
        return fail_with(self, &err);
    weir_wire in = weir_bytes_open(parcel);
    size_t kind = weir_wire_get_unsigned(&in, UINT32_MAX);
    if (kind >= FIRST_CONSIGNEE)
        return write_rows(self, kind - FIRST_CONSIGNEE, &in);
    self->drain.ended = kind == END;
    return kind == END || weir_wire_get_signed(&in) < self->last_seal ||
           commit(self, self->last_seal);
}

static bool check_nothing_lost(weir_courier *self, const weir_destination *face)
{
    weir_adapter_call *call = &self->call->face;
    if (face->through >= face->expected)
        return true;
    call->fail(call, "it had the rows of \"%s\" through %s, and has lost some", face->query,
               weir_time_name(face->expected).text);
    return call->hint(call, "bring it back as it was; or start from nothing, with \"weir deploy "
                            "--reset GROUP\" or a new --state");
}

static bool open_destinations(weir_courier *self)
{
    for (size_t i = 0; i < self->drain.count; i++) {
        weir_destination *face = &self->drain.destinations[i];
        face->through = face->expected;
        face->state = NULL;
        if (self->accounts[i].consignment.writer)
            weir_writer_go_on(self->accounts[i].consignment.writer, 0);
    }
    if (!self->plugin->open(&self->call->face, &self->drain))
        return false;
    weir_time found = WEIR_TIME_MIN;
    for (size_t i = 0; i < self->drain.count; i++) {
        if (!check_nothing_lost(self, &self->drain.destinations[i]))
            return false;
        found = WEIR_MAX(found, self->drain.destinations[i].through);
    }
    /* A commit may have been made although its answer was lost. */
    bool made = self->uncommitted && found >= self->committing;
    for (size_t i = 0; i < self->drain.count; i++) {
        self->accounts[i].gone = self->drain.destinations[i].sent;
        made |= self->accounts[i].gone > 0;
    }
    if (made)
        tell_refusals(self);
    self->refusals.size = 0;
    for (account *own = self->accounts; own < self->accounts + self->drain.count; own++) {
        if (self->uncommitted && !self->resends)
            own->given_up = WEIR_MAX(own->given_up, own->last_row);
        own->refused = made ? own->refused : 0;
        own->rows = own->dropped = 0;
    }
    self->uncommitted = false;
    self->committing = WEIR_TIME_MAX;
    weir_spool_rewind(&self->kept);
    mailbox *shared = lock(self);
    shared->news.opened = true;
    shared->news.found = found;
    if (weir_spool_is_read(&self->kept))
        shared->news.trouble[0] = '\0';
    unlock_with_news(self);
    return true;
}

static bool connect_and_deliver(weir_courier *self)
{
    if (!weir_call_prepare(self->call))
        return false;
    bool ok = open_destinations(self);
    while (ok && !self->drain.ended)
        ok = weir_spool_is_read(&self->kept)
                 ? fetch(self)
                 : !weir_call_is_interrupted(self->call) && deliver_next(self);
    self->plugin->close(&self->call->face, &self->drain);
    return ok;
}

static bool wait_to_retry(weir_courier *self)
{
    if (!weir_call_may_pass(self->call) || weir_call_is_interrupted(self->call))
        return false;
    const char *why = self->call->error.message;
    weir_courier_news *news = &lock(self)->news;
    bool is_new = strcmp(news->trouble, why) != 0;
    snprintf(news->trouble, sizeof news->trouble, "%s", why);
    unlock_with_news(self);
    if (is_new)
        weir_log(WEIR_LOG_WARNING, "%s: %s; trying again", self->call->face.name, why);
    return weir_call_back_off(self->call);
}

static void *run(void *context)
{
    weir_courier *self = context;
    bool ok;
    do
        ok = connect_and_deliver(self);
    while (!ok && wait_to_retry(self));
    mailbox *shared = lock(self);
    shared->news.ended = ok;
    shared->failed = !ok;
    shared->failure = self->call->error;
    unlock_with_news(self);
    return NULL;
}

static bool set_up(weir_courier *self, const weir_courier_setup *setup, weir_error *err)
{
    for (size_t i = 0; i < setup->count; i++) {
        weir_destination *face = &self->drain.destinations[i];
        *face = setup->consignees[i].face;
        self->accounts[i].last_row = self->accounts[i].given_up = WEIR_TIME_MIN;
        if (!weir_consignment_init(&self->accounts[i].consignment, self->arena,
                                   &setup->consignees[i], face, err))
            return false;
    }
    self->call = weir_call_new(setup->consignees[0].endpoint, err);
    return self->call != NULL;
}

weir_courier *weir_courier_new(const weir_courier_setup *setup, weir_error *err)
{
    const weir_endpoint *endpoint = setup->consignees[0].endpoint;
    weir_arena *arena = weir_arena_new();
    weir_courier *self = weir_alloc(sizeof *self);
    *self = (weir_courier){
        .drain = {WEIR_NEW(arena, weir_destination, setup->count), setup->count, setup->epoch,
                  setup->delivery, setup->resumable, reject, false, setup->plugin_folder},
        .arena = arena,
        .plugin = endpoint->output_plugin,
        .owner_bell = weir_bell_new(),
        .own_bell = weir_bell_new(),
        .shared = {.lock = PTHREAD_MUTEX_INITIALIZER,
                   .news = {.committed = WEIR_TIME_MIN},
                   .tallies = WEIR_NEW(arena, tally, setup->count)},
        .accounts = WEIR_NEW(arena, account, setup->count),
        .resends = setup->delivery != WEIR_GUARANTEE_AT_MOST_ONCE ||
                   weir_endpoint_guarantee(endpoint) == WEIR_GUARANTEE_EXACTLY_ONCE,
        .committing = WEIR_TIME_MAX,
    };
    self->started = set_up(self, setup, err);
    if (self->started)
        self->thread = weir_thread_start(run, self);
    else
        weir_courier_destroy(&self);
    return self;
}

void weir_courier_destroy(weir_courier **self_p)
{
    weir_courier *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    if (self->started) {
        weir_call_interrupt(self->call);
        pthread_join(self->thread, NULL);
    }
    for (size_t i = 0; i < self->drain.count; i++)
        weir_consignment_destroy(&self->accounts[i].consignment);
    weir_buffer *buffers[] = {&self->shared.parcels, &self->shared.refusals, &self->packing,
                              &self->heard,          &self->fetched,         &self->refusals};
    for (size_t i = 0; i < WEIR_LENGTH(buffers); i++)
        weir_buffer_free(buffers[i]);
    weir_spool_free(&self->kept);
    weir_call_destroy(&self->call);
    close(self->owner_bell);
    close(self->own_bell);
    weir_arena_destroy(&self->arena);
    free(self);
}

bool weir_courier_has_room(weir_courier *self)
{
    bool room = lock(self)->parcels.size < MAILBOX_BYTES;
    unlock(self);
    return room;
}

/* Posts what has been packed. */
static void post(weir_courier *self, weir_time seal)
{
    mailbox *shared = lock(self);
    if (shared->parcels.size == 0)
        weir_bell_ring(self->own_bell);
    weir_bytes_put(&shared->parcels, weir_bytes_of(&self->packing));
    if (seal != WEIR_TIME_MIN)
        shared->last_seal = seal;
    unlock(self);
    self->packing.size = 0;
}

void weir_courier_send(weir_courier *self, size_t consignee, const weir_batch *batch)
{
    weir_wire_put_unsigned(&self->packing, FIRST_CONSIGNEE + consignee);
    weir_wire_put_batch(&self->packing, batch);
    post(self, WEIR_TIME_MIN);
}

void weir_courier_seal(weir_courier *self, weir_time through)
{
    weir_wire_put_unsigned(&self->packing, SEAL);
    weir_wire_put_signed(&self->packing, through);
    post(self, through);
}

void weir_courier_end(weir_courier *self)
{
    weir_wire_put_unsigned(&self->packing, END);
    post(self, WEIR_TIME_MIN);
}

int weir_courier_descriptor(const weir_courier *self)
{
    return self->owner_bell;
}

bool weir_courier_listen(weir_courier *self, const weir_courier_listener *listener,
                         weir_courier_news *news, bool *any, weir_error *err)
{
    if (!atomic_load(&self->has_news))
        return true;
    *any = true;
    mailbox *shared = lock(self);
    atomic_store(&self->has_news, false);
    weir_bell_silence(self->owner_bell);
    *news = shared->news;
    for (size_t i = 0; i < self->drain.count; i++) {
        listener->written(listener->context, i, shared->tallies[i].rows,
                          shared->tallies[i].dropped);
        shared->tallies[i] = (tally){0};
    }
    self->heard.size = 0;
    swap(&self->heard, &shared->refusals);
    bool failed = shared->failed;
    unlock(self);
    for (weir_wire in = weir_bytes_open(weir_bytes_of(&self->heard)); in.offset < in.size;) {
        size_t consignee = weir_wire_get_unsigned(&in, UINT32_MAX);
        const char *reason = weir_bytes_get(&in).bytes;
        listener->refused(listener->context, consignee, reason, weir_bytes_get(&in));
    }
    if (failed)
        *err = shared->failure;
    return !failed || weir_error_prefix(err, "%s", self->call->face.name);
}
