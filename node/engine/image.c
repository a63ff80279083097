#include "node/engine/image.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAGIC_SIZE = sizeof WEIR_SNAPSHOT_MAGIC - 1, LOOK_AHEAD = 16 };

bool weir_fail_damaged(weir_error *err, const char *fault)
{
    return weir_fail(err, "the snapshot is damaged, or is another plan's: %s", fault);
}

/* Leaves `in` after the version, and without the checksum. */
static bool open_snapshot(weir_text bytes, weir_wire *in, weir_error *err)
{
    uint64_t checksum;
    if (bytes.size <= MAGIC_SIZE + sizeof checksum ||
        memcmp(bytes.bytes, WEIR_SNAPSHOT_MAGIC, MAGIC_SIZE) != 0)
        return weir_fail_damaged(err, "it does not start as one does");
    bytes.size -= sizeof checksum;
    *in = (weir_wire){.bytes = bytes.bytes, .size = bytes.size, .offset = MAGIC_SIZE};
    int64_t version = weir_load_number(in);
    if (version != WEIR_SNAPSHOT_VERSION) {
        weir_fail(err, "the snapshot has format version %" PRId64 ", and this weir reads %d",
                  version, WEIR_SNAPSHOT_VERSION);
        return weir_error_hint(err, "use the release of weir that wrote it");
    }
    memcpy(&checksum, bytes.bytes + bytes.size, sizeof checksum);
    return le64toh(checksum) == weir_key_hash(bytes) ||
           weir_fail_damaged(err, "its checksum is wrong");
}

static weir_pipe_image *read_pipes(weir_wire *in, weir_arena *arena, size_t *count)
{
    *count = weir_load_count(in);
    weir_pipe_image *pipes = WEIR_NEW(arena, weir_pipe_image, *count);
    for (size_t i = 0; i < *count; i++)
        pipes[i] = weir_pipe_image_read(in);
    return pipes;
}

static void read_head(weir_image *self, weir_wire *in, weir_arena *arena)
{
    self->cell_count = weir_load_count(in);
    self->cells = WEIR_NEW(arena, weir_cell_image, self->cell_count);
    for (size_t i = 0; i < self->cell_count; i++) {
        weir_cell_image *cell = &self->cells[i];
        cell->print = (uint64_t)weir_load_number(in);
        cell->done = weir_load_number(in);
        cell->progress.through = weir_load_number(in);
        cell->progress.end = weir_load_number(in);
        cell->finished = weir_load_number(in);
        cell->part_count = (uint16_t)weir_load_number(in);
        cell->parts = WEIR_NEW(arena, weir_sections, cell->part_count);
        cell->inputs = read_pipes(in, arena, &cell->input_count);
    }
    self->drains = read_pipes(in, arena, &self->drain_count);
}

/* A cell that has finished since may no longer have the part. */
static void read_sections(weir_image *self, weir_wire *in, weir_arena *arena)
{
    while (in->offset < in->size && !in->fault) {
        size_t cell = (size_t)weir_load_number(in), part = (size_t)weir_load_number(in);
        weir_text records = weir_load_text(in);
        if (cell >= self->cell_count)
            weir_wire_fail(in, "it has records of an operator that it does not list");
        else if (part < self->cells[cell].part_count)
            WEIR_PUSH(arena, self->cells[cell].parts[part], records);
    }
}

bool weir_image_read(weir_image *self, const weir_chain *chain, weir_arena *arena, weir_error *err)
{
    *self = (weir_image){0};
    weir_wire *bodies = WEIR_NEW(arena, weir_wire, chain->count);
    size_t depth = 1;
    for (size_t back = 0; back < depth; back++) {
        if (back == chain->count)
            return weir_fail_damaged(err, "an earlier one that it needs is missing");
        weir_wire *in = &bodies[back];
        if (!open_snapshot(chain->snapshots[chain->count - 1 - back], in, err))
            return false;
        int64_t number = weir_load_number(in);
        weir_wire head = weir_load_from(weir_load_text(in));
        if (back == 0) {
            self->number = number;
            read_head(self, &head, arena);
        }
        /* The depth is known only once the records are written, and so comes last. */
        uint32_t own_depth = 0;
        if (in->size - in->offset >= sizeof own_depth)
            memcpy(&own_depth, in->bytes + (in->size -= sizeof own_depth), sizeof own_depth);
        depth = back == 0 ? le32toh(own_depth) : depth;
        if (in->fault || head.fault)
            return weir_fail_damaged(err, in->fault ? in->fault : head.fault);
        if (depth == 0 || number < 0 || number == INT64_MAX ||
            number != self->number - (int64_t)back)
            return weir_fail_damaged(err, "it does not follow the one before");
    }
    self->first_needed = self->number + 1 - (int64_t)depth;
    while (depth-- > 0) {
        read_sections(self, &bodies[depth], arena);
        if (bodies[depth].fault)
            return weir_fail_damaged(err, bodies[depth].fault);
    }
    return true;
}

typedef struct {
    const char *bytes; /* NULL once it is known not to stand */
    uint32_t hash, name_size : 31, gone : 1;
} candidate;

typedef struct {
    uint32_t hash, number; /* of a candidate, from 1 */
} slot;

/* Leaves only the last of each name. */
static void strike_replaced(candidate *all, size_t count)
{
    size_t mask = 15;
    while (mask < count + count / 2)
        mask = 2 * mask + 1;
    slot *slots = weir_alloc((mask + 1) * sizeof *slots);
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(&slots[all[i + LOOK_AHEAD].hash & mask], 1);
        size_t at = all[i].hash & mask;
        for (; slots[at].number; at = (at + 1) & mask) {
            candidate *other = &all[slots[at].number - 1];
            if (slots[at].hash == all[i].hash && other->name_size == all[i].name_size &&
                memcmp(other->bytes, all[i].bytes, other->name_size) == 0) {
                other->bytes = NULL;
                break;
            }
        }
        slots[at] = (slot){all[i].hash, (uint32_t)i + 1};
    }
    free(slots);
}

weir_records weir_image_records(weir_sections sections, weir_arena *arena, const char **fault)
{
    weir_buffer found = {0};
    for (size_t s = 0; s < sections.count; s++) {
        weir_wire in = weir_load_from(sections.items[s]);
        while (in.offset < in.size && !*fault) {
            bool gone;
            weir_text name = weir_record_skip(&in, &gone);
            *fault = in.fault;
            *(candidate *)(void *)weir_buffer_reserve(&found, sizeof(candidate)) =
                (candidate){name.bytes, (uint32_t)weir_key_hash(name), (uint32_t)name.size, gone};
            found.size += sizeof(candidate);
        }
    }
    candidate *all = (void *)found.bytes;
    size_t count = *fault ? 0 : found.size / sizeof *all;
    if (sections.count > 1)
        strike_replaced(all, count);
    weir_records records = {.items = WEIR_TAKE(arena, const char *, count)};
    for (size_t i = 0; i < count; i++)
        if (all[i].bytes && !all[i].gone)
            records.items[records.count++] = all[i].bytes;
    weir_buffer_free(&found);
    return records;
}

static const char *load_cell(const weir_cell_image *image, weir_cell *cell, weir_arena *scratch)
{
    const char *fault = NULL;
    if (image->print != cell->site.node->prints.state || image->input_count != cell->input_count)
        return "it has another operator";
    cell->done = image->done;
    cell->progress = image->progress;
    for (size_t i = 0; i < cell->input_count && !fault; i++)
        fault = weir_pipe_load(&cell->inputs[i], &image->inputs[i]);
    if (image->finished)
        weir_cell_finish(cell);
    if (image->part_count != cell->parts.count)
        return "an operator has other state";
    const weir_sections *sections = image->parts;
    for (weir_part *part = cell->parts.first; part && !fault; part = part->next) {
        weir_records records = weir_image_records(*sections++, scratch, &fault);
        weir_loading loading = {&records, 1, records, scratch, .fault = fault};
        part->type->load(part, &loading);
        fault = loading.fault;
    }
    if (!fault)
        weir_cell_loaded(cell, scratch);
    return fault;
}

bool weir_image_load(const weir_image *self, weir_instance *instance, weir_error *err)
{
    if (self->cell_count != instance->cell_count ||
        self->drain_count != instance->drain_pipes.count)
        return weir_fail_damaged(err, "it has other operators");
    const char *fault = NULL;
    for (size_t i = 0; i < self->cell_count && !fault; i++) {
        fault = load_cell(&self->cells[i], &instance->cells[i], instance->scratch);
        weir_arena_reset(instance->scratch);
    }
    for (size_t i = 0; i < self->drain_count && !fault; i++)
        fault = weir_pipe_load(instance->drain_pipes.items[i], &self->drains[i]);
    return !fault || weir_fail_damaged(err, fault);
}
