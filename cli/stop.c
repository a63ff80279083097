#include "cli/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

static volatile sig_atomic_t requested, caught;
static int wake_fd = -1;

void weir_stop_request(void)
{
    requested = 1;
    if (wake_fd >= 0)
        eventfd_write(wake_fd, 1);
}

static void on_signal(int number)
{
    int saved = errno;
    caught = number;
    weir_stop_request();
    errno = saved;
}

void weir_stop_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    if (wake_fd < 0)
        wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, before;
    for (size_t i = 0; i < WEIR_LENGTH(numbers); i++) {
        sigaction(numbers[i], &action, &before);
        if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN)
            sigaction(SIGHUP, &before, NULL); /* Under nohup. */
    }
    signal(SIGPIPE, SIG_IGN);
}

bool weir_stop_requested(void)
{
    return requested;
}

int weir_stop_signal(void)
{
    return caught;
}

void weir_stop_forget_signal(void)
{
    caught = 0;
}

int weir_stop_descriptor(void)
{
    return wake_fd;
}

static void wait_for_request(weir_pump *self, weir_wait *wait)
{
    (void)self;
    weir_wait_for(wait, wake_fd, POLLIN);
}

weir_pump *weir_stop_pump(void)
{
    static const weir_pump_type type = {.wait = wait_for_request};
    static weir_pump pump = {&type};
    return &pump;
}
