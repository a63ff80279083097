/* node/adapters/kafka/input.c: reads a share of a topic's partitions. It joins no consumer group:
 * the share is fixed by the plan, and the offsets are Weir's position. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/system.h"
#include "node/adapters/kafka/client.h"
#include "node/formats/mark.h"

enum { MESSAGES_AT_ONCE = 4096, BYTES_AT_ONCE = 1 << 20, WAIT_MS = 200 };

#define START_AFRESH "start from nothing, with \"weir deploy --reset GROUP\" or a new --state"

typedef struct {
    weir_kafka_settings common;
    int from;
    bool follow;
    int64_t discover_ns;
} input_settings;

static const weir_setting settings[] = {
    {.name = "from",
     .type = WEIR_SETTING_CHOICE,
     .offset = offsetof(input_settings, from),
     .choices = (const char *const[]){"start", "end", NULL},
     .initial = "start",
     .help = "where to begin at the first start"},
    {.name = "follow",
     .type = WEIR_SETTING_FLAG,
     .offset = offsetof(input_settings, follow),
     .initial = "true",
     .help = "if false, the input ends once each partition has been read to its end"},
    {.name = "discover",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(input_settings, discover_ns),
     .initial = "10 seconds",
     .least = 100 * WEIR_MILLISECOND,
     .help = "how often to look for new partitions"},
    WEIR_KAFKA_SETTINGS,
    {0},
};

static const weir_property usual[] = {
    {"isolation.level", "read_committed"}, {"fetch.wait.max.ms", "100"}, {0}};
static const weir_property needed[] = {{"auto.offset.reset", "error"},
                                       {"auto.commit.enable", "false"},
                                       {"enable.partition.eof", "true"},
                                       {0}};

typedef struct {
    int64_t next; /* the offset, or RD_KAFKA_OFFSET_BEGINNING */
    bool started, finished;
} partition;

typedef struct {
    weir_kafka_client client;
    partition *partitions; /* all of the topic's, by number */
    int32_t count;
    weir_time discover_at;
    char *subject; /* the topic and the share, which a position is good for */
    weir_buffer position;
} consumer;

static bool is_mine(const weir_feed *feed, int32_t number)
{
    return (uint32_t)number % feed->share_count == feed->share;
}

static void grow(consumer *self, int32_t count)
{
    if (count > self->count)
        self->partitions = weir_realloc(self->partitions, (size_t)count * sizeof(partition));
    while (self->count < count)
        self->partitions[self->count++] = (partition){.next = RD_KAFKA_OFFSET_BEGINNING};
}

static void mark(consumer *self, weir_feed *feed)
{
    self->position.size = 0;
    weir_mark_put_text(&self->position, weir_text_of(self->subject));
    weir_mark_put(&self->position, (uint64_t)self->count);
    for (int32_t p = 0; p < self->count; p++) {
        if (!is_mine(feed, p))
            continue;
        weir_mark_put(&self->position,
                      (uint64_t)(self->partitions[p].next - RD_KAFKA_OFFSET_BEGINNING));
        weir_mark_put(&self->position, self->partitions[p].finished);
    }
    feed->mark(feed, self->position.bytes, self->position.size);
}

static bool restore(weir_adapter_call *call, consumer *self, const weir_feed *feed)
{
    weir_cursor from = weir_cursor_on((weir_text){feed->position.bytes, feed->position.size});
    weir_text subject = weir_mark_take_text(&from);
    if (subject.size && weir_text_compare(subject, weir_text_of(self->subject)) != 0) {
        call->fail(call, "the stored offsets are of %.*s, and not of %s", (int)subject.size,
                   subject.bytes, self->subject);
        return call->hint(call, "put the URI back, or " START_AFRESH);
    }
    grow(self, (int32_t)weir_mark_take(&from));
    for (int32_t p = 0; p < self->count; p++) {
        if (!is_mine(feed, p))
            continue;
        self->partitions[p].next = (int64_t)weir_mark_take(&from) + RD_KAFKA_OFFSET_BEGINNING;
        self->partitions[p].finished = weir_mark_take(&from);
    }
    return true;
}

static bool skip_to_end(consumer *self, int32_t number)
{
    weir_kafka_client *client = &self->client;
    weir_kafka_patience patience = WEIR_KAFKA_PATIENCE;
    int64_t first;
    while (rd_kafka_query_watermark_offsets(client->handle, rd_kafka_topic_name(client->topic),
                                            number, &first, &self->partitions[number].next,
                                            patience.this_ms))
        if (!weir_kafka_try_again(client, &patience, "find the end of a partition"))
            return false;
    return true;
}

static bool start(consumer *self, weir_feed *feed, int32_t number)
{
    partition *it = &self->partitions[number];
    if (rd_kafka_consume_start_queue(self->client.topic, number, it->next, self->client.queue) != 0)
        return weir_kafka_fail(&self->client, "read a partition", rd_kafka_last_error());
    it->started = true;
    char *name = weir_format("%s partition %d", self->client.call->name, number);
    feed->join(feed, (uint32_t)number, name);
    free(name);
    return true;
}

/* A partition that has been added is read from its start, wherever the others began. */
static bool discover(consumer *self, weir_feed *feed, bool from_end)
{
    weir_adapter_call *call = self->client.call;
    int32_t count;
    if (!weir_kafka_count_partitions(&self->client, self->client.topic, &count))
        return false;
    if (count < self->count)
        return call->retry(call, "the topic has %d partitions, and had %d", count, self->count);
    grow(self, count);
    for (int32_t p = 0; p < count; p++) {
        bool wanted =
            is_mine(feed, p) && !self->partitions[p].started && !self->partitions[p].finished;
        if (wanted && ((from_end && !skip_to_end(self, p)) || !start(self, feed, p)))
            return false;
    }
    self->discover_at = weir_steady_time() + ((const input_settings *)call->settings)->discover_ns;
    mark(self, feed);
    return true;
}

static bool open_consumer(weir_adapter_call *call, weir_feed *feed)
{
    consumer *self = call->state = weir_alloc(sizeof *self);
    const input_settings *given = call->settings;
    self->subject = weir_format("share %u of %u of \"%s\"", feed->share + 1, feed->share_count,
                                weir_kafka_topic_of(call));
    return restore(call, self, feed) &&
           weir_kafka_open(&self->client, call, RD_KAFKA_CONSUMER, weir_kafka_topic_of(call), usual,
                           needed) &&
           discover(self, feed, !feed->position.size && (given->from || feed->from_now));
}

static void close_consumer(weir_adapter_call *call)
{
    consumer *self = call->state;
    for (int32_t p = 0; p < self->count; p++)
        if (self->partitions[p].started)
            rd_kafka_consume_stop(self->client.topic, p);
    weir_kafka_close(&self->client);
    weir_buffer_free(&self->position);
    free(self->subject);
    free(self->partitions);
    free(self);
}

static bool take(consumer *self, weir_feed *feed, const rd_kafka_message_t *message)
{
    weir_adapter_call *call = self->client.call;
    bool known = message->partition >= 0 && message->partition < self->count;
    partition *it = known ? &self->partitions[message->partition] : NULL;
    if (it && it->finished)
        return true;
    if (it && !message->err) {
        feed->message(feed, (uint32_t)message->partition, (uint64_t)message->offset,
                      message->payload, message->len);
        it->next = message->offset + 1;
        return true;
    }
    if (it && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        /* The marker that ends a transaction has an offset too, and may be trimmed unread. */
        it->next = WEIR_MAX(it->next, message->offset);
        it->finished = !((const input_settings *)call->settings)->follow;
        if (it->finished)
            feed->leave(feed, (uint32_t)message->partition, false);
        return true;
    }
    if (it && it->next >= 0 && message->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET &&
        strcasestr(rd_kafka_message_errstr(message), "out of range")) {
        call->fail(call, "partition %d no longer has offset %" PRId64 ", which was to be read next",
                   message->partition, it->next);
        return call->hint(call, "the topic was trimmed or made anew; " START_AFRESH);
    }
    return weir_kafka_fail(&self->client, "read", message->err);
}

static bool is_finished(const consumer *self, const weir_feed *feed)
{
    for (int32_t p = 0; p < self->count; p++)
        if (is_mine(feed, p) && !self->partitions[p].finished)
            return false;
    return true;
}

static bool read_consumer(weir_adapter_call *call, weir_feed *feed)
{
    consumer *self = call->state;
    bool follow = ((const input_settings *)call->settings)->follow;
    if (!weir_kafka_serve(&self->client, 0) ||
        (follow && weir_steady_time() >= self->discover_at && !discover(self, feed, false)))
        return false;
    size_t count = 0, bytes = 0;
    for (rd_kafka_message_t *message;
         count < MESSAGES_AT_ONCE && bytes < BYTES_AT_ONCE &&
         (message = rd_kafka_consume_queue(self->client.queue, count ? 0 : WAIT_MS));
         count++) {
        bool taken = take(self, feed, message);
        bytes += message->len;
        rd_kafka_message_destroy(message);
        if (!taken)
            return false;
    }
    if (count)
        mark(self, feed);
    if (!follow && is_finished(self, feed))
        feed->end(feed);
    return true;
}

static bool split(weir_adapter_call *call, uint32_t *count)
{
    weir_kafka_client client;
    int32_t partitions = 0;
    bool counted = weir_kafka_open(&client, call, RD_KAFKA_CONSUMER, weir_kafka_topic_of(call),
                                   usual, needed) &&
                   weir_kafka_count_partitions(&client, client.topic, &partitions);
    weir_kafka_close(&client);
    *count = WEIR_MIN(*count, (uint32_t)partitions);
    return counted;
}

WEIR_INPUT_ADAPTER(kafka) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "kafka://BROKERS/TOPIC",
              .summary = "reads a topic; each of its partitions has a clock",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(input_settings),
              .format = "",
              .takes_properties = true},
    .check = weir_kafka_check,
    .split = split,
    .open = open_consumer,
    .read = read_consumer,
    .close = close_consumer,
};
