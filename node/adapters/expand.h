/* node/adapters/expand.h: the parts that an input's URI stands for when a group is planned. */
#pragma once
#include "node/adapters/adapter.h"

/* Whether it is a glob that stands for the files that match it now. A followed one is not. */
bool weir_uri_is_pattern(const weir_endpoint *endpoint);
/* Appends the URIs that instances share out: a glob's files, the shares of a source that can be
 * split, which may mean asking it, or else the input's own `text`. */
bool weir_uri_expand(weir_arena *arena, const char *text, size_t instances, weir_strings *out,
                     weir_error *err);

/* Whether `part` is that URI whole, or one of the shares that it was expanded to. */
bool weir_uri_is_share(const char *part, const char *text);
