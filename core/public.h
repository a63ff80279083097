/* core/public.h: schemas and columns as weir.h shows them to users' code. Nothing is copied but the
 * descriptions, which lie in the arena. */
#pragma once
#include "core/batch.h"
#include "weir.h"

weir_attribute weir_attribute_of(const char *name, weir_type type);
/* With no limit on the length of text. */
weir_type weir_type_of_attribute(weir_attribute attribute);
weir_heading weir_heading_of(weir_arena *arena, const weir_schema *schema);
weir_vector *weir_vectors_of(weir_arena *arena, const weir_batch *batch);

/* Whether a value from users' code is one of its type, as the engine takes for granted. */
bool weir_value_is_valid(weir_type type, weir_value value);
