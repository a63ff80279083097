/* cli/console/token.h: the secret that a console asks for off loopback. These block, and what they
 * give lies in the arena. */
#pragma once
#include "core/arena.h"
#include "core/error.h"

const char *weir_token_new(weir_arena *arena);
/* Writes a new one into a folder of keys. */
bool weir_token_generate(const char *keys_folder, weir_error *err);
/* If the folder has none, it is worked out from the nodes' secret key, and so is the same on every
 * host. */
const char *weir_token_load(weir_arena *arena, const char *keys_folder, weir_error *err);
