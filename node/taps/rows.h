/* node/taps/rows.h: turns rows that an adapter gives one by one into batches and rejects. It
 * does no I/O and belongs to one thread. */
#pragma once
#include "node/formats/reader.h"
#include "weir.h"

typedef struct weir_rows weir_rows;

/* What the setup points to must outlive it. If `declared`, the heading is the input's own columns,
 * whatever fields they are read FROM. Otherwise it fails if a column is not among the names. */
weir_rows *weir_rows_new(const weir_reader_setup *setup, weir_heading heading, bool declared,
                         weir_error *err);
void weir_rows_destroy(weir_rows **self_p);

/* Copies a row. Returns true if it is time to take them. */
bool weir_rows_add(weir_rows *self, uint64_t number, weir_row_op op, const weir_datum *values);
/* The rows since it was last called, or no batch if there are none. */
weir_records weir_rows_take(weir_rows *self);
