/* node/adapters/uri.h: where an input or output is, as a user writes it:
 *
 *     readings.csv    -    file:odd%3Fname.csv    readings.txt?format=csv&delimiter=%3B
 *
 * Options start at the first `?NAME=`, so any other `?` is part of a path or glob. Percent escapes
 * are read in option values, and in a path only after a scheme. `USER:PASSWORD@` after `//` gives
 * the first two options. */
#pragma once
#include "core/options.h"

typedef struct {
    const char *name, *value;
} weir_uri_option;

typedef struct {
    const char *scheme; /* "file" if none was written */
    const char *path;   /* NULL for `-`: standard input or output */
    const char *query;  /* the options as they were written, from the `?`, or empty */
    bool slashes;       /* whether `//` followed the scheme */
    WEIR_LIST(weir_uri_option) options;
} weir_uri;

/* The result lies in the arena. */
bool weir_uri_parse(weir_arena *arena, const char *text, weir_uri *out, weir_error *err);
/* The value of an option, or NULL. Names ignore case, and the last one counts. */
const char *weir_uri_option_of(const weir_uri *uri, const char *name);
/* The text of a file's URI with another path, which may hold any character. */
const char *weir_uri_with_path(weir_arena *arena, const weir_uri *uri, const char *path);
/* The text of a URI that has a scheme, with the options that it has now. */
const char *weir_uri_text(weir_arena *arena, const weir_uri *uri);
/* The text with `value` in place of each `mark`, such as "{host}". */
const char *weir_uri_fill(weir_arena *arena, const char *text, const char *mark, const char *value);
