/* node/databases/target.h: the output adapter of any database. A module gives it a dialect, and
 * takes the rest of its vtable from here.
 *
 * Each output has a row in the table weir_outputs. Every transaction starts by locking those rows,
 * which refuses an older epoch, and ends by storing its time in them. */
#pragma once
#include "node/databases/database.h"

/* The members of a weir_output_adapter that are the same for every database. */
#define WEIR_TARGET_CALLS                                                       \
    .database = true, .write = weir_target_write, .commit = weir_target_commit, \
    .close = weir_target_close, .tend = weir_target_tend

bool weir_target_check(weir_adapter_call *call);
bool weir_target_open(weir_adapter_call *call, weir_drain *drain, const weir_dialect *dialect);
bool weir_target_write(weir_adapter_call *call, weir_drain *drain, size_t destination,
                       const weir_output_rows *rows);
bool weir_target_commit(weir_adapter_call *call, weir_drain *drain, int64_t through);
bool weir_target_tend(weir_adapter_call *call, weir_drain *drain);
void weir_target_close(weir_adapter_call *call, weir_drain *drain);
