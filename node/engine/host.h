/* node/engine/host.h: what an instance needs from the process that it runs in. */
#pragma once
#include "core/error.h"
#include "core/pool.h"
#include "core/types.h"

typedef struct {
    weir_budget *budget;
    size_t batch_rows; /* 0 for WEIR_BATCH_ROWS */
    void *context;
    /* As weir_fault_handler, in the named query. */
    void (*fault)(void *context, const char *query, weir_span span, const char *what,
                  weir_time time, size_t count);
    /* A table refused the record with that WEIR_EXTRA_ORDER. */
    void (*reject)(void *context, size_t input, int64_t order, weir_text record,
                   const char *reason);
    /* Something to tell the user at the end, such as how many tuples PAIR left unpaired. */
    void (*tally)(void *context, const char *query, const char *what, uint64_t count);
    bool durable; /* snapshots will be taken: see snapshot.h */
} weir_instance_host;
