/* node/databases/table.h: a table of the target, and a change to it. Rows are lines of COPY text,
 * as in node/replication/change.h, whether they come from a change stream or from a query. */
#pragma once
#include "node/databases/database.h"
#include "node/replication/change.h"

/* All that it takes to apply a change, so that one which is put aside can be applied later. */
typedef struct {
    const char *name;   /* NAME or SCHEMA.NAME, unquoted */
    const char *source; /* the source's table, or the query */
    weir_shape shape;
    size_t audit_count;  /* the last columns, which say how a row came and not what it is */
    const char *handler; /* or NULL */
    const char *writer;  /* the identity of its output */
    bool moves;          /* its rows go into the outbox too */
} weir_recipe;

void weir_recipe_encode(const weir_recipe *self, weir_buffer *out);
bool weir_recipe_decode(weir_arena *arena, weir_text row, weir_recipe *out, weir_error *err);

typedef struct {
    const char *name; /* quoted, or NULL if the table does without it */
    const char *type; /* as the table has it */
    weir_sql_class class;
    bool numbered; /* by the database, which lets no update set it */
} weir_table_column;

struct weir_table {
    weir_recipe recipe;
    const char *name; /* quoted */
    const char *rows; /* what follows FROM or UPDATE to reach just its own */
    weir_table_column *columns;
    const char *column_list; /* of those that it has */
    size_t key_count;
    bool is_new; /* it was made just now */
    bool omits;  /* some column */
    bool has_checks, has_triggers;
    const char *untie; /* as it was found */
    const char *added; /* a column that it was given just now, or NULL */
    /* A column whose values have gone with it, or NULL. It then takes no change. */
    const weir_shape_column *lost;
    const weir_change_handler *function; /* a handler in C */
    const char *usual_sql[3];            /* see statement.c */

    size_t destination;
    bool appends;      /* a row that is refused is rejected, and is no exception */
    bool is_copy;      /* of a change stream's table */
    bool is_unordered; /* its changes within an instant */
    WEIR_LIST(const weir_change *) gathered;
};

/* An INSERT of a key in use is refused; an UPDATE or an UPSERT of a missing row inserts it. */
struct weir_change {
    weir_table *table;
    weir_change_op op;
    uint32_t arrival;           /* among those that wait to be applied */
    weir_text new_row, old_row; /* with no bytes if there is none */
    weir_time time;
    int64_t transaction; /* or -1 */
};

typedef struct {
    bool creates, adds_columns;
    bool null_keys; /* a key may have NULL in it */
    const char *plugin_folder;
    weir_shape written; /* the columns that it has been given values for, which are never added */
} weir_table_options;

/* Finds the table or makes it, and checks that it can take the rows. It lies in the arena, and
 * borrows from the recipe. */
weir_table *weir_table_open(weir_database *database, weir_arena *arena, const weir_recipe *recipe,
                            const weir_table_options *options);

/* These two are for a table that has `lost` a column. One fails, and says so. The other adds what
 * it lacks, which is right only if all its rows are about to go. */
bool weir_table_report_loss(weir_database *database, const weir_table *self);
bool weir_table_restore(weir_database *database, weir_arena *arena, weir_table *self);

/* The source has added the columns from `first` on. One that the table had already may be NULL in
 * the older rows, which now get what they have at the source. */
bool weir_table_fill(weir_database *database, const weir_table *self, size_t first);

/* Appends the fields of a row's key, or with no key all but the audit columns. Returns false if one
 * of them is NULL. */
bool weir_table_key(const weir_table *self, weir_text row, weir_buffer *out);
