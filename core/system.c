#include "core/system.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "core/time.h"

static weir_time read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * WEIR_SECOND + now.tv_nsec;
}

weir_time weir_wall_time(void)
{
    return read_clock(CLOCK_REALTIME);
}

weir_time weir_steady_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void weir_sleep(struct pollfd *fds, size_t count, weir_time deadline)
{
    weir_time now = weir_steady_time();
    int64_t left_ns = deadline > now ? deadline - now : 0;
    struct timespec timeout = {left_ns / WEIR_SECOND, left_ns % WEIR_SECOND};
    ppoll(fds, count, deadline == WEIR_TIME_MAX ? NULL : &timeout, NULL);
}

uint64_t weir_random(void)
{
    uint64_t number;
    ssize_t size = TEMP_FAILURE_RETRY(getrandom(&number, sizeof number, 0));
    WEIR_ASSERT(size == sizeof number);
    return number;
}

/* The least number that a file of that name holds, in a control group or any above it. */
static size_t group_limit(const char *root, char *group, const char *name, size_t least)
{
    for (char *end = strchr(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *path = weir_format("%s%s/%s", root, group, name), text[32];
        FILE *file = fopen(path, "re");
        size_t limit = file && fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
        least = limit ? WEIR_MIN(least, limit) : least;
        if (file)
            fclose(file);
        free(path);
    }
    return least;
}

size_t weir_memory_size(void)
{
    size_t size = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return size;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *first_version = strstr(line, ":memory:");
        if (strncmp(line, "0::", 3) == 0)
            size = group_limit("/sys/fs/cgroup", line + 3, "memory.max", size);
        else if (first_version)
            size = group_limit("/sys/fs/cgroup/memory", first_version + strlen(":memory:"),
                               "memory.limit_in_bytes", size);
    }
    fclose(groups);
    return size;
}
