#include "node/operators/changes.h"

#include <string.h>

/* However small the budget for state is, a step may always take this much for its results. */
enum { LEAST_ROOM = 64 << 20, FIRST_CAPACITY = 256 };

static void *grown(const weir_changes *self, const void *array, size_t width)
{
    void *fresh = weir_arena_take(self->step->scratch, self->capacity * width);
    return self->count ? memcpy(fresh, array, self->count * width) : fresh;
}

bool weir_changes_reserve(weir_changes *self, uint64_t more)
{
    weir_step *step = self->step;
    if (more <= self->capacity - self->count)
        return true;
    size_t result_bytes = 128 + 16 * step->site->schema.count;
    size_t room = WEIR_MAX(step->site->host->budget->limit_bytes, (size_t)LEAST_ROOM);
    if (step->failed || self->count + more > room / result_bytes) {
        step->failed = true;
        weir_fail_at(step->err, step->site->node->span,
                     "\"%s\" has more results at one instant than fit in the memory budget",
                     step->site->node->query);
        weir_error_hint(step->err, "see that each join has a condition that matches few rows, "
                                   "or raise the budget");
        return false;
    }
    self->capacity =
        WEIR_MAX(self->count + more, WEIR_MAX(2 * self->capacity, (size_t)FIRST_CAPACITY));
    self->times = grown(self, self->times, sizeof *self->times);
    self->weights = grown(self, self->weights, sizeof *self->weights);
    self->stored = grown(self, self->stored, sizeof *self->stored);
    self->halves = grown(self, self->halves, sizeof *self->halves);
    return true;
}

bool weir_changes_begin(const weir_changes *self)
{
    if (self->count == 0 || self->step->failed)
        return false;
    weir_batch *batch = weir_batch_shell(self->step->site->schema.count, self->count);
    memcpy(batch->times, self->times, self->count * sizeof(weir_time));
    int64_t others = 0;
    for (size_t i = 0; i < self->count; i++)
        others |= self->weights[i] ^ 1;
    if (others)
        batch->weights = memcpy(WEIR_TAKE(batch->arena, int64_t, self->count), self->weights,
                                self->count * sizeof(int64_t));
    self->step->output = batch;
    return true;
}

static void decode(const weir_step *step, weir_text *rows, size_t first, size_t count,
                   const bool *descending)
{
    weir_batch *batch = step->output;
    for (size_t c = 0; c < count; c++)
        batch->columns[first + c] = weir_key_decode(
            batch->arena, weir_type_storage(step->site->schema.fields[first + c].type),
            descending && descending[c], rows, batch->count);
}

void weir_changes_decode(const weir_changes *self, size_t first, size_t count,
                         const bool *descending)
{
    decode(self->step, self->stored, first, count, descending);
}

void weir_changes_decode_halves(const weir_changes *self, size_t first, size_t count)
{
    weir_text *rows = WEIR_TAKE(self->step->scratch, weir_text, self->count);
    for (size_t i = 0; i < self->count; i++)
        rows[i] = self->halves[i].stored;
    decode(self->step, rows, first, count, NULL);
}

void weir_changes_gather(const weir_changes *self, size_t first, size_t count, weir_batch *source,
                         size_t from)
{
    weir_batch *batch = self->step->output;
    uint32_t *rows = WEIR_TAKE(self->step->scratch, uint32_t, self->count);
    bool same_rows = self->count == source->count;
    for (size_t i = 0; i < self->count; i++) {
        rows[i] = self->halves[i].row;
        same_rows &= rows[i] == i;
    }
    for (size_t c = 0; c < count; c++)
        batch->columns[first + c] =
            same_rows
                ? source->columns[from + c]
                : weir_column_gather(batch->arena, source->columns[from + c], rows, self->count);
    weir_batch_hold(batch, source);
}

void weir_changes_finish(const weir_changes *self)
{
    if (weir_changes_begin(self))
        weir_changes_decode(self, 0, self->step->site->schema.count, NULL);
}

void weir_changes_give_queues(weir_step *step, const weir_queues *store)
{
    weir_changes changes = {.step = step};
    for (const weir_hook *row = store->by_age.first; row; row = row->next)
        weir_changes_add(&changes, 0, 1, weir_queued_row((const weir_queued *)row));
    weir_changes_finish(&changes);
}
