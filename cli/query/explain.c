/* cli/query/explain.c: `weir explain`. */
#include "cli/command.h"
#include "cli/query/load.h"

typedef struct {
    weir_parameter_settings parameters;
    weir_strings queries;
    int64_t workers;
    bool dot;
} explain_settings;

static bool choose_outputs(weir_arena *arena, const weir_group *group, const weir_strings *names,
                           weir_spec *spec, weir_error *err)
{
    size_t count;
    const weir_query *queries = weir_require_queries(group, &count, err);
    if (!queries)
        return false;
    for (size_t i = 0; i < (names->count ? names->count : count); i++)
        WEIR_PUSH(arena, spec->outputs,
                  (weir_spec_output){.query = names->count ? names->items[i] : queries[i].name,
                                     .uri = "-"});
    return true;
}

static weir_exit explain(const weir_invocation *call, weir_error *err)
{
    const explain_settings *settings = call->settings;
    weir_spec spec = {.parallelism = settings->workers};
    weir_group *group =
        weir_load_group(call->arena, call->operands.items[0], &settings->parameters, &spec, err);
    bool staged = group && choose_outputs(call->arena, group, &settings->queries, &spec, err) &&
                  weir_group_stage(group, err);
    if (staged) {
        weir_print_notices(group, false);
        weir_plan_explain(group->plan, settings->dot, stdout);
    }
    weir_group_destroy(&group);
    return staged ? WEIR_EXIT_DONE : WEIR_EXIT_MISTAKE;
}

static const weir_option options[] = {
    WEIR_PARAMETER_OPTIONS(explain_settings),
    {.name = "query",
     .type = WEIR_OPTION_LIST,
     .offset = offsetof(explain_settings, queries),
     .value_name = "NAME",
     .help = "plan only what this query needs; by default every query is an output"},
    {.name = "workers",
     .type = WEIR_OPTION_INTEGER,
     .offset = offsetof(explain_settings, workers),
     .initial = "2",
     .most = 1024,
     .help = "plan for this many workers, or with 0 for one process"},
    {.name = "dot",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(explain_settings, dot),
     .help = "write the plan for Graphviz"},
};

const weir_command weir_command_explain = {
    .name = "explain",
    .operands = "FILE.cql",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "prints the stages, links and state that a cluster would run",
    .examples = "weir explain hourly.cql --workers 4\n"
                "# Draw it with Graphviz\n"
                "weir explain hourly.cql --dot | dot -Tsvg > plan.svg\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(explain_settings),
    .run = explain,
};
