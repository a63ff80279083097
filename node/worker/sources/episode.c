#include "node/worker/sources/episode.h"

#include <string.h>

#include "cascade/frame.h"
#include "node/checkpoint/bytes.h"

enum { FORMAT_VERSION = 1 };
/* The columns that a stored batch has after the records' own. */
enum { TIMES, LINES, TEXTS, ADDED_COLUMNS };

weir_episode *weir_episode_new(void)
{
    weir_arena *arena = weir_arena_new();
    weir_episode *self = WEIR_NEW(arena, weir_episode, 1);
    self->arena = arena;
    return self;
}

void weir_episode_destroy(weir_episode **self_p)
{
    weir_episode *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < self->scenes.count; i++)
        weir_batch_release(&self->scenes.items[i].records.batch);
    weir_arena *arena = self->arena;
    weir_arena_destroy(&arena);
}

void weir_episode_add(weir_episode *self, weir_scene scene)
{
    scene.text = weir_bytes_copy(self->arena, scene.text);
    self->bytes += sizeof scene + scene.text.size;
    if (scene.records.batch)
        self->bytes += weir_arena_size(scene.records.batch->arena);
    WEIR_PUSH(self->arena, self->scenes, scene);
}

void weir_episode_add_event(weir_episode *self, uint32_t tap, const weir_tap_event *event)
{
    static const weir_scene_kind kinds[] = {
        [WEIR_TAP_JOIN] = WEIR_SCENE_JOIN,
        [WEIR_TAP_RECORDS] = WEIR_SCENE_RECORDS,
        [WEIR_TAP_HEARTBEAT] = WEIR_SCENE_HEARTBEAT,
        [WEIR_TAP_LEAVE] = WEIR_SCENE_LEAVE,
        [WEIR_TAP_BEGIN] = WEIR_SCENE_BEGIN,
        [WEIR_TAP_COMMIT] = WEIR_SCENE_COMMIT,
        [WEIR_TAP_END] = WEIR_SCENE_END,
    };
    weir_scene scene = {kinds[event->kind], tap, event->partition, .time = event->time};
    if (event->kind == WEIR_TAP_JOIN)
        scene.text = (weir_text){event->name, strlen(event->name)};
    if (event->kind == WEIR_TAP_RECORDS)
        scene.records = event->records;
    weir_episode_add(self, scene);
}

/* The times on the wire must be in order, and these need not be, so they go as a column. */
static void put_rows(const weir_records *records, size_t from, size_t count, weir_buffer *out)
{
    const weir_batch *rows = records->batch;
    weir_batch *stored = weir_batch_shell(rows->column_count + ADDED_COLUMNS, count);
    memset(stored->times, 0, count * sizeof *stored->times);
    for (size_t c = 0; c < rows->column_count; c++)
        stored->columns[c] = weir_column_slice(rows->columns[c], from);
    weir_column *added = stored->columns + rows->column_count;
    added[TIMES] = (weir_column){WEIR_STORE_INT, .ints = rows->times + from};
    added[LINES] = (weir_column){WEIR_STORE_INT, .ints = (int64_t *)records->lines + from};
    added[TEXTS] = (weir_column){WEIR_STORE_TEXT, .texts = (weir_text *)records->texts + from};
    weir_wire_put_batch(out, stored);
    weir_batch_release(&stored);
}

static void put_scene(const weir_scene *scene, size_t from, size_t count, weir_buffer *out)
{
    weir_wire_put_unsigned(out, scene->kind);
    weir_wire_put_unsigned(out, scene->tap);
    weir_wire_put_unsigned(out, scene->partition);
    weir_wire_put_signed(out, scene->time);
    weir_bytes_put(out, scene->text);
    if (!scene->records.batch)
        return;
    put_rows(&scene->records, from, count, out);
    weir_wire_put_unsigned(out, from ? 0 : scene->records.reject_count);
    for (size_t i = 0; from == 0 && i < scene->records.reject_count; i++) {
        const weir_reject *reject = &scene->records.rejects[i];
        weir_wire_put_unsigned(out, reject->line);
        weir_wire_put_string(out, reject->reason);
        weir_bytes_put(out, reject->record);
    }
}

void weir_episode_encode(const weir_episode *self, weir_buffer *out)
{
    weir_wire_put_unsigned(out, FORMAT_VERSION);
    weir_wire_put_signed(out, self->at);
    weir_wire_put_signed(out, self->ceiling);
    for (size_t i = 0; i < self->scenes.count; i++) {
        const weir_scene *scene = &self->scenes.items[i];
        size_t rows = scene->records.batch ? scene->records.batch->count : 0, from = 0;
        do {
            size_t count = WEIR_MIN(rows - from, (size_t)WEIR_MOST_FRAME_ROWS);
            put_scene(scene, from, count, out);
            from += count;
        } while (from < rows);
    }
}

static weir_records get_rows(weir_wire *in, const weir_schema *schema)
{
    weir_batch *rows = weir_wire_get_batch(in);
    if (!rows)
        return (weir_records){.batch = weir_batch_new(schema, 0)};
    const weir_column *added = rows->columns + schema->count;
    bool fits = rows->column_count == schema->count + ADDED_COLUMNS &&
                added[TIMES].storage == WEIR_STORE_INT && added[LINES].storage == WEIR_STORE_INT &&
                added[TEXTS].storage == WEIR_STORE_TEXT;
    rows->column_count = fits ? schema->count : rows->column_count;
    if (!fits || !weir_frame_check_layout(rows, schema, &(weir_error){0})) {
        weir_wire_fail(in, "its records have other columns than the input");
        return (weir_records){.batch = rows};
    }
    rows->times = added[TIMES].ints;
    return (weir_records){
        .batch = rows, .lines = (uint64_t *)added[LINES].ints, .texts = added[TEXTS].texts};
}

static weir_records get_records(weir_wire *in, const weir_schema *schema)
{
    weir_records records = get_rows(in, schema);
    weir_arena *arena = records.batch->arena;
    records.reject_count = weir_bytes_get_count(in);
    weir_reject *rejects = WEIR_NEW(arena, weir_reject, records.reject_count);
    for (size_t i = 0; i < records.reject_count; i++) {
        rejects[i].line = weir_wire_get_unsigned(in, UINT64_MAX);
        rejects[i].reason = weir_wire_get_string(in, arena);
        rejects[i].record = weir_bytes_copy(arena, weir_bytes_get(in));
    }
    records.rejects = rejects;
    return records;
}

weir_episode *weir_episode_decode(weir_text bytes, const weir_schema *schema, size_t tap_count,
                                  weir_error *err)
{
    weir_episode *self = weir_episode_new();
    weir_wire in = weir_bytes_open(bytes);
    if (weir_wire_get_unsigned(&in, UINT64_MAX) != FORMAT_VERSION)
        weir_wire_fail(&in, "it is from a later version of weir");
    self->at = weir_wire_get_signed(&in);
    self->ceiling = weir_wire_get_signed(&in);
    while (!in.fault && in.offset < in.size) {
        weir_scene scene = {.kind =
                                (weir_scene_kind)weir_wire_get_unsigned(&in, WEIR_SCENE_POSITION)};
        scene.tap = (uint32_t)weir_wire_get_unsigned(&in, tap_count - 1);
        scene.partition = (uint32_t)weir_wire_get_unsigned(&in, UINT32_MAX);
        scene.time = weir_wire_get_signed(&in);
        scene.text = weir_bytes_get(&in);
        if (scene.kind == WEIR_SCENE_RECORDS)
            scene.records = get_records(&in, schema);
        weir_episode_add(self, scene);
    }
    if (!weir_bytes_close(&in, "input", err))
        weir_episode_destroy(&self);
    return self;
}
