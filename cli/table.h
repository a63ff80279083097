/* cli/table.h: rows of text, printed in aligned columns. */
#pragma once
#include "core/options.h"

/* Start it with an arena, and then give it a heading. */
typedef struct {
    weir_arena *arena;
    size_t column_count;
    weir_strings cells;
} weir_text_table;

/* Adds the next cell. An empty one is shown as "-", and control characters as escapes. */
void weir_text_table_add(weir_text_table *self, const char *format, ...) WEIR_PRINTF(2, 3);
/* Makes a column for each of the words, which commas part. */
void weir_text_table_heading(weir_text_table *self, const char *words);
void weir_text_table_print(const weir_text_table *self, FILE *out);
