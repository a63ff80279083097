/* node/adapters/vet.h: what is asked of a URI before any worker has it: whether it clashes with
 * another, suits its stream, or holds a secret. */
#pragma once
#include "node/adapters/adapter.h"
#include "node/cql/input.h"

/* Of a plug-in: the same text for two URIs that reach the same topic, port or table. */
const char *weir_uri_identity(weir_arena *arena, const weir_endpoint *endpoint);
/* Of two plug-ins with one identity: whether a job cannot have both. */
bool weir_uri_clash(const weir_endpoint *a, const weir_endpoint *b);
/* These refuse a format that cannot be read for that input, or written for those columns. */
bool weir_uri_check_reading(const weir_endpoint *endpoint, const weir_input *input,
                            weir_error *err);
bool weir_uri_check_writing(const weir_endpoint *endpoint, weir_schema schema, weir_error *err);

/* The name of a secret that the URI holds itself, or NULL. */
const char *weir_uri_held_secret(const weir_endpoint *endpoint);
/* Moves such secrets to variables of the environment, which child processes inherit, and returns
 * the text that names those. Call it before there are other threads. */
const char *weir_uri_export_secrets(weir_arena *arena, const weir_endpoint *endpoint,
                                    const char *text);
