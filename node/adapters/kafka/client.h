/* node/adapters/kafka/client.h: one librdkafka handle on the URI's topic, for the input or the
 * output. It belongs to the adapter's thread, and reports to its call. */
#pragma once
#include <librdkafka/rdkafka.h>

#include "core/time.h"
#include "weir.h"

/* Either adapter's settings start with these. */
typedef struct {
    const char *user, *password;
    int64_t timeout_ns;
} weir_kafka_settings;

#define WEIR_KAFKA_SETTINGS                                                           \
    {.name = "user",                                                                  \
     .type = WEIR_SETTING_TEXT,                                                       \
     .offset = offsetof(weir_kafka_settings, user),                                   \
     .help = "logs in by SASL, with PLAIN over TLS unless properties say else"},      \
        {.name = "password",                                                          \
         .type = WEIR_SETTING_TEXT,                                                   \
         .offset = offsetof(weir_kafka_settings, password),                           \
         .secret = true,                                                              \
         .help = "that user's"},                                                      \
    {                                                                                 \
        .name = "timeout", .type = WEIR_SETTING_DURATION,                             \
        .offset = offsetof(weir_kafka_settings, timeout_ns), .initial = "30 seconds", \
        .least = WEIR_SECOND, .most = 15 * WEIR_MINUTE,                               \
        .help = "how long the brokers may take before it connects afresh"             \
    }

typedef struct {
    weir_adapter_call *call;
    rd_kafka_t *handle;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue; /* a consumer's messages */
    int timeout_ms;
    bool failed;         /* a callback has told the call why */
    char trouble[256];   /* the last that a broker gave, which says more than "all are down" */
    int64_t last_offset; /* of the last message that a producer delivered */
} weir_kafka_client;

/* Refuses an address that is not BROKERS/TOPIC, and properties that librdkafka does not have. */
bool weir_kafka_check(weir_adapter_call *call);
const char *weir_kafka_topic_of(const weir_adapter_call *call);

/* Both lists end with no name. The user's properties win over `usual`, but not over `needed`. The
 * client must not move, and is closed even if this fails. */
bool weir_kafka_open(weir_kafka_client *self, weir_adapter_call *call, rd_kafka_type_t type,
                     const char *topic, const weir_property *usual, const weir_property *needed);
void weir_kafka_close(weir_kafka_client *self);

/* Runs the callbacks. Returns false if they found a failure, or the call is interrupted. */
bool weir_kafka_serve(weir_kafka_client *self, int timeout_ms);
/* Tells the call, as a failure that may pass unless it plainly will not. Returns false. */
bool weir_kafka_fail(weir_kafka_client *self, const char *doing, rd_kafka_resp_err_t code);
/* Asks the brokers how many partitions a topic has. */
bool weir_kafka_count_partitions(weir_kafka_client *self, rd_kafka_topic_t *topic, int32_t *count);

/* The timeouts for one request, which grow, so that it can be interrupted and can yet be slow. */
typedef struct {
    int this_ms, spent_ms;
} weir_kafka_patience;
#define WEIR_KAFKA_PATIENCE ((weir_kafka_patience){.this_ms = 250})
/* After an attempt that timed out: returns false, having told the call, if there is to be no other.
 */
bool weir_kafka_try_again(weir_kafka_client *self, weir_kafka_patience *patience,
                          const char *doing);
