/* node/cql/parser.h: from the text of a CQL file to its syntax tree. Any thread. */
#pragma once
#include "node/cql/ast.h"
#include "node/cql/parameters.h"

/* Text past any of these is refused at once. Together they bound the depth of every later walk. */
enum {
    WEIR_CQL_MOST_BYTES = 1 << 20,
    WEIR_CQL_MOST_STATEMENTS = 1024,
    WEIR_CQL_MOST_NESTING = 128,   /* brackets, prefix operators and CASE inside one another */
    WEIR_CQL_MOST_HEIGHT = 1000,   /* operators above one another; a chain of AND or OR is one */
    WEIR_CQL_MOST_NODES = 1 << 20, /* of expressions, counting a shared one at each use */
    WEIR_CQL_MOST_SELECTS = 256,   /* in one statement */
    WEIR_CQL_MOST_FROM_ITEMS = 64, /* in one select */
    WEIR_CQL_MOST_ALL_FROM_ITEMS = 512, /* in one statement */
};

/* Reads a file or pipe into the arena, with a NUL after its text. It is named by `path`. */
const weir_source_text *weir_cql_read(weir_arena *arena, const char *path, weir_error *err);

/* The tree lies in the arena and points into `source`, which must outlive it. `parameters` may be
 * NULL, and is not kept. */
const weir_ast *weir_cql_parse(weir_arena *arena, const weir_source_text *source,
                               weir_parameters *parameters, weir_error *err);
