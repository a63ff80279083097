#include "cli/run/wiring.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/query/load.h"
#include "node/adapters/expand.h"
#include "node/adapters/vet.h"

/* A table in files past this size is divided among the workers, and not copied to each. */
enum { LARGE_TABLE_BYTES = 64 << 20 };

typedef struct {
    weir_arena *arena;
    const weir_group *group;
    const weir_input *declared;
    weir_spec_input *given; /* for each that is declared */
    size_t count;
} binder;

/* Returns the NAME of NAME=URI and leaves the URI, or NULL if the argument is only a URI. */
static const char *take_name(weir_arena *arena, const char **argument)
{
    const char *text = *argument;
    size_t size = strcspn(text, "=?/");
    if (text[size] != '=')
        return NULL;
    *argument = text + size + 1;
    return weir_arena_text(arena, text, size);
}

static bool bind_outputs(weir_arena *arena, const weir_group *group, const weir_strings *arguments,
                         weir_spec *spec, weir_error *err)
{
    size_t count;
    const weir_query *queries = weir_require_queries(group, &count, err);
    if (!queries)
        return false;
    for (size_t i = 0; i < WEIR_MAX(arguments->count, 1); i++) {
        const char *uri = arguments->count ? arguments->items[i] : "-";
        const char *name = take_name(arena, &uri);
        size_t query = count - 1;
        weir_error unknown;
        if (name && !weir_group_find_query(group, name, &query, err))
            return false;
        if (!name && weir_group_find_query(group, uri, &(size_t){0}, &unknown)) {
            weir_fail(err, "-o %s names a query, but not where it goes", uri);
            return weir_error_hint(err, "try -o %s=%s.csv, or -o %s=- for standard output", uri,
                                   uri, uri);
        }
        weir_endpoint endpoint;
        if (!weir_endpoint_for_output(arena, uri, &endpoint, err))
            return false;
        uri = weir_uri_export_secrets(arena, &endpoint, uri);
        WEIR_PUSH(arena, spec->outputs,
                  (weir_spec_output){.query = queries[query].name, .uri = uri});
    }
    return true;
}

bool weir_input_is_needed(const weir_group *group, size_t input)
{
    for (size_t i = 0, query; i < group->spec->outputs.count; i++) {
        weir_error err;
        if (weir_group_find_query(group, group->spec->outputs.items[i].query, &query, &err) &&
            weir_plan_reads(group->plan, query, input))
            return true;
    }
    return false;
}

/* The input that an unnamed one feeds: the only stream, else the only stream that is needed, else
 * the only table of a file with no streams. Returns `count` if there is no such thing. */
static size_t only_stream(const binder *self)
{
    size_t streams = 0, needed = 0, stream = 0, needed_stream = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->declared[i].is_table)
            continue;
        streams++;
        stream = i;
        if (weir_input_is_needed(self->group, i)) {
            needed++;
            needed_stream = i;
        }
    }
    if (streams == 1 || self->count == 1)
        return stream;
    return needed == 1 ? needed_stream : self->count;
}

static bool add_partitions(binder *self, size_t input, const char *text, weir_error *err)
{
    weir_strings *uris = &self->given[input].uris;
    weir_endpoint endpoint;
    if (!weir_endpoint_for_input(self->arena, text, &endpoint, err))
        return false;
    return weir_uri_expand(self->arena, weir_uri_export_secrets(self->arena, &endpoint, text),
                           (size_t)self->group->spec->parallelism, uris, err);
}

/* A URI that has a scheme is not quoted, since it may hold a password. */
static const char *shown(weir_arena *arena, const char *uri)
{
    weir_uri parts = {0};
    weir_uri_parse(arena, uri, &parts, &(weir_error){0});
    return strcmp(parts.scheme, "file") == 0 ? uri
                                             : weir_arena_format(arena, "%s:...", parts.scheme);
}

static bool bind_input(binder *self, const char *name, const char *uri, weir_error *err)
{
    size_t input = name ? 0 : only_stream(self);
    if (name && !weir_group_find_input(self->group, name, &input, err))
        return false;
    if (input < self->count)
        return add_partitions(self, input, uri, err);
    uri = shown(self->arena, uri);
    weir_fail(err, "%s has several inputs, so it is not clear which one \"%s\" feeds",
              self->group->spec->cql.name, uri);
    return weir_error_hint(err, "name it, as in -i %s=%s", self->declared[0].name, uri);
}

static bool bind_inputs(binder *self, const weir_wiring *wiring, weir_error *err)
{
    for (size_t i = 0; i < wiring->unnamed.count; i++)
        if (!bind_input(self, NULL, wiring->unnamed.items[i], err))
            return false;
    for (size_t i = 0; i < wiring->inputs.count; i++) {
        const char *uri = wiring->inputs.items[i], *name = take_name(self->arena, &uri);
        if (!bind_input(self, name, uri, err))
            return false;
    }
    size_t only = only_stream(self);
    if (only < self->count && !self->given[only].uris.count &&
        weir_input_is_needed(self->group, only))
        WEIR_PUSH(self->arena, self->given[only].uris, "-");
    return true;
}

static bool is_large(weir_arena *arena, const weir_strings *uris)
{
    int64_t size = 0;
    for (size_t i = 0; i < uris->count; i++) {
        weir_uri uri;
        weir_error err;
        struct stat status;
        if (weir_uri_parse(arena, uris->items[i], &uri, &err) && uri.path &&
            stat(uri.path, &status) == 0)
            size += status.st_size;
    }
    return size > LARGE_TABLE_BYTES;
}

bool weir_wire_up(weir_arena *arena, const weir_group *group, const weir_wiring *wiring,
                  weir_spec *spec, weir_error *err)
{
    binder self = {.arena = arena, .group = group};
    self.declared = weir_plan_inputs(group->plan, &self.count);
    self.given = WEIR_NEW(arena, weir_spec_input, self.count);
    if (!bind_outputs(arena, group, &wiring->outputs, spec, err) ||
        !bind_inputs(&self, wiring, err))
        return false;
    for (size_t i = 0; i < self.count; i++) {
        const weir_input *input = &self.declared[i];
        weir_spec_input *given = &self.given[i];
        if (!given->uris.count && weir_input_is_needed(group, i)) {
            weir_fail(err, "%s \"%s\" has no input", input->is_table ? "table" : "stream",
                      input->name);
            return weir_error_hint(err, "add -i %s=FILE", input->name);
        }
        given->stream = input->name;
        given->large = input->is_table && is_large(arena, &given->uris);
        WEIR_PUSH(arena, spec->inputs, *given);
    }
    return true;
}

static bool needs_more_inputs(const weir_group *group, size_t query)
{
    size_t count;
    weir_plan_inputs(group->plan, &count);
    for (size_t i = 0; i < count; i++)
        if (weir_plan_reads(group->plan, query, i) && !weir_input_is_needed(group, i))
            return true;
    return false;
}

/* Other outputs may give a relation's changes with no times, or have several writers. */
static bool ends_in_one_file(weir_arena *arena, const weir_spec *spec, const char *query)
{
    for (size_t i = spec->outputs.count; i-- > 0;) {
        const weir_spec_output *output = &spec->outputs.items[i];
        weir_uri uri;
        if (strcmp(output->query, query) == 0)
            return weir_uri_parse(arena, output->uri, &uri, &(weir_error){0}) &&
                   strcmp(uri.scheme, "file") == 0 && !weir_output_is_divided(output->uri);
    }
    return false;
}

void weir_wire_for_watching(weir_arena *arena, const weir_group *group, weir_spec *spec)
{
    size_t count;
    const weir_query *queries = weir_plan_queries(group->plan, &count);
    for (size_t i = 0; i < count; i++) {
        if (ends_in_one_file(arena, spec, queries[i].name) || needs_more_inputs(group, i))
            continue;
        WEIR_PUSH(arena, spec->outputs,
                  (weir_spec_output){.query = queries[i].name, .uri = "/dev/null"});
        spec->unwritten++;
    }
}
