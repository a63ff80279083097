/* cli/run/wiring.h: from the arguments of `weir run` to the inputs and outputs of its spec. */
#pragma once
#include "node/worker/group.h"

typedef struct {
    weir_strings unnamed; /* INPUT */
    weir_strings inputs;  /* -i */
    weir_strings outputs; /* -o */
} weir_wiring;

/* `spec` is the group's. It expands globs, and fails unless every input that the outputs need has
 * something to read. What it adds lies in the arena. */
bool weir_wire_up(weir_arena *arena, const weir_group *group, const weir_wiring *wiring,
                  weir_spec *spec, weir_error *err);

/* Afterwards: adds `unwritten` outputs, so that a console sees every query that needs no input
 * beyond those that are read already. */
void weir_wire_for_watching(weir_arena *arena, const weir_group *group, weir_spec *spec);

/* Whether any output of the group's spec needs the input. */
bool weir_input_is_needed(const weir_group *group, size_t input);
