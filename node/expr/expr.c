/* The context, and the making of expressions: shapes, and the folding of constants. */
#include "node/expr/expr.h"

#include <stdlib.h>
#include <string.h>

#include "core/key.h"
#include "core/text.h"
#include "node/expr/function.h"

/* A few bytes of CQL can ask for a megabyte of text. Past this much, it is left to run time. */
enum { MOST_FOLDED_BYTES = 16 << 20 };

typedef struct weir_shape_slot {
    const weir_expr *first;
    uint64_t hash;
} shape_slot;

weir_expr_context *weir_expr_context_new(weir_arena *arena)
{
    weir_expr_context *self = WEIR_NEW(arena, weir_expr_context, 1);
    self->arena = arena;
    return self;
}

void weir_expr_context_destroy(weir_expr_context **self_p)
{
    weir_expr_context *self = *self_p;
    if (!self)
        return;
    for (size_t i = 0; i < self->owned.count; i++)
        self->owned.items[i].destroy(self->owned.items[i].object);
    free(self->shapes);
    *self_p = NULL;
}

void weir_expr_context_own(weir_expr_context *self, void *object, void (*destroy)(void *object))
{
    WEIR_PUSH(self->arena, self->owned, (struct weir_owned){object, destroy});
}

static weir_text value_bytes(const weir_expr *constant)
{
    weir_storage storage = weir_type_storage(constant->type);
    if (constant->value.null)
        return (weir_text){"", 0};
    if (storage == WEIR_STORE_TEXT)
        return constant->value.text;
    return (weir_text){(const char *)&constant->value.wide, weir_storage_width(storage)};
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const weir_expr *self)
{
    uint64_t hash = mix(mix(self->kind, self->type.kind), self->var);
    if (weir_expr_is_constant(self))
        return mix(hash, weir_key_hash(value_bytes(self)));
    for (size_t i = 0; i < self->args.count; i++)
        hash = mix(hash, self->args.items[i]->shape);
    return mix(hash, (uintptr_t)self->function);
}

/* Their `data` follows from the rest. */
static bool same_call(const weir_expr *a, const weir_expr *b)
{
    if (a->function != b->function || a->form != b->form || a->args.count != b->args.count)
        return false;
    for (size_t i = 0; i < a->args.count; i++)
        if (a->args.items[i]->shape != b->args.items[i]->shape)
            return false;
    return true;
}

static bool alike(const weir_expr *a, const weir_expr *b)
{
    if (a->kind != b->kind || !weir_type_equal(a->type, b->type) || a->var != b->var)
        return false;
    if (!weir_expr_is_constant(a))
        return same_call(a, b);
    return a->value.null == b->value.null && a->months == b->months &&
           weir_text_equal(value_bytes(a), value_bytes(b));
}

static shape_slot *find_slot(weir_expr_context *self, const weir_expr *expr, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        shape_slot *slot = &self->shapes[at & (self->shape_capacity - 1)];
        if (!slot->first || (slot->hash == hash && alike(slot->first, expr)))
            return slot;
    }
}

static void grow_shapes(weir_expr_context *self)
{
    shape_slot *old = self->shapes;
    size_t old_capacity = self->shape_capacity;
    self->shape_capacity = old_capacity ? 2 * old_capacity : 64;
    self->shapes = weir_alloc(self->shape_capacity * sizeof *old);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].first)
            *find_slot(self, old[i].first, old[i].hash) = old[i];
    free(old);
}

const weir_expr *weir_expr_keep(weir_expr_context *context, weir_expr expr)
{
    weir_expr *self = WEIR_TAKE(context->arena, weir_expr, 1);
    *self = expr;
    if (2 * context->shape_count >= context->shape_capacity)
        grow_shapes(context);
    uint64_t hash = hash_of(self);
    shape_slot *slot = find_slot(context, self, hash);
    if (!slot->first) {
        *slot = (shape_slot){self, hash};
        self->shape = (uint32_t)context->shape_count++;
    }
    self->shape = slot->first->shape;
    return self;
}

bool weir_expr_equal(const weir_expr *a, const weir_expr *b)
{
    return a->shape == b->shape;
}

static const weir_expr *constant_at(weir_expr_context *context, weir_type type, weir_value value,
                                    weir_span span)
{
    if (value.null || type.kind == WEIR_TYPE_NULL)
        value = (weir_value){.null = true};
    else if (weir_type_storage(type) == WEIR_STORE_TEXT)
        value.text.bytes = weir_arena_text(context->arena, value.text.bytes, value.text.size);
    return weir_expr_keep(
        context,
        (weir_expr){.kind = WEIR_EXPR_CONSTANT, .type = type, .span = span, .value = value});
}

const weir_expr *weir_expr_constant(weir_expr_context *context, weir_type type, weir_value value)
{
    return constant_at(context, type, value, (weir_span){0});
}

const weir_expr *weir_expr_null(weir_expr_context *context, weir_type type)
{
    return weir_expr_constant(context, type, (weir_value){.null = true});
}

const weir_expr *weir_expr_integer(weir_expr_context *context, weir_type type, int64_t value)
{
    return weir_expr_constant(context, type, (weir_value){.integer = value});
}

const weir_expr *weir_expr_var(weir_expr_context *context, weir_var var, weir_type type,
                               weir_span span)
{
    return weir_expr_keep(
        context, (weir_expr){.kind = WEIR_EXPR_VAR, .type = type, .span = span, .var = var});
}

const weir_expr *weir_expr_time(weir_expr_context *context)
{
    return weir_expr_keep(context,
                          (weir_expr){.kind = WEIR_EXPR_TIME, .type = WEIR_TYPE(TIMESTAMP)});
}

/* Runs a call on its constants. One that faults stays a call, to be counted for every row. */
static const weir_expr *fold(weir_expr_context *context, const weir_expr *call)
{
    if (!call->form->kernel)
        return constant_at(context, call->type, call->args.items[0]->value, call->span);
    bool is_text = weir_type_storage(call->type) == WEIR_STORE_TEXT;
    if (is_text && context->folded_bytes > MOST_FOLDED_BYTES)
        return call;
    weir_arena *arena = weir_arena_new();
    weir_operand *args = WEIR_NEW(arena, weir_operand, call->args.count + 2);
    for (size_t i = 0; i < call->args.count; i++)
        args[i] = weir_operand_of_constant(call->args.items[i]);
    weir_workspace space = {.scratch = arena, .text = arena, .lasting = arena};
    void *memo = NULL;
    weir_kernel_frame frame = {
        .call = call, .args = args, .count = 1, .arena = arena, .space = &space, .memo = &memo};
    weir_kernel_run(&frame);
    context->folded_bytes += is_text ? frame.out.texts[0].size : 0;
    if (frame.faults.count == 0)
        call = constant_at(context, call->type, weir_column_get(&frame.out, 0), call->span);
    weir_buffer_free(&space.buffer);
    weir_arena_destroy(&arena);
    return call;
}

const weir_expr *weir_call_site_finish(const weir_call_site *call)
{
    weir_call_site bound = *call;
    bool foldable = bound.form->control == WEIR_CONTROL_KERNEL;
    const weir_expr *simpler = foldable ? NULL : weir_control_simplify(&bound);
    if (simpler)
        return simpler;
    for (size_t i = 0; i < bound.count; i++) {
        if (!bound.form->sees_nulls && weir_expr_is_null(bound.args[i]))
            return weir_expr_null(bound.context, bound.type);
        foldable &= weir_expr_is_constant(bound.args[i]);
    }
    const weir_expr *self =
        weir_expr_keep(bound.context, (weir_expr){
                                          .kind = WEIR_EXPR_CALL,
                                          .type = bound.type,
                                          .span = bound.span,
                                          .function = bound.function,
                                          .form = bound.form,
                                          .data = bound.data,
                                          .args = {bound.args, bound.count, bound.count},
                                      });
    return foldable ? fold(bound.context, self) : self;
}

const weir_expr *weir_expr_with_args(weir_expr_context *context, const weir_expr *call,
                                     const weir_expr *const *args)
{
    weir_call_site site = {
        .context = context,
        .args = WEIR_TAKE(context->arena, const weir_expr *, call->args.count),
        .count = call->args.count,
        .span = call->span,
        .function = call->function,
        .form = call->form,
        .type = call->type,
        .data = call->data,
    };
    for (size_t i = 0; i < site.count; i++)
        site.args[i] = args[i];
    return weir_call_site_finish(&site);
}

bool weir_expr_is_call(const weir_expr *self, const char *name)
{
    return self->kind == WEIR_EXPR_CALL && weir_function_has_name(self->function, name);
}
