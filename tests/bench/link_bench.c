/* Tuples of 32 bytes from one thread to three receivers on another, hashed, over loopback. The
 * receivers acknowledge once a second, as checkpoints do, so the sender keeps that much. It runs
 * without keys, and then with. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "cascade/link/line.h"
#include "cascade/transport/credentials.h"
#include "coordination/folder.h"
#include "core/system.h"
#include "core/time.h"
#include "dispatcher/dispatcher.h"

enum { RECEIVERS = 3, BATCHES = 40000 };

static const weir_field fields[] = {{"key", {.kind = WEIR_TYPE_BIGINT}},
                                    {"count", {.kind = WEIR_TYPE_BIGINT}},
                                    {"level", {.kind = WEIR_TYPE_DOUBLE}}};
static const weir_link shuffle = {.schema = {fields, WEIR_LENGTH(fields)},
                                  .dispatch = WEIR_DISPATCH_HASH,
                                  .keys = (const uint32_t[]){0},
                                  .key_count = 1};

typedef struct {
    weir_transport *transport;
    weir_line lines[RECEIVERS];
    weir_error err;
} side;

static void check(const side *self, bool ok)
{
    if (!ok) {
        weir_error_print(&self->err, stderr);
        exit(1);
    }
}

static void turn(side *self, bool worked)
{
    for (size_t r = 0; r < RECEIVERS; r++)
        check(self, weir_line_send(&self->lines[r], &self->err));
    if (!weir_transport_poll(self->transport, weir_steady_time()) && !worked)
        weir_sleep(&(struct pollfd){weir_transport_fd(self->transport), POLLIN, 0}, 1,
                   weir_transport_deadline_ns(self->transport));
}

static void *receive_all(void *context)
{
    side *self = context;
    size_t rows = 0;
    weir_time checkpoint_at = weir_steady_time() + WEIR_SECOND, taken[RECEIVERS] = {0};
    for (size_t ended = 0; ended < RECEIVERS;) {
        for (size_t r = 0; r < RECEIVERS; r++) {
            weir_progress progress;
            for (weir_batch *batch; weir_inlet_take(self->lines[r].inlet, &batch, &progress);) {
                rows += batch ? batch->count : 0;
                ended += progress.through == WEIR_TIME_MAX;
                weir_batch_release(&batch);
                taken[r] = progress.through;
            }
        }
        if (ended == RECEIVERS || weir_steady_time() >= checkpoint_at) {
            for (size_t r = 0; r < RECEIVERS; r++)
                weir_inlet_acknowledge(self->lines[r].inlet, taken[r]);
            checkpoint_at += WEIR_SECOND;
        }
        turn(self, ended == RECEIVERS);
    }
    WEIR_ASSERT(rows == (size_t)BATCHES * WEIR_BATCH_ROWS);
    return NULL;
}

static void send_batch(side *self, weir_dispatcher *dispatcher, int64_t number)
{
    weir_batch *batch = weir_batch_new(&shuffle.schema, WEIR_BATCH_ROWS);
    int64_t time = number * WEIR_BATCH_ROWS;
    for (; batch->count < WEIR_BATCH_ROWS; batch->count++, time++) {
        batch->times[batch->count] = batch->columns[1].ints[batch->count] = time;
        batch->columns[0].ints[batch->count] = time % 10007;
        batch->columns[2].doubles[batch->count] = 0.5;
    }
    bool last = number == BATCHES - 1;
    weir_progress progress = {last ? WEIR_TIME_MAX : time - 1, last ? time - 1 : WEIR_TIME_MAX};
    check(self, weir_dispatcher_deal(dispatcher, batch, &self->err));
    weir_batch_release(&batch);
    for (size_t r = 0; r < RECEIVERS; r++) {
        weir_batch *share = weir_dispatcher_share(dispatcher, r);
        check(self, weir_outlet_push(self->lines[r].outlet, share, progress, &self->err));
        weir_batch_release(&share);
    }
}

static void send_all(side *self)
{
    weir_dispatcher *dispatcher = weir_dispatcher_of_link(&shuffle, 0, RECEIVERS);
    for (int64_t sent = 0, finished = 0; finished < RECEIVERS;) {
        bool room = sent < BATCHES;
        finished = 0;
        for (size_t r = 0; r < RECEIVERS; r++) {
            room &= weir_outlet_has_room(self->lines[r].outlet);
            finished += weir_outlet_acknowledged(self->lines[r].outlet) == WEIR_TIME_MAX;
        }
        if (room)
            send_batch(self, dispatcher, sent++);
        for (size_t r = 0; r < RECEIVERS && !room; r++)
            weir_outlet_flush(self->lines[r].outlet);
        turn(self, room || finished == RECEIVERS);
    }
    weir_dispatcher_destroy(&dispatcher);
}

static void accept_receiver(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    weir_line_accept(&((side *)context)->lines[greeting->stream[0] - '0'], channel, greeting);
}

static void open_side(side *self, const char *keys)
{
    weir_transport_options options = {.listen = "127.0.0.1:0", .keys_folder = keys};
    *self = (side){0};
    self->transport = weir_transport_new(&options, &self->err);
    check(self, self->transport);
}

static void close_side(side *self)
{
    for (size_t r = 0; r < RECEIVERS; r++)
        weir_line_close(&self->lines[r]);
    weir_transport_destroy(&self->transport);
}

static void measure(const char *keys)
{
    side near, far;
    open_side(&far, keys);
    open_side(&near, keys);
    weir_transport_accept(far.transport, accept_receiver, &far);
    for (size_t r = 0; r < RECEIVERS; r++) {
        weir_greeting both = {.stream = (char[]){(char)('0' + r), '\0'},
                              .incarnation = 1,
                              .after = WEIR_TIME_MIN,
                              .credit_bytes = WEIR_LINK_CREDIT_BYTES,
                              .has_schema = true,
                              .schema = shuffle.schema,
                              .text = WEIR_IN_BULK};
        far.lines[r].outlet = weir_outlet_new(&both);
        near.lines[r].inlet = weir_inlet_new(&both);
        check(&near, weir_line_dial(&near.lines[r], near.transport,
                                    weir_transport_address(far.transport), &near.err));
    }
    weir_time start = weir_steady_time();
    clock_t start_cpu = clock();
    pthread_t receiver;
    WEIR_ASSERT(pthread_create(&receiver, NULL, receive_all, &near) == 0);
    send_all(&far);
    pthread_join(receiver, NULL);
    double tuples = (double)BATCHES * WEIR_BATCH_ROWS;
    printf("%s keys: %.1f million tuples a second; %.1f ns of CPU a tuple, both ends together\n",
           keys ? "with" : "without", tuples * 1e3 / (double)(weir_steady_time() - start),
           (double)(clock() - start_cpu) * 1e9 / CLOCKS_PER_SEC / tuples);
    close_side(&near);
    close_side(&far);
}

int main(void)
{
    side own;
    char keys[] = "/tmp/weir-bench-XXXXXX";
    WEIR_ASSERT(mkdtemp(keys));
    check(&own, weir_credentials_generate(keys, &own.err));
    measure(NULL);
    measure(keys);
    check(&own, weir_folder_remove(keys, &own.err));
    return 0;
}
