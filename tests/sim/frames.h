/* tests/sim/frames.h: messages between processes, as lines of the detailed trace. */
#pragma once
#include "core/types.h"

void sim_frame_trace(const char *receiver, weir_text message);
