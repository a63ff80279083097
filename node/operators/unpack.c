/* Turns one subscription's part of a change stream (node/replication/change.h) into the records of
 * a declared table or stream. The fields of its rows are the declared columns, in their order. */
#include "core/text.h"
#include "core/value.h"
#include "node/operators/operator.h"
#include "node/replication/change.h"

typedef struct {
    weir_step *step;
    const weir_input *input;
    const weir_batch *changes;
    size_t at;
    weir_batch *records;
    weir_error err;
} unpacker;

static weir_text cell(const unpacker *self, weir_change_column column)
{
    const weir_column *cells = &self->changes->columns[column];
    return weir_column_is_null(cells, self->at) ? (weir_text){0} : cells->texts[self->at];
}

static int64_t order_of(const unpacker *self)
{
    return self->changes->columns[WEIR_CHANGE_COLUMNS + WEIR_EXTRA_ORDER].ints[self->at];
}

static bool parse_field(unpacker *self, size_t column, weir_text field, weir_value *out)
{
    weir_type type = self->input->schema.fields[column].type;
    *out = (weir_value){.null = weir_field_is_null(field)};
    if (out->null)
        return true;
    if (weir_field_is_unchanged(field)) {
        out->text = WEIR_UNCHANGED;
        return type.kind == WEIR_TYPE_TEXT ||
               weir_fail(&self->err, "the source left it out, as it does a very long value");
    }
    if (memchr(field.bytes, '\\', field.size)) {
        char *plain = weir_arena_take(self->step->scratch, field.size);
        field = (weir_text){plain, weir_field_unescape(field, plain)};
    }
    weir_spelling spelling = {.time_format = self->input->columns[column].format.text};
    return weir_value_parse(type, &spelling, field, out, &self->err);
}

/* With no row, every column is NULL. */
static bool add(unpacker *self, weir_table_op op, weir_text row)
{
    weir_batch *records = self->records;
    size_t width = self->input->schema.count, at = records->count;
    weir_text rest = row;
    for (size_t c = 0; c < width; c++) {
        weir_value value = {.null = true};
        const char *name = self->input->schema.fields[c].name;
        if (row.bytes && !rest.bytes)
            return weir_fail(&self->err, "it has no column \"%s\"", name);
        if (row.bytes && !parse_field(self, c, weir_row_next(&rest), &value))
            return weir_error_prefix(&self->err, "column \"%s\"", name);
        weir_batch_set(records, c, at, value);
    }
    if (rest.bytes)
        return weir_fail(&self->err, "it has more columns than \"%s\"", self->input->name);
    records->times[at] = self->changes->times[self->at];
    records->columns[width + WEIR_EXTRA_ORDER].ints[at] = order_of(self);
    records->columns[width + WEIR_EXTRA_OP].ints[at] = op;
    records->columns[width + WEIR_EXTRA_RECORD].texts[at] = row.bytes ? row : weir_text_of("");
    records->count++;
    return true;
}

static bool unpack_change(unpacker *self)
{
    weir_text new_row = cell(self, WEIR_CHANGE_NEW), old_row = cell(self, WEIR_CHANGE_OLD);
    weir_change_op op;
    if (!weir_change_op_parse(cell(self, WEIR_CHANGE_OPERATION), &op))
        return weir_fail(&self->err, "its operation is unknown");
    if (!self->input->is_table)
        return !new_row.bytes || op == WEIR_CHANGE_DESCRIBE || add(self, WEIR_OP_INSERT, new_row);
    switch (op) {
    case WEIR_CHANGE_DESCRIBE:
        return true;
    case WEIR_CHANGE_INSERT:
        return add(self, WEIR_OP_INSERT, new_row);
    case WEIR_CHANGE_UPDATE:
        return (!old_row.bytes || add(self, WEIR_OP_DELETE, old_row)) &&
               add(self, WEIR_OP_UPSERT, new_row);
    case WEIR_CHANGE_DELETE:
        return add(self, WEIR_OP_DELETE, old_row);
    case WEIR_CHANGE_UPSERT:
        return add(self, weir_row_is_whole(new_row) ? WEIR_OP_UPSERT : WEIR_OP_UPDATE, new_row);
    case WEIR_CHANGE_TRUNCATE:
        return add(self, WEIR_OP_TRUNCATE, (weir_text){0});
    case WEIR_CHANGE_REPLACE:
        return add(self, WEIR_OP_REPLACE, new_row);
    }
    WEIR_UNREACHABLE();
}

static void reject(const unpacker *self)
{
    const weir_site *site = self->step->site;
    weir_text row = cell(self, WEIR_CHANGE_NEW);
    site->host->reject(
        site->host->context, site->node->input.id, order_of(self),
        row.bytes ? row : cell(self, WEIR_CHANGE_OLD),
        weir_arena_format(self->step->scratch, "\"%s\": %s", self->input->name, self->err.message));
}

static void unpack(weir_step *step)
{
    const weir_node *node = step->site->node;
    unpacker self = {.step = step, .input = node->input.declared, .changes = step->inputs[0]};
    weir_text subscription = weir_text_of(node->input.subscription);
    for (; self.at < self.changes->count; self.at++) {
        if (weir_text_compare(cell(&self, WEIR_CHANGE_SUBSCRIPTION), subscription) != 0)
            continue;
        if (!self.records) {
            self.records = weir_batch_new(&step->site->schema, self.changes->count - self.at);
            weir_batch_hold(self.records, step->inputs[0]);
        }
        weir_batch_reserve(self.records, 2);
        size_t before = self.records->count;
        if (!unpack_change(&self)) {
            self.records->count = before;
            reject(&self);
        }
    }
    if (self.records && self.records->count == 0)
        weir_batch_release(&self.records);
    step->output = self.records;
}

const weir_operator weir_operator_unpack = {.takes_pieces = true, .step = unpack};
