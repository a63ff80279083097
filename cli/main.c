/* cli/main.c: prepares the process, runs the command that its arguments name, and reports. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/help/help.h"
#include "cli/stop.h"

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static weir_exit invoke(const weir_command *command, char **arguments, size_t count,
                        weir_error *err)
{
    for (size_t i = 0; i < count && strcmp(arguments[i], "--") != 0; i++) {
        if (asks_for_help(arguments[i])) {
            weir_help_command(command, stdout);
            return WEIR_EXIT_DONE;
        }
    }
    weir_arena *arena = weir_arena_new();
    weir_invocation call;
    weir_exit status = weir_command_read(command, arena, arguments, count, &call, err)
                           ? command->run(&call, err)
                           : WEIR_EXIT_MISTAKE;
    weir_arena_destroy(&arena);
    return status;
}

static weir_exit dispatch(char **arguments, size_t count, weir_error *err)
{
    if (count == 0) {
        weir_help_overview(stderr);
        return WEIR_EXIT_MISTAKE;
    }
    if (strcmp(arguments[0], "--version") == 0) {
        puts("weir " WEIR_VERSION);
        return WEIR_EXIT_DONE;
    }
    const weir_command *command =
        asks_for_help(arguments[0]) ? &weir_command_help : weir_command_find(arguments[0], err);
    return command ? invoke(command, arguments + 1, count - 1, err) : WEIR_EXIT_MISTAKE;
}

static void prepare_process(void)
{
    /* An output must not take the place of a closed standard error, and get its messages. What
     * fills the gap is open the wrong way round, so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd ? O_RDONLY : O_WRONLY) != fd)
            _exit(WEIR_EXIT_FAILED);

    /* Batches come and go all the time. By default glibc would hand their memory back to the
     * kernel after each one, and fault it in again for the next. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
#ifndef WEIR_DEBUG /* It would hide a use after free from the sanitizer. */
    weir_arena_recycle();
#endif

    /* Every partition of an input is an open file. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = WEIR_MAX(files.rlim_cur, WEIR_MIN(files.rlim_max, (rlim_t)65536));
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* A write past `ulimit -f` then fails with a cause, like one to a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    prepare_process();
    weir_error err = {0};
    weir_exit status = dispatch(argv + 1, (size_t)argc - 1, &err);
    if (status == WEIR_EXIT_DONE && fflush(stdout) != 0) {
        weir_fail_errno(&err, "could not write standard output");
        status = WEIR_EXIT_FAILED;
    }
    if (err.message[0])
        weir_command_complain(&err);
    /* A shell ends its script or loop only if the child died of the signal. */
    if (weir_stop_signal())
        raise(weir_stop_signal());
    return (int)status;
}
