/* node/databases/ascii.h: a line of COPY text in ASCII alone, so that a database can store the row
 * that it refused for a character that its encoding lacks. Other bytes become \ooo. */
#pragma once
#include "core/arena.h"

/* The result lies in the arena. Both take NULL for NULL. */
const char *weir_ascii_encode(weir_arena *arena, const char *row);
const char *weir_ascii_decode(weir_arena *arena, const char *row);
