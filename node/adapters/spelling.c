#include "node/adapters/spelling.h"

#include <string.h>

#include "core/value.h"

void weir_output_spell(weir_heading heading, const weir_output_rows *rows, size_t column,
                       size_t row, weir_buffer *out)
{
    if (weir_output_is_null(rows, column, row))
        return;
    weir_attribute attribute = heading.attributes[column];
    weir_type type = {(weir_type_kind)attribute.kind, attribute.precision, attribute.scale, 0};
    size_t width = weir_storage_width(weir_type_storage(type));
    weir_value value = {0};
    memcpy(&value, (const char *)rows->columns[column].values + row * width, width);
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    weir_text text = weir_value_spell(type, value, buffer);
    if (text.size)
        weir_buffer_append(out, text.bytes, text.size);
}

void weir_output_reject(weir_drain *drain, size_t destination, const weir_output_rows *rows,
                        size_t row, const char *reason)
{
    weir_heading heading = drain->destinations[destination].heading;
    weir_buffer text = {0};
    for (size_t c = 0; c < heading.count; c++) {
        if (c)
            weir_buffer_append(&text, ",", 1);
        weir_output_spell(heading, rows, c, row, &text);
    }
    drain->reject(drain, destination, reason, (weir_string){weir_buffer_string(&text), text.size});
    weir_buffer_free(&text);
}
