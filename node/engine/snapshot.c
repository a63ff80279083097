/* Takes snapshots, and restores them. docs/snapshots.md gives the bytes. */
#include "node/engine/snapshot.h"

#include <endian.h>
#include <string.h>

#include "node/engine/image.h"

/* For each byte of changes, a snapshot has this many of stale state. A lap then writes at most one
 * and a half times the state, and a chain is at most two laps. However little changes, a lap ends
 * within LONGEST_LAP snapshots. */
enum { STALE_SHARE = 2, LONGEST_LAP = 512, SIZE_BYTES = 6 };

static bool is_between_instants(const weir_instance *self)
{
    for (size_t i = 0; i < self->feed_pipes.count; i++)
        if (weir_pipe_is_mid_instant(self->feed_pipes.items[i].pipe))
            return false;
    for (size_t i = 0; i < self->drain_pipes.count; i++)
        if (weir_pipe_is_mid_instant(self->drain_pipes.items[i]))
            return false;
    return true;
}

bool weir_instance_prepare_snapshot(weir_instance *self)
{
    WEIR_ASSERT(self->host.durable);
    self->snapshot_wanted = !is_between_instants(self);
    return !self->snapshot_wanted;
}

weir_progress weir_instance_feed_position(const weir_instance *self, size_t feed)
{
    return weir_pipe_position(self->feed_pipes.items[feed].pipe);
}

weir_progress weir_instance_drain_position(const weir_instance *self, size_t drain)
{
    const weir_pipe *pipe = self->drain_pipes.items[drain];
    return (weir_progress){pipe->taken, pipe->progress.end};
}

/* Leaves room for the size of what follows, and returns where that starts. */
static size_t begin_text(weir_buffer *out)
{
    weir_buffer_reserve(out, SIZE_BYTES);
    return out->size += SIZE_BYTES;
}

/* The size is a number like any other, but padded. */
static void end_text(weir_buffer *out, size_t start)
{
    uint64_t bits = (out->size - start) << 1;
    for (size_t i = 0; i < SIZE_BYTES; i++, bits >>= 7)
        out->bytes[start - SIZE_BYTES + i] = (char)(i + 1 < SIZE_BYTES ? bits | 0x80 : bits);
}

/* Returns the bytes of the rows that wait in pipes. */
static size_t save_head(const weir_instance *self, weir_saving *saving)
{
    weir_buffer *out = saving->out;
    size_t start = begin_text(out), waiting = 0;
    weir_save_number(out, (int64_t)self->cell_count);
    for (size_t i = 0; i < self->cell_count; i++) {
        const weir_cell *cell = &self->cells[i];
        weir_save_number(out, (int64_t)cell->site.node->prints.state);
        weir_save_number(out, cell->done);
        weir_save_number(out, cell->progress.through);
        weir_save_number(out, cell->progress.end);
        weir_save_number(out, cell->finished);
        weir_save_number(out, (int64_t)cell->parts.count);
        weir_save_number(out, (int64_t)cell->input_count);
        for (size_t e = 0; e < cell->input_count; e++)
            waiting += weir_pipe_save(&cell->inputs[e], out, &saving->value);
    }
    weir_save_number(out, (int64_t)self->drain_pipes.count);
    for (size_t i = 0; i < self->drain_pipes.count; i++)
        waiting += weir_pipe_save(self->drain_pipes.items[i], out, &saving->value);
    end_text(out, start);
    return waiting;
}

/* No name comes twice in one section, so what is gone has a section to itself. */
typedef enum { GONE, CHANGED, STALE } section_kind;

/* Returns false if the part still has stale state. */
static bool save_records(weir_part *part, section_kind kind, weir_saving *saving)
{
    if (kind == STALE)
        return !part->type->save_stale || part->type->save_stale(part, saving);
    if (kind == CHANGED) {
        part->type->save_changes(part, saving);
    } else {
        weir_buffer_append(saving->out, part->gone.bytes, part->gone.size);
        weir_buffer_free(&part->gone);
    }
    return true;
}

static bool save_section(size_t cell, size_t number, weir_part *part, section_kind kind,
                         weir_saving *saving)
{
    weir_buffer *out = saving->out;
    size_t before = out->size;
    weir_save_number(out, (int64_t)cell);
    weir_save_number(out, (int64_t)number);
    size_t start = begin_text(out);
    bool all = save_records(part, kind, saving);
    end_text(out, start);
    out->size = out->size > start ? out->size : before;
    weir_arena_reset(saving->scratch);
    return all;
}

/* Parts go in order, since saving one may change those after it. */
static bool save_sections(weir_instance *self, section_kind kind, weir_saving *saving)
{
    bool all = true;
    for (size_t i = 0; i < self->cell_count; i++) {
        size_t number = 0;
        for (weir_part *part = self->cells[i].parts.first; part; part = part->next, number++) {
            if (kind == CHANGED)
                save_section(i, number, part, GONE, saving);
            all &= save_section(i, number, part, kind, saving);
        }
    }
    return all;
}

static void begin_lap(weir_instance *self)
{
    self->lap_start = self->next_snapshot;
    for (size_t i = 0; i < self->cell_count; i++)
        for (weir_part *part = self->cells[i].parts.first; part; part = part->next)
            if (part->type->begin_lap)
                part->type->begin_lap(part);
}

static int64_t count_things(const weir_instance *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->cell_count; i++)
        for (const weir_part *part = self->cells[i].parts.first; part; part = part->next)
            count += part->count;
    return (int64_t)count;
}

bool weir_instance_snapshot(weir_instance *self, weir_buffer *out, size_t *depth, weir_error *err)
{
    WEIR_ASSERT(self->host.durable && is_between_instants(self));
    self->snapshot_wanted = false;
    weir_saving saving = {.out = out, .scratch = self->scratch, .err = err};
    size_t start = out->size;
    weir_buffer_append(out, WEIR_SNAPSHOT_MAGIC, strlen(WEIR_SNAPSHOT_MAGIC));
    weir_save_number(out, WEIR_SNAPSHOT_VERSION);
    weir_save_number(out, self->next_snapshot++);
    size_t waiting = save_head(self, &saving), records_start = out->size;
    save_sections(self, CHANGED, &saving);

    saving.enough = out->size + STALE_SHARE * (waiting + out->size - records_start);
    saving.quota = count_things(self) / LONGEST_LAP + 1;
    if (save_sections(self, STALE, &saving)) {
        self->first_needed = self->lap_start;
        begin_lap(self);
    }
    weir_buffer_free(&saving.value);

    *depth = (size_t)(self->next_snapshot - self->first_needed);
    weir_buffer_append(out, &(uint32_t){htole32((uint32_t)*depth)}, sizeof(uint32_t));
    uint64_t checksum = htole64(weir_key_hash((weir_text){out->bytes + start, out->size - start}));
    weir_buffer_append(out, &checksum, sizeof checksum);
    return !saving.failed;
}

bool weir_instance_restore(weir_instance *self, const weir_chain *chain, weir_error *err)
{
    WEIR_ASSERT(self->host.durable);
    weir_arena *arena = weir_arena_new();
    weir_image image;
    bool restored =
        weir_image_read(&image, chain, arena, err) && weir_image_load(&image, self, err);
    weir_arena_destroy(&arena);
    if (!restored)
        return false;
    for (size_t i = 0; i < self->cell_count; i++)
        for (weir_part *part = self->cells[i].parts.first; part; part = part->next)
            if (part->type->settle)
                part->type->settle(part);
    self->first_needed = image.first_needed;
    self->next_snapshot = image.number + 1;
    begin_lap(self);
    return true;
}
