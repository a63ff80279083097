/* core/time_text.h: dates and times in the spellings that need no pattern. Pure functions. */
#pragma once
#include "core/time.h"
#include "core/zone.h"

/* A time as it was written. */
typedef struct {
    weir_date date;
    int hour, minute, second;
    int64_t fraction_ns;
    bool has_offset;
    int offset_s; /* east of Greenwich */
} weir_time_fields;

/* Each reads all of `text`. The fields are not yet checked against the calendar. */
bool weir_moment_read(weir_text text, weir_time_fields *out);
bool weir_clock_read(weir_text text, weir_time_fields *out);

#define WEIR_TIMESTAMP_OUT_OF_RANGE "it is not in the years 1678 to 2261"

/* Makes a DATE, TIME or TIMESTAMP of them. Returns NULL, or why they are not one. */
const char *weir_time_fields_value(const weir_time_fields *fields, weir_type_kind kind,
                                   const weir_zone *zone, int64_t *out);

/* These write RFC 3339, with 0, 3, 6 or 9 places, and return the end. They may scribble on
 * all of this many bytes. */
enum { WEIR_TIME_TEXT_SIZE = 64 };
char *weir_date_write(char *at, int64_t days);
char *weir_clock_write(char *at, int64_t since_midnight_ns);
char *weir_timestamp_write(char *at, weir_time time);

/* A timestamp for a message. Use it in place: weir_time_name(t).text */
typedef struct {
    char text[WEIR_TIME_TEXT_SIZE];
} weir_time_spelling;

static inline weir_time_spelling weir_time_name(weir_time time)
{
    weir_time_spelling name = {0};
    *weir_timestamp_write(name.text, time) = '\0';
    return name;
}
