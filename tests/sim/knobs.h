/* tests/sim/knobs.h: shrinks the product's sizes, so that a few hundred records fill many batches,
 * frames and segments, and use up their credit. */
#pragma once

/* Draws the sizes for this run, or goes back to the real ones. */
void sim_knobs_turn(void);
void sim_knobs_reset(void);
