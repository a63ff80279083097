/* node/formats/bytes/unpacker.h: gzip and zstd, of any number of members. It belongs to one thread.
 */
#pragma once
#include "core/error.h"
#include "core/types.h"

typedef struct weir_unpacker weir_unpacker;

typedef enum { WEIR_UNPACKED, WEIR_GZIP, WEIR_ZSTD, WEIR_PACKING_UNKNOWN } weir_packing;

/* By the first bytes of an input, which may be too few to tell. */
weir_packing weir_packing_of(weir_text start);

weir_unpacker *weir_unpacker_new(weir_packing packing);
void weir_unpacker_destroy(weir_unpacker **self_p);

/* Takes bytes off the front of `in` and fills `out`, as far as it can. Where the data is damaged it
 * first gives what came before, and fails at the next call. */
bool weir_unpacker_run(weir_unpacker *self, weir_text *in, char *out, size_t room, size_t *size,
                       weir_error *err);
/* Fails unless the data may end where it has been taken to. */
bool weir_unpacker_finish(const weir_unpacker *self, weir_error *err);
