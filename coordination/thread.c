#include "coordination/thread.h"

#include <signal.h>
#include <sys/eventfd.h>

#include "core/base.h"

pthread_t weir_thread_start(void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int result = pthread_create(&thread, NULL, run, context);
    WEIR_ASSERT(result == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

int weir_bell_new(void)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    WEIR_ASSERT(bell >= 0);
    return bell;
}

void weir_bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

bool weir_bell_silence(int bell)
{
    eventfd_t count;
    return eventfd_read(bell, &count) == 0;
}
