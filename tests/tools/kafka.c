/* librdkafka's mock cluster, and a client for it:
 *
 *     kafka serve TOPIC:PARTITIONS...    prints its brokers; SIGUSR1 takes them down, SIGUSR2 up
 *     kafka put BROKERS TOPIC PARTITION  sends each line of standard input
 *     kafka get BROKERS TOPIC PARTITION  prints KEY, a tab and VALUE for each message
 */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "core/base.h"

enum { BROKERS = 2, PATIENCE_MS = 60000 };

static rd_kafka_t *new_handle(rd_kafka_type_t type, const char *brokers)
{
    char why[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set(conf, "bootstrap.servers", brokers, why, sizeof why);
    rd_kafka_conf_set(conf, "enable.partition.eof", "true", why, sizeof why);
    rd_kafka_conf_set(conf, "fetch.wait.max.ms", "10", why, sizeof why);
    rd_kafka_t *handle = rd_kafka_new(type, conf, why, sizeof why);
    WEIR_ASSERT(handle);
    return handle;
}

static _Noreturn void serve(char **topics)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    rd_kafka_mock_cluster_t *cluster =
        rd_kafka_mock_cluster_new(new_handle(RD_KAFKA_PRODUCER, ""), BROKERS);
    for (; *topics; topics++) {
        const char *name = strsep(topics, ":");
        rd_kafka_mock_topic_create(cluster, name, (int)strtol(*topics, NULL, 10), 1);
    }
    puts(rd_kafka_mock_cluster_bootstraps(cluster));
    for (int caught = 0;; puts(caught == SIGUSR1 ? "down" : "up")) {
        fflush(stdout);
        sigwait(&signals, &caught);
        for (int broker = 1; broker <= BROKERS; broker++)
            (caught == SIGUSR1 ? rd_kafka_mock_broker_set_down
                               : rd_kafka_mock_broker_set_up)(cluster, broker);
    }
}

static bool put(rd_kafka_t *handle, rd_kafka_topic_t *topic, int32_t partition)
{
    char *line = NULL;
    bool sent = true;
    size_t room = 0;
    for (ssize_t size; sent && (size = getline(&line, &room, stdin)) > 0;)
        sent = rd_kafka_produce(topic, partition, RD_KAFKA_MSG_F_COPY | RD_KAFKA_MSG_F_BLOCK, line,
                                (size_t)size - 1, NULL, 0, NULL) == 0;
    free(line);
    return sent && rd_kafka_flush(handle, PATIENCE_MS) == 0;
}

static bool get(rd_kafka_topic_t *topic, int32_t partition)
{
    rd_kafka_consume_start(topic, partition, RD_KAFKA_OFFSET_BEGINNING);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (rd_kafka_message_t *it; !code && (it = rd_kafka_consume(topic, partition, PATIENCE_MS));) {
        if (!(code = it->err))
            printf("%.*s\t%.*s\n", (int)it->key_len, it->key ? (char *)it->key : "", (int)it->len,
                   it->payload ? (char *)it->payload : "");
        rd_kafka_message_destroy(it);
    }
    rd_kafka_consume_stop(topic, partition);
    return code == RD_KAFKA_RESP_ERR__PARTITION_EOF;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "serve") == 0)
        serve(argv + 2);
    WEIR_ASSERT(argc == 5);
    bool putting = strcmp(argv[1], "put") == 0;
    rd_kafka_t *handle = new_handle(putting ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, argv[2]);
    rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, argv[3], NULL);
    int32_t partition = (int32_t)strtol(argv[4], NULL, 10);
    bool done = putting ? put(handle, topic, partition) : get(topic, partition);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(handle);
    return !done;
}
