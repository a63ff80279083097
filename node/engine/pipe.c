#include "node/engine/pipe.h"

/* Enough to keep both ends busy, and few enough to stay in cache. */
enum { USUAL_BATCHES = 4 };
/* An instant is large if it would fill this many batches. */
enum { LARGE_BATCHES = 32 };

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
    self->row_count -= nth(self, 0)->batch->count;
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

void weir_pipe_append(weir_pipe *self, weir_batch *batch)
{
    if (!batch || batch->count == 0 || self->closed)
        return;
    waiting fresh = {weir_batch_retain(batch), 0};
    if (self->count >= USUAL_BATCHES)
        fresh.charged_bytes = batch->count * 16 * (batch->column_count + 1);
    weir_pool_charge(self->pool, (ptrdiff_t)fresh.charged_bytes);
    self->charged_bytes += fresh.charged_bytes;
    self->row_count += batch->count;
    if (self->count == self->capacity)
        grow(self);
    *nth(self, self->count++) = fresh;
}

/* Replaces a batch by one with no row at or before the time that the pipe is closed through. */
static void clear_overlap(const weir_pipe *self, weir_batch **batch_p)
{
    weir_batch *batch = *batch_p;
    weir_time through = self->progress.through;
    size_t early = weir_batch_after(batch, 0, through);
    bool put_off = self->overlap == WEIR_OVERLAP_PUT_OFF && through < WEIR_TIME_MAX - 1;
    WEIR_ASSERT(self->overlap != WEIR_OVERLAP_NEVER);
    *batch_p = weir_batch_slice(batch, put_off ? 0 : early, batch->count - (put_off ? 0 : early));
    if (put_off) {
        weir_time *times = (*batch_p)->times =
            WEIR_TAKE((*batch_p)->arena, weir_time, batch->count);
        for (size_t i = 0; i < batch->count; i++)
            times[i] = WEIR_MAX(batch->times[i], through + 1);
    }
    weir_batch_release(&batch);
}

weir_batch *weir_pipe_choose(weir_batch *batch, const uint32_t *positions, size_t count)
{
    if (!positions)
        return weir_batch_retain(batch);
    weir_batch *chosen = weir_batch_derive(batch, count);
    for (size_t c = 0; c < count; c++)
        chosen->columns[c] = batch->columns[positions[c]];
    return chosen;
}

void weir_pipe_put_own(weir_pipe *self, weir_batch *batch)
{
    weir_batch *own = weir_batch_retain(batch);
    if (WEIR_UNLIKELY(own->count > 0 && own->times[0] <= self->progress.through))
        clear_overlap(self, &own);
    weir_pipe_append(self, own);
    weir_batch_release(&own);
}

void weir_pipe_put(weir_pipe *self, weir_batch *batch, weir_progress progress)
{
    if (batch && batch->count > 0 && !self->closed) {
        weir_batch *own = weir_pipe_choose(batch, self->positions, self->empty->column_count);
        weir_pipe_put_own(self, own);
        weir_batch_release(&own);
    }
    if (progress.through >= self->progress.through)
        self->progress = progress;
    else
        WEIR_ASSERT(self->overlap != WEIR_OVERLAP_NEVER);
}

bool weir_pipe_is_full(const weir_pipe *self)
{
    return self->count >= USUAL_BATCHES && !self->stretched &&
           (self->in_pieces || self->taken < self->progress.through);
}

void weir_pipe_pace(weir_pipe *self, size_t rows, bool may_start)
{
    if (!self->seldom_in_pieces)
        return;
    if (!weir_pipe_is_mid_instant(self))
        self->in_pieces = may_start && self->row_count - self->offset >= LARGE_BATCHES * rows &&
                          self->taken == self->progress.through;
    else if (self->progress.through >= self->large_instant)
        return;
    if (self->in_pieces && self->count > 0)
        self->large_instant = nth(self, 0)->batch->times[self->offset];
}

bool weir_pipe_is_mid_instant(const weir_pipe *self)
{
    return self->seldom_in_pieces && self->in_pieces && self->taken < self->large_instant &&
           !self->closed;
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
        if (self->seldom_in_pieces)
            stop = WEIR_MIN(stop, weir_batch_after(first, self->offset, self->large_instant));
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

weir_progress weir_pipe_position(const weir_pipe *self)
{
    if (self->saving != WEIR_SAVE_NONE || self->count == 0)
        return self->progress;
    weir_time unused = nth(self, 0)->batch->times[self->offset];
    return (weir_progress){WEIR_MIN(self->progress.through, unused - 1), WEIR_TIME_MAX};
}

size_t weir_pipe_save(const weir_pipe *self, weir_buffer *out, weir_buffer *spare)
{
    weir_progress position = weir_pipe_position(self);
    weir_time last = self->saving == WEIR_SAVE_ALL ? WEIR_TIME_MAX : position.through;
    for (size_t n = 0; n < self->count; n++) {
        weir_batch *batch = nth(self, n)->batch;
        size_t from = n == 0 ? self->offset : 0, to = weir_batch_after(batch, from, last);
        weir_save_rows(spare, batch, from, to - from);
    }
    size_t size = spare->size;
    weir_save_number(out, position.through);
    weir_save_number(out, position.end);
    weir_save_number(out, self->taken);
    weir_save_number(out, self->overlap);
    weir_save_text(out, (weir_text){spare->bytes, size});
    spare->size = 0;
    return size;
}

weir_pipe_image weir_pipe_image_read(weir_wire *in)
{
    weir_pipe_image image;
    image.progress.through = weir_load_number(in);
    image.progress.end = weir_load_number(in);
    image.taken = weir_load_number(in);
    uint64_t overlap = (uint64_t)weir_load_number(in);
    image.overlap = (weir_overlap)overlap;
    image.rows = weir_load_text(in);
    if (overlap > WEIR_OVERLAP_PUT_OFF || image.taken > image.progress.through)
        weir_wire_fail(in, "the rows between two operators are out of order");
    return image;
}

const char *weir_pipe_image_rows(const weir_pipe_image *image, weir_batch *batch)
{
    weir_wire in = weir_load_from(image->rows);
    weir_load_rows(&in, batch);
    return in.fault;
}

const char *weir_pipe_load(weir_pipe *self, const weir_pipe_image *image)
{
    self->progress = image->progress;
    self->taken = image->taken;
    self->overlap = image->overlap;
    weir_batch *rows = weir_batch_like(self->empty, 0);
    const char *fault = weir_pipe_image_rows(image, rows);
    weir_pipe_append(self, rows);
    weir_batch_release(&rows);
    return fault;
}
