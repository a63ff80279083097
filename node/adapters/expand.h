/* node/adapters/expand.h: what is done to a URI when a group is planned, before any worker has it.
 */
#pragma once
#include "node/adapters/adapter.h"
#include "node/cql/input.h"

/* Whether it is a glob that stands for the files that match it now. A followed one is not. */
bool weir_uri_is_pattern(const weir_endpoint *endpoint);
/* Appends the URIs that instances share out: a glob's files, the shares of a source that can be
 * split, which may mean asking it, or else the input's own `text`. */
bool weir_uri_expand(weir_arena *arena, const char *text, size_t instances, weir_strings *out,
                     weir_error *err);

/* Whether `part` is that URI whole, or one of the shares that it was expanded to. */
bool weir_uri_is_share(const char *part, const char *text);

/* Of a plug-in: the same text for two URIs that reach the same topic, port or table. */
const char *weir_uri_identity(weir_arena *arena, const weir_endpoint *endpoint);
/* Of two plug-ins with one identity: whether a job cannot have both. */
bool weir_uri_clash(const weir_endpoint *a, const weir_endpoint *b);
/* These refuse a format that cannot be read for that input, or written for those columns.
 */
bool weir_uri_check_reading(const weir_endpoint *endpoint, const weir_input *input,
                            weir_error *err);
bool weir_uri_check_writing(const weir_endpoint *endpoint, weir_schema schema, weir_error *err);

/* The name of a secret that the URI holds itself, or NULL. */
const char *weir_uri_held_secret(const weir_endpoint *endpoint);
/* Moves such secrets to variables of the environment, which child processes inherit, and returns
 * the text that names those. Call it before there are other threads. */
const char *weir_uri_export_secrets(weir_arena *arena, const weir_endpoint *endpoint,
                                    const char *text);
