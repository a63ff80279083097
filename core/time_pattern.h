/* core/time_pattern.h: times to and from text by a pattern, as strptime and strftime have them, but
 * with %f for a fraction of a second, and the same in every locale. Pure functions. */
#pragma once
#include "core/buffer.h"
#include "core/time_text.h"

/* Checks that every directive is known, which is all that writing needs. */
bool weir_time_pattern_check(const char *pattern, weir_error *err);
/* Checks that reading by it gives a whole value of that type: a DATE, TIME or TIMESTAMP. */
bool weir_time_pattern_check_for(weir_type type, const char *pattern, weir_error *err);

/* Reads all of `text`. The fields are not yet checked against the calendar. */
bool weir_time_pattern_read(const char *pattern, weir_text text, weir_time_fields *out);
/* Appends a DATE, TIME or TIMESTAMP, the last as the clocks of `zone` show it (NULL is UTC). */
void weir_time_pattern_write(const char *pattern, weir_type type, int64_t value,
                             const weir_zone *zone, weir_buffer *out);
