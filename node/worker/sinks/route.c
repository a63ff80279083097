#include "node/worker/sinks/route.h"

#include <string.h>
#include <xxhash.h>

#include "core/text.h"
#include "node/worker/linking.h"

static const weir_query *query_of(const weir_group *group, size_t output)
{
    return &weir_plan_queries(group->plan, &(size_t){0})[group->job.outputs[output].query];
}

static const char *option_value(const weir_uri *uri, const char *name)
{
    for (size_t i = uri->options.count; i-- > 0;)
        if (strcasecmp(uri->options.items[i].name, name) == 0)
            return uri->options.items[i].value;
    return NULL;
}

static weir_strings split_names(weir_arena *arena, const char *list)
{
    weir_strings names = {0};
    for (const char *at = list, *end; at; at = *end ? end + 1 : NULL) {
        end = strchrnul(at, ',');
        weir_text name = weir_text_trim((weir_text){at, (size_t)(end - at)});
        WEIR_PUSH(arena, names, weir_arena_text(arena, name.bytes, name.size));
    }
    return names;
}

static bool covers_key(const weir_strings *names, const weir_query *query)
{
    for (size_t k = 0; k < query->key_count; k++) {
        size_t i = 0;
        while (i < names->count &&
               strcasecmp(names->items[i], query->schema.fields[query->key[k]].name) != 0)
            i++;
        if (i == names->count)
            return false;
    }
    return query->key != NULL;
}

bool weir_route_find(weir_arena *arena, const weir_group *group, size_t output, const char *uri,
                     weir_route *out, weir_error *err)
{
    const weir_query *query = query_of(group, output);
    *out = (weir_route){.query = query->name};
    weir_endpoint *endpoint = &out->endpoint;
    if (!weir_endpoint_for_output(arena, uri, endpoint, err))
        return false;
    const char *table = option_value(&endpoint->uri, "table");
    size_t twins = 0;
    for (size_t i = 0; i < output && !table; i++)
        twins += query_of(group, i) == query &&
                 strncmp(group->spec->outputs.items[i].uri, uri, strcspn(uri, "?")) == 0;
    out->place = weir_arena_format(arena, "%s %s %zu", endpoint->name, table ? table : "", twins);

    bool database = endpoint->output_plugin->database;
    out->mirror = database && query->relation;
    out->carries_changes = out->mirror || (database && option_value(&endpoint->uri, "changes"));
    if (!database || !query->periodic)
        out->key = split_names(arena, endpoint->common.key);
    for (size_t k = 0; out->mirror && !endpoint->common.key && k < query->key_count; k++)
        WEIR_PUSH(arena, out->key, query->schema.fields[query->key[k]].name);
    out->key_is_unique = out->mirror && covers_key(&out->key, query);
    return true;
}

size_t *weir_route_key(weir_arena *arena, const weir_route *self, weir_schema columns,
                       weir_error *err)
{
    size_t *places = WEIR_NEW(arena, size_t, self->key.count);
    for (size_t k = 0; k < self->key.count; k++) {
        weir_guess guess = {.typed = self->key.items[k]};
        size_t *c = &places[k];
        while (*c < columns.count && strcasecmp(columns.fields[*c].name, guess.typed) != 0)
            weir_guess_offer(&guess, columns.fields[(*c)++].name);
        if (*c == columns.count) {
            weir_fail(err, "%s: query \"%s\" has no column \"%s\" for its key", self->endpoint.name,
                      self->query, guess.typed);
            weir_error_suggest(err, &guess);
            return NULL;
        }
    }
    return places;
}

/* The columns of a stream as it is written. */
static weir_schema with_times(weir_arena *arena, const weir_query *query)
{
    WEIR_LIST(weir_field) fields = {0};
    WEIR_PUSH(arena, fields, (weir_field){.name = query->periodic ? "_start" : "_time"});
    if (query->periodic)
        WEIR_PUSH(arena, fields, (weir_field){.name = "_end"});
    for (size_t c = 0; c < query->schema.count; c++)
        WEIR_PUSH(arena, fields, query->schema.fields[c]);
    return (weir_schema){fields.items, fields.count};
}

static bool is_plugin(weir_arena *arena, const char *text)
{
    weir_log_uri log;
    weir_uri uri;
    weir_error later; /* Whoever opens the output says what is wrong with it. */
    return weir_log_uri_parse(arena, text, &log, &later) && !log.name &&
           weir_uri_parse(arena, text, &uri, &later) && strcmp(uri.scheme, "file") != 0;
}

static bool share_a_connection(const weir_endpoint *a, const weir_endpoint *b)
{
    return a->output_plugin == b->output_plugin && strcmp(a->name, b->name) == 0 &&
           strcmp(a->user ? a->user : "", b->user ? b->user : "") == 0;
}

static bool join_party(const weir_route *routes, weir_job_output *outputs, size_t output,
                       weir_error *err)
{
    const weir_route *own = &routes[output];
    const char *table = option_value(&own->endpoint.uri, "table");
    if (outputs[output].divided)
        return weir_fail(err, "%s: a database is written by one instance, so it has no {instance}",
                         own->endpoint.name);
    for (size_t i = 0; i < output; i++) {
        if (!share_a_connection(&routes[i].endpoint, &own->endpoint))
            continue;
        const char *other = option_value(&routes[i].endpoint.uri, "table");
        if (table && other && strcasecmp(table, other) == 0 &&
            (own->mirror || routes[i].mirror || own->query == routes[i].query)) {
            weir_fail(err,
                      "%s: the table \"%s\" cannot be the output of \"%s\": it is also that "
                      "of \"%s\"",
                      own->endpoint.name, table, own->query, routes[i].query);
            return weir_error_hint(err, "give each a table of its own");
        }
        outputs[output].party = outputs[i].party = outputs[i].party ? outputs[i].party : i + 1;
    }
    return true;
}

bool weir_route_outputs(const weir_group *group, weir_job_output *outputs, weir_error *err)
{
    weir_arena *arena = group->arena;
    weir_route *routes = WEIR_NEW(arena, weir_route, group->job.output_count);
    for (size_t i = 0; i < group->job.output_count; i++) {
        const char *uri = group->spec->outputs.items[i].uri;
        if (!is_plugin(arena, uri))
            continue;
        weir_route *route = &routes[i];
        const weir_query *query = query_of(group, i);
        if (!weir_route_find(arena, group, i, uri, route, err))
            return false;
        const size_t *key = weir_route_key(
            arena, route, route->mirror ? query->schema : with_times(arena, query), err);
        if (!key ||
            (route->endpoint.output_plugin->database && !join_party(routes, outputs, i, err)))
            return false;
        outputs[i].mirror = route->mirror;
        outputs[i].copy = XXH3_64bits(route->place, strlen(route->place));
        outputs[i].key = key;
        outputs[i].key_count = route->mirror ? route->key.count : 0;
    }
    return true;
}
