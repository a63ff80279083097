/* node/functions/scalar.h: scalar functions from a user's library. A plug-in never changes once it
 * is loaded, so any thread may run it. */
#pragma once
#include "core/batch.h"
#include "core/error.h"

typedef struct weir_scalar_plugin weir_scalar_plugin;

/* Fails unless the library defines the function with those types. */
weir_scalar_plugin *weir_scalar_plugin_load(const char *name, const weir_type *arg_types,
                                            size_t arg_count, weir_type result,
                                            const char *library_path, weir_error *err);
void weir_scalar_plugin_destroy(weir_scalar_plugin **self_p);

typedef struct {
    const weir_column *args;
    size_t count;
    weir_column out; /* with room for the values, and NULL flags set from the arguments */
    weir_arena *scratch;
    weir_arena *text; /* for the results' own */
    /* Must make that result NULL. `what` lasts as long as the plug-in. */
    void (*fault)(void *context, size_t row, const char *what);
    void *context;
} weir_scalar_job;

/* A result that is not a value of the declared type is a fault. */
void weir_scalar_plugin_run(const weir_scalar_plugin *self, const weir_scalar_job *job);
