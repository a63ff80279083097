/* node/databases/spelling.h: a query's columns and values, as a shape and rows. Pure functions. */
#pragma once
#include "core/time_text.h"
#include "node/databases/table.h"

weir_shape weir_spell_shape(weir_arena *arena, const weir_destination *destination);
/* Appends one row. */
void weir_spell_row(const weir_dialect *dialect, weir_heading heading, const weir_vector *columns,
                    size_t row, weir_buffer *out);

enum { WEIR_SPELLED_TIME_SIZE = WEIR_TIME_TEXT_SIZE };
/* Writes the time of an instant, and returns the end. */
char *weir_spell_time(const weir_dialect *dialect, weir_time time, char *at);
