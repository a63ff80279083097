/* URIs, and the templates of mail. The input is a URI, and after a NUL a value for `{v}`. */
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "node/adapters/adapter.h"
#include "node/adapters/smtp/letter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(weir_arena *arena, const weir_uri *uri)
{
    weir_uri again;
    bool parsed = weir_uri_parse(arena, weir_uri_text(arena, uri), &again, &(weir_error){0});
    WEIR_ASSERT(parsed && strcmp(again.path, uri->path) == 0);
    WEIR_ASSERT(again.options.count == uri->options.count);
    for (size_t i = 0; i < again.options.count; i++)
        WEIR_ASSERT(strcmp(again.options.items[i].value, uri->options.items[i].value) == 0);
}

/* The same nine headers, in short lines of ASCII, and no line that ends the mail. */
static void check_text(const char *text)
{
    size_t headers = 0;
    bool in_body = false;
    for (const char *end; *text; text = end + 2) {
        end = strstr(text, "\r\n");
        WEIR_ASSERT(end && end - text < 998 && *text != '.');
        for (const char *at = text; at < end; at++)
            WEIR_ASSERT(*at >= ' ' && *at < 0x7f);
        in_body |= end == text;
        headers += !in_body && *text != ' ';
    }
    WEIR_ASSERT(headers == 9);
}

static void check_letter(const weir_uri *uri, weir_string value)
{
    weir_letter_form form = {.from = "a@b", .to = "c@d"};
    const char **fields[] = {&form.subject, &form.body, &form.to, &form.from};
    for (size_t i = 0; i < WEIR_MIN(uri->options.count, WEIR_LENGTH(fields)); i++)
        *fields[i] = uri->options.items[i].value;
    weir_destination destination = {
        .query = "q", .heading = {&(weir_attribute){.name = "v", .kind = WEIR_KIND_VARCHAR}, 1}};
    weir_output_rows rows = {.count = 1, .columns = &(weir_vector){.strings = &value}};
    weir_letter letter = {0};
    weir_error err;
    if (weir_letter_check(&form, &destination, &err) &&
        weir_letter_write(&letter, &form, &destination, &rows, 0, &err)) {
        WEIR_ASSERT(strlen(weir_buffer_string(&letter.text)) == letter.text.size);
        check_text(letter.text.bytes);
    }
    weir_letter_free(&letter);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_arena *arena = weir_arena_new();
    const char *text = weir_arena_text(arena, size ? (const char *)data : "", size);
    size_t start = WEIR_MIN(strlen(text) + 1, size);
    weir_uri uri;
    weir_endpoint endpoint;
    weir_error err;
    if (weir_uri_parse(arena, text, &uri, &err)) {
        if (strcmp(uri.scheme, "file") != 0)
            check_round_trip(arena, &uri);
        check_letter(&uri, (weir_string){text + start, size - start});
        weir_endpoint_for_input(arena, text, &endpoint, &err);
        weir_endpoint_for_output(arena, text, &endpoint, &err);
    }
    weir_arena_destroy(&arena);
    return 0;
}
