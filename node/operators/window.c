/* A window of time. Rows enter and leave in the order they came, so one backlog and two places in
 * it are all the state. */
#include "node/operators/operator.h"
#include "node/state/backlog.h"

/* Goes through the backlog, and remembers the slice that it is in. */
typedef struct {
    size_t row;
    weir_slice slice;
} cursor;

typedef struct {
    weir_backlog backlog;
    size_t entered; /* how many of its live rows have entered */
} window;

static void start(const weir_site *site)
{
    window *self = site->state;
    weir_backlog_init(&self->backlog, site->pool, &site->schema);
    weir_backlog_track(&self->backlog, site->parts);
}

static void stop(const weir_site *site)
{
    weir_backlog_destroy(&((window *)site->state)->backlog);
}

static cursor cursor_at(size_t row)
{
    return (cursor){row, {.last = WEIR_TIME_MIN}};
}

WEIR_INLINE weir_slice slice_at(cursor *at, const weir_batch *rows, const weir_window *shape)
{
    if (at->row == rows->count)
        return (weir_slice){WEIR_TIME_MAX, WEIR_TIME_MAX, WEIR_TIME_MAX};
    if (rows->times[at->row] > at->slice.last)
        at->slice = weir_window_slice(shape, rows->times[at->row]);
    return at->slice;
}

/* Keeps one step's output near the size of a batch, when much is due at once. */
static void limit(const window *self, weir_step *step)
{
    const weir_node *node = step->site->node;
    const weir_batch *rows = self->backlog.rows;
    size_t leaving = self->backlog.first + 2 * step->site->batch_rows,
           entering = leaving + self->entered;
    if (!node->stays && leaving < rows->count)
        weir_step_limit(step, weir_window_slice(&node->window, rows->times[leaving]).leave);
    if (entering < rows->count)
        weir_step_limit(step, weir_window_slice(&node->window, rows->times[entering]).enter);
}

typedef struct {
    size_t count;
    uint32_t *rows;
    weir_time *times;
    int64_t *signs;
} moves;

static void add_move(moves *self, size_t row, weir_time time, int64_t sign)
{
    self->rows[self->count] = (uint32_t)row;
    self->times[self->count] = time;
    self->signs[self->count++] = sign;
}

static weir_batch *batch_of(const moves *self, weir_batch *rows, bool stays)
{
    weir_batch *batch = weir_batch_gather(rows, self->rows, self->count);
    if (!stays && !batch->weights)
        weir_batch_weights(batch);
    for (size_t i = 0; i < self->count; i++)
        batch->times[i] = self->times[i];
    for (size_t i = 0; !stays && i < self->count; i++)
        batch->weights[i] *= self->signs[i];
    return batch;
}

/* How many rows from `first` on have entered, or left, by `through`. */
static size_t count_due(const weir_batch *rows, size_t first, const weir_window *shape,
                        bool leaving, weir_time through)
{
    size_t low = first, high = rows->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        weir_slice slice = weir_window_slice(shape, rows->times[middle]);
        if ((leaving ? slice.leave : slice.enter) <= through)
            low = middle + 1;
        else
            high = middle;
    }
    return low - first;
}

static void loaded(const weir_site *site, weir_time done, weir_arena *scratch)
{
    (void)scratch;
    window *self = site->state;
    self->entered = count_due(self->backlog.rows, 0, &site->node->window, false,
                              WEIR_MIN(done, WEIR_TIME_MAX - 1));
}

/* Rows that only wait, and whose time has come already, need not be kept. */
static bool pass_at_once(const window *self, weir_step *step)
{
    const weir_window *shape = &step->site->node->window;
    weir_batch *rows = step->inputs[0];
    if (!step->site->node->stays || self->backlog.first < self->backlog.rows->count)
        return false;
    for (size_t row = 0; row < rows->count; row = weir_batch_after(rows, row, rows->times[row])) {
        weir_slice slice = weir_window_slice(shape, rows->times[row]);
        if (slice.enter != rows->times[row] || slice.enter >= slice.leave)
            return false;
    }
    step->output = rows->count > 0 ? weir_batch_retain(rows) : NULL;
    return true;
}

static void step_window(weir_step *step)
{
    window *self = step->site->state;
    const weir_node *node = step->site->node;
    const weir_window *shape = &node->window;
    if (pass_at_once(self, step))
        return;
    limit(self, step);
    weir_backlog_add(&self->backlog, step->inputs[0]);

    weir_batch *rows = self->backlog.rows;
    weir_time through = WEIR_MIN(step->through, WEIR_TIME_MAX - 1);
    cursor out = cursor_at(self->backlog.first), in = cursor_at(out.row + self->entered);
    size_t in_end = in.row + count_due(rows, in.row, shape, false, through);
    size_t out_end = out.row + (node->stays ? 0 : count_due(rows, out.row, shape, true, through));
    size_t most = in_end - in.row + out_end - out.row;
    moves made = {0, WEIR_TAKE(step->scratch, uint32_t, most),
                  WEIR_TAKE(step->scratch, weir_time, most),
                  WEIR_TAKE(step->scratch, int64_t, most)};
    while (in.row < in_end || out.row < out_end) {
        weir_slice entering = slice_at(&in, rows, shape), leaving = slice_at(&out, rows, shape);
        if (out.row < out_end && (in.row == in_end || leaving.leave <= entering.enter)) {
            if (leaving.enter < leaving.leave)
                add_move(&made, out.row, leaving.leave, -1);
            out.row++;
            in.row = WEIR_MAX(in.row, out.row);
            in_end = WEIR_MAX(in_end, in.row);
        } else {
            if (entering.enter < entering.leave)
                add_move(&made, in.row, entering.enter, 1);
            in.row++;
        }
    }
    self->backlog.first = node->stays ? in.row : out.row;
    self->entered = in.row - self->backlog.first;
    if (made.count > 0)
        step->output = batch_of(&made, rows, node->stays);
}

/* Those that are in the window; or where rows stay, those that are still put off. */
static void contents(weir_step *step)
{
    const window *self = step->site->state;
    const weir_node *node = step->site->node;
    weir_batch *rows = self->backlog.rows;
    size_t end = node->stays ? rows->count : self->backlog.first + self->entered, count = 0;
    uint32_t *held = WEIR_TAKE(step->scratch, uint32_t, end);
    for (cursor at = cursor_at(self->backlog.first); at.row < end; at.row++) {
        weir_slice slice = slice_at(&at, rows, &node->window);
        if (slice.enter < slice.leave)
            held[count++] = (uint32_t)at.row;
    }
    step->output = weir_batch_gather(rows, held, count);
}

const weir_operator weir_operator_window = {.state_size = sizeof(window),
                                            .step = step_window,
                                            .start = start,
                                            .contents = contents,
                                            .stop = stop,
                                            .loaded = loaded};
