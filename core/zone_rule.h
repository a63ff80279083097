/* core/zone_rule.h: the POSIX rule, such as `CET-1CEST,M3.5.0,M10.5.0/3`, that ends a zone's file
 * and gives its changes after the last one listed. Pure functions, for core/zone. */
#pragma once
#include "core/types.h"

/* A moment in each year, on the local clock. */
typedef struct {
    enum { WEIR_DAY_FROM_ZERO, WEIR_DAY_WITHOUT_LEAP, WEIR_DAY_OF_MONTH } counting;
    int month, week, day, clock_s;
} weir_zone_change;

typedef struct {
    int standard_s, summer_s; /* east of Greenwich */
    bool has_summer;
    weir_zone_change start, end; /* of summer time */
} weir_zone_rule;

bool weir_zone_rule_read(weir_text text, weir_zone_rule *out);
/* Seconds since 1970, as if the local clock were UTC. */
int64_t weir_zone_change_in(const weir_zone_change *self, int year);
