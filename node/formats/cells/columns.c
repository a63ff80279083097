#include "node/formats/cells/columns.h"

#include "core/text.h"
#include "node/formats/bytes/encoding.h"
#include "node/formats/bytes/trail.h"
#include "node/formats/bytes/words.h"
#include "node/formats/cells/convert.h"

typedef struct {
    weir_converter converter;
    WEIR_LIST(size_t) fields; /* joined by a space, if there are several */
    bool kept;                /* the batch has it, or its times do */
    uint32_t name_sum;        /* which finds it in a mark */
} column;

struct weir_columns {
    const weir_input *input;
    const uint32_t *wanted;
    size_t partition;
    const char *null;
    weir_header_rule header;
    bool all_text; /* so that a header would pass for a record */
    weir_names names;
    weir_field_use *uses;
    column *columns;
    size_t op_field;    /* of a table */
    uint64_t last_rank; /* in the order of records, where they may share lines */
};

/* One batch in the making. */
typedef struct {
    const weir_columns *owner;
    const weir_found *found;
    size_t rows;
    weir_arena *arena, *scratch;
    weir_text *cells; /* room for a column that is needed only briefly */
    weir_verdicts verdicts;
} build;

static column declare(weir_columns *self, weir_arena *arena, size_t number, const weir_zone *zone,
                      char mark)
{
    weir_field field = self->input->schema.fields[number];
    const weir_ast_column *declared = &self->input->columns[number];
    weir_spelling spelling = {.time_format = declared->format.text, .zone = zone};
    column out = {.converter = weir_converter_for(field, spelling, mark),
                  .name_sum = weir_trail_sum(weir_text_of(field.name))};
    for (size_t i = 0; i < WEIR_MAX(declared->fields.count, 1U); i++) {
        const char *name = declared->fields.count ? declared->fields.items[i].text : field.name;
        WEIR_PUSH(arena, out.fields, weir_names_add(&self->names, arena, name, field.name));
    }
    return out;
}

static weir_field_use *find_uses(const weir_columns *self, weir_arena *arena)
{
    const weir_input *input = self->input;
    weir_field_use *uses = WEIR_NEW(arena, weir_field_use, self->names.fields.count);
    for (size_t f = 0; f < self->names.fields.count; f++)
        uses[f].type = WEIR_TYPE(TEXT);
    for (size_t c = input->schema.count; c-- > 0;) {
        const column *it = &self->columns[c];
        bool in_key = false;
        for (size_t k = 0; k < input->key_count; k++)
            in_key |= input->key[k] == c;
        for (size_t i = 0; i < it->fields.count; i++) {
            weir_field_use *use = &uses[it->fields.items[i]];
            use->in_key |= in_key;
            use->is_time |= input->timing.mode == WEIR_TIMED_BY_COLUMN && input->timing.column == c;
            if (it->fields.count == 1) {
                use->type = it->converter.field.type;
                use->format = it->converter.spelling.time_format;
            }
        }
    }
    return uses;
}

bool weir_columns_options(const weir_reader_setup *setup, weir_read_options *out, weir_error *err)
{
    for (size_t i = 0; i < setup->input->read_option_count; i++) {
        const weir_ast_option *option = &setup->input->read_options[i];
        if (!weir_read_options_set(out, option->name.text, option->value.text, err))
            return false;
    }
    weir_read_options_override(out, &setup->options);
    return true;
}

weir_columns *weir_columns_new(weir_arena *arena, const weir_reader_setup *setup,
                               const weir_read_options *options, weir_error *err)
{
    const weir_zone *zone =
        options->timezone ? weir_zone_load(arena, options->timezone, err) : NULL;
    if (options->timezone && !zone)
        return NULL;
    const weir_input *input = setup->input;
    weir_columns *self = WEIR_NEW(arena, weir_columns, 1);
    *self = (weir_columns){.input = input,
                           .wanted = setup->fields,
                           .partition = setup->partition,
                           .null = options->null,
                           .header = weir_header_rule_of(options->header),
                           .all_text = true,
                           .columns = WEIR_NEW(arena, column, input->schema.count)};
    for (size_t c = 0; c < input->schema.count; c++) {
        self->columns[c] = declare(self, arena, c, zone, weir_option_byte(options->decimal));
        self->all_text &= input->schema.fields[c].type.kind == WEIR_TYPE_TEXT;
    }
    for (size_t i = 0; i < setup->schema.count; i++)
        if (setup->fields[i] < input->schema.count)
            self->columns[setup->fields[i]].kept = true;
    if (input->timing.mode == WEIR_TIMED_BY_COLUMN)
        self->columns[input->timing.column].kept = true;
    if (input->is_table)
        self->op_field = weir_names_add(&self->names, arena, "_op", NULL);
    self->uses = find_uses(self, arena);
    return self;
}

const weir_names *weir_columns_names(const weir_columns *self)
{
    return &self->names;
}

const weir_input *weir_columns_input(const weir_columns *self)
{
    return self->input;
}

const weir_field_use *weir_columns_uses(const weir_columns *self)
{
    return self->uses;
}

static const char *column_with_mark(const weir_columns *self, char mark)
{
    for (size_t c = 0; c < self->input->schema.count; c++)
        if (self->columns[c].converter.style.mark == mark)
            return self->columns[c].converter.field.name;
    return NULL;
}

bool weir_columns_doubt(const weir_columns *self, weir_error *out)
{
    const char *pointed = column_with_mark(self, '.'), *other = column_with_mark(self, ',');
    if (!pointed || !other)
        return false;
    weir_fail(out, "the column \"%s\" was read with a decimal point, and \"%s\" with a comma",
              pointed, other);
    weir_error_hint(out, "if one of those marks groups thousands, set decimal to the other");
    return true;
}

void weir_columns_mark(const weir_columns *self, weir_buffer *out)
{
    weir_mark_put(out, self->last_rank);
    for (size_t c = 0; c < self->input->schema.count; c++) {
        const column *it = &self->columns[c];
        if (it->converter.numeric && it->converter.style.mark) {
            weir_mark_put(out, (uint8_t)it->converter.style.mark);
            weir_mark_put(out, it->name_sum);
        }
    }
    weir_mark_put(out, 0);
}

void weir_columns_resume(weir_columns *self, weir_cursor *mark)
{
    self->last_rank = weir_mark_take(mark);
    for (uint64_t decimal; (decimal = weir_mark_take(mark));) {
        uint64_t name_sum = weir_mark_take(mark);
        for (size_t c = 0; c < self->input->schema.count; c++) {
            weir_numeral_style *style = &self->columns[c].converter.style;
            if (self->columns[c].name_sum == name_sum && !style->mark)
                style->mark = (char)decimal;
        }
    }
}

static bool is_text(const column *self)
{
    return self->converter.field.type.kind == WEIR_TYPE_TEXT;
}

static weir_text unless_null(const weir_columns *self, weir_text cell)
{
    if (self->null && weir_text_compare(weir_text_trim(cell), weir_text_of(self->null)) == 0)
        return (weir_text){0};
    return cell;
}

/* Text goes on without a missing part, but half of a time would be a wrong time. */
static weir_text join(const column *self, weir_text a, weir_text b, weir_arena *arena)
{
    if (is_text(self) && (!a.bytes || !b.bytes))
        return a.bytes ? a : b;
    if (!is_text(self) && (!a.size || !b.size))
        return (weir_text){0};
    char *joined = weir_arena_take(arena, a.size + 1 + b.size);
    memcpy(mempcpy(mempcpy(joined, a.bytes, a.size), " ", 1), b.bytes, b.size);
    return (weir_text){joined, a.size + 1 + b.size};
}

weir_fit weir_columns_fit(const weir_columns *self, const weir_text *cells, char delimiter,
                          weir_arena *scratch)
{
    weir_fit fit = {0};
    for (size_t c = 0; c < self->input->schema.count; c++) {
        column trial = self->columns[c];
        if (is_text(&trial))
            continue;
        weir_text cell = unless_null(self, cells[trial.fields.items[0]]);
        for (size_t i = 1; i < trial.fields.count; i++)
            cell = join(&trial, cell, unless_null(self, cells[trial.fields.items[i]]), scratch);
        trial.converter.style.delimiter = delimiter;
        weir_value value;
        weir_error ignored;
        bool converted = weir_convert_cell(&trial.converter, cell, &value, &ignored);
        fit.typed++;
        fit.good += converted && !value.null;
        fit.bad += !converted;
    }
    return fit;
}

static void fetch(const build *self, size_t field, weir_text *out)
{
    const weir_found *found = self->found;
    found->decoder->cells(found->state, found->bytes, field, self->arena, out);
    if (self->owner->null)
        for (size_t row = 0; row < self->rows; row++)
            out[row] = unless_null(self->owner, out[row]);
}

static void fetch_joined(const build *self, const column *source, weir_text *out)
{
    fetch(self, source->fields.items[0], out);
    for (size_t i = 1; i < source->fields.count; i++) {
        weir_text *more = WEIR_TAKE(self->scratch, weir_text, self->rows);
        fetch(self, source->fields.items[i], more);
        weir_arena *arena = is_text(source) ? self->arena : self->scratch;
        for (size_t row = 0; row < self->rows; row++)
            out[row] = join(source, out[row], more[row], arena);
    }
}

/* Converts the first rows where they lie, while they are plain, and returns how many. */
static size_t convert_spans(const build *self, const column *source, void *values)
{
    const weir_found *found = self->found;
    const weir_quick *quick = &source->converter.quick;
    weir_spans spans;
    if (!quick->span_kernel || !found->decoder->spans || source->fields.count > 1 ||
        self->owner->null ||
        !found->decoder->spans(found->state, found->bytes, source->fields.items[0], &spans))
        return 0;
    return quick->span_kernel(quick, spans, values, self->rows);
}

/* A column that is not kept is converted too, so that a query never changes what is rejected. */
static weir_column convert(build *self, column *source, void *spare_values)
{
    weir_type type = source->converter.field.type;
    weir_column out = {.storage = weir_type_storage(type), .values = spare_values};
    if (source->kept)
        out = weir_column_new(self->arena, out.storage, self->rows);
    else if (is_text(source) && !type.length)
        return out;
    source->converter.style.delimiter = self->found->split->delimiter;
    if (self->found->split->pointed && !source->converter.style.mark)
        source->converter.style.mark = '.';
    size_t done = convert_spans(self, source, out.values);
    if (done == self->rows)
        return out;
    weir_text *cells = is_text(source) ? out.texts : self->cells;
    fetch_joined(self, source, cells);
    weir_convert(&source->converter, cells, done, &out, &self->verdicts);
    return out;
}

static bool is_ascii(weir_text text)
{
    uint64_t bits = 0;
    size_t at = 0;
#pragma GCC unroll 8
    for (; at + 8 <= text.size; at += 8)
        bits |= weir_word_at(text.bytes + at);
    for (; at < text.size; at++)
        bits |= (uint8_t)text.bytes[at];
    return !(bits & WEIR_EACH_BYTE(0x80));
}

static void check_encoding(build *self, const weir_text *texts)
{
    const weir_found *found = self->found;
    weir_text all = {found->bytes, found->split->used};
    if (found->split->ascii || is_ascii(all) || weir_utf8_valid_size(all) == all.size)
        return;
    weir_error err;
    for (size_t row = 0; row < self->rows; row++)
        if (!weir_encoding_check_text(texts[row], found->encoding, &err))
            weir_verdicts_reject(&self->verdicts, row, NULL, &err);
}

static weir_repetition repetition_of(const build *self, weir_text record)
{
    const weir_found *found = self->found;
    return found->decoder->repeats && self->owner->header != WEIR_HEADER_ONCE
               ? found->decoder->repeats(found->state, record, self->scratch)
               : WEIR_NO_HEADER;
}

/* Any other type would reject a header's name. The reason is chosen when the row is set aside. */
static void check_headers(build *self, const weir_text *texts)
{
    if (!self->owner->all_text || !self->found->decoder->repeats)
        return;
    for (size_t row = 0; row < self->rows; row++)
        if (repetition_of(self, texts[row]) != WEIR_NO_HEADER)
            weir_verdicts_reject(&self->verdicts, row, NULL, &(weir_error){0});
}

static void reject_time(build *self, size_t row, const char *why)
{
    const weir_input *input = self->owner->input;
    weir_error err;
    weir_fail(&err, "%s", why);
    weir_verdicts_reject(&self->verdicts, row, input->schema.fields[input->timing.column].name,
                         &err);
}

static weir_time *take_times(build *self, const weir_column *converted)
{
    const weir_input *input = self->owner->input;
    weir_time *times = WEIR_TAKE(self->arena, weir_time, self->rows);
    if (input->timing.mode != WEIR_TIMED_BY_COLUMN) {
        for (size_t row = 0; row < self->rows; row++)
            times[row] = input->timing.mode == WEIR_TIMED_STATIC ? WEIR_TIME_STATIC : 0;
        return times;
    }
    const weir_column *source = &converted[input->timing.column];
    memcpy(times, source->ints, self->rows * sizeof *times);
    for (size_t row = 0; source->nulls && row < self->rows; row++)
        if (source->nulls[row])
            reject_time(self, row, "the tuple's time is NULL");
    bool dates = input->schema.fields[input->timing.column].type.kind == WEIR_TYPE_DATE;
    for (size_t row = 0; dates && row < self->rows; row++)
        if (__builtin_mul_overflow(times[row], WEIR_DAY, &times[row]) ||
            times[row] < WEIR_TIMESTAMP_FIRST || times[row] > WEIR_TIMESTAMP_LAST)
            reject_time(self, row, "it cannot be the tuple's time: " WEIR_TIMESTAMP_OUT_OF_RANGE);
    return times;
}

static int64_t read_op(build *self, size_t row, weir_text cell)
{
    weir_table_op op;
    if (!weir_table_op_parse(cell, &op)) {
        weir_error err;
        weir_fail(&err, "%s is not " WEIR_TABLE_OP_NAMES, weir_quote(cell).text);
        weir_verdicts_reject(&self->verdicts, row, "_op", &err);
    }
    return op;
}

static weir_column take_ops(build *self)
{
    weir_column ops = weir_column_new(self->arena, WEIR_STORE_INT, self->rows);
    fetch(self, self->owner->op_field, self->cells);
    for (size_t row = 0; row < self->rows; row++)
        ops.ints[row] = read_op(self, row, weir_text_trim(self->cells[row]));
    return ops;
}

static weir_column take_order(const build *self, const uint64_t *ranks)
{
    weir_column order = weir_column_new(self->arena, WEIR_STORE_INT, self->rows);
    uint64_t partition = (uint64_t)self->owner->partition << WEIR_ORDER_LINE_BITS;
    for (size_t row = 0; row < self->rows; row++)
        order.ints[row] = (int64_t)(partition + ranks[row]);
    return order;
}

/* Numbers that go up from row to row, which lines do unless they are shared. */
static const uint64_t *rank(weir_columns *self, const build *making, const uint64_t *lines)
{
    if (!making->found->split->shares_lines)
        return lines;
    uint64_t *ranks = WEIR_TAKE(making->scratch, uint64_t, making->rows);
    for (size_t row = 0; row < making->rows; row++)
        ranks[row] = self->last_rank = WEIR_MAX(self->last_rank + 1, lines[row]);
    return ranks;
}

static void fill(build *self, weir_batch *batch, const uint64_t *ranks, weir_text *texts)
{
    const weir_input *input = self->owner->input;
    size_t count = input->schema.count;
    weir_column *made = WEIR_NEW(self->scratch, weir_column, count + WEIR_EXTRA_COUNT);
    void *spare_values = WEIR_TAKE(self->scratch, weir_int128, self->rows);
    check_encoding(self, texts);
    check_headers(self, texts);
    if (input->is_table)
        made[count + WEIR_EXTRA_OP] = take_ops(self);
    for (size_t c = 0; c < count; c++)
        made[c] = convert(self, &self->owner->columns[c], spare_values);
    made[count + WEIR_EXTRA_RECORD] = (weir_column){.storage = WEIR_STORE_TEXT, .texts = texts};

    batch->count = batch->capacity = self->rows;
    batch->times = take_times(self, made);
    for (size_t i = 0; i < batch->column_count; i++) {
        size_t field = self->owner->wanted[i];
        batch->columns[i] =
            field == count + WEIR_EXTRA_ORDER ? take_order(self, ranks) : made[field];
        WEIR_ASSERT(batch->columns[i].values);
    }
}

static void keep_rows(weir_records *records, const uint32_t *rows, size_t count)
{
    weir_batch *batch = records->batch;
    uint64_t *lines = WEIR_TAKE(batch->arena, uint64_t, count);
    weir_text *texts = WEIR_TAKE(batch->arena, weir_text, count);
    weir_transaction_tag *tags =
        records->transactions ? WEIR_TAKE(batch->arena, weir_transaction_tag, count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (tags)
            tags[i] = records->transactions[rows[i]];
        batch->times[i] = batch->times[rows[i]];
        lines[i] = records->lines[rows[i]];
        texts[i] = records->texts[rows[i]];
    }
    for (size_t c = 0; c < batch->column_count; c++)
        batch->columns[c] = weir_column_gather(batch->arena, batch->columns[c], rows, count);
    batch->count = batch->capacity = count;
    records->lines = lines;
    records->texts = texts;
    records->transactions = tags;
}

typedef WEIR_LIST(weir_reject) reject_list;

/* A header is rejected as one, whatever else is wrong with it. The same header again is only
 * skipped, unless it could as well be a record. */
static void add_reject(const build *self, weir_reject reject, reject_list *out)
{
    const weir_columns *owner = self->owner;
    weir_repetition repetition = repetition_of(self, reject.record);
    char delimiter = self->found->split->delimiter;
    if (repetition == WEIR_SAME_HEADER &&
        (!owner->all_text || owner->header == WEIR_HEADER_REPEATED))
        return;
    if (repetition == WEIR_SAME_HEADER)
        reject.reason = "it repeats the header, as where files were joined; set header = repeated "
                        "to skip such lines, or header = once if they are records";
    else if (repetition == WEIR_OTHER_HEADER ||
             (delimiter && !owner->all_text &&
              weir_names_are_in(&owner->names, reject.record, delimiter, self->scratch)))
        reject.reason = "it is another header, and the records after it are still read as those "
                        "before; give each file as an input of its own, or by a glob";
    WEIR_PUSH(self->arena, *out, reject);
}

static weir_reject reject_malformed(const build *self, const weir_malformed *record)
{
    return (weir_reject){record->place.line,
                         weir_arena_text(self->arena, record->reason, strlen(record->reason)),
                         {self->found->bytes + record->place.start, record->place.size}};
}

/* Takes rejected rows out of the batch, and lists them with the malformed records, by line. */
static void set_aside(const build *self, weir_records *records)
{
    const weir_split *split = self->found->split;
    const char *const *reasons = self->verdicts.reasons;
    reject_list rejects = {0};
    uint32_t *kept = WEIR_TAKE(self->scratch, uint32_t, self->rows);
    size_t kept_count = 0, next = 0;
    for (size_t row = 0; row <= self->rows; row++) {
        uint64_t line = row < self->rows ? records->lines[row] : UINT64_MAX;
        for (; next < split->malformed.count && split->malformed.items[next].place.line < line;
             next++)
            add_reject(self, reject_malformed(self, &split->malformed.items[next]), &rejects);
        if (row < self->rows && reasons && reasons[row])
            add_reject(self, (weir_reject){line, reasons[row], records->texts[row]}, &rejects);
        else if (row < self->rows)
            kept[kept_count++] = (uint32_t)row;
    }
    records->rejects = rejects.items;
    records->reject_count = rejects.count;
    if (kept_count < self->rows)
        keep_rows(records, kept, kept_count);
}

weir_records weir_columns_build(weir_columns *self, const weir_found *found, weir_batch *batch,
                                weir_arena *scratch)
{
    size_t rows = found->split->count;
    build making = {.owner = self,
                    .found = found,
                    .rows = rows,
                    .arena = batch->arena,
                    .scratch = scratch,
                    .cells = WEIR_TAKE(scratch, weir_text, rows),
                    .verdicts = {.arena = batch->arena, .rows = rows}};
    uint64_t *lines = WEIR_TAKE(batch->arena, uint64_t, rows);
    weir_text *texts = WEIR_TAKE(batch->arena, weir_text, rows);
    const weir_record_place *places = found->split->records;
    const char *bytes = found->bytes;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        lines[row] = places[row].line;
        texts[row] = (weir_text){bytes + places[row].start, places[row].size};
    }
    fill(&making, batch, rank(self, &making, lines), texts);
    weir_records records = {.batch = batch, .lines = lines, .texts = texts};
    if (found->split->transactions) {
        size_t size = rows * sizeof *records.transactions;
        records.transactions =
            memcpy(weir_arena_take(batch->arena, size), found->split->transactions, size);
    }
    if (making.verdicts.reasons || found->split->malformed.count)
        set_aside(&making, &records);
    return records;
}
