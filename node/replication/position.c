#include "node/replication/position.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/wire.h"

enum { FORMAT_VERSION = 1 };

weir_pg_snapshot weir_pg_snapshot_parse(weir_arena *arena, const char *text)
{
    char *at;
    (void)strtoull(text, &at, 10);
    weir_pg_snapshot self = {.taken = true};
    self.first_unborn = (uint32_t)strtoull(at + (*at == ':'), &at, 10);
    while ((*at == ':' || *at == ',') && at[1])
        WEIR_PUSH(arena, self.running, (uint32_t)strtoull(at + 1, &at, 10));
    return self;
}

bool weir_pg_snapshot_holds(const weir_pg_snapshot *self, uint32_t transaction)
{
    if (!self->taken || (int32_t)(transaction - self->first_unborn) >= 0)
        return false;
    for (size_t i = 0; i < self->running.count; i++)
        if (self->running.items[i] == transaction)
            return false;
    return true;
}

void weir_track_column_renew(weir_track_column *self, const weir_track_column *now)
{
    self->number = now->number;
    self->definition = now->definition;
    self->last_label = now->last_label;
    self->labels = now->labels;
}

size_t weir_track_key_count(const weir_track_columns *columns)
{
    size_t count = 0;
    for (size_t c = 0; c < columns->count; c++)
        count += columns->items[c].shape.is_key;
    return count;
}

void weir_capture_position_reload(weir_capture_position *self, weir_track *track)
{
    weir_life_step(&track->life, (weir_life_event){.kind = WEIR_LIFE_RELOAD});
    self->version++;
}

weir_lsn weir_capture_position_floor(const weir_capture_position *self)
{
    weir_lsn floor = self->read;
    for (size_t i = 0; i < self->tracks.count; i++)
        if (weir_life_holds_slot(&self->tracks.items[i]->life))
            floor = WEIR_MIN(floor, self->tracks.items[i]->life.from);
    return floor;
}

bool weir_capture_position_release(weir_capture_position *self, weir_lsn marker)
{
    WEIR_ASSERT(!self->partial);
    weir_lsn read = self->read;
    for (size_t i = 0; i < self->tracks.count; i++) {
        weir_track *track = self->tracks.items[i];
        if (track->life.phase >= WEIR_PHASE_CATCHING_UP) {
            track->life.from = WEIR_MAX(track->life.from, read);
        } else if (weir_life_wants(&track->life, track->goal) == WEIR_LIFE_RELEASE) {
            weir_life_step(&track->life, (weir_life_event){WEIR_LIFE_RELEASE, read, marker});
            self->read = WEIR_MIN(self->read, track->life.from);
        }
    }
    self->version++;
    return self->read < read;
}

static void put_track(const weir_track *self, weir_buffer *out)
{
    const weir_life *life = &self->life;
    const uint64_t numbers[] = {
        self->relation,     self->fingerprint, self->file,   self->sifts,   life->phase, life->from,
        life->first_marker, life->last_marker, life->loaded, life->blurred, life->stale};
    for (size_t i = 0; i < WEIR_LENGTH(numbers); i++)
        weir_wire_put_unsigned(out, numbers[i]);
    weir_wire_put_string(out, self->subscription);
    weir_wire_put_string(out, self->schema);
    weir_wire_put_string(out, self->table);
    weir_wire_put_string(out, self->last_key);
    weir_wire_put_unsigned(out, self->snapshot.taken);
    weir_wire_put_unsigned(out, self->snapshot.first_unborn);
    weir_wire_put_unsigned(out, self->snapshot.running.count);
    for (size_t i = 0; i < self->snapshot.running.count; i++)
        weir_wire_put_unsigned(out, self->snapshot.running.items[i]);
    weir_wire_put_unsigned(out, self->columns.count);
    for (size_t c = 0; c < self->columns.count; c++) {
        const weir_track_column *column = &self->columns.items[c];
        weir_wire_put_string(out, column->shape.name);
        weir_wire_put_string(out, column->shape.type);
        weir_wire_put_unsigned(out, column->shape.is_key);
        weir_wire_put_unsigned(out, column->type);
        weir_wire_put_signed(out, column->modifier);
    }
}

/* It comes after all the tracks, and a position that ends before it is read as knowing none. */
static void put_parts(const weir_track *self, weir_buffer *out)
{
    for (size_t c = 0; c < self->columns.count; c++) {
        weir_wire_put_unsigned(out, self->columns.items[c].number);
        weir_wire_put_unsigned(out, self->columns.items[c].definition);
        weir_wire_put_unsigned(out, self->columns.items[c].last_label);
        weir_wire_put_unsigned(out, self->columns.items[c].labels);
    }
    weir_wire_put_unsigned(out, self->parts.count);
    for (size_t i = 0; i < self->parts.count; i++) {
        weir_wire_put_unsigned(out, self->parts.items[i].id);
        weir_wire_put_unsigned(out, self->parts.items[i].file);
        weir_wire_put_unsigned(out, self->parts.items[i].attachment);
    }
}

void weir_capture_position_encode(const weir_capture_position *self, weir_buffer *out)
{
    const uint64_t numbers[] = {FORMAT_VERSION,    weir_capture_position_floor(self),
                                self->version,     self->system,
                                self->read,        self->changes,
                                self->partial,     self->open,
                                self->tracks.count};
    for (size_t i = 0; i < WEIR_LENGTH(numbers); i++)
        weir_wire_put_unsigned(out, numbers[i]);
    for (size_t i = 0; i < self->tracks.count; i++)
        put_track(self->tracks.items[i], out);
    for (size_t i = 0; i < self->tracks.count; i++)
        put_parts(self->tracks.items[i], out);
    for (size_t i = 0; i < self->tracks.count; i++) {
        weir_wire_put_unsigned(out, self->tracks.items[i]->last_number);
        weir_wire_put_unsigned(out, self->tracks.items[i]->loose_key);
    }
    for (size_t i = 0; i < self->tracks.count; i++)
        weir_wire_put_unsigned(out, self->tracks.items[i]->deferred_key);
}

static uint64_t get_any(weir_wire *in)
{
    return weir_wire_get_unsigned(in, UINT64_MAX);
}

static uint32_t get_word(weir_wire *in)
{
    return (uint32_t)weir_wire_get_unsigned(in, UINT32_MAX);
}

static bool get_flag(weir_wire *in)
{
    return weir_wire_get_unsigned(in, 1);
}

static size_t get_count(weir_wire *in)
{
    return weir_wire_get_unsigned(in, in->size - in->offset);
}

static void get_life(weir_wire *in, weir_life *out)
{
    out->phase = (weir_phase)weir_wire_get_unsigned(in, WEIR_PHASE_DISTRIBUTING);
    out->from = get_any(in);
    out->first_marker = get_any(in);
    out->last_marker = get_any(in);
    out->loaded = get_flag(in);
    out->blurred = get_flag(in);
    out->stale = get_flag(in);
}

static weir_track *get_track(weir_wire *in, weir_arena *arena)
{
    weir_track *self = WEIR_NEW(arena, weir_track, 1);
    self->relation = get_word(in);
    self->fingerprint = get_any(in);
    self->file = get_word(in);
    self->sifts = get_flag(in);
    get_life(in, &self->life);
    self->subscription = weir_wire_get_string(in, arena);
    self->schema = weir_wire_get_string(in, arena);
    self->table = weir_wire_get_string(in, arena);
    self->name = weir_arena_format(arena, "%s.%s", self->schema, self->table);
    const char *last_key = weir_wire_get_string(in, arena);
    self->last_key = *last_key ? last_key : NULL;
    self->snapshot.taken = get_flag(in);
    self->snapshot.first_unborn = get_word(in);
    for (size_t left = get_count(in); left > 0; left--)
        WEIR_PUSH(arena, self->snapshot.running, get_word(in));
    for (size_t left = get_count(in); left > 0; left--) {
        weir_track_column column = {.shape.name = weir_wire_get_string(in, arena)};
        column.shape.type = weir_wire_get_string(in, arena);
        column.shape.is_key = get_flag(in);
        column.type = get_word(in);
        column.modifier = (int32_t)weir_wire_get_signed(in);
        WEIR_PUSH(arena, self->columns, column);
    }
    return self;
}

static void get_parts(weir_wire *in, weir_arena *arena, weir_track *self)
{
    for (size_t c = 0; c < self->columns.count; c++) {
        self->columns.items[c].number = get_word(in);
        self->columns.items[c].definition = get_word(in);
        self->columns.items[c].last_label = get_word(in);
        self->columns.items[c].labels = get_word(in);
    }
    for (size_t left = get_count(in); left > 0; left--) {
        weir_table_part part = {.id = get_word(in)};
        part.file = get_word(in);
        part.attachment = get_word(in);
        WEIR_PUSH(arena, self->parts, part);
    }
}

static void get_head(weir_wire *in, weir_lsn *floor, uint64_t *version)
{
    if (get_any(in) != FORMAT_VERSION)
        weir_wire_fail(in, "it is from another version of weir");
    *floor = get_any(in);
    *version = get_any(in);
}

bool weir_capture_position_decode(weir_arena *arena, weir_text bytes, weir_capture_position *out,
                                  weir_error *err)
{
    *out = (weir_capture_position){0};
    if (bytes.size == 0)
        return true;
    weir_wire in = {.bytes = bytes.bytes, .size = bytes.size};
    get_head(&in, &(weir_lsn){0}, &out->version);
    out->system = get_any(&in);
    out->read = get_any(&in);
    out->changes = get_any(&in);
    out->partial = get_any(&in);
    out->open = get_flag(&in);
    for (size_t left = get_count(&in); left > 0; left--)
        WEIR_PUSH(arena, out->tracks, get_track(&in, arena));
    bool has_parts = in.offset < in.size;
    for (size_t i = 0; has_parts && i < out->tracks.count; i++)
        get_parts(&in, arena, out->tracks.items[i]);
    for (size_t i = 0; in.offset < in.size && i < out->tracks.count; i++) {
        out->tracks.items[i]->last_number = get_word(&in);
        out->tracks.items[i]->loose_key = get_flag(&in);
    }
    for (size_t i = 0; in.offset < in.size && i < out->tracks.count; i++)
        out->tracks.items[i]->deferred_key = get_flag(&in);
    return !in.fault || weir_fail(err, "could not read the capture's position: %s", in.fault);
}

void weir_capture_position_peek(weir_text bytes, weir_lsn *floor, uint64_t *version)
{
    get_head(&(weir_wire){.bytes = bytes.bytes, .size = bytes.size}, floor, version);
}
