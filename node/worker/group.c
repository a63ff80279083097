#include "node/worker/group.h"

#include <stdlib.h>
#include <string.h>

#include "dispatcher/dispatcher.h"
#include "node/adapters/module.h"
#include "node/adapters/uri.h"
#include "node/cql/parser.h"
#include "node/worker/linking.h"
#include "node/worker/sinks/route.h"

#define INSTANCE_MARK "{instance}"

static const weir_ast *parse(weir_group *self, weir_error *err)
{
    const weir_strings *given = &self->spec->parameters;
    weir_parameters *parameters = weir_parameters_new();
    bool valid = true;
    for (size_t i = 0; valid && i < given->count; i++)
        valid = weir_parameters_set(parameters, given->items[i], err);
    const weir_ast *ast =
        valid ? weir_cql_parse(self->arena, &self->spec->cql, parameters, err) : NULL;
    weir_parameters_destroy(&parameters);
    return ast;
}

static const weir_schema *linked_schema(void *context, const char *stream)
{
    const weir_group *self = context;
    for (size_t i = 0; i < self->spec->inputs.count; i++) {
        const weir_spec_input *given = &self->spec->inputs.items[i];
        if (strcasecmp(given->stream, stream) == 0) {
            weir_schema *columns = WEIR_NEW(self->arena, weir_schema, 1);
            *columns = weir_link_columns(self->arena, &given->linked);
            return columns;
        }
    }
    return NULL;
}

static weir_feeding feeding(void *context, const weir_input *declared)
{
    const weir_fed_inputs *fed = &((const weir_group *)context)->spec->fed;
    for (size_t i = 0; i < fed->count; i++)
        if (strcasecmp(fed->items[i].stream, declared->name) == 0)
            return (weir_feeding){true, fed->items[i].subscription, fed->items[i].carrier};
    return (weir_feeding){0};
}

weir_group *weir_group_new(const weir_spec *spec, weir_error *err)
{
    weir_group *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    self->spec = spec;
    weir_plan_options *options = WEIR_NEW(self->arena, weir_plan_options, 1);
    weir_module_set_plugin_folder(spec->library_folder);
    options->library_folder = spec->library_folder;
    options->confine_libraries = spec->confine_libraries;
    options->linked_schema = linked_schema;
    options->feeding = feeding;
    options->context = self;
    const weir_ast *ast = parse(self, err);
    self->plan = ast ? weir_plan_new(self->arena, ast, options, err) : NULL;
    if (!self->plan)
        weir_group_destroy(&self);
    return self;
}

void weir_group_destroy(weir_group **self_p)
{
    weir_group *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_plan_destroy(&self->plan);
    weir_arena_destroy(&self->arena);
    free(self);
}

/* The inputs and then the queries, numbered as one list, since they share their names. */
static const char *name_at(const weir_group *self, size_t at)
{
    size_t input_count, query_count;
    const weir_input *inputs = weir_plan_inputs(self->plan, &input_count);
    const weir_query *queries = weir_plan_queries(self->plan, &query_count);
    return at < input_count ? inputs[at].name : queries[at - input_count].name;
}

static bool find(const weir_group *self, const char *name, size_t first, size_t count,
                 const char *noun, size_t *found, weir_error *err)
{
    weir_guess guess = {.typed = name};
    for (*found = 0; *found < count; ++*found) {
        if (strcasecmp(name_at(self, first + *found), name) == 0)
            return true;
        weir_guess_offer(&guess, name_at(self, first + *found));
    }
    weir_fail(err, "%s has no %s \"%s\"", self->spec->cql.name, noun, name);
    if (count == 0 || weir_error_suggest(err, &guess))
        return false;
    weir_buffer names = {0};
    for (size_t i = 0; i < count; i++)
        weir_buffer_print(&names, "%s\"%s\"", i ? ", " : "", name_at(self, first + i));
    weir_error_hint(err, "try %s%s", count > 1 ? "one of " : "", weir_buffer_string(&names));
    weir_buffer_free(&names);
    return false;
}

bool weir_group_find_input(const weir_group *self, const char *name, size_t *input, weir_error *err)
{
    size_t count;
    weir_plan_inputs(self->plan, &count);
    return find(self, name, 0, count, "stream or table", input, err);
}

bool weir_group_find_query(const weir_group *self, const char *name, size_t *query, weir_error *err)
{
    size_t first, count;
    weir_plan_inputs(self->plan, &first);
    weir_plan_queries(self->plan, &count);
    return find(self, name, first, count, "query", query, err);
}

/* Sets *logged if the input's partitions are logs, and refuses a mixture. */
static bool check_logs(weir_group *self, const weir_input *input, const weir_strings *uris,
                       bool *logged, weir_error *err)
{
    for (size_t i = 0; i < uris->count; i++) {
        weir_log_uri log;
        if (!weir_log_uri_parse(self->arena, uris->items[i], &log, err) ||
            (log.name && !weir_log_check_timing(input, log.published, err)))
            return false;
        if (i > 0 && *logged != (log.name != NULL)) {
            weir_fail(err, "\"%s\" cannot be fed by both links and other URIs", input->name);
            return weir_error_hint(err,
                                   "read the files in a group of their own, and link that too");
        }
        *logged = log.name != NULL;
    }
    return true;
}

static bool fit_dispatch(weir_group *self, const weir_input *input, const char *text,
                         weir_job_input *out, weir_error *err)
{
    size_t instances = (size_t)WEIR_MAX(self->spec->parallelism, 1);
    weir_dispatcher *dispatcher =
        weir_dispatcher_parse(text, &input->schema, instances, self->spec->library_folder, err);
    if (!dispatcher)
        return false;
    weir_dispatch_traits traits = weir_dispatcher_describe(dispatcher);
    uint32_t *keys = WEIR_TAKE(self->arena, uint32_t, traits.key_count);
    for (size_t k = 0; k < traits.key_count; k++)
        keys[k] = traits.keys[k];
    weir_dispatcher_destroy(&dispatcher);
    out->dispatch = text;
    out->copied = traits.copies;
    out->by_hash = traits.by_hash;
    out->keys = keys;
    out->key_count = traits.key_count;
    if (!traits.counts || !input->is_table || input->timing.mode == WEIR_TIMED_STATIC)
        return true;
    weir_fail(err, "round-robin would send a row's deletion to an instance that does not have it");
    return weir_error_hint(err, "dispatch a changing table by hash or rule, or broadcast it");
}

static bool fit_inputs(weir_group *self, weir_error *err)
{
    size_t count;
    const weir_input *declared = weir_plan_inputs(self->plan, &count);
    weir_job_input *inputs = WEIR_NEW(self->arena, weir_job_input, count);
    weir_strings *uris = WEIR_NEW(self->arena, weir_strings, count);
    for (size_t i = 0; i < count; i++)
        inputs[i].partition_count = 1;
    for (size_t i = 0, input; i < self->spec->inputs.count; i++) {
        const weir_spec_input *given = &self->spec->inputs.items[i];
        if (!weir_group_find_input(self, given->stream, &input, err))
            return false;
        uris[input] = given->uris;
        inputs[input].large = given->large;
        inputs[input].apart = given->apart;
        bool logged = false;
        if (!check_logs(self, &declared[input], &given->uris, &logged, err))
            return false;
        if (given->dispatch &&
            !fit_dispatch(self, &declared[input], given->dispatch, &inputs[input], err))
            return weir_error_prefix(err, "input \"%s\"", declared[input].name);
        /* Without data time, all of an input's files go through one feed: see ports.h. */
        if (logged || (declared[input].timing.mode == WEIR_TIMED_BY_COLUMN && given->uris.count))
            inputs[input].partition_count = given->uris.count;
    }
    self->job.inputs = inputs;
    self->uris = uris;
    return true;
}

bool weir_group_stage(weir_group *self, weir_error *err)
{
    const weir_spec *spec = self->spec;
    weir_job_output *outputs = WEIR_NEW(self->arena, weir_job_output, spec->outputs.count);
    self->job = (weir_job){.outputs = outputs,
                           .output_count = spec->outputs.count,
                           .parallelism = (size_t)spec->parallelism,
                           .readers = (size_t)spec->readers,
                           .traced = spec->traced};
    for (size_t i = 0; i < spec->outputs.count; i++) {
        outputs[i].with_times = true;
        outputs[i].apart = spec->outputs.items[i].apart;
        outputs[i].divided = weir_output_is_divided(spec->outputs.items[i].uri);
        if (!weir_group_find_query(self, spec->outputs.items[i].query, &outputs[i].query, err))
            return false;
    }
    if (!weir_route_outputs(self, outputs, err) || !fit_inputs(self, err))
        return false;
    weir_plan_stage(self->plan, &self->job);
    return true;
}

bool weir_output_is_last(const weir_group *self, size_t output)
{
    for (size_t i = output + 1; i < self->job.output_count; i++)
        if (self->job.outputs[i].query == self->job.outputs[output].query)
            return false;
    return true;
}

bool weir_output_is_divided(const char *uri)
{
    return strstr(uri, INSTANCE_MARK) != NULL;
}

weir_strings weir_group_output_uris(const weir_group *self, size_t output)
{
    weir_strings uris = {0};
    for (size_t count = weir_plan_writers(self->plan, output); uris.count < count;) {
        const char *number = weir_arena_format(self->arena, "%zu", uris.count + 1);
        WEIR_PUSH(self->arena, uris,
                  weir_uri_fill(self->arena, self->spec->outputs.items[output].uri, INSTANCE_MARK,
                                number));
    }
    return uris;
}

bool weir_group_reads_standard_input(const weir_group *self)
{
    for (size_t i = 0; i < self->spec->inputs.count; i++) {
        const weir_strings *uris = &self->spec->inputs.items[i].uris;
        for (size_t p = 0; p < uris->count; p++) {
            weir_uri uri;
            weir_error err;
            if (weir_uri_parse(self->arena, uris->items[p], &uri, &err) && !uri.path)
                return true;
        }
    }
    return false;
}
