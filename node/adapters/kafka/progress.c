#include "node/adapters/kafka/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/system.h"

enum { FIRST_WINDOW = 1024, WINDOW_GROWTH = 32, WAIT_MS = 100, VALUE_SIZE = 64 };

bool weir_kafka_put_progress(weir_kafka_client *producer, rd_kafka_topic_t *topic, const char *key,
                             const weir_kafka_progress *progress)
{
    char value[VALUE_SIZE];
    int size = progress ? snprintf(value, sizeof value, "%" PRIu64 " %" PRId64, progress->epoch,
                                   progress->through)
                        : 0;
    while (rd_kafka_produce(topic, 0, RD_KAFKA_MSG_F_COPY, progress ? value : NULL, (size_t)size,
                            key, strlen(key), NULL) != 0) {
        if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
            return weir_kafka_fail(producer, "store the progress", rd_kafka_last_error());
        if (!weir_kafka_serve(producer, WAIT_MS))
            return false;
    }
    return true;
}

static bool parse(const rd_kafka_message_t *message, const char *key, weir_kafka_progress *out)
{
    if (!message->len || message->len >= VALUE_SIZE || message->key_len != strlen(key) ||
        memcmp(message->key, key, message->key_len) != 0)
        return false;
    char value[VALUE_SIZE] = "", *rest;
    memcpy(value, message->payload, message->len);
    out->epoch = strtoull(value, &rest, 10);
    out->through = strtoll(rest, NULL, 10);
    return true;
}

typedef struct {
    weir_kafka_client client;
    const char *key;
    int64_t fence;
    weir_kafka_progress *progress;
    bool found;
    bool whole; /* the window reached back to the start of the partition */
} search;

/* Another output's open transaction holds up what follows it, until that commits or times out. */
static bool read_window(search *self, int64_t from)
{
    weir_kafka_client *client = &self->client;
    if (rd_kafka_consume_start_queue(client->topic, 0, from, client->queue) != 0)
        return weir_kafka_fail(client, "read the progress", rd_kafka_last_error());
    weir_time deadline = weir_steady_time() + client->timeout_ms * WEIR_MILLISECOND;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    bool fenced = false;
    while (!fenced && !code && weir_kafka_serve(client, 0)) {
        rd_kafka_message_t *message = rd_kafka_consume_queue(client->queue, WAIT_MS);
        if (!message) {
            code = weir_steady_time() < deadline ? code : RD_KAFKA_RESP_ERR__TIMED_OUT;
            continue;
        }
        code = message->err;
        self->found |= !code && parse(message, self->key, self->progress);
        fenced = !code && message->offset >= self->fence;
        deadline = weir_steady_time() + client->timeout_ms * WEIR_MILLISECOND;
        rd_kafka_message_destroy(message);
    }
    rd_kafka_consume_stop(client->topic, 0);
    return code ? weir_kafka_fail(client, "read the progress", code) : fenced;
}

bool weir_kafka_find_progress(weir_adapter_call *call, const char *topic, const char *key,
                              int64_t fence, weir_kafka_progress *out)
{
    static const weir_property needed[] = {
        {"isolation.level", "read_committed"}, {"auto.offset.reset", "earliest"},
        {"auto.commit.enable", "false"},       {"enable.partition.eof", "false"},
        {"fetch.wait.max.ms", "10"},           {0}};
    search self = {.key = key, .fence = fence, .progress = out};
    bool ok = weir_kafka_open(&self.client, call, RD_KAFKA_CONSUMER, topic, NULL, needed) &&
              weir_kafka_count_partitions(&self.client, self.client.topic, &(int32_t){0});
    for (int64_t window = FIRST_WINDOW; ok && !self.found && !self.whole; window *= WINDOW_GROWTH) {
        self.whole = window >= fence;
        ok = read_window(&self, self.whole ? RD_KAFKA_OFFSET_BEGINNING : fence - window);
    }
    weir_kafka_close(&self.client);
    return ok;
}
