#include "cli/cluster/log_reader.h"

#include <string.h>

#include "core/types.h"

/* Reads the mark and what follows it in one piece, so that no rotation can come between them. */
static bool read_at_mark(const weir_log_reader *self, weir_buffer *piece, bool *found,
                         weir_error *err)
{
    piece->size = 0;
    if (!self->fetch(self->context, self->age, self->offset - (int64_t)self->mark_size, piece, err))
        return false;
    *found =
        piece->size >= self->mark_size && memcmp(piece->bytes, self->mark, self->mark_size) == 0;
    return true;
}

/* The piece starts with the mark. */
static void take(weir_log_reader *self, const weir_buffer *piece, weir_buffer *out)
{
    size_t fresh = piece->size - self->mark_size;
    weir_buffer_append(out, piece->bytes + self->mark_size, fresh);
    self->offset += (int64_t)fresh;
    self->mark_size = WEIR_MIN(piece->size, sizeof self->mark);
    memcpy(self->mark, piece->bytes + piece->size - self->mark_size, self->mark_size);
}

/* The start of the oldest file that is newer than the reader's. *age is -1 if there is none. */
static bool find_next(const weir_log_reader *self, int64_t *age, weir_buffer *piece,
                      weir_error *err)
{
    piece->size = 0;
    for (*age = self->mark_size ? self->age - 1 : self->oldest_age; *age >= 0; --*age) {
        if (!self->fetch(self->context, *age, 0, piece, err))
            return false;
        if (piece->size)
            break;
    }
    return true;
}

/* A rotation during the search could make it skip a file. Older files are renamed first, so there
 * was none if the same age is found again, and the reader's file is still where it was. */
static bool enter_next(weir_log_reader *self, weir_buffer *piece, weir_buffer *out, bool *more,
                       weir_error *err)
{
    int64_t age, again;
    weir_buffer check = {0};
    bool still = true;
    bool ok = find_next(self, &age, piece, err) && find_next(self, &again, &check, err) &&
              (!self->mark_size || read_at_mark(self, &check, &still, err));
    weir_buffer_free(&check);
    *more = ok && (age >= 0 || !still);
    if (ok && age >= 0 && age == again && still) {
        self->age = age;
        self->offset = 0;
        self->mark_size = 0;
        take(self, piece, out);
    }
    return ok;
}

static bool step(weir_log_reader *self, weir_buffer *piece, weir_buffer *out, bool *more,
                 weir_error *err)
{
    bool found;
    if (!self->mark_size)
        return enter_next(self, piece, out, more, err);
    if (!read_at_mark(self, piece, &found, err))
        return false;
    if (!found && self->age < self->oldest_age) {
        self->age++;
    } else if (!found) {
        self->overtaken = true;
        self->mark_size = 0;
    } else if (piece->size > self->mark_size) {
        take(self, piece, out);
    } else if (self->age > 0) {
        return enter_next(self, piece, out, more, err);
    } else {
        *more = false;
    }
    return true;
}

bool weir_log_reader_read(weir_log_reader *self, weir_buffer *out, weir_error *err)
{
    weir_buffer piece = {0};
    bool ok = true;
    for (bool more = true; ok && more;)
        ok = step(self, &piece, out, &more, err);
    weir_buffer_free(&piece);
    return ok;
}
