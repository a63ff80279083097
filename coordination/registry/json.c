#include "coordination/registry/json.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

const char *weir_json_text(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

int64_t weir_json_number(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_string(value) ? strtoll(json_string_value(value), NULL, 10)
                                 : json_integer_value(value);
}

bool weir_json_flag(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_true(value);
}

weir_strings weir_json_strings(weir_arena *arena, const json_t *object, const char *name)
{
    weir_strings strings = {0};
    WEIR_JSON_EACH (item, json_object_get(object, name)) {
        const char *text = weir_json_read_exact(arena, item);
        if (text)
            WEIR_PUSH(arena, strings, text);
    }
    return strings;
}

bool weir_json_is(const json_t *object, const char *name, const char *text)
{
    return strcmp(weir_json_text(object, name), text) == 0;
}

json_t *weir_json_base64(const void *bytes, size_t size)
{
    WEIR_ASSERT(size < INT32_MAX / 2);
    unsigned char *text = weir_alloc((size + 2) / 3 * 4 + 1);
    int length = EVP_EncodeBlock(text, bytes, (int)size);
    json_t *string = json_stringn_nocheck((const char *)text, (size_t)length);
    free(text);
    return string;
}

bool weir_json_read_base64(weir_arena *arena, const json_t *string, weir_text *out)
{
    const char *text = json_string_value(string);
    size_t length = json_string_length(string);
    if (!text || length > INT32_MAX)
        return false;
    char *bytes = weir_arena_alloc(arena, length / 4 * 3 + 3);
    int size = EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)text, (int)length);
    /* OpenSSL counts the padding as zero bytes. */
    for (size_t i = 1; i <= 2 && size > 0 && text[length - i] == '='; i++)
        size--;
    *out = (weir_text){bytes, (size_t)WEIR_MAX(size, 0)};
    return size >= 0;
}

json_t *weir_json_string(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    if (string)
        return string;
    char *plain = weir_strdup(text);
    for (char *at = plain; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

json_t *weir_json_exact(const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    return string ? string : json_pack("{so}", "base64", weir_json_base64(text, strlen(text)));
}

const char *weir_json_read_exact(weir_arena *arena, const json_t *value)
{
    if (json_is_string(value))
        return weir_arena_text(arena, json_string_value(value), json_string_length(value));
    weir_text text;
    return weir_json_read_base64(arena, json_object_get(value, "base64"), &text) ? text.bytes
                                                                                 : NULL;
}

json_t *weir_json_array(const weir_strings *strings)
{
    json_t *array = json_array();
    for (size_t i = 0; i < strings->count; i++)
        json_array_append_new(array, weir_json_exact(strings->items[i]));
    return array;
}

const char *weir_json_digest(weir_arena *arena, const json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    bool hashed = text && SHA256((const unsigned char *)text, strlen(text), digest);
    WEIR_ASSERT(hashed);
    free(text);
    unsigned char *spelled = weir_arena_alloc(arena, 2 * sizeof digest);
    EVP_EncodeBlock(spelled, digest, sizeof digest);
    return (const char *)spelled;
}

static void read_exact_string(const json_t *object, const char *name, char *out, size_t room)
{
    weir_arena *arena = weir_arena_new();
    const char *text = weir_json_read_exact(arena, json_object_get(object, name));
    snprintf(out, room, "%s", text ? text : "");
    weir_arena_destroy(&arena);
}

json_t *weir_json_error(const weir_error *err)
{
    return json_pack("{so so so}", "message", weir_json_exact(err->message), "excerpt",
                     weir_json_exact(err->excerpt), "hint", weir_json_exact(err->hint));
}

bool weir_json_read_error(const json_t *value, weir_error *err)
{
    read_exact_string(value, "message", err->message, sizeof err->message);
    read_exact_string(value, "excerpt", err->excerpt, sizeof err->excerpt);
    read_exact_string(value, "hint", err->hint, sizeof err->hint);
    return false;
}
