/* node/formats/infer/typist.h: works out a column's type from its cells, for `weir infer`. It tries
 * them with the reader's own converters, so the type that it gives takes every one. It lies in an
 * arena.
 */
#pragma once
#include "core/arena.h"
#include "core/types.h"

typedef struct weir_typist weir_typist;

/* What the user has said of what no value may settle. Either may be NULL. */
typedef struct {
    const char *date_order; /* dmy, mdy or ymd */
    const char *epoch_unit; /* s, ms, us or ns */
} weir_conventions;

/* The decimal mark and the delimiter may be NUL. */
weir_typist *weir_typist_new(weir_arena *arena, char mark, char delimiter,
                             weir_conventions conventions);
/* A NULL has no bytes. */
void weir_typist_see(weir_typist *self, weir_text cell, uint64_t line);

typedef struct {
    weir_type type;
    const char *format; /* or NULL */
    const char *note;   /* what the user should know or decide, or NULL */
    /* If conventions would give it a better type: why it has none, and the options that say them.
     */
    const char *doubt, *remedy;
    bool has_nulls;
    bool may_be_time;          /* it could be, once the user has followed the note */
    const char *day_pattern;   /* of dates that need a FORMAT, even if it is not certain */
    const char *clock_pattern; /* of times of day, for a FORMAT that joins them to such a date */
    char mark;                 /* the decimal mark that a value has proved, or NUL */
    bool needs_mark;           /* a value such as 1.200 came before any proof */
} weir_typing;

/* The column's name may suggest that its numbers are times. */
weir_typing weir_typist_decide(const weir_typist *self, const char *name);
