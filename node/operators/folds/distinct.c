#include "node/operators/folds/distinct.h"

#include "node/state/bag.h"
#include "node/state/tracking.h"

void weir_distinct_init(weir_distinct *self, weir_pool *pool, bool lasting)
{
    self->lasting = lasting;
    weir_map_init(&self->values, pool, lasting ? 0 : sizeof(weir_bag_row));
}

size_t weir_distinct_state_size(const weir_distinct *self)
{
    return self->lasting ? 0 : sizeof(weir_bag);
}

/* A lasting value is saved as the row of a bag would be, with one copy. */
static weir_time save_lasting(void *context, void *payload, weir_saving *saving)
{
    (void)context, (void)payload, (void)saving;
    return 1;
}

static void load_lasting(void *context, void *payload, weir_time copies, weir_wire *value)
{
    (void)context, (void)payload;
    if (copies <= 0)
        weir_wire_fail(value, "a row has no copies");
}

void weir_distinct_track(weir_distinct *self, weir_parts *parts, weir_map *groups)
{
    weir_rows_home home = {.groups = groups, .offset = self->offset};
    if (self->lasting)
        home.codec = (weir_payload_codec){.save = save_lasting, .load = load_lasting};
    weir_map_track_rows(&self->values, parts, home);
}

static int64_t sift_one(weir_distinct *self, char *group, weir_text value, uint64_t hash,
                        int64_t weight)
{
    if (self->lasting) {
        size_t known = self->values.count;
        weir_map_put(&self->values, (uintptr_t)group + self->offset, value, hash);
        return self->values.count > known;
    }
    int64_t copies =
        weir_bag_add_hashed((weir_bag *)(group + self->offset), &self->values, value, hash, weight);
    return (copies > 0) - (copies - weight > 0);
}

void weir_distinct_sift(weir_distinct *self, weir_column values, void *const *groups,
                        int64_t *weights, size_t count, weir_arena *scratch)
{
    /* Under a FILTER, most rows may have no weight. */
    uint32_t *rows = WEIR_TAKE(scratch, uint32_t, count);
    void **owners = WEIR_TAKE(scratch, void *, count);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        rows[kept] = (uint32_t)i;
        owners[kept] = groups[i];
        kept += weights[i] != 0;
    }
    values.nulls = NULL;
    if (kept < count)
        values = weir_column_gather(scratch, values, rows, kept);
    weir_keys keys =
        weir_keys_hash(scratch, weir_key_encode(scratch, &values, NULL, 1, kept), kept);
    for (size_t i = 0; i < kept; i++) {
        weir_map_warm(&self->values, owners, self->offset, &keys, i);
        weights[rows[i]] =
            sift_one(self, owners[i], keys.texts[i], keys.hashes[i], weights[rows[i]]);
    }
    weir_map_sweep(&self->values);
}

void weir_distinct_clear(weir_distinct *self, void *const *groups, size_t count)
{
    for (size_t i = 0; !self->lasting && i < count; i++)
        weir_bag_clear((weir_bag *)((char *)groups[i] + self->offset), &self->values);
    weir_map_sweep(&self->values);
}
