/* node/worker/spec.h: a job as plain values. Any process that has it makes the same plan, and can
 * run any of that plan's instances. Relative paths start from the working directory, and `-` is the
 * standard input or output of whichever process runs that input or output. */
#pragma once
#include "coordination/config/config.h"
#include "core/buffer.h"
#include "core/options.h"
#include "core/types.h"

typedef struct {
    const char *stream;
    weir_strings uris;    /* one for each partition, with globs expanded */
    bool large;           /* a table too large to copy to every instance */
    bool apart;           /* as in weir_job_input */
    const char *dispatch; /* how instances share it, or NULL to let the planner choose */
    weir_schema linked;   /* the columns of the query that it is linked to, if any */
} weir_spec_input;

typedef struct {
    const char *query, *uri;
    bool apart; /* as in weir_job_output */
} weir_spec_output;

typedef struct {
    weir_source_text cql;       /* with a NUL after the text */
    weir_strings parameters;    /* NAME=VALUE */
    const char *library_folder; /* where a relative FROM 'library.so' lies */
    bool confine_libraries;     /* to that folder; each process sets it for itself */
    WEIR_LIST(weir_spec_input) inputs;
    weir_fed_inputs fed; /* one that has a carrier is not among the inputs */
    WEIR_LIST(weir_spec_output) outputs;
    int64_t memory_bytes; /* the budget for state in each process, or 0 for half of its memory */
    int64_t batch_rows;   /* 0 for the default */
    int64_t parallelism;  /* 0 for one stage and no links */
    bool traced;
    /* For `weir run --console`: the last output of each query reports its rows too, and this many
     * outputs at the end are for nothing else. */
    bool watched;
    size_t unwritten;

    weir_delivery delivery;
    /* It takes no timed checkpoints, and any failure restarts all of it: from the start of its
     * files, or if it `skips`, from wherever its inputs are by then. */
    bool lossy, skips;
    int64_t checkpoint_ns; /* 0 for the default */
    int64_t readers;       /* as in weir_job */
} weir_spec;

/* Appends its bytes, for another process. */
void weir_spec_encode(const weir_spec *self, weir_buffer *out);
/* The result lies in the arena. */
bool weir_spec_decode(weir_arena *arena, weir_text bytes, weir_spec *out, weir_error *err);
