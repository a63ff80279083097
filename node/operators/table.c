/* A table: turns records, each with an _op, into the changes of a relation. Rows are found by their
 * primary key, or with none by all their columns but the time, oldest first. */
#include <string.h>

#include "core/buffer.h"
#include "node/operators/changes.h"
#include "node/state/queue.h"

typedef struct {
    weir_keyed_queues rows;
    uint32_t *key_columns;
    size_t key_count;
    /* What the last step's last record deleted. It matters only within that instant. */
    weir_buffer deleted;
    weir_time deleted_at;
} table;

/* One record of a step. */
typedef struct {
    table *table;
    weir_step *step;
    const weir_input *input;
    const weir_batch *batch;
    weir_keys keys;
    weir_text *rows;
    weir_changes changes;
    size_t at;
    weir_text deleted; /* by the record before, in this instant */
} record;

static bool is_time(const weir_input *input, size_t column)
{
    return input->timing.mode == WEIR_TIMED_BY_COLUMN && input->timing.column == column;
}

static void start(const weir_site *site)
{
    table *self = site->state;
    const weir_input *input = site->node->input.declared;
    weir_keyed_queues_init(&self->rows, site->pool, site->parts);
    weir_parts_add_bytes(site->parts, &self->deleted);
    weir_parts_add_number(site->parts, &self->deleted_at);
    self->key_columns = weir_pool_alloc(site->pool, input->schema.count * sizeof(uint32_t));
    for (size_t k = 0; k < input->key_count; k++)
        self->key_columns[self->key_count++] = input->key[k];
    for (uint32_t c = 0; input->key_count == 0 && c < input->schema.count; c++)
        if (!is_time(input, c))
            self->key_columns[self->key_count++] = c;
}

static void stop(const weir_site *site)
{
    weir_buffer_free(&((table *)site->state)->deleted);
}

static const weir_column *extra(const record *self, weir_input_extra which)
{
    return &self->batch->columns[self->input->schema.count + which];
}

static void reject(const record *self, const char *reason)
{
    const weir_site *site = self->step->site;
    site->host->reject(site->host->context, site->node->input.id,
                       extra(self, WEIR_EXTRA_ORDER)->ints[self->at],
                       extra(self, WEIR_EXTRA_RECORD)->texts[self->at], reason);
}

static weir_text remove_first(record *self, weir_queue *queue)
{
    weir_text row = weir_keyed_queues_pop(&self->table->rows, queue);
    weir_changes_add(&self->changes, self->batch->times[self->at], -1, row);
    return row;
}

static bool is_unchanged(const record *self, size_t c)
{
    const weir_column *column = &self->batch->columns[c];
    return column->storage == WEIR_STORE_TEXT && column->texts[self->at].size == 1 &&
           !weir_column_is_null(column, self->at) &&
           column->texts[self->at].bytes[0] == WEIR_UNCHANGED.bytes[0];
}

/* Fills the record's unchanged values from an earlier row, or rejects it if there is none. */
static bool complete(record *self, weir_text earlier)
{
    size_t width = self->input->schema.count, first = 0;
    while (first < width && !is_unchanged(self, first))
        first++;
    if (first == width)
        return true;
    if (!earlier.bytes) {
        reject(self, weir_arena_format(self->step->scratch,
                                       "it leaves column \"%s\" as it was, but the row is new here",
                                       self->input->schema.fields[first].name));
        return false;
    }
    weir_text rest = self->rows[self->at];
    char *bytes = weir_arena_take(self->step->scratch, rest.size + earlier.size), *end = bytes;
    for (size_t c = 0; c < width; c++) {
        weir_storage storage = self->batch->columns[c].storage;
        weir_text own = weir_key_next(&rest, storage), kept = weir_key_next(&earlier, storage);
        weir_text value = is_unchanged(self, c) ? kept : own;
        end = mempcpy(end, value.bytes, value.size);
    }
    self->rows[self->at] = (weir_text){bytes, (size_t)(end - bytes)};
    return true;
}

static void insert(record *self)
{
    size_t at = self->at;
    for (size_t k = 0; k < self->input->key_count; k++) {
        if (weir_column_is_null(&self->batch->columns[self->input->key[k]], at)) {
            reject(self,
                   weir_arena_format(self->step->scratch,
                                     "column \"%s\" is empty, but it is part of the primary key",
                                     self->input->schema.fields[self->input->key[k]].name));
            return;
        }
    }
    weir_queue *queue = weir_map_put_nth(&self->table->rows.keys, &self->keys, at);
    weir_time time = self->batch->times[at];
    if (self->input->key_count > 0 && queue->count > 0)
        reject(self, "its primary key is in use; to replace that row, give it the _op upsert");
    else
        weir_changes_add(&self->changes, time, 1,
                         weir_queue_push(queue, &self->table->rows.store, time, self->rows[at]));
}

static bool matches(const record *self, const weir_queued *row)
{
    weir_text rest = weir_queued_row(row), pattern = self->rows[self->at];
    for (size_t c = 0; c < self->input->schema.count; c++) {
        const weir_column *column = &self->batch->columns[c];
        weir_text own = weir_key_next(&rest, column->storage),
                  wanted = weir_key_next(&pattern, column->storage);
        if (!is_time(self->input, c) && !weir_column_is_null(column, self->at) &&
            weir_text_compare(own, wanted) != 0)
            return false;
    }
    return true;
}

/* Rows that share a queue match alike, so each that does is by then the first of its own. */
static void truncate_rows(record *self)
{
    for (weir_queued *row = weir_queues_oldest(&self->table->rows.store), *next; row; row = next) {
        next = (weir_queued *)row->by_age.next;
        if (matches(self, row))
            remove_first(self, row->queue);
    }
}

static void apply(record *self)
{
    weir_table_op op = (weir_table_op)extra(self, WEIR_EXTRA_OP)->ints[self->at];
    bool keyed = self->input->key_count > 0;
    weir_text earlier = self->deleted;
    self->deleted = (weir_text){0};
    if (op == WEIR_OP_INSERT || op == WEIR_OP_REPLACE || (op == WEIR_OP_UPSERT && !keyed)) {
        if (complete(self, earlier))
            insert(self);
    } else if (op == WEIR_OP_TRUNCATE) {
        truncate_rows(self);
    } else if (op == WEIR_OP_UPDATE && !keyed) {
        reject(self, "an update finds its row by key, and the table has no PRIMARY KEY");
    } else {
        weir_queue *queue = weir_map_find_nth(&self->table->rows.keys, &self->keys, self->at);
        if (queue)
            earlier = remove_first(self, queue);
        if (op == WEIR_OP_UPSERT || (op == WEIR_OP_UPDATE && queue)) {
            if (complete(self, earlier))
                insert(self);
        } else if (queue) {
            self->deleted = earlier;
        }
    }
}

static void apply_all(record *self)
{
    table *kept = self->table;
    if (kept->deleted.size)
        self->deleted = (weir_text){kept->deleted.bytes, kept->deleted.size};
    for (; self->at < self->batch->count; self->at++) {
        if (self->batch->times[self->at] != kept->deleted_at)
            self->deleted = (weir_text){0};
        kept->deleted_at = self->batch->times[self->at];
        apply(self);
    }
    if (self->batch->count > 0) {
        kept->deleted.size = 0;
        weir_buffer_append(&kept->deleted, self->deleted.bytes, self->deleted.size);
    }
}

static void step_table(weir_step *step)
{
    record self = {.table = step->site->state,
                   .step = step,
                   .input = step->site->node->input.declared,
                   .batch = step->inputs[0],
                   .changes.step = step};
    self.keys =
        weir_keys_of(step->scratch, self.batch, self.table->key_columns, self.table->key_count);
    self.rows = weir_step_encode(step, 0, 0, self.input->schema.count);
    apply_all(&self);
    weir_changes_finish(&self.changes);
    weir_keyed_queues_sweep(&self.table->rows);
}

static void contents(weir_step *step)
{
    weir_changes_give_queues(step, &((table *)step->site->state)->rows.store);
}

const weir_operator weir_operator_table = {.state_size = sizeof(table),
                                           .takes_pieces = true,
                                           .step = step_table,
                                           .start = start,
                                           .contents = contents,
                                           .stop = stop};
