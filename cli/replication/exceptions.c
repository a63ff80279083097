/* cli/replication/exceptions.c: `weir exceptions`. The list is in each target database, so this
 * goes straight there, and works whether or not anything is running. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cluster/cluster.h"
#include "cli/replication/targets.h"
#include "cli/table.h"

typedef struct {
    weir_cluster_choice cluster;
    const char *target, *plugins;
    bool json;
} exceptions_settings;

typedef struct {
    weir_arena *arena;
    const exceptions_settings *settings;
    const char *plugin_folder;
    weir_targets targets;
    weir_target *current;
    weir_targets holders; /* of an exception with that id */
    int64_t id;           /* or 0, to list them */
    weir_text_table table;
    size_t count;
} command;

static bool add_targets(command *self, const weir_strings *uris, weir_error *err)
{
    for (size_t i = 0; i < uris->count; i++)
        if (!weir_targets_offer(&self->targets, self->arena, uris->items[i], err))
            return false;
    return true;
}

static bool find_targets(command *self, weir_error *err)
{
    if (self->settings->target)
        return weir_targets_add(&self->targets, self->arena, self->settings->target, err);
    const weir_config *config = weir_find_config(self->arena, &self->settings->cluster, err);
    if (!config)
        return weir_error_hint(err, "name a cluster file with -c, or a database with --target URI");
    if (!weir_enter_folder(config, err))
        return false;
    if (!self->plugin_folder)
        self->plugin_folder = config->plugin_dir;
    bool ok = true;
    for (size_t g = 0; g < config->groups.count; g++)
        for (size_t o = 0; ok && o < config->groups.items[g].outputs.count; o++)
            ok = add_targets(self, &config->groups.items[g].outputs.items[o].uris, err);
    for (size_t s = 0; ok && s < config->subscriptions.count; s++)
        ok = add_targets(self, &config->subscriptions.items[s].targets, err);
    return ok;
}

static void print_json(const command *self, const weir_exception *one)
{
    json_t *line = weir_exception_json(self->current, one);
    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(line);
}

static void add_row(command *self, const weir_exception *one)
{
    char *key = weir_arena_string(self->arena, one->key);
    for (char *tab; (tab = strchr(key, '\t'));)
        *tab = ',';
    weir_text_table_add(&self->table, "%" PRId64, one->id);
    weir_text_table_add(&self->table, "%s", self->current->endpoint.name);
    weir_text_table_add(&self->table, "%s", one->table);
    weir_text_table_add(&self->table, "%s", one->operation);
    weir_text_table_add(&self->table, "%s", key);
    weir_text_table_add(&self->table, "%s", one->error ? one->error : "waits for an earlier one");
}

static void visit(void *context, const weir_exception *one)
{
    command *self = context;
    self->count++;
    if (one->id == self->id)
        WEIR_PUSH(self->arena, self->holders, self->current);
    else if (!self->id && self->settings->json)
        print_json(self, one);
    else if (!self->id)
        add_row(self, one);
}

/* A target that is out of reach does not hide the others' lists. */
static bool survey(command *self)
{
    bool whole = true;
    for (size_t i = 0; i < self->targets.count; i++) {
        weir_error err;
        self->current = self->targets.items[i];
        if (weir_target_list(self->current, self->plugin_folder, 0, visit, self, &err))
            continue;
        weir_command_complain(&err);
        whole = false;
    }
    return whole;
}

static weir_target *choose(const command *self, weir_error *err)
{
    weir_target **holders = self->holders.items;
    if (self->holders.count == 1)
        return holders[0];
    if (self->holders.count == 0) {
        weir_fail(err, "there is no exception %" PRId64, self->id);
        weir_error_hint(err, "\"weir exceptions\" lists them");
    } else {
        weir_fail(err, "both %s and %s have an exception %" PRId64, holders[0]->endpoint.name,
                  holders[1]->endpoint.name, self->id);
        weir_error_hint(err, "say which with --target URI");
    }
    return NULL;
}

static weir_exit resolve(command *self, bool retry, weir_error *err)
{
    weir_target *one = choose(self, err);
    weir_resolution outcome;
    if (!one)
        return WEIR_EXIT_MISTAKE;
    if (!weir_target_resolve(one, self->id, retry, &outcome, err))
        return WEIR_EXIT_FAILED;
    if (!outcome.found) {
        weir_fail(err, "exception %" PRId64 " has just been resolved by someone else", self->id);
    } else if (outcome.behind) {
        weir_fail(err, "exception %" PRId64 " waits for exception %" PRId64, self->id,
                  outcome.behind);
        weir_error_hint(err, "retry or ignore that one first");
    } else if (outcome.refused == self->id) {
        weir_fail(err, "exception %" PRId64 " was refused again: %s", self->id, outcome.error);
    } else {
        printf("exception %" PRId64 " was %s; %zu that waited for it %s applied\n", self->id,
               retry ? "applied" : "dropped", outcome.applied - retry,
               outcome.applied - retry == 1 ? "was" : "were");
        if (outcome.refused)
            printf("exception %" PRId64 " was refused in its turn: %s\n", outcome.refused,
                   outcome.error);
        return outcome.refused ? WEIR_EXIT_REJECTED : WEIR_EXIT_DONE;
    }
    return WEIR_EXIT_FAILED;
}

static bool read_operands(const weir_strings *operands, command *self, weir_error *err)
{
    if (operands->count == 0)
        return true;
    char *end = NULL;
    if (operands->count == 2)
        self->id = strtoll(operands->items[1], &end, 10);
    if (end && !*end && self->id > 0)
        return true;
    weir_fail(err, "an exception is resolved with \"retry ID\" or \"ignore ID\"");
    return weir_error_hint(err, "\"weir exceptions\" lists the IDs");
}

enum { RETRY, IGNORE };
static const char *const verbs[] = {[RETRY] = "retry", [IGNORE] = "ignore", NULL};

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    const exceptions_settings *settings = call->settings;
    command self = {.arena = call->arena,
                    .settings = settings,
                    .plugin_folder = settings->plugins,
                    .table = {.arena = call->arena}};
    if (!read_operands(&call->operands, &self, err) || !find_targets(&self, err))
        return WEIR_EXIT_MISTAKE;
    weir_text_table_heading(&self.table, "ID,TARGET,TABLE,OPERATION,KEY,ERROR");
    weir_exit status = survey(&self) ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
    if (self.id && status == WEIR_EXIT_DONE)
        status = resolve(&self, call->verb == RETRY, err);
    else if (!self.id && !settings->json && self.count)
        weir_text_table_print(&self.table, stdout);
    else if (!self.id && !settings->json && status == WEIR_EXIT_DONE)
        puts("there are no exceptions");
    for (size_t i = 0; i < self.targets.count; i++)
        weir_target_leave(self.targets.items[i]);
    return status;
}

static const weir_option options[] = {
    WEIR_CONFIG_OPTION(exceptions_settings),
    {.name = "target",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(exceptions_settings, target),
     .value_name = "URI",
     .help = "this database, in place of the cluster's"},
    {.name = "plugins",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(exceptions_settings, plugins),
     .value_name = "DIR",
     .help = "where handlers in C are; by default the cluster's plug-in folder, or else here"},
    {.name = "json",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(exceptions_settings, json),
     .help = "list them as JSON Lines, with their rows"},
};

const weir_command weir_command_exceptions = {
    .name = "exceptions",
    .operands = "[retry|ignore ID]",
    .most_operands = 2,
    .verbs = verbs,
    .summary = "lists the changes that a database could not apply, or resolves one",
    .details = "Later changes to the same key wait behind one. Both retry and ignore then apply "
               "those.\n"
               "Exit status: 0 done; 1 it was refused again; 3 one that waited was refused in its "
               "turn.",
    .examples = "weir exceptions\n"
                "# Once the cause has been put right\n"
                "weir exceptions retry 7\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(exceptions_settings),
    .run = run,
};
