/* Channels over real sockets on loopback. */
#include <stdlib.h>
#include <unistd.h>
#include <zmq.h>

#include "cascade/link/line.h"
#include "cascade/transport/credentials.h"
#include "core/system.h"
#include "core/time.h"
#include "tests/lib/rig.h"
#include "tests/lib/tuples.h"

static weir_error err;

/* One link, whose receiver dials. */
typedef struct {
    weir_transport *near, *far;
    weir_line sender, receiver;
    int64_t sent, received;
    bool saw_schema;
} link_rig;

static void accept_receiver(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    link_rig *self = context;
    self->saw_schema = greeting->has_schema;
    weir_line_accept(&self->sender, channel, greeting);
}

static void listen_at(link_rig *self, weir_transport_options options)
{
    self->far = rig_transport(options);
    weir_transport_accept(self->far, accept_receiver, self);
}

static void start(link_rig *self, weir_transport *near, const char *address)
{
    weir_greeting both = {.stream = "s",
                          .incarnation = 1,
                          .after = WEIR_TIME_MIN,
                          .credit_bytes = 20000,
                          .has_schema = true,
                          .schema = tuples_schema};
    self->near = near;
    self->sender.outlet = weir_outlet_new(&both);
    self->receiver.inlet = weir_inlet_new(&both);
    assert_true(weir_line_dial(&self->receiver, near, address, &err));
}

static void start_pair(link_rig *self, weir_transport_options far, weir_transport_options near)
{
    far.listen = rig_address();
    listen_at(self, far);
    start(self, rig_transport(near), weir_transport_address(self->far));
}

static void stop(link_rig *self)
{
    weir_line_close(&self->sender);
    weir_line_close(&self->receiver);
    if (self->near != self->far)
        weir_transport_destroy(&self->near);
    weir_transport_destroy(&self->far);
}

static void turn(link_rig *self)
{
    for (; weir_outlet_has_room(self->sender.outlet); self->sent++) {
        weir_batch *batch = tuples_make(self->sent, &self->sent, 1);
        assert_true(weir_outlet_push(self->sender.outlet, batch,
                                     (weir_progress){self->sent, WEIR_TIME_MAX}, &err));
        weir_batch_release(&batch);
    }
    weir_outlet_flush(self->sender.outlet);
    weir_progress progress;
    for (weir_batch *batch; weir_inlet_take(self->receiver.inlet, &batch, &progress);) {
        for (size_t row = 0; batch && row < batch->count; row++)
            assert_int_equal(batch->columns[0].ints[row], self->received++);
        weir_batch_release(&batch);
        weir_inlet_acknowledge(self->receiver.inlet, progress.through);
    }
    assert_true(weir_line_send(&self->sender, &err));
    weir_line_send(&self->receiver, &err);
    rig_poll((weir_transport *[]){self->near, self->far}, 2);
}

static void flow(link_rig *self)
{
    int64_t goal = self->received + 3000;
    RIG_UNTIL (self->received >= goal)
        turn(self);
}

static void a_link_to_its_own_address_flows(void **state)
{
    (void)state;
    for (int local = 0; local < 2; local++) {
        link_rig link = {0};
        listen_at(&link, (weir_transport_options){.listen = "localhost:0", .local = local});
        start(&link, link.far, weir_transport_address(link.far));
        flow(&link);
        assert_int_equal(weir_transport_fd(link.far) < 0, local);
        stop(&link);
    }
}

static void a_link_outlives_its_listener_and_follows_a_move(void **state)
{
    (void)state;
    link_rig link = {0};
    start_pair(&link, (weir_transport_options){0}, (weir_transport_options){0});
    char *address = weir_strdup(weir_transport_address(link.far));
    for (int round = 0; round < 4; round++) {
        flow(&link);
        weir_channel_close(&link.sender.channel);
        weir_outlet_disconnect(link.sender.outlet);
        weir_transport_destroy(&link.far);
        listen_at(&link, (weir_transport_options){.listen = round < 2 ? address : rig_address()});
        assert_true(
            weir_line_dial(&link.receiver, link.near, weir_transport_address(link.far), &err));
    }
    flow(&link);
    free(address);
    stop(&link);
}

static void a_receiver_that_comes_first_tries_again(void **state)
{
    (void)state;
    link_rig link = {0};
    start_pair(&link, (weir_transport_options){0}, (weir_transport_options){0});
    weir_transport_accept(link.far, NULL, NULL);
    RIG_UNTIL (link.receiver.trouble)
        turn(&link);
    assert_false(link.receiver.failed);
    weir_transport_accept(link.far, accept_receiver, &link);
    flow(&link);
    stop(&link);
}

static void another_cluster_is_refused(void **state)
{
    (void)state;
    link_rig link = {0};
    weir_transport_options ours = {.cluster = "ours"}, theirs = {.cluster = "theirs"};
    start_pair(&link, ours, theirs);
    RIG_UNTIL (link.receiver.failed)
        turn(&link);
    assert_false(weir_line_send(&link.receiver, &err));
    assert_string_equal(err.message, "cluster \"ours\" does not talk to cluster \"theirs\"");
    assert_int_equal(link.sent, 0);
    stop(&link);
}

static void only_loopback_is_open_without_keys(void **state)
{
    (void)state;
    assert_null(weir_transport_new(&(weir_transport_options){.listen = "0.0.0.0:0"}, &err));
    assert_contains(err.message, "needs keys");
    const char *bad[] = {"127.0.0.1", ":1", "127.0.0.1:65536", "127.0.0.1:-1", "a;b:1", "::1:1"};
    for (size_t i = 0; i < WEIR_LENGTH(bad); i++) {
        assert_null(weir_transport_new(&(weir_transport_options){.listen = bad[i]}, &err));
        assert_contains(err.message, "is not HOST:PORT");
    }
}

/* A bare DEALER, once the handshake has ended in the given way. */
static void *knock(link_rig *link, void *context, const weir_credentials *keys, int outcome)
{
    static int monitors;
    char url[64], monitor_url[64];
    snprintf(url, sizeof url, "tcp://%s", weir_transport_address(link->far));
    snprintf(monitor_url, sizeof monitor_url, "inproc://monitor%d", monitors++);
    void *socket = zmq_socket(context, ZMQ_DEALER), *monitor = zmq_socket(context, ZMQ_PAIR);
    zmq_setsockopt(socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    if (keys) {
        zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, &keys->node_public, WEIR_CURVE_KEY_BYTES);
        zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, &keys->own_public, WEIR_CURVE_KEY_BYTES);
        zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, &keys->own_secret, WEIR_CURVE_KEY_BYTES);
    }
    assert_int_equal(zmq_socket_monitor(socket, monitor_url, outcome), 0);
    assert_int_equal(zmq_connect(monitor, monitor_url), 0);
    assert_int_equal(zmq_connect(socket, url), 0);
    RIG_UNTIL (zmq_recv(monitor, url, sizeof url, ZMQ_DONTWAIT) >= 0)
        turn(link);
    zmq_socket_monitor(socket, NULL, 0);
    zmq_close(monitor);
    return socket;
}

static void only_listed_keys_get_in(void **state)
{
    (void)state;
    char *ours = rig_folder(), *theirs = rig_folder();
    assert_true(weir_credentials_generate(ours, &err) && weir_credentials_generate(theirs, &err));
    assert_false(weir_credentials_generate(ours, &err));
    link_rig link = {0};
    weir_transport_options keyed = {.keys_folder = ours};
    start_pair(&link, keyed, keyed);
    flow(&link);
    assert_false(link.saw_schema);
    weir_line writer = {.outlet = weir_outlet_new(&(weir_greeting){.stream = "s"})};
    assert_true(weir_line_dial(&writer, link.near, weir_transport_address(link.far), &err));
    RIG_UNTIL (writer.failed)
        turn(&link);
    assert_contains(writer.trouble->message, "a client's key cannot write");
    weir_line_close(&writer);

    void *context = zmq_ctx_new();
    weir_credentials *right = weir_credentials_load(ours, false, &err);
    weir_credentials *wrong = weir_credentials_load(theirs, false, &err);
    zmq_close(knock(&link, context, NULL, ZMQ_EVENT_DISCONNECTED));
    zmq_close(knock(&link, context, wrong, ZMQ_EVENT_DISCONNECTED));
    wrong->node_public = right->node_public;
    zmq_close(knock(&link, context, wrong, ZMQ_EVENT_HANDSHAKE_FAILED_AUTH));
    zmq_close(knock(&link, context, right, ZMQ_EVENT_HANDSHAKE_SUCCEEDED));
    zmq_ctx_term(context);
    flow(&link);

    stop(&link);
    weir_credentials_destroy(&right);
    weir_credentials_destroy(&wrong);
    rig_remove(ours);
    rig_remove(theirs);
}

static int next_answer(link_rig *link, void *socket, char answer[static 200])
{
    int size;
    RIG_UNTIL ((size = zmq_recv(socket, answer, 199, ZMQ_DONTWAIT)) >= 0)
        turn(link);
    answer[WEIR_MIN(size, 199)] = '\0';
    return size;
}

static void bad_messages_harm_nothing(void **state)
{
    (void)state;
    link_rig link = {0};
    start_pair(&link, (weir_transport_options){0}, (weir_transport_options){0});
    void *context = zmq_ctx_new();
    void *socket = knock(&link, context, NULL, ZMQ_EVENT_HANDSHAKE_SUCCEEDED);
    char answer[200];
    assert_int_equal(next_answer(&link, socket, answer), 0);

    zmq_send(socket, "", 0, 0);
    zmq_send(socket, "\xc1garbage", 8, 0);
    zmq_send(socket, "\x01", 1, ZMQ_SNDMORE);
    zmq_send(socket, "\x01", 1, 0);
    zmq_send(socket, "\x07\x00\x63", 3, 0); /* a greeting in version 99 */
    next_answer(&link, socket, answer);
    assert_contains(answer + 3, "another version of the protocol");

    /* This one ends the connection, so the next answer is a new connection's empty message. */
    void *huge = weir_alloc((size_t)WEIR_MOST_FRAME_BYTES + 1);
    zmq_send(socket, huge, (size_t)WEIR_MOST_FRAME_BYTES + 1, 0);
    free(huge);
    assert_int_equal(next_answer(&link, socket, answer), 0);
    zmq_close(socket);
    zmq_ctx_term(context);
    flow(&link);
    assert_null(link.receiver.trouble);
    stop(&link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_to_its_own_address_flows),
        cmocka_unit_test(a_link_outlives_its_listener_and_follows_a_move),
        cmocka_unit_test(a_receiver_that_comes_first_tries_again),
        cmocka_unit_test(another_cluster_is_refused),
        cmocka_unit_test(only_loopback_is_open_without_keys),
        cmocka_unit_test(only_listed_keys_get_in),
        cmocka_unit_test(bad_messages_harm_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
