#include "core/json_text.h"

#include <inttypes.h>

#include "core/text.h"

static bool is_plain(char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Returns how many bytes it took. */
static size_t put_character(weir_buffer *out, weir_text text)
{
    uint32_t code;
    size_t size = weir_utf8_decode(text, &code);
    if (size == 0)
        weir_buffer_print(out, "\\\\x%02x", (unsigned char)text.bytes[0]);
    else if (code == '"' || code == '\\')
        weir_buffer_print(out, "\\%c", (char)code);
    else if (code < 0xa0) /* A control, which a terminal would obey. */
        weir_buffer_print(out, "\\u%04" PRIx32, code);
    else
        weir_buffer_append(out, text.bytes, size);
    return WEIR_MAX(size, 1);
}

void weir_json_put_text(weir_buffer *out, weir_text text)
{
    weir_buffer_append(out, "\"", 1);
    while (text.size) {
        size_t size = 0;
        while (size < text.size && is_plain(text.bytes[size]))
            size++;
        if (size)
            weir_buffer_append(out, text.bytes, size);
        else
            size = put_character(out, text);
        text = (weir_text){text.bytes + size, text.size - size};
    }
    weir_buffer_append(out, "\"", 1);
}

void weir_json_put_brief(weir_buffer *out, weir_text text, size_t most)
{
    size_t size = WEIR_MIN(text.size, most);
    while (size && size < text.size && (text.bytes[size] & 0xc0) == 0x80)
        size--;
    weir_json_put_text(out, (weir_text){text.bytes, size});
    if (size < text.size) {
        out->size--;
        weir_buffer_print(out, "\\u2026\"");
    }
}
