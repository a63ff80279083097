#include "cli/query/load.h"

#include <libgen.h>
#include <string.h>

#include "core/log.h"
#include "node/cql/parser.h"

/* Parsing here as well as in the group is what shows whether each -p was used. */
static bool gather_parameters(weir_arena *arena, const weir_parameter_settings *given,
                              weir_spec *spec, weir_error *err)
{
    weir_parameters *parameters = weir_parameters_new();
    bool valid = true;
    for (size_t i = 0; valid && i < given->files.count; i++)
        valid = weir_parameters_load(parameters, given->files.items[i], err);
    for (size_t i = 0; valid && i < given->assignments.count; i++)
        valid = weir_parameters_set(parameters, given->assignments.items[i], err);
    if (valid && given->assignments.count)
        valid = weir_cql_parse(arena, &spec->cql, parameters, err) &&
                weir_parameters_check_used(parameters, err);
    for (size_t i = 0; valid && i < weir_parameters_count(parameters); i++)
        WEIR_PUSH(arena, spec->parameters,
                  weir_arena_string(arena, weir_parameters_assignment(parameters, i)));
    weir_parameters_destroy(&parameters);
    return valid;
}

weir_group *weir_load_group(weir_arena *arena, const char *path,
                            const weir_parameter_settings *parameters, weir_spec *spec,
                            weir_error *err)
{
    const weir_source_text *cql = spec->cql.text ? &spec->cql : weir_cql_read(arena, path, err);
    if (!cql)
        return NULL;
    spec->cql = *cql;
    if (!spec->library_folder)
        spec->library_folder = dirname(weir_arena_string(arena, path));
    weir_group *group =
        gather_parameters(arena, parameters, spec, err) ? weir_group_new(spec, err) : NULL;
    if (!group && cql->size && !strcasestr(cql->text, "register") && !strcasestr(path, ".cql"))
        weir_error_hint(err, "this does not look like CQL, and the CQL file comes first");
    return group;
}

const weir_ast *weir_parse_quietly(weir_arena *arena, const weir_source_text *cql,
                                   const weir_strings *assignments)
{
    weir_error err;
    weir_parameters *parameters = weir_parameters_new();
    bool valid = cql != NULL;
    for (size_t i = 0; valid && i < assignments->count; i++)
        valid = weir_parameters_set(parameters, assignments->items[i], &err);
    const weir_ast *ast = valid ? weir_cql_parse(arena, cql, parameters, &err) : NULL;
    weir_parameters_destroy(&parameters);
    return ast;
}

size_t weir_print_notices(const weir_group *group, bool with_growth)
{
    size_t count, shown = 0;
    const weir_notice *notices = weir_plan_notices(group->plan, &count);
    for (size_t i = 0; i < count; i++) {
        if (notices[i].kind == WEIR_NOTICE_GROWTH && !with_growth)
            continue;
        weir_tell_error(WEIR_LOG_WARNING, &notices[i].text);
        shown++;
    }
    return shown;
}

const weir_query *weir_require_queries(const weir_group *group, size_t *count, weir_error *err)
{
    const weir_query *queries = weir_plan_queries(group->plan, count);
    if (*count)
        return queries;
    weir_fail(err, "%s has no query", group->spec->cql.name);
    weir_error_hint(err, "add one, such as: REGISTER QUERY everything SELECT * FROM my_stream;");
    return NULL;
}
