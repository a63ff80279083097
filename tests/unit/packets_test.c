/* From packets to HTTP messages: by example, and for any way of cutting and shuffling segments. */
#include <pcap/dlt.h>

#include "node/adapters/pcap/streams.h"
#include "tests/lib/reading.h"
#include "tests/lib/tuples.h"
#include "tests/lib/unit.h"

enum { CLIENT, SERVER, MEMORY = 1 << 20 };

typedef struct {
    weir_http_audience audience;
    weir_streams *streams;
    weir_peer peers[2];
    uint32_t next[2];
    weir_buffer heard;
} wire;

static void put(wire *self, weir_text text)
{
    weir_buffer_print(&self->heard, " %.*s", text.bytes ? (int)text.size : 1,
                      text.bytes ? text.bytes : "~");
}

static void hear(void *context, const weir_http_message *message)
{
    wire *self = context;
    assert_int_equal(message->server->port, 80);
    weir_buffer_print(&self->heard, "%d.%d %u", (int)message->connection, (int)message->exchange,
                      message->status);
    put(self, message->method);
    put(self, message->uri);
    put(self, message->headers[0]);
    weir_buffer_print(&self->heard, " %d\n", (int)message->body_size);
}

static void hear_reject(void *context, const char *reason, const char *about)
{
    weir_buffer_print(&((wire *)context)->heard, "! %s <%s>\n", reason, about);
}

/* The sequence numbers wrap within the first bytes. */
static void open_wire(wire *self)
{
    static const char *headers[] = {"Tag"};
    *self = (wire){.audience = {{headers, 1, 1}, hear, hear_reject, self},
                   .peers = {{{[15] = 1}, 5000}, {{[15] = 1}, 80}},
                   .next = {UINT32_MAX - 20, INT32_MAX - 20}};
    self->streams = weir_streams_new(&self->audience, MEMORY, 1);
}

/* The next segment of a side, which is not yet captured. */
static weir_segment sent(wire *self, int side, uint8_t flags, weir_text text)
{
    weir_segment segment = {
        self->peers[side], self->peers[!side], self->next[side], self->next[!side], flags, text, 0};
    self->next[side] += (uint32_t)text.size + !!(flags & (WEIR_TCP_SYN | WEIR_TCP_FIN));
    return segment;
}

static void capture(wire *self, weir_segment segment)
{
    weir_streams_take(self->streams, &segment, 0);
}

static void say(wire *self, int side, const char *text)
{
    capture(self, sent(self, side, WEIR_TCP_ACK, weir_text_of(text)));
}

static void lose(wire *self, int side, const char *text)
{
    sent(self, side, WEIR_TCP_ACK, weir_text_of(text));
}

static void shake_hands(wire *self)
{
    capture(self, sent(self, CLIENT, WEIR_TCP_SYN, LITERAL("")));
    capture(self, sent(self, SERVER, WEIR_TCP_SYN | WEIR_TCP_ACK, LITERAL("")));
}

static void expect(wire *self, const char *expected)
{
    weir_streams_finish(self->streams);
    if (!reading_matches(weir_buffer_string(&self->heard), expected))
        fail_msg("it heard\n%.900s\nnot\n%s", self->heard.bytes, expected);
    weir_streams_destroy(&self->streams);
    weir_buffer_free(&self->heard);
}

#define GET(uri) "GET " uri " HTTP/1.1\r\nHost: h\r\n\r\n"
#define OK(size) "HTTP/1.1 200 OK\r\nContent-Length: " #size "\r\n\r\n"

static void say_in_disorder(wire *self, int side, weir_text text, uint64_t *seed)
{
    weir_segment segments[1000];
    size_t count = 0;
    for (size_t at = 0, size; at < text.size; at += size) {
        size = 1 + tuples_roll(seed, WEIR_MIN(text.size - at, 40U));
        weir_segment fresh = segments[count++] =
            sent(self, side, WEIR_TCP_ACK, (weir_text){text.bytes + at, size});
        size_t back = tuples_roll(seed, at + 1);
        fresh.sequence -= (uint32_t)back;
        fresh.payload = (weir_text){text.bytes + at - back, 1 + tuples_roll(seed, back + size)};
        if (tuples_roll(seed, 3) == 0)
            segments[count++] = fresh;
    }
    while (count) {
        size_t pick = tuples_roll(seed, count);
        capture(self, segments[pick]);
        segments[pick] = segments[--count];
    }
}

static void any_order_of_segments_gives_the_same_messages(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        wire it;
        open_wire(&it);
        shake_hands(&it);
        say_in_disorder(
            &it, CLIENT,
            LITERAL("HEAD /a HTTP/1.1\r\ntag: x\r\nOther: o\r\nTAG: y\r\n\r\n" GET(
                "/b") "POST /c HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\nTag: "
                      "late\r\n\r\n" GET("/d") GET("/e")),
            &seed);
        say_in_disorder(
            &it, SERVER,
            LITERAL(OK(9) "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"
                          "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\nTag:\r\n\r\n" OK(
                              2) "hi"
                                 "HTTP/1.0 404 Gone\r\n\r\nto the end"),
            &seed);
        capture(&it, sent(&it, SERVER, WEIR_TCP_FIN, LITERAL("")));
        expect(&it, "1.1 0 HEAD /a x, y 0\n1.2 0 GET /b ~ 0\n1.3 0 POST /c ~ 3\n1.4 0 GET /d ~ "
                    "0\n1.5 0 GET /e ~ 0\n"
                    "1.1 200 HEAD /a ~ 0\n1.2 304 GET /b ~ 0\n1.3 204 POST /c  0\n1.4 200 GET /d ~ "
                    "2\n1.5 404 GET /e ~ 10\n");
    }
}

static void it_joins_in_the_middle_and_ignores_other_protocols(void **state)
{
    (void)state;
    wire it;
    open_wire(&it);
    say(&it, SERVER, "the end of a body");
    say(&it, SERVER, "P");
    say(&it, SERVER, OK(0));
    say(&it, CLIENT, GET("/ws"));
    say(&it, SERVER,
        "HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n\x81\x01x");
    say(&it, CLIENT, GET("/inside"));
    it.peers[CLIENT].port++;
    say(&it, CLIENT, "\x16\x03\x01");
    say(&it, CLIENT, "GET /old\r\n\r\n");
    expect(&it, "1.1 200 ~ ~ ~ 0\n1.2 0 GET /ws ~ 0\n1.2 101 GET /ws ~ 0\n");
}

static void a_gap_in_a_body_is_harmless_and_any_other_is_rejected(void **state)
{
    (void)state;
    wire it;
    open_wire(&it);
    shake_hands(&it);
    say(&it, CLIENT, GET("/a"));
    say(&it, SERVER, OK(6) "ab");
    lose(&it, SERVER, "cd");
    say(&it, SERVER, "ef");
    say(&it, CLIENT, GET("/b"));
    lose(&it, SERVER, OK(0));
    say(&it, CLIENT, GET("/c"));
    weir_segment cut = sent(&it, SERVER, WEIR_TCP_ACK, LITERAL(OK(4) "body"));
    cut.payload.size -= cut.missing = 3;
    capture(&it, cut);
    say(&it, CLIENT, "GET /d HTTP/1.1\r\nBad Header\r\n\r\n");
    say(&it, CLIENT, GET("/e"));
    say(&it, SERVER, OK(4) "b");
    expect(&it, "1.1 0 GET /a ~ 0\n1.1 200 GET /a ~ 6\n1.2 0 GET /b ~ 0\n"
                "! the capture lacks some of its bytes <[::1]:80 to [::1]:5000>\n1.3 0 GET /c ~ "
                "0\n1.3 200 GET /c ~ 4\n"
                "! it is not valid HTTP/1: *\"/d\">\n1.4 0 GET /e ~ 0\n! it is not complete, and "
                "the capture has ended*\n");
}

static void ports_are_reused_and_late_copies_are_not_news(void **state)
{
    (void)state;
    wire it;
    open_wire(&it);
    shake_hands(&it);
    weir_segment request = sent(&it, CLIENT, WEIR_TCP_FIN, LITERAL(GET("/a")));
    capture(&it, request);
    capture(&it, sent(&it, SERVER, WEIR_TCP_RST, LITERAL("")));
    capture(&it, request);
    shake_hands(&it);
    say(&it, CLIENT, GET("/b"));
    expect(&it, "1.1 0 GET /a ~ 0\n2.1 0 GET /b ~ 0\n");
}

static void memory_is_bounded(void **state)
{
    (void)state;
    wire it;
    open_wire(&it);
    for (uint16_t port = 1000; port < 9000; port++) {
        it.peers[CLIENT].port = port;
        say(&it, CLIENT, "GET / HTTP/1.1\r\nHost: never ends");
        assert_true(weir_streams_size(it.streams) <= MEMORY);
    }
    assert_contains(weir_buffer_string(&it.heard), "option \"memory\" <[::1]:1000 to");
    weir_streams_destroy(&it.streams);
    weir_buffer_free(&it.heard);
}

#define TCP                \
    "\x13\x88\0\x50"       \
    "\0\0\0\7"             \
    "\0\0\0\0"             \
    "\x50\x10\0\0\0\0\0\0" \
    "hi"
#define IPV4                           \
    "\x45\0\0\x2a\0\0\x40\0\x40\6\0\0" \
    "\x0a\0\0\1"                       \
    "\x0a\0\0\2" TCP
#define ADDRESS6 "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1"
#define IPV6 "\x60\0\0\0\0\x1e\0\x40" ADDRESS6 ADDRESS6 "\6\0\0\0\0\0\0\0" TCP

static void the_usual_link_types_are_read(void **state)
{
    (void)state;
    const struct {
        int link_type;
        weir_text bytes;
        const char *from;
    } packets[] = {
        {DLT_EN10MB, LITERAL("aaaaaabbbbbb\x08\0" IPV4 "padding"), "10.0.0.1:5000"},
        {DLT_EN10MB, LITERAL("aaaaaabbbbbb\x88\xa8..\x81\0..\x86\xdd" IPV6), "[::1]:5000"},
        {DLT_LINUX_SLL, LITERAL("..............\x08\0" IPV4), "10.0.0.1:5000"},
        {DLT_LINUX_SLL2, LITERAL("\x86\xdd.................." IPV6), "[::1]:5000"},
        {DLT_NULL, LITERAL("\x1e\0\0\0" IPV6), "[::1]:5000"},
        {DLT_RAW, LITERAL(IPV4), "10.0.0.1:5000"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(packets); i++) {
        weir_segment segment;
        assert_true(weir_packet_read(packets[i].link_type, packets[i].bytes, packets[i].bytes.size,
                                     &segment));
        assert_string_equal(weir_peer_name(&segment.from).whole, packets[i].from);
        assert_int_equal(weir_text_compare(segment.payload, LITERAL("hi")), 0);
        assert_true(segment.sequence == 7 && !segment.missing);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_of_segments_gives_the_same_messages),
        cmocka_unit_test(it_joins_in_the_middle_and_ignores_other_protocols),
        cmocka_unit_test(a_gap_in_a_body_is_harmless_and_any_other_is_rejected),
        cmocka_unit_test(ports_are_reused_and_late_copies_are_not_news),
        cmocka_unit_test(memory_is_bounded),
        cmocka_unit_test(the_usual_link_types_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
