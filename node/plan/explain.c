/* `weir explain`: the staged plan in words, or as a graph. */
#include <inttypes.h>

#include "core/text.h"
#include "core/time.h"
#include "node/plan/staged.h"
#include "node/plan/terms.h"

typedef struct {
    const weir_staged *plan;
    weir_arena *arena;
    size_t *labels; /* by node: the number that it is shown under */
    FILE *out;
} explainer;

enum { MOST_LISTED = 16, LONGEST_SHOWN = 200 };

#define TEXT(...) weir_arena_format(self->arena, __VA_ARGS__)

static const char *names_of(const explainer *self, weir_vars vars)
{
    const char *list = "";
    for (size_t i = 0; i < vars.count && i <= MOST_LISTED; i++)
        list = TEXT("%s%s%s", list, i ? ", " : "",
                    i < MOST_LISTED ? self->plan->graph->fields.items[vars.items[i]].name : "...");
    return list;
}

static const char *by_keys(const explainer *self, const weir_node *node)
{
    weir_vars keys = node->edges.items[0].keys;
    return keys.count ? TEXT(" by %s", names_of(self, keys)) : "";
}

static const char *spell(const explainer *self, const weir_expr *expr)
{
    return weir_term_size(expr, LONGEST_SHOWN) > LONGEST_SHOWN
               ? "..."
               : weir_expr_describe(self->arena, expr, self->plan->graph->fields.items);
}

/* The conditions of a filter, or the columns that a projection computes. */
static const char *expressions(const explainer *self, const weir_node *node)
{
    bool filters = node->kind == WEIR_NODE_FILTER;
    const char *list = "";
    for (size_t i = 0, shown = 0; i < node->exprs.count && shown <= MOST_LISTED; i++) {
        if (!filters && node->exprs.items[i]->kind == WEIR_EXPR_VAR)
            continue;
        const char *separator = filters ? " AND " : ", ";
        list = TEXT("%s%s%s", list, shown ? separator : "",
                    shown < MOST_LISTED ? spell(self, node->exprs.items[i]) : "...");
        shown++;
    }
    return list;
}

static const char *folds_of(const explainer *self, const weir_node *node)
{
    weir_vars results = {node->columns.items + node->columns.count - node->folds.count,
                         node->folds.count, 0};
    return TEXT("%s%s", node->folds.count ? names_of(self, results) : "distinct rows",
                by_keys(self, node));
}

static const char *duration(const explainer *self, int64_t duration_ns)
{
    return TEXT("%s", weir_duration_name(duration_ns).text);
}

static const char *window_of(const explainer *self, const weir_window *window)
{
    if (!window->slide_ns && !window->range_ns)
        return TEXT("for %s", duration(self, window->delay_ns));
    if (!window->slide_ns)
        return window->range_ns == 1 ? "[NOW]"
                                     : TEXT("[RANGE %s]", duration(self, window->range_ns));
    return TEXT("[RANGE %s SLIDE %s%s%s]", duration(self, window->range_ns),
                duration(self, window->slide_ns), window->zone ? " in " : "",
                window->zone ? weir_zone_name(window->zone) : "");
}

static const char *join_of(const explainer *self, const weir_node *node)
{
    const char *kind = node->join.outer ? "left join" : "join";
    const weir_edge *edges = node->edges.items;
    if (edges[0].keys.count == 0)
        return TEXT("%s all rows", kind);
    return TEXT("%s on (%s) = (%s)", kind, names_of(self, edges[0].keys),
                names_of(self, edges[1].keys));
}

static const char *link_of(const explainer *self, const weir_node *node)
{
    const weir_link *link = &self->plan->topology.links[node->exchange.link];
    const char *how = link->choice                              ? link->choice
                      : link->dispatch == WEIR_DISPATCH_FORWARD ? "forward"
                      : link->dispatch == WEIR_DISPATCH_HASH
                          ? TEXT("hash(%s)", names_of(self, node->edges.items[0].keys))
                      : node->spread.parallel ? "broadcast"
                                              : "gather";
    return TEXT("%s from %s: %s of (%s)", link->name,
                self->plan->topology.stages[link->from_stage].name, how,
                names_of(self, node->columns));
}

static const char *describe(const explainer *self, const weir_node *node)
{
    switch (node->kind) {
    case WEIR_NODE_INPUT:
        return TEXT("read %s (%s)", node->query, names_of(self, node->columns));
    case WEIR_NODE_UNPACK:
        return TEXT("take the changes of subscription %s", node->input.subscription);
    case WEIR_NODE_TABLE:
        return TEXT("table %s", node->query);
    case WEIR_NODE_FILTER:
        return TEXT("filter %s", expressions(self, node));
    case WEIR_NODE_PROJECT:
        return TEXT("compute %s", expressions(self, node));
    case WEIR_NODE_UNION:
        return "union";
    case WEIR_NODE_WINDOW:
        return TEXT("%s %s", node->stays ? "wait" : "window", window_of(self, &node->window));
    case WEIR_NODE_ROWS:
        return TEXT("window [ROWS %" PRId64 "]%s", node->rows, by_keys(self, node));
    case WEIR_NODE_SLICES:
        return TEXT("%saggregate slices of %s: %s", node->partial ? "partly " : "",
                    window_of(self, &node->window), folds_of(self, node));
    case WEIR_NODE_AGGREGATE:
        return TEXT("aggregate %s", folds_of(self, node));
    case WEIR_NODE_SESSION:
        return TEXT("aggregate sessions of %s: %s", duration(self, node->window.range_ns),
                    folds_of(self, node));
    case WEIR_NODE_OVER:
        return TEXT("over rows: %s", folds_of(self, node));
    case WEIR_NODE_JOIN:
        return join_of(self, node);
    case WEIR_NODE_PROBE:
        return TEXT("look up %s", folds_of(self, node));
    case WEIR_NODE_TOP:
        return TEXT("top %" PRId64 " of (%s)%s", node->top.limit, names_of(self, node->columns),
                    by_keys(self, node));
    case WEIR_NODE_DIFFERENCE:
        return !node->difference.deletes  ? "istream"
               : node->difference.inserts ? "changes"
                                          : "dstream";
    case WEIR_NODE_SNAPSHOT:
        return node->window.slide_ns
                   ? TEXT("rstream every %s", duration(self, node->window.slide_ns))
                   : "rstream at each arrival";
    case WEIR_NODE_TICKS:
        return node->first_only ? "note the first arrival" : "note each arrival";
    case WEIR_NODE_SUPPRESS:
    case WEIR_NODE_PAIR:
        return TEXT("%s within %s%s",
                    node->kind == WEIR_NODE_PAIR ? "pair"
                    : node->renewed              ? "onset"
                                                 : "deduplicate",
                    duration(self, node->window.range_ns), by_keys(self, node));
    case WEIR_NODE_FUNCTION:
        return TEXT("stream function%s", by_keys(self, node));
    case WEIR_NODE_SORT:
        return TEXT("sort each instant%s", by_keys(self, node));
    case WEIR_NODE_EXCHANGE:
        return link_of(self, node);
    case WEIR_NODE_OUTPUT:
        return TEXT("write %s (%s)", node->query, names_of(self, node->columns));
    }
    WEIR_UNREACHABLE();
}

static const char *title_of(const explainer *self, const weir_stage *stage)
{
    return TEXT("%s: %zu %s", stage->name, stage->instance_count,
                weir_plural((int64_t)stage->instance_count, "instance", "instances"));
}

static void write_line(const explainer *self, const weir_node *node)
{
    size_t label = self->labels[node->number];
    fprintf(self->out, "%5zu  %s", label, describe(self, node));
    bool obvious =
        node->edges.count == 1 && self->labels[weir_node_source(node)->number] == label - 1;
    for (size_t e = 0; !obvious && e < node->edges.count; e++)
        fprintf(self->out, "%s%zu", e ? ", " : "  <- ",
                self->labels[node->edges.items[e].from->number]);
    fputc('\n', self->out);
    weir_state_kept state = weir_node_state(node);
    if (state.what)
        fprintf(self->out, "         state: %s%s\n", state.what,
                state.remedy ? ", without limit" : "");
}

/* Names are users' text, and must stay text inside the quotes. */
static void write_label(const explainer *self, const char *text)
{
    fputs("label=\"", self->out);
    for (; *text; text++) {
        if (*text == '&')
            fputs("&amp;", self->out);
        else if (*text == '"' || *text == '\\')
            fprintf(self->out, "\\%c", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, self->out);
    }
    fputc('"', self->out);
}

static void write_box(const explainer *self, const weir_node *node)
{
    fprintf(self->out, "    n%zu [", self->labels[node->number]);
    write_label(self, describe(self, node));
    fputs(weir_node_state(node).what ? ", style=filled];\n" : "];\n", self->out);
}

static void write_arrows(const explainer *self)
{
    for (size_t n = 0; n < self->plan->nodes.count; n++) {
        const weir_node *node = self->plan->nodes.items[n];
        for (size_t e = 0; e < node->edges.count; e++)
            fprintf(self->out, "  n%zu -> n%zu%s;\n",
                    self->labels[node->edges.items[e].from->number], self->labels[node->number],
                    node->kind == WEIR_NODE_EXCHANGE ? " [style=bold]" : "");
    }
}

void weir_plan_explain(const weir_plan *self, bool dot, FILE *out)
{
    const weir_staged *plan = weir_plan_staged(self);
    explainer writer = {plan, weir_arena_new(), NULL, out};
    writer.labels = WEIR_NEW(writer.arena, size_t, plan->graph->nodes.count);
    if (dot)
        fputs("digraph weir {\n  node [shape=box];\n", out);
    for (size_t stage = 0, label = 0; stage < plan->topology.stage_count; stage++) {
        const char *title = title_of(&writer, &plan->topology.stages[stage]);
        if (dot)
            fprintf(out, "  subgraph cluster_%zu {\n    label=\"%s\";\n", stage + 1, title);
        else
            fprintf(out, "%s%s\n", stage ? "\n" : "", title);
        for (size_t n = 0; n < plan->nodes.count; n++) {
            const weir_node *node = plan->nodes.items[n];
            if (node->stage != stage)
                continue;
            writer.labels[node->number] = ++label;
            (dot ? write_box : write_line)(&writer, node);
        }
        if (dot)
            fputs("  }\n", out);
    }
    if (dot) {
        write_arrows(&writer);
        fputs("}\n", out);
    }
    weir_arena_destroy(&writer.arena);
}
