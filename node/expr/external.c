/* Functions that are not in the table: the planner's own, and those from a user's library. Both
 * take whole columns, so a constant argument is spread out for them. */
#include <string.h>

#include "core/text.h"
#include "node/expr/function.h"
#include "node/functions/scalar.h"

/* Its address is that of `function`, which is how a call finds the rest. */
typedef struct weir_external {
    weir_function function;
    weir_form forms[2];
    const weir_native *native;
    const void *data;
    weir_scalar_plugin *plugin;
    const weir_type *arg_types;
    size_t arg_count;
    weir_type result;
} external;

static const external *external_of(const weir_function *function)
{
    return (const external *)function;
}

static external *external_new(weir_arena *arena, const char *name, weir_kernel *kernel)
{
    external *self = WEIR_NEW(arena, external, 1);
    self->function = (weir_function){.names = name, .forms = self->forms};
    self->forms[0] = (weir_form){.types = "|*+>?", .kernel = kernel, .sees_nulls = true};
    return self;
}

static const weir_column *spread_args(const weir_kernel_frame *frame)
{
    weir_arena *scratch = frame->space->scratch;
    weir_column *args = WEIR_TAKE(scratch, weir_column, frame->call->args.count);
    for (size_t i = 0; i < frame->call->args.count; i++)
        args[i] = weir_operand_spread(frame->args[i], frame->count, scratch);
    return args;
}

/* A native kernel does not say where its faults are: this is the first NULL with no other cause. */
static size_t first_fault(const weir_kernel_frame *frame)
{
    for (size_t row = 0; row < frame->count; row++) {
        bool unexplained = frame->out.nulls[row];
        for (size_t i = 0; i < frame->call->args.count; i++)
            unexplained &= !weir_operand_is_null(&frame->args[i], row);
        if (unexplained)
            return row;
    }
    return 0;
}

static void run_native(weir_kernel_frame *frame)
{
    const weir_native *native = external_of(frame->call->function)->native;
    memset(frame->out.values, 0, frame->count * weir_storage_width(frame->out.storage));
    const uint8_t *nulls = weir_kernel_nulls(frame);
    size_t faults = native->kernel(frame->call, spread_args(frame), frame->count, &frame->out,
                                   frame->space->text);
    if (faults)
        weir_kernel_tally(frame, first_fault(frame), native->fault, faults);
    if (!memchr(nulls, 1, frame->count))
        frame->out.nulls = NULL;
}

/* Calls are alike only if they have one function, so there is one for each kernel and its data. */
static const external *find_native(weir_expr_context *context, const weir_native *native,
                                   const void *data)
{
    for (size_t i = 0; i < context->natives.count; i++)
        if (context->natives.items[i]->native == native && context->natives.items[i]->data == data)
            return context->natives.items[i];
    external *self = external_new(context->arena, native->name, run_native);
    self->native = native;
    self->data = data;
    WEIR_PUSH(context->arena, context->natives, self);
    return self;
}

const weir_expr *weir_expr_native(weir_expr_context *context, const weir_native *native,
                                  const void *data, weir_type type, const weir_expr *const *args,
                                  size_t count, weir_span span)
{
    const external *self = find_native(context, native, data);
    weir_expr model = {.type = type,
                       .span = span,
                       .function = &self->function,
                       .form = self->forms,
                       .data = data,
                       .args.count = count};
    return weir_expr_with_args(context, &model, args);
}

static void report_fault(void *frame, size_t row, const char *what)
{
    weir_kernel_fault(frame, row, what);
}

static void run_plugin(weir_kernel_frame *frame)
{
    weir_kernel_nulls(frame);
    weir_kernel_inherit_nulls(frame);
    weir_scalar_plugin_run(external_of(frame->call->function)->plugin,
                           &(weir_scalar_job){
                               .args = spread_args(frame),
                               .count = frame->count,
                               .out = frame->out,
                               .scratch = frame->space->scratch,
                               .text = frame->space->text,
                               .fault = report_fault,
                               .context = frame,
                           });
}

/* As for a built-in function: a value may be widened, and a literal read as the type. */
static bool can_pass(weir_expr_context *context, const weir_expr *arg, weir_type declared)
{
    weir_type common, clash[2];
    const weir_expr *both[] = {weir_expr_null(context, declared), arg};
    return weir_expr_common_type(both, 2, &common, clash) &&
           (common.kind == declared.kind ||
            (weir_type_is_integer(common) && weir_type_is_integer(declared)));
}

static bool prepare_plugin(weir_call_site *call)
{
    const external *self = external_of(call->function);
    if (call->count != self->arg_count) {
        weir_fail(call->err, "function \"%s\" takes %zu %s, not %zu", call->name, self->arg_count,
                  weir_plural((int64_t)self->arg_count, "argument", "arguments"), call->count);
        return false;
    }
    for (size_t i = 0; i < call->count; i++) {
        const weir_expr *arg = call->args[i];
        if (!can_pass(call->context, arg, self->arg_types[i])) {
            weir_fail_at(call->err, arg->span, "argument %zu of function \"%s\" must be %s, not %s",
                         i + 1, call->name, weir_type_name(self->arg_types[i]).text,
                         weir_type_name(arg->type).text);
            return weir_error_hint(call->err, "CAST it");
        }
        call->args[i] = weir_expr_coerce(call->context, arg, self->arg_types[i], call->err);
        if (!call->args[i])
            return false;
    }
    call->type = self->result;
    return true;
}

static void destroy_plugin(void *object)
{
    weir_scalar_plugin *plugin = object;
    weir_scalar_plugin_destroy(&plugin);
}

bool weir_expr_register(weir_expr_context *context, const char *name, const weir_type *arg_types,
                        size_t count, weir_type result, const char *library_path, weir_error *err)
{
    if (weir_function_find(context, name)) {
        weir_fail(err, "there is already a function \"%s\"", name);
        return weir_error_hint(err, "give yours another name");
    }
    weir_scalar_plugin *plugin =
        weir_scalar_plugin_load(name, arg_types, count, result, library_path, err);
    if (!plugin)
        return false;
    weir_expr_context_own(context, plugin, destroy_plugin);
    weir_type *types = WEIR_TAKE(context->arena, weir_type, count);
    for (size_t i = 0; i < count; i++)
        types[i] = arg_types[i];
    external *self =
        external_new(context->arena, weir_arena_string(context->arena, name), run_plugin);
    self->forms[0].prepare = prepare_plugin;
    self->plugin = plugin;
    self->arg_types = types;
    self->arg_count = count;
    self->result = result;
    WEIR_PUSH(context->arena, context->registered, &self->function);
    return true;
}
