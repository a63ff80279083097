#include "node/operators/folds/folder.h"

#include "node/operators/folds/kernels.h"
#include "node/state/ranks.h"

struct weir_folder {
    size_t payload_size, count;
    weir_payload_codec header;
    weir_fold_lane lanes[];
};

static bool keeps_order(const weir_node *node)
{
    return node->kind == WEIR_NODE_FILTER || node->kind == WEIR_NODE_PROJECT;
}

/* Whether the edge's column at that place is `var`, of the first node behind it that is no filter
 * or projection. */
static bool stems_from(const weir_edge *edge, size_t place, weir_var var)
{
    const weir_node *from = edge->from;
    weir_var own = from->columns.items[edge->positions[place]];
    if (!keeps_order(from))
        return own == var;
    if (from->kind == WEIR_NODE_PROJECT) {
        const weir_expr *value = from->exprs.items[edge->positions[place]];
        if (value->kind != WEIR_EXPR_VAR)
            return false;
        own = value->var;
    }
    edge = &from->edges.items[0];
    return stems_from(edge, weir_vars_find(edge->takes, own), var);
}

static bool has_key(const weir_edge *edge, weir_var var)
{
    for (size_t k = 0; k < edge->keys.count; k++)
        if (stems_from(edge, k, var))
            return true;
    return false;
}

weir_leaving weir_leaving_of(const weir_edge *edge)
{
    const weir_node *from = edge->from;
    if (!from->retracts)
        return WEIR_LEAVE_NEVER;
    while (keeps_order(from))
        from = weir_node_source(from);
    bool is_queue =
        from->kind == WEIR_NODE_ROWS || (from->kind == WEIR_NODE_WINDOW && !from->stays);
    /* Each partition is a queue, so a group is one if it lies within a partition. */
    for (size_t k = 0; is_queue && k < from->edges.items[0].keys.count; k++)
        is_queue = has_key(edge, from->edges.items[0].keys.items[k]);
    return is_queue ? WEIR_LEAVE_IN_ORDER : WEIR_LEAVE_ANY_ORDER;
}

/* Makes room in the payload, and returns where. */
static size_t reserve(weir_folder *self, size_t size, size_t alignment)
{
    size_t offset = (self->payload_size + alignment - 1) / alignment * alignment;
    self->payload_size = offset + size;
    return offset;
}

/* Packed states go last, so that they leave no gaps: each line of the cache is a wait for memory.
 */
static void lay_out(weir_folder *self, bool packed)
{
    for (weir_fold_lane *lane = self->lanes; lane < self->lanes + self->count; lane++) {
        if ((lane->kernel->state_alignment == 1) == packed)
            lane->offset = reserve(self, lane->kernel->state_size, lane->kernel->state_alignment);
        if (lane->fold->distinct && !packed)
            lane->seen.offset =
                reserve(self, weir_distinct_state_size(&lane->seen), _Alignof(void *));
    }
}

weir_folder *weir_folder_new(const weir_site *site, size_t header_size, weir_leaving leaving)
{
    weir_folds folds = site->node->folds;
    weir_folder *self =
        weir_pool_alloc(site->pool, sizeof *self + folds.count * sizeof(weir_fold_lane));
    self->payload_size = header_size;
    self->count = folds.count;
    for (size_t i = 0; i < folds.count; i++) {
        weir_fold_lane *lane = &self->lanes[i];
        lane->fold = &folds.items[i];
        lane->kernel = weir_fold_kernel_for(lane->fold, site->graph, leaving);
        lane->pool = site->pool;
        lane->storage = weir_type_storage(weir_graph_type(site->graph, lane->fold->result));
        if (weir_fold_is_ranked(lane))
            weir_map_init(&lane->values, site->pool, sizeof(weir_rank));
        if (lane->fold->distinct)
            weir_distinct_init(&lane->seen, site->pool,
                               leaving == WEIR_LEAVE_NEVER &&
                                   site->node->kind == WEIR_NODE_AGGREGATE);
    }
    lay_out(self, false);
    lay_out(self, true);
    return self;
}

size_t weir_folder_payload_size(const weir_folder *self)
{
    return self->payload_size;
}

static weir_time save_group(void *context, void *payload, weir_saving *saving)
{
    weir_folder *self = context;
    weir_time time =
        self->header.save ? self->header.save(self->header.context, payload, saving) : 0;
    for (weir_fold_lane *lane = self->lanes; lane < self->lanes + self->count; lane++)
        if (lane->kernel->codec)
            lane->kernel->codec->save(lane, (char *)payload + lane->offset, saving);
    return time;
}

static void load_group(void *context, void *payload, weir_time time, weir_wire *value)
{
    weir_folder *self = context;
    if (self->header.load)
        self->header.load(self->header.context, payload, time, value);
    for (weir_fold_lane *lane = self->lanes; lane < self->lanes + self->count; lane++)
        if (lane->kernel->codec)
            lane->kernel->codec->load(lane, (char *)payload + lane->offset, value);
}

void weir_folder_track(weir_folder *self, const weir_site *site, weir_map *groups,
                       weir_payload_codec header)
{
    self->header = header;
    weir_map_track(groups, site->parts,
                   (weir_payload_codec){self, save_group, load_group, header.ordered});
    for (weir_fold_lane *lane = self->lanes; lane < self->lanes + self->count; lane++) {
        if (weir_fold_is_ranked(lane))
            weir_map_track_rows(&lane->values, site->parts,
                                (weir_rows_home){groups, lane->offset, .ranked = true});
        else if (lane->kernel->codec->track && site->parts)
            lane->kernel->codec->track(lane, site->parts, groups);
        if (lane->fold->distinct)
            weir_distinct_track(&lane->seen, site->parts, groups);
    }
}

static weir_time save_counted(void *context, void *payload, weir_saving *saving)
{
    (void)context;
    const weir_fold_group *group = payload;
    weir_save_number(&saving->value, group->kept);
    return group->rows;
}

static void load_counted(void *context, void *payload, weir_time rows, weir_wire *value)
{
    (void)context;
    *(weir_fold_group *)payload = (weir_fold_group){.rows = rows, .kept = weir_load_number(value)};
}

const weir_payload_codec weir_fold_group_codec = {.save = save_counted, .load = load_counted};

/* The weights with which a fold sees the rows: none for a NULL, and under DISTINCT only for a
 * value's first copy to come and its last to go. */
static const int64_t *weights_for(weir_fold_lane *lane, const weir_fold_rows *rows,
                                  weir_arena *scratch)
{
    const weir_fold *fold = lane->fold;
    bool skips = false;
    for (size_t a = 0; fold->kind != WEIR_FOLD_LATEST && a < fold->arg_count; a++)
        skips |= rows->args[a].nulls != NULL;
    if (!skips && !fold->distinct)
        return rows->weights;

    int64_t *weights = WEIR_TAKE(scratch, int64_t, rows->count);
    for (size_t i = 0; i < rows->count; i++)
        weights[i] = rows->weights ? rows->weights[i] : 1;
    for (size_t a = 0; a < fold->arg_count; a++)
        for (size_t i = 0; rows->args[a].nulls && i < rows->count; i++)
            weights[i] *= !rows->args[a].nulls[i];
    if (fold->distinct)
        weir_distinct_sift(&lane->seen, rows->args[0], rows->groups, weights, rows->count, scratch);
    return weights;
}

void weir_folder_apply(weir_folder *self, const weir_fold_rows *rows, weir_arena *scratch)
{
    const weir_column *args = rows->args;
    for (size_t i = 0; i < self->count; i++) {
        weir_fold_lane *lane = &self->lanes[i];
        weir_fold_run run = {.lane = lane,
                             .rows = *rows,
                             .scratch = scratch,
                             .flip = lane->fold->kind == WEIR_FOLD_MIN ? UINT64_MAX : 0};
        if (args) {
            run.rows.args = args;
            run.rows.weights = weights_for(lane, &run.rows, scratch);
            args += lane->fold->arg_count;
        }
        if (args && weir_fold_is_ranked(lane)) {
            bool descending = lane->fold->kind == WEIR_FOLD_MAX;
            weir_text *keys = weir_key_encode(scratch, run.rows.args, &descending, 1, rows->count);
            run.keys = weir_keys_hash(scratch, keys, rows->count);
        }
        if (rows->results) {
            run.column = rows->results->column_count - self->count + i;
            rows->results->columns[run.column] = /* with a spare row: see kernels.c */
                weir_column_new(rows->results->arena, lane->storage, rows->results->count + 1);
        }
        lane->kernel->run(&run);
        weir_map_sweep(&lane->values);
    }
}

void weir_folder_add(weir_folder *self, const weir_step *step, size_t from, size_t count,
                     void *const *groups)
{
    const weir_batch *batch = step->inputs[0];
    const weir_edge *edge = &step->site->node->edges.items[0];
    weir_column *args = WEIR_TAKE(step->scratch, weir_column, edge->args.count);
    for (size_t a = 0; a < edge->args.count; a++)
        args[a] = weir_column_slice(batch->columns[edge->keys.count + a], from);
    weir_fold_rows rows = {.count = count,
                           .groups = groups,
                           .weights = batch->weights ? batch->weights + from : NULL,
                           .args = args};
    weir_folder_apply(self, &rows, step->scratch);
}

void weir_folder_give(weir_folder *self, weir_step *step, const weir_map *map, void *const *groups,
                      size_t count)
{
    if (count == 0)
        return;
    weir_schema schema = step->site->schema;
    weir_batch *results = step->output = weir_batch_shell(schema.count, count);
    weir_text *keys = WEIR_TAKE(step->scratch, weir_text, count);
    for (size_t i = 0; i < count; i++)
        keys[i] = weir_map_key(map, groups[i]);
    for (size_t c = 0; c < schema.count - self->count; c++)
        results->columns[c] = weir_key_decode(
            results->arena, weir_type_storage(schema.fields[c].type), false, keys, count);
    weir_fold_rows rows = {.count = count, .groups = groups, .results = results};
    weir_folder_apply(self, &rows, step->scratch);
}

void weir_folder_clear(weir_folder *self, void *const *groups, size_t count)
{
    for (size_t i = 0; i < self->count; i++) {
        weir_fold_lane *lane = &self->lanes[i];
        for (size_t g = 0; lane->kernel->clear && g < count; g++)
            lane->kernel->clear(lane, (char *)groups[g] + lane->offset);
        weir_map_sweep(&lane->values);
        if (lane->fold->distinct)
            weir_distinct_clear(&lane->seen, groups, count);
    }
}

void weir_folder_drop_empty(weir_folder *self, weir_map *map, void **groups, size_t count)
{
    size_t dropped = 0;
    for (size_t i = 0; i < count; i++) {
        weir_fold_group *group = groups[i];
        if (group->rows == 0 && !group->kept && !weir_map_is_removed(group)) {
            weir_map_remove(map, group);
            groups[dropped++] = group;
        }
    }
    weir_folder_clear(self, groups, dropped);
    weir_map_sweep(map);
}
