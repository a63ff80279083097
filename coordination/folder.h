/* coordination/folder.h: the folders and small files that a host keeps. These block, until
 * what they make would outlast a loss of power. */
#pragma once
#include "core/arena.h"
#include "core/error.h"
#include "core/types.h"

/* Makes it and any parents that are missing, for their owner alone. */
bool weir_folder_make(const char *path, weir_error *err);
/* Removes it with all that it holds, following no link. It need not exist. */
bool weir_folder_remove(const char *path, weir_error *err);

/* The bytes lie in the arena, with a NUL after them. It fails if there are more than `most`. */
bool weir_read_small_file(weir_arena *arena, const char *path, size_t most, weir_text *out,
                          weir_error *err);
/* A reader finds the old contents or the new, never a part. */
bool weir_write_small_file(const char *path, weir_text bytes, weir_error *err);
