#include "coordination/quorum/member.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "coordination/folder.h"
#include "coordination/quorum/certificates.h"
#include "coordination/quorum/membership.h"
#include "core/log.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time.h"

#define JOIN_RETRY (250 * WEIR_MILLISECOND)
#define TIMER_SLACK (10 * WEIR_MILLISECOND)
enum { MOST_URL_BYTES = 256 };

/* Heartbeats are most of what an idle host costs, and an election is part of how long it takes to
 * replace a lost one. These are as slow as a replacement within 5 s allows. */
static const char *const lasting_flags[] = {
    "--heartbeat-interval=130", "--election-timeout=650",          "--pre-vote=true",
    "--snapshot-count=10000",   "--auto-compaction-mode=periodic", "--auto-compaction-retention=5m",
};

/* A lone member elects itself at its first time-out, and nothing that it holds outlives the run. */
static const char *const temporary_flags[] = {
    "--heartbeat-interval=10",         "--election-timeout=50",          "--unsafe-no-fsync=true",
    "--auto-compaction-mode=periodic", "--auto-compaction-retention=5m",
};

bool weir_member_installed(weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    bool found = weir_find_program(arena, "etcd") != NULL;
    weir_arena_destroy(&arena);
    if (found)
        return true;
    weir_fail(err, "a cluster needs etcd, and there is no \"etcd\" on the PATH");
    return weir_error_hint(err, "install it: on Debian, \"apt install etcd-server\"");
}

static void add_flag(weir_arena *arena, weir_launch *launch, const char *name, const char *value)
{
    WEIR_PUSH(arena, launch->arguments, weir_arena_format(arena, "--%s=%s", name, value));
}

static const char *certificate_path(const weir_settings *settings, weir_arena *arena)
{
    return weir_arena_format(arena, "%s/etcd.crt", settings->folder);
}

static void add_tls_flags(const weir_settings *settings, weir_arena *arena, weir_launch *launch)
{
    const char *keys = settings->etcd.keys_folder;
    const char *flags[][2] = {
        {"cert-file", certificate_path(settings, arena)},
        {"key-file", weir_arena_format(arena, "%s/" WEIR_TLS_KEY, keys)},
        {"trusted-ca-file", weir_arena_format(arena, "%s/" WEIR_TLS_AUTHORITY, keys)},
        {"client-cert-auth", "true"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(flags); i++) {
        add_flag(arena, launch, flags[i][0], flags[i][1]);
        add_flag(arena, launch, weir_arena_format(arena, "peer-%s", flags[i][0]), flags[i][1]);
    }
    /* A host with several addresses may dial from one that it does not listen on. */
    add_flag(arena, launch, "experimental-peer-skip-client-san-verification", "true");
}

/* Only a member's own name matters, and the others need only differ. */
static const char *initial_cluster(const weir_settings *settings, weir_arena *arena,
                                   const weir_strings *peers)
{
    const char *list = "";
    for (size_t i = 0; i < peers->count; i++) {
        const char *url = peers->items[i];
        const char *name = strcmp(url, settings->peer_url) == 0
                               ? settings->host
                               : weir_arena_format(arena, "peer.%zu", i + 1);
        list = weir_arena_format(arena, "%s%s%s=%s", list, i ? "," : "", name, url);
    }
    return list;
}

weir_launch weir_member_launch(const weir_settings *settings, weir_arena *arena,
                               const weir_strings *peers, bool exist)
{
    const char *program = weir_find_program(arena, "etcd");
    weir_launch launch = {.program = program ? program : "/usr/bin/etcd",
                          .output_fd = settings->etcd_output_fd};
    WEIR_PUSH(arena, launch.arguments, "etcd");
    add_flag(arena, &launch, "name", settings->host);
    add_flag(arena, &launch, "data-dir", weir_arena_format(arena, "%s/etcd", settings->folder));
    add_flag(arena, &launch, "listen-client-urls", settings->client_url);
    add_flag(arena, &launch, "advertise-client-urls", settings->client_url);
    add_flag(arena, &launch, "listen-peer-urls", settings->peer_url);
    add_flag(arena, &launch, "initial-advertise-peer-urls", settings->peer_url);
    add_flag(arena, &launch, "initial-cluster", initial_cluster(settings, arena, peers));
    add_flag(arena, &launch, "initial-cluster-state", exist ? "existing" : "new");
    add_flag(arena, &launch, "initial-cluster-token", settings->etcd.cluster);
    add_flag(arena, &launch, "max-request-bytes", "10485760");
    add_flag(arena, &launch, "logger", "zap");
    add_flag(arena, &launch, "log-level", "warn");
    if (settings->etcd.keys_folder)
        add_tls_flags(settings, arena, &launch);

    bool temporary = weir_settings_temporary(settings);
    size_t count = temporary ? WEIR_LENGTH(temporary_flags) : WEIR_LENGTH(lasting_flags);
    for (size_t i = 0; i < count; i++)
        WEIR_PUSH(arena, launch.arguments, temporary ? temporary_flags[i] : lasting_flags[i]);
    /* It has little to do, and each more thread of Go's adds to its cost when idle. */
    WEIR_PUSH(arena, launch.variables, "GOMAXPROCS=1");
    /* Go would send its peers' traffic, and its gateway's own, to any proxy that is named. */
    WEIR_PUSH(arena, launch.variables, "NO_PROXY=*");
    WEIR_PUSH(arena, launch.variables, "no_proxy=*");
    return launch;
}

static char *mark_path(const weir_settings *settings)
{
    return weir_format("%s/etcd/member/served", settings->folder);
}

bool weir_member_has_served(const weir_settings *settings)
{
    char *path = mark_path(settings);
    bool marked = access(path, F_OK) == 0;
    free(path);
    return marked;
}

void weir_member_mark_served(const weir_settings *settings)
{
    char *path = mark_path(settings);
    weir_error err;
    if (!weir_write_small_file(path, weir_text_of(settings->peer_url), &err))
        weir_log_error(WEIR_LOG_ERROR, &err);
    free(path);
}

bool weir_member_check_data(const weir_settings *settings, weir_arena *arena, weir_error *err)
{
    char *path = mark_path(settings);
    weir_text before;
    bool marked = weir_read_small_file(arena, path, MOST_URL_BYTES, &before, &(weir_error){0});
    free(path);
    if (!marked || strcmp(before.bytes, settings->peer_url) == 0)
        return true;
    weir_fail(err, "its etcd was set up as %s, and the cluster file and keys now make it %s",
              before.bytes, settings->peer_url);
    return weir_error_hint(
        err,
        "change that back, or replace this member by removing \"%s/etcd\": on one host at a time, "
        "and only while most of the coordinators are running",
        settings->folder);
}

weir_etcd_access weir_member_others(const weir_settings *settings, weir_arena *arena)
{
    weir_etcd_access others = settings->etcd;
    others.urls = (weir_strings){0};
    for (size_t i = 0; i < settings->etcd.urls.count; i++)
        if (strcmp(settings->etcd.urls.items[i], settings->client_url) != 0)
            WEIR_PUSH(arena, others.urls, settings->etcd.urls.items[i]);
    return others;
}

/* Once there is a cluster, what was deployed counts, and not this host's file. */
static bool is_wanted(const weir_settings *settings, weir_etcd *others, weir_arena *arena)
{
    weir_update found = {0};
    weir_error ignored;
    weir_strings wanted = settings->founders;
    if (others && weir_etcd_list(others, WEIR_KEY_CLUSTER, &found, &ignored) && found.count)
        wanted = weir_json_strings(arena, found.records[0].value, "peers");
    weir_update_clear(&found);
    return weir_strings_have(&wanted, settings->peer_url);
}

static bool forget_data(const weir_settings *settings, weir_arena *arena, weir_error *err)
{
    return weir_folder_remove(weir_arena_format(arena, "%s/etcd", settings->folder), err);
}

static bool become_etcd(const weir_settings *settings, weir_arena *arena, const weir_strings *peers,
                        bool exist, weir_error *err)
{
    const char *keys = settings->etcd.keys_folder;
    if (keys &&
        !weir_certificates_issue(keys, settings->address, certificate_path(settings, arena), err))
        return false;
    weir_launch launch = weir_member_launch(settings, arena, peers, exist);
    WEIR_PUSH(arena, launch.arguments, NULL);
    for (size_t i = 0; i < launch.variables.count; i++)
        putenv((char *)launch.variables.items[i]);
    /* Each heartbeat sets Go's monitor thread napping for microseconds at a time. Letting the
     * kernel stretch those naps saves about a quarter of what an idle member costs. */
    prctl(PR_SET_TIMERSLACK, (unsigned long)TIMER_SLACK);
    if (dup2(launch.output_fd, STDOUT_FILENO) >= 0 && dup2(launch.output_fd, STDERR_FILENO) >= 0)
        execv(launch.program, (char **)launch.arguments.items);
    return weir_fail_errno(err, "could not run %s", launch.program);
}

static bool enter(const weir_settings *settings, weir_arena *arena, const weir_members *members,
                  weir_error *err)
{
    weir_strings peers = {0};
    for (size_t i = 0; i < members->count; i++)
        WEIR_PUSH(arena, peers, members->items[i].peer_url);
    /* A learner has promised nothing, and what is here belongs to an earlier member. */
    if (weir_members_find(members, settings->peer_url)->learner &&
        !forget_data(settings, arena, err))
        return false;
    return become_etcd(settings, arena, &peers, true, err);
}

static void ask(weir_etcd *others, weir_member_change change, const weir_member *member,
                weir_error *last)
{
    const char *what = change == WEIR_MEMBER_ADD ? "add this host to etcd"
                                                 : "remove the member that has lost its data";
    weir_error why;
    if (weir_etcd_change_member(others, change, member, &why)) {
        weir_log(WEIR_LOG_INFO, "the other members agreed to %s", what);
        return;
    }
    if (!last->message[0])
        weir_log(WEIR_LOG_INFO, "waiting to %s: %s", what, why.message);
    *last = why;
    weir_sleep(NULL, 0, weir_steady_time() + JOIN_RETRY);
}

static bool join(const weir_settings *settings, weir_slot *slot, weir_etcd *others,
                 weir_arena *arena, weir_error *err)
{
    weir_error last = {0};
    for (bool found = false;; weir_arena_reset(arena)) {
        weir_members members = {0};
        bool answered = others && weir_etcd_members(others, arena, &members, err);
        if (found && !answered) { /* A cluster that has been seen is never founded again. */
            slot->pulse = true;
            weir_sleep(NULL, 0, weir_steady_time() + JOIN_RETRY);
            continue;
        }
        found = answered;
        const char *own = settings->peer_url;
        switch (weir_membership_join(answered ? &members : NULL, own,
                                     weir_member_has_served(settings),
                                     is_wanted(settings, answered ? others : NULL, arena))) {
        case WEIR_JOIN_RESUME:
        case WEIR_JOIN_FOUND:
            return become_etcd(settings, arena, &settings->founders, false, err);
        case WEIR_JOIN_ENTER:
            return enter(settings, arena, &members, err);
        case WEIR_JOIN_LEAVE:
            return forget_data(settings, arena, err);
        case WEIR_JOIN_RETIRE:
            ask(others, WEIR_MEMBER_REMOVE, weir_members_find(&members, own), &last);
            break;
        case WEIR_JOIN_APPLY:
            ask(others, WEIR_MEMBER_ADD, &(weir_member){.peer_url = own}, &last);
            break;
        }
        slot->pulse = true;
    }
}

bool weir_member_run(const weir_settings *settings, weir_slot *slot, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    weir_etcd_access access = weir_member_others(settings, arena);
    weir_etcd *others = access.urls.count ? weir_etcd_new(&access, -1) : NULL;
    bool ok = join(settings, slot, others, arena, err);
    weir_etcd_destroy(&others);
    weir_arena_destroy(&arena);
    return ok;
}
