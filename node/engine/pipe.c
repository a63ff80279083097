#include "node/engine/pipe.h"

/* Enough to keep both ends busy, and few enough to stay in cache. */
enum { USUAL_BATCHES = 4 };

typedef struct weir_waiting {
    weir_batch *batch;
    size_t charged_bytes;
} waiting;

void weir_pipe_init(weir_pipe *self, weir_pool *pool, const weir_schema *schema)
{
    *self = (weir_pipe){.progress = WEIR_PROGRESS_START,
                        .taken = WEIR_TIME_MIN,
                        .empty = weir_batch_new(schema, 0),
                        .pool = pool};
}

static waiting *nth(const weir_pipe *self, size_t n)
{
    return &self->ring[(self->first + n) & (self->capacity - 1)];
}

static void drop_first(weir_pipe *self)
{
    weir_pool_charge(self->pool, -(ptrdiff_t)nth(self, 0)->charged_bytes);
    self->charged_bytes -= nth(self, 0)->charged_bytes;
    weir_batch_release(&nth(self, 0)->batch);
    self->first++;
    self->count--;
    self->offset = 0;
}

void weir_pipe_close(weir_pipe *self)
{
    while (self->count > 0)
        drop_first(self);
    self->closed = true;
}

void weir_pipe_destroy(weir_pipe *self)
{
    weir_pipe_close(self);
    weir_batch_release(&self->empty);
}

static void grow(weir_pipe *self)
{
    size_t capacity = self->capacity ? 2 * self->capacity : 2 * (size_t)USUAL_BATCHES;
    waiting *ring = weir_pool_alloc(self->pool, capacity * sizeof *ring);
    for (size_t n = 0; n < self->count; n++)
        ring[n] = *nth(self, n);
    weir_pool_free(self->pool, self->ring, self->capacity * sizeof *ring);
    self->ring = ring;
    self->first = 0;
    self->capacity = capacity;
}

void weir_pipe_put(weir_pipe *self, weir_batch *batch, weir_progress progress)
{
    WEIR_ASSERT(progress.through >= self->progress.through);
    WEIR_ASSERT(!batch || batch->count == 0 || batch->times[0] > self->progress.through);
    self->progress = progress;
    if (!batch || batch->count == 0 || self->closed)
        return;

    size_t width = self->empty->column_count;
    waiting fresh = {self->positions ? weir_batch_derive(batch, width) : weir_batch_retain(batch),
                     0};
    for (size_t c = 0; self->positions && c < width; c++)
        fresh.batch->columns[c] = batch->columns[self->positions[c]];
    if (self->count >= USUAL_BATCHES)
        fresh.charged_bytes = batch->count * 16 * (width + 1);
    weir_pool_charge(self->pool, (ptrdiff_t)fresh.charged_bytes);
    self->charged_bytes += fresh.charged_bytes;
    if (self->count == self->capacity)
        grow(self);
    *nth(self, self->count++) = fresh;
}

bool weir_pipe_is_full(const weir_pipe *self)
{
    return self->count >= USUAL_BATCHES &&
           (self->in_pieces || self->taken < self->progress.through);
}

static weir_batch *part(weir_batch *batch, size_t from, size_t to)
{
    return to - from == batch->count ? weir_batch_retain(batch)
                                     : weir_batch_slice(batch, from, to - from);
}

/* Where to stop in the first batch. One that is only somewhat too large is not worth cutting. */
static size_t stop_row(const weir_pipe *self, size_t rows)
{
    size_t count = nth(self, 0)->batch->count;
    return count - self->offset < 2 * rows ? count : self->offset + rows;
}

weir_batch *weir_pipe_take_piece(weir_pipe *self, size_t rows, weir_time *through)
{
    weir_batch *piece;
    if (self->count > 0) {
        weir_batch *first = nth(self, 0)->batch;
        size_t stop = stop_row(self, rows);
        piece = part(first, self->offset, stop);
        self->offset = stop;
        if (stop == first->count)
            drop_first(self);
    } else {
        piece = weir_batch_retain(self->empty);
    }
    self->taken = self->progress.through;
    if (self->count > 0)
        self->taken = WEIR_MIN(self->taken, nth(self, 0)->batch->times[self->offset] - 1);
    *through = self->taken;
    return piece;
}

weir_time weir_pipe_reach(const weir_pipe *self, size_t rows)
{
    weir_time through = self->progress.through;
    if (self->count == 0)
        return through;
    const weir_batch *first = nth(self, 0)->batch;
    weir_time last = first->times[stop_row(self, rows) - 1];
    if (last == first->times[first->count - 1]) {
        if (self->count == 1)
            return through;
        /* An instant that goes on in the next batch must be copied, so it gets a step of its own.
         */
        if (nth(self, 1)->batch->times[0] == last && first->times[self->offset] < last)
            last--;
    }
    return WEIR_MIN(last, through);
}

weir_batch *weir_pipe_peek(const weir_pipe *self, weir_time through)
{
    size_t pieces = 0, total = 0;
    for (; pieces < self->count; pieces++) {
        size_t from = pieces == 0 ? self->offset : 0;
        size_t to = weir_batch_after(nth(self, pieces)->batch, from, through);
        if (to == from)
            break;
        total += to - from;
    }
    if (pieces < 2)
        return pieces ? part(nth(self, 0)->batch, self->offset, self->offset + total)
                      : weir_batch_retain(self->empty);

    weir_batch *whole = weir_batch_like(self->empty, total);
    for (size_t n = 0; n < pieces; n++) {
        const weir_batch *batch = nth(self, n)->batch;
        size_t from = n == 0 ? self->offset : 0;
        weir_batch_append(whole, batch, from, WEIR_MIN(batch->count - from, total - whole->count));
    }
    return whole;
}

void weir_pipe_drop(weir_pipe *self, weir_time through)
{
    self->taken = through;
    while (self->count > 0) {
        const weir_batch *first = nth(self, 0)->batch;
        self->offset = weir_batch_after(first, self->offset, through);
        if (self->offset < first->count)
            return;
        drop_first(self);
    }
}
