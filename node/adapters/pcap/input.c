/* The `pcap:` input: HTTP requests and responses, from a capture file or a network interface. A
 * file resumes by being read again, since the state of its connections is a function of its
 * packets. */
#include <inttypes.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "core/buffer.h"
#include "core/disk.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time.h"
#include "node/adapters/pcap/capture_file.h"
#include "node/adapters/pcap/streams.h"
#include "weir.h"

enum { PACKETS_AT_ONCE = 2048, PATIENCE_MS = 100, KERNEL_BUFFER = 32 << 20, WHOLE_PACKET = 262144 };
enum { CONNECTION_BITS = 40 };
/* How long a packet may take from being stamped to being readable. */
#define LONGEST_DELAY (WEIR_SECOND / 2)

typedef struct {
    const char *filter, *headers;
    enum { BOTH, REQUESTS, RESPONSES } messages;
    bool promiscuous;
    int64_t memory;
} settings;

static const weir_setting setting_rows[] = {
    {.name = "filter",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(settings, filter),
     .help = "the packets to look at, as tcpdump takes it: `tcp port 80`"},
    {.name = "messages",
     .type = WEIR_SETTING_CHOICE,
     .offset = offsetof(settings, messages),
     .initial = "both",
     .choices = (const char *const[]){"both", "requests", "responses", NULL},
     .help = "the kinds that become tuples"},
    {.name = "headers",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(settings, headers),
     .help = "more headers to make fields of, with commas between"},
    {.name = "promiscuous",
     .type = WEIR_SETTING_FLAG,
     .offset = offsetof(settings, promiscuous),
     .initial = "false",
     .help = "also capture what is sent to other machines, as on a mirror port"},
    {.name = "memory",
     .type = WEIR_SETTING_SIZE,
     .offset = offsetof(settings, memory),
     .initial = "128MB",
     .least = 1 << 20,
     .help = "the most to keep of connections, after which the quietest are dropped"},
    {0},
};

enum {
    FIELD_TIME,
    FIELD_TS,
    FIELD_KIND,
    FIELD_CONNECTION,
    FIELD_EXCHANGE,
    FIELD_CLIENT,
    FIELD_SERVER,
    FIELD_CLIENT_IP,
    FIELD_CLIENT_PORT,
    FIELD_SERVER_IP,
    FIELD_SERVER_PORT,
    FIELD_METHOD,
    FIELD_URI,
    FIELD_VERSION,
    FIELD_STATUS,
    FIELD_REASON,
    FIELD_BODY_BYTES,
    FIELD_COUNT
};

static const weir_attribute fields[FIELD_COUNT] = {
    [FIELD_TIME] = {.name = "time", .kind = WEIR_KIND_TIMESTAMP},
    [FIELD_TS] = {.name = "ts", .kind = WEIR_KIND_TIMESTAMP},
    [FIELD_KIND] = {.name = "kind", .kind = WEIR_KIND_VARCHAR},
    [FIELD_CONNECTION] = {.name = "connection", .kind = WEIR_KIND_BIGINT},
    [FIELD_EXCHANGE] = {.name = "exchange", .kind = WEIR_KIND_BIGINT},
    [FIELD_CLIENT] = {.name = "client", .kind = WEIR_KIND_VARCHAR},
    [FIELD_SERVER] = {.name = "server", .kind = WEIR_KIND_VARCHAR},
    [FIELD_CLIENT_IP] = {.name = "client_ip", .kind = WEIR_KIND_VARCHAR},
    [FIELD_CLIENT_PORT] = {.name = "client_port", .kind = WEIR_KIND_INT},
    [FIELD_SERVER_IP] = {.name = "server_ip", .kind = WEIR_KIND_VARCHAR},
    [FIELD_SERVER_PORT] = {.name = "server_port", .kind = WEIR_KIND_INT},
    [FIELD_METHOD] = {.name = "method", .kind = WEIR_KIND_VARCHAR},
    [FIELD_URI] = {.name = "uri", .kind = WEIR_KIND_VARCHAR},
    [FIELD_VERSION] = {.name = "version", .kind = WEIR_KIND_VARCHAR},
    [FIELD_STATUS] = {.name = "status", .kind = WEIR_KIND_INT},
    [FIELD_REASON] = {.name = "reason", .kind = WEIR_KIND_VARCHAR},
    [FIELD_BODY_BYTES] = {.name = "body_bytes", .kind = WEIR_KIND_BIGINT},
};

#define USUAL_HEADERS "Host,User-Agent,Referer,Content-Type"

/* How far a file has been read: the tuples and rejects so far, and a sum to know them by. */
typedef struct {
    uint64_t count, sum;
} position;

typedef struct {
    weir_arena *arena, *scratch;
    const settings *settings;
    weir_feed *feed;
    bool live, piped;
    pcap_t *capture;
    weir_http_audience audience;
    weir_streams *streams;
    weir_datum *row;
    weir_time time;
    uint64_t packets;
    position reached, resumed;
    bool has_changed;
    unsigned dropped;
} listener;

/* Counts one, and returns whether it is new. */
static bool advance(listener *self)
{
    enum { MIXER = 1000003 };
    self->reached.count++;
    self->reached.sum = (self->reached.sum + self->packets) * MIXER + (uint64_t)self->time;
    self->has_changed |=
        self->reached.count == self->resumed.count && self->reached.sum != self->resumed.sum;
    return self->reached.count > self->resumed.count && !self->has_changed;
}

/* HTTP allows any bytes. Those that are not UTF-8 are written as a URI would have them. */
static weir_datum text_datum(listener *self, weir_text text)
{
    if (!text.bytes)
        return (weir_datum){.null = true};
    text = weir_text_trim(text);
    char *start = weir_arena_take(self->scratch, 3 * text.size + 1), *at = start;
    while (text.size) {
        size_t valid = weir_utf8_valid_size(text), passed = WEIR_MIN(valid + 1, text.size);
        at = mempcpy(at, text.bytes, valid);
        if (valid < text.size)
            at += sprintf(at, "%%%02X", (uint8_t)text.bytes[valid]);
        text = (weir_text){text.bytes + passed, text.size - passed};
    }
    return (weir_datum){.string = {start, (size_t)(at - start)}};
}

static void put_peer(listener *self, const weir_peer *peer, size_t whole, size_t address)
{
    weir_peer_spelling name = weir_peer_name(peer);
    self->row[whole] = text_datum(self, weir_text_of(name.whole));
    self->row[address] = text_datum(self, weir_text_of(name.address));
    self->row[address + 1] = (weir_datum){.integer = peer->port};
}

static void take_message(void *context, const weir_http_message *message)
{
    listener *self = context;
    if (self->settings->messages == (message->is_response ? REQUESTS : RESPONSES) || !advance(self))
        return;
    weir_datum *row = self->row;
    weir_arena_reset(self->scratch);
    row[FIELD_TIME] = row[FIELD_TS] = (weir_datum){.integer = self->time};
    row[FIELD_KIND] = text_datum(self, weir_text_of(message->is_response ? "response" : "request"));
    row[FIELD_CONNECTION] = (weir_datum){.integer = (int64_t)message->connection};
    row[FIELD_EXCHANGE] = (weir_datum){.integer = (int64_t)message->exchange};
    put_peer(self, message->client, FIELD_CLIENT, FIELD_CLIENT_IP);
    put_peer(self, message->server, FIELD_SERVER, FIELD_SERVER_IP);
    row[FIELD_METHOD] = text_datum(self, message->method);
    row[FIELD_URI] = text_datum(self, message->uri);
    row[FIELD_VERSION] = text_datum(self, weir_text_of(message->minor_version ? "1.1" : "1.0"));
    row[FIELD_STATUS] = (weir_datum){.integer = message->status, .null = !message->is_response};
    row[FIELD_REASON] = text_datum(self, message->reason);
    row[FIELD_BODY_BYTES] = (weir_datum){.integer = (int64_t)message->body_size};
    for (size_t i = 0; i < self->audience.headers.count; i++)
        row[FIELD_COUNT + i] = text_datum(self, message->headers[i]);
    self->feed->row(self->feed, 0, WEIR_ROW_INSERT, row);
}

static void take_reject(void *context, const char *reason, const char *about)
{
    listener *self = context;
    if (!advance(self))
        return;
    weir_arena_reset(self->scratch);
    const char *text =
        weir_arena_format(self->scratch, "packet %" PRIu64 ", %s", self->packets, about);
    self->feed->reject(self->feed, 0, reason, (weir_string){text, strlen(text)});
}

/* A header such as Server or Client-IP must neither hide the field of that name nor be taken for
 * it. */
static const char *field_for(weir_arena *arena, const char *header)
{
    char *name = weir_arena_format(arena, "%s", header);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (strcasecmp(fields[i].name, name) == 0)
            return weir_arena_format(arena, "%s_header", name);
    return header;
}

static void describe(listener *self)
{
    WEIR_LIST(weir_attribute) all = {0};
    for (size_t i = 0; i < FIELD_COUNT; i++)
        WEIR_PUSH(self->arena, all, fields[i]);
    const char *more = self->settings->headers;
    char *rest = weir_arena_format(self->arena, USUAL_HEADERS ",%s", more ? more : "");
    for (const char *name; (name = strtok_r(rest, ", ", &rest));) {
        bool fresh = true;
        for (size_t i = 0; i < self->audience.headers.count; i++)
            fresh &= strcasecmp(self->audience.headers.items[i], name) != 0;
        if (!fresh)
            continue;
        WEIR_PUSH(self->arena, self->audience.headers, name);
        WEIR_PUSH(
            self->arena, all,
            (weir_attribute){.name = field_for(self->arena, name), .kind = WEIR_KIND_VARCHAR});
    }
    self->row = WEIR_NEW(self->arena, weir_datum, all.count);
    self->feed->describe(self->feed, 0, (weir_heading){all.items, all.count});
}

static bool set_filter(weir_adapter_call *call, pcap_t *capture, bool apply)
{
    const char *filter = ((const settings *)call->settings)->filter;
    struct bpf_program program;
    if (!filter)
        return true;
    if (pcap_compile(capture, &program, filter, 1, PCAP_NETMASK_UNKNOWN) != 0)
        return call->fail(call, "the filter is not valid: %s", pcap_geterr(capture));
    bool sound = !apply || pcap_setfilter(capture, &program) == 0;
    pcap_freecode(&program);
    return sound || call->fail(call, "could not set the filter: %s", pcap_geterr(capture));
}

static bool check(weir_adapter_call *call)
{
    if (!*call->address)
        return call->fail(call, "it names no file or interface") ||
               call->hint(call, "write pcap:FILE or pcap://INTERFACE");
    pcap_t *trial = pcap_open_dead(DLT_EN10MB, WHOLE_PACKET);
    bool sound = set_filter(call, trial, false);
    pcap_close(trial);
    return sound;
}

static void mark(void *context)
{
    const listener *self = context;
    if (self->reached.count >= self->resumed.count && !self->has_changed)
        self->feed->mark(self->feed, &self->reached, sizeof self->reached);
}

static bool open_file(weir_adapter_call *call, listener *self)
{
    char message[PCAP_ERRBUF_SIZE];
    /* A pipe cannot be read again, so all that it gives is new. */
    self->piped = !weir_disk_look(call->address).regular;
    if (!self->piped && self->feed->position.size == sizeof self->resumed)
        memcpy(&self->resumed, self->feed->position.bytes, sizeof self->resumed);
    FILE *stream = weir_capture_file_open(call, mark, self);
    if (!stream)
        return false;
    self->capture =
        pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, message);
    if (!self->capture)
        fclose(stream);
    return self->capture || call->fail(call, "could not read it as a packet capture: %s", message);
}

static bool open_interface(weir_adapter_call *call, listener *self)
{
    char message[PCAP_ERRBUF_SIZE];
    self->capture = pcap_create(call->address, message);
    if (!self->capture)
        return call->fail(call, "could not capture: %s", message);
    pcap_set_snaplen(self->capture, WHOLE_PACKET);
    pcap_set_promisc(self->capture, self->settings->promiscuous);
    pcap_set_timeout(self->capture, PATIENCE_MS / 4);
    pcap_set_buffer_size(self->capture, KERNEL_BUFFER);
    pcap_set_tstamp_precision(self->capture, PCAP_TSTAMP_PRECISION_NANO);
    int status = pcap_activate(self->capture);
    if (status >= 0)
        return pcap_setnonblock(self->capture, 1, message) == 0 ||
               call->fail(call, "could not capture: %s", message);
    if (status == PCAP_ERROR_PERM_DENIED)
        return call->fail(call, "could not capture, which needs the capability CAP_NET_RAW") ||
               call->hint(call, "give it to weir, or pipe \"tcpdump -U -w -\" into pcap:-");
    /* A host may start before its interface does; in a run with no state, the name is likelier
     * wrong. One that has worked may fail in any way while it is being removed. */
    bool passing = status == PCAP_ERROR_IFACE_NOT_UP || self->feed->position.size ||
                   (status == PCAP_ERROR_NO_SUCH_DEVICE && self->feed->resumable);
    return (passing ? call->retry : call->fail)(
        call, "could not capture: %s",
        *pcap_geterr(self->capture) ? pcap_geterr(self->capture) : pcap_statustostr(status));
}

static bool open_capture(weir_adapter_call *call, weir_feed *feed)
{
    listener *self = call->state = weir_alloc(sizeof *self);
    *self = (listener){
        .arena = weir_arena_new(),
        .scratch = weir_arena_new(),
        .settings = call->settings,
        .feed = feed,
        .live = strstr(call->name, "://") == strchr(call->name, ':') && *call->address != '/',
        .audience = {.message = take_message, .reject = take_reject, .context = self}};
    if (!(self->live ? open_interface(call, self) : open_file(call, self)) ||
        !set_filter(call, self->capture, true))
        return false;
    int link_type = pcap_datalink(self->capture);
    if (!weir_link_type_is_known(link_type))
        return call->fail(call,
                          "its link type is %s, and only Ethernet, loopback, raw IP and Linux's "
                          "\"any\" can be read",
                          pcap_datalink_val_to_description_or_dlt(link_type));
    feed->join(feed, 0, call->name);
    describe(self);
    /* The numbers of connections must not be another capture's, or repeat after a restart. */
    bool fresh = self->live || (self->piped && feed->position.size);
    uint64_t first_number =
        (fresh ? (uint64_t)weir_wall_time() : 1) + ((uint64_t)feed->rank << CONNECTION_BITS);
    self->streams = weir_streams_new(&self->audience, (size_t)self->settings->memory, first_number);
    return true;
}

static void take_packet(u_char *context, const struct pcap_pkthdr *header, const u_char *bytes)
{
    listener *self = (listener *)context;
    bool precise = pcap_get_tstamp_precision(self->capture) == PCAP_TSTAMP_PRECISION_NANO;
    weir_time time = (weir_time)(uint32_t)header->ts.tv_sec * WEIR_SECOND +
                     (weir_time)(uint32_t)header->ts.tv_usec * (precise ? 1 : 1000);
    /* Each processor stamps its own packets, so those of an interface are not quite in order. */
    self->time = self->live ? WEIR_MAX(self->time, time) : time;
    self->packets++;
    weir_segment segment;
    if (weir_packet_read(pcap_datalink(self->capture),
                         (weir_text){(const char *)bytes, header->caplen}, header->len, &segment))
        weir_streams_take(self->streams, &segment, self->time);
}

static bool read_file(weir_adapter_call *call, listener *self)
{
    int count = pcap_dispatch(self->capture, PACKETS_AT_ONCE, take_packet, (u_char *)self);
    if (count == 0)
        weir_streams_finish(self->streams);
    mark(self);
    if (count < 0)
        return call->fail(call, "could not read past packet %" PRIu64 ": %s", self->packets,
                          pcap_geterr(self->capture));
    if (self->has_changed || (count == 0 && self->reached.count < self->resumed.count))
        return call->fail(call, "this is not the capture that was being read") ||
               call->hint(call, "put the old one back, or start again with no state");
    if (count == 0)
        self->feed->end(self->feed);
    return true;
}

static bool read_interface(weir_adapter_call *call, listener *self)
{
    call->wait(call, pcap_get_selectable_fd(self->capture), POLLIN, PATIENCE_MS);
    weir_time settled = weir_wall_time() - LONGEST_DELAY;
    int count = pcap_dispatch(self->capture, PACKETS_AT_ONCE, take_packet, (u_char *)self);
    if (count >= 0 && count < PACKETS_AT_ONCE && settled >= self->time) {
        self->feed->heartbeat(self->feed, 0, settled);
        self->time = settled + 1;
    }
    mark(self);
    struct pcap_stat totals;
    if (pcap_stats(self->capture, &totals) == 0 && totals.ps_drop != self->dropped) {
        call->warn(call, "the kernel has dropped %u packets, since weir fell behind",
                   totals.ps_drop - self->dropped);
        self->dropped = totals.ps_drop;
    }
    return count >= 0 || call->retry(call, "could not capture: %s", pcap_geterr(self->capture));
}

static bool read_capture(weir_adapter_call *call, weir_feed *feed)
{
    (void)feed;
    listener *self = call->state;
    return self->live ? read_interface(call, self) : read_file(call, self);
}

static void close_capture(weir_adapter_call *call)
{
    listener *self = call->state;
    weir_streams_destroy(&self->streams);
    if (self->capture)
        pcap_close(self->capture);
    weir_arena_destroy(&self->scratch);
    weir_arena_destroy(&self->arena);
    free(self);
}

WEIR_INPUT_ADAPTER(pcap) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "pcap:FILE or pcap://INTERFACE",
              .summary = "reads HTTP/1 from packets; a file loses none, but an interface may",
              .guarantee = WEIR_GUARANTEE_AT_MOST_ONCE,
              .settings = setting_rows,
              .settings_size = sizeof(settings),
              .format = "http",
              .path = true,
              .local = true},
    .check = check,
    .open = open_capture,
    .read = read_capture,
    .close = close_capture,
};
