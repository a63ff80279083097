#include "coordination/host/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coordination/folder.h"

_Noreturn static void be_janitor(const char *path, int fd)
{
    /* Out of reach of what is sent to the run's process group, and holding none of its pipes. */
    setsid();
    dup2(fd, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    char byte;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        continue;
    weir_error ignored;
    _exit(weir_folder_remove(path, &ignored) ? 0 : 1);
}

static bool start_janitor(weir_scratch *self, weir_error *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return weir_fail_errno(err, "could not make a pipe");
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    self->janitor = fork();
    if (self->janitor == 0)
        be_janitor(self->path, ends[0]);
    bool ok = self->janitor > 0 || weir_fail_errno(err, "could not start a process");
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    self->hold_fd = ends[1];
    return ok;
}

bool weir_scratch_open(weir_scratch *out, weir_error *err)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && parent[0] ? parent : "/tmp";
    *out = (weir_scratch){.path = weir_format("%s/weir-XXXXXX", parent)};
    if (!mkdtemp(out->path)) {
        weir_fail_errno(err, "could not make a temporary folder in \"%s\"", parent);
        return weir_error_hint(err, "set TMPDIR to a folder that you can write to");
    }
    if (start_janitor(out, err))
        return true;
    rmdir(out->path);
    return false;
}

void weir_scratch_close(weir_scratch *self)
{
    if (self->hold_fd > 0)
        close(self->hold_fd);
    while (self->janitor > 0 && waitpid(self->janitor, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(self->path);
    *self = (weir_scratch){0};
}

bool weir_reserve_port(int *fd, int *port, weir_error *err)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    *fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Bound first, so that the kernel picks a port that is not shared with anything. */
    if (*fd < 0 || bind(*fd, (struct sockaddr *)&address, size) != 0 ||
        setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        getsockname(*fd, (struct sockaddr *)&address, &size) != 0)
        return weir_fail_errno(err, "could not find a free port on 127.0.0.1");
    *port = ntohs(address.sin_port);
    return true;
}
