/* node/worker/line_set.h: lines, known by their hashes. It belongs to one thread. */
#pragma once
#include "core/types.h"

typedef struct weir_line_set weir_line_set;

weir_line_set *weir_line_set_new(void);
void weir_line_set_destroy(weir_line_set **self_p);
bool weir_line_set_has(const weir_line_set *self, weir_text line);
/* Returns false if it was there already. */
bool weir_line_set_add(weir_line_set *self, weir_text line);
