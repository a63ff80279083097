/* node/adapters/file/rotation.h: when an output starts another file, and what that is called. Both
 * follow from the rows alone, so a run that is repeated makes the same files. Pure functions. */
#pragma once
#include "node/adapters/adapter.h"

/* Zeroed, there is one file. Otherwise one of the two is set. */
typedef struct {
    int64_t period_ns, size_bytes;
} weir_rotation;

/* Reads `1 hour` or `100MB`. */
bool weir_rotation_parse(const char *text, weir_rotation *out, weir_error *err);
/* What the URI of a file output asks for. */
weir_rotation weir_rotation_of(const weir_endpoint *endpoint);

static inline bool weir_rotation_is_set(weir_rotation self)
{
    return self.period_ns || self.size_bytes;
}

/* A file is known by its start: that of its period, or the time of its first row. */
weir_time weir_rotation_start(weir_rotation self, weir_time first_row);
/* Such as out-20260301T120000Z.csv for out.csv. Names sort by time. The caller frees it. */
char *weir_rotation_path(weir_rotation self, const char *path, weir_time start);
/* Whether two such names, with no folders, differ only in their times. */
bool weir_rotation_names_match(const char *a, const char *b);
