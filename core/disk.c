#include "core/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/file.h"
#include "core/time.h"

weir_file *weir_disk_open(const char *path, weir_disk_mode mode, weir_error *err)
{
    char *name = weir_format("\"%s\"", path);
    int access = mode == WEIR_DISK_READ     ? O_RDONLY
                 : mode == WEIR_DISK_UPDATE ? O_RDWR
                                            : O_RDWR | O_CREAT;
    int fd = open(path, access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                  mode == WEIR_DISK_SHARED ? 0666 : 0600);
    return weir_file_adopt(fd, name, mode == WEIR_DISK_READ ? "open" : "write", err);
}

weir_file *weir_file_open_folder(const char *path, weir_error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        weir_fail_errno(err, "could not open the folder \"%s\"", path);
        return NULL;
    }
    weir_file *self = weir_alloc(sizeof *self);
    *self = (weir_file){.fd = fd, .name = weir_format("the folder \"%s\"", path)};
    return self;
}

bool weir_disk_lock(weir_file *file, bool *taken, weir_error *err)
{
    *taken = flock(file->fd, LOCK_EX | LOCK_NB) == 0;
    return *taken || errno == EWOULDBLOCK || weir_fail_errno(err, "could not lock %s", file->name);
}

bool weir_disk_size(weir_file *file, int64_t *size, weir_error *err)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return weir_fail_errno(err, "could not read %s", file->name);
    *size = status.st_size;
    return true;
}

bool weir_disk_truncate(weir_file *file, int64_t size, weir_error *err)
{
    return TEMP_FAILURE_RETRY(ftruncate(file->fd, size)) == 0 ||
           weir_fail_errno(err, "could not cut %s short", file->name);
}

bool weir_disk_sync(weir_file *file, weir_error *err)
{
    int result = file->kind.regular ? fdatasync(file->fd) : fsync(file->fd);
    /* EINVAL is the answer of what cannot be synced, such as a folder on some file systems. */
    return result == 0 || (errno == EINVAL && !file->kind.regular) ||
           weir_fail_errno(err, "could not sync %s", file->name);
}

bool weir_disk_sync_folder(const char *path, weir_error *err)
{
    weir_file *folder = weir_file_open_folder(path, err);
    bool synced = folder && weir_disk_sync(folder, err);
    weir_file_destroy(&folder);
    return synced;
}

weir_disk_entry weir_disk_look(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return (weir_disk_entry){0};
    return (weir_disk_entry){.exists = true,
                             .regular = S_ISREG(status.st_mode),
                             .folder = S_ISDIR(status.st_mode),
                             .size = status.st_size,
                             .modified =
                                 status.st_mtim.tv_sec * WEIR_SECOND + status.st_mtim.tv_nsec};
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool weir_disk_list(const char *folder, weir_arena *arena, weir_strings *out, weir_error *err)
{
    *out = (weir_strings){0};
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_bytes);
    if (count < 0)
        return weir_fail_errno(err, "could not list \"%s\"", folder);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            WEIR_PUSH(arena, *out, weir_arena_string(arena, name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

bool weir_disk_make_folder(const char *path, weir_error *err)
{
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return weir_fail_errno(err, "could not make \"%s\"", path);
    if (!weir_disk_look(path).folder)
        return weir_fail(err, "could not make \"%s\": a file has that name", path);
    /* One that was there may have been made by a process that died before it could sync. But a
     * parent that we may not write to is no place where we made anything. */
    char *parent = weir_format("%s/..", path);
    bool synced = access(parent, R_OK | W_OK) != 0 || weir_disk_sync_folder(parent, err);
    free(parent);
    return synced;
}

bool weir_disk_rename(const char *from, const char *to, weir_error *err)
{
    return rename(from, to) == 0 ||
           weir_fail_errno(err, "could not rename \"%s\" to \"%s\"", from, to);
}

static void *close_file(void *file)
{
    weir_file_destroy(&(weir_file *){file});
    return NULL;
}

static void close_elsewhere(weir_file **file_p)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &all);
    if (pthread_create(&thread, &attributes, close_file, *file_p) == 0)
        *file_p = NULL;
    pthread_attr_destroy(&attributes);
    weir_file_destroy(file_p);
}

/* Freeing a file's pages takes a millisecond for each megabyte, and falls to whoever lets go of it
 * last. For a large one, that is a thread that nobody waits for. */
bool weir_disk_remove(const char *path, weir_error *err)
{
    enum { LARGE_BYTES = 1 << 20 };
    weir_disk_entry entry = weir_disk_look(path);
    weir_file *held = entry.regular && entry.size >= LARGE_BYTES
                          ? weir_disk_open(path, WEIR_DISK_READ, &(weir_error){0})
                          : NULL;
    bool ok = remove(path) == 0 || errno == ENOENT ||
              weir_fail_errno(err, "could not remove \"%s\"", path);
    if (held)
        close_elsewhere(&held);
    return ok;
}
