/* The files of system.h: regular ones, pipes, sockets and terminals, none of which may block. */
#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool weir_is_redrawable(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(terminal && strcmp(terminal, "dumb") == 0);
}

weir_file *weir_file_adopt(int fd, char *name, const char *verb, weir_error *err)
{
    weir_file *self = weir_alloc(sizeof *self);
    *self = (weir_file){.fd = fd, .name = name};
    struct stat status;
    bool opened = fd >= 0 && fstat(fd, &status) == 0;
    if (opened && S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        opened = false;
    }
    if (!opened) {
        weir_fail_errno(err, "could not %s %s", verb, name);
        weir_file_destroy(&self);
        return NULL;
    }
    self->kind.regular = S_ISREG(status.st_mode);
    self->kind.terminal = S_ISCHR(status.st_mode) && isatty(fd);
    self->kind.redrawable = self->kind.terminal && weir_is_redrawable(fd);
    if (self->kind.regular)
        self->kind.size = status.st_size - lseek(fd, 0, SEEK_CUR);
    self->may_block = (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) &&
                      !(fcntl(fd, F_GETFL) & O_NONBLOCK);
    return self;
}

weir_file *weir_file_open(const char *path, weir_error *err)
{
    char *name = path ? weir_format("\"%s\"", path) : weir_strdup("standard input");
    int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
                  : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    return weir_file_adopt(fd, name, "open", err);
}

/* Opening a pipe anew gives flags of our own, and so large writes that do not block. */
static int standard_output(void)
{
    struct stat status;
    int fd = -1;
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode))
        fd = open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 ? fd : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
}

enum { WRITE_FLAGS = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

weir_file *weir_file_create(const char *path, weir_error *err)
{
    char *name = path ? weir_format("\"%s\"", path) : weir_strdup("standard output");
    int fd = path ? open(path, WRITE_FLAGS | O_CREAT | O_TRUNC, 0666) : standard_output();
    struct stat status;
    if (fd >= 0 || !path || errno != ENXIO || stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return weir_file_adopt(fd, name, "write", err);
    weir_file *self = weir_alloc(sizeof *self);
    *self = (weir_file){.fd = -1, .name = name, .unread_pipe = weir_strdup(path)};
    return self;
}

weir_file *weir_file_temporary(weir_error *err)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder)
        folder = "/var/tmp";
    char *name = weir_format("a temporary file in \"%s\"", folder);
    char *path = weir_format("%s/weir-XXXXXX", folder);
    weir_file *self = weir_file_adopt(mkostemp(path, O_CLOEXEC), name, "create", err);
    if (self)
        unlink(path);
    free(path);
    return self;
}

bool weir_file_close(weir_file **self_p, weir_error *err)
{
    weir_file *self = *self_p;
    *self_p = NULL;
    if (!self)
        return true;
    bool closed = self->fd < 0 || close(self->fd) == 0 || errno == EINTR ||
                  weir_fail_errno(err, "could not write %s", self->name);
    free(self->name);
    free(self->unread_pipe);
    free(self);
    return closed;
}

void weir_file_destroy(weir_file **self_p)
{
    weir_error ignored;
    weir_file_close(self_p, &ignored);
}

weir_file_kind weir_file_describe(const weir_file *self)
{
    return self->kind;
}

int weir_file_descriptor(const weir_file *self)
{
    return self->fd;
}

static bool ready(const weir_file *self, short events)
{
    struct pollfd wanted = {.fd = self->fd, .events = events};
    return poll(&wanted, 1, 0) > 0;
}

static weir_io_result refused(const weir_file *self, const char *verb, weir_error *err)
{
    if (errno == EAGAIN || errno == EINTR)
        return WEIR_IO_BLOCKED;
    if (errno == EPIPE)
        return WEIR_IO_ENDED;
    weir_fail_errno(err, "could not %s %s", verb, self->name);
    return WEIR_IO_FAILED;
}

weir_io_result weir_file_read(weir_file *self, void *bytes, size_t room, size_t *size,
                              weir_error *err)
{
    *size = 0;
    /* Asking first also tells a named pipe that has had no writer yet from one that has ended. */
    if (!self->kind.regular && !ready(self, POLLIN))
        return WEIR_IO_BLOCKED;
    ssize_t got = read(self->fd, bytes, room);
    if (got < 0)
        return refused(self, "read", err);
    *size = (size_t)got;
    return got ? WEIR_IO_DONE : WEIR_IO_ENDED;
}

weir_io_result weir_file_write(weir_file *self, const void *bytes, size_t size, size_t *written,
                               weir_error *err)
{
    *written = 0;
    if (self->fd < 0 && (self->fd = open(self->unread_pipe, WRITE_FLAGS)) < 0)
        return errno == ENXIO ? WEIR_IO_BLOCKED : refused(self, "write", err);
    if (self->may_block || self->kind.terminal) {
        if (!ready(self, POLLOUT))
            return WEIR_IO_BLOCKED;
        size = WEIR_MIN(size, (size_t)PIPE_BUF);
    }
    ssize_t put = write(self->fd, bytes, size);
    if (put < 0)
        return refused(self, "write", err);
    *written = (size_t)put;
    return WEIR_IO_DONE;
}

bool weir_file_read_at(weir_file *self, int64_t offset, void *bytes, size_t size, weir_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(self->fd, (char *)bytes + done, size - done, offset + (int64_t)done);
        if (got == 0)
            return weir_fail(err, "could not read %s: it is cut short", self->name);
        if (got < 0 && errno != EINTR)
            return weir_fail_errno(err, "could not read %s", self->name);
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool weir_file_write_at(weir_file *self, int64_t offset, const void *bytes, size_t size,
                        weir_error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t put =
            pwrite(self->fd, (const char *)bytes + done, size - done, offset + (int64_t)done);
        if (put < 0 && errno != EINTR)
            return weir_fail_errno(err, "could not write %s", self->name);
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

bool weir_path_is_inside(const char *folder, const char *path)
{
    char real_folder[PATH_MAX], real_path[PATH_MAX];
    if (!realpath(folder, real_folder) || !realpath(path, real_path))
        return false;
    size_t size = strlen(real_folder);
    return strncmp(real_path, real_folder, size) == 0 && (size == 1 || real_path[size] == '/');
}
