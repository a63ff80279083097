/* cli/replication/exceptions.c: `weir exceptions`. The list is in each target database, so this
 * goes straight there, and works whether or not anything is running. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cluster/cluster.h"
#include "cli/table.h"
#include "core/disk.h"
#include "core/text.h"
#include "core/time_text.h"
#include "node/adapters/call.h"
#include "node/adapters/module.h"
#include "node/databases/exceptions.h"

typedef struct {
    weir_cluster_choice cluster;
    const char *target, *plugins;
    bool json;
} exceptions_settings;

typedef struct {
    weir_endpoint endpoint;
    weir_call *call;
    weir_database *database;
    weir_exceptions *list;
    bool has_it; /* the one that is asked for */
} target;

typedef struct {
    weir_arena *arena;
    const exceptions_settings *settings;
    const char *plugin_folder;
    WEIR_LIST(target *) targets;
    target *current;
    int64_t id; /* or 0, to list them */
    weir_text_table table;
    size_t count;
} errand;

static bool add_target(errand *self, const weir_config *config, const char *text, weir_error *err)
{
    weir_uri uri;
    if (!weir_uri_parse(self->arena, text, &uri, err))
        return false;
    if (config && strcmp(uri.scheme, "postgresql") != 0 && strcmp(uri.scheme, "sqlite") != 0)
        return true;
    target *one = WEIR_NEW(self->arena, target, 1);
    weir_endpoint *endpoint = &one->endpoint;
    if (!weir_endpoint_for_output(self->arena, text, endpoint, err))
        return false;
    if (!endpoint->output_plugin || !endpoint->output_plugin->database)
        return weir_fail(err, "%s is not a database", endpoint->name);
    for (size_t i = 0; i < self->targets.count; i++)
        if (strcmp(self->targets.items[i]->endpoint.name, endpoint->name) == 0)
            return true;
    WEIR_PUSH(self->arena, self->targets, one);
    return true;
}

static bool add_targets(errand *self, const weir_config *config, const weir_strings *uris,
                        weir_error *err)
{
    for (size_t i = 0; i < uris->count; i++)
        if (!add_target(self, config, uris->items[i], err))
            return false;
    return true;
}

static bool find_targets(errand *self, weir_error *err)
{
    if (self->settings->target)
        return add_target(self, NULL, self->settings->target, err);
    const weir_config *config = weir_find_config(self->arena, &self->settings->cluster, err);
    if (!config)
        return weir_error_hint(err, "name a cluster file with -c, or a database with --target URI");
    /* The file's paths, those of passwords too, start from its folder. */
    if (chdir(config->folder) != 0)
        return weir_fail_errno(err, "could not enter \"%s\"", config->folder);
    if (!self->plugin_folder)
        self->plugin_folder = config->plugin_dir;
    bool ok = true;
    for (size_t g = 0; g < config->groups.count; g++)
        for (size_t o = 0; ok && o < config->groups.items[g].outputs.count; o++)
            ok = add_targets(self, config, &config->groups.items[g].outputs.items[o].uris, err);
    for (size_t s = 0; ok && s < config->subscriptions.count; s++)
        ok = add_targets(self, config, &config->subscriptions.items[s].targets, err);
    return ok;
}

static bool complain(const target *one, weir_error *err)
{
    weir_call_may_pass(one->call);
    *err = one->call->error;
    return weir_error_prefix(err, "%s", one->endpoint.name);
}

static bool reach(errand *self, target *one, weir_error *err)
{
    const weir_endpoint *endpoint = &one->endpoint;
    if (endpoint->file && !weir_disk_look(endpoint->file).exists) {
        weir_fail(err, "%s: there is no such file on this host", endpoint->name);
        return weir_error_hint(err, "run this on the host that writes it");
    }
    const weir_dialect *dialect =
        weir_module_find_symbol(endpoint->uri.scheme, WEIR_DIALECT_SYMBOL, err);
    if (!dialect || !(one->call = weir_call_open(endpoint, err)))
        return false;
    if (!(one->database = dialect->connect(&one->call->face, NULL, 0)))
        return complain(one, err);
    one->list = weir_exceptions_new(one->database, self->plugin_folder);
    return true;
}

static void print_json(const errand *self, const weir_exception *one)
{
    json_t *line =
        json_pack("{sI so so so so ss so? so?}", "id", (json_int_t)one->id, "target",
                  weir_json_string(self->current->endpoint.name), "table",
                  weir_json_string(one->table), "operation", weir_json_string(one->operation),
                  "key", weir_json_string(one->key), "time", weir_time_name(one->time).text, "row",
                  one->row ? json_loads(one->row, JSON_ALLOW_NUL, NULL) : NULL, "error",
                  one->error ? weir_json_string(one->error) : NULL);
    json_dumpf(line, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(line);
}

static void add_row(errand *self, const weir_exception *one)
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
    errand *self = context;
    self->count++;
    if (self->id)
        self->current->has_it |= one->id == self->id;
    else if (self->settings->json)
        print_json(self, one);
    else
        add_row(self, one);
}

/* A target that is out of reach does not hide the others' lists. */
static bool survey(errand *self)
{
    bool whole = true;
    for (size_t i = 0; i < self->targets.count; i++) {
        weir_error err;
        target *one = self->current = self->targets.items[i];
        if (reach(self, one, &err) &&
            (weir_exceptions_list(one->list, visit, self) || complain(one, &err)))
            continue;
        weir_command_complain(&err);
        whole = false;
    }
    return whole;
}

static target *choose(const errand *self, weir_error *err)
{
    target *chosen = NULL;
    for (size_t i = 0; i < self->targets.count; i++) {
        target *one = self->targets.items[i];
        if (one->has_it && chosen) {
            weir_fail(err, "both %s and %s have an exception %" PRId64, chosen->endpoint.name,
                      one->endpoint.name, self->id);
            weir_error_hint(err, "say which with --target URI");
            return NULL;
        }
        chosen = one->has_it ? one : chosen;
    }
    if (!chosen) {
        weir_fail(err, "there is no exception %" PRId64, self->id);
        weir_error_hint(err, "\"weir exceptions\" lists them");
    }
    return chosen;
}

static weir_exit resolve(errand *self, bool retry, weir_error *err)
{
    target *one = choose(self, err);
    weir_resolution outcome;
    if (!one)
        return WEIR_EXIT_MISTAKE;
    if (!weir_exceptions_resolve(one->list, self->id, retry, &outcome)) {
        complain(one, err);
    } else if (!outcome.found) {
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

static bool read_operands(const weir_strings *operands, errand *self, weir_error *err)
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

static void leave(target *one)
{
    weir_exceptions_destroy(&one->list);
    if (one->database)
        one->database->dialect->close(one->database);
    weir_call_destroy(&one->call);
}

enum { RETRY, IGNORE };
static const char *const verbs[] = {[RETRY] = "retry", [IGNORE] = "ignore", NULL};

static weir_exit run(const weir_invocation *call, weir_error *err)
{
    const exceptions_settings *settings = call->settings;
    errand self = {.arena = call->arena,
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
        leave(self.targets.items[i]);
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
