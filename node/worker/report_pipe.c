#include "node/worker/report_pipe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 64 << 10 };

/* Each report follows its size. */
typedef uint32_t report_size;

void weir_report_pipe_add(weir_report_pipe *self, const weir_report *report)
{
    size_t start = self->pending.size;
    report_size size = 0;
    weir_buffer_append(&self->pending, &size, sizeof size);
    weir_report_encode(report, &self->pending);
    size = (report_size)(self->pending.size - start - sizeof size);
    memcpy(self->pending.bytes + start, &size, sizeof size);
    if (self->pending.size >= PIECE_BYTES)
        weir_report_pipe_flush(self);
}

void weir_report_pipe_flush(weir_report_pipe *self)
{
    for (size_t done = 0; done < self->pending.size;) {
        ssize_t size = write(self->fd, self->pending.bytes + done, self->pending.size - done);
        if (size < 0 && errno != EINTR)
            break; /* The reader has died, and we are about to. */
        done += (size_t)WEIR_MAX(size, 0);
    }
    self->pending.size = 0;
}

static bool pass_on(weir_report_pipe *self, weir_reporter reporter, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    size_t used = 0;
    bool ok = true;
    for (report_size size; ok && self->pending.size - used >= sizeof size;) {
        memcpy(&size, self->pending.bytes + used, sizeof size);
        if (self->pending.size - used - sizeof size < size)
            break;
        weir_report report;
        weir_text bytes = {self->pending.bytes + used + sizeof size, size};
        if ((ok = weir_report_decode(arena, bytes, &report, err)))
            weir_report_send(&reporter, report);
        used += sizeof size + size;
    }
    weir_buffer_drop(&self->pending, used);
    weir_arena_destroy(&arena);
    return ok;
}

bool weir_report_pipe_read(weir_report_pipe *self, weir_reporter reporter, bool *more,
                           weir_error *err)
{
    ssize_t size = read(self->fd, weir_buffer_reserve(&self->pending, PIECE_BYTES), PIECE_BYTES);
    if (size <= 0)
        return size == 0 || errno == EAGAIN || weir_fail_errno(err, "could not hear a worker");
    self->pending.size += (size_t)size;
    *more = true;
    return pass_on(self, reporter, err);
}
