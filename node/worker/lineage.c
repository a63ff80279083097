#include "node/worker/lineage.h"

#include <stdlib.h>

#include "coordination/registry/deployment.h"
#include "node/engine/snapshot.h"

typedef struct {
    size_t stage, index;
    weir_diary *diary;
    weir_archive *archive;
} forebear;

struct weir_lineage {
    weir_lineage_setup setup;
    weir_arena *arena;
    weir_archive *own;
    bool inherits;
    WEIR_LIST(forebear) forebears;
    weir_checkpoint start;
};

weir_lineage *weir_lineage_new(const weir_lineage_setup *setup)
{
    weir_lineage *self = weir_alloc(sizeof *self);
    *self = (weir_lineage){.setup = *setup, .arena = weir_arena_new(), .own = weir_archive_new()};
    return self;
}

void weir_lineage_destroy(weir_lineage **self_p)
{
    weir_lineage *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    for (size_t i = 0; i < self->forebears.count; i++) {
        weir_diary_destroy(&self->forebears.items[i].diary);
        weir_archive_destroy(&self->forebears.items[i].archive);
    }
    weir_archive_destroy(&self->own);
    weir_arena_destroy(&self->arena);
    free(self);
}

static bool has_port(const weir_port *ports, size_t count, weir_port_kind kind)
{
    for (size_t i = 0; i < count; i++)
        if (ports[i].kind == kind)
            return true;
    return false;
}

static bool both_have(const weir_instance *a, const weir_instance *b, weir_port_kind kind)
{
    const weir_port *(*list)(const weir_instance *, size_t *) =
        kind == WEIR_PORT_INPUT ? weir_instance_feeds : weir_instance_drains;
    size_t a_count, b_count;
    const weir_port *a_ports = list(a, &a_count), *b_ports = list(b, &b_count);
    return has_port(a_ports, a_count, kind) && has_port(b_ports, b_count, kind);
}

/* Stages may be cut differently now, so any that had inputs or outputs may have had ours. */
static bool may_have_keepsakes(const weir_lineage *self, size_t stage, size_t index)
{
    weir_instance_host host = {.budget = &(weir_budget){SIZE_MAX, 0}};
    weir_instance *old =
        weir_instance_new(self->setup.earlier->plan, stage, index, &host, &(weir_error){0});
    bool may = old && (both_have(old, self->setup.instance, WEIR_PORT_INPUT) ||
                       both_have(old, self->setup.instance, WEIR_PORT_OUTPUT));
    weir_instance_destroy(&old);
    return may;
}

static void seek_forebears(weir_lineage *self)
{
    const weir_share_setup *share = self->setup.share;
    const weir_plan *earlier = self->setup.earlier->plan;
    const weir_topology *topology = weir_plan_topology(earlier);
    for (size_t stage = 0; stage < topology->stage_count; stage++) {
        for (size_t index = 0; index < topology->stages[stage].instance_count; index++) {
            if (!weir_instance_descends(self->setup.instance, earlier, stage, index) &&
                !may_have_keepsakes(self, stage, index))
                continue;
            weir_diary_options options = {weir_checkpoint_diary_name(self->arena, share->group_name,
                                                                     self->setup.generation - 1,
                                                                     stage, index),
                                          share->life, share->epoch, .read_only = true};
            WEIR_PUSH(self->arena, self->forebears,
                      (forebear){stage, index, weir_diary_new(share->transport, &options),
                                 weir_archive_new()});
        }
    }
    self->inherits = true;
}

static bool inherit(weir_lineage *self, weir_error *err)
{
    const weir_plan *earlier = self->setup.earlier->plan;
    WEIR_LIST(weir_chain) chains = {0};
    for (size_t i = 0; i < self->forebears.count; i++) {
        const forebear *one = &self->forebears.items[i];
        weir_checkpoint cut;
        if (!weir_archive_choose(one->archive, false, &cut, err))
            return false;
        if (cut.count == 0)
            return weir_fail(err, "instance %zu of the earlier stage %zu left none", one->index + 1,
                             one->stage + 1);
        for (size_t k = 0; k < cut.keepsakes.count; k++)
            WEIR_PUSH(self->arena, self->start.keepsakes, cut.keepsakes.items[k]);
        if (weir_instance_descends(self->setup.instance, earlier, one->stage, one->index))
            WEIR_PUSH(self->arena, chains,
                      (weir_chain){one->stage, one->index, cut.snapshots, cut.count});
    }
    return weir_instance_inherit(self->setup.instance, earlier, chains.items, chains.count, err);
}

static bool read_diary(weir_diary *diary, weir_archive *archive, bool *moved, bool *all,
                       weir_error *err)
{
    if (!weir_archive_read(archive, diary, moved, err))
        return false;
    *all &= weir_diary_is_open(diary) && weir_diary_is_read(diary);
    return true;
}

static bool follow_forebears(weir_lineage *self, const char *address, bool *moved, bool *found,
                             weir_error *err)
{
    *found = true;
    for (size_t i = 0; i < self->forebears.count; i++) {
        const forebear *one = &self->forebears.items[i];
        if (!weir_diary_locate(one->diary, address, err) ||
            !weir_diary_move(one->diary, moved, err) ||
            !read_diary(one->diary, one->archive, moved, found, err))
            return false;
    }
    return !*found || inherit(self, err);
}

/* All of a lossy group restarts together, so each goes back to the checkpoint that it began with.
 */
static bool follow_own(weir_lineage *self, bool *moved, bool *found, weir_error *err)
{
    const weir_share_setup *share = self->setup.share;
    *found = true;
    if (!read_diary(self->setup.diary, self->own, moved, found, err))
        return false;
    if (!*found)
        return true;
    if (!weir_archive_choose(self->own, share->group->spec->lossy, &self->start, err))
        return false;
    if (share->skips_ahead) {
        self->start.count = 0;
    } else if (self->start.count > 0) {
        weir_chain chain = {share->stage, share->index, self->start.snapshots, self->start.count};
        return weir_instance_restore(self->setup.instance, &chain, err);
    } else if (self->setup.generation > 0) {
        if (!self->setup.earlier)
            return weir_fail(err, "its store has none");
        seek_forebears(self);
        *found = false;
        *moved = true;
    }
    return true;
}

bool weir_lineage_move(weir_lineage *self, const char *address, bool *moved, bool *found,
                       weir_error *err)
{
    if (self->inherits ? follow_forebears(self, address, moved, found, err)
                       : follow_own(self, moved, found, err))
        return true;
    const weir_share_setup *share = self->setup.share;
    return weir_error_prefix(
        err, "could not restore instance %zu of stage \"%s\" from a checkpoint", share->index + 1,
        weir_plan_topology(share->group->plan)->stages[share->stage].name);
}

bool weir_lineage_waiting_for(const weir_lineage *self, weir_buffer *out)
{
    for (size_t i = 0; i < self->forebears.count; i++)
        if (weir_diary_waiting_for(self->forebears.items[i].diary, out))
            return true;
    return false;
}

weir_checkpoint weir_lineage_start(const weir_lineage *self)
{
    return self->start;
}
