#include "node/state/backlog.h"

void weir_backlog_init(weir_backlog *self, weir_pool *pool, const weir_schema *schema)
{
    *self = (weir_backlog){.pool = pool, .rows = weir_batch_new(schema, 0)};
}

void weir_backlog_destroy(weir_backlog *self)
{
    weir_batch_release(&self->rows);
}

void weir_backlog_add(weir_backlog *self, const weir_batch *batch)
{
    weir_batch *old = self->rows;
    size_t live = old->count - self->first;
    if (old->count + batch->count > old->capacity) {
        /* Moving the live rows to twice the room costs each row one copy on average, and frees the
         * dropped ones with their text. */
        self->rows = weir_batch_like(old, 2 * live + batch->count);
        weir_batch_append(self->rows, old, self->first, live);
        weir_batch_release(&old);
        self->first = 0;
    }
    weir_batch_append(self->rows, batch, 0, batch->count);
    size_t size = weir_arena_size(self->rows->arena);
    weir_pool_charge(self->pool, (ptrdiff_t)size - (ptrdiff_t)self->charged_bytes);
    self->charged_bytes = size;
}
