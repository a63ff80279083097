/* core/disk_syncer.c: the thread that waits for the disk. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "core/disk.h"
#include "core/file.h"

typedef enum { UNDER_WAY, SYNCED, FAILED } outcome;

/* The files and the error are the thread's from `begun` until it has stored an outcome. */
struct weir_disk_syncer {
    pthread_t thread;
    sem_t begun;
    int event_fd;
    weir_file **files;
    size_t count;
    weir_error error;
    _Atomic outcome outcome;
    atomic_bool leaving;
    bool busy;
};

static void *work(void *context)
{
    weir_disk_syncer *self = context;
    while (TEMP_FAILURE_RETRY(sem_wait(&self->begun)) == 0 && !self->leaving) {
        /* With all the writes under way at once, a round takes little longer than one sync. */
        for (size_t i = 1; i < self->count; i++)
            sync_file_range(self->files[i]->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        bool synced = true;
        for (size_t i = 0; i < self->count && synced; i++)
            synced = weir_disk_sync(self->files[i], &self->error);
        self->outcome = synced ? SYNCED : FAILED;
        eventfd_write(self->event_fd, 1);
    }
    return NULL;
}

weir_disk_syncer *weir_disk_syncer_new(weir_error *err)
{
    weir_disk_syncer *self = weir_alloc(sizeof *self);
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
    weir_fail_errno(err, "could not start the thread that syncs files");
    return NULL;
}

static void close_files(weir_disk_syncer *self)
{
    while (self->count > 0)
        weir_file_destroy(&self->files[--self->count]);
}

void weir_disk_syncer_destroy(weir_disk_syncer **self_p)
{
    weir_disk_syncer *self = *self_p;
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

bool weir_disk_syncer_busy(const weir_disk_syncer *self)
{
    return self->busy;
}

static bool take_file(weir_disk_syncer *self, weir_file *file)
{
    WEIR_ASSERT(!self->busy);
    if (!file)
        return false;
    self->files = weir_realloc(self->files, (self->count + 1) * sizeof(weir_file *));
    self->files[self->count++] = file;
    return true;
}

bool weir_disk_syncer_add(weir_disk_syncer *self, weir_file *file, weir_error *err)
{
    char *name = weir_strdup(file->name);
    return take_file(self, weir_file_adopt(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), name, "sync", err));
}

bool weir_disk_syncer_add_folder(weir_disk_syncer *self, const char *path, weir_error *err)
{
    return take_file(self, weir_file_open_folder(path, err));
}

void weir_disk_syncer_begin(weir_disk_syncer *self)
{
    if (self->busy || self->count == 0)
        return;
    self->busy = true;
    self->outcome = UNDER_WAY;
    sem_post(&self->begun);
}

int weir_disk_syncer_fd(const weir_disk_syncer *self)
{
    return self->event_fd;
}

bool weir_disk_syncer_check(weir_disk_syncer *self, bool *ended, weir_error *err)
{
    *ended = self->busy && self->outcome != UNDER_WAY &&
             eventfd_read(self->event_fd, &(eventfd_t){0}) == 0;
    if (!*ended)
        return true;
    self->busy = false;
    close_files(self);
    if (self->outcome == FAILED)
        *err = self->error;
    return self->outcome == SYNCED;
}
