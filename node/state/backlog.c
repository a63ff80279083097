#include "node/state/backlog.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

void weir_backlog_init(weir_backlog *self, weir_pool *pool, const weir_schema *schema)
{
    *self = (weir_backlog){.pool = pool, .rows = weir_batch_new(schema, 0)};
}

void weir_backlog_destroy(weir_backlog *self)
{
    weir_batch_release(&self->rows);
}

static void charge(weir_backlog *self)
{
    size_t size = weir_arena_size(self->rows->arena);
    weir_pool_charge(self->pool, (ptrdiff_t)size - (ptrdiff_t)self->charged_bytes);
    self->charged_bytes = size;
}

void weir_backlog_add(weir_backlog *self, const weir_batch *batch)
{
    weir_batch *old = self->rows;
    size_t live = old->count - self->first;
    if (old->count + batch->count > old->capacity) {
        /* Moving the live rows to twice the room costs each row one copy on average, and frees the
         * dropped ones with their text. */
        self->rows = weir_batch_like(old, 2 * live + batch->count);
        weir_batch_append(self->rows, old, self->first, live);
        weir_batch_release(&old);
        self->base += (int64_t)self->first;
        self->first = 0;
    }
    weir_batch_append(self->rows, batch, 0, batch->count);
    charge(self);
}

static int by_time(const void *a, const void *b, void *context)
{
    const weir_time *times = context;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    int order = WEIR_COMPARE(times[first], times[second]);
    return order ? order : WEIR_COMPARE(first, second);
}

void weir_sort_by_time(weir_batch **rows_p)
{
    weir_batch *rows = *rows_p;
    size_t sorted = 1;
    while (sorted < rows->count && rows->times[sorted - 1] <= rows->times[sorted])
        sorted++;
    if (sorted >= rows->count)
        return;
    uint32_t *order = weir_alloc(rows->count * sizeof *order);
    for (uint32_t i = 0; i < rows->count; i++)
        order[i] = i;
    qsort_r(order, rows->count, sizeof *order, by_time, rows->times);
    *rows_p = weir_batch_gather(rows, order, rows->count);
    weir_batch_release(&rows);
    free(order);
}

/* Rows are numbered as they come. One record gives the number of the first that is live, and each
 * of the others a run of rows; runs may overlap. Stale rows are saved from the newest back, as the
 * oldest may well leave before their turn. */
typedef struct {
    weir_part part;
    weir_backlog *backlog;
    int64_t saved_end, stale_end;
} tracking;

enum { FIRST_LIVE = -1, LONGEST_RUN = 4096, SHORTEST_RUN = 16 };

static int64_t first_live(const weir_backlog *self)
{
    return self->base + (int64_t)self->first;
}

static void save_run(const weir_backlog *self, int64_t from, int64_t to, weir_saving *saving)
{
    uint16_t count = htole16((uint16_t)(to - from));
    weir_save_rows(&saving->value, self->rows, (size_t)(from - self->base), (size_t)(to - from));
    weir_saving_put(saving, (weir_record){.owner = from, .row = {(char *)&count, sizeof count}});
}

static void settle(weir_part *part)
{
    tracking *self = (tracking *)part;
    self->saved_end = self->backlog->base + (int64_t)self->backlog->rows->count;
    part->count = self->backlog->rows->count - self->backlog->first;
}

static void save_changes(weir_part *part, weir_saving *saving)
{
    tracking *self = (tracking *)part;
    int64_t first = first_live(self->backlog), from = WEIR_MAX(self->saved_end, first);
    weir_saving_put(saving, (weir_record){.owner = FIRST_LIVE, .time = first});
    for (settle(part); from < self->saved_end; from += LONGEST_RUN)
        save_run(self->backlog, from, WEIR_MIN(from + LONGEST_RUN, self->saved_end), saving);
}

static bool save_stale(weir_part *part, weir_saving *saving)
{
    tracking *self = (tracking *)part;
    int64_t first = first_live(self->backlog);
    for (int64_t run = SHORTEST_RUN; self->stale_end > first && weir_saving_wants_more(saving);
         run = WEIR_MIN(run + run / 4, (int64_t)LONGEST_RUN)) {
        int64_t from = WEIR_MAX(self->stale_end - run, first);
        save_run(self->backlog, from, self->stale_end, saving);
        saving->quota -= self->stale_end - from;
        self->stale_end = from;
    }
    return self->stale_end <= first;
}

static void begin_lap(weir_part *part)
{
    tracking *self = (tracking *)part;
    self->stale_end = self->saved_end;
}

/* Appends the live rows of one instance, and returns the number of the first. */
static int64_t load_runs(weir_batch *rows, weir_records records, weir_loading *loading)
{
    weir_record head = {0};
    for (size_t i = 0; i < records.count && head.owner != FIRST_LIVE; i++)
        head = weir_record_at(records.items[i]);
    weir_records_sort(records);
    int64_t next = head.time;
    for (size_t i = 0; i < records.count && !loading->fault; i++) {
        weir_record record = weir_record_at(records.items[i]);
        uint16_t count = 0;
        memcpy(&count, record.row.bytes, WEIR_MIN(record.row.size, sizeof count));
        if (record.owner < 0 || record.owner <= next - le16toh(count))
            continue;
        weir_wire value = weir_load_from(record.value);
        size_t known = (size_t)(next - record.owner), before = rows->count;
        weir_batch *run = known ? weir_batch_like(rows, 0) : weir_batch_retain(rows);
        weir_load_rows(&value, run);
        if (record.owner > next || run->count - (known ? 0 : before) != le16toh(count))
            weir_wire_fail(&value, "some rows of a window are missing");
        weir_loading_check(loading, &value);
        if (known && !loading->fault)
            weir_batch_append(rows, run, known, run->count - known);
        next += (int64_t)(rows->count - before);
        weir_batch_release(&run);
    }
    return head.time;
}

/* At least as many as there are, so that loading them never has to move any. */
static size_t most_rows(weir_records records)
{
    int64_t first = 0, last = 0;
    for (size_t i = 0; i < records.count; i++) {
        weir_record record = weir_record_at(records.items[i]);
        first = record.owner == FIRST_LIVE ? record.time : first;
        last = WEIR_MAX(last, record.owner);
    }
    uint64_t span = last > first ? (uint64_t)last - (uint64_t)first : 0;
    return WEIR_MIN(span + LONGEST_RUN, records.count * LONGEST_RUN);
}

static void merge_sources(weir_backlog *self, weir_loading *loading)
{
    weir_batch *all = weir_batch_like(self->rows, 0);
    for (size_t s = 0; s < loading->source_count; s++) {
        weir_batch *rows = weir_batch_like(all, 0);
        load_runs(rows, loading->sources[s], loading);
        loading->pick_rows(loading->context, s, &rows, loading->scratch);
        weir_batch_append(all, rows, 0, rows->count);
        weir_batch_release(&rows);
    }
    weir_sort_by_time(&all);
    weir_backlog_add(self, all);
    weir_batch_release(&all);
}

static void load(weir_part *part, weir_loading *loading)
{
    weir_backlog *self = ((tracking *)part)->backlog;
    if (loading->pick_rows) {
        merge_sources(self, loading);
        return;
    }
    if (loading->all.count > SHORTEST_RUN)
        weir_batch_reserve(self->rows, most_rows(loading->all));
    self->base = load_runs(self->rows, loading->all, loading);
    charge(self);
}

void weir_backlog_track(weir_backlog *self, weir_parts *parts)
{
    static const weir_part_type type = {save_changes, save_stale, begin_lap, load, settle};
    if (!parts)
        return;
    tracking *own = weir_parts_add(parts, &type, sizeof *own);
    own->backlog = self;
    own->part.dealing = WEIR_DEAL_TO_ALL;
}
