/* node/formats/infer/survey.h: finds the fields of an input that nobody has declared, for `weir
 * infer`. What it gives lies in the arena. */
#pragma once
#include "core/options.h"
#include "core/types.h"
#include "node/formats/options.h"

typedef struct {
    char delimiter;
    bool has_header;
    size_t width;     /* 0 if there is no line */
    weir_text *names; /* for each field, if there is a header */
} weir_csv_survey;

/* Looks at the start of some delimited text, and keeps to what the options say. */
weir_csv_survey weir_survey_csv(weir_arena *arena, weir_text start, bool whole,
                                const weir_read_options *options);

/* Zeroed, it has seen no record. */
typedef struct {
    weir_strings paths; /* of the values that are not objects, as FROM spells them */
    size_t records, next;
    bool debezium; /* the records are its changes, and the paths are those of their rows */
    bool overflowed;
} weir_json_survey;

void weir_survey_json(weir_json_survey *self, weir_arena *arena, weir_text record);
