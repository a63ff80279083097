/* node/taps/tap_plugin.c: a tap on an input adapter of weir.h. The adapter runs on a thread of
 * its own, where its records are decoded too, and runs of events cross over in a bounded queue. */
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "coordination/thread.h"
#include "core/log.h"
#include "node/adapters/call.h"
#include "node/taps/feed.h"
#include "node/taps/tap_kind.h"

enum { MOST_QUEUED_BYTES = 4 << 20 };

typedef struct run {
    STAILQ_ENTRY(run) next;
    weir_events events;
    size_t bytes, position_size;
    char position[];
} run;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed; /* for the adapter's thread */
    int ready;              /* for the tap's: readable when there may be news */
    STAILQ_HEAD(, run) runs;
    size_t bytes;
    weir_buffer released;
    weir_error error;
    enum { CONNECTING, CONNECTED, RETRYING, FAILED } health;
    bool stopping;
} mailbox;

typedef struct {
    const weir_endpoint *endpoint;
    mailbox *shared;
    pthread_t thread;
    weir_buffer position; /* the tap's thread's */

    /* The adapter's thread's. */
    weir_call *call;
    weir_feed_host *feed;
    weir_buffer releasing;
    weir_error logged;
} plugin_tap;

/* ---- The adapter's thread -------------------------------------------------------------------- */

static void publish(void *context, weir_events *events, weir_text position)
{
    mailbox *box = ((plugin_tap *)context)->shared;
    run *made = weir_alloc(sizeof *made + position.size);
    made->events = *events;
    made->bytes = sizeof *made + events->bytes + position.size;
    made->position_size = position.size;
    memcpy(made->position, position.bytes, position.size);
    *events = (weir_events){0};

    pthread_mutex_lock(&box->lock);
    while (box->bytes > MOST_QUEUED_BYTES && !box->stopping)
        pthread_cond_wait(&box->changed, &box->lock);
    bool first = STAILQ_EMPTY(&box->runs);
    STAILQ_INSERT_TAIL(&box->runs, made, next);
    box->bytes += made->bytes;
    box->health = CONNECTED;
    pthread_mutex_unlock(&box->lock);
    if (first)
        weir_bell_ring(box->ready);
}

static void report(plugin_tap *self, const weir_error *error, bool fatal)
{
    mailbox *box = self->shared;
    pthread_mutex_lock(&box->lock);
    box->error = *error;
    box->health = fatal ? FAILED : RETRYING;
    pthread_mutex_unlock(&box->lock);
    weir_bell_ring(box->ready);
    if (!fatal && strcmp(self->logged.message, error->message) != 0)
        weir_log(WEIR_LOG_WARNING, "%s: %s; trying again", self->endpoint->name, error->message);
    self->logged = *error;
}

/* Once the input has ended, it waits for a position or for the stop. */
static bool pass_release(plugin_tap *self, bool wait)
{
    mailbox *box = self->shared;
    pthread_mutex_lock(&box->lock);
    while (wait && !box->released.size && !box->stopping)
        pthread_cond_wait(&box->changed, &box->lock);
    weir_buffer taken = box->released;
    box->released = self->releasing;
    box->released.size = 0;
    self->releasing = taken;
    pthread_mutex_unlock(&box->lock);

    const weir_input_adapter *adapter = self->endpoint->input_plugin;
    weir_text mark = weir_feed_mark_in(weir_buffer_text(&taken));
    return !mark.size || !adapter->release ||
           adapter->release(&self->call->face, (weir_string){mark.bytes, mark.size});
}

/* Returns when the adapter has failed or been interrupted, or false if its feed has failed. */
static bool read_on(plugin_tap *self, weir_error *err)
{
    const weir_input_adapter *adapter = self->endpoint->input_plugin;
    weir_feed *feed = weir_feed_host_face(self->feed);
    if (!adapter->open(&self->call->face, feed))
        return true;
    if (!weir_feed_host_after_open(self->feed, err))
        return false;
    for (;;) {
        bool ended = weir_feed_host_has_ended(self->feed);
        bool last = weir_call_is_interrupted(self->call);
        if (!pass_release(self, ended) || last)
            return true;
        if (ended || weir_call_is_interrupted(self->call))
            continue;
        if (!adapter->read(&self->call->face, feed)) {
            if (weir_call_is_interrupted(self->call) && self->call->failure == WEIR_CALL_SOUND)
                continue;
            return true;
        }
        if (!weir_feed_host_after_read(self->feed, err))
            return false;
        weir_call_succeeded(self->call);
        self->logged.message[0] = '\0';
    }
}

/* Opens the adapter once. Returns true if it is worth opening again. */
static bool attempt(plugin_tap *self)
{
    weir_call *call = self->call;
    weir_error err;
    bool sound = weir_feed_host_before_open(self->feed, &err), finished = false;
    if (sound && weir_call_prepare(call)) {
        sound = read_on(self, &err);
        finished = weir_feed_host_has_ended(self->feed) && call->failure != WEIR_CALL_FATAL;
        self->endpoint->input_plugin->close(&call->face);
    }
    if (weir_call_is_interrupted(call))
        return false;
    if (sound && finished && weir_feed_host_after_read(self->feed, &err))
        return false;
    sound = sound && weir_feed_host_after_failure(self->feed, &err);
    bool passing = sound && weir_call_may_pass(call);
    if (sound)
        err = call->error;
    if (sound && !passing)
        weir_error_prefix(&err, "%s", self->endpoint->name);
    report(self, &err, !passing);
    return passing;
}

static void *work(void *state)
{
    plugin_tap *self = state;
    while (attempt(self) && weir_call_back_off(self->call))
        continue;
    return NULL;
}

/* ---- The tap's thread ------------------------------------------------------------------------ */

static void destroy(void *state)
{
    plugin_tap *self = state;
    mailbox *box = self->shared;
    if (self->call) {
        weir_call_interrupt(self->call);
        pthread_mutex_lock(&box->lock);
        box->stopping = true;
        pthread_cond_signal(&box->changed);
        pthread_mutex_unlock(&box->lock);
        pthread_join(self->thread, NULL);
    }
    for (run *first; (first = STAILQ_FIRST(&box->runs));) {
        STAILQ_REMOVE_HEAD(&box->runs, next);
        weir_events_free(&first->events);
        free(first);
    }
    close(box->ready);
    pthread_cond_destroy(&box->changed);
    pthread_mutex_destroy(&box->lock);
    weir_buffer_free(&box->released);
    free(box);
    weir_feed_host_destroy(&self->feed);
    weir_call_destroy(&self->call);
    weir_buffer_free(&self->releasing);
    weir_buffer_free(&self->position);
    free(self);
}

static void *open_tap(const weir_tap_setup *setup, weir_error *err)
{
    plugin_tap *self = weir_alloc(sizeof *self);
    mailbox *box = self->shared = weir_alloc(sizeof *box);
    pthread_mutex_init(&box->lock, NULL);
    pthread_cond_init(&box->changed, NULL);
    STAILQ_INIT(&box->runs);
    box->ready = weir_bell_new();
    self->endpoint = setup->endpoint;
    weir_buffer_append(&self->position, setup->position.bytes, setup->position.size);
    self->feed = weir_feed_host_new(setup, publish, self);
    self->call = weir_call_new(setup->endpoint, err);
    if (!self->call) {
        destroy(self);
        return NULL;
    }
    self->thread = weir_thread_start(work, self);
    return self;
}

static bool pump(void *state, weir_events *out, bool *moved, weir_error *err)
{
    plugin_tap *self = state;
    mailbox *box = self->shared;
    pthread_mutex_lock(&box->lock);
    run *first = STAILQ_FIRST(&box->runs);
    bool failed = !first && box->health == FAILED;
    if (failed)
        *err = box->error;
    if (first) {
        STAILQ_REMOVE_HEAD(&box->runs, next);
        box->bytes -= first->bytes;
        /* Waking it for every small run would cost more than the run. */
        if (box->bytes <= MOST_QUEUED_BYTES / 2)
            pthread_cond_signal(&box->changed);
    } else {
        weir_bell_silence(box->ready);
    }
    pthread_mutex_unlock(&box->lock);
    if (!first)
        return !failed;
    weir_events_free(out);
    *out = first->events;
    self->position.size = 0;
    weir_buffer_append(&self->position, first->position, first->position_size);
    free(first);
    *moved = true;
    return true;
}

static int descriptor(const void *state)
{
    return ((const plugin_tap *)state)->shared->ready;
}

static void position(const void *state, weir_buffer *out)
{
    const plugin_tap *self = state;
    weir_buffer_append(out, self->position.bytes, self->position.size);
}

static bool waiting_for(const void *state, weir_buffer *out)
{
    const plugin_tap *self = state;
    mailbox *box = self->shared;
    pthread_mutex_lock(&box->lock);
    bool waiting = box->health == CONNECTING || box->health == RETRYING;
    if (waiting)
        weir_buffer_print(out, "%s", self->endpoint->name);
    if (box->health == RETRYING)
        weir_buffer_print(out, ": %s", box->error.message);
    pthread_mutex_unlock(&box->lock);
    return waiting;
}

static void release(void *state, weir_text durable)
{
    mailbox *box = ((plugin_tap *)state)->shared;
    pthread_mutex_lock(&box->lock);
    box->released.size = 0;
    weir_buffer_append(&box->released, durable.bytes, durable.size);
    pthread_cond_signal(&box->changed);
    pthread_mutex_unlock(&box->lock);
}

const weir_tap_kind weir_tap_plugin = {
    .open = open_tap,
    .destroy = destroy,
    .pump = pump,
    .descriptor = descriptor,
    .position = position,
    .waiting_for = waiting_for,
    .release = release,
};
