/* node/adapters/built_in.h: the adapters that need no library, and so are part of the program. */
#pragma once
#include "weir.h"

extern const weir_input_adapter weir_follow_input, weir_tcp_input, weir_generate_input;
extern const weir_output_adapter weir_tcp_output;
