#include "node/formats/cells/convert.h"

#include "core/text.h"

/* How long the vector kernel rests after it has stopped, since odd cells seldom come alone. */
enum { SCALAR_ROWS = 16 };

void weir_verdicts_reject(weir_verdicts *self, size_t row, const char *column,
                          const weir_error *err)
{
    if (!self->reasons)
        self->reasons = WEIR_NEW(self->arena, const char *, self->rows);
    if (!self->reasons[row])
        self->reasons[row] = weir_arena_format(
            self->arena, "%s%s%s%s%s%s", column ? "column \"" : "", column ? column : "",
            column ? "\": " : "", err->message, err->hint[0] ? "; " : "", err->hint);
}

static bool spells_null(weir_text text)
{
    return !text.size ||
           (text.size <= 4 &&
            (weir_text_is(text, "NULL") || weir_text_is(text, "NA") || weir_text_is(text, "N/A")));
}

static bool has_digit(weir_text text)
{
    for (size_t i = 0; i < text.size; i++)
        if (weir_is_digit(text.bytes[i]))
            return true;
    return false;
}

bool weir_convert_cell(weir_converter *self, weir_text cell, weir_value *out, weir_error *err)
{
    weir_type type = self->field.type;
    weir_text text = type.kind == WEIR_TYPE_TEXT ? cell : weir_text_trim(cell);
    *out = (weir_value){.null = type.kind == WEIR_TYPE_TEXT ? !text.bytes : spells_null(text)};
    if (out->null)
        return true;
    /* Once the mark is known to be a point, a plain number needs no tidying. */
    bool pointed = self->numeric && self->style.mark == '.';
    if (pointed && weir_value_parse(type, &self->spelling, text, out, err))
        return true;
    char buffer[WEIR_LONGEST_TIDIED];
    weir_numeral_style style = self->style;
    weir_text plain = text;
    if (self->numeric && !weir_numeral_tidy(&plain, &style, buffer, err))
        return false;
    if (weir_value_parse(type, &self->spelling, plain, out, err)) {
        self->style = style;
        return true;
    }
    if (weir_text_compare(plain, text) != 0)
        weir_error_prefix(err, "%s", weir_quote(text).text);
    if (self->numeric && !err->hint[0] && !has_digit(text))
        weir_error_hint(err, "if it stands for no value, say so with the option null");
    return false;
}

static void set_null(weir_column *column, size_t row, const weir_verdicts *verdicts)
{
    if (!column->nulls)
        column->nulls = WEIR_NEW(verdicts->arena, uint8_t, verdicts->rows);
    column->nulls[row] = 1;
}

static void convert_slowly(weir_converter *self, weir_text cell, size_t row, weir_column *out,
                           weir_verdicts *verdicts)
{
    weir_value value = {.null = true};
    weir_error err;
    if (cell.bytes && !weir_convert_cell(self, cell, &value, &err))
        weir_verdicts_reject(verdicts, row, self->field.name, &err);
    if (value.null)
        set_null(out, row, verdicts);
    if (out->storage == WEIR_STORE_WIDE)
        out->wides[row] = value.wide;
    else if (out->storage != WEIR_STORE_TEXT)
        memcpy(out->ints + row, &value.integer, sizeof value.integer);
}

void weir_convert(weir_converter *self, const weir_text *cells, size_t first, weir_column *out,
                  weir_verdicts *verdicts)
{
    weir_quick *quick = &self->quick;
    for (size_t row = first, to = verdicts->rows; row < verdicts->rows;) {
        if (quick->vector_kernel) {
            row = quick->vector_kernel(quick, cells, out->values, row, verdicts->rows);
            to = WEIR_MIN(row + SCALAR_ROWS, verdicts->rows);
        }
        while (row < to) {
            quick->mark = self->style.mark;
            if (quick->kernel && cells[row].size)
                row = quick->kernel(quick, cells, out->values, row, to);
            if (row < to) {
                convert_slowly(self, cells[row], row, out, verdicts);
                row++;
            }
        }
    }
}

weir_converter weir_converter_for(weir_field field, weir_spelling spelling, char mark)
{
    bool epoch = weir_epoch_places(spelling.time_format) >= 0;
    return (weir_converter){.field = field,
                            .spelling = spelling,
                            .style = {.mark = mark, .whole = weir_type_is_integer(field.type)},
                            .numeric = weir_type_is_number(field.type) || epoch,
                            .quick = weir_quick_for(field.type, spelling)};
}
