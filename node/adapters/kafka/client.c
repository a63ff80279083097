#include "node/adapters/kafka/client.h"

#include <stdio.h>
#include <string.h>

#include "core/text.h"

enum { LONGEST_ATTEMPT_MS = 4000, LONGEST_TOPIC = 249 };

const char *weir_kafka_topic_of(const weir_adapter_call *call)
{
    const char *slash = strchr(call->address, '/');
    return slash ? slash + 1 : "";
}

static bool set(weir_adapter_call *call, rd_kafka_conf_t *conf, const char *name, const char *value)
{
    char why[256];
    if (strstr(name, "plugin.library"))
        return call->fail(call, "\"%s\" is refused: plug-ins load only from the plug-in folder",
                          name);
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, why, sizeof why);
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return call->fail(call, "there is no option or librdkafka property \"%s\"", name);
    return result == RD_KAFKA_CONF_OK || call->fail(call, "%s: %s", name, why);
}

static bool set_all(weir_adapter_call *call, rd_kafka_conf_t *conf, const weir_property *properties,
                    size_t most)
{
    for (size_t i = 0; properties && i < most && properties[i].name; i++)
        if (!set(call, conf, properties[i].name, properties[i].value))
            return false;
    return true;
}

static bool is_topic(const char *name)
{
    size_t size = 0;
    while (weir_is_letter(name[size]) || weir_is_digit(name[size]) ||
           (name[size] && strchr("._-", name[size])))
        size++;
    return size && size <= LONGEST_TOPIC && !name[size];
}

bool weir_kafka_check(weir_adapter_call *call)
{
    if (*call->address == '/' || !is_topic(weir_kafka_topic_of(call))) {
        call->fail(call, "the address is not BROKERS/TOPIC");
        return call->hint(call, "write it like kafka://one:9092,two:9092/readings");
    }
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    bool valid = set_all(call, conf, call->properties, call->property_count);
    rd_kafka_conf_destroy(conf);
    return valid;
}

bool weir_kafka_fail(weir_kafka_client *self, const char *doing, rd_kafka_resp_err_t code)
{
    weir_adapter_call *call = self->call;
    bool lasting = code == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
                   code == RD_KAFKA_RESP_ERR_SASL_AUTHENTICATION_FAILED ||
                   code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                   code == RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED ||
                   code == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED ||
                   code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    bool local = code < RD_KAFKA_RESP_ERR__END && *self->trouble;
    self->failed = true;
    (lasting ? call->fail : call->retry)(call, "could not %s: %s", doing,
                                         local ? self->trouble : rd_kafka_err2str(code));
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        call->hint(call,
                   "set message.max.bytes to the topic's limit, so that such a row is rejected");
    return false;
}

static void on_error(rd_kafka_t *handle, int code, const char *reason, void *context)
{
    (void)handle;
    weir_kafka_client *self = context;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        /* Without the time that it took, which would make each failure a new one. */
        const char *timing = strstr(reason, " (after ");
        snprintf(self->trouble, sizeof self->trouble, "%.*s", timing ? (int)(timing - reason) : -1,
                 reason);
    }
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__FATAL ||
        code == RD_KAFKA_RESP_ERR__AUTHENTICATION)
        weir_kafka_fail(self, "use the brokers", (rd_kafka_resp_err_t)code);
}

static void on_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *context)
{
    (void)handle;
    weir_kafka_client *self = context;
    if (message->err)
        weir_kafka_fail(self, "deliver a message", message->err);
    self->last_offset = message->offset;
}

static bool configure(weir_kafka_client *self, rd_kafka_conf_t *conf, const weir_property *usual,
                      const weir_property *needed)
{
    weir_adapter_call *call = self->call;
    const weir_kafka_settings *given = call->settings;
    char brokers[4096];
    snprintf(brokers, sizeof brokers, "%.*s", (int)strcspn(call->address, "/"), call->address);
    const weir_property common[] = {{"bootstrap.servers", brokers},
                                    {"client.id", "weir"},
                                    {"socket.keepalive.enable", "true"},
                                    {0}};
    const weir_property login[] = {{"security.protocol", "sasl_ssl"},
                                   {"sasl.mechanism", "PLAIN"},
                                   {"sasl.username", given->user},
                                   {"sasl.password", given->password},
                                   {0}};
    rd_kafka_conf_set_opaque(conf, self);
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_log_cb(conf, NULL);
    return set_all(call, conf, common, SIZE_MAX) && set_all(call, conf, usual, SIZE_MAX) &&
           (!given->user || set_all(call, conf, login, SIZE_MAX)) &&
           set_all(call, conf, call->properties, call->property_count) &&
           set_all(call, conf, needed, SIZE_MAX);
}

bool weir_kafka_open(weir_kafka_client *self, weir_adapter_call *call, rd_kafka_type_t type,
                     const char *topic, const weir_property *usual, const weir_property *needed)
{
    const weir_kafka_settings *given = call->settings;
    *self = (weir_kafka_client){.call = call,
                                .timeout_ms = (int)(given->timeout_ns / WEIR_MILLISECOND)};
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    if (type == RD_KAFKA_PRODUCER)
        rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    char why[256];
    if (configure(self, conf, usual, needed) &&
        !(self->handle = rd_kafka_new(type, conf, why, sizeof why)))
        call->fail(call, "%s", why);
    if (!self->handle) {
        rd_kafka_conf_destroy(conf);
        return false;
    }
    if (type == RD_KAFKA_CONSUMER)
        self->queue = rd_kafka_queue_new(self->handle);
    self->topic = rd_kafka_topic_new(self->handle, topic, NULL);
    return self->topic || call->fail(call, "could not use the topic \"%s\": %s", topic,
                                     rd_kafka_err2str(rd_kafka_last_error()));
}

void weir_kafka_close(weir_kafka_client *self)
{
    if (self->queue)
        rd_kafka_queue_destroy(self->queue);
    if (self->topic)
        rd_kafka_topic_destroy(self->topic);
    if (self->handle)
        rd_kafka_destroy_flags(self->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    *self = (weir_kafka_client){0};
}

bool weir_kafka_serve(weir_kafka_client *self, int timeout_ms)
{
    rd_kafka_poll(self->handle, timeout_ms);
    return !self->failed && self->call->wait(self->call, -1, 0, 0) != WEIR_WAIT_INTERRUPTED;
}

bool weir_kafka_try_again(weir_kafka_client *self, weir_kafka_patience *patience, const char *doing)
{
    patience->spent_ms += patience->this_ms;
    patience->this_ms = WEIR_MIN(2 * patience->this_ms, LONGEST_ATTEMPT_MS);
    return weir_kafka_serve(self, 0) &&
           (patience->spent_ms < self->timeout_ms ||
            weir_kafka_fail(self, doing, RD_KAFKA_RESP_ERR__TIMED_OUT));
}

bool weir_kafka_count_partitions(weir_kafka_client *self, rd_kafka_topic_t *topic, int32_t *count)
{
    const struct rd_kafka_metadata *found;
    weir_kafka_patience patience = WEIR_KAFKA_PATIENCE;
    while (rd_kafka_metadata(self->handle, 0, topic, &found, patience.this_ms))
        if (!weir_kafka_try_again(self, &patience, "reach the brokers"))
            return false;
    rd_kafka_resp_err_t code = found->topic_cnt ? found->topics->err : RD_KAFKA_RESP_ERR_NO_ERROR;
    *count = found->topic_cnt ? found->topics->partition_cnt : 0;
    rd_kafka_metadata_destroy(found);
    if (code && code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return weir_kafka_fail(self, "list the partitions", code);
    return (*count && !code) ||
           self->call->retry(self->call, "there is no topic \"%s\"", rd_kafka_topic_name(topic));
}
