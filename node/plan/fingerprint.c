#include "node/plan/fingerprint.h"

#include <endian.h>
#include <string.h>

#include "core/key.h"
#include "core/text.h"
#include "node/expr/function.h"
#include "node/plan/natives.h"

typedef struct {
    weir_graph *graph;
    const weir_node *node;
    /* By the shape of an expression, since its parts may be shared: its print in that node. */
    WEIR_LIST(struct known {
        const weir_node *node;
        uint64_t print;
    })
    known;
} printer;

static uint64_t mix(uint64_t print, uint64_t word)
{
    uint64_t words[] = {htole64(print), htole64(word)};
    return weir_key_hash((weir_text){(const char *)words, sizeof words});
}

#define MIX(print, ...) \
    mix_all(print, (uint64_t[]){__VA_ARGS__}, WEIR_LENGTH(((uint64_t[]){__VA_ARGS__})))

static uint64_t mix_all(uint64_t print, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        print = mix(print, words[i]);
    return print;
}

/* As for every name, case does not count. */
static uint64_t of_name(const char *name)
{
    uint64_t print = 0;
    for (; name && *name; name++)
        print = mix(print, (uint8_t)(*name >= 'A' && *name <= 'Z' ? *name + 'a' - 'A' : *name));
    return print;
}

static uint64_t of_text(const char *text)
{
    return text ? weir_key_hash(weir_text_of(text)) : 0;
}

static uint64_t of_type(weir_type type)
{
    return MIX(type.kind, type.precision, type.scale, type.length);
}

static uint64_t of_value(weir_type type, weir_value value)
{
    weir_storage storage = weir_type_storage(type);
    if (value.null)
        return of_type(type);
    if (storage == WEIR_STORE_TEXT)
        return mix(of_type(type), weir_key_hash(value.text));
    if (storage == WEIR_STORE_WIDE)
        return MIX(of_type(type), (uint64_t)value.wide, (uint64_t)(value.wide >> 64));
    return mix(of_type(type), (uint64_t)value.integer);
}

static uint64_t of_window(const weir_window *window)
{
    return MIX((uint64_t)window->range_ns, (uint64_t)window->slide_ns, (uint64_t)window->delay_ns,
               of_text(window->zone ? weir_zone_name(window->zone) : NULL));
}

static uint64_t of_taken(const weir_edge *edge, weir_var var)
{
    size_t at = weir_vars_find(edge->takes, var);
    WEIR_ASSERT(at < edge->takes.count);
    return edge->prints[at];
}

static uint64_t of_expr(printer *self, const weir_expr *expr);

static uint64_t of_call(printer *self, const weir_expr *call)
{
    /* Aliases may be added to a function, so only its own name counts. */
    const char *names = call->function->names;
    uint64_t print =
        mix(of_type(call->type), weir_key_hash((weir_text){names, strcspn(names, ",")}));
    weir_native_traits native = weir_native_describe(call);
    print = MIX(print, native.variant, native.window ? of_window(native.window) : 0);
    for (size_t i = 0; i < call->args.count; i++)
        print = mix(print, of_expr(self, call->args.items[i]));
    return print;
}

static uint64_t of_expr(printer *self, const weir_expr *expr)
{
    if (expr->kind == WEIR_EXPR_VAR)
        return of_taken(self->node->edges.items, expr->var);
    if (expr->kind == WEIR_EXPR_CONSTANT)
        return mix(of_value(expr->type, expr->value), (uint64_t)expr->months);
    if (expr->kind == WEIR_EXPR_TIME)
        return of_name("_time");
    while (self->known.count <= expr->shape)
        WEIR_PUSH(self->graph->arena, self->known, (struct known){0});
    if (self->known.items[expr->shape].node != self->node) {
        uint64_t print = of_call(self, expr);
        self->known.items[expr->shape] = (struct known){self->node, print};
    }
    return self->known.items[expr->shape].print;
}

static uint64_t of_fold(const weir_node *node, const weir_fold *fold)
{
    uint64_t print = MIX(fold->kind, fold->distinct, weir_key_from_double(fold->fraction));
    for (size_t a = 0; a < fold->arg_count; a++)
        print = mix(print, of_taken(&node->edges.items[node->edges.count - 1], fold->args[a]));
    return print;
}

/* What the column's values are, whichever rows have them. */
static uint64_t of_column(printer *self, size_t c)
{
    const weir_node *node = self->node;
    weir_var var = node->columns.items[c];
    weir_field field = self->graph->fields.items[var];
    size_t first_fold = node->columns.count - node->folds.count;
    if (node->kind == WEIR_NODE_PROJECT)
        return of_expr(self, node->exprs.items[c]);
    if (c >= first_fold)
        return mix(of_fold(node, &node->folds.items[c - first_fold]), of_type(field.type));
    uint64_t print = 0;
    for (size_t e = 0; e < node->edges.count; e++) {
        const weir_edge *edge = &node->edges.items[e];
        if (weir_vars_find(edge->takes, var) < edge->takes.count)
            print =
                node->edges.count == 1 ? of_taken(edge, var) : MIX(print, e, of_taken(edge, var));
    }
    return print ? print : mix(of_name(field.name), of_type(field.type));
}

static uint64_t of_input(const weir_node *node)
{
    const weir_input *input = node->input.declared;
    uint64_t print = MIX(of_name(input->name), input->is_table, input->timing.mode,
                         of_text(node->input.subscription));
    if (input->timing.mode == WEIR_TIMED_BY_COLUMN)
        print = mix(print, of_name(input->schema.fields[input->timing.column].name));
    for (size_t k = 0; k < input->key_count; k++)
        print = mix(print, of_name(input->schema.fields[input->key[k]].name));
    return print;
}

static uint64_t of_function(const weir_stream_binding *binding)
{
    uint64_t print = of_name(weir_stream_plugin_name(binding->plugin));
    for (size_t i = 0; i < binding->constant_count; i++)
        print = mix(print, of_value(binding->constant_types[i], binding->constants[i]));
    return print;
}

static uint64_t of_top(const weir_node *node)
{
    uint64_t print = (uint64_t)node->top.limit;
    for (size_t c = 0; c < node->columns.count; c++)
        print = mix(print, node->top.descending[c]);
    return print;
}

/* Each kind has a word here, so that new kinds can come anywhere in their list. */
static uint64_t of_settings(const weir_node *node)
{
    switch (node->kind) {
    case WEIR_NODE_INPUT:
        return mix(of_text("input"), of_input(node));
    case WEIR_NODE_UNPACK:
        return mix(of_text("unpack"), of_input(node));
    case WEIR_NODE_TABLE:
        return mix(of_text("table"), of_input(node));
    case WEIR_NODE_FILTER:
        return of_text("filter");
    case WEIR_NODE_UNION:
        return of_text("union");
    case WEIR_NODE_WINDOW:
        return mix(of_text("window"), node->stays);
    case WEIR_NODE_ROWS:
        return mix(of_text("rows"), (uint64_t)node->rows);
    case WEIR_NODE_SLICES:
        return mix(of_text("slices"), node->partial);
    case WEIR_NODE_AGGREGATE:
        return mix(of_text("aggregate"), node->sticky);
    case WEIR_NODE_SESSION:
        return of_text("session");
    case WEIR_NODE_OVER:
        return MIX(of_text("over"), (uint64_t)node->frame.from, (uint64_t)node->frame.to);
    case WEIR_NODE_JOIN:
    case WEIR_NODE_PROBE:
        return MIX(of_text(node->kind == WEIR_NODE_JOIN ? "join" : "probe"), node->join.outer,
                   node->join.passing, node->join.null_safe);
    case WEIR_NODE_TOP:
        return mix(of_text("top"), of_top(node));
    case WEIR_NODE_DIFFERENCE:
        return MIX(of_text("difference"), node->difference.inserts, node->difference.deletes) ^
               node->difference.copy;
    case WEIR_NODE_SNAPSHOT:
        return of_text("snapshot");
    case WEIR_NODE_TICKS:
        return mix(of_text("ticks"), node->first_only);
    case WEIR_NODE_SUPPRESS:
        return mix(of_text("suppress"), node->renewed);
    case WEIR_NODE_PAIR:
        return of_text("pair");
    case WEIR_NODE_FUNCTION:
        return mix(of_text("function"), of_function(node->binding));
    case WEIR_NODE_EXCHANGE:
        return MIX(of_text("exchange"), node->exchange.dispatch, of_text(node->exchange.choice),
                   node->spread.parallel, node->spread.as_read);
    case WEIR_NODE_PROJECT:
    case WEIR_NODE_SORT:
    case WEIR_NODE_OUTPUT:
        return 0;
    }
    WEIR_UNREACHABLE();
}

/* Which rows a node gives depends on its keys, and on its other arguments unless it only folds or
 * unpacks them. For a filter those are the columns that it looks at. */
static uint64_t of_deciding_columns(const weir_node *node, const weir_edge *edge)
{
    if (node->kind == WEIR_NODE_EXCHANGE) {
        uint64_t print = 0;
        bool forward = node->exchange.dispatch == WEIR_DISPATCH_FORWARD;
        for (size_t k = 0; !forward && k < node->spread.hashed.count; k++)
            print = mix(print, of_taken(edge, node->spread.hashed.items[k]));
        return print;
    }
    size_t args = node->folds.count > 0 || node->kind == WEIR_NODE_UNPACK ? 0 : edge->args.count;
    return mix_all(0, edge->prints, edge->keys.count + args);
}

static void print_node(printer *self, weir_node *node)
{
    weir_arena *arena = self->graph->arena;
    weir_prints own = {
        .shape = MIX(of_settings(node), of_window(&node->window), node->cuts, node->extends)};
    self->node = node;
    for (size_t e = 0; e < node->edges.count; e++) {
        weir_edge *edge = &node->edges.items[e];
        uint64_t *prints = WEIR_NEW(arena, uint64_t, edge->takes.count);
        for (size_t i = 0; i < edge->takes.count; i++)
            prints[i] = edge->from->prints.columns[edge->positions[i]];
        edge->prints = prints;
        const weir_prints *from = &weir_node_base(edge->from)->prints;
        own.shape = MIX(own.shape, from->shape, of_deciding_columns(node, edge));
        own.exact = mix(own.exact, from->exact);
        own.state = mix_all(own.state, prints, edge->takes.count);
    }
    for (size_t i = 0; node->kind == WEIR_NODE_FILTER && i < node->exprs.count; i++)
        own.conditions = mix(own.conditions, of_expr(self, node->exprs.items[i]));
    uint64_t *columns = WEIR_NEW(arena, uint64_t, node->columns.count);
    for (size_t c = 0; node->kind != WEIR_NODE_OUTPUT && c < node->columns.count; c++)
        columns[c] = of_column(self, c);
    own.columns = columns;
    own.exact = MIX(own.exact, own.shape, own.conditions);
    own.state = mix_all(mix(own.state, own.shape), columns, node->columns.count);
    node->prints = own;
}

void weir_fingerprint(weir_graph *graph, weir_nodes nodes)
{
    printer self = {.graph = graph};
    for (size_t n = 0; n < nodes.count; n++)
        print_node(&self, nodes.items[n]);
}

const weir_node *weir_node_base(const weir_node *node)
{
    while (weir_node_is_transparent(node))
        node = weir_node_source(node);
    return node;
}
