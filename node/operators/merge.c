/* Merges inputs by time. Within an instant they keep their order, and each keeps its own. This is a
 * union, the partitions of an input, and the senders on a link. */
#include <string.h>

#include "node/operators/operator.h"

/* Most instants have no more rows than this in any one input. */
enum { FEW_ROWS = 4 };

/* The rows that one input has at one instant, which stay together. */
typedef struct {
    weir_time time;
    uint32_t source;
    uint32_t bound; /* where in `bounds` to find their first row, and then their end */
} entry;

typedef struct {
    entry *entries;
    uint32_t *bounds;
    size_t count, bound_count;
} instants;

static void list_instants(instants *self, const weir_batch *batch, uint32_t source)
{
    const weir_time *times = batch->times;
    uint32_t *bounds = self->bounds + self->bound_count, rows = (uint32_t)batch->count;
    size_t count = 1;
    bounds[0] = 0;
    for (uint32_t row = 1; row < rows; row++) {
        bounds[count] = row;
        count += times[row] != times[row - 1];
    }
    bounds[count] = rows;
    entry *entries = self->entries + self->count;
    for (size_t i = 0; i < count; i++)
        entries[i] = (entry){times[bounds[i]], source, (uint32_t)(self->bound_count + i)};
    self->count += count;
    self->bound_count += count + 1;
}

/* Each comparison waits for the one before, so it works from both ends at once. */
static void merge_two(const entry *a, const entry *b, const entry *b_end, entry *out)
{
    const entry *a_end = b;
    entry *out_end = out + (b_end - a);
    for (ptrdiff_t steps; (steps = WEIR_MIN(a_end - a, b_end - b)) > 0;) {
        while (steps-- > 0) {
            bool b_is_first = b->time < a->time, a_is_last = b_end[-1].time < a_end[-1].time;
            *out++ = *(b_is_first ? b : a);
            *--out_end = (a_is_last ? a_end : b_end)[-1];
            a += !b_is_first;
            b += b_is_first;
            a_end -= a_is_last;
            b_end -= !a_is_last;
        }
    }
    memcpy(out, a < a_end ? a : b, (size_t)(out_end - out) * sizeof *out);
}

/* Merges neighbouring runs until one is left. Run r lies from starts[r] to starts[r + 1]. */
static void merge_runs(instants *self, weir_arena *scratch, const size_t *starts, size_t runs)
{
    entry *spare = WEIR_TAKE(scratch, entry, self->count);
    for (size_t width = 1; width < runs; width *= 2) {
        entry *entries = self->entries;
        for (size_t r = 0; r < runs; r += 2 * width)
            merge_two(entries + starts[r], entries + starts[WEIR_MIN(r + width, runs)],
                      entries + starts[WEIR_MIN(r + 2 * width, runs)], spare + starts[r]);
        self->entries = spare;
        spare = entries;
    }
}

/* It writes FEW_ROWS at a time, so that there is seldom a branch to guess. `out` must have that
 * many to spare. */
static void list_rows(instants self, weir_pick *out)
{
    for (size_t e = 0; e < self.count; e++) {
        entry next = self.entries[e];
        uint32_t first = self.bounds[next.bound], rows = self.bounds[next.bound + 1] - first;
        uint32_t done = 0;
        do {
#pragma GCC unroll 4
            for (uint32_t i = 0; i < FEW_ROWS; i++)
                out[done + i] = (weir_pick){next.source, first + done + i};
        } while ((done += FEW_ROWS) < rows);
        out += rows;
    }
}

static void merge(weir_step *step)
{
    weir_batch **sources = WEIR_TAKE(step->scratch, weir_batch *, step->input_count);
    size_t runs = 0, count = 0;
    for (size_t i = 0; i < step->input_count; i++) {
        count += step->inputs[i]->count;
        if (step->inputs[i]->count > 0)
            sources[runs++] = step->inputs[i];
    }
    if (runs < 2) {
        step->output = runs ? weir_batch_retain(sources[0]) : NULL;
        return;
    }

    size_t *starts = WEIR_NEW(step->scratch, size_t, runs + 1);
    instants all = {.entries = WEIR_TAKE(step->scratch, entry, count),
                    .bounds = WEIR_TAKE(step->scratch, uint32_t, count + runs)};
    for (uint32_t r = 0; r < runs; r++) {
        list_instants(&all, sources[r], r);
        starts[r + 1] = all.count;
    }
    merge_runs(&all, step->scratch, starts, runs);
    weir_pick *picks = WEIR_TAKE(step->scratch, weir_pick, count + FEW_ROWS);
    list_rows(all, picks);
    step->output = weir_batch_weave(sources, runs, picks, count);
}

const weir_operator weir_operator_merge = {.takes_pieces = true, .step = merge};
