/* node/taps/tap_file.c: a tap on one file or pipe. A file resumes at its mark. A pipe cannot be
 * read again, so its position holds all that the reader knows, a half-read record included. */
#include <stdlib.h>

#include "node/taps/partition.h"
#include "node/taps/tap_kind.h"

enum { READ_BYTES = 256 << 10 };

typedef struct {
    weir_partition *partition;
    bool joined;
} file_tap;

static void destroy(void *state)
{
    file_tap *self = state;
    weir_partition_destroy(&self->partition);
    free(self);
}

static bool resume(weir_partition *partition, weir_text position, weir_error *err)
{
    weir_cursor from = weir_cursor_on(position);
    bool regular = weir_mark_take(&from);
    if (regular != partition->kind.regular) {
        weir_fail(err, "%s: this is not the input that was being read: that was %s",
                  partition->name, regular ? "a file" : "a pipe");
        return weir_error_hint(err, WEIR_CHANGED_INPUT_HINT);
    }
    return regular ? weir_partition_resume(partition, weir_cursor_rest(from), err)
                   : weir_reader_restore(partition->reader, weir_cursor_rest(from), err);
}

static void *open_tap(const weir_tap_setup *setup, weir_error *err)
{
    file_tap *self = weir_alloc(sizeof *self);
    self->partition = weir_partition_open(setup->endpoint, setup->reader, READ_BYTES, err);
    if (self->partition && (!setup->position.size || resume(self->partition, setup->position, err)))
        return self;
    destroy(self);
    return NULL;
}

/* A pipe's reader is saved only when it has given all that it can. */
static bool drain(weir_partition *partition, weir_events *out, bool *moved, weir_error *err)
{
    do {
        weir_records records;
        if (!weir_partition_read(partition, &records, moved, err))
            return false;
        if (records.batch)
            weir_events_push_records(out, 0, records);
    } while (!partition->kind.regular && !partition->ended &&
             (!partition->connection || !weir_reader_is_starved(partition->reader)));
    return true;
}

static bool pump(void *state, weir_events *out, bool *moved, weir_error *err)
{
    file_tap *self = state;
    if (!self->joined) {
        weir_events_push(out,
                         (weir_tap_event){.kind = WEIR_TAP_JOIN, .name = self->partition->name});
        self->joined = *moved = true;
        return true;
    }
    if (!self->partition->ended && !drain(self->partition, out, moved, err))
        return false;
    if (self->partition->ended) {
        weir_events_push(out, (weir_tap_event){.kind = WEIR_TAP_END});
        *moved = true;
    }
    return true;
}

static int descriptor(const void *state)
{
    const weir_partition *partition = ((const file_tap *)state)->partition;
    return partition->connection ? weir_partition_descriptor(partition) : -1;
}

static void position(const void *state, weir_buffer *out)
{
    const weir_partition *partition = ((const file_tap *)state)->partition;
    weir_mark_put(out, partition->kind.regular);
    if (partition->kind.regular)
        weir_partition_mark(partition, out);
    else if (!partition->ended)
        weir_reader_save(partition->reader, out);
}

const weir_tap_kind weir_tap_file = {
    .open = open_tap,
    .destroy = destroy,
    .pump = pump,
    .descriptor = descriptor,
    .position = position,
};
