#include "tests/sim/fiber.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 1 << 20, GUARD_BYTES = 64 << 10 };

struct sim_fiber {
    void (*run)(void);
    const void *stack;
    size_t stack_bytes;
    void *registers[5]; /* for __builtin_setjmp, which unlike swapcontext makes no system call */
    bool started;
    sim_fiber *next_spare;
};

static sim_fiber home, *spares, *starting;

#ifndef __SANITIZE_ADDRESS__
#define __sanitizer_start_switch_fiber(saved, stack, size) ((void)(saved))
#define __sanitizer_finish_switch_fiber(saved, stack, size) ((void)(saved))
#endif
#define SWITCHES __attribute__((noinline, no_sanitize("address", "undefined")))

sim_fiber *sim_fiber_new(void (*run)(void))
{
    sim_fiber *self = spares;
    if (self) {
        spares = self->next_spare;
        ASAN_UNPOISON_MEMORY_REGION(self->stack, self->stack_bytes);
    } else {
        char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
        WEIR_ASSERT(memory != MAP_FAILED && mprotect(memory, GUARD_BYTES, PROT_NONE) == 0);
        self = weir_alloc(sizeof *self);
        *self = (sim_fiber){.stack = memory + GUARD_BYTES, .stack_bytes = STACK_BYTES};
    }
    self->run = run;
    self->started = false;
    return self;
}

void sim_fiber_destroy(sim_fiber **self_p)
{
    (*self_p)->next_spare = spares;
    spares = *self_p;
    *self_p = NULL;
}

SWITCHES static void begin(void)
{
    __sanitizer_finish_switch_fiber(NULL, &home.stack, &home.stack_bytes);
    starting->run();
}

SWITCHES static void jump(sim_fiber *to)
{
    if (to->started)
        __builtin_longjmp(to->registers, 1);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = (void *)to->stack, .ss_size = to->stack_bytes};
    makecontext(&context, begin, 0);
    starting = to;
    setcontext(&context);
}

SWITCHES static void pass(sim_fiber *from, sim_fiber *to)
{
    void *saved = NULL;
    from->started = true;
    __sanitizer_start_switch_fiber(&saved, to->stack, to->stack_bytes);
    if (!__builtin_setjmp(from->registers))
        jump(to);
    __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

void sim_fiber_enter(sim_fiber *self)
{
    pass(&home, self);
}

void sim_fiber_leave(sim_fiber *self)
{
    pass(self, &home);
}
