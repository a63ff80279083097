/* node/databases/exceptions.h: the changes that a target could not apply, and those that wait
 * behind them because they are to the same key. They are rows of its table weir_exceptions, written
 * in the transaction that would have applied them. Whoever changes that table holds the lock on a
 * row of weir_outputs. It belongs to one thread. */
#pragma once
#include "node/databases/table.h"

typedef struct weir_exceptions weir_exceptions;

weir_exceptions *weir_exceptions_new(weir_database *database, const char *plugin_folder);
void weir_exceptions_destroy(weir_exceptions **self_p);
/* Reads which keys are held up. */
bool weir_exceptions_load(weir_exceptions *self);

bool weir_exceptions_hold_up(weir_exceptions *self, const weir_change *change);
/* Keeps one that is held up, or else one that the database has just refused. */
bool weir_exceptions_add(weir_exceptions *self, const weir_change *change, bool refused);
/* For a table that has been emptied. */
bool weir_exceptions_drop_table(weir_exceptions *self, const weir_table *table);

/* One that is kept. It lasts until the call returns. */
typedef struct {
    int64_t id;
    const char *table, *writer, *operation, *key;
    const char *row; /* the new one, or for a delete the old, as JSON */
    weir_time time;
    const char *error; /* NULL if it only waits */
} weir_exception;

typedef void weir_exception_visitor(void *context, const weir_exception *exception);

/* Before a commit: tries again those of this transaction that other changes may have made possible,
 * and shows the ones that are still refused. */
bool weir_exceptions_review(weir_exceptions *self, weir_exception_visitor *visit, void *context);
/* Shows the first `most`, or all if that is 0. */
bool weir_exceptions_list(weir_exceptions *self, size_t most, weir_exception_visitor *visit,
                          void *context);
/* Once they have been listed. */
bool weir_exceptions_count(weir_exceptions *self, int64_t *out);

typedef struct {
    bool found;
    int64_t behind;  /* the one that it waits for, if it was to be retried and could not be */
    size_t applied;  /* with those that waited */
    int64_t refused; /* the first that the database then refused, or 0 */
    char error[512];
} weir_resolution;

/* In a transaction of its own: retries one or drops it, and applies what waited for it. */
bool weir_exceptions_resolve(weir_exceptions *self, int64_t id, bool retry, weir_resolution *out);
