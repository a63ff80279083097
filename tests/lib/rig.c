#include "tests/lib/rig.h"

#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

void rig_check_patience(weir_time limit, const char *condition)
{
    if (weir_steady_time() > limit)
        fail_msg("gave up waiting for %s", condition);
}

const char *rig_address(void)
{
    static char address[32];
    unsigned pid = (unsigned)getpid();
    snprintf(address, sizeof address, "127.%u.%u.%u:0", (pid >> 16) + 1, pid >> 8 & 255, pid & 255);
    return address;
}

weir_transport *rig_transport(weir_transport_options options)
{
    weir_error err;
    weir_transport *transport = weir_transport_new(&options, &err);
    if (!transport)
        fail_msg("%s", err.message);
    return transport;
}

void rig_poll(weir_transport *const *transports, size_t count)
{
    struct pollfd fds[8];
    weir_time now = weir_steady_time(), deadline = now + 5 * WEIR_MILLISECOND;
    assert_true(count <= WEIR_LENGTH(fds));
    for (size_t i = 0; i < count; i++) {
        weir_time due = weir_transport_poll(transports[i], now)
                            ? now
                            : weir_transport_deadline_ns(transports[i]);
        deadline = WEIR_MIN(deadline, due);
        fds[i] = (struct pollfd){weir_transport_fd(transports[i]), POLLIN, 0};
    }
    weir_sleep(fds, count, deadline);
}

char *rig_folder(void)
{
    const char *parent = getenv("TMPDIR");
    char *folder = weir_format("%s/weir-test-XXXXXX", parent ? parent : "/tmp");
    assert_non_null(mkdtemp(folder));
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void rig_remove(char *folder)
{
    assert_int_equal(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    free(folder);
}
