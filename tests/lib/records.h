/* tests/lib/records.h: drives a reader over bytes in memory, for the tests of formats. */
#pragma once
#include "core/buffer.h"
#include "node/formats/reader.h"

/* The setup for all the columns of a REGISTER statement, and then the OP of a table. */
weir_reader_setup records_setup(weir_arena *arena, const char *statement);

/* Is given each result, whose batch it may retain. */
typedef void records_taker(void *context, const weir_records *records);

bool records_drain(weir_reader *reader, records_taker *take, void *context, weir_error *err);
/* Gives a reader `bytes`, at most `chunk` at a time, and takes all that it has after each. */
bool records_feed(weir_reader *reader, weir_text bytes, size_t chunk, records_taker *take,
                  void *context, weir_error *err);
bool records_end(weir_reader *reader, records_taker *take, void *context, weir_error *err);

/* Everything that reading `bytes` gives, as lines in `out`, and then a NUL:
 *
 *     2: north|1.5|~         a row, its line and its values, with ~ for NULL
 *     3! reason <record>     a reject
 *     failed: message; hint
 */
void records_transcribe(const weir_reader_setup *setup, weir_text bytes, size_t chunk,
                        weir_buffer *out);
/* Aborts unless reading `chunk` bytes at a time gives what reading them all at once does. */
void records_check_chunks(const weir_reader_setup *setup, weir_text bytes, size_t chunk);
/* Appends the lines of a transcript for one result. */
void records_print(weir_schema schema, const weir_records *records, weir_buffer *out);
