/* node/adapters/file/file.c: files, pipes and terminals, in and out. */
#include <string.h>

#include "node/adapters/adapter.h"
#include "node/adapters/file/rotation.h"

typedef struct {
    bool follow;
    const char *rotate;
} file_settings;

static const weir_option input_options[] = {
    {.name = "follow",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(file_settings, follow),
     .initial = "false",
     .help = "go on reading as it grows"},
};

static const weir_option output_options[] = {
    {.name = "rotate",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(file_settings, rotate),
     .help = "start a new file after this much of the stream's time, or at this size"},
};

static bool check_output(const weir_endpoint *endpoint, weir_error *err)
{
    const file_settings *settings = endpoint->settings;
    if (settings->rotate && !endpoint->uri.path)
        return weir_fail(err, "the option \"rotate\" needs the path of a file");
    return !settings->rotate || weir_rotation_parse(settings->rotate, &(weir_rotation){0}, err);
}

weir_rotation weir_rotation_of(const weir_endpoint *endpoint)
{
    const file_settings *settings = endpoint->settings;
    weir_rotation rotation = {0};
    if (settings->rotate)
        weir_rotation_parse(settings->rotate, &rotation, &(weir_error){0});
    return rotation;
}

static void *described(weir_file *file, weir_file_kind *kind)
{
    if (file)
        *kind = weir_file_describe(file);
    return file;
}

static void *open_input(const weir_endpoint *endpoint, weir_file_kind *kind, weir_error *err)
{
    return described(weir_file_open(endpoint->uri.path, err), kind);
}

static void *open_output(const weir_endpoint *endpoint, weir_file_kind *kind, weir_error *err)
{
    return described(weir_file_create(endpoint->uri.path, err), kind);
}

static weir_io_result read_file(void *self, void *bytes, size_t room, size_t *size, weir_error *err)
{
    return weir_file_read(self, bytes, room, size, err);
}

static weir_io_result write_file(void *self, const void *bytes, size_t size, size_t *written,
                                 weir_error *err)
{
    return weir_file_write(self, bytes, size, written, err);
}

static int descriptor(const void *self)
{
    return weir_file_descriptor(self);
}

static bool close_file(void *self, weir_error *err)
{
    weir_file *file = self;
    return weir_file_close(&file, err);
}

const weir_adapter weir_file_input = {
    .scheme = "file",
    .options = WEIR_OPTIONS(input_options),
    .settings_size = sizeof(file_settings),
    .open = open_input,
    .read = read_file,
    .descriptor = descriptor,
    .close = close_file,
};

const weir_adapter weir_file_output = {
    .scheme = "file",
    .options = WEIR_OPTIONS(output_options),
    .settings_size = sizeof(file_settings),
    .check = check_output,
    .open = open_output,
    .write = write_file,
    .descriptor = descriptor,
    .close = close_file,
};
