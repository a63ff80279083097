/* tests/lib/reading.h: asserts what reading some bytes gives, whole and again in small pieces. What
 * is expected is a transcript as in records.h, in which * stands for any part of one line. */
#pragma once
#include "core/text.h"
#include "tests/lib/records.h"

bool reading_matches(const char *text, const char *pattern);
void reads_as(const weir_reader_setup *setup, weir_text bytes, const char *expected);
void reads_text(const char *statement, weir_text bytes, const char *expected);
/* For a literal, which may hold NULs. */
#define LITERAL(bytes) ((weir_text){bytes, sizeof(bytes) - 1})
#define reads(statement, bytes, expected) reads_text(statement ";", LITERAL(bytes), expected)

void append_repeated(weir_buffer *out, const char *before, const char *part, size_t times);
