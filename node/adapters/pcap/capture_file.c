#include "node/adapters/pcap/capture_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/buffer.h"
#include "node/formats/bytes/unpacker.h"

enum { READ_BYTES = 64 << 10 };

typedef struct {
    weir_adapter_call *call;
    void (*before_waiting)(void *context);
    void *context;
    int fd;
    bool ended;
    weir_packing packing;
    weir_unpacker *unpacker;
    weir_buffer bytes;
    size_t used; /* of those */
} capture_file;

static bool read_more(capture_file *self)
{
    weir_adapter_call *call = self->call;
    weir_buffer_drop(&self->bytes, self->used);
    self->used = 0;
    if (call->wait(call, self->fd, POLLIN, 0) == WEIR_WAIT_TIMED_OUT)
        self->before_waiting(self->context);
    if (call->wait(call, self->fd, POLLIN, -1) == WEIR_WAIT_INTERRUPTED)
        return call->retry(call, "it was stopped");
    ssize_t size = read(self->fd, weir_buffer_reserve(&self->bytes, READ_BYTES), READ_BYTES);
    if (size < 0)
        return errno == EAGAIN || errno == EINTR || call->fail(call, "could not read it: %m");
    self->bytes.size += (size_t)size;
    self->ended = size == 0;
    return true;
}

static bool find_packing(capture_file *self)
{
    while (self->packing == WEIR_PACKING_UNKNOWN && !self->ended) {
        if (!read_more(self))
            return false;
        self->packing = weir_packing_of((weir_text){self->bytes.bytes, self->bytes.size});
        if (self->packing == WEIR_GZIP || self->packing == WEIR_ZSTD)
            self->unpacker = weir_unpacker_new(self->packing);
    }
    return true;
}

/* Gives what it can of the bytes that have been read, which may be nothing. */
static bool give(capture_file *self, char *out, size_t room, size_t *size)
{
    weir_text rest = {self->bytes.bytes + self->used, self->bytes.size - self->used};
    if (!self->unpacker) {
        *size = WEIR_MIN(room, rest.size);
        memcpy(out, rest.bytes, *size);
        self->used += *size;
        return true;
    }
    weir_error err;
    if (!weir_unpacker_run(self->unpacker, &rest, out, room, size, &err) ||
        (!*size && self->ended && !weir_unpacker_finish(self->unpacker, &err)))
        return self->call->fail(self->call, "%s", err.message) ||
               self->call->hint(self->call, "%s", err.hint);
    self->used = self->bytes.size - rest.size;
    return true;
}

static ssize_t read_stream(void *cookie, char *out, size_t room)
{
    capture_file *self = cookie;
    size_t size = 0;
    bool sound = find_packing(self) && give(self, out, room, &size);
    while (sound && !size && !self->ended)
        sound = read_more(self) && give(self, out, room, &size);
    return sound ? (ssize_t)size : -1;
}

static int close_stream(void *cookie)
{
    capture_file *self = cookie;
    close(self->fd);
    weir_unpacker_destroy(&self->unpacker);
    weir_buffer_free(&self->bytes);
    free(self);
    return 0;
}

FILE *weir_capture_file_open(weir_adapter_call *call, void (*before_waiting)(void *context),
                             void *context)
{
    int fd = open(call->address, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        call->fail(call, "could not open it: %m");
        return NULL;
    }
    capture_file *self = weir_alloc(sizeof *self);
    *self = (capture_file){.call = call,
                           .before_waiting = before_waiting,
                           .context = context,
                           .fd = fd,
                           .packing = WEIR_PACKING_UNKNOWN};
    FILE *stream =
        fopencookie(self, "r", (cookie_io_functions_t){.read = read_stream, .close = close_stream});
    WEIR_ASSERT(stream);
    return stream;
}
