#include "coordination/leader/placement.h"

#include <stdlib.h>

typedef struct {
    const weir_placement_worker *workers;
    size_t worker_count;
    /* The instances on each worker; and those of the stage in hand, by worker and by host. */
    uint32_t *load, *on_worker, *on_host;
    size_t next;         /* where the next search starts, so that it seldom has far to go */
    uint32_t least_load; /* no worker that takes any instance has less */
} tally;

static bool may_run(const tally *self, const weir_seat *seat, size_t worker)
{
    return worker < self->worker_count && self->workers[worker].usable &&
           (seat->host == WEIR_NOWHERE ? !self->workers[worker].draining
                                       : seat->host == self->workers[worker].host);
}

static void count_sibling(tally *self, size_t worker, int change)
{
    if (worker == WEIR_NOWHERE)
        return;
    self->on_worker[worker] += change;
    self->on_host[self->workers[worker].host] += change;
}

static bool is_better(const tally *self, size_t a, size_t b)
{
    if (self->on_worker[a] != self->on_worker[b])
        return self->on_worker[a] < self->on_worker[b];
    uint32_t near_a = self->on_host[self->workers[a].host];
    uint32_t near_b = self->on_host[self->workers[b].host];
    return near_a != near_b ? near_a < near_b : self->load[a] < self->load[b];
}

static size_t choose(tally *self, const weir_seat *seats, const weir_seat *seat)
{
    if (seat->beside != WEIR_NOWHERE && may_run(self, seat, seats[seat->beside].worker))
        return seats[seat->beside].worker;
    bool roams = seat->host == WEIR_NOWHERE;
    size_t best = WEIR_NOWHERE;
    uint32_t least_load = UINT32_MAX;
    for (size_t i = 0, worker = self->next; i < self->worker_count; i++, worker++) {
        worker = worker < self->worker_count ? worker : 0;
        if (!may_run(self, seat, worker))
            continue;
        if (roams && !self->on_host[self->workers[worker].host] &&
            self->load[worker] == self->least_load) {
            self->next = worker + 1;
            return worker; /* None could be better. */
        }
        best = best == WEIR_NOWHERE || is_better(self, worker, best) ? worker : best;
        least_load = WEIR_MIN(least_load, self->load[worker]);
    }
    if (roams)
        self->least_load = least_load;
    return best;
}

static void place_stage(tally *self, weir_seat *seats, size_t first, size_t past)
{
    for (size_t i = first; i < past; i++)
        count_sibling(self, seats[i].worker, 1);
    for (size_t i = first; i < past; i++) {
        if (seats[i].worker != WEIR_NOWHERE)
            continue;
        seats[i].worker = choose(self, seats, &seats[i]);
        count_sibling(self, seats[i].worker, 1);
        if (seats[i].worker != WEIR_NOWHERE)
            self->load[seats[i].worker]++;
    }
    for (size_t i = first; i < past; i++)
        count_sibling(self, seats[i].worker, -1);
}

void weir_place_instances(const weir_placement_worker *workers, size_t worker_count,
                          weir_seat *seats, size_t seat_count)
{
    uint32_t *counts = weir_alloc(3 * worker_count * sizeof *counts);
    tally self = {
        workers, worker_count, counts, counts + worker_count, counts + 2 * worker_count, 0, 0};
    for (size_t i = 0; i < seat_count; i++) {
        if (may_run(&self, &seats[i], seats[i].worker))
            self.load[seats[i].worker]++;
        else
            seats[i].worker = WEIR_NOWHERE;
    }
    for (size_t first = 0, past = 0; first < seat_count; first = past) {
        while (past < seat_count && seats[past].stage == seats[first].stage)
            past++;
        place_stage(&self, seats, first, past);
    }
    free(counts);
}
