#include "cli/table.h"

#include <stdarg.h>
#include <stdlib.h>

#include "core/text.h"

void weir_text_table_add(weir_text_table *self, const char *format, ...)
{
    char *raw;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&raw, format, arguments);
    va_end(arguments);
    WEIR_ASSERT(size >= 0);
    char *cell = weir_arena_alloc(self->arena, (size_t)(size + 1) * WEIR_SHOWN_CHARACTER_SIZE);
    char *end = cell;
    for (weir_text left = weir_text_of(size ? raw : "-"); left.size;)
        end = weir_text_show_next(&left, end);
    *end = '\0';
    free(raw);
    WEIR_PUSH(self->arena, self->cells, cell);
}

void weir_text_table_heading(weir_text_table *self, const char *words)
{
    for (const char *at = words; *at; at += *at == ',') {
        int size = (int)strcspn(at, ",");
        weir_text_table_add(self, "%.*s", size, at);
        at += size;
    }
    self->column_count = self->cells.count;
}

static size_t width_of(const char *cell)
{
    return weir_utf8_characters(weir_text_of(cell));
}

void weir_text_table_print(const weir_text_table *self, FILE *out)
{
    size_t columns = self->column_count, *widths = WEIR_NEW(self->arena, size_t, columns);
    for (size_t i = 0; i < self->cells.count; i++)
        widths[i % columns] = WEIR_MAX(widths[i % columns], width_of(self->cells.items[i]));
    for (size_t i = 0; i < self->cells.count; i++) {
        const char *cell = self->cells.items[i];
        if (i % columns == columns - 1)
            fprintf(out, "%s\n", cell);
        else
            fprintf(out, "%s%*s", cell, (int)(widths[i % columns] - width_of(cell) + 2), "");
    }
}
