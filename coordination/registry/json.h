/* coordination/registry/json.h: reading and writing the JSON that etcd speaks and holds. Any
 * thread.
 *
 * What comes from etcd is input. The readers take NULL and values of any type, and give "", 0 or
 * false for what is not there, so a damaged record reads as an empty one. */
#pragma once
#include <jansson.h>

#include "core/arena.h"
#include "core/error.h"
#include "core/options.h"
#include "core/types.h"

const char *weir_json_text(const json_t *object, const char *name);
/* It also reads a number that is written as a string, as etcd writes those of 64 bits. */
int64_t weir_json_number(const json_t *object, const char *name);
bool weir_json_flag(const json_t *object, const char *name);
/* The strings of an array, copied into the arena. */
weir_strings weir_json_strings(weir_arena *arena, const json_t *object, const char *name);
/* Whether the member is that string. */
bool weir_json_is(const json_t *object, const char *name, const char *text);

json_t *weir_json_base64(const void *bytes, size_t size);
/* The bytes lie in the arena, with a NUL after them. Returns false if it is not base64. */
bool weir_json_read_base64(weir_arena *arena, const json_t *string, weir_text *out);

/* A string, with `?` for any byte that is not UTF-8, or null for NULL. */
json_t *weir_json_string(const char *text);

/* For text that may not be UTF-8 and must come back as it was, such as a path. NULL stays NULL. */
json_t *weir_json_exact(const char *text);
const char *weir_json_read_exact(weir_arena *arena, const json_t *value);

json_t *weir_json_array(const weir_strings *strings);

/* A SHA-256 of the value, in the arena. */
const char *weir_json_digest(weir_arena *arena, const json_t *value);

/* An error keeps its every byte, since it may quote input that is not UTF-8. */
json_t *weir_json_error(const weir_error *err);
/* Returns false, for `return weir_json_read_error(...)`. */
bool weir_json_read_error(const json_t *value, weir_error *err);

/* Runs the next statement for each `item` of an array, which may be NULL. */
#define WEIR_JSON_EACH(item, array)                                                      \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++) \
        for (json_t * (item) = json_array_get(array, item##_index); (item); (item) = NULL)
