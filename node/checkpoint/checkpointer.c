#include "node/checkpoint/checkpointer.h"

#include <stdlib.h>
#include <string.h>

#include "core/time.h"
#include "node/checkpoint/bytes.h"
#include "node/engine/snapshot.h"

/* However often they are urged, checkpoints are this far apart. */
#define LEAST_GAP (50 * WEIR_MILLISECOND)
enum { MOST_WAITING = 16, MOST_KEPT_BUFFER_BYTES = 1 << 20 };

typedef struct {
    const char *name;
    const weir_member_type *type;
    void *context;
} member;

/* A checkpoint that does not count yet. */
typedef struct {
    weir_arena *arena;
    int64_t number;
    int64_t oldest;           /* the first entry that it needs */
    int64_t mark;             /* the entry which says that it counts, or 0 */
    weir_keepsakes keepsakes; /* in step with the members */
} candidate;

struct weir_checkpointer {
    weir_arena *arena;
    weir_checkpointer_setup setup;
    WEIR_LIST(member) members;

    WEIR_LIST(int64_t) chain; /* the entries that the last snapshot needs */
    candidate waiting[MOST_WAITING];
    size_t waiting_count;
    int64_t counted, demanded; /* entries */

    weir_buffer bytes;
    weir_buffer standing; /* all the positions and keepsakes, as of the last checkpoint */
    weir_time taken_at;
    bool stirred, urged, demanding;
    bool blocked; /* one is due, and waits for the instance or the diary */
};

weir_checkpointer *weir_checkpointer_new(const weir_checkpointer_setup *setup)
{
    weir_checkpointer *self = weir_alloc(sizeof *self);
    const weir_checkpoint *start = &setup->start;
    *self = (weir_checkpointer){.arena = weir_arena_new(),
                                .setup = {setup->diary, setup->instance, setup->interval_ns},
                                .taken_at = WEIR_TIME_MIN,
                                .demanding = start->count == 0};
    for (size_t i = 0; i < start->keepsakes.count; i++) {
        const weir_keepsake *kept = &start->keepsakes.items[i];
        WEIR_PUSH(self->arena, self->setup.start.keepsakes,
                  (weir_keepsake){weir_arena_format(self->arena, "%s", kept->name),
                                  weir_bytes_copy(self->arena, kept->bytes)});
    }
    for (size_t i = 0; i < start->count; i++)
        WEIR_PUSH(self->arena, self->chain, self->counted = start->numbers[i]);
    return self;
}

static void drop_waiting(weir_checkpointer *self, size_t from, size_t count)
{
    for (size_t i = from; i < from + count; i++)
        weir_arena_destroy(&self->waiting[i].arena);
    self->waiting_count -= count;
    memmove(&self->waiting[from], &self->waiting[from + count],
            (self->waiting_count - from) * sizeof(candidate));
}

void weir_checkpointer_destroy(weir_checkpointer **self_p)
{
    weir_checkpointer *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    drop_waiting(self, 0, self->waiting_count);
    weir_buffer_free(&self->bytes);
    weir_buffer_free(&self->standing);
    weir_arena_destroy(&self->arena);
    free(self);
}

weir_text weir_checkpointer_join(weir_checkpointer *self, const char *name,
                                 const weir_member_type *type, void *context)
{
    WEIR_ASSERT(self->waiting_count == 0);
    WEIR_PUSH(self->arena, self->members,
              (member){weir_arena_format(self->arena, "%s", name), type, context});
    const weir_keepsakes *saved = &self->setup.start.keepsakes;
    for (size_t i = 0; i < saved->count; i++)
        if (strcmp(saved->items[i].name, name) == 0)
            return saved->items[i].bytes;
    return (weir_text){0};
}

static weir_keepsakes gather_keepsakes(weir_checkpointer *self, weir_arena *arena)
{
    weir_keepsakes keepsakes = {0};
    for (size_t i = 0; i < self->members.count; i++) {
        const member *one = &self->members.items[i];
        self->bytes.size = 0;
        one->type->save(one->context, &self->bytes);
        WEIR_PUSH(arena, keepsakes,
                  (weir_keepsake){one->name, weir_bytes_copy(arena, weir_bytes_of(&self->bytes))});
    }
    return keepsakes;
}

/* If no position has moved, a checkpoint would let nobody forget anything. */
static bool has_moved_on(weir_checkpointer *self, weir_keepsakes keepsakes)
{
    const weir_instance *instance = self->setup.instance;
    weir_buffer now = {0};
    size_t count;
    weir_archive_begin_checkpoint(&now, 0, keepsakes);
    weir_instance_feeds(instance, &count);
    for (size_t feed = 0; feed < count; feed++)
        weir_bytes_put_progress(&now, weir_instance_feed_position(instance, feed));
    weir_instance_drains(instance, &count);
    for (size_t drain = 0; drain < count; drain++)
        weir_bytes_put_progress(&now, weir_instance_drain_position(instance, drain));
    bool moved = weir_text_compare(weir_bytes_of(&now), weir_bytes_of(&self->standing)) != 0;
    weir_buffer_free(&self->standing);
    self->standing = now;
    return moved;
}

/* The oldest stays, or a slow consumer would never catch up with any. So do those with a mark on
 * its way. Entries stay in the diary either way, since later snapshots build on them. */
static void thin(weir_checkpointer *self)
{
    for (size_t i = 1; i < self->waiting_count; i++)
        if (!self->waiting[i].mark)
            drop_waiting(self, i, 1);
    if (self->waiting_count == MOST_WAITING)
        drop_waiting(self, 1, 1);
}

static void extend_chain(weir_checkpointer *self, int64_t number, size_t depth)
{
    WEIR_PUSH(self->arena, self->chain, number);
    WEIR_ASSERT(depth > 0 && depth <= self->chain.count);
    memmove(self->chain.items, self->chain.items + self->chain.count - depth,
            depth * sizeof(int64_t));
    self->chain.count = depth;
}

static bool write_candidate(weir_checkpointer *self, candidate *fresh, weir_error *err)
{
    size_t depth;
    int64_t parent = self->chain.count ? self->chain.items[self->chain.count - 1] : 0;
    self->bytes.size = 0;
    weir_archive_begin_checkpoint(&self->bytes, parent, fresh->keepsakes);
    if (!weir_instance_snapshot(self->setup.instance, &self->bytes, &depth, err))
        return false;
    weir_archive_end_checkpoint(&self->bytes, depth);
    fresh->number = weir_diary_append(self->setup.diary, weir_bytes_of(&self->bytes));
    if (self->bytes.capacity > MOST_KEPT_BUFFER_BYTES)
        weir_buffer_free(&self->bytes);
    extend_chain(self, fresh->number, depth);
    fresh->oldest = self->chain.items[0];
    return true;
}

static bool take(weir_checkpointer *self, weir_error *err)
{
    candidate fresh = {.arena = weir_arena_new()};
    fresh.keepsakes = gather_keepsakes(self, fresh.arena);
    bool wanted = has_moved_on(self, fresh.keepsakes) || self->demanding;
    if (!wanted || !write_candidate(self, &fresh, err)) {
        weir_arena_destroy(&fresh.arena);
        return !wanted;
    }
    if (self->demanding)
        self->demanded = fresh.number;
    if (self->waiting_count == MOST_WAITING)
        thin(self);
    self->waiting[self->waiting_count++] = fresh;
    return true;
}

static weir_time due_at(const weir_checkpointer *self)
{
    int64_t interval_ns = self->setup.interval_ns;
    if (self->demanding)
        return WEIR_TIME_MIN;
    if (!interval_ns || (!self->stirred && !self->urged))
        return WEIR_TIME_MAX;
    return weir_time_add(self->taken_at,
                         self->urged ? WEIR_MIN(interval_ns, LEAST_GAP) : interval_ns);
}

weir_time weir_checkpointer_deadline(const weir_checkpointer *self)
{
    return self->blocked ? WEIR_TIME_MAX : due_at(self);
}

/* While the last is still on its way to the disk, another would only wait in memory. */
static bool can_take(const weir_checkpointer *self)
{
    int64_t last = self->waiting_count ? self->waiting[self->waiting_count - 1].number : 0;
    return last <= weir_diary_durable(self->setup.diary) &&
           weir_instance_prepare_snapshot(self->setup.instance);
}

static bool is_safe(const weir_checkpointer *self, const candidate *one)
{
    bool safe = one->number <= weir_diary_durable(self->setup.diary);
    /* Every member is asked, since asking is what sets it to work. */
    for (size_t i = 0; i < self->members.count; i++) {
        const member *each = &self->members.items[i];
        if (each->type->is_safe)
            safe &= each->type->is_safe(each->context, one->keepsakes.items[i].bytes);
    }
    return safe;
}

static bool mark_the_safe(weir_checkpointer *self)
{
    candidate *newest = NULL;
    for (candidate *one = self->waiting; one < self->waiting + self->waiting_count; one++) {
        if (!one->mark && !is_safe(self, one))
            break;
        newest = one;
    }
    if (!newest || newest->mark)
        return false;
    self->bytes.size = 0;
    weir_archive_put_mark(&self->bytes, newest->number);
    newest->mark = weir_diary_append(self->setup.diary, weir_bytes_of(&self->bytes));
    return true;
}

static bool count_the_marked(weir_checkpointer *self)
{
    size_t past = self->waiting_count;
    int64_t durable = weir_diary_durable(self->setup.diary);
    while (past > 0 && (!self->waiting[past - 1].mark || self->waiting[past - 1].mark > durable))
        past--;
    if (past == 0)
        return false;
    const candidate *one = &self->waiting[past - 1];
    self->counted = one->number;
    if (self->setup.interval_ns)
        weir_diary_release(self->setup.diary, one->oldest);
    for (size_t i = 0; i < self->members.count; i++) {
        const member *each = &self->members.items[i];
        if (each->type->counted)
            each->type->counted(each->context, one->keepsakes.items[i].bytes);
    }
    drop_waiting(self, 0, past);
    return true;
}

bool weir_checkpointer_move(weir_checkpointer *self, weir_time now, bool *moved, weir_error *err)
{
    /* The first interval of a restored instance starts now. */
    if (self->taken_at == WEIR_TIME_MIN)
        self->taken_at = now;
    bool due = now >= due_at(self);
    self->blocked = due && !can_take(self);
    if (due && !self->blocked) {
        if (!take(self, err))
            return false;
        self->taken_at = now;
        self->stirred = self->urged = self->demanding = false;
        *moved = true;
    }
    *moved |= mark_the_safe(self);
    *moved |= count_the_marked(self);
    return true;
}

void weir_checkpointer_stir(weir_checkpointer *self)
{
    self->stirred = true;
}

void weir_checkpointer_urge(weir_checkpointer *self)
{
    self->urged = true;
}

bool weir_checkpointer_is_urgent(const weir_checkpointer *self)
{
    return self->urged;
}

void weir_checkpointer_demand(weir_checkpointer *self)
{
    self->demanding = true;
}

bool weir_checkpointer_is_founded(const weir_checkpointer *self)
{
    return self->counted != 0;
}

bool weir_checkpointer_is_satisfied(const weir_checkpointer *self)
{
    return !self->demanding && self->counted >= self->demanded;
}

bool weir_checkpointer_is_level(const weir_checkpointer *self)
{
    for (size_t i = 0; i < self->members.count; i++) {
        const member *each = &self->members.items[i];
        if (each->type->is_level && !each->type->is_level(each->context))
            return false;
    }
    return true;
}
