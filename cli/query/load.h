/* cli/query/load.h: from a CQL file and parameters on the command line to a checked group. */
#pragma once
#include "core/text.h"
#include "node/cql/ast.h"
#include "node/worker/group.h"

typedef struct {
    weir_strings assignments, files;
} weir_parameter_settings;

/* The rows for them, in the table of a settings struct that has them as `parameters`. */
#define WEIR_PARAMETER_OPTIONS(settings)                                      \
    {.name = "param",                                                         \
     .letter = 'p',                                                           \
     .type = WEIR_OPTION_LIST,                                                \
     .offset = offsetof(settings, parameters.assignments),                    \
     .value_name = "NAME=VALUE",                                              \
     .help = "the value of ${NAME} in the CQL"},                              \
    {                                                                         \
        .name = "params", .type = WEIR_OPTION_LIST,                           \
        .offset = offsetof(settings, parameters.files), .value_name = "FILE", \
        .help = "a file with a NAME=VALUE on each line; -p wins over it"      \
    }

/* Fills in the spec's parameters, and its text and library folder unless it has them. They lie in
 * the arena. */
weir_group *weir_load_group(weir_arena *arena, const char *path,
                            const weir_parameter_settings *parameters, weir_spec *spec,
                            weir_error *err);
/* Writes the plan's warnings and notes to standard error, and returns how many there were. */
size_t weir_print_notices(const weir_group *group, bool with_growth);
/* Fails if the group has no query, and so nothing to run. */
const weir_query *weir_require_queries(const weir_group *group, size_t *count, weir_error *err);
/* For a look at the statements, or NULL. What is wrong with them is told when they are planned. */
const weir_ast *weir_parse_quietly(weir_arena *arena, const weir_source_text *cql,
                                   const weir_strings *assignments);
