/* An output: a whole file for each commit, for another program to pick up.
 *
 *     weir run orders.cql -o 'large=plugin:outbox?folder=out' --state state
 *
 * It is exactly-once, as long as the newest file is left in place. A file's name holds the time
 * that it reaches, so one rename stores the rows and that time together. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weir.h>

/* Added to a time, so that names sort as their times do. */
#define BIAS (UINT64_C(1) << 63)

typedef struct {
    const char *folder;
} outbox_settings;

static const weir_setting settings[] = {
    {.name = "folder",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(outbox_settings, folder),
     .required = true,
     .help = "where the files go"},
    {0},
};

typedef struct {
    DIR *folder;
    FILE *draft;
    char draft_name[256];
} outbox;

static bool open_outbox(weir_adapter_call *call, weir_drain *drain)
{
    const char *path = ((const outbox_settings *)call->settings)->folder;
    weir_destination *to = drain->destinations;
    outbox *self = call->state = calloc(1, sizeof *self);
    if (!self || !(self->folder = opendir(path)))
        return call->retry(call, "could not open \"%s\": %m", path);
    snprintf(self->draft_name, sizeof self->draft_name, ".%s.draft", to->identity);
    size_t size = strlen(to->identity);
    to->through = WEIR_NOTHING_YET;
    for (const struct dirent *file; (file = readdir(self->folder));) {
        if (strncmp(file->d_name, to->identity, size) != 0 || file->d_name[size] != '.')
            continue;
        int64_t through = (int64_t)(strtoull(file->d_name + size + 1, NULL, 10) - BIAS);
        to->through = through > to->through ? through : to->through;
    }
    return true;
}

static bool put(weir_adapter_call *call, weir_string bytes)
{
    const outbox *self = call->state;
    return !bytes.size || fwrite(bytes.bytes, bytes.size, 1, self->draft) == 1 ||
           call->retry(call, "could not write: %m");
}

static bool write_outbox(weir_adapter_call *call, weir_drain *drain, size_t destination,
                         const weir_output_rows *rows)
{
    outbox *self = call->state;
    if (self->draft)
        return put(call, rows->bytes);
    int fd = openat(dirfd(self->folder), self->draft_name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                    0666);
    if (fd < 0 || !(self->draft = fdopen(fd, "w")))
        return call->retry(call, "could not create a file: %m");
    return put(call, drain->destinations[destination].header) && put(call, rows->bytes);
}

static bool commit_outbox(weir_adapter_call *call, weir_drain *drain, int64_t through)
{
    outbox *self = call->state;
    if (!self->draft)
        return true;
    char name[256];
    snprintf(name, sizeof name, "%s.%020" PRIu64, drain->destinations->identity,
             (uint64_t)through + BIAS);
    int folder = dirfd(self->folder);
    if (fflush(self->draft) != 0 || fsync(fileno(self->draft)) != 0 ||
        renameat(folder, self->draft_name, folder, name) != 0 || fsync(folder) != 0)
        return call->retry(call, "could not store a file: %m");
    fclose(self->draft);
    self->draft = NULL;
    return true;
}

static void close_outbox(weir_adapter_call *call, weir_drain *drain)
{
    (void)drain;
    outbox *self = call->state;
    if (self && self->draft)
        fclose(self->draft);
    if (self && self->folder)
        closedir(self->folder);
    free(self);
}

WEIR_OUTPUT_ADAPTER(outbox) = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "plugin:outbox?folder=FOLDER",
              .summary = "writes a whole file for each commit",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(outbox_settings),
              .format = "csv",
              .local = true},
    .open = open_outbox,
    .write = write_outbox,
    .commit = commit_outbox,
    .close = close_outbox,
};
