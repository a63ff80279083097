/* dispatcher/method.h: what a dispatcher is made of, for the files of this folder. */
#pragma once
#include "dispatcher/dispatcher.h"

typedef enum {
    WEIR_BY_HASH,
    WEIR_BY_BROADCAST,
    WEIR_BY_FORWARD,
    WEIR_BY_ROUND_ROBIN,
    WEIR_BY_RULE,
    WEIR_BY_FUNCTION,
} weir_method;

typedef struct {
    weir_text key; /* of the value, as core/key.h encodes it */
    uint32_t receiver;
} weir_rule;

/* The receiver number `receiver_count` stands for none. */
struct weir_dispatcher {
    weir_arena *arena;
    weir_method method;
    uint32_t receiver_count;
    const uint32_t *keys; /* HASH, and RULE's one column */
    size_t key_count;
    uint32_t next;              /* FORWARD: the receiver; ROUND_ROBIN: whose turn it is */
    WEIR_LIST(weir_rule) rules; /* in the order of their keys */
    uint32_t otherwise;
    const weir_dispatch_function *function;
    weir_heading heading;
    void *library;

    /* The batch last dealt. Receiver r has rows[starts[r]] up to rows[starts[r + 1]]. */
    weir_batch *batch;
    weir_arena *scratch;
    uint32_t *rows, *starts;
};

weir_dispatcher *weir_dispatcher_new(weir_method method, size_t receiver_count);
/* Gives a dispatcher of the FUNCTION method its function, and lets that check the columns. */
bool weir_dispatcher_bind(weir_dispatcher *self, const weir_dispatch_function *function,
                          const weir_schema *schema, weir_error *err);
int weir_rule_compare(const void *a, const void *b);
