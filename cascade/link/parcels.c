#include "cascade/link/parcels.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "cascade/wire.h"
#include "core/log.h"
#include "core/system.h"
#include "core/time.h"

enum { MOST_BUDGET_BYTES = 512 << 20, LEAST_SPILL_BYTES = 8 << 20, BATCH_OVERHEAD_BYTES = 4 << 10 };
/* A source's transaction is one instant of any size, and should not take the whole budget. */
enum { MOST_INSTANT_BYTES = 16 << 20 };
#define RETRY_NS (250 * WEIR_MILLISECOND)

/* A file is filled once, and goes when the last of its parcels does. */
struct weir_spill {
    weir_file *file;
    size_t size, parcel_count;
};

static atomic_size_t budget_bytes, charged_bytes;

void weir_parcels_set_budget(size_t bytes)
{
    budget_bytes = bytes ? bytes : WEIR_MIN(weir_memory_size() / 16, (size_t)MOST_BUDGET_BYTES);
}

void weir_parcels_push(weir_parcels *self, weir_batch **batch_p, weir_progress progress,
                       size_t cost)
{
    if (self->count == self->capacity) {
        size_t capacity = self->capacity ? 2 * self->capacity : 8;
        weir_parcel *ring = weir_alloc(capacity * sizeof *ring);
        for (size_t i = 0; i < self->count; i++)
            ring[i] = *weir_parcels_at(self, i);
        free(self->ring);
        self->ring = ring;
        self->first = 0;
        self->capacity = capacity;
    }
    weir_parcel parcel = {progress, cost, .batch = *batch_p};
    *batch_p = NULL;
    if (parcel.batch) {
        parcel.first = parcel.batch->times[0];
        parcel.last = parcel.batch->times[parcel.batch->count - 1];
    }
    self->count++;
    self->cost += cost;
    *weir_parcels_at(self, self->count - 1) = parcel;
}

static weir_batch *read_back(const weir_parcel *parcel, weir_error *err)
{
    char *bytes = weir_realloc(NULL, parcel->size);
    bool sound =
        weir_file_read_at(parcel->spill->file, (int64_t)parcel->offset, bytes, parcel->size, err) &&
        (XXH3_64bits(bytes, parcel->size) == parcel->checksum || weir_fail(err, "it is damaged"));
    weir_batch *batch =
        sound ? weir_wire_get_batch(&(weir_wire){.bytes = bytes, .size = parcel->size}) : NULL;
    WEIR_ASSERT(batch || !sound);
    free(bytes);
    return batch;
}

weir_batch *weir_parcels_open(const weir_parcels *self, size_t index)
{
    const weir_parcel *parcel = weir_parcels_at(self, index);
    if (!parcel->spill)
        return parcel->batch ? weir_batch_retain(parcel->batch) : NULL;
    weir_error err;
    weir_batch *batch = read_back(parcel, &err);
    if (!batch) {
        weir_log(WEIR_LOG_ERROR, "a link's temporary file cannot be read: %s", err.message);
        abort();
    }
    return batch;
}

static void close_if_unused(weir_parcels *self, weir_spill *spill)
{
    if (spill->parcel_count > 0)
        return;
    if (self->filling == spill)
        self->filling = NULL;
    weir_file_destroy(&spill->file);
    free(spill);
}

/* Files grow with the queue, so that they are few, and at most a quarter of it is dead space. */
static bool start_spill(weir_parcels *self, weir_error *err)
{
    if (self->filling &&
        self->filling->size < WEIR_MAX(self->spilled_bytes / 4, (size_t)LEAST_SPILL_BYTES))
        return true;
    weir_file *file = weir_file_temporary(err);
    if (!file)
        return false;
    self->filling = weir_alloc(sizeof *self->filling);
    self->filling->file = file;
    return true;
}

static bool write_out(weir_parcels *self, weir_parcel *parcel, weir_error *err)
{
    if (!start_spill(self, err))
        return false;
    weir_spill *spill = self->filling;
    weir_buffer bytes = {0};
    weir_buffer_reserve(&bytes, parcel->cost + BATCH_OVERHEAD_BYTES);
    weir_wire_put_batch(&bytes, parcel->batch);
    bool ok = weir_file_write_at(spill->file, (int64_t)spill->size, bytes.bytes, bytes.size, err);
    if (ok) {
        weir_batch_release(&parcel->batch);
        parcel->spill = spill;
        parcel->offset = spill->size;
        parcel->size = bytes.size;
        parcel->checksum = XXH3_64bits(bytes.bytes, bytes.size);
        spill->size += bytes.size;
        spill->parcel_count++;
        self->spilled_bytes += bytes.size;
    }
    weir_buffer_free(&bytes);
    close_if_unused(self, spill);
    return ok;
}

/* All the memory that a batch keeps alive, counted no further than `enough`. */
static size_t pinned_bytes(const weir_batch *batch, size_t enough)
{
    size_t size = weir_arena_size(batch->arena);
    for (size_t i = 0; i < batch->held.count && size < enough; i++)
        size += pinned_bytes(batch->held.items[i], enough - size);
    return size;
}

/* About what a copy of its rows would take. */
static size_t own_bytes(const weir_parcel *parcel)
{
    size_t size = parcel->cost + BATCH_OVERHEAD_BYTES;
    for (size_t c = 0; c < parcel->batch->column_count; c++)
        if (parcel->batch->columns[c].storage == WEIR_STORE_TEXT)
            size += parcel->batch->count * sizeof(weir_text);
    return size;
}

static void keep_in_memory(weir_parcels *self, weir_parcel *parcel)
{
    size_t most = own_bytes(parcel) * 3 / 2;
    parcel->charge = pinned_bytes(parcel->batch, most);
    if (parcel->charge >= most) {
        weir_batch *copy = weir_batch_like(parcel->batch, parcel->batch->count);
        weir_batch_append(copy, parcel->batch, 0, parcel->batch->count);
        weir_batch_release(&parcel->batch);
        parcel->batch = copy;
        parcel->charge = weir_arena_size(copy->arena);
    }
    charged_bytes += parcel->charge;
    self->instant_bytes =
        (parcel->last == self->instant ? self->instant_bytes : 0) + parcel->charge;
    self->instant = parcel->last;
}

/* It is the newest that go to disk, so only the excess is ever written. */
static bool shelve(weir_parcels *self, weir_parcel *parcel)
{
    if (!budget_bytes)
        weir_parcels_set_budget(0);
    if (charged_bytes + parcel->cost <= budget_bytes) {
        bool excess = parcel->last == self->instant && self->instant_bytes >= MOST_INSTANT_BYTES;
        if (!excess || !write_out(self, parcel, &(weir_error){0}))
            keep_in_memory(self, parcel);
        return true;
    }
    if (self->stuck && weir_steady_time() < self->retry_at)
        return false;
    weir_error err;
    if (write_out(self, parcel, &err))
        return true;
    if (weir_steady_time() >= self->retry_at + WEIR_MINUTE || !self->retry_at)
        weir_log(WEIR_LOG_ERROR, "a link is held up until there is room: %s", err.message);
    self->retry_at = weir_steady_time() + RETRY_NS;
    return false;
}

void weir_parcels_shelve(weir_parcels *self, size_t from, size_t to)
{
    self->shelved = WEIR_MAX(self->shelved, from);
    while (self->shelved < to && shelve(self, weir_parcels_at(self, self->shelved)))
        self->shelved++;
    self->stuck = self->shelved < to;
}

static void discard(weir_parcels *self, weir_parcel *parcel)
{
    self->count--;
    self->cost -= parcel->cost;
    weir_batch_release(&parcel->batch);
    if (parcel->charge)
        charged_bytes -= parcel->charge;
    if (parcel->spill) {
        self->spilled_bytes -= parcel->size;
        parcel->spill->parcel_count--;
        close_if_unused(self, parcel->spill);
    }
}

void weir_parcels_drop_oldest(weir_parcels *self)
{
    discard(self, weir_parcels_at(self, 0));
    self->first++;
    self->shelved -= self->shelved > 0;
}

void weir_parcels_truncate(weir_parcels *self, size_t count)
{
    while (self->count > count)
        discard(self, weir_parcels_at(self, self->count - 1));
    self->shelved = WEIR_MIN(self->shelved, count);
}

void weir_parcels_clear(weir_parcels *self)
{
    weir_parcels_truncate(self, 0);
    free(self->ring);
    *self = (weir_parcels){0};
}
