/* node/formats/regex.h: what others need to know of the formats `regex` and `combined`. */
#pragma once
#include "core/options.h"

/* Fails unless it is a pattern with a named group. */
bool weir_pattern_check(const char *pattern, weir_error *err);
/* The names of the groups of a pattern that has been checked, in their order; or with no pattern,
 * the fields of a web server's log. */
weir_strings weir_pattern_names(weir_arena *arena, const char *pattern);
