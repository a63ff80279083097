/* node/cql/parser.h: from the text of a CQL file to its syntax tree. Any thread. */
#pragma once
#include "node/cql/ast.h"
#include "node/cql/parameters.h"

/* Text past any of these is refused at once. Together they bound the depth of every later walk. */
enum {
    WEIR_CQL_MOST_BYTES = 1 << 20,
    WEIR_CQL_MOST_NESTING = 128,      /* brackets, calls, CASE and subqueries inside one another */
    WEIR_CQL_MOST_HEIGHT = 1000,      /* operators above one another; AND and OR count once */
    WEIR_CQL_MOST_SET_OPERANDS = 256, /* the selects under the set operations of one statement */
    WEIR_CQL_MOST_FROM_ITEMS = 64,    /* in one select */
};

/* Reads a file or pipe into the arena, with a NUL after its text. It is named by `path`. */
const weir_source_text *weir_cql_read(weir_arena *arena, const char *path, weir_error *err);

/* The tree lies in the arena and points into `source`, which must outlive it. `parameters` may be
 * NULL, and is not kept. */
const weir_ast *weir_cql_parse(weir_arena *arena, const weir_source_text *source,
                               weir_parameters *parameters, weir_error *err);
