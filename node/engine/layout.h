/* node/engine/layout.h: the inside of an instance. Private to this folder. */
#pragma once
#include "node/engine/cell.h"
#include "node/engine/instance.h"
#include "node/plan/staged.h"

struct weir_instance {
    weir_arena *arena, *scratch;
    const weir_staged *plan;
    weir_instance_host host;
    size_t stage, index;
    weir_pool *backlog; /* for what waits in pipes */

    weir_cell *cells; /* each after those that it reads */
    size_t cell_count;
    WEIR_LIST(weir_port) feeds, drains;
    WEIR_LIST(weir_cell_outlet) feed_pipes;
    WEIR_LIST(weir_pipe *) drain_pipes;
    WEIR_LIST(const weir_node *) drain_nodes;
    WEIR_LIST(size_t) drain_origins; /* the nodes that make their rows */

    bool snapshot_wanted, stretched;
    /* Snapshots are numbered along their chain. */
    int64_t next_snapshot, first_needed, lap_start;
};

/* How many pipes lead into the cell of a node on that instance. */
size_t weir_count_inputs(const weir_staged *plan, const weir_node *node, size_t index);
