/* node/state/list.h: a doubly linked list of things that carry their own hook, as their first
 * member. Zeroed, it is empty. */
#pragma once
#include "core/base.h"

typedef struct weir_hook {
    struct weir_hook *previous, *next;
} weir_hook;

typedef struct {
    weir_hook *first, *last;
} weir_list;

static inline void weir_list_append(weir_list *self, weir_hook *hook)
{
    *hook = (weir_hook){self->last, NULL};
    *(self->last ? &self->last->next : &self->first) = hook;
    self->last = hook;
}

static inline void weir_list_remove(weir_list *self, const weir_hook *hook)
{
    *(hook->previous ? &hook->previous->next : &self->first) = hook->next;
    *(hook->next ? &hook->next->previous : &self->last) = hook->previous;
}
