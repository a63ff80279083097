/* The aggregates of the language, each as a few folds and an expression that finishes it. */
#include <strings.h>

#include "node/plan/bind/binder.h"
#include "node/plan/natives.h"

/* A call while it is bound. Its FILTER has been worked into the arguments. */
typedef struct {
    weir_scope *scope;
    weir_graph *graph;
    weir_aggregation *aggregation;
    const weir_ast_expr *ast;
    const weir_expr *args[2];
    unsigned flags;
} call;

enum { POPULATION = 1, ROOT = 2, CORRELATION = 4, GREATEST = 8 };

typedef struct {
    const char *name;
    const weir_expr *(*bind)(const call *self);
    size_t arg_count;
    unsigned flags;
} aggregate;

static bool same_fold(const weir_fold *a, const weir_fold *b)
{
    return a->kind == b->kind && a->arg_count == b->arg_count && a->args[0] == b->args[0] &&
           a->args[1] == b->args[1] && a->distinct == b->distinct && a->fraction == b->fraction;
}

const weir_expr *weir_aggregation_add(weir_graph *graph, weir_aggregation *self, weir_fold fold,
                                      weir_type type, const weir_expr *first,
                                      const weir_expr *second)
{
    static const char *const names[] = {
        [WEIR_FOLD_COUNT] = "count",
        [WEIR_FOLD_ADD_COUNTS] = "count",
        [WEIR_FOLD_SUM] = "sum",
        [WEIR_FOLD_EXACT] = "sum",
        [WEIR_FOLD_MIN] = "min",
        [WEIR_FOLD_MAX] = "max",
        [WEIR_FOLD_PERCENTILE] = "percentile",
        [WEIR_FOLD_LATEST] = "lag",
    };
    if (first)
        fold.args[fold.arg_count++] = weir_terms_intern(graph, &self->args, first);
    if (second)
        fold.args[fold.arg_count++] = weir_terms_intern(graph, &self->args, second);
    graph->size += self->folds.count / 16;
    for (size_t i = 0; i < self->folds.count; i++) {
        const weir_fold *other = &self->folds.items[i];
        if (same_fold(other, &fold) && weir_type_equal(weir_graph_type(graph, other->result), type))
            return weir_term_var(graph, other->result);
    }
    const weir_field *fields = graph->fields.items;
    const char *name =
        weir_arena_format(graph->arena, "%s(%s%.80s%s%.80s)", names[fold.kind],
                          fold.distinct ? "distinct " : "", first ? fields[fold.args[0]].name : "*",
                          second ? " * " : "", second ? fields[fold.args[1]].name : "");
    fold.result = weir_graph_var(graph, name, type);
    WEIR_PUSH(graph->arena, self->folds, fold);
    return weir_term_var(graph, fold.result);
}

const weir_expr *weir_aggregation_count(weir_graph *graph, weir_aggregation *self,
                                        const weir_expr *value)
{
    weir_fold count = {.kind = WEIR_FOLD_COUNT};
    return weir_aggregation_add(graph, self, count, WEIR_TYPE(BIGINT), value, NULL);
}

static const weir_expr *fold(const call *self, weir_fold_kind kind, weir_type type,
                             const weir_expr *first, const weir_expr *second)
{
    bool distinct = self->ast->distinct && kind != WEIR_FOLD_MIN && kind != WEIR_FOLD_MAX;
    return weir_aggregation_add(self->graph, self->aggregation,
                                (weir_fold){.kind = kind, .distinct = distinct}, type, first,
                                second);
}

static const weir_expr *count_of(const call *self, const weir_expr *value)
{
    return fold(self, WEIR_FOLD_COUNT, WEIR_TYPE(BIGINT), value, NULL);
}

static const weir_expr *saved_sum(const call *self, const weir_expr *x, const weir_expr *y)
{
    return fold(self, WEIR_FOLD_EXACT, WEIR_TYPE(BYTES), x, y);
}

static weir_type decimal(unsigned scale)
{
    return (weir_type){WEIR_TYPE_DECIMAL, WEIR_DECIMAL_DIGITS, (uint8_t)scale, 0};
}

static const weir_expr *cast(const call *self, const weir_expr *value, weir_type type)
{
    return weir_expr_cast(self->graph->exprs, value, type, self->ast->span,
                          self->scope->binder->err);
}

static const weir_expr *only_if(weir_graph *graph, const weir_expr *condition,
                                const weir_expr *value)
{
    return WEIR_TERM(graph, "case", condition, value, weir_term_null(graph, value->type));
}

static bool check_number(const call *self, const weir_expr *value, bool or_interval)
{
    if (weir_type_is_number(value->type) || (or_interval && value->type.kind == WEIR_TYPE_INTERVAL))
        return true;
    weir_error *err = self->scope->binder->err;
    weir_fail_at(err, self->ast->span, "%s needs a number, but its argument is of type %s",
                 self->ast->name, weir_type_name(value->type).text);
    return weir_error_hint(err, "declare the column as a number, or use CAST(... AS DOUBLE)");
}

static const weir_expr *bind_count(const call *self)
{
    const weir_expr *count = count_of(self, self->args[0]);
    /* An empty frame has no row to find. */
    return self->ast->over
               ? WEIR_TERM(self->graph, "coalesce", count, weir_term_integer(self->graph, 0))
               : count;
}

/* The sum, divided by `count` if that is given. */
static const weir_expr *bind_total(const call *self, const weir_expr *count)
{
    const weir_expr *value = self->args[0], *sum;
    weir_type type = value->type;
    if (!check_number(self, value, true))
        return NULL;
    if (type.kind == WEIR_TYPE_DOUBLE) {
        sum = fold(self, WEIR_FOLD_EXACT, type, value, NULL);
        return count ? WEIR_TERM(self->graph, "/", sum, count) : sum;
    }
    if (type.kind == WEIR_TYPE_DECIMAL) {
        /* A mean has nine places, if its whole part leaves room for them. */
        int room = WEIR_MIN(WEIR_DECIMAL_DIGITS - type.precision + type.scale,
                            (int)WEIR_DECIMAL_DEFAULT_SCALE);
        sum = saved_sum(self, value, NULL);
        type = decimal(count ? (unsigned)WEIR_MAX(room, (int)type.scale) : type.scale);
    } else {
        sum = fold(self, WEIR_FOLD_SUM, decimal(0), value, NULL);
        if (type.kind != WEIR_TYPE_INTERVAL)
            type = count ? WEIR_TYPE(DOUBLE) : WEIR_TYPE(BIGINT);
    }
    return weir_native_total(self->graph, sum, value->type.scale, count, type, self->ast->span);
}

static const weir_expr *bind_sum(const call *self)
{
    return bind_total(self, NULL);
}

static const weir_expr *bind_mean(const call *self)
{
    return bind_total(self, count_of(self, self->args[0]));
}

static const weir_expr *extreme_of(const call *self, const weir_expr *value)
{
    return fold(self, self->flags & GREATEST ? WEIR_FOLD_MAX : WEIR_FOLD_MIN, value->type, value,
                NULL);
}

static const weir_expr *bind_extreme(const call *self)
{
    return extreme_of(self, self->args[0]);
}

/* FIRST and LAST are the least and greatest of keys that start with the tuple's place in its
 * stream. So they need no order of work, and merge and retract like MIN and MAX. */
static const weir_expr *bind_by_age(const call *self)
{
    weir_graph *graph = self->graph;
    weir_vars used = {0}, age = {0};
    weir_term_uses(graph, self->args[0], &used);
    weir_graph_mark(graph, used);
    if (self->scope->paired_items > 0)
        age = weir_vars_one(graph, self->scope->paired_time);
    /* A stream that passes through decides first, then the rows that the value comes from. */
    for (int rank = 0; rank < 3; rank++) {
        for (size_t i = 0; i < self->scope->items.count; i++) {
            const weir_item *item = &self->scope->items.items[i];
            bool is_used = false;
            for (size_t c = 0; c < item->flow.columns.count; c++)
                is_used |= weir_graph_marked(graph, item->flow.columns.items[c].var);
            if (rank == (item->flow.is_stream ? 0 : is_used ? 1 : 2))
                age = weir_vars_join(graph, age, weir_item_age(graph, item));
        }
    }
    weir_exprs parts = weir_term_vars(graph, age);
    WEIR_PUSH(graph->arena, parts, self->args[0]);
    const weir_expr *key = weir_native_sort_key(graph, parts);
    return weir_native_key_value(graph, extreme_of(self, key), key);
}

static const weir_expr *bind_statistic(const call *self)
{
    weir_graph *graph = self->graph;
    const weir_expr *x = self->args[0], *y = self->args[1] ? self->args[1] : x;
    if (!check_number(self, x, false) || !check_number(self, y, false))
        return NULL;
    bool real = x->type.kind == WEIR_TYPE_DOUBLE || y->type.kind == WEIR_TYPE_DOUBLE;
    x = cast(self, x, real ? WEIR_TYPE(DOUBLE) : decimal(x->type.scale));
    y = cast(self, y, real ? WEIR_TYPE(DOUBLE) : decimal(y->type.scale));
    if (!x || !y)
        return NULL;
    if (self->args[1]) {
        const weir_expr *either =
            WEIR_TERM(graph, "or", WEIR_TERM(graph, "is null", x), WEIR_TERM(graph, "is null", y));
        x = only_if(graph, WEIR_TERM(graph, "not", either), x);
        y = only_if(graph, WEIR_TERM(graph, "not", either), y);
    }
    weir_statistic statistic = {self->flags & POPULATION, self->flags & ROOT,
                                self->flags & CORRELATION, (unsigned)x->type.scale + y->type.scale};
    const weir_expr *sums[6] = {count_of(self, x)};
    sums[1] = saved_sum(self, x, NULL);
    sums[2] = saved_sum(self, y, NULL);
    sums[3] = saved_sum(self, x, y);
    if (statistic.correlation) {
        sums[4] = saved_sum(self, x, x);
        sums[5] = saved_sum(self, y, y);
    }
    return weir_native_statistic(graph, statistic, sums, self->ast->span);
}

static const weir_expr *percentile_of(const call *self, double fraction)
{
    const weir_expr *value = self->args[0];
    if (!check_number(self, value, true))
        return NULL;
    if (value->type.kind != WEIR_TYPE_INTERVAL)
        value = cast(self, value, WEIR_TYPE(DOUBLE));
    weir_fold model = {
        .kind = WEIR_FOLD_PERCENTILE, .distinct = self->ast->distinct, .fraction = fraction};
    return value ? weir_aggregation_add(self->graph, self->aggregation, model, value->type, value,
                                        NULL)
                 : NULL;
}

static const weir_expr *bind_median(const call *self)
{
    return percentile_of(self, 0.5);
}

static const weir_expr *bind_percentile(const call *self)
{
    const weir_expr *share = self->args[1];
    if (weir_type_is_number(share->type))
        share = cast(self, share, WEIR_TYPE(DOUBLE));
    if (share && share->kind == WEIR_EXPR_CONSTANT && share->type.kind == WEIR_TYPE_DOUBLE &&
        !share->value.null && share->value.real >= 0 && share->value.real <= 1)
        return percentile_of(self, share->value.real);
    weir_error *err = self->scope->binder->err;
    weir_fail_at(err, self->ast->args.items[1]->span, "%s needs a constant from 0 to 1 here",
                 self->ast->name);
    weir_error_hint(err, "the 99th percentile of x is PERCENTILE(x, 0.99)");
    return NULL;
}

static const aggregate aggregates[] = {
    {"count", bind_count, 1, 0},
    {"sum", bind_sum, 1, 0},
    {"avg", bind_mean, 1, 0},
    {"min", bind_extreme, 1, 0},
    {"max", bind_extreme, 1, GREATEST},
    {"first", bind_by_age, 1, 0},
    {"last", bind_by_age, 1, GREATEST},
    {"variance", bind_statistic, 1, 0},
    {"var_samp", bind_statistic, 1, 0},
    {"variance_pop", bind_statistic, 1, POPULATION},
    {"var_pop", bind_statistic, 1, POPULATION},
    {"stddev", bind_statistic, 1, ROOT},
    {"stddev_samp", bind_statistic, 1, ROOT},
    {"stddev_pop", bind_statistic, 1, ROOT | POPULATION},
    {"covar", bind_statistic, 2, 0},
    {"covar_samp", bind_statistic, 2, 0},
    {"covar_pop", bind_statistic, 2, POPULATION},
    {"corr", bind_statistic, 2, CORRELATION},
    {"median", bind_median, 1, 0},
    {"percentile", bind_percentile, 2, 0},
    {"percentile_cont", bind_percentile, 2, 0},
};

static const aggregate *find(const char *name)
{
    for (size_t i = 0; i < WEIR_LENGTH(aggregates); i++)
        if (strcasecmp(aggregates[i].name, name) == 0)
            return &aggregates[i];
    return NULL;
}

bool weir_is_aggregate(const char *name)
{
    return find(name) != NULL;
}

void weir_suggest_aggregate(const char *name, weir_error *err)
{
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < WEIR_LENGTH(aggregates); i++)
        weir_guess_offer(&guess, aggregates[i].name);
    weir_error_suggest(err, &guess);
}

const weir_expr *weir_bind_argument(weir_scope *scope, const weir_ast_expr *caller,
                                    const weir_ast_expr *ast)
{
    const char *clause = scope->clause;
    weir_lookups *lookups = scope->lookups;
    weir_named_vars aliases = scope->aliases;
    scope->clause = ast == caller->filter ? "FILTER" : "the argument of another";
    scope->allow_aggregates = false;
    scope->lookups = &scope->early_lookups;
    scope->aliases = (weir_named_vars){0};
    const weir_expr *expr =
        ast == caller->filter ? weir_bind_condition(scope, ast) : weir_bind_expr(scope, ast);
    scope->clause = clause;
    scope->allow_aggregates = true;
    scope->lookups = lookups;
    scope->aliases = aliases;
    if (expr && expr->type.kind == WEIR_TYPE_NULL)
        return weir_term_null(scope->graph, WEIR_TYPE(BIGINT));
    return expr;
}

const weir_expr *weir_bind_aggregate(weir_scope *scope, const weir_ast_expr *ast,
                                     weir_aggregation *aggregation)
{
    weir_graph *graph = scope->graph;
    weir_error *err = scope->binder->err;
    const aggregate *kind = find(ast->name);
    if (ast->args.count != kind->arg_count) {
        weir_fail_at(err, ast->span, "%s takes %s, not %zu", ast->name,
                     kind->arg_count == 1 ? "one argument" : "two arguments", ast->args.count);
        return NULL;
    }
    bool all_rows = kind->bind == bind_count && ast->args.items[0]->kind == WEIR_AST_STAR;
    if (ast->distinct && (all_rows || (kind->bind == bind_statistic && kind->arg_count == 2))) {
        weir_fail_at(err, ast->span, "DISTINCT in %s needs a single value", ast->name);
        weir_error_hint(err, "use SELECT DISTINCT in a subquery");
        return NULL;
    }

    call self = {scope, graph, aggregation, ast, {NULL}, kind->flags};
    for (size_t i = 0; !all_rows && i < kind->arg_count; i++) {
        self.args[i] = weir_bind_argument(scope, ast, ast->args.items[i]);
        if (!self.args[i])
            return NULL;
    }
    if (ast->filter) {
        const weir_expr *condition = weir_bind_argument(scope, ast, ast->filter);
        if (!condition)
            return NULL;
        self.args[0] =
            only_if(graph, condition, self.args[0] ? self.args[0] : weir_term_integer(graph, 1));
    }
    // cppcheck-suppress returnDanglingLifetime ; the result lies in the arena
    return kind->bind(&self);
}
