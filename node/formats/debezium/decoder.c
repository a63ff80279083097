/* Debezium's changes, one to a line, as a table's rows and their _op. A source may repeat what it
 * has sent, so where there is a key each change is one that can be applied twice. */
#include <xxhash.h>

#include "core/value.h"
#include "node/formats/debezium/values.h"

/* What is wanted of a change, or of the envelope around it. */
enum {
    PAYLOAD,
    SCHEMA,
    OP,
    BEFORE,
    AFTER,
    SENT,
    STATUS,
    DDL,
    TABLE,
    TABLE_SCHEMA,
    DATABASE,
    SNAPSHOT,
    COMMITTED,
    FIRST_ID,
    PART_COUNT = FIRST_ID + 5
};
/* From FIRST_ID on they name the transaction, the surest first. */
static const char *const part_paths[PART_COUNT] = {"payload",
                                                   "schema",
                                                   "op",
                                                   "before",
                                                   "after",
                                                   "ts_ms",
                                                   "status",
                                                   "ddl",
                                                   "source.table",
                                                   "source.schema",
                                                   "source.db",
                                                   "source.snapshot",
                                                   "source.ts_ms",
                                                   "source.txId",
                                                   "transaction.id",
                                                   "source.gtid",
                                                   "source.commit_lsn",
                                                   "source.ts_ms"};

typedef struct {
    const weir_input *input;
    const char *source_table;
    weir_json_paths *paths;
    weir_json_value parts[PART_COUNT];
    /* The declared fields: of the row as it was and as it is, and of the change itself. */
    weir_json_fields *before, *after, *change;
    bool wants_change;
    size_t op_field;
    weir_debezium_values *values;
    weir_buffer name;
} decoder;

static bool is_of_change(const char *name)
{
    return name[0] == '$' && strchr(".[", name[1]);
}

static bool is_of_row(const char *name)
{
    return !is_of_change(name) && !weir_text_is(weir_text_of(name), "_op");
}

static void *open_decoder(weir_arena *arena, const weir_decoder_setup *setup, weir_error *err)
{
    decoder *self = WEIR_NEW(arena, decoder, 1);
    const weir_names *names = weir_columns_names(setup->columns);
    self->op_field = names->fields.count;
    for (size_t f = 0; f < names->fields.count; f++) {
        const char *name = names->fields.items[f].name;
        self->wants_change |= is_of_change(name);
        self->op_field = is_of_change(name) || is_of_row(name) ? self->op_field : f;
    }
    if (self->op_field == names->fields.count) {
        weir_fail(err,
                  "a stream with no column _op cannot tell Debezium's deletes from its inserts");
        weir_error_hint(err, "declare it with REGISTER TABLE, or add the column _op VARCHAR");
        return NULL;
    }
    self->input = weir_columns_input(setup->columns);
    self->source_table = setup->options.source_table;
    self->paths = weir_json_paths_new(part_paths, PART_COUNT);
    self->before = weir_json_fields_new(arena, setup, is_of_row);
    self->after = weir_json_fields_new(arena, setup, is_of_row);
    self->change = weir_json_fields_new(arena, setup, is_of_change);
    self->values = weir_debezium_values_new(arena, self->after, &setup->options);
    return self;
}

static void close_decoder(void *state)
{
    decoder *self = state;
    weir_debezium_values_close(self->values);
    weir_json_fields_close(self->before);
    weir_json_fields_close(self->after);
    weir_json_fields_close(self->change);
    weir_json_paths_destroy(&self->paths);
    weir_buffer_free(&self->name);
}

static bool has(const decoder *self, size_t part)
{
    return self->parts[part].kind > WEIR_JSON_NULL;
}

static bool is(const decoder *self, size_t part, const char *word)
{
    return has(self, part) && weir_text_is(self->parts[part].text, word);
}

static bool is_wanted_table(decoder *self)
{
    if (!self->source_table || is(self, TABLE, self->source_table))
        return true;
    size_t owner = has(self, TABLE_SCHEMA) ? TABLE_SCHEMA : DATABASE;
    if (!has(self, owner) || !has(self, TABLE))
        return false;
    weir_text first = self->parts[owner].text, second = self->parts[TABLE].text;
    self->name.size = 0;
    weir_buffer_print(&self->name, "%.*s.%.*s", (int)first.size, first.bytes, (int)second.size,
                      second.bytes);
    return weir_text_is((weir_text){self->name.bytes, self->name.size}, self->source_table);
}

static bool read_time(const decoder *self, size_t part, weir_time *out)
{
    weir_value value;
    weir_error ignored;
    if (!has(self, part) ||
        !weir_value_parse(WEIR_TYPE(TIMESTAMP), &(weir_spelling){.time_format = "epoch_ms"},
                          self->parts[part].text, &value, &ignored) ||
        !value.integer)
        return false;
    *out = value.integer;
    return true;
}

/* All the rows of a snapshot are one transaction. MySQL's have no commit time. */
static weir_transaction_tag transaction_of(const decoder *self)
{
    weir_transaction_tag tag = {0, WEIR_TIME_MIN};
    if (!read_time(self, COMMITTED, &tag.time))
        read_time(self, SENT, &tag.time);
    if (is(self, OP, "r") || (has(self, SNAPSHOT) && !is(self, SNAPSHOT, "false")))
        return tag;
    size_t part = FIRST_ID;
    while (part < PART_COUNT && !has(self, part))
        part++;
    part = part < PART_COUNT ? part : SENT;
    weir_text id = has(self, part) ? self->parts[part].text : weir_text_of("");
    tag.id = XXH3_64bits(id.bytes, id.size);
    return tag;
}

/* PostgreSQL does not send a large value that an update left alone. The second is for bytes. */
static bool is_unavailable(weir_json_value value)
{
    return value.kind == WEIR_JSON_STRING &&
           (weir_text_is(value.text, "__debezium_unavailable_value") ||
            weir_text_is(value.text, "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="));
}

static bool put_field(decoder *self, const weir_json_fields *row, size_t field, weir_sheet *sheet,
                      weir_error *err)
{
    weir_json_value value = row->values[field], old = self->before->values[field];
    if (is_unavailable(value) && has(self, BEFORE) && old.kind > WEIR_JSON_NULL)
        value = old;
    if (!is_unavailable(value) || !self->input->key_count)
        return weir_debezium_values_put(self->values, field, value, sheet, err);
    weir_sheet_put(sheet, field, WEIR_UNCHANGED);
    return true;
}

/* With no row, only the fields of the change are filled. */
static bool put_row(decoder *self, const char *op, const weir_json_fields *row, weir_sheet *sheet,
                    weir_error *err)
{
    bool key_only = strcmp(op, "exterminate") == 0;
    weir_sheet_add_row(sheet);
    weir_sheet_tag(sheet, transaction_of(self));
    weir_sheet_put(sheet, self->op_field, weir_text_of(op));
    for (size_t f = 0; f < self->after->count; f++) {
        const weir_field_use *use = &self->after->uses[f];
        bool sound = true;
        if (self->change->paths->names[f] && (row || use->is_time))
            sound = weir_json_fields_put(self->change, f, self->change->values[f], sheet, err);
        else if (row && row->paths->names[f] && (!key_only || use->in_key || use->is_time))
            sound = put_field(self, row, f, sheet, err);
        if (!sound)
            return false;
    }
    return true;
}

static bool pick_row(decoder *self, size_t part, weir_error *err)
{
    weir_json_fields *row = part == BEFORE ? self->before : self->after;
    if (self->parts[part].kind != WEIR_JSON_OBJECT) {
        weir_fail(err, "the change names no row, since its \"%s\" is not an object",
                  part_paths[part]);
        return part == BEFORE &&
               weir_error_hint(err, "at the source, ALTER TABLE ... REPLICA IDENTITY FULL");
    }
    if (!weir_json_fields_pick(row, self->parts[part].text, err))
        return weir_error_prefix(err, "its \"%s\"", part_paths[part]);
    for (size_t f = 0; f < row->count; f++)
        if (row->uses[f].in_key && row->paths->names[f] && row->values[f].kind <= WEIR_JSON_NULL)
            return weir_fail(err, "its \"%s\" has no value for the key \"%s\"", part_paths[part],
                             row->paths->names[f]);
    return true;
}

static bool key_has_changed(const decoder *self)
{
    for (size_t f = 0; f < self->after->count; f++)
        if (self->after->uses[f].in_key && self->after->paths->names[f] &&
            !is_unavailable(self->after->values[f]) &&
            weir_text_compare(self->before->values[f].text, self->after->values[f].text) != 0)
            return true;
    return false;
}

static bool put_update(decoder *self, weir_sheet *sheet, weir_error *err)
{
    bool keyed = self->input->key_count > 0, is_table = self->input->is_table;
    if (((has(self, BEFORE) || (is_table && !keyed)) && !pick_row(self, BEFORE, err)) ||
        !pick_row(self, AFTER, err))
        return false;
    if (!is_table)
        return put_row(self, "update", self->after, sheet, err);
    bool removes = !keyed || (has(self, BEFORE) && key_has_changed(self));
    return (!removes ||
            put_row(self, keyed ? "exterminate" : "delete", self->before, sheet, err)) &&
           put_row(self, keyed ? "upsert" : "insert", self->after, sheet, err);
}

static bool put_change(decoder *self, weir_sheet *sheet, weir_error *err)
{
    bool keyed = self->input->key_count > 0;
    if (is(self, OP, "u"))
        return put_update(self, sheet, err);
    if (is(self, OP, "d"))
        return pick_row(self, BEFORE, err) &&
               put_row(self, keyed ? "exterminate" : "delete", self->before, sheet, err);
    if (is(self, OP, "t"))
        return put_row(self, "truncate", NULL, sheet, err);
    if (!is(self, OP, "c") && !is(self, OP, "r"))
        return weir_fail(err, "its op is %s, not c, r, u, d or t",
                         weir_quote(self->parts[OP].text).text);
    self->parts[BEFORE].kind = WEIR_JSON_ABSENT;
    return pick_row(self, AFTER, err) &&
           put_row(self, keyed ? "upsert" : "insert", self->after, sheet, err);
}

static bool has_one_member(weir_text object)
{
    weir_cursor cursor = weir_cursor_on(object);
    weir_json_value key, value;
    return weir_json_next_member(&cursor, true, &key, &value) &&
           !weir_json_next_member(&cursor, true, &key, &value);
}

/* Tombstones, heartbeats, the ends of transactions and changes of schema change no row. */
static bool check_harmless(const decoder *self, weir_text record, weir_error *err)
{
    bool marker = (is(self, STATUS, "BEGIN") || is(self, STATUS, "END")) || has(self, DDL);
    if (weir_text_is(record, "null") || marker || (has(self, SENT) && has_one_member(record)))
        return true;
    weir_fail(err, "it is not one of Debezium's changes, since it has no op");
    return weir_error_hint(err, "if Debezium unwraps its changes, set format = jsonl");
}

static bool parse_line(void *state, weir_text record, weir_sheet *sheet, weir_error *err)
{
    decoder *self = state;
    record = weir_text_trim(record);
    if (!record.size)
        return true;
    if (!weir_json_pick(self->paths, record, self->parts, err))
        return false;
    weir_json_value schema = self->parts[SCHEMA], payload = self->parts[PAYLOAD];
    if (!has(self, OP) && (payload.kind == WEIR_JSON_OBJECT || payload.kind == WEIR_JSON_NULL)) {
        record = payload.text;
        if (!weir_json_pick(self->paths, record, self->parts, err))
            return false;
    }
    if (!has(self, OP))
        return check_harmless(self, record, err);
    if (is(self, OP, "m") || !is_wanted_table(self))
        return true;
    weir_debezium_values_describe(self->values, schema);
    return (!self->wants_change ||
            weir_json_pick(self->change->paths, record, self->change->values, err)) &&
           put_change(self, sheet, err);
}

static bool doubt(const void *state, weir_error *out)
{
    return weir_json_fields_doubt(((const decoder *)state)->after, out);
}

WEIR_FRAMED_DECODER(debezium, .framing = &weir_line_framing, .pointed = true, .transactions = true,
                    .open = open_decoder, .close = close_decoder, .parse = parse_line,
                    .doubt = doubt);
