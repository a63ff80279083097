/* node/expr/pcre.h: PCRE2, with bounds on the work and the memory that one search can take. */
#pragma once
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base.h"

/* They belong to one thread. */
typedef struct {
    pcre2_match_context *context; /* for pcre2_match */
    pcre2_jit_stack *stack;
} weir_pcre_limits;

static inline weir_pcre_limits weir_pcre_limits_new(void)
{
    enum { MOST_STEPS = 1000000, HEAP_KIB = 8192, FIRST_STACK = 32768, LARGEST_STACK = 1 << 20 };
    weir_pcre_limits self = {pcre2_match_context_create(NULL),
                             pcre2_jit_stack_create(FIRST_STACK, LARGEST_STACK, NULL)};
    WEIR_ASSERT(self.context);
    pcre2_set_match_limit(self.context, MOST_STEPS);
    pcre2_set_heap_limit(self.context, HEAP_KIB);
    pcre2_jit_stack_assign(self.context, NULL, self.stack);
    return self;
}

/* They may be zeroed. */
static inline void weir_pcre_limits_free(weir_pcre_limits *self)
{
    pcre2_match_context_free(self->context);
    pcre2_jit_stack_free(self->stack);
}
