/* Aggregates over a frame of rows. A tuple waits until it is far enough back to enter its key's
 * frame, and is kept there until it is too far back. */
#include "node/operators/folds/folder.h"
#include "node/state/map.h"
#include "node/state/queue.h"

typedef struct {
    weir_queue waiting, framed;
} partition;

typedef struct {
    weir_map partitions;
    weir_queues waiting, framed;
    weir_folder *folder;
} over;

static void start(const weir_site *site)
{
    over *self = site->state;
    bool unbounded = site->node->frame.from == WEIR_AST_UNBOUNDED;
    self->folder = weir_folder_new(site, sizeof(partition),
                                   unbounded ? WEIR_LEAVE_NEVER : WEIR_LEAVE_IN_ORDER);
    weir_map_init(&self->partitions, site->pool, weir_folder_payload_size(self->folder));
    self->waiting.pool = self->framed.pool = site->pool;
    weir_folder_track(self->folder, site, &self->partitions, (weir_payload_codec){0});
    weir_queues_track(&self->waiting, site->parts, &self->partitions, offsetof(partition, waiting));
    weir_queues_track(&self->framed, site->parts, &self->partitions, offsetof(partition, framed));
}

/* What enters and leaves the frames, in order. */
typedef struct {
    size_t count;
    void **groups;
    int64_t *weights;
    weir_text *args;
    uint32_t *after;
} events;

static void add_event(events *self, partition *own, int64_t weight, weir_text args, uint32_t slot)
{
    self->groups[self->count] = own;
    self->weights[self->count] = weight;
    self->args[self->count] = args;
    self->after[self->count++] = slot;
}

static void advance(over *self, const weir_node *node, partition *own, weir_text args, uint32_t row,
                    events *out)
{
    if (node->frame.to > 0) {
        weir_queue_push(&own->waiting, &self->waiting, 0, args);
        if (own->waiting.count <= node->frame.to) {
            add_event(out, own, 0, (weir_text){0}, row);
            return;
        }
        args = weir_queue_pop(&own->waiting, &self->waiting);
    }
    if (node->frame.from != WEIR_AST_UNBOUNDED) {
        if (own->framed.count > node->frame.from - node->frame.to)
            add_event(out, own, -1, weir_queue_pop(&own->framed, &self->framed), WEIR_NO_SLOT);
        weir_queue_push(&own->framed, &self->framed, 0, args);
    }
    add_event(out, own, 1, args, row);
}

static void step_over(weir_step *step)
{
    over *self = step->site->state;
    const weir_node *node = step->site->node;
    const weir_edge *edge = &node->edges.items[0];
    weir_batch *batch = step->inputs[0];
    weir_arena *scratch = step->scratch;
    size_t count = batch->count;
    if (count == 0)
        return;
    void **partitions = weir_map_put_all(&self->partitions, scratch, weir_step_sought(step, 0));
    const weir_text *args = weir_step_encode(step, 0, 0, edge->args.count);
    events made = {0, WEIR_TAKE(scratch, void *, 2 * count), WEIR_TAKE(scratch, int64_t, 2 * count),
                   WEIR_TAKE(scratch, weir_text, 2 * count),
                   WEIR_TAKE(scratch, uint32_t, 2 * count)};
    for (uint32_t i = 0; i < count; i++) {
        weir_queues_warm(partitions, offsetof(partition, framed), i, count);
        advance(self, node, partitions[i], args[i], i, &made);
    }

    weir_column *columns = WEIR_TAKE(scratch, weir_column, edge->args.count);
    for (size_t a = 0; a < edge->args.count; a++)
        columns[a] = weir_key_decode(scratch, batch->columns[edge->keys.count + a].storage, false,
                                     made.args, made.count);
    step->output = weir_step_extend(step, 0);
    weir_fold_rows rows = {made.count, made.groups, made.weights, columns,
                           NULL,       made.after,  step->output};
    weir_folder_apply(self->folder, &rows, scratch);
    weir_queues_sweep(&self->waiting);
    weir_queues_sweep(&self->framed);
}

const weir_operator weir_operator_over = {
    .state_size = sizeof(over), .takes_pieces = true, .step = step_over, .start = start};
