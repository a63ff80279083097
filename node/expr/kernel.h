/* node/expr/kernel.h: the loops that compute functions. A kernel sees only the rows that are
 * wanted, packed together, so each is one plain loop. Private to node/expr. */
#pragma once
#include "core/buffer.h"
#include "node/expr/expr.h"

/* Row i of an argument is at `i & mask`: a constant is one value, with a mask of 0. */
typedef struct {
    weir_column column;
    size_t mask;
} weir_operand;

/* Why a result is NULL although its arguments are not: a static string. NULL is no fault. */
typedef const char *weir_fault;
#define WEIR_OVERFLOW "overflow"
#define WEIR_DIVISION_BY_ZERO "division by zero"
#define WEIR_FAILED_CAST "failed cast"
#define WEIR_BAD_ARGUMENT "argument out of range"
#define WEIR_TEXT_TOO_LONG "text too long"
/* For a NULL that is a proper answer, and is not counted. */
#define WEIR_NO_VALUE ""

/* No function lengthens text past this, so that one value cannot exhaust memory. */
enum { WEIR_LONGEST_TEXT = 1 << 20 };

typedef struct {
    weir_fault what;
    size_t first_row, count;
} weir_fault_tally;

/* What one thread's kernels share. */
typedef struct {
    weir_arena *scratch; /* until the kernel's result has been used */
    weir_arena *text;    /* for as long as the batch's results */
    weir_arena *lasting; /* for as long as the program */
    weir_buffer buffer;  /* until the end of the row */
} weir_workspace;

/* One run of a kernel. */
typedef struct {
    const weir_expr *call;
    const weir_operand *args; /* with room for at least two */
    size_t count;
    /* Its values are not initialised. Unless the function sees NULLs, it is NULL already wherever
     * an argument is. */
    weir_column out;
    weir_arena *arena; /* where `out` lies */
    weir_workspace *space;
    void **memo; /* the call's own, from batch to batch */
    WEIR_LIST(weir_fault_tally) faults;
} weir_kernel_frame;

typedef void weir_kernel(weir_kernel_frame *frame);
/* Copies to `kept` those of `rows`, one for each row of the frame, where the result is true. */
typedef size_t weir_selector(const weir_kernel_frame *frame, const uint32_t *rows, uint32_t *kept);

/* Sets `out.nulls` from the arguments. */
void weir_kernel_inherit_nulls(weir_kernel_frame *self);
/* Makes `out`, and runs the call's kernel. */
void weir_kernel_run(weir_kernel_frame *self);
/* `out.nulls`, made if there is none yet. */
uint8_t *weir_kernel_nulls(weir_kernel_frame *self);
/* Makes a result NULL, and counts it. */
void weir_kernel_fault(weir_kernel_frame *self, size_t row, weir_fault what) __attribute__((cold));
void weir_kernel_tally(weir_kernel_frame *self, size_t first_row, weir_fault what, size_t count);
/* Makes a result of what is in the buffer, and empties that. */
weir_fault weir_kernel_take_buffer(weir_kernel_frame *self, weir_text *out);

weir_operand weir_operand_of_constant(const weir_expr *constant);
/* With a value for each of `count` rows. */
weir_column weir_operand_spread(weir_operand self, size_t count, weir_arena *arena);

static inline bool weir_operand_is_null(const weir_operand *self, size_t row)
{
    return weir_column_is_null(&self->column, row & self->mask);
}

/* A place in a kernel's loop. The first two arguments are copied, so they stay in registers. */
typedef struct {
    weir_kernel_frame *frame;
    weir_operand first, second;
    size_t at;
} weir_row;

WEIR_INLINE weir_row weir_row_start(const weir_kernel_frame *frame)
{
    return (weir_row){(weir_kernel_frame *)frame, frame->args[0], frame->args[1], 0};
}

WEIR_INLINE weir_operand weir_row_operand(weir_row row, size_t arg)
{
    if (arg < 2)
        return arg == 0 ? row.first : row.second;
    return row.frame->args[arg];
}

/* weir_arg_ints(row, 0) and its kin: an argument's value. */
#define WEIR_DEFINE_ARG(storage, type, member)                   \
    WEIR_INLINE type weir_arg_##member(weir_row row, size_t arg) \
    {                                                            \
        weir_operand operand = weir_row_operand(row, arg);       \
        return operand.column.member[row.at & operand.mask];     \
    }
WEIR_STORAGES(WEIR_DEFINE_ARG)

WEIR_INLINE bool weir_arg_is_null(weir_row row, size_t arg)
{
    return weir_operand_is_null(&row.frame->args[arg], row.at);
}

WEIR_INLINE size_t weir_arg_count(weir_row row)
{
    return row.frame->call->args.count;
}

WEIR_INLINE weir_type weir_arg_type(weir_row row, size_t arg)
{
    return row.frame->call->args.items[arg]->type;
}

/* For arguments that may be left out. */
WEIR_INLINE int64_t weir_arg_int_or(weir_row row, size_t arg, int64_t otherwise)
{
    return arg < weir_arg_count(row) ? weir_arg_ints(row, arg) : otherwise;
}

WEIR_INLINE weir_text weir_arg_text_or(weir_row row, size_t arg, const char *otherwise)
{
    if (arg < weir_arg_count(row))
        return weir_arg_texts(row, arg);
    return (weir_text){otherwise, __builtin_strlen(otherwise)};
}

/* Defines a kernel by the block that follows, which sets `*out` for one `row` that is not NULL, and
 * returns its fault. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is a type. */
#define WEIR_KERNEL(name, type)                                                         \
    WEIR_INLINE weir_fault name##_row(weir_row row, type *out);                         \
    static void name(weir_kernel_frame *frame)                                          \
    {                                                                                   \
        type *values = frame->out.values;                                               \
        const uint8_t *nulls = frame->out.nulls;                                        \
        size_t count = frame->count;                                                    \
        for (weir_row row = weir_row_start(frame); row.at < count; row.at++) {          \
            type value = {0};                                                           \
            weir_fault fault = nulls && nulls[row.at] ? NULL : name##_row(row, &value); \
            values[row.at] = value;                                                     \
            if (WEIR_UNLIKELY(fault))                                                   \
                weir_kernel_fault(frame, row.at, fault);                                \
        }                                                                               \
    }                                                                                   \
    WEIR_INLINE weir_fault name##_row(weir_row row, type *out)

/* The same, for a function that is one expression and has no faults. */
#define WEIR_PURE_KERNEL(name, type, ...) \
    WEIR_KERNEL(name, type)               \
    {                                     \
        *out = (__VA_ARGS__);             \
        return NULL;                      \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
