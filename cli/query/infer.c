/* cli/query/infer.c: `weir infer`. It finds the fields, reads them all as text to find their types,
 * and then reads the file with the statement that it is about to print, so that this is known to
 * work. */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/query/draft.h"
#include "cli/query/specimen.h"
#include "core/time.h"
#include "node/adapters/adapter.h"
#include "node/formats/bytes/sniff.h"
#include "node/formats/infer/survey.h"
#include "node/formats/regex.h"

typedef struct {
    int dates, epoch; /* places in the lists below, or NOT_GIVEN */
} infer_settings;

enum { NOT_GIVEN };
static const char *const date_orders[] = {"ask", "dmy", "mdy", "ymd", NULL};
static const char *const epoch_units[] = {"ask", "s", "ms", "us", "ns", NULL};

static const weir_option option_rows[] = {
    {.name = "dates",
     .type = WEIR_OPTION_CHOICE,
     .offset = offsetof(infer_settings, dates),
     .choices = date_orders,
     .initial = "ask",
     .value_name = "ORDER",
     .help = "the order of day, month and year, where no value settles it"},
    {.name = "epoch",
     .type = WEIR_OPTION_CHOICE,
     .offset = offsetof(infer_settings, epoch),
     .choices = epoch_units,
     .initial = "ask",
     .value_name = "UNIT",
     .help = "the unit of numbers that look like times since 1970"},
};

typedef struct {
    weir_arena *arena;
    weir_conventions conventions;
    weir_endpoint endpoint;
    weir_specimen specimen;

    weir_draft draft;
    const weir_codec *codec;
    char delimiter;
    weir_json_survey survey;
    weir_typist **typists;

    /* Of the last reading. */
    uint64_t rejected;
    const char *first_reject;
    bool not_utf8;
    weir_time newest, lag_ns;
} inquiry;

typedef void taker(inquiry *self, const weir_records *records);

static void take_records(inquiry *self, const weir_records *records, taker *take)
{
    take(self, records);
    for (size_t i = 0; i < records->reject_count; i++) {
        const weir_reject *reject = &records->rejects[i];
        self->not_utf8 |= strstr(reject->reason, "not UTF-8") != NULL;
        if (!self->rejected++)
            self->first_reject =
                weir_arena_format(self->arena, "%s:%" PRIu64 ": %s", self->endpoint.name,
                                  reject->line, reject->reason);
    }
}

static bool drive(inquiry *self, weir_reader *reader, taker *take, weir_error *err)
{
    int64_t offset = 0;
    for (weir_records records;
         weir_specimen_next(&self->specimen, reader, &offset, &records, err);) {
        if (!records.batch)
            return true;
        take_records(self, &records, take);
        weir_batch_release(&records.batch);
    }
    return false;
}

static bool read_all(inquiry *self, const weir_draft *draft, taker *take, weir_error *err)
{
    weir_reader_setup setup;
    if (!weir_draft_declare(draft, &setup, err))
        return false;
    setup.name = self->endpoint.name;
    self->rejected = 0;
    weir_reader *reader = weir_reader_new(&setup, err);
    bool sound = reader && drive(self, reader, take, err);
    weir_reader_destroy(&reader);
    return sound;
}

static void note(inquiry *self, const char *text)
{
    WEIR_PUSH(self->arena, self->draft.notes, text);
}

/* Whether FROM can name it. */
static bool is_distinct(const weir_csv_survey *survey, size_t field)
{
    weir_text name = survey->names[field];
    size_t same = 0;
    for (size_t i = 0; i < survey->width; i++)
        same += weir_text_compare(survey->names[i], name) == 0;
    return name.size && same == 1 && !memchr(name.bytes, '\0', name.size);
}

static bool find_csv_fields(inquiry *self, const weir_inflow *inflow, weir_error *err)
{
    weir_read_options *options = &self->draft.options;
    weir_csv_survey survey =
        weir_survey_csv(self->arena, weir_inflow_text(inflow), inflow->ended, options);
    if (survey.width > WEIR_MOST_COLUMNS)
        return weir_fail(err, "%s: it has %zu columns, and the limit is 4,096", self->endpoint.name,
                         survey.width);
    self->delimiter = survey.delimiter;
    if (!survey.has_header)
        options->header = "false";
    if (!options->delimiter && survey.delimiter != ',')
        options->delimiter =
            survey.delimiter == '\t' ? "tab" : weir_arena_text(self->arena, &survey.delimiter, 1);
    for (size_t f = 0; f < survey.width; f++) {
        if (!survey.has_header)
            weir_draft_add(&self->draft, weir_arena_format(self->arena, "field_%zu", f + 1));
        else if (weir_utf8_valid_size(survey.names[f]) < survey.names[f].size)
            self->not_utf8 = true;
        else if (is_distinct(&survey, f))
            weir_draft_add(&self->draft, weir_arena_text(self->arena, survey.names[f].bytes,
                                                         survey.names[f].size));
        else
            note(self, weir_arena_format(self->arena,
                                         "field %zu is left out, since it has no name of its own",
                                         f + 1));
    }
    return true;
}

static void take_json(inquiry *self, const weir_records *records)
{
    const weir_column *column = &records->batch->columns[0];
    bool is_text = self->codec->shape != WEIR_SHAPE_BYTES;
    for (size_t row = 0; row < records->batch->count; row++)
        if (!weir_column_is_null(column, row))
            weir_survey_json(&self->survey, self->arena,
                             is_text ? records->texts[row] : column->texts[row]);
}

static void make_table(inquiry *self)
{
    weir_draft *draft = &self->draft;
    draft->is_table = true;
    draft->options.format = "debezium";
    for (size_t c = 0; c < draft->columns.count; c++)
        draft->key = strcmp(draft->columns.items[c].name, "id") == 0 ? "id" : draft->key;
    note(self, draft->key ? "changes do not say what the key is: check that it is id"
                          : "changes do not say what the key is: add the table's PRIMARY KEY");
}

static bool find_json_fields(inquiry *self, weir_error *err)
{
    self->survey = (weir_json_survey){.debezium = self->codec == weir_codec_named("debezium")};
    weir_draft whole = weir_draft_for(self->arena, NULL, self->draft.options);
    whole.options.format = self->survey.debezium ? "jsonl" : self->codec->name;
    weir_draft_add(&whole, "$");
    if (!read_all(self, &whole, take_json, err))
        return false;
    for (size_t i = 0; i < self->survey.paths.count; i++)
        weir_draft_add(&self->draft, self->survey.paths.items[i]);
    if (self->survey.overflowed)
        note(self, "some keys are left out, since they are too many or cannot be spelled");
    if (self->survey.debezium)
        make_table(self);
    return true;
}

static bool find_fields_in(inquiry *self, const weir_inflow *inflow, weir_error *err)
{
    self->codec = inflow->codec;
    weir_read_options *options = &self->draft.options;
    bool is_log = self->codec == weir_codec_named("combined");
    if (self->codec->delimiter)
        return find_csv_fields(self, inflow, err);
    if (self->codec == weir_codec_named("binary"))
        return weir_fail(err, "binary records do not say what their fields are");
    if (!is_log && self->codec != weir_codec_named("regex"))
        return find_json_fields(self, err);
    weir_text text = weir_inflow_text(inflow);
    bool common = is_log && !memmem(text.bytes, text.size, "\" \"", 3);
    weir_strings names = weir_pattern_names(self->arena, is_log ? NULL : options->pattern);
    size_t i = is_log && !weir_sniff_has_vhost(text); /* That is the first field. */
    for (; i < names.count && !(common && strcmp(names.items[i], "referer") == 0); i++)
        weir_draft_add(&self->draft, names.items[i]);
    options->format = self->codec->name;
    return true;
}

static bool find_fields(inquiry *self, weir_error *err)
{
    weir_inflow inflow;
    weir_schema none = {0};
    bool sound =
        (weir_inflow_init(&inflow, &none, self->endpoint.name, &self->draft.options, err) &&
         weir_specimen_sample(&self->specimen, &inflow, err)) ||
        weir_error_prefix(err, "%s", self->endpoint.name);
    sound = sound && find_fields_in(self, &inflow, err);
    weir_inflow_free(&inflow);
    if (!sound || self->draft.columns.count)
        return sound;
    weir_fail(err, "%s: it has no record to go by", self->endpoint.name);
    return self->rejected && weir_error_hint(err, "%s", self->first_reject);
}

static void take_cells(inquiry *self, const weir_records *records)
{
    const weir_batch *batch = records->batch;
    for (size_t c = 0; c < batch->column_count; c++) {
        for (size_t row = 0; row < batch->count; row++) {
            weir_value value = weir_column_get(&batch->columns[c], row);
            weir_typist_see(self->typists[c], value.null ? weir_text_of("") : value.text,
                            records->lines[row]);
        }
    }
}

static bool find_types(inquiry *self, weir_error *err)
{
    weir_draft *draft = &self->draft;
    char mark = weir_option_byte(draft->options.decimal);
    if (!mark && !self->codec->delimiter && !draft->options.pattern)
        mark = '.';
    self->typists = WEIR_NEW(self->arena, weir_typist *, draft->columns.count);
    for (size_t c = 0; c < draft->columns.count; c++)
        self->typists[c] = weir_typist_new(self->arena, mark, self->delimiter, self->conventions);
    /* As text, a header that comes again would be rejected, though the types may then skip it. */
    weir_draft as_text = *draft;
    weir_header_rule rule = weir_header_rule_of(draft->options.header);
    if (self->codec->delimiter && rule != WEIR_HEADER_NONE && rule != WEIR_HEADER_ONCE)
        as_text.options.header = "repeated";
    if (!read_all(self, &as_text, take_cells, err))
        return false;
    for (size_t c = 0; c < draft->columns.count; c++)
        draft->columns.items[c].typing =
            weir_typist_decide(self->typists[c], draft->columns.items[c].name);
    return true;
}

static void take_times(inquiry *self, const weir_records *records)
{
    for (size_t row = 0; row < records->batch->count; row++) {
        weir_time time = records->batch->times[row], lag_ns;
        self->newest = WEIR_MAX(self->newest, time);
        self->lag_ns = __builtin_sub_overflow(self->newest, time, &lag_ns)
                           ? WEIR_TIME_MAX
                           : WEIR_MAX(self->lag_ns, lag_ns);
    }
}

/* Gives it a time column, unless that would reject records. */
static bool find_time(inquiry *self, weir_error *err)
{
    uint64_t malformed = self->rejected;
    weir_draft timed = self->draft;
    if (!timed.is_table)
        weir_draft_choose_time(&timed);
    self->newest = WEIR_TIME_MIN;
    if (timed.time && !read_all(self, &timed, take_times, err))
        return false;
    if (!timed.time || self->rejected > malformed) {
        if (!timed.is_table)
            weir_draft_explain_arrival(&self->draft);
        return read_all(self, &self->draft, take_times, err);
    }
    self->draft = timed;
    if (self->lag_ns > WEIR_DAY)
        self->draft.lateness = "unbounded";
    else if (self->lag_ns)
        self->draft.lateness = weir_arena_format(
            self->arena, "%s",
            weir_duration_name((self->lag_ns + WEIR_SECOND - 1) / WEIR_SECOND * WEIR_SECOND).text);
    return true;
}

static bool inquire(inquiry *self, weir_error *err)
{
    weir_read_options options = self->endpoint.read;
    self->draft = weir_draft_for(self->arena, self->endpoint.file, options);
    bool sound = find_fields(self, err) && find_types(self, err);
    if (self->not_utf8 && !options.encoding) {
        options.encoding = "windows-1252";
        self->draft = weir_draft_for(self->arena, self->endpoint.file, options);
        note(self, "the text is not UTF-8, and windows-1252 is only a guess at its encoding");
        sound = find_fields(self, err) && find_types(self, err);
    }
    if (sound && weir_draft_share_mark(&self->draft))
        sound = find_types(self, err);
    if (!self->specimen.whole)
        note(self, "only the first 32 MiB were looked at");
    return sound && find_time(self, err);
}

/* A capture has the same fields whatever its packets are. */
static bool describe_capture(inquiry *self, weir_error *err)
{
    static const struct {
        const char *name;
        weir_type_kind kind;
    } fields[] = {
        {"time", WEIR_TYPE_TIMESTAMP},    {"kind", WEIR_TYPE_TEXT},
        {"connection", WEIR_TYPE_BIGINT}, {"exchange", WEIR_TYPE_BIGINT},
        {"client", WEIR_TYPE_TEXT},       {"server", WEIR_TYPE_TEXT},
        {"method", WEIR_TYPE_TEXT},       {"host", WEIR_TYPE_TEXT},
        {"uri", WEIR_TYPE_TEXT},          {"status", WEIR_TYPE_INT},
        {"body_bytes", WEIR_TYPE_BIGINT},
    };
    self->draft = weir_draft_for(self->arena, self->endpoint.file, (weir_read_options){0});
    for (size_t i = 0; i < WEIR_LENGTH(fields); i++)
        weir_draft_add(&self->draft, fields[i].name)->typing.type.kind = fields[i].kind;
    self->draft.time = "time";
    note(self, "the HTTP of any capture has these fields, and more that the manual lists");
    return !self->endpoint.file || (self->specimen.file = weir_file_open(self->endpoint.file, err));
}

static bool describe(inquiry *self, weir_error *err)
{
    if (strcmp(self->endpoint.uri.scheme, "pcap") == 0)
        return describe_capture(self, err);
    if (!self->endpoint.adapter)
        return weir_fail(err, "%s: infer reads only files and pipes", self->endpoint.name);
    return weir_specimen_open(&self->specimen, self->endpoint.file, err) && inquire(self, err);
}

/* Of the column that might be the time, or else of the first dates that were left as text. */
static void warn_of_doubt(const weir_draft *draft)
{
    for (size_t c = 0; c < draft->columns.count; c++) {
        const weir_draft_column *column = &draft->columns.items[c];
        const weir_typing *typing = &column->typing;
        if (draft->might_time ? draft->might_time != column->name
                              : !typing->doubt || typing->type.kind != WEIR_TYPE_TEXT)
            continue;
        weir_error warning;
        weir_fail(&warning, "warning: %scolumn \"%s\" is left as %s: %s",
                  draft->might_time ? "the stream has no time yet, and " : "", column->name,
                  weir_type_name(typing->type).text,
                  typing->doubt ? typing->doubt : "see its comment");
        if (typing->remedy)
            weir_error_hint(&warning, "run this again with %s", typing->remedy);
        weir_command_complain(&warning);
        return;
    }
}

static weir_exit infer(const weir_invocation *call, weir_error *err)
{
    const infer_settings *given = call->settings;
    inquiry self = {.arena = call->arena,
                    .conventions = {given->dates == NOT_GIVEN ? NULL : date_orders[given->dates],
                                    given->epoch == NOT_GIVEN ? NULL : epoch_units[given->epoch]}};
    if (!weir_endpoint_for_input(call->arena, call->operands.items[0], &self.endpoint, err))
        return WEIR_EXIT_MISTAKE;
    bool sound = describe(&self, err);
    weir_specimen_close(&self.specimen);
    if (!sound)
        return WEIR_EXIT_MISTAKE;
    weir_buffer text = {0};
    weir_draft_print(&self.draft, &text);
    bool written = fputs(weir_buffer_string(&text), stdout) >= 0 && fflush(stdout) == 0;
    weir_buffer_free(&text);
    *err = (weir_error){0};
    if (!written)
        weir_fail_errno(err, "could not write the statement");
    else if (self.rejected)
        weir_fail(err,
                  "warning: %" PRIu64 " record%s will be rejected whatever the types, first %s",
                  self.rejected, self.rejected == 1 ? "" : "s", self.first_reject);
    warn_of_doubt(&self.draft);
    return written ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
}

const weir_command weir_command_infer = {
    .name = "infer",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .summary = "prints a REGISTER STREAM that reads a data file",
    .details =
        "FILE may be - for standard input, and may end in options such as ?delimiter=space.\n"
        "What the data cannot settle, such as the unit of a time, is left to you in a comment,\n"
        "unless an option says it.",
    .examples = "# From a file to a chart\n"
                "weir infer readings.csv > readings.cql\n"
                "echo 'REGISTER QUERY seen SELECT * FROM readings;' >> readings.cql\n"
                "weir run readings.cql readings.csv --console\n"
                "# Where 03/04/2026 is in April\n"
                "weir infer sales.csv --dates dmy\n"
                "# A web server's log\n"
                "weir infer 'access.log?format=combined'\n",
    .options = WEIR_OPTIONS(option_rows),
    .settings_size = sizeof(infer_settings),
    .run = infer,
};
