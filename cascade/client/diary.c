/* A diary is a stream with one column, whose times are the numbers of its entries. An entry is one
 * instant, cut into rows, so the rules of links are what keep it whole. */
#include "cascade/client/diary.h"

#include <stdlib.h>
#include <string.h>

#include "cascade/link/line.h"
#include "cascade/store/store.h"

enum { ROW_BYTES = 128 << 10, READ_AHEAD_BYTES = 4 << 20, NOT_OPEN = -1 };

struct weir_diary {
    weir_transport *transport;
    weir_arena *arena;
    weir_greeting greeting;
    char *address;
    bool read_only;

    weir_line writer;
    int64_t inherited; /* the last entry of earlier writers, or NOT_OPEN */
    int64_t appended, released, told_released;

    weir_line reader; /* closed once all is read */
    weir_batch *rows; /* from `row` on, they are still to be read */
    size_t row;
    weir_time closed; /* with `rows` */
    weir_buffer entry;
    bool is_read, entry_given;
    int64_t last_read;
};

weir_diary *weir_diary_new(weir_transport *transport, const weir_diary_options *options)
{
    weir_diary *self = weir_alloc(sizeof *self);
    *self = (weir_diary){.transport = transport,
                         .arena = weir_arena_new(),
                         .read_only = options->read_only,
                         .inherited = NOT_OPEN};
    weir_field column = {"bytes", WEIR_TYPE(BYTES)};
    self->greeting = weir_greeting_copy(self->arena, &(weir_greeting){
                                                         .stream = options->name,
                                                         .epoch = options->epoch,
                                                         .incarnation = options->incarnation,
                                                         .after = WEIR_TIME_MIN,
                                                         .credit_bytes = READ_AHEAD_BYTES,
                                                         .has_schema = true,
                                                         .schema = {&column, 1},
                                                         .text = WEIR_STORE_DIARY,
                                                     });
    if (options->read_only)
        self->reader.inlet = weir_inlet_new(&self->greeting);
    else
        self->writer.outlet = weir_outlet_new(&self->greeting);
    return self;
}

void weir_diary_destroy(weir_diary **self_p)
{
    weir_diary *self = *self_p;
    if (!self)
        return;
    weir_line_close(&self->writer);
    weir_line_close(&self->reader);
    weir_batch_release(&self->rows);
    weir_buffer_free(&self->entry);
    weir_arena_destroy(&self->arena);
    free(self->address);
    free(self);
    *self_p = NULL;
}

bool weir_diary_locate(weir_diary *self, const char *address, weir_error *err)
{
    char *copy = address ? weir_strdup(address) : NULL;
    free(self->address);
    self->address = copy;
    return (!self->writer.outlet || weir_line_dial(&self->writer, self->transport, copy, err)) &&
           (!self->reader.inlet || weir_line_dial(&self->reader, self->transport, copy, err));
}

/* A store answers a writer only when all that it has is durable, and acknowledges that at once. */
static bool open_as_writer(weir_diary *self, weir_error *err)
{
    self->inherited = self->appended = weir_outlet_acknowledged(self->writer.outlet);
    self->is_read = self->inherited == 0;
    if (self->is_read)
        return true;
    self->reader.inlet = weir_inlet_new(&self->greeting);
    return weir_line_dial(&self->reader, self->transport, self->address, err);
}

static bool move_writer(weir_diary *self, bool *moved, weir_error *err)
{
    weir_time durable = weir_outlet_acknowledged(self->writer.outlet);
    if (self->inherited == NOT_OPEN && durable >= 0) {
        *moved = true;
        if (!open_as_writer(self, err))
            return false;
    }
    weir_outlet_flush(self->writer.outlet);
    if (!weir_line_send(&self->writer, err))
        return false;
    if (!self->writer.greeted) {
        self->told_released = 0;
    } else if (self->told_released < self->released) {
        self->told_released = self->released;
        weir_channel_send(self->writer.channel,
                          &(weir_frame){WEIR_FRAME_CREDIT, .credit = {0, self->released - 1}});
    }
    return true;
}

/* Makes `rows` hold the next row, if that has come. The store halts where the log ends. */
static bool fetch(weir_diary *self)
{
    if (self->rows && self->row == self->rows->count)
        weir_batch_release(&self->rows);
    for (weir_progress progress; !self->rows && !self->is_read; self->row = 0) {
        if (!weir_inlet_take(self->reader.inlet, &self->rows, &progress)) {
            self->is_read = weir_inlet_halted(self->reader.inlet) != 0;
            return false;
        }
        self->closed = progress.through;
    }
    if (self->rows && !self->read_only && self->rows->times[self->row] > self->inherited)
        self->is_read = true;
    return !self->is_read;
}

bool weir_diary_move(weir_diary *self, bool *moved, weir_error *err)
{
    if (self->writer.outlet && !move_writer(self, moved, err))
        return false;
    if (!self->reader.inlet)
        return true;
    if (self->inherited == NOT_OPEN && self->reader.greeted) {
        self->inherited = 0;
        *moved = true;
    }
    if (!self->is_read)
        return weir_line_send(&self->reader, err);
    weir_line_close(&self->reader);
    weir_batch_release(&self->rows);
    return true;
}

bool weir_diary_waiting_for(const weir_diary *self, weir_buffer *out)
{
    const weir_line *line = self->reader.inlet && !self->is_read ? &self->reader : &self->writer;
    if (line->greeted || (!line->inlet && !line->outlet))
        return false;
    weir_buffer_print(out, "the store of \"%s\"", self->greeting.stream);
    if (line->trouble)
        weir_buffer_print(out, " (%s)", line->trouble->message);
    return true;
}

bool weir_diary_is_open(const weir_diary *self)
{
    return self->inherited != NOT_OPEN;
}

bool weir_diary_read(weir_diary *self, int64_t *number, weir_text *bytes)
{
    WEIR_ASSERT(weir_diary_is_open(self));
    if (self->entry_given)
        self->entry.size = 0;
    self->entry_given = false;
    while (!self->is_read && fetch(self)) {
        const weir_batch *rows = self->rows;
        weir_text piece = rows->columns[0].texts[self->row];
        *number = rows->times[self->row++];
        weir_buffer_append(&self->entry, piece.bytes, piece.size);
        if (self->row < rows->count ? rows->times[self->row] == *number : self->closed < *number)
            continue;
        *bytes = (weir_text){weir_buffer_string(&self->entry), self->entry.size};
        self->last_read = *number;
        return self->entry_given = true;
    }
    if (self->is_read)
        weir_buffer_free(&self->entry);
    return false;
}

bool weir_diary_is_read(const weir_diary *self)
{
    return self->is_read;
}

int64_t weir_diary_append(weir_diary *self, weir_text bytes)
{
    WEIR_ASSERT(weir_diary_is_open(self) && !self->read_only);
    int64_t number = ++self->appended;
    size_t done = 0;
    do {
        weir_text piece = {bytes.size ? bytes.bytes + done : "",
                           WEIR_MIN(bytes.size - done, (size_t)ROW_BYTES)};
        done += piece.size;
        weir_batch *row = weir_batch_new(&self->greeting.schema, 1);
        row->count = 1;
        row->times[0] = number;
        weir_batch_set(row, 0, 0, (weir_value){.text = piece});
        weir_error unused;
        bool fits =
            weir_outlet_push(self->writer.outlet, row,
                             (weir_progress){number - (done < bytes.size), WEIR_TIME_MAX}, &unused);
        WEIR_ASSERT(fits);
        weir_batch_release(&row);
    } while (done < bytes.size);
    return number;
}

size_t weir_diary_backlog(const weir_diary *self)
{
    return self->read_only ? 0 : weir_outlet_kept(self->writer.outlet);
}

int64_t weir_diary_durable(const weir_diary *self)
{
    return self->read_only ? self->last_read
                           : WEIR_MAX(weir_outlet_acknowledged(self->writer.outlet), 0);
}

void weir_diary_release(weir_diary *self, int64_t number)
{
    self->released = WEIR_MAX(self->released, WEIR_MIN(number, self->appended + 1));
}
