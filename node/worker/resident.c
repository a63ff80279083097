#include "node/worker/resident.h"

#include <stdlib.h>

#include "coordination/registry/deployment.h"
#include "core/system.h"
#include "node/checkpoint/checkpointer.h"
#include "node/engine/snapshot.h"
#include "node/worker/lineage.h"
#include "node/worker/log_port.h"

#define USUAL_INTERVAL WEIR_SECOND
/* A partition that is quiet may never reach its goal, and then changes plan at a time of its own.
 */
#define GOAL_PATIENCE (2 * WEIR_SECOND)

struct weir_resident {
    weir_pump pump;
    weir_resident_setup setup;
    weir_loop *loop;
    weir_share *share;
    weir_instance *instance;
    weir_harness *harness;
    bool opened; /* its ports and links */

    /* These are NULL if it is not durable. */
    weir_diary *diary;
    weir_lineage *lineage;           /* until it has its state */
    weir_checkpointer *checkpointer; /* from then on */

    uint64_t cut;
    weir_time *goals;
    weir_time give_up_at; /* a steady time: on the goals, unless its inputs come further */
    weir_time behind;     /* where the slowest of them was then */
    bool halted;          /* for that cut, and its checkpoint has been demanded */
    bool finished;        /* likewise for the end */
    bool stopped;
};

static bool locate_links(weir_resident *self, weir_error *err)
{
    const weir_atlas *atlas = &self->setup.atlas;
    const weir_topology *topology = weir_plan_topology(self->setup.share.group->plan);
    for (size_t stage = 0; self->harness && stage < topology->stage_count; stage++) {
        for (size_t index = 0; index < topology->stages[stage].instance_count; index++) {
            const char *address = atlas->instance(atlas->context, stage, index);
            if (address && !weir_harness_locate(self->harness, stage, index, address, err))
                return false;
        }
    }
    return true;
}

bool weir_resident_follow(weir_resident *self, weir_error *err)
{
    const weir_atlas *atlas = &self->setup.atlas;
    const weir_share_site *site = weir_share_site_of(self->share);
    if (self->diary && !weir_diary_locate(self->diary, atlas->store(atlas->context), err))
        return false;
    for (size_t i = 0; i < site->diaries.count; i++)
        if (!weir_diary_locate(site->diaries.items[i], atlas->store(atlas->context), err))
            return false;
    for (size_t i = 0; atlas->log && i < site->log_ports.count; i++) {
        weir_log_port *port = site->log_ports.items[i];
        uint64_t incarnation;
        const char *address = atlas->log(atlas->context, port->greeting.stream, &incarnation);
        if (incarnation && !weir_log_port_locate(port, site->transport, address, incarnation, err))
            return false;
    }
    return locate_links(self, err);
}

static bool open_ports(weir_resident *self, weir_error *err)
{
    const weir_share_setup *share = &self->setup.share;
    const weir_plan *plan = share->group->plan;
    if (!weir_share_open(self->share, self->checkpointer, err))
        return false;
    weir_post post = {.group = share->group_name,
                      .incarnation = self->setup.link_incarnation,
                      .epoch = share->epoch,
                      .topology = weir_plan_topology(plan),
                      .stage = share->stage,
                      .index = share->index,
                      .instance = self->instance,
                      .library_folder = share->group->spec->library_folder,
                      .host = weir_share_host(self->share),
                      .checkpointer = self->checkpointer,
                      .forgetful = !self->checkpointer || share->group->spec->lossy,
                      .inputs = weir_plan_inputs(plan, &(size_t){0})};
    if (self->setup.exchange &&
        !(self->harness = weir_harness_new(self->setup.exchange, self->loop, &post, err)))
        return false;
    self->opened = true;
    return weir_resident_follow(self, err);
}

static bool find_state(weir_resident *self, bool *moved, weir_error *err)
{
    const weir_atlas *atlas = &self->setup.atlas;
    const weir_spec *spec = self->setup.share.group->spec;
    bool found = false;
    if (!weir_lineage_move(self->lineage, atlas->store(atlas->context), moved, &found, err))
        return false;
    if (!found)
        return true;
    int64_t interval_ns = spec->checkpoint_ns ? spec->checkpoint_ns : USUAL_INTERVAL;
    self->checkpointer = weir_checkpointer_new(
        &(weir_checkpointer_setup){self->diary, self->instance, spec->lossy ? 0 : interval_ns,
                                   weir_lineage_start(self->lineage)});
    weir_lineage_destroy(&self->lineage);
    *moved = true;
    return open_ports(self, err);
}

static bool is_running(const weir_resident *self)
{
    return !self->diary || (self->checkpointer && weir_checkpointer_is_founded(self->checkpointer));
}

/* The earliest time of a feed that is short of its input's goal, or WEIR_TIME_MAX. */
static weir_time shortfall(const weir_resident *self)
{
    const weir_share_site *site = weir_share_site_of(self->share);
    size_t count;
    const weir_port *feeds = weir_instance_feeds(self->instance, &count);
    weir_time least = WEIR_TIME_MAX;
    for (size_t i = 0; i < count; i++)
        if (feeds[i].kind == WEIR_PORT_INPUT && site->reached[i].through < self->goals[feeds[i].id])
            least = WEIR_MIN(least, site->reached[i].through);
    return least;
}

static bool is_pursuing_goals(weir_resident *self)
{
    weir_time behind = shortfall(self), now = weir_steady_time();
    if (behind != self->behind || !weir_instance_is_still(self->instance))
        self->give_up_at = now + GOAL_PATIENCE;
    self->behind = behind;
    if (behind != WEIR_TIME_MAX && now < self->give_up_at)
        return true;
    weir_share_site_of(self->share)->goals = NULL;
    return false;
}

/* Its inputs freeze between instants. Once its senders have halted too and it has run dry, it
 * halts its receivers, and takes the checkpoint that the next generation will inherit. */
static bool make_cut(weir_resident *self)
{
    weir_share_site *site = weir_share_site_of(self->share);
    site->frozen = self->cut && weir_instance_prepare_snapshot(self->instance);
    if (!site->frozen || !self->goals || self->halted || (site->goals && is_pursuing_goals(self)) ||
        !weir_harness_is_halted(self->harness, self->cut) ||
        !weir_instance_is_still(self->instance))
        return false;
    weir_harness_halt(self->harness, self->cut);
    weir_checkpointer_demand(self->checkpointer);
    return self->halted = true;
}

static bool run(weir_resident *self, bool *moved, weir_error *err)
{
    bool stirred = false;
    if (!weir_loop_move(self->loop, &stirred, err))
        return false;
    *moved |= stirred;
    if (!self->checkpointer)
        return true;
    if (stirred)
        weir_checkpointer_stir(self->checkpointer);
    if (!self->finished && weir_instance_finished(self->instance)) {
        self->finished = true;
        weir_checkpointer_demand(self->checkpointer);
    }
    *moved |= make_cut(self);
    return true;
}

static bool move(weir_pump *pump, bool *moved, weir_error *err)
{
    weir_resident *self = (weir_resident *)pump;
    if (self->stopped)
        return true;
    return (!self->diary || weir_diary_move(self->diary, moved, err)) &&
           (!self->lineage || find_state(self, moved, err)) &&
           (!is_running(self) || run(self, moved, err)) &&
           (!self->checkpointer ||
            weir_checkpointer_move(self->checkpointer, weir_steady_time(), moved, err));
}

static void prepare_wait(weir_pump *pump, weir_wait *wait)
{
    weir_resident *self = (weir_resident *)pump;
    if (self->stopped || self->lineage)
        return;
    if (is_running(self))
        weir_loop_wait(self->loop, wait);
    if (self->checkpointer)
        weir_wait_until(wait, weir_checkpointer_deadline(self->checkpointer));
    if (weir_share_site_of(self->share)->goals)
        weir_wait_until(wait, self->give_up_at);
}

static bool done(const weir_pump *pump)
{
    const weir_resident *self = (const weir_resident *)pump;
    return is_running(self) && weir_loop_done(self->loop) &&
           (!self->checkpointer ||
            (self->finished && weir_checkpointer_is_satisfied(self->checkpointer)));
}

static void waiting_for(const weir_pump *pump, weir_buffer *out)
{
    const weir_resident *self = (const weir_resident *)pump;
    if (is_running(self))
        weir_loop_waiting_for(self->loop, out);
    if (out->size || done(pump) || !self->diary || weir_diary_waiting_for(self->diary, out))
        return;
    if (self->lineage && !weir_lineage_waiting_for(self->lineage, out))
        weir_buffer_print(out, "its checkpoint to be read");
}

/* What was finished still goes out. The run is ending anyway, and has said why. */
static void stop(weir_pump *pump)
{
    weir_resident *self = (weir_resident *)pump;
    if (is_running(self) && !self->stopped)
        weir_loop_stop(self->loop, &(weir_error){0});
    self->stopped = true;
}

static void destroy(weir_pump *pump)
{
    weir_resident *self = (weir_resident *)pump;
    weir_lineage_destroy(&self->lineage);
    weir_loop_destroy(&self->loop);
    weir_checkpointer_destroy(&self->checkpointer);
    weir_diary_destroy(&self->diary);
    free(self);
}

static bool seek_state(weir_resident *self, weir_error *err)
{
    const weir_share_setup *share = &self->setup.share;
    weir_arena *arena = weir_share_site_of(self->share)->arena;
    weir_diary_options options = {weir_checkpoint_diary_name(arena, share->group_name,
                                                             self->setup.generation, share->stage,
                                                             share->index),
                                  share->life, share->epoch, false};
    self->diary = weir_diary_new(share->transport, &options);
    self->lineage = weir_lineage_new(&(weir_lineage_setup){
        share, self->instance, self->diary, self->setup.generation, self->setup.earlier});
    return weir_resident_follow(self, err);
}

weir_resident *weir_resident_new(const weir_resident_setup *setup, weir_error *err)
{
    static const weir_pump_type type = {move, prepare_wait, done, waiting_for, stop, destroy};
    weir_resident *self = weir_alloc(sizeof *self);
    *self = (weir_resident){.pump = {&type}, .setup = *setup, .loop = weir_loop_new()};
    self->share = weir_share_new(&setup->share, self->loop, err);
    self->instance = self->share ? weir_share_instance(self->share) : NULL;
    if (!self->share || !(setup->share.durable ? seek_state(self, err) : open_ports(self, err)))
        weir_resident_destroy(&self);
    return self;
}

void weir_resident_destroy(weir_resident **self_p)
{
    if (*self_p)
        destroy(&(*self_p)->pump);
    *self_p = NULL;
}

weir_pump *weir_resident_pump(weir_resident *self)
{
    return &self->pump;
}

void weir_resident_cut(weir_resident *self, uint64_t number, const weir_time *goals)
{
    if (number == self->cut || !self->harness || !self->checkpointer)
        return;
    weir_share_site *site = weir_share_site_of(self->share);
    size_t count;
    weir_plan_inputs(site->group->plan, &count);
    self->cut = number;
    self->halted = false;
    self->give_up_at = weir_steady_time() + GOAL_PATIENCE;
    site->goals = self->goals = goals ? WEIR_NEW(site->arena, weir_time, count) : NULL;
    for (size_t i = 0; goals && i < count; i++)
        self->goals[i] = goals[i];
    site->frozen &= goals != NULL; /* so that a feed is told all that an earlier cut withheld */
    weir_harness_halt(self->harness, 0);
    weir_instance_stretch(self->instance, number != 0);
}

/* An instance has used an input as far as its slowest partition, or if all have ended, its last.
 * A static table is read to its end, or tuples would wait for it where no later plan looks. */
void weir_resident_raise_goals(const weir_resident *self, weir_time *goals)
{
    const weir_share_site *site = weir_share_site_of(self->share);
    const weir_progress *reached = site->reached;
    size_t count;
    const weir_input *inputs = weir_plan_inputs(site->group->plan, &count);
    const weir_port *feeds = weir_instance_feeds(self->instance, &count);
    for (size_t i = 0; i < count; i++) {
        weir_progress all = {WEIR_TIME_MAX, WEIR_TIME_MIN};
        if (feeds[i].kind != WEIR_PORT_INPUT)
            continue;
        for (size_t j = 0; j < count; j++)
            if (feeds[j].kind == WEIR_PORT_INPUT && feeds[j].id == feeds[i].id)
                all = (weir_progress){WEIR_MIN(all.through, reached[j].through),
                                      WEIR_MAX(all.end, reached[j].end)};
        bool is_static = inputs[feeds[i].id].timing.mode == WEIR_TIMED_STATIC;
        weir_time used = is_static ? WEIR_TIME_MAX : WEIR_MIN(all.through, all.end);
        goals[feeds[i].id] = WEIR_MAX(goals[feeds[i].id], used);
    }
}

void weir_resident_report_gauges(weir_resident *self)
{
    weir_share_report_gauges(self->share);
}

weir_resident_status weir_resident_report(const weir_resident *self)
{
    bool founded = self->checkpointer && is_running(self);
    return (weir_resident_status){
        .opened = self->opened,
        .founded = founded,
        .level = founded && weir_checkpointer_is_level(self->checkpointer),
        .cut = self->goals ? self->halted && weir_checkpointer_is_satisfied(self->checkpointer)
                           : self->cut && weir_share_site_of(self->share)->frozen,
        .harness = self->harness,
        .linked = self->harness ? weir_harness_count(self->harness) : (weir_harness_counts){0},
    };
}

const weir_instance *weir_resident_instance(const weir_resident *self)
{
    return self->instance;
}
