/* Merges inputs by time. Within an instant they keep their order, and each keeps its own. This is a
 * union, the partitions of an input, and the senders on a link. */
#include "node/operators/operator.h"

/* The rows that one input has at one instant, which stay together. */
typedef struct {
    weir_time time;
    weir_pick first;
} entry;

static void merge_two(const entry *a, const entry *b, const entry *end, entry *out)
{
    const entry *middle = b;
    while (a < middle && b < end) {
        bool second = b->time < a->time;
        *out++ = *(second ? b : a);
        a += !second;
        b += second;
    }
    while (a < middle)
        *out++ = *a++;
    while (b < end)
        *out++ = *b++;
}

/* Merges neighbouring runs until one is left. Run r lies from starts[r] to starts[r + 1]. */
static const entry *merge_runs(weir_arena *scratch, entry *entries, const size_t *starts,
                               size_t runs)
{
    entry *spare = WEIR_TAKE(scratch, entry, starts[runs]);
    for (size_t width = 1; width < runs; width *= 2) {
        for (size_t r = 0; r < runs; r += 2 * width)
            merge_two(entries + starts[r], entries + starts[WEIR_MIN(r + width, runs)],
                      entries + starts[WEIR_MIN(r + 2 * width, runs)], spare + starts[r]);
        entry *merged = spare;
        spare = entries;
        entries = merged;
    }
    return entries;
}

/* Returns how many it has listed. `out` has room for one for each row. */
static size_t list_instants(const weir_batch *batch, uint32_t source, entry *out)
{
    const weir_time *times = batch->times;
    size_t count = 1;
    out[0] = (entry){times[0], {source, 0}};
    for (uint32_t row = 1, rows = (uint32_t)batch->count; row < rows; row++) {
        out[count] = (entry){times[row], {source, row}};
        count += times[row] != times[row - 1];
    }
    return count;
}

static void list_rows(weir_batch *const *sources, const entry *instants, size_t count,
                      weir_pick *out)
{
    for (const entry *instant = instants; instant < instants + count; instant++) {
        weir_pick pick = instant->first;
        const weir_batch *batch = sources[pick.batch];
        do
            *out++ = pick;
        while (++pick.row < batch->count && batch->times[pick.row] == instant->time);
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
    entry *entries = WEIR_TAKE(step->scratch, entry, count);
    for (uint32_t r = 0; r < runs; r++)
        starts[r + 1] = starts[r] + list_instants(sources[r], r, entries + starts[r]);
    const entry *merged = merge_runs(step->scratch, entries, starts, runs);
    weir_pick *picks = WEIR_TAKE(step->scratch, weir_pick, count);
    list_rows(sources, merged, starts[runs], picks);
    step->output = weir_batch_weave(sources, runs, picks, count);
}

const weir_operator weir_operator_merge = {.takes_pieces = true, .step = merge};
