/* node/functions/library.h: what both kinds of function need: finding one in its library, and
 * passing types and values across weir.h. Private to node/functions. */
#pragma once
#include "core/error.h"
#include "core/public.h"

typedef enum { WEIR_LIBRARY_SCALAR, WEIR_LIBRARY_STREAM } weir_library_kind;

/* Finds a function's definition, and checks its ABI version. `*library` is to be closed, whether or
 * not that fails. */
const void *weir_library_find(const char *path, weir_library_kind kind, const char *name,
                              void **library, weir_error *err);
/* Accepts NULL. */
void weir_library_close(void *library);

/* `no_nulls` has a 0 for each row, and stands in if the column has no NULLs. */
weir_vector weir_vector_of(weir_column column, uint8_t *no_nulls);
