/* node/formats/bytes/encoding.h: other encodings to UTF-8, through iconv. A transcoder belongs to
 * one thread. */
#pragma once
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"

typedef struct weir_transcoder weir_transcoder;

bool weir_encoding_check(const char *name, weir_error *err);
bool weir_encoding_is_utf8(const char *name);
/* The encoding whose byte-order mark starts `bytes`, and the size of the mark; or NULL and 0. */
const char *weir_encoding_by_mark(weir_text bytes, size_t *mark_size);
/* Drops the mark from the start of some UTF-8, where joining files leaves it. */
weir_text weir_without_mark(weir_text text);
/* Fails unless `text` is UTF-8. `encoding` is what it was converted from, or NULL. */
bool weir_encoding_check_text(weir_text text, const char *encoding, weir_error *err);

weir_transcoder *weir_transcoder_new(const char *name, weir_error *err);
void weir_transcoder_destroy(weir_transcoder **self_p);
/* Moves whole characters from `in` to `out`, and everything if `ended`. What is not a character
 * becomes a byte that is not UTF-8, so that only its own record is rejected. */
void weir_transcoder_run(weir_transcoder *self, weir_buffer *in, bool ended, weir_buffer *out);
