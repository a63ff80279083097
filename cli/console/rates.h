/* cli/console/rates.h: turns the totals of successive overviews into rates. It does no I/O and
 * belongs to one thread. Zeroed, it has seen none. */
#pragma once
#include "coordination/registry/json.h"

typedef struct {
    json_t *samples; /* the oldest first */
} weir_rates;

/* Adds rates and back-pressure over the last few seconds. They are null until there has been an
 * earlier overview to compare with, and for a total that has just started again. `now` is a steady
 * time. */
void weir_rates_add(weir_rates *self, json_t *overview, weir_time now);
void weir_rates_free(weir_rates *self);
