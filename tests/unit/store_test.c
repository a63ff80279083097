/* A store and a broker on a thread of their own, with real sockets and files, and the clients of
 * weir.h. The test itself plays the workers. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "cascade/client/relay.h"
#include "cascade/deed.h"
#include "cascade/link/line.h"
#include "cascade/names.h"
#include "cascade/store/store.h"
#include "core/number.h"
#include "tests/lib/rig.h"
#include "tests/lib/tuples.h"
#include "weir.h"

static weir_error err;
static weir_failure failure;

typedef struct {
    char *folder, *store_address, *broker_address;
    atomic_bool relayed, leaving, left;
    atomic_uint_least64_t incarnation;
    pthread_t thread;
    weir_transport *store_side, *broker_side, *worker_side;
    weir_store *store;
    weir_relay *relay;
    weir_client *client;
    bool is_lossy; /* from its next start */
} host;

/* Inputs are named `g.in` and so on, and queries `g.out`. */
static weir_finding find(void *context, const char *name, weir_whereabouts *out, weir_error *why)
{
    host *self = context;
    bool input = strncmp(name, "g.in", 4) == 0;
    *out = (weir_whereabouts){
        name, self->store_address, self->incarnation, input ? "REGISTER ..." : NULL, self->relayed,
        1};
    weir_fail(why, "there is no stream \"%s\"", name);
    return input || strcmp(name, "g.out") == 0 ? WEIR_FOUND
           : strcmp(name, "g.soon") == 0       ? WEIR_FOUND_NOT_YET
                                               : WEIR_FOUND_NEVER;
}

static void *serve(void *context)
{
    host *self = context;
    while (!self->leaving) {
        weir_error why;
        weir_time now = weir_steady_time();
        weir_transport_poll(self->broker_side, now);
        weir_time due = weir_transport_deadline_ns(self->broker_side);
        WEIR_ASSERT(weir_store_turn(self->store, WEIR_MIN(due, now + 10 * WEIR_MILLISECOND),
                                    weir_transport_fd(self->broker_side), &why));
    }
    self->left = true;
    return NULL;
}

static weir_transport *listen_again(char **address)
{
    weir_transport *transport =
        rig_transport((weir_transport_options){.listen = *address ? *address : rig_address()});
    free(*address);
    *address = weir_strdup(weir_transport_address(transport));
    return transport;
}

static weir_log_policy judge_lossy(void *context, const char *name, uint64_t incarnation,
                                   weir_arena *arena)
{
    (void)context, (void)name, (void)incarnation, (void)arena;
    return (weir_log_policy){.verdict = WEIR_LOG_UNKNOWN, .is_lossy = true};
}

static void start(host *self)
{
    self->store_side = listen_again(&self->store_address);
    self->broker_side = listen_again(&self->broker_address);
    self->store = weir_store_open(
        self->store_side, &(weir_store_options){.folder = self->folder, .segment_bytes = 20000},
        &err);
    if (!self->store)
        fail_msg("%s", err.message);
    weir_term alone = {.group = "g", .epoch = 1, .is_first = true};
    if (self->is_lossy)
        weir_store_obey(self->store, &(weir_orders){&alone, 1, .horizon = 1, .judge = judge_lossy});
    self->relay = weir_relay_new(self->broker_side, &(weir_directory){find, NULL, self});
    self->leaving = self->left = false;
    assert_int_equal(pthread_create(&self->thread, NULL, serve, self), 0);
}

/* As in a crash, whatever was on its way in or out is dropped. */
static void stop(host *self)
{
    self->leaving = true;
    pthread_join(self->thread, NULL);
    weir_store_destroy(&self->store);
    weir_relay_destroy(&self->relay);
    weir_transport_destroy(&self->store_side);
    weir_transport_destroy(&self->broker_side);
}

/* The store comes back on another port, which clients must learn from the broker. */
static void restart(host *self)
{
    stop(self);
    free(self->store_address);
    self->store_address = NULL;
    start(self);
}

static int set_up(void **state)
{
    host *self = *state = weir_alloc(sizeof *self);
    self->folder = rig_folder();
    self->incarnation = 1;
    start(self);
    self->worker_side = rig_transport((weir_transport_options){0});
    self->client =
        weir_client_open(&(weir_client_options){.brokers = self->broker_address}, &failure);
    return 0;
}

static int tear_down(void **state)
{
    host *self = *state;
    weir_client_close(&self->client);
    weir_transport_destroy(&self->worker_side);
    stop(self);
    rig_remove(self->folder);
    free(self->store_address);
    free(self->broker_address);
    free(self);
    return 0;
}

static void must(bool ok)
{
    if (!ok)
        fail_msg("%s", failure.message);
}

static void turn(host *self, weir_line *line)
{
    assert_true(weir_line_dial(line, self->worker_side, self->store_address, &err));
    weir_line_send(line, &err);
    rig_poll(&self->worker_side, 1);
}

static void meet(host *self, weir_line *line)
{
    RIG_UNTIL (line->greeted || line->failed)
        turn(self, line);
}

static weir_greeting worker(const host *self, const char *stream, const char *text)
{
    return (weir_greeting){.stream = stream,
                           .epoch = 10,
                           .incarnation = self->incarnation,
                           .after = WEIR_TIME_MIN,
                           .credit_bytes = 30000,
                           .has_schema = true,
                           .schema = tuples_schema,
                           .text = text};
}

static void open_input(host *self, weir_line *line, const char *stream, const char *text)
{
    weir_arena *arena = weir_arena_new();
    weir_greeting own = worker(self, stream, text);
    own.schema = weir_deed_schema(arena, &tuples_schema);
    *line = (weir_line){.inlet = weir_inlet_new(&own)};
    weir_arena_destroy(&arena);
    meet(self, line);
}

static void open_output(host *self, weir_line *line, const char *retain, uint64_t epoch)
{
    weir_greeting own = worker(self, "g.out", retain);
    own.epoch = epoch;
    *line = (weir_line){.outlet = weir_outlet_new(&own)};
    meet(self, line);
}

/* Tuple `id` is at time id / 3. The range is of whole instants. */
static void write_output(host *self, weir_line *line, int64_t from, int64_t to, bool last)
{
    for (int64_t id = from, count; id < to; id += count) {
        weir_time times[100];
        count = WEIR_MIN(to - id, (int64_t)WEIR_LENGTH(times));
        for (int64_t i = 0; i < count; i++)
            times[i] = (id + i) / 3;
        RIG_UNTIL (weir_outlet_has_room(line->outlet))
            turn(self, line);
        weir_batch *batch = tuples_make(id, times, (size_t)count);
        weir_progress progress = {(id + count) / 3 - 1, WEIR_TIME_MAX};
        assert_true(weir_outlet_push(line->outlet, batch, progress, &err));
        weir_outlet_flush(line->outlet);
        weir_batch_release(&batch);
        turn(self, line);
    }
    if (last)
        weir_outlet_push(line->outlet, NULL, (weir_progress){WEIR_TIME_MAX, to / 3 - 1}, &err);
    weir_outlet_flush(line->outlet);
    RIG_UNTIL (weir_outlet_acknowledged(line->outlet) >= (last ? WEIR_TIME_MAX : to / 3 - 1))
        turn(self, line);
}

static void send_tuples(weir_publisher *publisher, int64_t first, size_t count)
{
    static const weir_time times[50];
    weir_datum values[WEIR_LENGTH(times)][4];
    weir_batch *batch = tuples_make(first, times, count);
    for (size_t i = 0; i < 4 * count; i++) {
        weir_value value = weir_column_get(&batch->columns[i % 4], i / 4);
        values[i / 4][i % 4] = (weir_datum){.decimal = value.wide, .null = value.null};
    }
    must(weir_publisher_send(publisher, values[0], count, &failure));
    weir_batch_release(&batch);
}

/* Reads an input to its end, and checks that it has the ids from `first` on, `step` apart. */
static int64_t read_input(host *self, weir_line *line, int64_t first, int64_t step)
{
    int64_t count = 0;
    weir_time last = WEIR_TIME_MIN;
    weir_progress progress = WEIR_PROGRESS_START;
    RIG_UNTIL (progress.through == WEIR_TIME_MAX) {
        weir_batch *rows = NULL;
        if (!weir_inlet_take(line->inlet, &rows, &progress))
            turn(self, line);
        for (size_t row = 0; rows && row < rows->count; last = rows->times[row++]) {
            assert_true(rows->times[row] >= last + WEIR_ARRIVAL_GAP_NS);
            if (weir_deed_at(rows, row).kind == WEIR_DEED_RECORDS)
                assert_int_equal(rows->columns[0].ints[row], first + step * count++);
        }
        weir_batch_release(&rows);
    }
    weir_line_close(line);
    return count;
}

static void a_publisher_adds_each_tuple_once_through_restarts(void **state)
{
    host *self = *state;
    weir_line input;
    open_input(self, &input, "g.in", WEIR_STORE_PUBLISHED);
    weir_publisher *publisher = weir_publisher_open(self->client, "g.in", &failure);
    must(publisher);
    assert_string_equal(weir_publisher_heading(publisher).attributes[3].name, "price");
    for (int64_t id = 0; id < 6000; id += 50) {
        send_tuples(publisher, id, 50);
        if (id % 1500 == 700) {
            self->relayed = !self->relayed;
            restart(self);
        }
    }
    must(weir_publisher_end(publisher, &failure) && weir_publisher_close(&publisher, &failure));
    restart(self);
    assert_int_equal(read_input(self, &input, 0, 1), 6000);
    assert_null(weir_publisher_open(self->client, "g.in", &failure));
    assert_string_equal(failure.message, "stream \"g.in\" has ended");
}

static void a_forgotten_publisher_carries_on_only_if_nothing_is_in_doubt(void **state)
{
    host *self = *state;
    weir_line input;
    open_input(self, &input, "g.in", WEIR_STORE_PUBLISHED);
    weir_publisher *quiet = weir_publisher_open(self->client, "g.in", &failure);
    weir_publisher *doubtful = weir_publisher_open(self->client, "g.in", &failure);
    must(quiet && doubtful);
    self->leaving = true;
    RIG_UNTIL (self->left)
        rig_poll(&self->worker_side, 1);
    send_tuples(doubtful, 100, 1);
    stop(self);
    rig_remove(self->folder);
    self->folder = rig_folder();
    start(self);
    weir_line_close(&input);
    open_input(self, &input, "g.in", WEIR_STORE_PUBLISHED);
    assert_false(weir_publisher_close(&doubtful, &failure));
    assert_contains(failure.message, "has lost track");
    send_tuples(quiet, 0, 3);
    must(weir_publisher_end(quiet, &failure) && weir_publisher_close(&quiet, &failure));
    assert_int_equal(read_input(self, &input, 0, 1), 3);
}

/* A lossy log is read before it is synced, so the last store may have passed the tuple on. */
static void a_lossy_log_drops_what_is_in_doubt(void **state)
{
    host *self = *state;
    weir_line input;
    open_input(self, &input, "g.in", WEIR_STORE_PUBLISHED);
    weir_publisher *publisher = weir_publisher_open(self->client, "g.in", &failure);
    must(publisher);
    self->leaving = true;
    RIG_UNTIL (self->left)
        rig_poll(&self->worker_side, 1);
    send_tuples(publisher, 100, 1);
    self->is_lossy = true;
    restart(self);
    must(weir_publisher_commit(publisher, &failure));
    send_tuples(publisher, 0, 3);
    must(weir_publisher_end(publisher, &failure) && weir_publisher_close(&publisher, &failure));
    assert_int_equal(read_input(self, &input, 0, 1), 3);
}

static void odd_or_even(weir_dispatch_call *call)
{
    for (size_t row = 0; row < call->count; row++) {
        int64_t id = call->columns[0].integers[row];
        call->targets[row] = id < 0 ? 0 : 1 + (uint32_t)(id % 2);
    }
}

static void a_publisher_dispatches_and_refuses_what_does_not_fit(void **state)
{
    host *self = *state;
    weir_line even, odd;
    open_input(self, &even, "g.in/../even", WEIR_STORE_PUBLISHED);
    open_input(self, &odd, "g.in odd", WEIR_STORE_PUBLISHED);
    weir_publisher *publisher = weir_publisher_open_dispatched(
        self->client, (const char *[]){"g.in/../even", "g.in odd"}, 2,
        &(weir_dispatch_function){WEIR_ABI_VERSION, odd_or_even}, &failure);
    must(publisher);
    weir_datum values[4] = {{.integer = -1}, {.string = {"\xff", 1}}};
    assert_false(weir_publisher_send(publisher, values, 1, &failure));
    assert_contains(failure.message, "\"name\" of tuple 1 is not UTF-8");
    values[1].null = true;
    values[3].decimal = -weir_power_of_ten(38);
    assert_false(weir_publisher_send(publisher, values, 1, &failure));
    assert_contains(failure.message, "out of range for DECIMAL(38, 2)");
    values[3].null = true;
    assert_false(weir_publisher_send(publisher, values, 1, &failure));
    assert_contains(failure.message, "no target to 1 of 1");
    assert_false(weir_publisher_heartbeat(publisher, INT64_MAX, &failure));
    send_tuples(publisher, 0, 41);
    must(weir_publisher_end(publisher, &failure) && weir_publisher_close(&publisher, &failure));
    assert_int_equal(read_input(self, &even, 0, 2), 21);
    assert_int_equal(read_input(self, &odd, 1, 2), 20);
}

static void the_arrival_clock_never_goes_back(void **state)
{
    host *self = *state;
    weir_line input;
    open_input(self, &input, "g.in", WEIR_STORE_TICKING);
    weir_time opened = weir_wall_time();
    weir_progress progress = WEIR_PROGRESS_START;
    RIG_UNTIL (progress.through > opened) {
        turn(self, &input);
        weir_inlet_take(input.inlet, &(weir_batch *){NULL}, &progress);
    }
    restart(self);
    weir_publisher *publisher = weir_publisher_open(self->client, "g.in", &failure);
    must(publisher);
    send_tuples(publisher, 0, 5);
    must(weir_publisher_end(publisher, &failure) && weir_publisher_close(&publisher, &failure));
    assert_int_equal(read_input(self, &input, 0, 1), 5);
}

static void a_full_disk_acknowledges_nothing_until_there_is_room(void **state)
{
    host *self = *state;
    weir_line output;
    open_output(self, &output, WEIR_STORE_KEEP_ALL, 10);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4000, usual.rlim_max});
    static const weir_time times[300];
    weir_batch *batch = tuples_make(0, times, WEIR_LENGTH(times));
    assert_true(weir_outlet_push(output.outlet, batch, (weir_progress){0, WEIR_TIME_MAX}, &err));
    weir_outlet_flush(output.outlet);
    weir_batch_release(&batch);
    char *segment = weir_format("%s/g.out/0000000000000000.log", self->folder);
    struct stat status;
    RIG_UNTIL (stat(segment, &status) == 0 && status.st_size == 4000)
        turn(self, &output);
    free(segment);
    weir_time acknowledged = weir_outlet_acknowledged(output.outlet);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_true(acknowledged == WEIR_TIME_MIN);
    RIG_UNTIL (weir_outlet_acknowledged(output.outlet) == 0)
        turn(self, &output);
    weir_line_close(&output);
}

typedef struct {
    int64_t next, stop_at;
} tally;

static bool count_on(void *context, const weir_news *news)
{
    tally *self = context;
    for (size_t row = 0; row < news->count; row++, self->next++) {
        self->next = self->next < 0 ? news->columns[0].integers[0] : self->next;
        assert_int_equal(news->columns[0].integers[row], self->next);
        assert_int_equal(news->times[row], self->next / 3);
    }
    return self->next < self->stop_at;
}

/* Checks that a new subscriber gets the ids from `first` up to `end`. */
static void expect(host *self, int64_t from, int64_t first, int64_t end)
{
    weir_subscriber *subscriber = weir_subscriber_open(self->client, "g.out", from, &failure);
    tally seen = {first, INT64_MAX};
    must(subscriber && weir_subscriber_run(subscriber, count_on, &seen, &failure));
    assert_int_equal(seen.next, end);
    weir_subscriber_close(&subscriber);
}

static void a_subscriber_gets_each_tuple_once_through_restarts(void **state)
{
    host *self = *state;
    weir_line output, stale;
    open_output(self, &output, WEIR_STORE_KEEP_ALL, 10);
    weir_subscriber *subscriber =
        weir_subscriber_open(self->client, "g.out", WEIR_FROM_START, &failure);
    must(subscriber);
    tally seen = {0};
    for (uint64_t round = 1; round <= 3; round++) {
        /* Each writer is a restarted one, which starts from the beginning. */
        write_output(self, &output, 0, 3000 * (int64_t)round, false);
        seen.stop_at = 3000 * (int64_t)round - 1000;
        must(weir_subscriber_run(subscriber, count_on, &seen, &failure));
        self->relayed = !self->relayed;
        restart(self);
        weir_line_close(&output);
        open_output(self, &output, WEIR_STORE_KEEP_ALL, 10 + round);
    }
    write_output(self, &output, 0, 9300, true);
    seen.stop_at = INT64_MAX;
    must(weir_subscriber_run(subscriber, count_on, &seen, &failure));
    assert_int_equal(seen.next, 9300);
    weir_subscriber_close(&subscriber);
    weir_line_close(&output);

    restart(self);
    open_output(self, &stale, WEIR_STORE_KEEP_ALL, 12);
    assert_false(weir_line_send(&stale, &err));
    assert_contains(err.message, "epoch 13 has taken over");
    weir_line_close(&stale);
    expect(self, WEIR_FROM_START, 0, 9300);
    expect(self, 2000, 6000, 9300);
    expect(self, WEIR_FROM_NOW, 9300, 9300);
}

static void expect_refusal(host *self, const char *query, int64_t from, const char *why)
{
    weir_subscriber *subscriber = weir_subscriber_open(self->client, query, from, &failure);
    assert_false(subscriber &&
                 weir_subscriber_run(subscriber, count_on, &(tally){-1, INT64_MAX}, &failure));
    assert_contains(failure.message, why);
    weir_subscriber_close(&subscriber);
}

static void what_is_not_kept_is_never_skipped_in_silence(void **state)
{
    host *self = *state;
    weir_line output;
    open_output(self, &output, "", 10);
    write_output(self, &output, 0, 300, false);
    weir_subscriber *subscriber =
        weir_subscriber_open(self->client, "g.out", WEIR_FROM_START, &failure);
    write_output(self, &output, 300, 600, false);
    tally seen = {300, 600};
    must(subscriber && weir_subscriber_run(subscriber, count_on, &seen, &failure));
    weir_line_close(&output);
    expect_refusal(self, "g.out", 50, "no longer has");

    self->incarnation = 2;
    open_output(self, &output, "40 kB", 10);
    assert_false(weir_subscriber_run(subscriber, count_on, &(tally){600, INT64_MAX}, &failure));
    assert_contains(failure.message, "has been reset");
    weir_subscriber_close(&subscriber);
    for (int64_t id = 0; id < 6000; id += 300)
        write_output(self, &output, id, id + 300, id == 5700);
    weir_line_close(&output);
    expect_refusal(self, "g.out", 1, "no longer has");
    expect(self, 1900, 5700, 6000);
    expect(self, WEIR_FROM_START, -1, 6000);
}

static void a_broker_relays_a_worker_to_its_own_host_only(void **state)
{
    host *self = *state;
    weir_greeting own = worker(self, "g.out", "");
    weir_line near = {.outlet = weir_outlet_new(&own)}, far = {.outlet = weir_outlet_new(&own)};
    char *here = weir_format("%s" WEIR_VIA "%s", self->store_address, self->broker_address);
    char *elsewhere = weir_format("127.0.0.2%s" WEIR_VIA "%s", strchr(self->store_address, ':'),
                                  self->broker_address);
    assert_true(weir_line_dial(&near, self->worker_side, here, &err) &&
                weir_line_dial(&far, self->worker_side, elsewhere, &err));
    RIG_UNTIL (near.greeted &&far.failed)
        rig_poll(&self->worker_side, 1);
    assert_contains(far.trouble->message, "only to its own host");
    weir_line_close(&near);
    weir_line_close(&far);
    free(here);
    free(elsewhere);
}

static void mistaken_clients_are_told_why(void **state)
{
    host *self = *state;
    expect_refusal(self, "g.none", WEIR_FROM_NOW, "there is no stream \"g.none\"");
    expect_refusal(self, "g.in", WEIR_FROM_NOW, "only a query can be subscribed to");
    assert_null(weir_publisher_open(self->client, "g.out", &failure));
    assert_contains(failure.message, "only an input takes publishers");
    assert_null(weir_client_open(&(weir_client_options){.brokers = "nowhere"}, &failure));
    assert_contains(failure.message, "is not HOST:PORT");
    assert_null(
        weir_store_open(self->worker_side, &(weir_store_options){.folder = self->folder}, &err));
    assert_contains(err.message, "another store");

    weir_client_close(&self->client);
    self->client = weir_client_open(
        &(weir_client_options){.brokers = self->broker_address, .patience_ms = 200}, &failure);
    expect_refusal(self, "g.soon", WEIR_FROM_NOW, "gave up on \"g.soon\"");
}

typedef struct {
    weir_greeting greeting;
    bool is_over;
} last_words;

static void say_last_words(void *context, weir_channel *channel)
{
    weir_channel_send(
        channel, &(weir_frame){WEIR_FRAME_GREETING, .greeting = ((last_words *)context)->greeting});
}

static bool hear_answer(void *context, weir_channel *channel, const weir_frame *frame,
                        weir_error *why)
{
    (void)channel, (void)frame, (void)why;
    return ((last_words *)context)->is_over = true;
}

static void hear_refusal(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why, (void) final;
    ((last_words *)context)->is_over = true;
}

/* As if the process had died while its claim was on the way. */
static void claim_once(host *self, weir_role role, const char *stream)
{
    static const weir_channel_handler handler = {say_last_words, hear_answer, hear_refusal};
    last_words words = {.greeting = {role, .stream = stream, .epoch = 7,
                                     .incarnation = self->incarnation, .after = WEIR_TIME_MIN,
                                     .text = WEIR_NAME_CLAIM, .name = "n"}};
    weir_channel *channel =
        weir_transport_dial(self->worker_side, self->store_address, &handler, &words, &err);
    RIG_UNTIL (words.is_over)
        rig_poll(&self->worker_side, 1);
    weir_channel_close(&channel);
}

static void a_dead_process_unseats_nobody(void **state)
{
    host *self = *state;
    weir_line input, output;
    open_input(self, &input, "g.in", WEIR_STORE_PUBLISHED);
    weir_publisher *publisher =
        weir_publisher_open_named(self->client, "g.in", "n", NULL, &failure);
    must(publisher);
    claim_once(self, WEIR_ROLE_PUBLISH, "g.in");
    send_tuples(publisher, 0, 3);
    must(weir_publisher_end(publisher, &failure) && weir_publisher_close(&publisher, &failure));
    assert_int_equal(read_input(self, &input, 0, 1), 3);

    open_output(self, &output, "all", 10);
    write_output(self, &output, 0, 30, true);
    weir_subscriber *subscriber =
        weir_subscriber_open_named(self->client, "g.out", "n", WEIR_FROM_START, &failure);
    must(subscriber);
    claim_once(self, WEIR_ROLE_KEEP_PLACE, "g.out");
    must(weir_subscriber_run(subscriber, count_on, &(tally){0, INT64_MAX}, &failure) &&
         weir_subscriber_commit(subscriber, 0, &failure));
    weir_subscriber_close(&subscriber);
    weir_line_close(&output);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_publisher_adds_each_tuple_once_through_restarts),
        TEST(a_forgotten_publisher_carries_on_only_if_nothing_is_in_doubt),
        TEST(a_lossy_log_drops_what_is_in_doubt),
        TEST(a_publisher_dispatches_and_refuses_what_does_not_fit),
        TEST(the_arrival_clock_never_goes_back),
        TEST(a_full_disk_acknowledges_nothing_until_there_is_room),
        TEST(a_subscriber_gets_each_tuple_once_through_restarts),
        TEST(what_is_not_kept_is_never_skipped_in_silence),
        TEST(a_broker_relays_a_worker_to_its_own_host_only),
        TEST(a_dead_process_unseats_nobody),
        TEST(mistaken_clients_are_told_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
