/* node/adapters/kafka/output.c: writes each row as a message. To be exactly-once, it commits them
 * in a transaction with the time that they reach, and asks for that time when it opens. */
#include <stdlib.h>

#include "node/adapters/kafka/progress.h"
#include "node/adapters/spelling.h"

enum { WAIT_MS = 100 };

typedef struct {
    weir_kafka_settings common;
    bool transactions;
    const char *progress_topic;
} output_settings;

static const weir_setting settings[] = {
    {.name = "transactions",
     .type = WEIR_SETTING_FLAG,
     .offset = offsetof(output_settings, transactions),
     .initial = "true",
     .help = "if false, it is at-least-once, and needs no other topic"},
    {.name = "progress",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(output_settings, progress_topic),
     .initial = "weir-progress",
     .help = "the topic in which transactions store how far each output has come"},
    WEIR_KAFKA_SETTINGS,
    {0},
};

typedef struct {
    weir_kafka_client client;
    rd_kafka_topic_t *progress_topic; /* NULL if there are no transactions */
    bool in_transaction;
    weir_buffer key;
} producer;

static weir_guarantee guarantee(const void *given)
{
    return ((const output_settings *)given)->transactions ? WEIR_GUARANTEE_EXACTLY_ONCE
                                                          : WEIR_GUARANTEE_AT_LEAST_ONCE;
}

/* Repeats a step of the transaction protocol that can be taken up again after a timeout. */
static bool settle(producer *self, rd_kafka_error_t *(*step)(rd_kafka_t *handle, int timeout_ms),
                   const char *doing)
{
    weir_kafka_patience patience = WEIR_KAFKA_PATIENCE;
    for (rd_kafka_error_t *error; (error = step(self->client.handle, patience.this_ms));) {
        bool again = rd_kafka_error_is_retriable(error);
        rd_kafka_resp_err_t code = rd_kafka_error_code(error);
        rd_kafka_error_destroy(error);
        if (!(again ? weir_kafka_try_again(&self->client, &patience, doing)
                    : weir_kafka_fail(&self->client, doing, code)))
            return false;
    }
    return !self->client.failed;
}

static rd_kafka_error_t *begin_step(rd_kafka_t *handle, int timeout_ms)
{
    (void)timeout_ms;
    return rd_kafka_begin_transaction(handle);
}

static bool begin(producer *self)
{
    if (self->progress_topic && !self->in_transaction)
        self->in_transaction = settle(self, begin_step, "begin a transaction");
    return self->in_transaction || !self->progress_topic;
}

/* Messages time out by themselves. */
static bool flush(producer *self)
{
    while (rd_kafka_flush(self->client.handle, WAIT_MS))
        if (!weir_kafka_serve(&self->client, 0))
            return false;
    return !self->client.failed;
}

static bool commit_with(producer *self, const char *key, const weir_kafka_progress *progress)
{
    /* The rows go first, so that the topic that all outputs share is held up only briefly. */
    bool ok = begin(self) && flush(self) &&
              weir_kafka_put_progress(&self->client, self->progress_topic, key, progress) &&
              flush(self) && settle(self, rd_kafka_commit_transaction, "commit");
    self->in_transaction &= !ok;
    return ok;
}

/* Starting transactions fences any earlier copy, and settles what it left open. */
static bool resume(producer *self, weir_drain *drain)
{
    weir_adapter_call *call = self->client.call;
    const char *topic = ((const output_settings *)call->settings)->progress_topic;
    weir_destination *destination = drain->destinations;
    self->progress_topic = rd_kafka_topic_new(self->client.handle, topic, NULL);
    if (!self->progress_topic)
        return call->fail(call, "\"%s\" cannot be a topic", topic);
    if (!weir_kafka_count_partitions(&self->client, self->progress_topic, &(int32_t){0}))
        return call->hint(call, "create it with cleanup.policy=compact, or add transactions=false");
    weir_kafka_progress found = {.through = WEIR_NOTHING_YET};
    if (!settle(self, rd_kafka_init_transactions, "start transactions") ||
        !commit_with(self, "fence", NULL) ||
        !weir_kafka_find_progress(call, topic, destination->identity, self->client.last_offset,
                                  &found))
        return false;
    /* Progress that has expired can only be older than what Weir knows to be committed. */
    destination->through = WEIR_MAX(destination->expected, found.through);
    return found.epoch <= drain->epoch ||
           call->fail(call, "a newer copy has taken this output over");
}

static bool open_producer(weir_adapter_call *call, weir_drain *drain)
{
    producer *self = call->state = weir_alloc(sizeof *self);
    const output_settings *given = call->settings;
    bool transactional =
        given->transactions && drain->resumable && drain->delivery == WEIR_GUARANTEE_EXACTLY_ONCE;
    char timeout[24], *identity = weir_format("weir-%s", drain->destinations->identity);
    snprintf(timeout, sizeof timeout, "%d", (int)(given->common.timeout_ns / WEIR_MILLISECOND));
    /* This partitioner is Java's, so that a key goes where other producers send it. */
    const weir_property usual[] = {
        {"partitioner", "murmur2_random"},
        {"enable.idempotence", "true"},
        {"queue.buffering.max.kbytes", "32768"},
        {transactional ? "transaction.timeout.ms" : "message.timeout.ms", timeout},
        {0}};
    const weir_property needed[] = {{"delivery.report.only.error", "false"},
                                    {transactional ? "transactional.id" : NULL, identity},
                                    {0}};
    bool opened = weir_kafka_open(&self->client, call, RD_KAFKA_PRODUCER, weir_kafka_topic_of(call),
                                  usual, needed);
    free(identity);
    return opened &&
           weir_kafka_count_partitions(&self->client, self->client.topic, &(int32_t){0}) &&
           (!transactional || resume(self, drain));
}

static void close_producer(weir_adapter_call *call, weir_drain *drain)
{
    (void)drain;
    producer *self = call->state;
    /* Readers would otherwise wait for the transaction to time out. */
    rd_kafka_error_t *error =
        self->in_transaction ? rd_kafka_abort_transaction(self->client.handle, WAIT_MS) : NULL;
    if (error)
        rd_kafka_error_destroy(error);
    if (self->progress_topic)
        rd_kafka_topic_destroy(self->progress_topic);
    weir_kafka_close(&self->client);
    weir_buffer_free(&self->key);
    free(self);
}

/* Returns NULL for a row with no key. */
static const char *make_key(producer *self, const weir_destination *destination,
                            const weir_output_rows *rows, size_t row)
{
    self->key.size = 0;
    bool keyed = false;
    for (size_t i = 0; i < destination->key_count; i++) {
        if (i)
            weir_buffer_append(&self->key, ",", 1);
        weir_output_spell(destination->heading, rows, destination->key[i], row, &self->key);
        keyed |= i || !weir_output_is_null(rows, destination->key[i], row);
    }
    return keyed ? weir_buffer_string(&self->key) : NULL;
}

static bool write_rows(weir_adapter_call *call, weir_drain *drain, size_t destination,
                       const weir_output_rows *rows)
{
    producer *self = call->state;
    if (!begin(self))
        return false;
    for (size_t row = 0; row < rows->count;) {
        weir_string message = rows->messages[row];
        const char *key = make_key(self, &drain->destinations[destination], rows, row);
        rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
        if (rd_kafka_produce(self->client.topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                             (void *)message.bytes, message.size, key, key ? self->key.size : 0,
                             NULL))
            code = rd_kafka_last_error();
        if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            if (!weir_kafka_serve(&self->client, WAIT_MS))
                return false;
            continue;
        }
        if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
            drain->reject(drain, destination, "the message is larger than message.max.bytes",
                          message);
        else if (code)
            return weir_kafka_fail(&self->client, "send", code);
        row++;
    }
    return weir_kafka_serve(&self->client, 0);
}

static bool commit(weir_adapter_call *call, weir_drain *drain, int64_t through)
{
    producer *self = call->state;
    if (!self->progress_topic)
        return flush(self);
    return commit_with(self, drain->destinations->identity,
                       &(weir_kafka_progress){drain->epoch, through});
}

WEIR_OUTPUT_ADAPTER(kafka) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "kafka://BROKERS/TOPIC",
              .summary = "writes each row as a message",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(output_settings),
              .format = "jsonl",
              .takes_properties = true,
              .keyed = true},
    .check = weir_kafka_check,
    .guarantee = guarantee,
    .open = open_producer,
    .write = write_rows,
    .commit = commit,
    .close = close_producer,
};
