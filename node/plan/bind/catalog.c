/* The registered names, and what the binder collects besides operators. */
#include <string.h>
#include <strings.h>

#include "node/plan/bind/binder.h"

/* In the units of weir_graph.size: about 40,000 operators, or fewer that have many columns. */
enum { LARGEST_PLAN = 4000000 };

const weir_entry *weir_catalog_find(const weir_binder *self, const char *name)
{
    for (size_t i = 0; i < self->catalog.count; i++)
        if (strcasecmp(self->catalog.items[i].name, name) == 0)
            return &self->catalog.items[i];
    return NULL;
}

static bool is_registered_anywhere(const weir_ast *ast, const char *name)
{
    for (size_t i = 0; i < ast->statements.count; i++)
        if (ast->statements.items[i].kind <= WEIR_AST_REGISTER_QUERY &&
            strcasecmp(ast->statements.items[i].name.text, name) == 0)
            return true;
    return false;
}

const weir_entry *weir_catalog_source(weir_binder *self, weir_ast_name name)
{
    const weir_entry *entry = weir_catalog_find(self, name.text);
    if (entry && !entry->plugin)
        return entry;
    if (entry) {
        weir_fail_at(self->err, name.span, "\"%s\" is a stream function, not a stream", name.text);
        weir_error_hint(self->err, "call it on a stream: %s(stream)", name.text);
    } else if (is_registered_anywhere(self->ast, name.text)) {
        weir_fail_at(self->err, name.span, "\"%s\" is not registered yet at this point", name.text);
        weir_error_hint(self->err, "a query can read only what stands above it");
    } else {
        weir_fail_at(self->err, name.span, "there is no stream, table or query \"%s\"", name.text);
        weir_guess guess = {.typed = name.text};
        for (size_t i = 0; i < self->catalog.count; i++)
            weir_guess_offer(&guess, self->catalog.items[i].name);
        /* `weir infer` names a stream after its file, which is often more than people type. */
        for (size_t i = 0; !guess.best && strlen(name.text) > 2 && i < self->catalog.count; i++)
            if (strcasestr(self->catalog.items[i].name, name.text))
                guess.best = self->catalog.items[i].name;
        if (!weir_error_suggest(self->err, &guess))
            weir_error_hint(self->err, "declare it above: REGISTER STREAM %s (...);", name.text);
    }
    return NULL;
}

weir_error *weir_binder_notice(weir_binder *self, weir_notice_kind kind)
{
    /* Nobody reads further, and each has to find its line. */
    enum { MOST_NOTICES = 100 };
    if (self->notices.count == MOST_NOTICES)
        return NULL;
    WEIR_PUSH(self->graph->arena, self->notices, (weir_notice){.kind = kind});
    return &self->notices.items[self->notices.count - 1].text;
}

void weir_binder_trace(weir_binder *self, weir_trace_point point, const weir_flow *flow)
{
    weir_graph *graph = self->graph;
    weir_vars columns = weir_flow_vars(graph, flow);
    point.id = self->traces.count;
    point.is_relation = !flow->is_stream;
    point.schema = weir_graph_schema(graph, graph->arena, columns);
    WEIR_PUSH(graph->arena, self->traces, (weir_trace){point, flow->node, columns});
}

bool weir_binder_has_room(weir_binder *self, weir_span span)
{
    if (self->graph->size <= LARGEST_PLAN)
        return true;
    weir_fail_at(self->err, span, "the queries up to here are too large to plan as one group");
    return weir_error_hint(self->err,
                           "split the file into several groups, or select fewer columns");
}
