#include "core/public.h"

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
