#include "node/worker/rejects_file.h"

#include <inttypes.h>

#include <stdlib.h>
#include <string.h>

#include "core/disk.h"
#include "core/text.h"
#include "node/worker/line_set.h"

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

struct weir_rejects_file {
    weir_file *file;
    int64_t size;
    weir_line_set *earlier;
    weir_buffer unwritten;
};

/* Only its end is read, since what a run finds again is among the last that were found. */
static bool learn_lines(weir_rejects_file *self, weir_error *err)
{
    enum { MOST_BYTES = 64 << 20 };
    size_t size = (size_t)WEIR_MIN(self->size, (int64_t)MOST_BYTES), at = 0;
    char *tail = weir_buffer_reserve(&self->unwritten, size + 1);
    if (size && !weir_file_read_at(self->file, self->size - (int64_t)size, tail, size, err))
        return false;
    for (const char *end; (end = memchr(tail + at, '\n', size - at)); at = (size_t)(end + 1 - tail))
        weir_line_set_add(self->earlier, (weir_text){tail + at, (size_t)(end + 1 - tail) - at});
    weir_buffer_free(&self->unwritten);
    self->size -= (int64_t)(size - at);
    return at == size || weir_disk_truncate(self->file, self->size, err);
}

weir_rejects_file *weir_rejects_file_open(const char *path, weir_error *err)
{
    weir_rejects_file *self = weir_alloc(sizeof *self);
    self->earlier = weir_line_set_new();
    self->file = weir_disk_open(path, WEIR_DISK_SHARED, err);
    if (!self->file || !weir_disk_size(self->file, &self->size, err) || !learn_lines(self, err))
        weir_rejects_file_destroy(&self);
    return self;
}

void weir_rejects_file_destroy(weir_rejects_file **self_p)
{
    weir_rejects_file *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_file_destroy(&self->file);
    weir_line_set_destroy(&self->earlier);
    weir_buffer_free(&self->unwritten);
    free(self);
}

void weir_rejects_file_add(weir_rejects_file *self, weir_text line)
{
    if (!weir_line_set_has(self->earlier, line))
        weir_buffer_append(&self->unwritten, line.bytes, line.size);
}

bool weir_rejects_file_flush(weir_rejects_file *self, weir_error *err)
{
    weir_buffer *lines = &self->unwritten;
    if (lines->size && !weir_file_write_at(self->file, self->size, lines->bytes, lines->size, err))
        return false;
    self->size += (int64_t)lines->size;
    lines->size = 0;
    return true;
}
