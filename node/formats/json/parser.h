/* node/formats/json/parser.h: checks a JSON text and picks values out of it, in one pass that
 * builds nothing. Numbers stay as they were written, so none loses a digit. NaN and Infinity are
 * numbers too, since Python writes them. Sixteen bytes past a text may be read. */
#pragma once
#include "core/buffer.h"
#include "node/formats/json/paths.h"

enum { WEIR_JSON_DEEPEST = 128 };

typedef enum {
    WEIR_JSON_ABSENT,
    WEIR_JSON_NULL,
    WEIR_JSON_BOOLEAN,
    WEIR_JSON_NUMBER,
    WEIR_JSON_STRING,
    WEIR_JSON_ESCAPED_STRING,
    WEIR_JSON_OBJECT,
    WEIR_JSON_ARRAY,
} weir_json_kind;

typedef struct {
    weir_text text; /* as it was written, but for the quotes of a string */
    weir_json_kind kind;
    uint16_t looseness; /* of the path that led to it */
    bool ambiguous;     /* another path led to a value as well */
} weir_json_value;

/* Fills in a value for each of the paths. The error has no place but the byte. */
bool weir_json_pick(weir_json_paths *paths, weir_text text, weir_json_value *values,
                    weir_error *err);

/* The value that a text is, which is absent if that is not JSON. */
weir_json_value weir_json_check(weir_text text);
/* The member with this key, in any case, if the value is an object that has one. */
weir_json_value weir_json_member(weir_json_value object, const char *name);
/* Takes the next member of an object, or element of an array, that has been checked. The cursor
 * starts on the whole of it. An element's key is absent. Returns false after the last. */
bool weir_json_next_member(weir_cursor *cursor, bool is_object, weir_json_value *key,
                           weir_json_value *value);

/* A value's text, which lies in `buffer` if it had escapes. Fails at half of a surrogate pair. */
bool weir_json_unescape(weir_json_value value, weir_buffer *buffer, weir_text *out,
                        weir_error *err);
/* Appends a string, with its quotes. */
void weir_json_put_string(weir_buffer *out, weir_text text);
