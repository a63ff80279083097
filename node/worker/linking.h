/* node/worker/linking.h: how an input or output fits a log: another group's, or its publishers'. */
#pragma once
#include "node/cql/input.h"

/* `link:GROUP.QUERY`, with `?retain=` for an output, or `published:GROUP.STREAM`. */
typedef struct {
    const char *name; /* NULL if the URI is neither */
    bool published;
    const char *retain;
} weir_log_uri;

/* The result lies in the arena. */
bool weir_log_uri_parse(weir_arena *arena, const char *text, weir_log_uri *out, weir_error *err);
/* Refuses the timing that a log cannot give. */
bool weir_log_check_timing(const weir_input *input, bool published, weir_error *err);

/* Finds each of the input's columns among a link's, by its name or its FROM, and checks that it can
 * hold all of that column's values. `places` has room for one more: a table's `_op`, or `count`. */
bool weir_link_match(const weir_input *input, const weir_schema *link, size_t *places,
                     weir_error *err);
/* The same check, against a query's own columns, before there is a log. */
bool weir_link_check(const weir_input *input, const weir_schema *query, weir_error *err);
/* The columns that `REGISTER STREAM name;` takes from a query. */
weir_schema weir_link_columns(weir_arena *arena, const weir_schema *query);

/* What a publisher sends: the declared columns, and then for a table its weir_table_op. */
weir_schema weir_input_published_schema(weir_arena *arena, const weir_input *input);
/* A REGISTER statement with all that a publisher needs in order to read records for it. */
const char *weir_input_spell(weir_arena *arena, const weir_input *input);
