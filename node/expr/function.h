/* node/expr/function.h: the table of functions, and what its rows use to check a call. Private to
 * node/expr, and to the test that keeps docs/functions.md in step with the table. */
#pragma once
#include <locale.h>

#include "core/time.h"
#include "node/expr/kernel.h"

/* A call that is being checked. Its arguments already have the types that its form asks for. */
typedef struct {
    weir_expr_context *context;
    weir_arena *arena;
    const char *name; /* as it was written */
    const weir_expr **args;
    size_t count;
    weir_span span;
    weir_error *err;

    /* What the call will be. `prepare` may change these and the arguments, or give a `result` to
     * stand for the whole call. */
    const weir_function *function;
    const weir_form *form;
    weir_type type;
    const void *data;
    const weir_expr *result;
} weir_call_site;

/* How a program runs a call. All but the first choose the rows that each argument is run on. */
typedef enum {
    WEIR_CONTROL_KERNEL,
    WEIR_CONTROL_AND,
    WEIR_CONTROL_OR,
    WEIR_CONTROL_CASE,
    WEIR_CONTROL_COALESCE,
} weir_control;

/* One way to call a function. A call takes the first form that needs the fewest casts.
 *
 * `types` has a letter for each argument, then `>` and one for the result:
 *
 *     b BOOLEAN    f DOUBLE     s VARCHAR    t TIME         v INTERVAL
 *     i BIGINT     n DECIMAL    d DATE       T TIMESTAMP    m an INTERVAL with months
 *     e DECIMAL, which a literal such as 2.5 prefers to DOUBLE
 *     a anything, cast to VARCHAR
 *     * anything, as it is
 *     = anything, cast to the type that holds all the arguments
 *
 * Those after `|` may be left out, and one before `+` may be repeated. A result of `n`, `*` or `=`
 * has the type of the first argument, and `prepare` sets one of `?`. */
struct weir_form {
    const char *types;
    /* With none, and no other control, the result is the first argument's value. */
    weir_kernel *kernel;
    bool (*prepare)(weir_call_site *call);
    /* Otherwise a NULL argument gives NULL, and neither `prepare` nor `kernel` is shown it. */
    bool sees_nulls;
    weir_control control;
    weir_selector *selector;
    /* For a kernel or `prepare` that serves several functions. */
    int option;
    double (*real)(double);
};

struct weir_function {
    const char *names; /* its own and then its aliases, with commas between */
    const char *usage, *help;
    const weir_form *forms; /* ends with one that has no `types` */
};

/* clang-format off */
#define WEIR_FORM(...) {.types = __VA_ARGS__}
#define WEIR_FUNCTION(names, usage, help, ...) \
    {names, usage, help, (const weir_form[]){__VA_ARGS__, {0}}}
/* One kernel for each storage, as name##_ints and so on, in an array that storages index. */
#define WEIR_BY_STORAGE(form, name) \
    {form(name##_ints), form(name##_doubles), form(name##_wides), form(name##_texts)}
/* clang-format on */

/* A section of docs/functions.md. */
typedef struct {
    const char *title;
    const weir_function *functions;
    size_t count;
} weir_family;

extern const weir_family weir_arithmetic_family, weir_comparison_family, weir_logic_family,
    weir_math_family, weir_text_family, weir_like_family, weir_regexp_family, weir_calendar_family,
    weir_time_format_family;
/* Ends with NULL. */
extern const weir_family *const weir_families[];

bool weir_function_has_name(const weir_function *self, const char *name);
/* A built-in or registered function, or NULL. */
const weir_function *weir_function_find(const weir_expr_context *context, const char *name);

struct weir_expr_context {
    weir_arena *arena;
    WEIR_LIST(const weir_function *) registered;
    WEIR_LIST(const struct weir_external *) natives;
    WEIR_LIST(struct weir_owned {
        void *object;
        void (*destroy)(void *object);
    })
    owned;
    size_t folded_bytes; /* of text */
    locale_t letters;    /* once a call has needed it */
    /* The first expression of each shape, by hash. */
    struct weir_shape_slot *shapes;
    size_t shape_count, shape_capacity;
};

/* Has `object` destroyed along with the context. */
void weir_expr_context_own(weir_expr_context *self, void *object, void (*destroy)(void *object));

/* Copies an expression to the arena, and gives it its shape. */
const weir_expr *weir_expr_keep(weir_expr_context *context, weir_expr expr);
const weir_expr *weir_expr_null(weir_expr_context *context, weir_type type);
const weir_expr *weir_expr_integer(weir_expr_context *context, weir_type type, int64_t value);
/* The call as it stands, folded if it can be. It keeps `args`. */
const weir_expr *weir_call_site_finish(const weir_call_site *call);
/* Makes a call of "and", "or", CASE or COALESCE simpler where some arguments are constants. */
const weir_expr *weir_control_simplify(weir_call_site *call);

/* Makes the call stand for a call of another function. It fails if an argument is missing, which
 * has then set the error. */
bool weir_call_site_become(weir_call_site *call, const char *name, const weir_expr *const *args,
                           size_t count);
/* An argument that has to be a text constant, with a NUL at its end. `what` is for the error. */
const char *weir_call_site_word(const weir_call_site *call, size_t arg, const char *what);

/* ---- cast.c, common_type.c and literal.c ---- */

/* weir_expr_coerce for a comparison: a value out of range becomes one past all that are not. */
const weir_expr *weir_expr_coerce_to_compare(weir_expr_context *context, const weir_expr *value,
                                             weir_type type, weir_error *err);
/* The type that holds them all. If there is none, `clash` is two that do not go together. */
bool weir_expr_common_type(const weir_expr *const *exprs, size_t count, weir_type *type,
                           weir_type clash[static 2]);
/* The least DECIMAL that holds an integer, a DECIMAL or a literal, if there is one. */
bool weir_expr_decimal_type(const weir_expr *self, weir_type *type);
/* Reads the text of a literal as a constant of that type. The error has no place. */
const weir_expr *weir_expr_reread(weir_expr_context *context, const weir_expr *literal,
                                  weir_type type, weir_error *err);
/* What a month counts as wherever it is not added to a date. */
#define WEIR_NOMINAL_MONTH (30 * WEIR_DAY)
bool weir_expr_refuse_months(const weir_expr *interval, weir_error *err);

static inline bool weir_expr_is_constant(const weir_expr *self)
{
    return self->kind == WEIR_EXPR_CONSTANT;
}

static inline bool weir_expr_is_null(const weir_expr *self)
{
    return self->type.kind == WEIR_TYPE_NULL || (weir_expr_is_constant(self) && self->value.null);
}

static inline bool weir_expr_is_literal(const weir_expr *self, weir_type_kind kind)
{
    return self->literal && self->type.kind == kind;
}
