#include "node/expr/program.h"

#include <stdlib.h>
#include <string.h>

#include "node/expr/function.h"
#include "node/expr/selection.h"

/* Expressions that are built alike are one node. */
typedef struct node {
    const weir_expr *expr;
    struct node **args;
    weir_operand *operands; /* of the arguments; those of constants are set once */
    size_t column;          /* VAR */
    size_t uses;
    bool is_result;
    void *memo;

    /* A call that has several uses computes each row once: `known` has those that it has computed
     * in batch number `known_in`, and `missing` flags the rest, if there are any. */
    uint64_t known_in;
    weir_column known;
    uint8_t *missing;
} node;

struct weir_program {
    node **results;
    size_t result_count;
    weir_fault_handler faults;
    weir_workspace space;
    weir_arena *for_batch; /* the usual `space.scratch` */
    uint32_t *all_rows;    /* 0, 1, 2 and so on */
    size_t all_row_count;
    const weir_batch *batch;
    uint64_t batch_number;
};

/* ---- Making a program ---- */

typedef struct {
    weir_arena *arena;
    weir_vars layout;
    node **by_shape;
} compiler;

static size_t find_column(weir_vars layout, weir_var var)
{
    for (size_t c = 0; c < layout.count; c++)
        if (layout.items[c] == var)
            return c;
    WEIR_UNREACHABLE();
}

static bool changes_nothing(const weir_expr *expr)
{
    return expr->kind == WEIR_EXPR_CALL && expr->form->control == WEIR_CONTROL_KERNEL &&
           !expr->form->kernel;
}

static node *compile(compiler *self, const weir_expr *expr)
{
    while (changes_nothing(expr))
        expr = expr->args.items[0];
    node *made = self->by_shape[expr->shape];
    if (made) {
        made->uses++;
        return made;
    }
    made = self->by_shape[expr->shape] = WEIR_NEW(self->arena, node, 1);
    made->expr = expr;
    made->uses = 1;
    if (expr->kind == WEIR_EXPR_VAR)
        made->column = find_column(self->layout, expr->var);
    if (expr->kind != WEIR_EXPR_CALL)
        return made;
    made->args = WEIR_NEW(self->arena, node *, expr->args.count);
    made->operands = WEIR_NEW(self->arena, weir_operand, WEIR_MAX(expr->args.count, 2U));
    for (size_t i = 0; i < expr->args.count; i++) {
        made->args[i] = compile(self, expr->args.items[i]);
        if (weir_expr_is_constant(made->args[i]->expr))
            made->operands[i] = weir_operand_of_constant(made->args[i]->expr);
    }
    return made;
}

weir_program *weir_program_new(const weir_expr *const *exprs, size_t count, weir_vars layout,
                               weir_fault_handler faults)
{
    weir_program *self = weir_alloc(sizeof *self);
    self->faults = faults;
    self->space.scratch = self->for_batch = weir_arena_new();
    self->space.lasting = weir_arena_new();
    self->results = WEIR_NEW(self->space.lasting, node *, count);
    self->result_count = count;

    size_t shapes = 0;
    for (size_t i = 0; i < count; i++)
        shapes = WEIR_MAX(shapes, (size_t)exprs[i]->shape + 1);
    compiler state = {self->space.lasting, layout, weir_alloc(shapes * sizeof(node *))};
    for (size_t i = 0; i < count; i++) {
        self->results[i] = compile(&state, exprs[i]);
        self->results[i]->is_result = true;
    }
    free(state.by_shape);
    return self;
}

void weir_program_destroy(weir_program **self_p)
{
    weir_program *self = *self_p;
    if (!self)
        return;
    weir_arena_destroy(&self->for_batch);
    weir_arena_destroy(&self->space.lasting);
    weir_buffer_free(&self->space.buffer);
    free(self->all_rows);
    free(self);
    *self_p = NULL;
}

/* ---- Computing values ---- */

static bool is_everything(const weir_program *self, weir_selection wanted)
{
    return wanted.count == self->batch->count;
}

static weir_operand pick(weir_program *self, weir_column whole, weir_selection wanted)
{
    if (!is_everything(self, wanted))
        whole = weir_column_gather(self->space.scratch, whole, wanted.rows, wanted.count);
    return (weir_operand){whole, SIZE_MAX};
}

/* Gives the values at the wanted rows, packed together. */
static weir_operand evaluate(weir_program *self, node *at, weir_selection wanted);

static weir_arena *arena_of(const weir_program *self, const node *at)
{
    if (at->is_result)
        return self->space.text;
    return at->uses > 1 ? self->for_batch : self->space.scratch;
}

/* The arguments of a long AND, OR, CASE or COALESCE take turns with one scratch arena, so that
 * memory does not grow with their number. Returns the arena to go back to. */
static weir_arena *begin_turns(weir_program *self, const node *at)
{
    enum { LONG_LIST = 16 };
    weir_arena *outer = self->space.scratch;
    if (at->expr->args.count >= LONG_LIST)
        self->space.scratch = weir_arena_new();
    return outer;
}

static void next_turn(weir_program *self, const weir_arena *outer)
{
    if (self->space.scratch != outer)
        weir_arena_reset(self->space.scratch);
}

static void end_turns(weir_program *self, weir_arena *outer)
{
    if (self->space.scratch != outer)
        weir_arena_destroy(&self->space.scratch);
    self->space.scratch = outer;
}

static weir_mosaic mosaic_new(const weir_program *self, const node *at, size_t count)
{
    weir_arena *arena = arena_of(self, at);
    return (weir_mosaic){weir_column_new(arena, weir_type_storage(at->expr->type), count), count,
                         arena};
}

static weir_kernel_frame frame_for(weir_program *self, node *at, weir_selection wanted)
{
    for (size_t i = 0; i < at->expr->args.count; i++)
        if (!weir_expr_is_constant(at->args[i]->expr))
            at->operands[i] = evaluate(self, at->args[i], wanted);
    return (weir_kernel_frame){
        .call = at->expr,
        .args = at->operands,
        .count = wanted.count,
        .arena = arena_of(self, at),
        .space = &self->space,
        .memo = &at->memo,
    };
}

static weir_column run_kernel(weir_program *self, node *at, weir_selection wanted)
{
    weir_kernel_frame frame = frame_for(self, at, wanted);
    weir_kernel_run(&frame);
    for (size_t i = 0; self->faults.report && i < frame.faults.count; i++) {
        weir_fault_tally tally = frame.faults.items[i];
        self->faults.report(self->faults.context, at->expr->span, tally.what,
                            self->batch->times[wanted.rows[tally.first_row]], tally.count);
    }
    return frame.out;
}

WEIR_INLINE weir_part settle_rows(weir_part open, weir_operand arg, bool decisive, weir_column out,
                                  bool with_nulls)
{
    weir_part left = {open.rows, open.places, 0};
    for (size_t i = 0; i < open.count; i++) {
        bool null = with_nulls && weir_operand_is_null(&arg, i);
        bool settled = !null & (arg.column.ints[i & arg.mask] == decisive);
        uint32_t place = open.places[i];
        out.ints[place] = settled == decisive;
        if (with_nulls)
            out.nulls[place] = (out.nulls[place] | null) & !settled;
        weir_part_keep_if(&left, open, i, !settled);
    }
    return left;
}

/* AND or OR. A row is open until an argument is `decisive` there. */
static weir_column run_chain(weir_program *self, node *at, weir_selection wanted, bool decisive)
{
    weir_mosaic result = mosaic_new(self, at, wanted.count);
    weir_column out = result.column;
    weir_part open = weir_part_of_all(self->space.scratch, wanted, self->all_rows);
    weir_arena *outer = begin_turns(self, at);
    for (size_t a = 0; a < at->expr->args.count && open.count > 0; a++) {
        next_turn(self, outer);
        const weir_operand arg = evaluate(self, at->args[a], weir_part_rows(open));
        if (arg.column.nulls && !out.nulls)
            out.nulls = WEIR_NEW(result.arena, uint8_t, wanted.count);
        if (out.nulls)
            open = settle_rows(open, arg, decisive, out, true);
        else
            open = settle_rows(open, arg, decisive, out, false);
    }
    end_turns(self, outer);
    return out;
}

static weir_column run_case(weir_program *self, node *at, weir_selection wanted)
{
    weir_mosaic result = mosaic_new(self, at, wanted.count);
    weir_part open = weir_part_of_all(self->space.scratch, wanted, self->all_rows),
              chosen = weir_part_new(self->space.scratch, wanted.count);
    size_t last = at->expr->args.count - 1;
    weir_arena *outer = begin_turns(self, at);
    for (size_t a = 0; a < last && open.count > 0; a += 2) {
        next_turn(self, outer);
        weir_operand condition = evaluate(self, at->args[a], weir_part_rows(open));
        weir_part before = open;
        open.count = chosen.count = 0;
        for (size_t i = 0; i < before.count; i++) {
            bool holds = weir_operand_is_true(condition, i);
            weir_part_keep_if(&chosen, before, i, holds);
            weir_part_keep_if(&open, before, i, !holds);
        }
        if (chosen.count > 0)
            weir_mosaic_fill(&result, evaluate(self, at->args[a + 1], weir_part_rows(chosen)),
                             chosen.places, chosen.count);
    }
    if (open.count > 0)
        weir_mosaic_fill(&result, evaluate(self, at->args[last], weir_part_rows(open)), open.places,
                         open.count);
    end_turns(self, outer);
    return result.column;
}

static weir_column run_coalesce(weir_program *self, node *at, weir_selection wanted)
{
    weir_mosaic result = mosaic_new(self, at, wanted.count);
    weir_part open = weir_part_of_all(self->space.scratch, wanted, self->all_rows);
    weir_arena *outer = begin_turns(self, at);
    for (size_t a = 0; a < at->expr->args.count && open.count > 0; a++) {
        next_turn(self, outer);
        weir_operand arg = evaluate(self, at->args[a], weir_part_rows(open));
        weir_mosaic_fill(&result, arg, open.places, open.count);
        weir_part before = open;
        open.count = 0;
        for (size_t i = 0; arg.column.nulls && i < before.count; i++)
            weir_part_keep_if(&open, before, i, weir_operand_is_null(&arg, i));
    }
    if (open.count == 0)
        result.column.nulls = NULL;
    end_turns(self, outer);
    return result.column;
}

static weir_operand run_call(weir_program *self, node *at, weir_selection wanted)
{
    weir_control control = at->expr->form->control;
    switch (control) {
    case WEIR_CONTROL_KERNEL:
        return (weir_operand){run_kernel(self, at, wanted), SIZE_MAX};
    case WEIR_CONTROL_AND:
    case WEIR_CONTROL_OR:
        return (weir_operand){run_chain(self, at, wanted, control == WEIR_CONTROL_OR), SIZE_MAX};
    case WEIR_CONTROL_CASE:
        return (weir_operand){run_case(self, at, wanted), SIZE_MAX};
    case WEIR_CONTROL_COALESCE:
        return (weir_operand){run_coalesce(self, at, wanted), SIZE_MAX};
    }
    WEIR_UNREACHABLE();
}

static void learn_missing(weir_program *self, node *at, weir_selection wanted)
{
    uint32_t *rows = WEIR_TAKE(self->space.scratch, uint32_t, wanted.count);
    size_t count = 0;
    for (size_t i = 0; i < wanted.count; i++) {
        rows[count] = wanted.rows[i];
        count += at->missing[wanted.rows[i]];
        at->missing[wanted.rows[i]] = 0;
    }
    if (count == 0)
        return;
    weir_mosaic known = {at->known, self->batch->count, arena_of(self, at)};
    weir_mosaic_fill(&known, run_call(self, at, (weir_selection){rows, count}), rows, count);
    at->known = known.column;
}

static weir_operand run_shared(weir_program *self, node *at, weir_selection wanted)
{
    size_t count = self->batch->count;
    if (at->known_in != self->batch_number) {
        at->known_in = self->batch_number;
        if (is_everything(self, wanted)) {
            at->known = run_call(self, at, wanted).column;
            at->missing = NULL;
        } else {
            at->known = mosaic_new(self, at, count).column;
            at->missing = memset(WEIR_TAKE(self->for_batch, uint8_t, count), 1, count);
        }
    }
    if (at->missing)
        learn_missing(self, at, wanted);
    return pick(self, at->known, wanted);
}

static weir_operand evaluate(weir_program *self, node *at, weir_selection wanted)
{
    switch (at->expr->kind) {
    case WEIR_EXPR_CONSTANT:
        return weir_operand_of_constant(at->expr);
    case WEIR_EXPR_VAR:
        return pick(self, self->batch->columns[at->column], wanted);
    case WEIR_EXPR_TIME:
        return pick(self, (weir_column){.storage = WEIR_STORE_INT, .ints = self->batch->times},
                    wanted);
    case WEIR_EXPR_CALL:
        return at->uses > 1 ? run_shared(self, at, wanted) : run_call(self, at, wanted);
    }
    WEIR_UNREACHABLE();
}

/* Puts in `kept`, which may be where `wanted` lies, the rows at which a condition is true. */
static weir_selection narrow(weir_program *self, node *at, weir_selection wanted, uint32_t *kept)
{
    if (wanted.count == 0)
        return wanted;
    const weir_form *form = at->expr->form;
    bool direct = at->expr->kind == WEIR_EXPR_CALL && at->uses == 1;
    if (direct && form->control == WEIR_CONTROL_AND) {
        weir_arena *outer = begin_turns(self, at);
        for (size_t a = 0; a < at->expr->args.count; a++) {
            next_turn(self, outer);
            wanted = narrow(self, at->args[a], wanted, kept);
        }
        end_turns(self, outer);
        return wanted;
    }
    if (direct && form->selector) {
        weir_kernel_frame frame = frame_for(self, at, wanted);
        weir_kernel_inherit_nulls(&frame);
        return (weir_selection){kept, form->selector(&frame, wanted.rows, kept)};
    }
    weir_operand condition = evaluate(self, at, wanted);
    size_t count = 0;
    for (size_t i = 0; i < wanted.count; i++) {
        kept[count] = wanted.rows[i];
        count += weir_operand_is_true(condition, i);
    }
    return (weir_selection){kept, count};
}

/* Results, and all text, go in `arena`. */
static weir_selection begin(weir_program *self, const weir_batch *batch, weir_arena *arena)
{
    if (!self->all_rows || batch->count > self->all_row_count) {
        self->all_rows = weir_realloc(self->all_rows, batch->count * sizeof *self->all_rows);
        for (; self->all_row_count < batch->count; self->all_row_count++)
            self->all_rows[self->all_row_count] = (uint32_t)self->all_row_count;
    }
    self->space.text = arena;
    self->batch = batch;
    self->batch_number++;
    return (weir_selection){self->all_rows, batch->count};
}

weir_batch *weir_program_project(weir_program *self, weir_batch *batch)
{
    weir_batch *out = weir_batch_derive(batch, self->result_count);
    weir_selection all = begin(self, batch, out->arena);
    for (size_t i = 0; i < self->result_count; i++)
        out->columns[i] =
            weir_operand_spread(evaluate(self, self->results[i], all), all.count, out->arena);
    weir_arena_reset(self->for_batch);
    return out;
}

size_t weir_program_select(weir_program *self, const weir_batch *batch, uint32_t *rows)
{
    weir_selection passed = begin(self, batch, self->for_batch);
    for (size_t i = 0; i < self->result_count; i++)
        passed = narrow(self, self->results[i], passed, rows);
    if (passed.rows != rows && passed.count > 0)
        memcpy(rows, passed.rows, passed.count * sizeof *rows);
    weir_arena_reset(self->for_batch);
    return passed.count;
}
