/* coordination/leader/placement.h: which worker runs each instance. A pure function. */
#pragma once
#include "core/base.h"

#define WEIR_NOWHERE SIZE_MAX

typedef struct {
    size_t host;
    bool usable;
    bool draining; /* it takes only instances that can run on no other host */
} weir_placement_worker;

typedef struct {
    size_t stage;  /* any number that only its siblings share; siblings lie side by side */
    size_t host;   /* the only host that it may run on, or WEIR_NOWHERE for any */
    size_t beside; /* an earlier instance that it would rather share a worker with, or NOWHERE */
    size_t worker; /* where it is, or WEIR_NOWHERE */
} weir_seat;

/* Leaves every instance where it is if it may stay, and gives a worker to each of the others, or
 * WEIR_NOWHERE if there is none for it. A stage is spread over hosts and then over their workers,
 * and among equals the least loaded is chosen. Hosts count from 0, and are no more than workers. */
void weir_place_instances(const weir_placement_worker *workers, size_t worker_count,
                          weir_seat *seats, size_t seat_count);
