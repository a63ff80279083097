#include "cascade/syncer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { UNDER_WAY = -1 };

/* The files are the thread's from `begun` until it has stored an outcome. */
struct weir_syncer {
    pthread_t thread;
    sem_t begun;
    int event_fd;
    int *files;
    size_t count;
    atomic_int outcome; /* an errno, or 0 */
    atomic_bool leaving;
    bool busy;
};

static void *work(void *context)
{
    weir_syncer *self = context;
    while (sem_wait(&self->begun) == 0 && !self->leaving) {
        int outcome = 0;
        for (size_t i = 0; i < self->count; i++)
            outcome = fdatasync(self->files[i]) == 0 ? outcome : errno;
        self->outcome = outcome;
        eventfd_write(self->event_fd, 1);
    }
    return NULL;
}

weir_syncer *weir_syncer_new(weir_error *err)
{
    weir_syncer *self = weir_alloc(sizeof *self);
    sem_init(&self->begun, 0, 0);
    self->event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    /* Signals are for the owner, whose sleep they must end. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = self->event_fd < 0 ? errno : pthread_create(&self->thread, NULL, work, self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status == 0)
        return self;
    if (self->event_fd >= 0)
        close(self->event_fd);
    free(self);
    errno = status;
    weir_fail_errno(err, "could not start the thread that syncs logs");
    return NULL;
}

static void close_files(weir_syncer *self)
{
    while (self->count > 0)
        close(self->files[--self->count]);
}

void weir_syncer_destroy(weir_syncer **self_p)
{
    weir_syncer *self = *self_p;
    if (!self)
        return;
    self->leaving = true;
    sem_post(&self->begun);
    pthread_join(self->thread, NULL);
    sem_destroy(&self->begun);
    close_files(self);
    close(self->event_fd);
    free(self->files);
    free(self);
    *self_p = NULL;
}

bool weir_syncer_busy(const weir_syncer *self)
{
    return self->busy;
}

bool weir_syncer_add(weir_syncer *self, int fd, weir_error *err)
{
    WEIR_ASSERT(!self->busy);
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return weir_fail_errno(err, "could not sync a log");
    self->files = weir_realloc(self->files, (self->count + 1) * sizeof copy);
    self->files[self->count++] = copy;
    return true;
}

void weir_syncer_begin(weir_syncer *self)
{
    if (self->busy || self->count == 0)
        return;
    self->busy = true;
    self->outcome = UNDER_WAY;
    sem_post(&self->begun);
}

int weir_syncer_fd(const weir_syncer *self)
{
    return self->event_fd;
}

bool weir_syncer_check(weir_syncer *self, bool *ended, weir_error *err)
{
    *ended = self->busy && self->outcome != UNDER_WAY &&
             eventfd_read(self->event_fd, &(eventfd_t){0}) == 0;
    if (!*ended)
        return true;
    self->busy = false;
    close_files(self);
    errno = self->outcome;
    return errno == 0 || weir_fail_errno(err, "could not sync a log");
}
