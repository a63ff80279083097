/* node/cql/parameters.h: the values of ${name} in a CQL file. Names ignore case, and a later value
 * replaces an earlier one. A set belongs to one thread, since parsing notes which names it used. */
#pragma once
#include "core/error.h"

typedef struct weir_parameters weir_parameters;

weir_parameters *weir_parameters_new(void);
void weir_parameters_destroy(weir_parameters **self_p);

/* Takes NAME=VALUE, and copies it. */
bool weir_parameters_set(weir_parameters *self, const char *assignment, weir_error *err);
/* Reads a file with a NAME=VALUE on each line. Blank lines, and those that start with # or --, are
 * skipped. */
bool weir_parameters_load(weir_parameters *self, const char *path, weir_error *err);

/* Each as NAME=VALUE, from which another process can build the same set. */
size_t weir_parameters_count(const weir_parameters *self);
const char *weir_parameters_assignment(const weir_parameters *self, size_t index);

/* For the lexer: the value, or NULL if there is none. Either way the name now counts as used. */
const char *weir_parameters_use(weir_parameters *self, const char *name);
/* After parsing: fails if weir_parameters_set gave a name that the text never used, which is most
 * likely a typing mistake. A file may serve several groups, so its names are not checked. */
bool weir_parameters_check_used(const weir_parameters *self, weir_error *err);
