/* node/databases/writer.h: one connection's changes on their way into its transaction. They wait
 * until there are enough to apply in bulk. A run that is refused is tried again by halves, until
 * the change at fault is found and put aside. It belongs to one thread. */
#pragma once
#include "node/databases/exceptions.h"
#include "node/databases/text_map.h"

typedef struct {
    weir_database *database;
    weir_drain *drain;
    weir_arena *arena; /* of the connection, and so of its tables */
    weir_exceptions *exceptions;
    weir_text_map copies; /* the tables that a load would empty, by name */

    weir_arena *pending;
    WEIR_LIST(weir_change) changes;
    size_t bytes;
    WEIR_LIST(const weir_change *) deferred; /* to the end of their instant */
    bool meets_triggers;
    /* Truncates wait apart from rows, and go together, since foreign keys may tie their tables. */
    bool only_truncates;
} weir_table_writer;

/* Copies the change. */
bool weir_table_writer_add(weir_table_writer *self, weir_change change);
bool weir_table_writer_flush(weir_table_writer *self);
/* Flushes, and reports the exceptions that the transaction leaves. */
bool weir_table_writer_finish(weir_table_writer *self);
