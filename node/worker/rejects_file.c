#include "node/worker/rejects_file.h"

#include <inttypes.h>

#include "core/text.h"

static void put_string(weir_buffer *out, const char *key, weir_text text)
{
    weir_buffer_print(out, "%s\"", key);
    while (text.size) {
        uint32_t code;
        size_t size = weir_utf8_decode(text, &code);
        if (size == 0)
            weir_buffer_print(out, "\\ufffd");
        else if (code == '"' || code == '\\')
            weir_buffer_print(out, "\\%c", (char)code);
        else if (code < ' ' || (code >= 0x7f && code < 0xa0))
            weir_buffer_print(out, "\\u%04" PRIx32, code);
        else
            weir_buffer_append(out, text.bytes, size);
        size = WEIR_MAX(size, 1);
        text = (weir_text){text.bytes + size, text.size - size};
    }
    weir_buffer_append(out, "\"", 1);
}

void weir_reject_to_json(const weir_report *reject, const char *stream, const char *source,
                         weir_buffer *out)
{
    weir_text record = reject->record;
    put_string(out, "{\"source\":", weir_text_of(source));
    weir_buffer_print(out, ",\"position\":%" PRId64, reject->position);
    put_string(out, ",\"stream\":", weir_text_of(stream));
    put_string(out, ",\"reason\":", weir_text_of(reject->what));
    put_string(out, ",\"text\":", record);
    if (weir_utf8_valid_size(record) < record.size) {
        weir_buffer_print(out, ",\"hex\":\"");
        for (size_t i = 0; i < record.size; i++)
            weir_buffer_print(out, "%02x", (unsigned char)record.bytes[i]);
        weir_buffer_print(out, "\"");
    }
    weir_buffer_print(out, "}\n");
}
