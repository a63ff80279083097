/* cli/help/adapter_help.h: `weir help SCHEME:`, from the adapters' own tables. */
#pragma once
#include "core/arena.h"
#include "core/error.h"

/* Describes the input and the output of a URI's scheme, or of `plugin:NAME` in this folder. */
bool weir_print_adapter_help(weir_arena *arena, const char *uri, bool markdown, weir_error *err);
