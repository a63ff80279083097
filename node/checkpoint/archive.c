#include "node/checkpoint/archive.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "node/checkpoint/bytes.h"

enum { FORMAT_VERSION = 1 };
enum { ENTRY_CHECKPOINT, ENTRY_MARK };

typedef struct {
    int64_t number, parent;
    size_t depth;
    weir_keepsakes keepsakes;
    weir_text snapshot;
} entry;

struct weir_archive {
    weir_arena *arena;
    WEIR_LIST(entry) entries;
    int64_t first_counted, last_counted;
};

void weir_archive_begin_checkpoint(weir_buffer *out, int64_t parent, weir_keepsakes keepsakes)
{
    weir_wire_put_unsigned(out, FORMAT_VERSION);
    weir_wire_put_unsigned(out, ENTRY_CHECKPOINT);
    weir_wire_put_signed(out, parent);
    weir_wire_put_unsigned(out, keepsakes.count);
    for (size_t i = 0; i < keepsakes.count; i++) {
        weir_wire_put_string(out, keepsakes.items[i].name);
        weir_bytes_put(out, keepsakes.items[i].bytes);
    }
}

/* The depth comes last, since it is known only once the snapshot has been written in place. */
void weir_archive_end_checkpoint(weir_buffer *out, size_t depth)
{
    uint64_t stored = htole64(depth);
    weir_buffer_append(out, &stored, sizeof stored);
}

void weir_archive_put_mark(weir_buffer *out, int64_t checkpoint)
{
    weir_wire_put_unsigned(out, FORMAT_VERSION);
    weir_wire_put_unsigned(out, ENTRY_MARK);
    weir_wire_put_signed(out, checkpoint);
}

weir_archive *weir_archive_new(void)
{
    weir_archive *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    return self;
}

void weir_archive_destroy(weir_archive **self_p)
{
    weir_archive *self = *self_p;
    *self_p = NULL;
    if (self)
        weir_arena_destroy(&self->arena);
    free(self);
}

static void add_checkpoint(weir_archive *self, int64_t number, weir_wire *in)
{
    entry fresh = {.number = number, .parent = weir_wire_get_signed(in)};
    for (size_t left = weir_bytes_get_count(in); left > 0; left--) {
        weir_keepsake one = {.name = weir_wire_get_string(in, self->arena)};
        one.bytes = weir_bytes_copy(self->arena, weir_bytes_get(in));
        WEIR_PUSH(self->arena, fresh.keepsakes, one);
    }
    uint64_t depth;
    if (in->size - in->offset < sizeof depth)
        weir_wire_fail(in, "it is cut short");
    if (in->fault)
        return;
    size_t size = in->size - in->offset - sizeof depth;
    memcpy(&depth, in->bytes + in->offset + size, sizeof depth);
    fresh.depth = le64toh(depth);
    fresh.snapshot = weir_bytes_copy(self->arena, (weir_text){in->bytes + in->offset, size});
    WEIR_PUSH(self->arena, self->entries, fresh);
}

bool weir_archive_add(weir_archive *self, int64_t number, weir_text bytes, weir_error *err)
{
    weir_wire in = weir_bytes_open(bytes);
    if (weir_wire_get_unsigned(&in, UINT64_MAX) != FORMAT_VERSION)
        weir_wire_fail(&in, "it is from a later version of weir");
    if (weir_wire_get_unsigned(&in, ENTRY_MARK) == ENTRY_CHECKPOINT) {
        add_checkpoint(self, number, &in);
    } else {
        self->last_counted = weir_wire_get_signed(&in);
        self->first_counted = self->first_counted ? self->first_counted : self->last_counted;
    }
    return !in.fault ||
           weir_fail(err, "could not read checkpoint %" PRId64 ": %s", number, in.fault);
}

bool weir_archive_read(weir_archive *self, weir_diary *diary, bool *moved, weir_error *err)
{
    int64_t number;
    weir_text bytes;
    while (weir_diary_is_open(diary) && weir_diary_read(diary, &number, &bytes)) {
        *moved = true;
        if (!weir_archive_add(self, number, bytes, err))
            return false;
    }
    return true;
}

/* Parents come before their children, so one pass backwards finds a whole chain. */
static const entry *find_before(const weir_archive *self, size_t *at, int64_t number)
{
    while (*at > 0)
        if (self->entries.items[--*at].number == number)
            return &self->entries.items[*at];
    return NULL;
}

bool weir_archive_choose(weir_archive *self, bool first, weir_checkpoint *out, weir_error *err)
{
    int64_t counted = first ? self->first_counted : self->last_counted;
    *out = (weir_checkpoint){0};
    if (!counted)
        return true;
    size_t at = self->entries.count;
    const entry *link = find_before(self, &at, counted);
    size_t left = link && link->depth <= at + 1 ? link->depth : 0;
    if (left > 0)
        *out = (weir_checkpoint){link->keepsakes, WEIR_NEW(self->arena, weir_text, left),
                                 WEIR_NEW(self->arena, int64_t, left), left};
    for (; left > 0 && link; link = find_before(self, &at, link->parent)) {
        out->snapshots[--left] = link->snapshot;
        out->numbers[left] = link->number;
    }
    return (out->count > 0 && left == 0) ||
           weir_fail(err, "some of checkpoint %" PRId64 " is missing", counted);
}
