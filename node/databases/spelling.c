#include "node/databases/spelling.h"

#include <string.h>

#include "core/number.h"
#include "core/value.h"

static const char *type_of(weir_arena *arena, const weir_attribute *attribute)
{
    static const char *const types[] = {
        [WEIR_KIND_BOOLEAN] = "boolean",   [WEIR_KIND_TINYINT] = "smallint",
        [WEIR_KIND_SMALLINT] = "smallint", [WEIR_KIND_INT] = "integer",
        [WEIR_KIND_BIGINT] = "bigint",     [WEIR_KIND_DOUBLE] = "double precision",
        [WEIR_KIND_VARCHAR] = "text",      [WEIR_KIND_DATE] = "date",
        [WEIR_KIND_TIME] = "time",         [WEIR_KIND_TIMESTAMP] = "timestamp with time zone",
        [WEIR_KIND_INTERVAL] = "interval",
    };
    if (attribute->kind == WEIR_KIND_DECIMAL)
        return weir_arena_format(arena, "numeric(%d,%d)", attribute->precision, attribute->scale);
    return types[attribute->kind];
}

weir_shape weir_spell_shape(weir_arena *arena, const weir_destination *destination)
{
    size_t count = destination->heading.count;
    weir_shape shape = {WEIR_NEW(arena, weir_shape_column, count), count, count};
    for (size_t c = 0; c < count; c++) {
        const weir_attribute *attribute = &destination->heading.attributes[c];
        shape.items[c] =
            (weir_shape_column){.name = attribute->name, .type = type_of(arena, attribute)};
    }
    for (size_t k = 0; k < destination->key_count; k++)
        shape.items[destination->key[k]].is_key = true;
    return shape;
}

/* A database would round, and so put the last instant of a day into the next. */
static int64_t coarsen(const weir_dialect *dialect, int64_t time_ns)
{
    return weir_floor_divide(time_ns, dialect->finest_time_ns) * dialect->finest_time_ns;
}

char *weir_spell_time(const weir_dialect *dialect, weir_time time, char *at)
{
    return weir_timestamp_write(at, coarsen(dialect, WEIR_MAX(time, WEIR_TIMESTAMP_FIRST)));
}

static char *spell_interval(int64_t duration_ns, char *at)
{
    at = weir_decimal_write(at, duration_ns, 9);
    return stpcpy(at, " seconds");
}

static char *spell(const weir_dialect *dialect, const weir_attribute *attribute,
                   const weir_vector *column, size_t row, char *at)
{
    switch (attribute->kind) {
    case WEIR_KIND_BOOLEAN:
        *at = column->integers[row] ? 't' : 'f';
        return at + 1;
    case WEIR_KIND_DOUBLE:
        return weir_double_write(at, column->reals[row]);
    case WEIR_KIND_DECIMAL:
        return weir_decimal_write(at, column->decimals[row], attribute->scale);
    case WEIR_KIND_DATE:
        return weir_date_write(at, column->integers[row]);
    case WEIR_KIND_TIME:
        return weir_clock_write(at, coarsen(dialect, column->integers[row]));
    case WEIR_KIND_TIMESTAMP:
        return weir_spell_time(dialect, column->integers[row], at);
    case WEIR_KIND_INTERVAL:
        return spell_interval(column->integers[row], at);
    default:
        return weir_integer_write(at, column->integers[row]);
    }
}

void weir_spell_row(const weir_dialect *dialect, weir_heading heading, const weir_vector *columns,
                    size_t row, weir_buffer *out)
{
    for (size_t c = 0; c < heading.count; c++) {
        const weir_vector *column = &columns[c];
        char *start = weir_buffer_reserve(out, WEIR_VALUE_SPELLING_SIZE), *at = start;
        if (c > 0)
            *at++ = '\t';
        bool null = column->nulls && column->nulls[row];
        bool text = heading.attributes[c].kind == WEIR_KIND_VARCHAR;
        if (null)
            at = stpcpy(at, "\\N");
        else if (!text)
            at = spell(dialect, &heading.attributes[c], column, row, at);
        out->size += (size_t)(at - start);
        if (text && !null)
            weir_field_escape((weir_text){column->strings[row].bytes, column->strings[row].size},
                              out);
    }
}
