/* Merges inputs by time. Within an instant they keep their order, and each keeps its own. This is a
 * union, the partitions of an input, and the senders on a link. */
#include "node/operators/operator.h"

typedef struct {
    weir_time time;
    weir_pick pick;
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

static void merge(weir_step *step)
{
    weir_batch **sources = WEIR_TAKE(step->scratch, weir_batch *, step->input_count);
    size_t *starts = WEIR_NEW(step->scratch, size_t, step->input_count + 1), runs = 0;
    for (size_t i = 0; i < step->input_count; i++) {
        if (step->inputs[i]->count > 0) {
            sources[runs] = step->inputs[i];
            starts[runs + 1] = starts[runs] + step->inputs[i]->count;
            runs++;
        }
    }
    if (runs < 2) {
        step->output = runs ? weir_batch_retain(sources[0]) : NULL;
        return;
    }

    size_t count = starts[runs];
    entry *entries = WEIR_TAKE(step->scratch, entry, count);
    for (uint32_t r = 0; r < runs; r++)
        for (uint32_t row = 0; row < sources[r]->count; row++)
            entries[starts[r] + row] = (entry){sources[r]->times[row], {r, row}};
    const entry *merged = merge_runs(step->scratch, entries, starts, runs);
    weir_pick *picks = WEIR_TAKE(step->scratch, weir_pick, count);
    for (size_t i = 0; i < count; i++)
        picks[i] = merged[i].pick;
    step->output = weir_batch_weave(sources, runs, picks, count);
}

const weir_operator weir_operator_merge = {.takes_pieces = true, .step = merge};
