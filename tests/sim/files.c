/* tests/sim/files.c: the C library's calls on files, over the simulated disk. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/sim/chance.h"
#include "tests/sim/disk.h"
#include "tests/sim/fake.h"
#include "tests/sim/process.h"
#include "tests/sim/trace.h"

/* What a descriptor and its duplicates share. */
typedef struct {
    sim_node *node;
    char *path;
    size_t offset, users;
    int flags;
} opening;

typedef struct {
    sim_handle handle;
    opening *file;
    FILE *stream;
} descriptor;

static int refuse(int cause)
{
    errno = cause;
    return -1;
}

static sim_machine *machine(void)
{
    return &sim_machines[sim_self()->machine];
}

static void close_descriptor(sim_handle *handle)
{
    opening *file = ((descriptor *)handle)->file;
    free(handle);
    if (--file->users)
        return;
    if (file->node->locker == file)
        file->node->locker = NULL;
    free(file->path);
    free(file);
}

static int add_descriptor(opening *file)
{
    descriptor *self = weir_alloc(sizeof *self);
    *self = (descriptor){.handle.close = close_descriptor, .file = file};
    file->users++;
    return sim_handle_open(&self->handle);
}

static opening *opened(int fd)
{
    const sim_handle *handle = sim_handle_find(fd);
    if (!handle || handle->close != close_descriptor)
        sim_fail("%s uses descriptor %d, which is not a file", sim_self()->name, fd);
    return ((const descriptor *)handle)->file;
}

static sim_node *create(const char *path, bool is_folder)
{
    char *name;
    sim_node *folder = sim_disk_find_parent(path, &name), *node = NULL;
    if (folder && machine()->disk_full && sim_one_in(2)) {
        errno = ENOSPC;
    } else if (folder) {
        SIM_DETAIL("creates %s", path);
        sim_folder_link(folder, name, node = sim_node_new(is_folder), NULL);
        sim_step();
    }
    free(name);
    return node;
}

SIM_FAKE(int, open, const char *path, int flags, ...)
{
    sim_node *node = sim_disk_find(path);
    sim_disk_see(path);
    if (node && flags & O_CREAT && flags & O_EXCL)
        return refuse(EEXIST);
    if (!node && !(flags & O_CREAT && (node = create(path, false))))
        return -1;
    if (node->is_folder ? (flags & O_ACCMODE) != O_RDONLY : flags & O_DIRECTORY)
        return refuse(node->is_folder ? EISDIR : ENOTDIR);
    if (flags & O_TRUNC)
        sim_file_resize(node, 0);
    opening *file = weir_alloc(sizeof *file);
    *file = (opening){.node = node, .path = sim_disk_resolve(path), .flags = flags};
    return add_descriptor(file);
}

SIM_FAKE(int, mkostemp, char *path, int flags)
{
    snprintf(path + strlen(path) - 6, 7, "%06x", (unsigned)sim_below(1 << 24));
    return open(path, O_RDWR | O_CREAT | O_EXCL | flags, 0600);
}

SIM_FAKE(int, fcntl, int fd, int command, ...)
{
    switch (command) {
    case F_DUPFD_CLOEXEC:
        return fd == STDERR_FILENO ? sim_bell_new() : add_descriptor(opened(fd));
    case F_GETFL:
        return opened(fd)->flags;
    case F_GETLK: /* A keeper's lock is for `weir up` and `down`, which never run here. */
        return refuse(ENOLCK);
    case F_SETLK:
    case F_GETFD:
    case F_SETFL:
    case F_SETPIPE_SZ:
        return 0;
    default:
        sim_fail("%s calls fcntl with command %d", sim_self()->name, command);
    }
}

SIM_FAKE(int, flock, int fd, int operation)
{
    opening *file = opened(fd);
    WEIR_ASSERT(operation == (LOCK_EX | LOCK_NB));
    if (file->node->locker && file->node->locker != file)
        return refuse(EWOULDBLOCK);
    file->node->locker = file;
    return 0;
}

SIM_FAKE(ssize_t, pread, int fd, void *out, size_t room, off_t offset)
{
    const sim_node *node = opened(fd)->node;
    if (node->is_folder)
        return refuse(EISDIR);
    if ((size_t)offset >= node->bytes.size)
        return 0;
    size_t size = WEIR_MIN(room, node->bytes.size - (size_t)offset);
    memcpy(out, node->bytes.bytes + offset, size);
    if (node->read_ns_per_byte)
        sim_sleep((int64_t)WEIR_MIN(size, (size_t)256) * node->read_ns_per_byte);
    return (ssize_t)size;
}

SIM_FAKE(ssize_t, pwrite, int fd, const void *bytes, size_t size, off_t offset)
{
    const opening *file = opened(fd);
    if ((file->flags & O_ACCMODE) == O_RDONLY)
        return refuse(EBADF);
    if (machine()->disk_full && (size_t)offset + size > file->node->bytes.size) {
        if (size < 2 || sim_one_in(2))
            return refuse(ENOSPC);
        size = (size_t)sim_between(1, (int64_t)size - 1);
    }
    /* A process can be killed between the pages of one write. */
    if (sim_self()->steps_to_live == 1)
        size = sim_below(size + 1);
    SIM_DETAIL("writes %zu bytes at %jd of %s", size, (intmax_t)offset, file->path);
    sim_file_write(file->node, (size_t)offset, bytes, size);
    sim_step();
    return (ssize_t)size;
}

static ssize_t advance(opening *file, ssize_t moved)
{
    file->offset += (size_t)WEIR_MAX(moved, 0);
    return moved;
}

SIM_FAKE(ssize_t, read, int fd, void *out, size_t room)
{
    const sim_handle *handle = sim_handle_find(fd);
    if (handle && handle->readable && !handle->readable(handle))
        return refuse(EAGAIN);
    opening *file = opened(fd);
    return advance(file, pread(fd, out, room, (off_t)file->offset));
}

SIM_FAKE(ssize_t, write, int fd, const void *bytes, size_t size)
{
    opening *file = opened(fd);
    if (file->flags & O_APPEND)
        file->offset = file->node->bytes.size;
    return advance(file, pwrite(fd, bytes, size, (off_t)file->offset));
}

SIM_FAKE(off_t, lseek, int fd, off_t offset, int whence)
{
    opening *file = opened(fd);
    size_t base = whence == SEEK_SET   ? 0
                  : whence == SEEK_CUR ? file->offset
                                       : file->node->bytes.size;
    return (off_t)(file->offset = base + (size_t)offset);
}

SIM_FAKE(int, ftruncate, int fd, off_t size)
{
    const opening *file = opened(fd);
    SIM_DETAIL("cuts %s to %jd bytes", file->path, (intmax_t)size);
    sim_file_resize(file->node, (size_t)size);
    sim_step();
    return 0;
}

/* Now and then one is slow, and others overtake it. What is written after the first wait is not
 * covered. */
SIM_FAKE(int, fsync, int fd)
{
    const opening *file = opened(fd);
    int64_t longest_ns = (sim_one_in(10) ? 400 : 4) * WEIR_MILLISECOND;
    sim_sleep(sim_spread(longest_ns / 200, longest_ns) + sim_between(0, machine()->extra_sync_ns));
    sim_step();
    bool fails = machine()->sync_failure_odds && sim_one_in(machine()->sync_failure_odds);
    SIM_DETAIL("%s %s", fails ? "fails to sync" : "syncs", file->path);
    sim_node_sync(file->node, !fails);
    sim_sleep(sim_spread(20 * WEIR_MICROSECOND, 4 * WEIR_MILLISECOND));
    sim_step();
    return fails ? refuse(EIO) : 0;
}

/* It only starts what a crash may do anyway. */
SIM_FAKE(int, sync_file_range, int fd, off_t offset, off_t size, unsigned flags)
{
    (void)fd, (void)offset, (void)size, (void)flags;
    return 0;
}

SIM_FAKE(int, fdatasync, int fd)
{
    return fsync(fd);
}

static int describe(const sim_node *node, struct stat *out)
{
    if (!node)
        return -1;
    *out = (struct stat){.st_ino = node->number,
                         .st_mode = node->is_folder ? S_IFDIR | 0700 : S_IFREG | 0600,
                         .st_nlink = 1,
                         .st_size = (off_t)node->bytes.size,
                         .st_mtim = {node->modified / WEIR_SECOND, node->modified % WEIR_SECOND}};
    return 0;
}

SIM_FAKE(int, stat, const char *path, struct stat *out)
{
    return describe(sim_disk_find(path), out);
}

SIM_FAKE(int, fstat, int fd, struct stat *out)
{
    return fd <= STDERR_FILENO ? refuse(EBADF) : describe(opened(fd)->node, out);
}

SIM_FAKE(int, access, const char *path, int mode)
{
    (void)mode;
    return sim_disk_find(path) ? 0 : -1;
}

SIM_FAKE(int, chmod, const char *path, mode_t mode)
{
    return access(path, (int)mode);
}

SIM_FAKE(char *, realpath, const char *path, char *out)
{
    char *whole = sim_disk_find(path) ? sim_disk_resolve(path) : NULL;
    if (!whole || !out)
        return whole;
    memcpy(out, whole, strlen(whole) + 1);
    free(whole);
    return out;
}

SIM_FAKE(int, chdir, const char *path)
{
    if (!sim_disk_find(path))
        return -1;
    sim_self()->folder = sim_disk_resolve(path);
    return 0;
}

SIM_FAKE(int, mkdir, const char *path, mode_t mode)
{
    (void)mode;
    return sim_disk_find(path) ? refuse(EEXIST) : create(path, true) ? 0 : -1;
}

SIM_FAKE(int, remove, const char *path)
{
    const sim_node *node = sim_disk_find(path);
    if (!node || node->entries.size)
        return node ? refuse(ENOTEMPTY) : -1;
    SIM_DETAIL("removes %s", path);
    char *name;
    sim_node *folder = sim_disk_find_parent(path, &name);
    sim_folder_link(folder, name, NULL, NULL);
    free(name);
    sim_step();
    return 0;
}

SIM_FAKE(int, unlink, const char *path)
{
    return remove(path);
}

SIM_FAKE(int, rename, const char *from, const char *to)
{
    sim_node *node = sim_disk_find(from), *replaced = sim_disk_find(to);
    if (!node || (replaced && replaced->entries.size))
        return refuse(node ? ENOTEMPTY : ENOENT);
    char *old, *new;
    sim_node *source = sim_disk_find_parent(from, &old), *target = sim_disk_find_parent(to, &new);
    SIM_DETAIL("renames %s to %s", from, to);
    if (target)
        sim_folder_link(target, new, node, source == target ? old : NULL);
    if (target && source != target)
        sim_folder_link(source, old, NULL, NULL);
    free(old);
    free(new);
    sim_step();
    return target ? 0 : -1;
}

/* The names always come in the order of their bytes. */
SIM_FAKE(int, scandir, const char *path, struct dirent ***out, int (*keeps)(const struct dirent *),
         int (*compare)(const struct dirent **, const struct dirent **))
{
    (void)compare;
    WEIR_ASSERT(!keeps);
    const sim_node *folder = sim_disk_find(path);
    if (!folder || !folder->is_folder)
        return folder ? refuse(ENOTDIR) : -1;
    size_t count;
    const sim_entry *entries = sim_folder_list(folder, &count);
    *out = weir_alloc(count * sizeof(struct dirent *));
    for (size_t i = 0; i < count; i++) {
        struct dirent *one = (*out)[i] = weir_alloc(sizeof *one);
        snprintf(one->d_name, sizeof one->d_name, "%s", entries[i].name);
    }
    return (int)count;
}

static ssize_t read_stream(void *handle, char *out, size_t room)
{
    return read(((sim_handle *)handle)->fd, out, room);
}

static ssize_t write_stream(void *handle, const char *bytes, size_t size)
{
    size_t done = 0;
    for (ssize_t put = 0; put >= 0 && done < size; done += (size_t)WEIR_MAX(put, 0))
        put = write(((sim_handle *)handle)->fd, bytes + done, size - done);
    return (ssize_t)done;
}

static int close_stream(void *handle)
{
    sim_handle_close(handle);
    return 0;
}

SIM_FAKE(FILE *, fopen, const char *path, const char *mode)
{
    int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC);
    descriptor *self = (descriptor *)sim_handle_find(open(path, flags, 0666));
    cookie_io_functions_t calls = {read_stream, write_stream, NULL, close_stream};
    return self ? self->stream = fopencookie(self, mode, calls) : NULL;
}

SIM_FAKE(int, fileno, FILE *stream)
{
    for (const sim_handle *handle = sim_self()->handles; handle; handle = handle->next)
        if (handle->close == close_descriptor && ((const descriptor *)handle)->stream == stream)
            return handle->fd;
    return refuse(EBADF);
}

/* A library opens files by itself, past the fakes. */
SIM_FAKE(json_t *, json_load_file, const char *path, size_t flags, json_error_t *error)
{
    sim_node *node = sim_disk_find(path);
    return node ? json_loads(weir_buffer_string(&node->bytes), flags, error) : NULL;
}
