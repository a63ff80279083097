/* tests/sim/fake.h: how the simulator takes the place of one function. sim.mk finds each use of
 * SIM_FAKE, and has the linker send every call from another file there. */
#pragma once

/* Starts the definition, which the compiler checks against the real declaration. */
#define SIM_FAKE(result, name, ...)                \
    __typeof__(name) __wrap_##name, __real_##name; \
    result __wrap_##name(__VA_ARGS__)

#define SIM_REAL(name) __real_##name
