#include "cli/query/draft.h"

#include "core/text.h"
#include "node/cql/parser.h"

enum { LONGEST_NAME = 60 };

static const weir_ast *parse(weir_arena *arena, const char *text, weir_error *err)
{
    weir_source_text *source = WEIR_NEW(arena, weir_source_text, 1);
    *source = (weir_source_text){"the inferred statement", text, strlen(text)};
    return weir_cql_parse(arena, source, NULL, err);
}

/* The parser knows which words are keywords, and where. */
static bool is_usable(const char *name)
{
    weir_arena *arena = weir_arena_new();
    weir_error ignored;
    bool usable =
        parse(arena,
              weir_arena_format(arena,
                                "REGISTER STREAM %s (%s INT); REGISTER QUERY q SELECT %s FROM %s;",
                                name, name, name, name),
              &ignored) != NULL;
    weir_arena_destroy(&arena);
    return usable;
}

static bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

/* `Seq. No.` and `seqNo` are both seq_no. Letters of other alphabets stay if `wide`. */
static const char *tidied(weir_arena *arena, weir_text text, bool wide)
{
    char *name = weir_arena_alloc(arena, 2 * text.size + 1), *at = name;
    bool gap = false;
    for (size_t i = 0, size; i < text.size && at - name < LONGEST_NAME; i += WEIR_MAX(size, 1U)) {
        uint32_t code;
        size = weir_utf8_decode((weir_text){text.bytes + i, text.size - i}, &code);
        char byte = text.bytes[i];
        bool kept = size > 1 ? wide && code >= 0xc0 && (code < 0x2000 || code > 0x303f)
                             : weir_is_letter(byte) || weir_is_digit(byte);
        gap |=
            !kept || (i && is_upper(byte) && text.bytes[i - 1] >= 'a' && text.bytes[i - 1] <= 'z');
        if (!kept)
            continue;
        if (gap && at > name)
            *at++ = '_';
        gap = false;
        at = mempcpy(at, text.bytes + i, size);
        at[-1] = is_upper(byte) ? (char)(byte | 0x20) : at[-1];
    }
    return name;
}

static const char *name_for(weir_arena *arena, weir_text text, const char *otherwise)
{
    for (int wide = 1; wide >= 0; wide--) {
        const char *name = tidied(arena, text, wide);
        if (*name && is_usable(name))
            return name;
        const char *longer = weir_arena_format(arena, "%s_%s", otherwise, name);
        if (*name && is_usable(longer))
            return longer;
    }
    return otherwise;
}

weir_draft weir_draft_for(weir_arena *arena, const char *path, weir_read_options options)
{
    const char *slash = path ? strrchr(path, '/') : NULL, *base = slash  ? slash + 1
                                                                  : path ? path
                                                                         : "";
    return (weir_draft){.arena = arena,
                        .options = options,
                        .name = name_for(arena, (weir_text){base, strcspn(base, ".")}, "records")};
}

static bool has_column(const weir_draft *self, const char *name)
{
    for (size_t c = 0; c < self->columns.count; c++)
        if (strcmp(self->columns.items[c].name, name) == 0)
            return true;
    return false;
}

weir_draft_column *weir_draft_add(weir_draft *self, const char *field)
{
    const char *stem = name_for(self->arena, weir_text_of(field), "field"), *name = stem;
    for (int number = 2; has_column(self, name); number++)
        name = weir_arena_format(self->arena, "%s_%d", stem, number);
    WEIR_PUSH(self->arena, self->columns,
              (weir_draft_column){name, {field}, {.type = WEIR_TYPE(TEXT)}});
    return &self->columns.items[self->columns.count - 1];
}

bool weir_draft_share_mark(weir_draft *self)
{
    bool needed = false, points = false, commas = false;
    for (size_t c = 0; c < self->columns.count; c++) {
        const weir_typing *typing = &self->columns.items[c].typing;
        needed |= typing->needs_mark;
        points |= typing->mark == '.';
        commas |= typing->mark == ',';
    }
    if (!needed || points == commas)
        return false;
    self->options.decimal = commas ? "," : ".";
    for (size_t c = 0; c < self->columns.count; c++)
        self->columns.items[c].typing = (weir_typing){.type = WEIR_TYPE(TEXT)};
    return true;
}

/* The first column of that type that has no NULL, if there is one. */
static const weir_draft_column *find_full(const weir_draft *self, weir_type_kind kind)
{
    for (size_t c = 0; c < self->columns.count; c++) {
        const weir_draft_column *column = &self->columns.items[c];
        if (column->typing.type.kind == kind && !column->typing.has_nulls)
            return column;
    }
    return NULL;
}

static const char *joined_format(const weir_draft *self, const weir_draft_column *day,
                                 const weir_draft_column *clock)
{
    if (!day->typing.day_pattern)
        return NULL;
    return weir_arena_format(self->arena, "%s%s", day->typing.day_pattern,
                             clock->typing.clock_pattern);
}

void weir_draft_choose_time(weir_draft *self)
{
    const weir_draft_column *moment = find_full(self, WEIR_TYPE_TIMESTAMP),
                            *day = find_full(self, WEIR_TYPE_DATE),
                            *clock = find_full(self, WEIR_TYPE_TIME);
    if (!moment && day && clock) {
        weir_draft_column joined = {
            .fields = {day->fields[0], clock->fields[0]},
            .typing = {.type = WEIR_TYPE(TIMESTAMP), .format = joined_format(self, day, clock)}};
        weir_draft_column *added = weir_draft_add(self, "ts");
        joined.name = added->name;
        *added = joined;
        moment = added;
    }
    self->time = moment ? moment->name : day ? day->name : NULL;
}

static void print_string(weir_buffer *out, const char *before, const char *text)
{
    weir_buffer_print(out, "%s'", before);
    for (; *text; text++)
        weir_buffer_append(out, *text == '\'' ? "''" : text, *text == '\'' ? 2 : 1);
    weir_buffer_print(out, "'");
}

static void print_joined(weir_buffer *out, const char *first, const char *second)
{
    print_string(out, " FROM (", first);
    print_string(out, ", ", second);
    weir_buffer_print(out, ")");
}

void weir_draft_explain_arrival(weir_draft *self)
{
    WEIR_PUSH(self->arena, self->notes,
              "tuples take the time at which they arrive, until you add time = COLUMN");
    const weir_draft_column *day = NULL, *clock = find_full(self, WEIR_TYPE_TIME);
    for (size_t c = self->columns.count; c-- > 0;)
        day = self->columns.items[c].typing.may_be_time ? &self->columns.items[c] : day;
    self->might_time = day ? day->name : NULL;
    if (!day || !day->typing.day_pattern || !clock)
        return;
    weir_buffer text = {0};
    weir_buffer_print(&text, "with the time of day, that column may be: ts TIMESTAMP");
    print_joined(&text, day->fields[0], clock->fields[0]);
    print_string(&text, " FORMAT ", joined_format(self, day, clock));
    /* A field's name may hold a line end, which would end the comment. */
    if (!strpbrk(weir_buffer_string(&text), "\r\n"))
        WEIR_PUSH(self->arena, self->notes, weir_arena_text(self->arena, text.bytes, text.size));
    weir_buffer_free(&text);
}

static bool needs_from(const weir_draft *self, const weir_draft_column *column)
{
    if (strcmp(column->name, column->fields[0]) == 0)
        return false;
    size_t alike = 0;
    for (size_t c = 0; c < self->columns.count; c++)
        alike += strcasecmp(self->columns.items[c].fields[0], column->name) == 0;
    return alike != 1 || strcasecmp(column->name, column->fields[0]) != 0;
}

static void print_column(const weir_draft *self, size_t number, weir_buffer *out)
{
    const weir_draft_column *column = &self->columns.items[number];
    weir_buffer_print(out, "  %s %s", column->name, weir_type_name(column->typing.type).text);
    if (column->fields[1])
        print_joined(out, column->fields[0], column->fields[1]);
    else if (needs_from(self, column))
        print_string(out, " FROM ", column->fields[0]);
    if (column->typing.format)
        print_string(out, " FORMAT ", column->typing.format);
    const char *note = column->typing.note;
    weir_buffer_print(out, "%s%s%s\n", number + 1 < self->columns.count || self->key ? "," : "",
                      note ? "  -- " : "", note ? note : "");
}

static void print_options(const weir_draft *self, weir_buffer *out)
{
    const char *gap = " WITH (";
    if (self->time) {
        weir_buffer_print(out, "%stime = %s", gap, self->time);
        gap = ", ";
    }
    if (self->lateness)
        print_string(out, ", lateness = ", self->lateness);
    for (size_t i = 0; i < weir_read_option_table.count; i++) {
        const weir_option *row = &weir_read_option_table.rows[i];
        const char *const *value = (const void *)((const char *)&self->options + row->offset);
        if (!*value)
            continue;
        weir_buffer_print(out, "%s%s", gap, row->name);
        print_string(out, " = ", *value);
        gap = ", ";
    }
    weir_buffer_print(out, "%s;\n", *gap == ',' ? ")" : "");
}

void weir_draft_print(const weir_draft *self, weir_buffer *out)
{
    for (size_t i = 0; i < self->notes.count; i++)
        weir_buffer_print(out, "-- %s\n", self->notes.items[i]);
    weir_buffer_print(out, "REGISTER %s %s (\n", self->is_table ? "TABLE" : "STREAM", self->name);
    for (size_t c = 0; c < self->columns.count; c++)
        print_column(self, c, out);
    if (self->key)
        weir_buffer_print(out, "  PRIMARY KEY (%s)\n", self->key);
    weir_buffer_print(out, ")");
    print_options(self, out);
}

bool weir_draft_declare(const weir_draft *self, weir_reader_setup *out, weir_error *err)
{
    weir_buffer text = {0};
    weir_draft_print(self, &text);
    const weir_ast *ast =
        parse(self->arena, weir_arena_text(self->arena, text.bytes, text.size), err);
    weir_buffer_free(&text);
    weir_input *input = WEIR_NEW(self->arena, weir_input, 1);
    if (!ast || !weir_input_declare(self->arena, &ast->statements.items[0], input, err))
        return false;
    uint32_t *fields = WEIR_NEW(self->arena, uint32_t, input->schema.count);
    for (uint32_t c = 0; c < input->schema.count; c++)
        fields[c] = c;
    *out = (weir_reader_setup){.input = input, .schema = input->schema, .fields = fields};
    return true;
}
