/* Parses, plans, stages and explains any text. What follows a NUL in it is a parameter's value. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "node/cql/parser.h"
#include "node/plan/plan.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* It stays empty, so that no input can load a library. */
static char library_folder[] = "/tmp/weir-fuzz-XXXXXX";
static FILE *nowhere;

static void remove_library_folder(void)
{
    rmdir(library_folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    nowhere = fopen("/dev/null", "we");
    bool ready = nowhere && mkdtemp(library_folder) && atexit(remove_library_folder) == 0;
    WEIR_ASSERT(ready);
    return 0;
}

static const weir_schema *linked_schema(void *context, const char *stream)
{
    (void)context;
    static const weir_field fields[] = {{"k", {.kind = WEIR_TYPE_TEXT}},
                                        {"v", {.kind = WEIR_TYPE_BIGINT}},
                                        {"ts", {.kind = WEIR_TYPE_TIMESTAMP}}};
    static const weir_schema schema = {fields, WEIR_LENGTH(fields)};
    return *stream == 's' ? &schema : NULL;
}

static void stage(weir_arena *arena, weir_plan *plan, size_t parallelism)
{
    size_t input_count, query_count;
    weir_plan_inputs(plan, &input_count);
    weir_plan_queries(plan, &query_count);
    if (query_count == 0)
        return;
    weir_job_input *inputs = WEIR_NEW(arena, weir_job_input, input_count);
    for (size_t i = 0; i < input_count; i++)
        inputs[i] = (weir_job_input){.partition_count = 1 + i % 2, .large = i % 3 == 1};
    weir_job_output *outputs = WEIR_NEW(arena, weir_job_output, query_count);
    for (size_t i = 0; i < query_count; i++)
        outputs[i] = (weir_job_output){.query = i, .with_times = i % 3 != 2};
    weir_plan_stage(plan, &(weir_job){.inputs = inputs,
                                      .outputs = outputs,
                                      .output_count = query_count,
                                      .parallelism = parallelism});
    weir_plan_explain(plan, false, nowhere);
    weir_plan_explain(plan, true, nowhere);
}

static bool plan_and_stage(weir_arena *arena, const weir_ast *ast, size_t parallelism,
                           weir_error *err)
{
    weir_plan_options options = {.library_folder = library_folder,
                                 .confine_libraries = true,
                                 .linked_schema = linked_schema};
    weir_plan *plan = weir_plan_new(arena, ast, &options, err);
    if (!plan)
        return false;
    stage(arena, plan, parallelism);
    weir_plan_destroy(&plan);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_arena *arena = weir_arena_new();
    weir_parameters *parameters = weir_parameters_new();
    weir_error err = {0};
    const char *text = weir_arena_text(arena, data, size);
    weir_source_text source = {"fuzz.cql", text, strlen(text)};
    if (source.size < size)
        weir_parameters_set(parameters, weir_arena_format(arena, "p=%s", text + source.size + 1),
                            &err);

    const weir_ast *ast = weir_cql_parse(arena, &source, parameters, &err);
    bool accepted =
        ast && plan_and_stage(arena, ast, 0, &err) && plan_and_stage(arena, ast, 3, &err);
    /* Every refusal says where. */
    WEIR_ASSERT(accepted || strncmp(err.message, "fuzz.cql:", strlen("fuzz.cql:")) == 0);

    weir_parameters_destroy(&parameters);
    weir_arena_destroy(&arena);
    return 0;
}
