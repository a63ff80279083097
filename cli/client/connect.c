#include "cli/client/connect.h"

#include <string.h>

#include "cascade/names.h"
#include "cli/stop.h"
#include "core/buffer.h"
#include "core/system.h"

/* A group that the cluster file lacks is far more often mistyped than about to be deployed. */
#define DOUBT (5 * WEIR_SECOND)
#define LAST_CHANCE (2 * WEIR_SECOND)

static bool is_doubtful(weir_arena *arena, const weir_config *config, const char *stream)
{
    const char *group = weir_arena_text(arena, stream, strcspn(stream, "."));
    return config && !weir_config_group(config, group, &(weir_error){0});
}

weir_client *weir_connect(const weir_invocation *call, const weir_cluster_choice *choice,
                          const char *own_name, weir_error *err)
{
    if (own_name && !weir_name_check(own_name, err)) {
        weir_error_prefix(err, "--name");
        return NULL;
    }
    if (!strchr(call->operands.items[0], '.')) {
        weir_fail(err, "\"%s\" is not of the form GROUP.NAME", call->operands.items[0]);
        weir_error_hint(err, "\"weir streams\" lists the names");
        return NULL;
    }
    weir_brokers brokers;
    if (!weir_find_brokers(call->arena, choice, &brokers, err))
        return NULL;
    weir_buffer addresses = {0};
    for (size_t i = 0; i < brokers.addresses.count; i++)
        weir_buffer_print(&addresses, "%s%s", i ? "," : "", brokers.addresses.items[i]);
    weir_client_options options = {weir_buffer_string(&addresses), brokers.keys_folder,
                                   brokers.cluster, WEIR_CLUSTER_PATIENCE / WEIR_MILLISECOND};
    weir_stop_catch_signals();
    weir_client *client = weir_client_new(&options, err);
    weir_buffer_free(&addresses);
    bool doubtful = is_doubtful(call->arena, brokers.config, call->operands.items[0]);
    if (client)
        weir_client_set_manner(client,
                               (weir_client_manner){weir_command_complain, doubtful ? DOUBT : 0});
    return client;
}

bool weir_connect_turn(weir_client *client, const weir_tether *tether, weir_time deadline, int fd,
                       weir_error *err)
{
    int fds[] = {weir_stop_requested() ? -1 : weir_stop_descriptor(), fd};
    weir_client_turn(client, deadline, fds, WEIR_LENGTH(fds));
    return weir_tether_check(tether, err);
}

weir_time weir_connect_last_chance(const weir_tether *tether, weir_time deadline)
{
    if (!weir_stop_requested() || deadline != WEIR_TIME_MAX)
        return deadline;
    return weir_steady_time() + (tether->found.stream ? LAST_CHANCE : 0);
}

weir_exit weir_connect_failure(const weir_tether *tether)
{
    return tether->mistaken ? WEIR_EXIT_MISTAKE : WEIR_EXIT_FAILED;
}
