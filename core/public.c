#include "core/public.h"

#include "core/number.h"
#include "core/text.h"
#include "core/time.h"
#include "core/value.h"

_Static_assert((int)WEIR_KIND_BOOLEAN == (int)WEIR_TYPE_BOOLEAN &&
                   (int)WEIR_KIND_INTERVAL == (int)WEIR_TYPE_INTERVAL,
               "kinds are numbered alike");
_Static_assert(sizeof(weir_string) == sizeof(weir_text), "text is laid out alike");

weir_attribute weir_attribute_of(const char *name, weir_type type)
{
    /* A column that is always NULL needs some kind that is stored as it is. */
    weir_kind kind = type.kind == WEIR_TYPE_NULL ? WEIR_KIND_BOOLEAN : (weir_kind)type.kind;
    return (weir_attribute){name, kind, type.precision, type.scale, type.length};
}

weir_type weir_type_of_attribute(weir_attribute attribute)
{
    return (weir_type){(weir_type_kind)attribute.kind, attribute.precision, attribute.scale, 0};
}

weir_heading weir_heading_of(weir_arena *arena, const weir_schema *schema)
{
    weir_attribute *attributes = WEIR_TAKE(arena, weir_attribute, schema->count);
    for (size_t c = 0; c < schema->count; c++)
        attributes[c] = weir_attribute_of(schema->fields[c].name, schema->fields[c].type);
    return (weir_heading){attributes, schema->count};
}

weir_vector *weir_vectors_of(weir_arena *arena, const weir_batch *batch)
{
    weir_vector *vectors = WEIR_TAKE(arena, weir_vector, batch->column_count);
    for (size_t c = 0; c < batch->column_count; c++)
        vectors[c] = (weir_vector){{batch->columns[c].values}, batch->columns[c].nulls};
    return vectors;
}

static bool is_between(weir_int128 value, weir_int128 least, weir_int128 greatest)
{
    return value >= least && value <= greatest;
}

bool weir_value_is_valid(weir_type type, weir_value value)
{
    if (weir_type_is_integer(type))
        return is_between(value.integer, -weir_integer_greatest(type) - 1,
                          weir_integer_greatest(type));
    switch (type.kind) {
    case WEIR_TYPE_BOOLEAN:
        return is_between(value.integer, 0, 1);
    case WEIR_TYPE_DECIMAL:
        return is_between(value.wide, 1 - weir_power_of_ten(type.precision),
                          weir_power_of_ten(type.precision) - 1);
    case WEIR_TYPE_TEXT:
        return value.text.size == 0 ||
               (value.text.bytes && weir_utf8_valid_size(value.text) == value.text.size &&
                (!type.length || weir_utf8_characters(value.text) <= type.length));
    case WEIR_TYPE_DATE:
        return is_between(value.integer, WEIR_DATE_FIRST, WEIR_DATE_LAST);
    case WEIR_TYPE_TIME:
        return is_between(value.integer, 0, WEIR_DAY);
    case WEIR_TYPE_TIMESTAMP:
        return is_between(value.integer, WEIR_TIMESTAMP_FIRST, WEIR_TIMESTAMP_LAST);
    default:
        return true;
    }
}
