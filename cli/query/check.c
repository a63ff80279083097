/* cli/query/check.c: `weir check`. */
#include <string.h>

#include "cli/deploy/deploy.h"
#include "cli/query/load.h"

typedef struct {
    weir_parameter_settings parameters;
} check_settings;

static void print_count(size_t count, const char *one, const char *several)
{
    if (count)
        printf(", %zu %s", count, weir_plural((int64_t)count, one, several));
}

static weir_exit check_cluster(const weir_invocation *call, weir_error *err)
{
    const char *path = call->operands.items[0];
    const weir_config *config = weir_config_read(call->arena, path, err);
    if (!config || !weir_deploy_check(call->arena, config, true, err))
        return WEIR_EXIT_MISTAKE;
    printf("%s: ok", path);
    print_count(config->hosts.count, "host", "hosts");
    print_count(config->groups.count, "group", "groups");
    putchar('\n');
    return WEIR_EXIT_DONE;
}

static weir_exit check(const weir_invocation *call, weir_error *err)
{
    const check_settings *settings = call->settings;
    const char *extension = strrchr(call->operands.items[0], '.');
    if (extension && strcasecmp(extension, ".conf") == 0)
        return check_cluster(call, err);
    weir_spec spec = {0};
    weir_group *group =
        weir_load_group(call->arena, call->operands.items[0], &settings->parameters, &spec, err);
    if (!group)
        return WEIR_EXIT_MISTAKE;
    size_t notice_count = weir_print_notices(group, true), input_count, query_count, tables = 0;
    const weir_input *inputs = weir_plan_inputs(group->plan, &input_count);
    for (size_t i = 0; i < input_count; i++)
        tables += inputs[i].is_table;
    weir_plan_queries(group->plan, &query_count);
    printf("%s: ok", spec.cql.name);
    print_count(input_count - tables, "stream", "streams");
    print_count(tables, "table", "tables");
    print_count(query_count, "query", "queries");
    print_count(notice_count, "warning or note", "warnings or notes");
    putchar('\n');
    weir_group_destroy(&group);
    return WEIR_EXIT_DONE;
}

static const weir_option options[] = {WEIR_PARAMETER_OPTIONS(check_settings)};

const weir_command weir_command_check = {
    .name = "check",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "checks a file for mistakes, and warns where state can grow without limit",
    .details = "FILE is a cluster file if its name ends in .conf, and otherwise CQL.",
    .examples = "weir check hourly.cql -p limit=90\n"
                "weir check cluster.conf\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(check_settings),
    .run = check,
};
