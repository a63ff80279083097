/* node/databases/feeder.h: turns one output's rows into changes to tables: a stream's into inserts,
 * a relation's into inserts, updates and deletes, and a change stream's into what they say. It adds
 * the audit columns, and for a history makes each change an insert. */
#pragma once
#include "node/databases/settings.h"
#include "node/databases/text_map.h"
#include "node/databases/writer.h"

/* Set the first two, and zero the rest. */
typedef struct {
    weir_table_writer *writer;
    size_t destination;

    const weir_destination *output; /* that one */
    const weir_target_settings *settings;
    bool strict;          /* a relation's table holds no rows but its own */
    weir_table *table;    /* of a query */
    weir_text_map tables; /* of a change stream, by the source's names */
    bool warned;

    weir_buffer row, removed, dressed, key, other_key;
    bool has_removed; /* which may be the first half of an update */
    weir_time removed_at, time;
    int64_t rank; /* of the last change in its instant */
} weir_table_feeder;

/* Inside a transaction: finds or makes the tables. If the output is `new`, it sets `strict`. */
bool weir_table_feeder_open(weir_table_feeder *self, bool is_new);
void weir_table_feeder_close(weir_table_feeder *self);
bool weir_table_feeder_write(weir_table_feeder *self, const weir_output_rows *rows);
/* The instant has ended. */
bool weir_table_feeder_settle(weir_table_feeder *self);

/* The rest is between feeder.c and its two halves, feeder_query.c and feeder_changes.c. */
bool weir_table_feeder_open_query(weir_table_feeder *self, bool is_new);
bool weir_table_feeder_write_row(weir_table_feeder *self, const weir_output_rows *rows, size_t at);
bool weir_table_feeder_open_changes(weir_table_feeder *self);
bool weir_table_feeder_write_change(weir_table_feeder *self, const weir_output_rows *rows,
                                    size_t at);

/* The table that takes the rows of `source`: a query, or a table of a change stream. It has been
 * given the columns that are `written`. */
weir_table *weir_table_feeder_open_table(weir_table_feeder *self, const char *source,
                                         weir_shape shape, weir_shape written);
/* For a table that should hold what an earlier connection wrote. */
void weir_table_feeder_warn_if_new(const weir_table_feeder *self, const weir_table *table);
/* `operation` is what the change was at its source, which may be more than how it is applied. */
bool weir_table_feeder_pass_on(weir_table_feeder *self, weir_change change, const char *operation);
