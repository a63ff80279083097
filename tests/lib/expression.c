#include "tests/lib/expression.h"

#include <stdlib.h>

#include "core/buffer.h"
#include "core/text.h"
#include "core/value.h"
#include "node/cql/parser.h"

int expression_set_up(void **state)
{
    expression_rig *rig = *state = weir_alloc(sizeof *rig);
    rig->arena = weir_arena_new();
    rig->context = weir_expr_context_new(rig->arena);
    return 0;
}

int expression_tear_down(void **state)
{
    expression_rig *rig = *state;
    weir_expr_context_destroy(&rig->context);
    weir_arena_destroy(&rig->arena);
    free(rig);
    return 0;
}

static const weir_expr *column_of(expression_rig *rig, const weir_ast_expr *tree)
{
    for (size_t c = 0; c < rig->schema.count; c++)
        if (strcmp(rig->schema.fields[c].name, tree->name) == 0)
            return weir_expr_var(rig->context, (weir_var)c, rig->schema.fields[c].type, tree->span);
    WEIR_ASSERT(strcmp(tree->name, "_time") == 0);
    return weir_expr_time(rig->context);
}

static const weir_expr *build(expression_rig *rig, const weir_ast_expr *tree)
{
    if (tree->kind == WEIR_AST_LITERAL)
        return weir_expr_literal(rig->context, tree->literal, tree->name, tree->span, &rig->err);
    if (tree->kind == WEIR_AST_COLUMN)
        return column_of(rig, tree);
    const weir_expr **args = WEIR_NEW(rig->arena, const weir_expr *, tree->args.count + 1);
    for (size_t i = 0; i < tree->args.count; i++) {
        args[i] = build(rig, tree->args.items[i]);
        if (!args[i])
            return NULL;
    }
    if (tree->kind == WEIR_AST_CAST)
        return weir_expr_cast(rig->context, args[0], tree->type, tree->span, &rig->err);
    return weir_expr_call(rig->context, tree->name, args, tree->args.count, tree->span, &rig->err);
}

const weir_expr *expression_of(expression_rig *rig, const char *text)
{
    weir_source_text *source = WEIR_NEW(rig->arena, weir_source_text, 1);
    text = weir_arena_format(rig->arena, "REGISTER QUERY q SELECT\n%s FROM s;", text);
    *source = (weir_source_text){"q.cql", text, strlen(text)};
    const weir_ast *ast = weir_cql_parse(rig->arena, source, NULL, &rig->err);
    return ast ? build(rig, ast->statements.items[0].query->items.items[0].expr) : NULL;
}

static void note_fault(void *context, weir_span span, const char *what, weir_time time,
                       size_t count)
{
    expression_rig *rig = context;
    rig->fault_count += count;
    rig->fault = what;
    rig->fault_time = time;
    rig->fault_span = span;
}

weir_program *expression_program(expression_rig *rig, const weir_expr *const *exprs, size_t count)
{
    weir_vars layout = {0};
    for (size_t c = 0; c < rig->schema.count; c++)
        WEIR_PUSH(rig->arena, layout, (weir_var)c);
    rig->fault_count = 0;
    rig->fault = NULL;
    return weir_program_new(exprs, count, layout, (weir_fault_handler){note_fault, rig});
}

weir_batch *expression_batch(expression_rig *rig, const char *const *rows, size_t count)
{
    weir_batch *batch = weir_batch_new(&rig->schema, count);
    for (; batch->count < count; batch->count++) {
        char *rest = weir_arena_format(rig->arena, "%s", rows[batch->count]);
        batch->times[batch->count] = (weir_time)batch->count;
        for (size_t c = 0; c < rig->schema.count; c++) {
            weir_text field = weir_text_of(strsep(&rest, ","));
            weir_value value = {.null = true};
            if (field.size)
                WEIR_ASSERT(
                    weir_value_parse(rig->schema.fields[c].type, NULL, field, &value, &rig->err));
            weir_batch_set(batch, c, batch->count, value);
        }
    }
    return batch;
}

const char *expression_run(expression_rig *rig, const weir_expr *expr, weir_batch *batch)
{
    if (!expr)
        return rig->err.message;
    weir_program *program = expression_program(rig, &expr, 1);
    weir_batch *out = weir_program_project(program, batch);
    weir_program_destroy(&program);
    weir_buffer all = {0};
    for (size_t row = 0; row < out->count; row++) {
        char buffer[WEIR_VALUE_SPELLING_SIZE];
        weir_value value = weir_column_get(&out->columns[0], row);
        weir_text text =
            value.null ? weir_text_of("NULL") : weir_value_spell(expr->type, value, buffer);
        const char *quote = !value.null && out->columns[0].storage == WEIR_STORE_TEXT ? "'" : "";
        weir_buffer_print(&all, "%s%s%.*s%s", row ? " " : "", quote, (int)text.size, text.bytes,
                          quote);
    }
    const char *values = weir_arena_text(rig->arena, all.bytes, all.size);
    weir_buffer_free(&all);
    weir_batch_release(&out);
    return values;
}
