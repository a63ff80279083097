#include "cli/deploy/bundle.h"

#include <string.h>

#include "cli/cluster/cluster.h"
#include "cli/deploy/bundle_files.h"
#include "cli/query/load.h"
#include "cli/replication/expansion.h"
#include "core/disk.h"
#include "core/text.h"
#include "core/time.h"
#include "node/adapters/adapter.h"
#include "node/worker/linking.h"
#include "node/worker/service/job_record.h"
#include "node/worker/service/ledger.h"

#define KEEP_ALL "all"

typedef struct {
    weir_arena *arena;
    const weir_config *config;
    const weir_registry *registry;
    const weir_strings *resets;
    weir_bundles *done;
    bool *entered; /* for each of the file's groups */
} packer;

static const weir_bundle *pack(packer *self, const weir_group_config *config, weir_error *err);

/* The GROUP.QUERY of a link's URI, or NULL. */
static const char *link_name(weir_arena *arena, const char *uri)
{
    weir_log_uri log;
    return weir_log_uri_parse(arena, uri, &log, &(weir_error){0}) && !log.published ? log.name
                                                                                    : NULL;
}

/* Packs the group that a link names, if that is still to do, and finds the query. */
static const weir_query *follow_link(packer *self, const char *name, const weir_bundle **source,
                                     weir_error *err)
{
    size_t size = strcspn(name, "."), query;
    const weir_group_config *config =
        weir_config_group(self->config, weir_arena_text(self->arena, name, size), err);
    if (!config || !(*source = pack(self, config, err)) ||
        !weir_group_find_query((*source)->group, name + size + (name[size] != '\0'), &query, err))
        return NULL;
    return &weir_plan_queries((*source)->group->plan, &(size_t){0})[query];
}

/* The planner needs a linked stream's columns before anything else is known of it. */
static bool list_linked_columns(packer *self, const weir_group_config *config, weir_spec *spec,
                                weir_error *err)
{
    for (size_t i = 0; i < config->inputs.count; i++) {
        const weir_port_config *port = &config->inputs.items[i];
        for (size_t u = 0; u < port->uris.count; u++) {
            const char *name = link_name(self->arena, port->uris.items[u]);
            const weir_bundle *source;
            const weir_query *query = name ? follow_link(self, name, &source, err) : NULL;
            if (name && !query)
                return weir_error_place(err, port->span);
            if (query && u == 0)
                WEIR_PUSH(self->arena, spec->inputs,
                          (weir_spec_input){.stream = port->name, .linked = query->schema});
        }
    }
    return true;
}

static const weir_port_config *find_port(const weir_port_configs *ports, const char *name)
{
    for (size_t i = 0; i < ports->count; i++)
        if (strcasecmp(ports->items[i].name, name) == 0)
            return &ports->items[i];
    return NULL;
}

static bool check_port_names(const weir_bundle *bundle, weir_error *err)
{
    const weir_port_configs *inputs = &bundle->config->inputs, *outputs = &bundle->config->outputs;
    size_t found;
    for (size_t i = 0; i < inputs->count; i++)
        if (!weir_group_find_input(bundle->group, inputs->items[i].name, &found, err))
            return weir_error_place(err, inputs->items[i].span);
    for (size_t i = 0; i < outputs->count; i++)
        if (!weir_group_find_query(bundle->group, outputs->items[i].name, &found, err))
            return weir_error_place(err, outputs->items[i].span);
    return weir_require_queries(bundle->group, &found, err) != NULL;
}

static void append(weir_bundle *bundle, const char *list, json_t *item)
{
    json_array_append_new(json_object_get(bundle->record, list), item);
}

/* A log waits for each group that is said to read it. */
static bool is_read(const weir_group *group, const weir_input *input)
{
    size_t count, id = (size_t)(input - weir_plan_inputs(group->plan, &count));
    weir_plan_queries(group->plan, &count);
    for (size_t query = 0; query < count; query++)
        if (weir_plan_reads(group->plan, query, id))
            return true;
    return false;
}

static bool add_link(packer *self, weir_bundle *bundle, const weir_input *input, const char *name,
                     weir_spec_input *given, weir_error *err)
{
    const weir_bundle *source;
    const weir_query *query = follow_link(self, name, &source, err);
    if (!query || !weir_link_check(input, &query->schema, err))
        return false;
    name = weir_arena_format(self->arena, "%s.%s", source->config->name, query->name);
    if (given->uris.count == 0)
        given->linked = query->schema;
    WEIR_PUSH(self->arena, given->uris, weir_arena_format(self->arena, "link:%s", name));
    if (is_read(bundle->group, input))
        append(bundle, "reads", json_pack("{so}", "log", weir_json_string(name)));
    return true;
}

static bool add_input(packer *self, weir_bundle *bundle, size_t id, weir_error *err)
{
    const weir_input *input = &weir_plan_inputs(bundle->group->plan, &(size_t){0})[id];
    const weir_port_config *port = find_port(&bundle->config->inputs, input->name);
    weir_spec_input given = {.stream = input->name, .dispatch = port ? port->dispatch : NULL};
    for (size_t i = 0; port && i < port->uris.count; i++) {
        const char *uri = port->uris.items[i], *link = link_name(self->arena, uri);
        if (link ? !add_link(self, bundle, input, link, &given, err)
                 : !weir_bundle_add_files(bundle, port, WEIR_PORT_INPUT, id, uri, &given.uris, err))
            return weir_error_place(err, port->span);
    }
    if (given.uris.count == 0) {
        WEIR_PUSH(
            self->arena, given.uris,
            weir_arena_format(self->arena, "published:%s.%s", bundle->config->name, input->name));
        append(bundle, "logs",
               json_pack("{sb so so so}", "unread", !is_read(bundle->group, input), "stream",
                         weir_json_string(input->name), "columns",
                         weir_ledger_columns(&input->schema), "declaration",
                         weir_json_string(weir_input_spell(self->arena, input))));
    }
    append(bundle, "inputs", weir_json_string(input->name));
    WEIR_PUSH(self->arena, bundle->spec.inputs, given);
    return true;
}

static bool check_retain(const char *text, weir_error *err)
{
    int64_t amount;
    if (strcmp(text, KEEP_ALL) == 0 ||
        (weir_duration_parse(weir_text_of(text), &amount, err) && amount > 0) ||
        (weir_size_parse(text, &amount, err) && amount > 0))
        return true;
    weir_fail(err, "retain cannot be \"%s\"", text);
    return weir_error_hint(
        err, "give a duration such as \"1 day\", a size such as \"5 GB\", or \"all\"");
}

/* Every query has a log, so that any can be subscribed to. */
static bool add_output(packer *self, weir_bundle *bundle, const weir_query *query, weir_error *err)
{
    const weir_port_config *port = find_port(&bundle->config->outputs, query->name);
    weir_strings uris = {0};
    for (size_t i = 0; port && i < port->uris.count; i++)
        if (!weir_bundle_add_files(bundle, port, WEIR_PORT_OUTPUT, bundle->spec.outputs.count,
                                   port->uris.items[i], &uris, err))
            return weir_error_place(err, port->span);
    if (port && port->retain && !check_retain(port->retain, err))
        return weir_error_place(err, port->span);

    const char *name = weir_arena_format(self->arena, "%s.%s", bundle->config->name, query->name);
    const char *retain = port ? port->retain : NULL;
    WEIR_PUSH(self->arena, uris,
              weir_arena_format(self->arena, "link:%s%s%s", name, retain ? "?retain=" : "",
                                retain ? retain : ""));
    append(bundle, "logs",
           json_pack("{so so ss*}", "stream", weir_json_string(query->name), "columns",
                     weir_ledger_columns(&query->schema), "retain", retain));
    for (size_t i = 0; i < uris.count; i++)
        WEIR_PUSH(self->arena, bundle->spec.outputs,
                  (weir_spec_output){.query = query->name, .uri = uris.items[i]});
    return true;
}

static bool wire_up(packer *self, weir_bundle *bundle, weir_error *err)
{
    size_t input_count, query_count;
    weir_plan_inputs(bundle->group->plan, &input_count);
    const weir_query *queries = weir_plan_queries(bundle->group->plan, &query_count);
    bundle->spec.inputs.count = 0; /* They are listed again, in full and in the plan's order. */
    bool ok = check_port_names(bundle, err);
    for (size_t i = 0; ok && i < input_count; i++)
        ok = add_input(self, bundle, i, err);
    for (size_t i = 0; ok && i < query_count; i++)
        ok = add_output(self, bundle, &queries[i], err);
    return ok;
}

/* The job that the group is running, if it is to go on from that. */
static bool find_deployed(const packer *self, const char *name, weir_spec *out)
{
    for (size_t i = 0; self->resets && i < self->resets->count; i++)
        if (strcasecmp(self->resets->items[i], name) == 0)
            return false;
    weir_record record = self->registry ? weir_registry_find(self->registry, WEIR_KEY_GROUPS, name)
                                        : (weir_record){0};
    return record.value && weir_job_record_read(self->arena, record.value, out, &(weir_error){0});
}

static bool is_plain_file(weir_arena *arena, const char *text)
{
    weir_endpoint endpoint;
    weir_log_uri log;
    return weir_log_uri_parse(arena, text, &log, &(weir_error){0}) && !log.name &&
           weir_endpoint_for_input(arena, text, &endpoint, &(weir_error){0}) && endpoint.adapter &&
           !endpoint.follow && endpoint.file &&
           (!weir_disk_look(endpoint.file).exists || weir_disk_look(endpoint.file).regular);
}

/* A table's changes are never dropped, so a group that has them keeps its checkpoints. One that
 * only turns files into files can simply start again, since its outputs skip what they have. */
static void choose_recovery(weir_bundle *bundle)
{
    weir_spec *spec = &bundle->spec;
    spec->delivery = bundle->config->delivery;
    spec->checkpoint_ns = bundle->config->checkpoint_ns;
    spec->lossy = spec->delivery == WEIR_AT_MOST_ONCE;
    for (size_t i = 0, id; spec->lossy && i < spec->inputs.count; i++) {
        const weir_spec_input *given = &spec->inputs.items[i];
        bool declared = weir_group_find_input(bundle->group, given->stream, &id, &(weir_error){0});
        const weir_input *input =
            declared ? &weir_plan_inputs(bundle->group->plan, &(size_t){0})[id] : NULL;
        spec->lossy = input && (!input->is_table || input->timing.mode == WEIR_TIMED_STATIC);
        if (!spec->lossy || input->is_table)
            continue;
        bool by_clock = input->timing.mode == WEIR_TIMED_BY_ARRIVAL || input->timing.idle_ns;
        for (size_t u = 0; u < given->uris.count; u++) {
            bool plain = is_plain_file(bundle->arena, given->uris.items[u]);
            spec->skips |= !plain;
            /* It cannot skip ahead, and read again it would give its records new times. */
            spec->lossy &= !(plain && by_clock);
        }
    }
    for (size_t i = 0; i < spec->outputs.count; i++)
        spec->skips |= !link_name(bundle->arena, spec->outputs.items[i].uri) &&
                       !is_plain_file(bundle->arena,
                                      weir_arena_text(bundle->arena, spec->outputs.items[i].uri,
                                                      strcspn(spec->outputs.items[i].uri, "?")));
    spec->skips &= spec->lossy;
}

/* Even one instance is planned in stages, so that its state can later be divided. The instances
 * that read inputs stay as many as they began, since each stands at a time of its own. */
static bool stage(weir_bundle *bundle, weir_error *err)
{
    weir_spec *spec = &bundle->spec;
    const weir_spec *deployed = bundle->deployed;
    spec->parallelism = spec->readers = bundle->config->parallelism;
    if (deployed)
        spec->readers = deployed->readers ? deployed->readers : WEIR_MAX(deployed->parallelism, 1);
    bool whole = !weir_bundle_set_apart(bundle) && spec->parallelism == 1;
    for (size_t i = 0; i < spec->inputs.count; i++)
        whole = whole && !spec->inputs.items[i].dispatch;
    if (whole && deployed && deployed->parallelism == 0)
        spec->parallelism = 0; /* as the first release planned it */
    choose_recovery(bundle);
    if (!weir_group_stage(bundle->group, err))
        return false;
    bundle->spec.library_folder = "."; /* Each host has its own. */
    json_object_update_new(bundle->record, weir_job_record(bundle->group));
    return weir_bundle_divide_outputs(bundle, err) && weir_bundle_pin(bundle, err);
}

static bool fill(packer *self, weir_bundle *bundle, weir_error *err)
{
    const weir_group_config *config = bundle->config;
    bundle->record = json_pack("{sI s[] s[] s[] s[] s[]}", "parallelism", config->parallelism,
                               "inputs", "logs", "reads", "tables", "outputs");
    weir_spec *deployed = WEIR_NEW(self->arena, weir_spec, 1);
    bundle->deployed = find_deployed(self, config->name, deployed) ? deployed : NULL;
    bundle->spec.memory_bytes = config->memory_bytes;
    bundle->spec.library_folder =
        weir_config_path(self->config, self->arena, self->config->plugin_dir);
    bundle->spec.confine_libraries = true;
    bundle->spec.fed = config->fed;
    if (config->text)
        bundle->spec.cql = (weir_source_text){config->cql, config->text, strlen(config->text)};
    weir_parameter_settings parameters = {.assignments = config->parameters};
    bundle->group = weir_load_group(self->arena, config->cql, &parameters, &bundle->spec, err);
    return (bundle->group && wire_up(self, bundle, err) && stage(bundle, err)) ||
           weir_error_place(err, config->span);
}

static const weir_bundle *pack(packer *self, const weir_group_config *config, weir_error *err)
{
    for (size_t i = 0; i < self->done->count; i++)
        if (self->done->items[i].config == config)
            return &self->done->items[i];
    bool *entered = &self->entered[config - self->config->groups.items];
    if (*entered) {
        weir_fail(err, "group \"%s\" would read its own results", config->name);
        return NULL;
    }
    *entered = true;
    weir_spec spec = {0};
    if (!list_linked_columns(self, config, &spec, err))
        return NULL;
    weir_bundle *bundle = &self->done->items[self->done->count++];
    *bundle = (weir_bundle){
        .arena = self->arena, .cluster = self->config, .config = config, .spec = spec};
    return fill(self, bundle, err) ? bundle : NULL;
}

weir_bundles *weir_bundles_new(weir_arena *arena, const weir_config *config,
                               const weir_registry *registry, const weir_strings *resets,
                               weir_error *err)
{
    size_t count = config->groups.count;
    packer self = {arena,
                   config,
                   registry,
                   resets,
                   WEIR_NEW(arena, weir_bundles, 1),
                   WEIR_NEW(arena, bool, count)};
    self.done->items = WEIR_NEW(arena, weir_bundle, count);
    bool ok =
        weir_enter_folder(config, err) && (self.config = weir_config_expand(arena, config, err));
    for (size_t i = 0; ok && i < count; i++)
        ok = pack(&self, &self.config->groups.items[i], err) != NULL;
    if (!ok || !weir_bundles_check_clashes(self.done, err))
        weir_bundles_destroy(&self.done);
    return self.done;
}

void weir_bundles_destroy(weir_bundles **self_p)
{
    weir_bundles *self = *self_p;
    *self_p = NULL;
    for (size_t i = self ? self->count : 0; i-- > 0;) {
        weir_group_destroy(&self->items[i].group);
        json_decref(self->items[i].record);
    }
}

void weir_bundle_print_notices(const weir_bundle *self, bool with_growth)
{
    weir_print_notices(self->group, with_growth);
    weir_bundle_print_guarantees(self);
}
