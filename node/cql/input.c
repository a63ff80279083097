#include "node/cql/input.h"

#include <string.h>

#include "core/text.h"
#include "core/time.h"
#include "core/value.h"
#include "node/formats/options.h"

/* The options as they are written, before they are checked against the columns. */
typedef struct {
    const char *time;
    int64_t lateness_ns, idle_ns, max_jump_ns;
    enum { LATE_REJECT, LATE_ADJUST } late;
} timing_options;

static const weir_option timing_rows[] = {
    {.name = "time",
     .type = WEIR_OPTION_TEXT,
     .offset = offsetof(timing_options, time),
     .initial = "arrival",
     .help = "the TIMESTAMP or DATE column that gives each tuple its time, or `arrival`"},
    {.name = "lateness",
     .type = WEIR_OPTION_DURATION,
     .offset = offsetof(timing_options, lateness_ns),
     .initial = "0",
     .most = WEIR_LATENESS_UNBOUNDED - 1,
     .help = "how far a tuple may lag behind the newest of its partition, or `unbounded`"},
    {.name = "late",
     .type = WEIR_OPTION_CHOICE,
     .offset = offsetof(timing_options, late),
     .initial = "reject",
     .choices = (const char *const[]){"reject", "adjust", NULL},
     .help = "what to do with a tuple that lags further"},
    {.name = "idle",
     .type = WEIR_OPTION_DURATION,
     .offset = offsetof(timing_options, idle_ns),
     .least = 1,
     .help = "how long a silent partition may hold the others back"},
    {.name = "max_jump",
     .type = WEIR_OPTION_DURATION,
     .offset = offsetof(timing_options, max_jump_ns),
     .least = 1,
     .help = "how far one tuple may move the clock without the next one agreeing"},
};
const weir_options weir_timing_option_table = WEIR_OPTIONS(timing_rows);

static bool same_name(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

/* Returns the schema's count if there is no such column. */
static size_t find_column(weir_schema schema, const char *name)
{
    size_t i = 0;
    while (i < schema.count && !same_name(schema.fields[i].name, name))
        i++;
    return i;
}

static bool fail_no_column(const weir_input *input, weir_ast_name name, weir_error *err)
{
    weir_guess guess = {.typed = name.text};
    for (size_t i = 0; i < input->schema.count; i++)
        weir_guess_offer(&guess, input->schema.fields[i].name);
    weir_fail_at(err, name.span, "%s \"%s\" has no column \"%s\"",
                 input->is_table ? "table" : "stream", input->name, name.text);
    weir_error_suggest(err, &guess);
    return false;
}

/* A stream may have a column _op, so that it can read what CHANGES wrote. */
static bool check_name(const weir_input *input, weir_ast_name name, bool from_link, weir_error *err)
{
    bool is_time = same_name(name.text, "_time") || same_name(name.text, "_start") ||
                   same_name(name.text, "_end");
    if ((is_time && !from_link) || (input->is_table && same_name(name.text, "_op"))) {
        weir_fail_at(err, name.span, "the name \"%s\" is reserved", name.text);
        if (same_name(name.text, "_op"))
            return weir_error_hint(err, "a table reads that field without a column for it");
        return weir_error_hint(err, "to read that field, rename it: ts TIMESTAMP FROM '%s'",
                               name.text);
    }
    if (find_column(input->schema, name.text) < input->schema.count)
        return weir_fail_at(err, name.span, "\"%s\" has two columns named \"%s\"", input->name,
                            name.text);
    return true;
}

static bool declare_columns(weir_arena *arena, const weir_ast_statement *statement, weir_input *out,
                            weir_error *err)
{
    weir_field *fields = WEIR_NEW(arena, weir_field, statement->columns.count);
    out->schema.fields = fields;
    for (size_t i = 0; i < statement->columns.count; i++) {
        const weir_ast_column *column = &statement->columns.items[i];
        if (!check_name(out, column->name, statement->from_link, err))
            return false;
        if (column->format.text &&
            !weir_time_format_check(column->type, column->format.text, err)) {
            weir_error_prefix(err, "column \"%s\"", column->name.text);
            return weir_error_place(err, column->format.span);
        }
        fields[out->schema.count++] = (weir_field){column->name.text, column->type};
    }
    return true;
}

static bool declare_key(weir_arena *arena, weir_ast_names names, weir_input *out, weir_error *err)
{
    uint32_t *key = WEIR_NEW(arena, uint32_t, names.count);
    out->key = key;
    for (size_t i = 0; i < names.count; i++) {
        size_t column = find_column(out->schema, names.items[i].text);
        if (column == out->schema.count)
            return fail_no_column(out, names.items[i], err);
        for (size_t j = 0; j < i; j++)
            if (key[j] == column)
                return weir_fail_at(err, names.items[i].span, "\"%s\" is in the PRIMARY KEY twice",
                                    names.items[i].text);
        key[out->key_count++] = (uint32_t)column;
    }
    return true;
}

static bool is_time_column(const weir_input *input, size_t column)
{
    if (column == input->schema.count)
        return false;
    weir_type_kind kind = input->schema.fields[column].type.kind;
    return kind == WEIR_TYPE_TIMESTAMP || kind == WEIR_TYPE_DATE;
}

/* A time column that is named `arrival` wins over the keyword. */
static bool declare_time(weir_ast_name name, weir_input *out, weir_error *err)
{
    size_t column = find_column(out->schema, name.text);
    out->timing.stated = true;
    if (is_time_column(out, column)) {
        out->timing.mode = WEIR_TIMED_BY_COLUMN;
        out->timing.column = column;
        return true;
    }
    out->timing.mode = WEIR_TIMED_BY_ARRIVAL;
    if (same_name(name.text, "arrival"))
        return true;
    if (column == out->schema.count)
        return fail_no_column(out, name, err);
    weir_type type = out->schema.fields[column].type;
    weir_fail_at(err, name.span, "the time column \"%s\" is %s, not TIMESTAMP or DATE", name.text,
                 weir_type_name(type).text);
    if (weir_type_is_number(type))
        return weir_error_hint(err, "if it counts seconds from 1970, declare it as "
                                    "TIMESTAMP FORMAT 'epoch_s'");
    return weir_error_hint(err, "declare it as TIMESTAMP; FROM ('day', 'clock') joins two fields");
}

static bool fail_unknown_option(weir_ast_name name, weir_error *err)
{
    weir_guess guess = {.typed = name.text};
    weir_options_offer(&weir_timing_option_table, &guess);
    weir_options_offer(&weir_read_option_table, &guess);
    weir_fail_at(err, name.span, "there is no option \"%s\"", name.text);
    weir_error_suggest(err, &guess);
    return false;
}

static bool set_timing(timing_options *timing, weir_ast_option option, weir_error *err)
{
    if (!same_name(option.name.text, "lateness") || !same_name(option.value.text, "unbounded"))
        return weir_options_set(&weir_timing_option_table, timing, option.name.text,
                                option.value.text, err);
    timing->lateness_ns = WEIR_LATENESS_UNBOUNDED;
    return true;
}

static bool check_once(const weir_ast_option *options, size_t index, weir_error *err)
{
    weir_ast_name name = options[index].name;
    for (size_t i = 0; i < index; i++)
        if (same_name(options[i].name.text, name.text))
            return weir_fail_at(err, name.span, "option \"%s\" is given twice", name.text);
    return true;
}

static bool declare_options(weir_arena *arena, const weir_ast_statement *statement, weir_input *out,
                            weir_error *err)
{
    timing_options timing = {0};
    weir_options_init(&weir_timing_option_table, &timing);
    weir_read_options reading = {0};
    WEIR_LIST(weir_ast_option) read_options = {0};
    weir_ast_name needs_column = {0};

    for (size_t i = 0; i < statement->options.count; i++) {
        weir_ast_option option = statement->options.items[i];
        bool valid;
        if (!check_once(statement->options.items, i, err))
            return false;
        if (same_name(option.name.text, "time")) {
            valid = declare_time(option.value, out, err);
        } else if (weir_options_find(&weir_timing_option_table, option.name.text)) {
            valid = set_timing(&timing, option, err);
            needs_column = option.name;
        } else if (weir_read_option_exists(option.name.text)) {
            valid = weir_read_options_set(&reading, option.name.text, option.value.text, err);
            WEIR_PUSH(arena, read_options, option);
        } else {
            valid = fail_unknown_option(option.name, err);
        }
        if (!valid)
            return weir_error_place(err, option.value.span);
    }
    if (needs_column.text && out->timing.mode != WEIR_TIMED_BY_COLUMN) {
        weir_fail_at(err, needs_column.span, "option \"%s\" needs a time that comes from the data",
                     needs_column.text);
        return weir_error_hint(err, "add time = COLUMN");
    }
    out->timing.lateness_ns = timing.lateness_ns;
    out->timing.adjust_late = timing.late == LATE_ADJUST;
    out->timing.idle_ns = timing.idle_ns;
    out->timing.max_jump_ns = timing.max_jump_ns;
    out->read_options = read_options.items;
    out->read_option_count = read_options.count;
    return true;
}

bool weir_input_declare(weir_arena *arena, const weir_ast_statement *statement, weir_input *out,
                        weir_error *err)
{
    bool is_table = statement->kind == WEIR_AST_REGISTER_TABLE;
    *out = (weir_input){.name = statement->name.text,
                        .span = statement->name.span,
                        .is_table = is_table,
                        .columns = statement->columns.items,
                        .timing.mode = is_table ? WEIR_TIMED_STATIC : WEIR_TIMED_BY_ARRIVAL};
    return declare_columns(arena, statement, out, err) &&
           declare_key(arena, statement->primary_key, out, err) &&
           declare_options(arena, statement, out, err);
}

static const char *const op_names[] = {
    [WEIR_OP_INSERT] = "insert",           [WEIR_OP_UPDATE] = "update",
    [WEIR_OP_DELETE] = "delete",           [WEIR_OP_UPSERT] = "upsert",
    [WEIR_OP_EXTERMINATE] = "exterminate", [WEIR_OP_TRUNCATE] = "truncate",
    [WEIR_OP_REPLACE] = "replace",
};

bool weir_table_op_parse(weir_text name, weir_table_op *out)
{
    *out = WEIR_OP_INSERT;
    for (size_t op = 0; name.size && op < WEIR_LENGTH(op_names); op++) {
        if (weir_text_is(name, op_names[op])) {
            *out = (weir_table_op)op;
            return true;
        }
    }
    return name.size == 0;
}

const char *weir_table_op_name(weir_table_op op)
{
    return (size_t)op < WEIR_LENGTH(op_names) ? op_names[op] : "?";
}
