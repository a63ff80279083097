/* cli/console/command.c: `weir console`. It asks the consoles themselves, and so needs no etcd. */
#include "cli/cluster/cluster.h"
#include "cli/console/console.h"
#include "cli/console/token.h"
#include "coordination/config/address.h"
#include "coordination/etcd/libcurl.h"

enum { PATIENCE_MS = 3000, MOST_ANSWER_BYTES = 4096 };

typedef struct {
    weir_cluster_choice cluster;
    const char *host;
    bool token;
} console_settings;

/* In order of preference. */
typedef enum { SILENT, FAILING, HEALTHY } condition;

static size_t take_answer(char *bytes, size_t size, size_t count, void *context)
{
    weir_buffer *answer = context;
    weir_buffer_append(answer, bytes, size * count);
    return answer->size <= MOST_ANSWER_BYTES ? size * count : 0;
}

/* Another program may have the port, and must not be offered the token. */
static condition probe(const char *url, const char *host)
{
    const weir_libcurl *curl = weir_curl();
    weir_buffer answer = {0};
    CURL *easy = curl->easy_init();
    CURLM *multi = curl->multi_init();
    curl->easy_setopt(easy, CURLOPT_URL, url);
    curl->easy_setopt(easy, CURLOPT_PROXY, "");
    curl->easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)PATIENCE_MS);
    curl->easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_answer);
    curl->easy_setopt(easy, CURLOPT_WRITEDATA, &answer);
    curl->multi_add_handle(multi, easy);
    for (int running; curl->multi_perform(multi, &running) == CURLM_OK && running;)
        curl->multi_poll(multi, NULL, 0, PATIENCE_MS, NULL);
    curl->multi_remove_handle(multi, easy);
    curl->easy_cleanup(easy);
    curl->multi_cleanup(multi);
    json_t *health = json_loads(weir_buffer_string(&answer), 0, NULL);
    condition found = !weir_json_is(health, "host", host)    ? SILENT
                      : weir_json_is(health, "status", "ok") ? HEALTHY
                                                             : FAILING;
    json_decref(health);
    weir_buffer_free(&answer);
    return found;
}

static const char *listening_address(const weir_config *config, const weir_host_config *host)
{
    return config->console.address ? config->console.address : host->address;
}

static const char *link_to(const weir_layout *layout, const weir_host_config *host,
                           const char *token)
{
    const char *address = listening_address(layout->config, host);
    return weir_console_link(layout->arena, weir_address_is_any(address) ? host->address : address,
                             host->port + WEIR_PORT_CONSOLE, token);
}

static const weir_host_config *choose(const weir_layout *layout, const weir_host_config *only)
{
    const weir_config *config = layout->config;
    const weir_host_config *best = NULL;
    condition best_found = SILENT;
    for (size_t i = 0; i < config->hosts.count && best_found != HEALTHY; i++) {
        const weir_host_config *host = &config->hosts.items[i];
        if (only && host != only)
            continue;
        condition found = probe(
            weir_arena_format(layout->arena, "%shealth", link_to(layout, host, NULL)), host->name);
        best = found > best_found ? host : best;
        best_found = WEIR_MAX(best_found, found);
    }
    return best;
}

static weir_exit print_token(const weir_layout *layout, weir_error *err)
{
    if (!layout->keys_folder) {
        weir_fail(err, "cluster \"%s\" has no keys, and so no token", layout->config->name);
        weir_error_hint(err, "a console on loopback needs none");
        return WEIR_EXIT_MISTAKE;
    }
    const char *token = weir_token_load(layout->arena, layout->keys_folder, err);
    if (token)
        puts(token);
    return token ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

static weir_exit print_link(const weir_layout *layout, const weir_host_config *only,
                            weir_error *err)
{
    const weir_host_config *host = choose(layout, only);
    if (!host) {
        weir_fail(err, "no console of %s \"%s\" answers", only ? "host" : "cluster",
                  only ? only->name : layout->config->name);
        weir_error_hint(err, "\"weir up\" starts the hosts, and \"weir logs\" says if one has no "
                             "console");
        return WEIR_EXIT_FAILED;
    }
    const char *token = NULL;
    if (!weir_address_is_loopback(listening_address(layout->config, host)) &&
        !(token = weir_token_load(layout->arena, layout->keys_folder, err)))
        return WEIR_EXIT_FAILED;
    puts(link_to(layout, host, token));
    return WEIR_EXIT_DONE;
}

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    const console_settings *settings = call->settings;
    const weir_config *config = weir_find_config(call->arena, &settings->cluster, err);
    const weir_host_config *only = NULL;
    weir_layout layout;
    if (!config || !weir_layout_open(call->arena, config, &layout, err) ||
        (settings->host && !(only = weir_config_host(config, settings->host, err))))
        return WEIR_EXIT_MISTAKE;
    if (settings->token)
        return print_token(&layout, err);
    if (config->console.enabled)
        return print_link(&layout, only, err);
    weir_fail(err, "the cluster file turns the console off");
    weir_error_hint(err, "remove its \"enabled = false\", and restart the hosts");
    return WEIR_EXIT_MISTAKE;
}

static const weir_option options[] = {
    WEIR_CONFIG_OPTION(console_settings),
    {.name = "host",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(console_settings, host),
     .value_name = "HOST",
     .help = "this host's, and not the first that is healthy"},
    {.name = "token",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(console_settings, token),
     .help = "print only the token, as for Prometheus"},
};

const weir_command weir_command_console = {
    .name = "console",
    .summary = "prints a link to the cluster's console, for a browser",
    .details = "Every host serves the console on its port + 3. Off loopback, the link carries the\n"
               "token. To watch one query with no cluster, use \"weir run --console\".",
    .examples = "weir console\n"
                "weir console --token > weir.token\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(console_settings),
    .run = run,
};
