/* What each operator keeps, in words: for `weir explain`, for the warnings of `weir check`, and for
 * the error when a group passes its budget. */
#include "node/plan/staged.h"

#define ADD_A_WINDOW "give the stream a window, such as [RANGE 1 HOUR]"

static const weir_node *folded_by(const weir_node *node)
{
    return node->edges.items[node->edges.count - 1].from;
}

static bool keeps_values(const weir_node *node)
{
    for (size_t i = 0; i < node->folds.count; i++) {
        const weir_fold *fold = &node->folds.items[i];
        bool extreme = fold->kind == WEIR_FOLD_MIN || fold->kind == WEIR_FOLD_MAX;
        if (fold->distinct || fold->kind == WEIR_FOLD_PERCENTILE ||
            (extreme && folded_by(node)->retracts))
            return true;
    }
    return false;
}

static weir_state_kept kept(const char *what, bool grows, const char *remedy)
{
    return (weir_state_kept){what, grows ? remedy : NULL};
}

static weir_state_kept kept_by_join(const weir_node *node)
{
    bool grows = node->edges.items[1].from->endless ||
                 (!node->join.passing && weir_node_source(node)->endless);
    return kept(node->join.passing ? "the rows of one side of a join"
                                   : "the rows of both sides of a join",
                grows, "give each stream a window, or join them WITHIN a time");
}

weir_state_kept weir_node_state(const weir_node *node)
{
    if (node->edges.count == 0)
        return (weir_state_kept){0};
    bool keyed = node->edges.items[0].keys.count > 0, endless = weir_node_source(node)->endless;
    switch (node->kind) {
    case WEIR_NODE_TABLE:
        return kept("the rows of a table", false, NULL);
    case WEIR_NODE_WINDOW:
        return kept(node->stays ? "rows until they are due" : "the rows of a window", false, NULL);
    case WEIR_NODE_ROWS:
        return kept(
            keyed ? "the last rows of every key" : "the last rows", keyed && !node->window.range_ns,
            "if keys come and go, let old ones expire: [PARTITION BY k ROWS 10 RANGE 1 DAY]");
    case WEIR_NODE_SLICES:
        return kept("a partial result for each group of the open slice", false, NULL);
    case WEIR_NODE_AGGREGATE:
    case WEIR_NODE_PROBE:
        endless = folded_by(node)->endless;
        if (keeps_values(node))
            return kept("values for each group", endless, ADD_A_WINDOW);
        return kept(keyed ? "a result for every group" : "one result", endless && keyed,
                    ADD_A_WINDOW);
    case WEIR_NODE_SESSION:
        return kept("a result for each open session", false, NULL);
    case WEIR_NODE_OVER:
        return kept("a frame of rows for every key",
                    keyed || (node->frame.from == WEIR_AST_UNBOUNDED && keeps_values(node)),
                    "if keys come and go, use a frame of time: RANGE INTERVAL '1 day' PRECEDING");
    case WEIR_NODE_JOIN:
        return kept_by_join(node);
    case WEIR_NODE_TOP:
        if (!weir_top_keeps_only_leaders(node))
            return kept("every row that could reach the top", endless, ADD_A_WINDOW);
        return kept("the top rows of every key", endless && keyed, ADD_A_WINDOW);
    case WEIR_NODE_SNAPSHOT:
        return kept("the whole relation", endless, ADD_A_WINDOW);
    case WEIR_NODE_SUPPRESS:
        return kept("the keys that it has seen lately", false, NULL);
    case WEIR_NODE_PAIR:
        return kept("the tuples that wait for a partner", false, NULL);
    case WEIR_NODE_FUNCTION:
        return kept("the state of a stream function", false, NULL);
    default:
        return (weir_state_kept){0};
    }
}
