/* node/expr/built_in/calendar.h: what the functions of time share. Private to node/expr. */
#pragma once
#include "core/zone.h"
#include "node/expr/function.h"

enum { WEIR_NANOSECOND_PLACES = 9 };

/* These take a result with room to spare, and check its range. */
static inline weir_fault weir_give_timestamp(weir_int128 time, int64_t *out)
{
    *out = (int64_t)time;
    return time < WEIR_TIMESTAMP_FIRST || time > WEIR_TIMESTAMP_LAST ? WEIR_OVERFLOW : NULL;
}

static inline weir_fault weir_give_date(weir_int128 days, int64_t *out)
{
    *out = (int64_t)days;
    return days < WEIR_DATE_FIRST || days > WEIR_DATE_LAST ? WEIR_OVERFLOW : NULL;
}

/* A day that the month lacks becomes its last. */
weir_int128 weir_add_months(weir_time time, int64_t months);

/* The `data` of a call that has a zone, a unit or a pattern. */
typedef struct {
    const weir_zone *zones[3]; /* by argument, for those that are constants */
    int field;
    const void *pattern;
} weir_time_call;

/* Gives the call such data, with the zones of any arguments from `first_zone` on. */
weir_time_call *weir_time_call_prepare(weir_call_site *call, size_t first_zone);
/* The zone that an argument names, or UTC if the call does not have so many. */
weir_fault weir_kernel_zone(weir_kernel_frame *frame, size_t row, size_t arg,
                            const weir_zone **zone);
