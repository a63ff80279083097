#include "coordination/config/layout.h"

#include <string.h>
#include <unistd.h>

#include "coordination/config/address.h"

bool weir_layout_open(weir_arena *arena, const weir_config *config, weir_layout *out,
                      weir_error *err)
{
    const char *keys = weir_config_path(config, arena, config->keys_dir);
    *out = (weir_layout){config, arena, access(keys, F_OK) == 0 ? keys : NULL};
    const weir_host_config *first = &config->hosts.items[0];
    const char *console = config->console.enabled ? config->console.address : NULL;
    if (out->keys_folder)
        return true;
    if (!weir_address_is_loopback(first->address))
        weir_fail(
            err, "host \"%s\" is not on loopback, so the cluster needs keys, and \"%s\" is missing",
            first->name, keys);
    else if (console && !weir_address_is_loopback(console))
        weir_fail(err, "the console is not on loopback, so it needs a token, and \"%s\" is missing",
                  keys);
    else
        return true;
    return weir_error_hint(err, "run \"weir keygen\" once, and copy that folder to every host");
}

const char *weir_layout_folder(const weir_layout *self, const char *host)
{
    return weir_arena_format(self->arena, "%s/%s",
                             weir_config_path(self->config, self->arena, self->config->data_dir),
                             host);
}

const char *weir_layout_broker(const weir_layout *self, const weir_host_config *host)
{
    return weir_endpoint_name(self->arena, host->address, host->port);
}

static const char *url_of(const weir_layout *self, const weir_host_config *host, int64_t offset)
{
    return weir_arena_format(self->arena, "%s://%s", self->keys_folder ? "https" : "http",
                             weir_endpoint_name(self->arena, host->address, host->port + offset));
}

static weir_strings member_urls(const weir_layout *self, int64_t offset)
{
    const weir_config *config = self->config;
    weir_strings urls = {0};
    for (size_t i = 0; config->managed && i < config->coordinators.count; i++) {
        weir_error checked;
        const weir_host_config *host =
            weir_config_host(config, config->coordinators.items[i], &checked);
        WEIR_PUSH(self->arena, urls, url_of(self, host, offset));
    }
    return urls;
}

weir_etcd_access weir_layout_etcd(const weir_layout *self, const weir_host_config *host)
{
    const weir_config *config = self->config;
    weir_strings urls = config->managed ? member_urls(self, WEIR_PORT_ETCD) : config->coordinators;
    size_t first = host ? (size_t)(host - config->hosts.items) : 0;
    for (size_t i = 0; host && i < urls.count; i++)
        if (strcmp(config->coordinators.items[i], host->name) == 0)
            first = i;
    weir_etcd_access access = {config->name, {0}, self->keys_folder, config->managed};
    for (size_t i = 0; i < urls.count; i++)
        WEIR_PUSH(self->arena, access.urls, urls.items[(first + i) % urls.count]);
    return access;
}

weir_settings weir_layout_settings(const weir_layout *self, const weir_host_config *host)
{
    const weir_config *config = self->config;
    return (weir_settings){
        .host = host->name,
        .address = host->address,
        .port = host->port,
        .workers = host->workers,
        .cpus = host->cpus,
        .relay = host->relay,
        .folder = weir_layout_folder(self, host->name),
        .etcd = weir_layout_etcd(self, host),
        .client_url = url_of(self, host, WEIR_PORT_ETCD),
        .peer_url = url_of(self, host, WEIR_PORT_ETCD_PEER),
        .founders = member_urls(self, WEIR_PORT_ETCD_PEER),
        .restart = config->restart,
        .host_timeout_ns = config->host_timeout_ns,
        .on_event = config->on_event,
        .library_folder = weir_config_path(config, self->arena, config->plugin_dir),
        .log_bytes = config->log_bytes,
        .log_files = config->log_files,
        .json_log = config->log_format == WEIR_LOG_JSON,
        .console = config->console,
    };
}

json_t *weir_layout_record(const weir_layout *self)
{
    json_t *hosts = json_object();
    for (size_t i = 0; i < self->config->hosts.count; i++) {
        const weir_host_config *host = &self->config->hosts.items[i];
        json_object_set_new(hosts, host->name,
                            json_pack("{ss sb sI}", "broker", weir_layout_broker(self, host),
                                      "relay", host->relay, "workers", host->workers));
    }
    weir_strings urls = member_urls(self, WEIR_PORT_ETCD),
                 peers = member_urls(self, WEIR_PORT_ETCD_PEER);
    return json_pack("{so sI sI so so}", "hosts", hosts, "multiplicity", self->config->multiplicity,
                     "store_size", self->config->store_bytes, "etcd", weir_json_array(&urls),
                     "peers", weir_json_array(&peers));
}
