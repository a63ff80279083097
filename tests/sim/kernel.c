/* tests/sim/kernel.c: the C library's clocks, chance, threads and waiting. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include "core/system.h"
#include "tests/sim/chance.h"
#include "tests/sim/fake.h"
#include "tests/sim/process.h"
#include "tests/sim/trace.h"

static sim_machine *machine(void)
{
    return &sim_machines[sim_self()->machine];
}

/* Work takes time too, and others run meanwhile. But only the steady clock gives them a turn,
 * because the log reads the other, and a trace must not change the run. */
SIM_FAKE(int, clock_gettime, clockid_t clock, struct timespec *out)
{
    if (clock != CLOCK_REALTIME && sim_one_in(16))
        sim_sleep(sim_spread(2 * WEIR_MICROSECOND, WEIR_MILLISECOND));
    weir_time time = sim_now() + (clock == CLOCK_REALTIME ? machine()->wall_offset_ns
                                                          : machine()->steady_offset_ns);
    *out = (struct timespec){time / WEIR_SECOND, time % WEIR_SECOND};
    return 0;
}

SIM_FAKE(ssize_t, getrandom, void *bytes, size_t size, unsigned flags)
{
    (void)flags;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)sim_draw();
    return (ssize_t)size;
}

SIM_FAKE(size_t, weir_memory_size, void)
{
    return (size_t)1 << 30;
}

SIM_FAKE(pid_t, getpid, void)
{
    return sim_self()->pid;
}

SIM_FAKE(pid_t, getppid, void)
{
    return 1;
}

SIM_FAKE(char *, getenv, const char *name)
{
    const char *own = sim_self() ? sim_self()->variable : NULL;
    size_t size = strlen(name);
    return own && strncmp(own, name, size) == 0 && own[size] == '=' ? (char *)own + size + 1 : NULL;
}

SIM_FAKE(int, isatty, int fd)
{
    (void)fd;
    return 0;
}

static int count_ready(struct pollfd *fds, size_t count)
{
    int ready = 0;
    for (struct pollfd *one = fds; one < fds + count; one++) {
        const sim_handle *handle = sim_handle_find(one->fd);
        if (one->fd >= 0 && !handle)
            sim_fail("%s waits for descriptor %d, which is not open", sim_self()->name, one->fd);
        one->revents = handle && (!handle->readable || handle->readable(handle)) ? one->events : 0;
        ready += one->revents != 0;
    }
    return ready;
}

static int wait_for(struct pollfd *fds, size_t count, int64_t timeout_ns)
{
    weir_time deadline = timeout_ns < 0 ? WEIR_TIME_MAX : weir_time_add(sim_now(), timeout_ns);
    int ready;
    while (!(ready = count_ready(fds, count)) && sim_now() < deadline)
        sim_wait(deadline);
    return ready;
}

SIM_FAKE(int, ppoll, struct pollfd *fds, nfds_t count, const struct timespec *timeout,
         const sigset_t *mask)
{
    (void)mask;
    return wait_for(fds, count, timeout ? timeout->tv_sec * WEIR_SECOND + timeout->tv_nsec : -1);
}

SIM_FAKE(int, poll, struct pollfd *fds, nfds_t count, int timeout_ms)
{
    return wait_for(fds, count, timeout_ms * WEIR_MILLISECOND);
}

SIM_FAKE(int, close, int fd)
{
    sim_handle *handle = sim_handle_find(fd);
    if (!handle)
        sim_fail("%s closes descriptor %d, which is not open", sim_self()->name, fd);
    sim_handle_close(handle);
    return 0;
}

typedef struct {
    sim_handle handle;
    eventfd_t count;
} bell;

static bool has_rung(const sim_handle *handle)
{
    return ((const bell *)handle)->count > 0;
}

static void free_bell(sim_handle *handle)
{
    free(handle);
}

int sim_bell_new(void)
{
    bell *self = weir_alloc(sizeof *self);
    self->handle = (sim_handle){.close = free_bell, .readable = has_rung};
    return sim_handle_open(&self->handle);
}

void sim_bell_ring(sim_process *owner, int fd)
{
    for (sim_handle *handle = owner->handles; handle; handle = handle->next)
        if (handle->fd == fd)
            ((bell *)handle)->count++;
    sim_stir(owner);
}

SIM_FAKE(int, eventfd, unsigned initial, int flags)
{
    WEIR_ASSERT(initial == 0 && flags & EFD_NONBLOCK);
    return sim_bell_new();
}

SIM_FAKE(int, eventfd_write, int fd, eventfd_t count)
{
    (void)count;
    sim_bell_ring(sim_self(), fd);
    return 0;
}

SIM_FAKE(int, eventfd_read, int fd, eventfd_t *count)
{
    bell *self = (bell *)sim_handle_find(fd);
    *count = self->count;
    self->count = 0;
    errno = EAGAIN;
    return *count ? 0 : -1;
}

SIM_FAKE(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
         void *(*run)(void *), void *context)
{
    (void)attributes;
    *thread = (pthread_t)sim_thread_start(run, context);
    return 0;
}

SIM_FAKE(int, pthread_join, pthread_t thread, void **out)
{
    void *result = sim_thread_join((sim_thread *)thread); // NOLINT(performance-no-int-to-ptr)
    if (out)
        *out = result;
    return 0;
}

SIM_FAKE(int, pthread_mutex_lock, pthread_mutex_t *mutex)
{
    while (pthread_mutex_trylock(mutex) != 0)
        sim_sleep(100 * WEIR_MICROSECOND);
    return 0;
}

SIM_FAKE(int, sem_wait, sem_t *semaphore)
{
    while (sem_trywait(semaphore) != 0)
        sim_wait(WEIR_TIME_MAX);
    return 0;
}

SIM_FAKE(int, sem_post, sem_t *semaphore)
{
    sim_stir(sim_self());
    return SIM_REAL(sem_post)(semaphore);
}
