/* Expressions as CQL, for people to read. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/value.h"
#include "node/expr/function.h"

/* An expression that shares its parts can be exponentially longer as text. */
enum { LONGEST = 2000 };

typedef struct {
    weir_buffer text;
    const weir_field *fields;
} writer;

static void put(writer *self, const char *text)
{
    weir_buffer_append(&self->text, text, strlen(text));
}

static void put_quoted(writer *self, weir_text text)
{
    put(self, "'");
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == '\'')
            put(self, "'");
        weir_buffer_append(&self->text,
                           iscntrl((unsigned char)text.bytes[i]) ? " " : text.bytes + i, 1);
    }
    put(self, "'");
}

static void put_constant(writer *self, const weir_expr *constant)
{
    weir_type type = constant->type;
    weir_value value = constant->value;
    char buffer[WEIR_VALUE_SPELLING_SIZE];
    if (value.null || type.kind == WEIR_TYPE_BYTES) {
        put(self, value.null ? "NULL" : "BYTES");
    } else if (type.kind == WEIR_TYPE_INTERVAL) {
        int64_t rest_ns = weir_time_add(value.integer, -constant->months * WEIR_NOMINAL_MONTH);
        put(self, "INTERVAL '");
        if (constant->months)
            weir_buffer_print(&self->text, "%" PRId32 " months%s", constant->months,
                              rest_ns ? " " : "");
        weir_buffer_print(&self->text, "%s'",
                          rest_ns || !constant->months ? weir_duration_name(rest_ns).text : "");
    } else if (type.kind >= WEIR_TYPE_TEXT) {
        if (type.kind != WEIR_TYPE_TEXT)
            weir_buffer_print(&self->text, "%s ", weir_type_name(type).text);
        put_quoted(self, weir_value_spell(type, value, buffer));
    } else {
        weir_text text = weir_value_spell(type, value, buffer);
        weir_buffer_append(&self->text, text.bytes, text.size);
    }
}

static void put_name(writer *self, const weir_expr *call)
{
    for (const char *at = call->function->names; *at && *at != ','; at++)
        weir_buffer_print(&self->text, "%c", toupper((unsigned char)*at));
}

static bool is_infix(const weir_expr *call)
{
    static const char *const words[] = {"and", "or", "is distinct from", "like", "ilike"};
    for (size_t i = 0; i < WEIR_LENGTH(words); i++)
        if (weir_expr_is_call(call, words[i]))
            return true;
    return ispunct((unsigned char)call->function->names[0]) && call->function->names[0] != '_';
}

static bool needs_brackets(const weir_expr *self)
{
    return self->kind == WEIR_EXPR_CALL &&
           (is_infix(self) || weir_expr_is_call(self, "in") || weir_expr_is_call(self, "not") ||
            weir_expr_is_call(self, "is null") || weir_expr_is_call(self, "negate"));
}

static void put_expr(writer *self, const weir_expr *expr);

static void put_between(writer *self, const char *before, const weir_expr *expr, const char *after)
{
    if (self->text.size > LONGEST)
        return;
    put(self, before);
    put_expr(self, expr);
    put(self, after);
}

static void put_operand(writer *self, const weir_expr *expr)
{
    bool bracketed = needs_brackets(expr);
    put_between(self, bracketed ? "(" : "", expr, bracketed ? ")" : "");
}

static void put_list(writer *self, weir_exprs args, size_t from)
{
    put(self, "(");
    for (size_t i = from; i < args.count; i++)
        put_between(self, i > from ? ", " : "", args.items[i], "");
    put(self, ")");
}

static void put_infix(writer *self, const weir_expr *call)
{
    bool like = weir_expr_is_call(call, "like") || weir_expr_is_call(call, "ilike");
    put_operand(self, call->args.items[0]);
    for (size_t i = 1; i < call->args.count; i++) {
        put(self, " ");
        if (like && i == 2)
            put(self, "ESCAPE");
        else
            put_name(self, call);
        put(self, " ");
        put_operand(self, call->args.items[i]);
    }
}

static void put_case(writer *self, weir_exprs args)
{
    put(self, "CASE");
    for (size_t i = 0; i + 1 < args.count; i++)
        put_between(self, i % 2 ? " THEN " : " WHEN ", args.items[i], "");
    put_between(self, " ELSE ", args.items[args.count - 1], " END");
}

static void put_call(writer *self, const weir_expr *call)
{
    weir_exprs args = call->args;
    if (is_infix(call)) {
        put_infix(self, call);
    } else if (weir_expr_is_call(call, "case")) {
        put_case(self, args);
    } else if (weir_expr_is_call(call, "cast")) {
        put_between(self, "CAST(", args.items[0], " AS ");
        weir_buffer_print(&self->text, "%s)", weir_type_name(call->type).text);
    } else if (weir_expr_is_call(call, "not") || weir_expr_is_call(call, "negate")) {
        put(self, weir_expr_is_call(call, "not") ? "NOT " : "-");
        put_operand(self, args.items[0]);
    } else if (weir_expr_is_call(call, "is null")) {
        put_operand(self, args.items[0]);
        put(self, " IS NULL");
    } else if (weir_expr_is_call(call, "in")) {
        put_operand(self, args.items[0]);
        put(self, " IN ");
        put_list(self, args, 1);
    } else {
        put_name(self, call);
        put_list(self, args, 0);
    }
}

static void put_expr(writer *self, const weir_expr *expr)
{
    switch (expr->kind) {
    case WEIR_EXPR_CONSTANT:
        put_constant(self, expr);
        break;
    case WEIR_EXPR_VAR:
        put(self, self->fields[expr->var].name ? self->fields[expr->var].name : "?");
        break;
    case WEIR_EXPR_TIME:
        put(self, "_time");
        break;
    case WEIR_EXPR_CALL:
        put_call(self, expr);
        break;
    }
}

const char *weir_expr_describe(weir_arena *arena, const weir_expr *self, const weir_field *fields)
{
    writer out = {.fields = fields};
    put_expr(&out, self);
    if (out.text.size > LONGEST) {
        for (out.text.size = LONGEST; (out.text.bytes[out.text.size] & 0xc0) == 0x80;)
            out.text.size--;
        put(&out, "...");
    }
    const char *text = weir_arena_text(arena, out.text.bytes, out.text.size);
    weir_buffer_free(&out.text);
    return text;
}
