/* An input: how full a file system is, sampled for ever.
 *
 *     REGISTER STREAM usage (at TIMESTAMP, free_bytes BIGINT) WITH (time = at);
 *     weir run usage.cql -i 'usage=plugin:disk?path=/var&every=10s'
 */
#include <sys/statvfs.h>
#include <time.h>
#include <weir.h>

typedef struct {
    const char *path;
    int64_t every_ns;
} disk_settings;

static const weir_setting settings[] = {
    {.name = "path",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(disk_settings, path),
     .required = true,
     .help = "any file or folder of the file system"},
    {.name = "every",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(disk_settings, every_ns),
     .initial = "1 second",
     .least = 1000000,
     .help = "the time between samples"},
    {0},
};

/* A stream declares those of them that it wants, in any order. */
static const weir_attribute columns[] = {
    {.name = "at", .kind = WEIR_KIND_TIMESTAMP},
    {.name = "size_bytes", .kind = WEIR_KIND_BIGINT},
    {.name = "free_bytes", .kind = WEIR_KIND_BIGINT},
};

static bool open_disk(weir_adapter_call *call, weir_feed *feed)
{
    feed->join(feed, 0, call->name);
    feed->describe(feed, 0, (weir_heading){columns, sizeof columns / sizeof *columns});
    return true;
}

static bool read_disk(weir_adapter_call *call, weir_feed *feed)
{
    const disk_settings *given = call->settings;
    if (call->wait(call, -1, 0, given->every_ns / 1000000) == WEIR_WAIT_INTERRUPTED)
        return false;
    struct statvfs status;
    if (statvfs(given->path, &status) != 0)
        return call->retry(call, "could not look at \"%s\": %m", given->path);
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    weir_datum values[] = {
        {.integer = now.tv_sec * INT64_C(1000000000) + now.tv_nsec},
        {.integer = (int64_t)(status.f_blocks * status.f_frsize)},
        {.integer = (int64_t)(status.f_bavail * status.f_frsize)},
    };
    feed->row(feed, 0, WEIR_ROW_INSERT, values);
    return true;
}

static void close_disk(weir_adapter_call *call)
{
    (void)call;
}

WEIR_INPUT_ADAPTER(disk) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "plugin:disk?path=PATH",
              .summary = "samples the free space of a file system",
              .guarantee = WEIR_GUARANTEE_AT_MOST_ONCE, /* The past cannot be sampled again. */
              .settings = settings,
              .settings_size = sizeof(disk_settings),
              .local = true},
    .open = open_disk,
    .read = read_disk,
    .close = close_disk,
};
