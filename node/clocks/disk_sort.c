/* Rows gather in a reorder buffer. When that is full it is written out as one sorted run of level
 * 0. When a level has FAN_IN runs they are merged into one of the next, and their file is freed. At
 * the end all levels are merged at once. Higher levels hold older rows, which keeps the sort
 * stable. */
#include "node/clocks/disk_sort.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/wire.h"
#include "core/buffer.h"
#include "core/system.h"
#include "node/clocks/merge.h"
#include "node/clocks/reorder.h"

enum { FAN_IN = 32, LEVELS = 12, LARGEST_CHUNK = 256 << 10 };

/* A file of runs, each of which is chunks: a 32-bit size and then a batch. */
typedef struct {
    weir_file *file;
    int64_t size;
    int64_t starts[FAN_IN + 1]; /* of each run, and then of the one being written */
    size_t run_count;
} level;

/* What is left on disk of a run that is being merged. */
typedef struct {
    weir_file *file;
    int64_t offset, end;
} extent;

typedef enum { GATHERING, SPILLING, COMPACTING, GIVING, FINISHED } phase;

struct weir_disk_sort {
    size_t memory_bytes;
    phase phase;
    bool ended, spilled;
    weir_reorder *memory;
    level levels[LEVELS];
    size_t target; /* the level being written */
    weir_buffer bytes;

    weir_merge merge;
    weir_run runs[LEVELS * FAN_IN];
    extent extents[LEVELS * FAN_IN];
    size_t run_count;
};

weir_disk_sort *weir_disk_sort_new(size_t memory_bytes)
{
    weir_disk_sort *self = weir_alloc(sizeof *self);
    self->memory_bytes = memory_bytes;
    self->memory = weir_reorder_new();
    return self;
}

static void free_level(level *gone)
{
    weir_file_destroy(&gone->file);
    *gone = (level){0};
}

void weir_disk_sort_destroy(weir_disk_sort **self_p)
{
    weir_disk_sort *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t r = 0; r < self->run_count; r++)
        weir_batch_release(&self->runs[r].batch);
    for (size_t l = 0; l < LEVELS; l++)
        free_level(&self->levels[l]);
    weir_reorder_destroy(&self->memory);
    weir_buffer_free(&self->bytes);
    free(self);
}

/* How many rows, starting at `from`, make a chunk. One of every run is in memory during a merge. */
static size_t chunk_rows(const weir_disk_sort *self, const weir_batch *batch, size_t from)
{
    size_t most = WEIR_MIN(self->memory_bytes / FAN_IN, (size_t)LARGEST_CHUNK);
    size_t count = WEIR_MIN(batch->count - from, (size_t)WEIR_BATCH_ROWS);
    while (count > 1 && weir_wire_size(batch, from, count) > most)
        count /= 2;
    return count;
}

static void encode_chunk(weir_buffer *out, const weir_batch *chunk)
{
    size_t start = out->size;
    uint32_t size = 0;
    weir_buffer_append(out, &size, sizeof size);
    weir_wire_put_batch(out, chunk);
    size = (uint32_t)(out->size - start - sizeof size);
    memcpy(out->bytes + start, &size, sizeof size);
}

static bool write_rows(weir_disk_sort *self, weir_batch *batch, weir_error *err)
{
    level *target = &self->levels[self->target];
    if (!target->file)
        target->file = weir_file_temporary(err);
    if (!target->file)
        return false;
    self->bytes.size = 0;
    for (size_t from = 0; from < batch->count;) {
        weir_batch *chunk = weir_batch_slice(batch, from, chunk_rows(self, batch, from));
        from += chunk->count;
        encode_chunk(&self->bytes, chunk);
        weir_batch_release(&chunk);
    }
    int64_t offset = target->size;
    target->size += (int64_t)self->bytes.size;
    return weir_file_write_at(target->file, offset, self->bytes.bytes, self->bytes.size, err);
}

static bool read_chunk(weir_disk_sort *self, extent *from, weir_run *run, weir_error *err)
{
    uint32_t size;
    if (!weir_file_read_at(from->file, from->offset, &size, sizeof size, err))
        return false;
    self->bytes.size = 0;
    char *bytes = weir_buffer_reserve(&self->bytes, size);
    if (!weir_file_read_at(from->file, from->offset + (int64_t)sizeof size, bytes, size, err))
        return false;
    from->offset += (int64_t)sizeof size + size;
    weir_batch *chunk = weir_wire_get_batch(&(weir_wire){.bytes = bytes, .size = size});
    if (!chunk)
        return weir_fail(err, "a temporary file is damaged");
    *run = weir_run_start(chunk);
    return true;
}

static void merge_level(weir_disk_sort *self, const level *source)
{
    for (size_t r = 0; r < source->run_count; r++) {
        self->runs[self->run_count] = (weir_run){0};
        self->extents[self->run_count++] =
            (extent){source->file, source->starts[r], source->starts[r + 1]};
    }
}

/* Gives NULL once the runs are used up. */
static bool merge_some(weir_disk_sort *self, weir_batch **batch_p, weir_error *err)
{
    size_t kept = 0;
    for (size_t r = 0; r < self->run_count; r++) {
        weir_run run = self->runs[r];
        if (run.batch && weir_run_left(&run) == 0)
            weir_batch_release(&run.batch);
        self->runs[kept] = run;
        self->extents[kept] = self->extents[r];
        kept += run.batch || self->extents[r].offset < self->extents[r].end;
    }
    self->run_count = kept;
    for (size_t r = 0; r < self->run_count; r++)
        if (!self->runs[r].batch && !read_chunk(self, &self->extents[r], &self->runs[r], err))
            return false;
    *batch_p = weir_merge_step(&self->merge, self->runs, self->run_count, WEIR_TIME_MAX);
    return true;
}

/* Decides what follows, when no run is being written. */
static void choose_phase(weir_disk_sort *self)
{
    size_t size = weir_reorder_size(self->memory);
    self->phase = GATHERING;
    if (size > self->memory_bytes || (size && self->ended && self->spilled)) {
        self->phase = SPILLING;
        self->spilled = true;
        self->target = 0;
    } else if (self->ended) {
        self->phase = GIVING;
        for (size_t l = LEVELS; l-- > 0;)
            merge_level(self, &self->levels[l]);
    }
}

static void close_run(weir_disk_sort *self)
{
    level *target = &self->levels[self->target];
    target->starts[++target->run_count] = target->size;
    if (self->phase == COMPACTING)
        free_level(&self->levels[self->target - 1]);
    if (target->run_count < FAN_IN) {
        choose_phase(self);
        return;
    }
    self->phase = COMPACTING;
    self->target++;
    WEIR_ASSERT(self->target < LEVELS);
    merge_level(self, target);
}

bool weir_disk_sort_busy(const weir_disk_sort *self)
{
    return self->phase != GATHERING && self->phase != FINISHED;
}

bool weir_disk_sort_finished(const weir_disk_sort *self)
{
    return self->phase == FINISHED;
}

void weir_disk_sort_add(weir_disk_sort *self, const weir_batch *batch)
{
    WEIR_ASSERT(self->phase == GATHERING);
    weir_reorder_add(self->memory, batch);
    choose_phase(self);
}

void weir_disk_sort_end(weir_disk_sort *self)
{
    self->ended = true;
    if (self->phase == GATHERING)
        choose_phase(self);
}

bool weir_disk_sort_work(weir_disk_sort *self, weir_batch **batch_p, weir_error *err)
{
    WEIR_ASSERT(weir_disk_sort_busy(self));
    *batch_p = NULL;
    weir_batch *batch = NULL;
    if (self->phase == SPILLING || !self->spilled)
        batch = weir_reorder_take(self->memory, WEIR_TIME_MAX);
    else if (!merge_some(self, &batch, err))
        return false;

    if (self->phase == GIVING) {
        *batch_p = batch;
        self->phase = batch ? GIVING : FINISHED;
        return true;
    }
    if (!batch) {
        close_run(self);
        return true;
    }
    bool written = write_rows(self, batch, err);
    weir_batch_release(&batch);
    return written;
}
