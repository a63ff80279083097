/* Finds a function by its name, and the form of it that fits a call's arguments. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "node/expr/function.h"

const weir_family *const weir_families[] = {
    &weir_arithmetic_family,  &weir_comparison_family,
    &weir_logic_family,       &weir_math_family,
    &weir_text_family,        &weir_like_family,
    &weir_regexp_family,      &weir_calendar_family,
    &weir_time_format_family, NULL,
};

/* Functions that users reach for, but that would break the promise. */
static const struct {
    const char *names, *hint;
} refusals[] = {
    {"now,current_timestamp,current_date,current_time,localtime,localtimestamp,sysdate,getdate,"
     "today,curdate,clock_timestamp,statement_timestamp,transaction_timestamp,proctime",
     "use _time, the time of the tuple; with time = arrival it is the wall clock's"},
    {"random,rand,uuid,gen_random_uuid",
     "for a sample that can be repeated, use HASH(id) % 100 = 0"},
};

/* What spreadsheets and other languages call our functions. */
static const struct {
    const char *names, *ours;
} synonyms[] = {
    {"average,mean", "avg"}, {"total", "sum"},    {"minimum", "min"},
    {"maximum", "max"},      {"counta", "count"},
};

static bool lists(const char *names, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = names;; at++) {
        size_t length = strcspn(at, ",");
        if (length == size && strncasecmp(at, name, size) == 0)
            return true;
        at += length;
        if (!*at)
            return false;
    }
}

bool weir_function_has_name(const weir_function *self, const char *name)
{
    return lists(self->names, name);
}

/* The built-in functions and then the registered ones, and NULL after those. */
static const weir_function *function_at(const weir_expr_context *context, size_t index)
{
    for (const weir_family *const *family = weir_families; *family; family++) {
        if (index < (*family)->count)
            return &(*family)->functions[index];
        index -= (*family)->count;
    }
    return index < context->registered.count ? context->registered.items[index] : NULL;
}

const weir_function *weir_function_find(const weir_expr_context *context, const char *name)
{
    for (size_t i = 0;; i++) {
        const weir_function *function = function_at(context, i);
        if (!function || weir_function_has_name(function, name))
            return function;
    }
}

static void refuse_name(const weir_call_site *call)
{
    for (size_t i = 0; i < WEIR_LENGTH(refusals); i++) {
        if (lists(refusals[i].names, call->name)) {
            weir_fail_at(call->err, call->span,
                         "%s() is not allowed, because results may depend only on the input",
                         call->name);
            weir_error_hint(call->err, "%s", refusals[i].hint);
            return;
        }
    }
    weir_fail_at(call->err, call->span, "there is no function \"%s\"", call->name);
    weir_guess guess = {.typed = call->name};
    for (size_t i = 0; function_at(call->context, i); i++) {
        const char *names = function_at(call->context, i)->names;
        char *rest = weir_arena_string(call->arena, names);
        while (rest)
            weir_guess_offer(&guess, strsep(&rest, ","));
    }
    for (size_t i = 0; i < WEIR_LENGTH(synonyms); i++)
        if (lists(synonyms[i].names, call->name))
            guess.best = synonyms[i].ours;
    if (!weir_error_suggest(call->err, &guess))
        weir_error_hint(call->err, "docs/functions.md lists the built-in functions");
}

/* The letter for an argument, or 0 if the form does not take so many. */
static char letter_of(const weir_form *form, size_t arg)
{
    for (const char *at = form->types; *at != '>'; at++) {
        if (*at == '|')
            continue;
        if (arg-- == 0 || at[1] == '+')
            return *at;
    }
    return 0;
}

static bool takes(const weir_form *form, size_t count)
{
    return count >= strcspn(form->types, "|+>") && (count == 0 || letter_of(form, count - 1));
}

static weir_type type_of(char letter)
{
    static const weir_type_kind kinds[CHAR_MAX] = {
        ['b'] = WEIR_TYPE_BOOLEAN,   ['i'] = WEIR_TYPE_BIGINT,   ['f'] = WEIR_TYPE_DOUBLE,
        ['n'] = WEIR_TYPE_DECIMAL,   ['e'] = WEIR_TYPE_DECIMAL,  ['s'] = WEIR_TYPE_TEXT,
        ['a'] = WEIR_TYPE_TEXT,      ['d'] = WEIR_TYPE_DATE,     ['t'] = WEIR_TYPE_TIME,
        ['T'] = WEIR_TYPE_TIMESTAMP, ['v'] = WEIR_TYPE_INTERVAL, ['m'] = WEIR_TYPE_INTERVAL,
    };
    weir_type type = {.kind = kinds[(size_t)letter]};
    type.precision = type.kind == WEIR_TYPE_DECIMAL ? WEIR_DECIMAL_DIGITS : 0;
    return type;
}

/* What it costs to pass an argument. A form with MISREAD in it is chosen only to report that. */
enum { FREE, WIDENED, ROUNDED = 3, REREAD, MISREAD = 1 << 10, IMPOSSIBLE = 1 << 20 };

static int text_literal_cost(weir_expr_context *context, const weir_expr *arg, char letter)
{
    weir_type type = type_of(letter);
    weir_error ignored;
    const weir_expr *read = weir_expr_reread(context, arg, type, &ignored);
    if (read && (letter == 'm') != (read->months != 0))
        return IMPOSSIBLE;
    return read ? REREAD : MISREAD;
}

static int cost(weir_expr_context *context, const weir_expr *arg, char letter)
{
    weir_type_kind from = arg->type.kind, to = type_of(letter).kind;
    weir_type exact;
    if (to == WEIR_TYPE_NULL || from == WEIR_TYPE_NULL)
        return FREE;
    if (from == to)
        return (letter == 'm') == (arg->months != 0) ? FREE : IMPOSSIBLE;
    if (letter == 'a' || (from == WEIR_TYPE_DATE && to == WEIR_TYPE_TIMESTAMP))
        return WIDENED;
    if (weir_expr_is_literal(arg, WEIR_TYPE_TEXT))
        return text_literal_cost(context, arg, letter);
    if (weir_type_is_integer(arg->type) && weir_type_is_number(type_of(letter)))
        return to == WEIR_TYPE_BIGINT ? FREE : WIDENED;
    if (to == WEIR_TYPE_DECIMAL && weir_expr_decimal_type(arg, &exact))
        return letter == 'e' ? FREE : WIDENED;
    return from == WEIR_TYPE_DECIMAL && to == WEIR_TYPE_DOUBLE ? ROUNDED : IMPOSSIBLE;
}

static const weir_form *cheapest_form(const weir_call_site *call)
{
    const weir_form *best = NULL;
    int least = IMPOSSIBLE;
    for (const weir_form *form = call->function->forms; form->types; form++) {
        int total = takes(form, call->count) ? FREE : IMPOSSIBLE;
        for (size_t i = 0; i < call->count && total < least; i++)
            total += cost(call->context, call->args[i], letter_of(form, i));
        if (total < least) {
            least = total;
            best = form;
        }
    }
    return best;
}

static const char *listed_types(const weir_call_site *call)
{
    enum { MOST_LISTED = 8 };
    const char *list =
        call->count ? weir_arena_string(call->arena, weir_type_name(call->args[0]->type).text)
                    : "no arguments";
    for (size_t i = 1; i < WEIR_MIN(call->count, (size_t)MOST_LISTED); i++)
        list = weir_arena_format(call->arena, "%s%s%s", list, i + 1 == call->count ? " and " : ", ",
                                 weir_type_name(call->args[i]->type).text);
    return call->count > MOST_LISTED ? weir_arena_format(call->arena, "%s and more", list) : list;
}

static bool refuse_arguments(const weir_call_site *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i]->months)
            return weir_expr_refuse_months(call->args[i], call->err);
    const char *name = strcmp(call->name, "negate") == 0 ? "-" : call->name;
    weir_fail_at(call->err, call->span, "%s \"%s\" does not take %s",
                 isalpha((unsigned char)name[0]) ? "function" : "operator", name,
                 listed_types(call));
    if (strcmp(name, "+") == 0 && call->count > 0 && call->args[0]->type.kind == WEIR_TYPE_TEXT)
        return weir_error_hint(call->err, "join text with ||, or CAST it to a number");
    return weir_error_hint(call->err, "%s: %s", call->function->usage, call->function->help);
}

static const weir_expr *passed(const weir_call_site *call, const weir_expr *arg, char letter)
{
    weir_type type = type_of(letter);
    if (type.kind == WEIR_TYPE_NULL || type.kind == arg->type.kind ||
        (letter == 'i' && weir_type_is_integer(arg->type)))
        return arg;
    if (type.kind == WEIR_TYPE_DECIMAL)
        weir_expr_decimal_type(arg, &type);
    return weir_expr_coerce(call->context, arg, type, call->err);
}

static bool bind(weir_call_site *call)
{
    const weir_form *form = call->form = cheapest_form(call);
    if (!form)
        return refuse_arguments(call);
    if (form->types[0] == '=' &&
        !weir_expr_unify(call->context, call->args, call->count, call->name, call->span, call->err))
        return false;
    bool null = false;
    for (size_t i = 0; i < call->count; i++) {
        call->args[i] = passed(call, call->args[i], letter_of(form, i));
        if (!call->args[i])
            return false;
        null |= weir_expr_is_null(call->args[i]);
    }
    char result = strchr(form->types, '>')[1];
    call->type = strchr("n*=", result) ? call->args[0]->type : type_of(result);
    return !form->prepare || (null && !form->sees_nulls) || form->prepare(call);
}

const weir_expr *weir_expr_call(weir_expr_context *context, const char *name,
                                const weir_expr *const *args, size_t count, weir_span span,
                                weir_error *err)
{
    weir_call_site call = {
        .context = context,
        .arena = context->arena,
        .name = name,
        .args = WEIR_TAKE(context->arena, const weir_expr *, count),
        .count = count,
        .span = span,
        .err = err,
        .function = weir_function_find(context, name),
    };
    for (size_t i = 0; i < count; i++)
        call.args[i] = args[i];
    if (!call.function) {
        refuse_name(&call);
        return NULL;
    }
    if (!bind(&call)) {
        weir_error_place(err, span);
        return NULL;
    }
    return call.result ? call.result : weir_call_site_finish(&call);
}

bool weir_call_site_become(weir_call_site *call, const char *name, const weir_expr *const *args,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!args[i])
            return false;
    call->result = weir_expr_call(call->context, name, args, count, call->span, call->err);
    return call->result != NULL;
}

const char *weir_call_site_word(const weir_call_site *call, size_t arg, const char *what)
{
    const weir_expr *word = call->args[arg];
    if (weir_expr_is_constant(word))
        return word->value.text.bytes;
    weir_fail_at(call->err, word->span, "the %s of %s must be a constant", what, call->name);
    return NULL;
}
