#include "cli/console/streams.h"

#include <stdlib.h>
#include <string.h>

#include "core/time.h"
#include "node/worker/service/ledger.h"

static const char *kind_of(const weir_query *query)
{
    const weir_schema *own = &query->schema;
    if (own->count && strcmp(own->fields[0].name, "_op") == 0)
        return "changes";
    return query->periodic ? "periodic" : "stream";
}

static json_t *describe(const weir_group *group, const char *group_name, size_t output)
{
    const weir_query *query =
        &weir_plan_queries(group->plan, &(size_t){0})[group->job.outputs[output].query];
    json_t *key = query->key ? json_array() : json_null();
    for (size_t k = 0; query->key && k < query->key_count; k++)
        json_array_append_new(key, weir_json_string(query->schema.fields[query->key[k]].name));
    char *name = weir_format("%s.%s", group_name, query->name);
    json_t *stream = json_pack("{so ss ss so so sI}", "name", weir_json_string(name), "group",
                               group_name, "kind", kind_of(query), "key", key, "columns",
                               weir_ledger_columns(weir_plan_output_schema(group->plan, output)),
                               "output", (json_int_t)output);
    json_object_set_new(stream, "slide",
                        query->periodic ? json_real((double)query->slide_ns / WEIR_SECOND)
                                        : json_null());
    free(name);
    return stream;
}

json_t *weir_streams_describe(const weir_group *group, const char *group_name)
{
    size_t count;
    weir_plan_queries(group->plan, &count);
    json_t *streams = json_array();
    for (size_t query = 0; query < count; query++)
        for (size_t i = 0; i < group->job.output_count; i++)
            if (group->job.outputs[i].query == query && !group->job.outputs[i].mirror &&
                weir_output_is_last(group, i))
                json_array_append_new(streams, describe(group, group_name, i));
    return streams;
}
