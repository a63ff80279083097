/* cli/query/draft.h: a REGISTER statement in the making, for `weir infer`. It lies in an arena. */
#pragma once
#include "core/buffer.h"
#include "node/formats/infer/typist.h"
#include "node/formats/reader.h"

typedef struct {
    const char *name;
    const char *fields[2]; /* the second only if two are joined */
    weir_typing typing;
} weir_draft_column;

typedef struct {
    weir_arena *arena;
    const char *name;
    bool is_table;
    WEIR_LIST(weir_draft_column) columns;
    const char *key, *time, *lateness; /* each may be NULL */
    const char *might_time;            /* a column that needs the user's word to be the time */
    weir_read_options options;
    weir_strings notes;
} weir_draft;

/* Names it after a file. */
weir_draft weir_draft_for(weir_arena *arena, const char *path, weir_read_options options);
/* Adds a VARCHAR, with a name that is made from the field's and needs no quotes. */
weir_draft_column *weir_draft_add(weir_draft *self, const char *field);
/* If one column's decimal mark is in doubt and the others agree, sets theirs and returns true. The
 * types must then be found again. */
bool weir_draft_share_mark(weir_draft *self);
/* Sets `time` if a column, or a date and a time of day together, could give every tuple one. */
void weir_draft_choose_time(weir_draft *self);
/* For a stream with no `time`: notes that, and how it might get one. */
void weir_draft_explain_arrival(weir_draft *self);
void weir_draft_print(const weir_draft *self, weir_buffer *out);
/* The setup that reads all of its columns. */
bool weir_draft_declare(const weir_draft *self, weir_reader_setup *out, weir_error *err);
