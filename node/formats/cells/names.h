/* node/formats/cells/names.h: finds the fields that an input wants among the names of a header.
 * Everything lies in the arenas that are passed. */
#pragma once
#include "core/arena.h"
#include "core/error.h"
#include "core/types.h"

typedef struct {
    const char *name;
    const char *column; /* the first that it fills, or NULL if the input can do without it */
    weir_text key;      /* the name without case, spaces or punctuation */
} weir_wanted_field;

/* Zeroed, it is empty. Fields that an input can do without come last. */
typedef struct {
    WEIR_LIST(weir_wanted_field) fields;
    size_t required;
} weir_names;

/* A name without case, spaces or punctuation, in `out`, which has room for the name. */
weir_text weir_names_key(weir_text name, char *out);

/* Returns the field's number, which is an earlier one's if it has the same name. */
size_t weir_names_add(weir_names *self, weir_arena *arena, const char *name, const char *column);

enum { WEIR_NO_PLACE = -1 };

typedef struct {
    const weir_text *header;
    size_t width;
    int32_t *places; /* for each wanted field, where the header has it */
    int32_t *rivals; /* and another place that fits as well */
    size_t found;    /* of the required fields */
} weir_match;

/* An exact name wins over one in another case, and that over one with other punctuation. */
weir_match weir_names_match(const weir_names *self, const weir_text *header, size_t width,
                            weir_arena *arena);
/* Whether a line of delimited text has every required name. It is only for choosing a message, so
 * quotes are punctuation like any other. */
bool weir_names_are_in(const weir_names *self, weir_text line, char delimiter, weir_arena *arena);
/* Fails if a required field is missing, or if any has two places. */
bool weir_names_check(const weir_names *self, const weir_match *match, weir_arena *arena,
                      weir_error *err);
