/* cli/cluster/hosts.c: `weir up`, `down`, `manager` and `keygen`. */
#include "cli/cluster/hosts.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cascade/transport/credentials.h"
#include "cli/cluster/rest.h"
#include "cli/cluster/survey.h"
#include "cli/console/token.h"
#include "cli/deploy/deploy.h"
#include "cli/stop.h"
#include "coordination/config/address.h"
#include "coordination/folder.h"
#include "coordination/host/keeper.h"
#include "coordination/host/roster.h"
#include "coordination/quorum/certificates.h"
#include "coordination/quorum/membership.h"
#include "core/system.h"

#define LOOK_PERIOD (20 * WEIR_MILLISECOND)
#define PROBE_PATIENCE WEIR_SECOND
#define VOTE_PATIENCE (20 * WEIR_SECOND)
#define DOWN_PATIENCE (20 * WEIR_SECOND)

typedef struct {
    weir_cluster_choice cluster;
    const char *host;
} host_settings;

static const weir_option options[] = {
    WEIR_CONFIG_OPTION(host_settings),
    {.name = "host",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(host_settings, host),
     .value_name = "HOST",
     .help = "only this host"},
};

static bool choose_hosts(weir_arena *arena, const weir_config *config, const char *name,
                         weir_hosts *out, weir_error *err)
{
    const weir_host_config *named = name ? weir_config_host(config, name, err) : NULL;
    if (name && !named)
        return false;
    for (size_t i = 0; i < config->hosts.count; i++) {
        const weir_host_config *host = &config->hosts.items[i];
        if ((!named || host == named) && weir_address_is_local(host->address))
            WEIR_PUSH(arena, *out, host);
    }
    if (out->count)
        return true;
    if (named)
        return weir_fail(err, "host \"%s\" is at %s, which is not an address of this machine", name,
                         named->address);
    return weir_fail(err, "no host in the cluster file has an address of this machine");
}

/* A host that `up` has started is a `weir manager` with a session of its own and no terminal. */
static bool spawn_keeper(const weir_cluster *cluster, const char *host, pid_t *pid, weir_error *err)
{
    const char *arguments[] = {
        "weir", "manager", "--host", host, "-c", cluster->layout.config->path, NULL};
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    int cause =
        posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause == 0 || weir_fail(err, "could not start host \"%s\": %s", host, strerror(cause));
}

typedef struct {
    weir_settings settings;
    pid_t keeper;
    bool ours; /* we have started it */
} rising_host;

static bool answers(const weir_settings *settings, const char *url)
{
    weir_etcd_access access = settings->etcd;
    access.urls = (weir_strings){.items = &url, .count = 1};
    weir_gateway *gateway = weir_gateway_new(&access, -1);
    bool answered = weir_gateway_probe(gateway, "/version", PROBE_PATIENCE);
    weir_gateway_destroy(&gateway);
    return answered;
}

/* Whether our own members are up, and yet there are too few. A member answers its peers even then.
 */
static bool lacks_quorum(const rising_host *hosts, size_t count)
{
    const weir_settings *any = &hosts[0].settings;
    size_t up = 0;
    for (size_t i = 0; i < any->founders.count; i++) {
        const char *url = any->founders.items[i];
        bool answered = answers(any, url);
        for (size_t h = 0; !answered && h < count; h++)
            if (strcmp(hosts[h].settings.peer_url, url) == 0)
                return false;
        up += answered;
    }
    return any->etcd.managed && 2 * up <= any->founders.count;
}

static bool has_failed(const rising_host *host, const json_t *record)
{
    return weir_host_has_given_up(record) ||
           (host->ours && waitpid(host->keeper, NULL, WNOHANG) != 0);
}

/* A record from before a crash lingers until its lease ends. */
static const json_t *fresh_record(const weir_registry *registry, const rising_host *host)
{
    const json_t *record = weir_registry_find(registry, WEIR_KEY_HOSTS, host->settings.host).value;
    return weir_json_number(record, "keeper_pid") == host->keeper ? record : NULL;
}

static bool serves(const weir_registry *registry, const rising_host *host)
{
    const json_t *record = fresh_record(registry, host);
    WEIR_JSON_EACH (worker, json_object_get(record, "workers"))
        if (!weir_worker_find(registry, weir_json_text(worker, "name")))
            return false;
    return record && weir_registry_find(registry, WEIR_KEY_LEADER, "").value;
}

static bool await_hosts(weir_cluster *cluster, const rising_host *hosts, size_t count, bool *quorum,
                        weir_error *err)
{
    weir_time deadline = weir_steady_time() + WEIR_CLUSTER_PATIENCE;
    for (size_t next = 0; next < count;) {
        /* A member with no quorum would keep a read waiting. */
        weir_fail(err, "it does not serve after %s",
                  weir_duration_name(WEIR_CLUSTER_PATIENCE).text);
        if (!weir_registry_loaded(cluster->registry) && lacks_quorum(hosts, count))
            return !(*quorum = false);
        bool loaded = weir_cluster_try_load(cluster, err);
        while (loaded && next < count && serves(cluster->registry, &hosts[next]))
            next++;
        for (size_t i = next; i < count; i++) {
            bool failed = has_failed(&hosts[i], fresh_record(cluster->registry, &hosts[i]));
            if (!failed && weir_steady_time() < deadline)
                continue;
            if (failed)
                weir_fail(err, "one of its processes keeps failing");
            weir_error_prefix(err, "host \"%s\" has not come up", hosts[i].settings.host);
            return weir_error_hint(err, "see \"weir logs --host %s\", and with --etcd",
                                   hosts[i].settings.host);
        }
        weir_sleep(NULL, 0, weir_steady_time() + (next < count ? LOOK_PERIOD * (int64_t)count : 0));
    }
    return true;
}

typedef struct {
    const rising_host *hosts;
    size_t count;
} rising_hosts;

/* A host that was drained for maintenance takes work again once it has been brought back. */
static bool end_drains(void *context, const weir_registry *registry, weir_transaction *out,
                       weir_error *err)
{
    (void)err;
    const rising_hosts *all = context;
    for (size_t i = 0; i < all->count && !weir_transaction_full(out); i++) {
        const char *name = all->hosts[i].settings.host;
        if (all->hosts[i].ours && weir_host_is_draining(registry, name))
            weir_transaction_delete(out, WEIR_KEY_DRAINS, name);
    }
    return true;
}

weir_exit weir_start_hosts(weir_cluster *cluster, const weir_hosts *hosts, bool *quorum,
                           weir_error *err)
{
    rising_host *rising = WEIR_NEW(cluster->arena, rising_host, hosts->count);
    for (size_t i = 0; i < hosts->count; i++) {
        rising[i].settings = weir_layout_settings(&cluster->layout, hosts->items[i]);
        rising[i].keeper = weir_keeper_find(rising[i].settings.folder);
        rising[i].ours = !rising[i].keeper;
        if (rising[i].ours ? !weir_keeper_check(&rising[i].settings, err)
                           : !weir_keeper_check_folder(rising[i].settings.folder,
                                                       cluster->layout.config->name, err))
            return WEIR_EXIT_FAILED;
    }
    for (size_t i = 0; i < hosts->count; i++)
        if (rising[i].ours &&
            !spawn_keeper(cluster, rising[i].settings.host, &rising[i].keeper, err))
            return WEIR_EXIT_FAILED;
    *quorum = true;
    if (!await_hosts(cluster, rising, hosts->count, quorum, err) ||
        (*quorum &&
         !weir_cluster_change(cluster, end_drains, &(rising_hosts){rising, hosts->count}, err)))
        return WEIR_EXIT_FAILED;
    for (size_t i = 0; i < hosts->count; i++)
        printf("host %s %s\n", rising[i].settings.host,
               !*quorum         ? "is waiting for more coordinators"
               : rising[i].ours ? "is up"
                                : "was up already");
    return WEIR_EXIT_DONE;
}

static bool votes(weir_cluster *cluster, const char *peer_url)
{
    weir_members members;
    if (!weir_etcd_members(cluster->etcd, cluster->arena, &members, &(weir_error){0}))
        return false;
    const weir_member *member = weir_members_find(&members, peer_url);
    return member && !member->learner;
}

void weir_await_coordinators(weir_cluster *cluster)
{
    const weir_config *config = cluster->layout.config;
    weir_strings wanted = weir_json_strings(
        cluster->arena, weir_registry_find(cluster->registry, WEIR_KEY_CLUSTER, "").value, "peers");
    weir_time deadline = weir_steady_time() + VOTE_PATIENCE;
    for (size_t i = 0; config->managed && i < config->hosts.count; i++) {
        const weir_host_config *host = &config->hosts.items[i];
        if (!weir_registry_find(cluster->registry, WEIR_KEY_HOSTS, host->name).value)
            continue;
        const char *url = weir_layout_settings(&cluster->layout, host).peer_url;
        while (weir_strings_have(&wanted, url) && !votes(cluster, url)) {
            if (weir_steady_time() >= deadline) {
                printf("host %s has no vote in etcd yet; see \"weir logs\"\n", host->name);
                break;
            }
            weir_sleep(NULL, 0, weir_steady_time() + 5 * LOOK_PERIOD);
        }
    }
}

static bool has_run_before(const weir_cluster *cluster, const weir_hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (access(weir_layout_folder(&cluster->layout, hosts->items[i]->name), F_OK) == 0)
            return true;
    return false;
}

static weir_exit bring_up(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const host_settings *settings = call->settings;
    const weir_config *config = cluster->layout.config;
    weir_hosts hosts = {0};
    if (!choose_hosts(call->arena, config, settings->host, &hosts, err))
        return WEIR_EXIT_MISTAKE;
    /* A mistake in a group should not leave a new cluster half started. But a host that joins one
     * needs none of the groups' files. */
    if (hosts.count == config->hosts.count && !has_run_before(cluster, &hosts) &&
        !weir_deploy_check(call->arena, config, false, err))
        return WEIR_EXIT_MISTAKE;
    bool quorum;
    weir_exit status = weir_start_hosts(cluster, &hosts, &quorum, err);
    if (status != WEIR_EXIT_DONE || !quorum)
        return status;
    if (!weir_cluster_hosts(cluster->registry))
        return weir_deploy_first(cluster, err);
    weir_await_coordinators(cluster);
    return weir_rest_end(cluster, err) ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

WEIR_CLUSTER_COMMAND(up, bring_up)

/* By folder, so that it finds hosts that have been taken out of the file too. */
static weir_strings list_hosts(const weir_layout *layout, const char *only)
{
    weir_strings names = {0};
    DIR *folder = opendir(weir_layout_folder(layout, ""));
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        const weir_host_config *host =
            weir_config_host(layout->config, entry->d_name, &(weir_error){0});
        const char *path = weir_layout_folder(layout, entry->d_name);
        if (entry->d_name[0] != '.' && (!only || strcmp(entry->d_name, only) == 0) &&
            (!host || weir_address_is_local(host->address)) && weir_keeper_find(path) > 0 &&
            weir_keeper_check_folder(path, layout->config->name, &(weir_error){0}))
            WEIR_PUSH(layout->arena, names, weir_arena_format(layout->arena, "%s", entry->d_name));
    }
    if (folder)
        closedir(folder);
    return names;
}

static bool signal_keeper(const char *folder, int number, weir_error *err)
{
    pid_t keeper = weir_keeper_find(folder);
    return keeper <= 0 || kill(keeper, number) == 0 || !weir_keeper_find(folder) ||
           weir_fail_errno(err, "could not stop process %d, which keeps \"%s\"", keeper, folder);
}

static bool stop_hosts(const weir_layout *layout, const weir_strings *names, weir_error *err)
{
    for (size_t i = 0; i < names->count; i++)
        if (!signal_keeper(weir_layout_folder(layout, names->items[i]), SIGTERM, err))
            return false;
    weir_time deadline = weir_steady_time() + DOWN_PATIENCE;
    for (size_t i = 0; i < names->count; i++) {
        const char *folder = weir_layout_folder(layout, names->items[i]);
        while (weir_keeper_find(folder)) {
            if (weir_steady_time() > deadline && !signal_keeper(folder, SIGKILL, err))
                return false;
            weir_sleep(NULL, 0, weir_steady_time() + LOOK_PERIOD);
        }
        printf("host %s is down\n", names->items[i]);
    }
    return true;
}

static weir_exit rest_groups(weir_cluster *cluster, const weir_invocation *call, weir_error *err)
{
    const host_settings *settings = call->settings;
    weir_strings names = list_hosts(&cluster->layout, settings->host);
    return weir_rest_begin(cluster, &names, err) ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

static weir_exit down(const weir_invocation *call, weir_error *err)
{
    const host_settings *settings = call->settings;
    weir_layout layout = {weir_find_config(call->arena, &settings->cluster, err), call->arena,
                          NULL};
    if (!layout.config)
        return WEIR_EXIT_MISTAKE;
    weir_strings names = list_hosts(&layout, settings->host);
    if (settings->host && names.count == 0 &&
        !choose_hosts(call->arena, layout.config, settings->host, &(weir_hosts){0}, err))
        return WEIR_EXIT_MISTAKE;
    weir_error why;
    if (names.count > 0 && weir_with_cluster(call, rest_groups, &why) == WEIR_EXIT_FAILED)
        fprintf(stderr, "weir: at-most-once groups may lose their state: %s\n", why.message);
    if (names.count == 0)
        puts(settings->host ? "that host is not running" : "no host is running on this machine");
    return stop_hosts(&layout, &names, err) ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

static weir_exit manager(const weir_invocation *call, weir_error *err)
{
    const host_settings *chosen = call->settings;
    const weir_config *config = weir_find_config(call->arena, &chosen->cluster, err);
    weir_layout layout;
    weir_hosts hosts = {0};
    if (!config || !weir_layout_open(call->arena, config, &layout, err) ||
        !choose_hosts(call->arena, config, chosen->host, &hosts, err))
        return WEIR_EXIT_MISTAKE;
    if (hosts.count != 1) {
        weir_fail(err, "%zu hosts have an address of this machine", hosts.count);
        weir_error_hint(err, "choose one with --host");
        return WEIR_EXIT_MISTAKE;
    }
    weir_settings settings = weir_layout_settings(&layout, hosts.items[0]);
    weir_log_use(config->log_format);
    weir_name_process();
    weir_stop_catch_signals();
    /* Workers find a group's relative paths from here. */
    bool ok = (chdir(config->folder) == 0 ||
               weir_fail_errno(err, "could not enter \"%s\"", config->folder)) &&
              weir_keeper_check(&settings, err) &&
              weir_keeper_run(&settings, weir_stop_descriptor(), err);
    return ok ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

static weir_exit keygen(const weir_invocation *call, weir_error *err)
{
    const weir_config *config = weir_find_config(call->arena, call->settings, err);
    if (!config)
        return WEIR_EXIT_MISTAKE;
    const char *folder = weir_config_path(config, call->arena, config->keys_dir);
    if (rmdir(folder) != 0 && access(folder, F_OK) == 0) {
        weir_fail(err, "\"%s\" exists already", folder);
        weir_error_hint(err, "new keys shut out all that hold the old; for that, remove it first");
        return WEIR_EXIT_MISTAKE;
    }
    if (!weir_folder_make(folder, err))
        return WEIR_EXIT_FAILED;
    if (!weir_credentials_generate(folder, err) ||
        !weir_certificates_generate(folder, config->name, err) ||
        !weir_token_generate(folder, err)) {
        weir_folder_remove(folder, &(weir_error){0});
        return WEIR_EXIT_FAILED;
    }
    printf("the keys are in %s; copy that folder to every host\n", folder);
    return WEIR_EXIT_DONE;
}

const weir_command weir_command_up = {
    .name = "up",
    .summary = "starts this machine's hosts, and deploys the groups if the cluster is new",
    .details =
        "It returns when they serve. While too few coordinators are up for that, it says so\n"
        "and returns; the `up` that completes them deploys the groups.",
    .examples = "weir up\n"
                "# Bring one host back\n"
                "weir up -c /etc/weir/cluster.conf --host b\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(host_settings),
    .run = up,
};

const weir_command weir_command_down = {
    .name = "down",
    .summary = "stops this machine's hosts",
    .examples = "weir down\n"
                "weir down --host b\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(host_settings),
    .run = down,
};

const weir_command weir_command_manager = {
    .name = "manager",
    .summary = "runs one host in the foreground, for systemd or a container",
    .details = "It logs to standard error too, and ends on SIGTERM. It deploys nothing.",
    .examples = "weir manager -c /etc/weir/cluster.conf --host a\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(host_settings),
    .run = manager,
};

const weir_command weir_command_keygen = {
    .name = "keygen",
    .summary = "makes the keys that a cluster needs beyond loopback",
    .examples = "# Then copy the keys folder to each machine, beside the cluster file\n"
                "weir keygen -c /etc/weir/cluster.conf\n",
    .options = WEIR_OPTIONS(weir_cluster_options),
    .settings_size = sizeof(weir_cluster_settings),
    .run = keygen,
};
