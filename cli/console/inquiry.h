/* cli/console/inquiry.h: a question that other machines must answer, such as a database. It is put
 * on a thread of its own, so that one which is slow or gone holds up nothing else. Zeroed, it has
 * not been asked. These belong to one thread. */
#pragma once
#include "coordination/registry/registry.h"

typedef struct {
    struct weir_errand *errand; /* that is under way, or NULL */
    json_t *answer;             /* the last, or NULL */
    weir_time asked_at;         /* a steady time */
} weir_inquiry;

/* Both are called on the other thread, and the second frees the context. */
typedef struct {
    json_t *(*ask)(void *context);
    void (*finish)(void *context);
    void *context;
} weir_question;

/* Whether its answer is old, and no newer one is on its way. */
bool weir_inquiry_is_due(weir_inquiry *self);
/* Once it is due. It waits a moment, in which most answers come. */
void weir_inquiry_start(weir_inquiry *self, weir_question question);
/* A copy of the last answer with `pending` set to false, or else `blank` with that true. It takes
 * `blank`. */
json_t *weir_inquiry_answer(weir_inquiry *self, json_t *blank);
/* Leaves it zeroed. An errand that is stuck is left to end by itself. */
void weir_inquiry_clear(weir_inquiry *self);
