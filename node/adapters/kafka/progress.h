/* node/adapters/kafka/progress.h: how far each output has come, kept in a topic of its own. An
 * output's last message there is written in the transaction that holds its rows. */
#pragma once
#include "node/adapters/kafka/client.h"

typedef struct {
    uint64_t epoch;
    int64_t through;
} weir_kafka_progress;

/* Queues a message for the topic's first partition. A NULL progress only deletes its key. */
bool weir_kafka_put_progress(weir_kafka_client *producer, rd_kafka_topic_t *topic, const char *key,
                             const weir_kafka_progress *progress);
/* Finds the key's last progress before `fence`, and leaves *out alone if it has none. `fence` is
 * the offset of a message that has been committed: to see that is to have seen all before it. */
bool weir_kafka_find_progress(weir_adapter_call *call, const char *topic, const char *key,
                              int64_t fence, weir_kafka_progress *out);
