#include "node/worker/linking.h"

#include <string.h>
#include <strings.h>

#include "cascade/store/store.h"

static const char *const time_names[] = {"_time", "_start", "_end"};

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool weir_log_uri_parse(weir_arena *arena, const char *text, weir_log_uri *out, weir_error *err)
{
    const char *name = after_prefix(text, "published:");
    *out = (weir_log_uri){.published = name != NULL, .retain = ""};
    if (!name && !(name = after_prefix(text, "link:")))
        return true;
    const char *option = strstr(name, "?retain=");
    out->name = weir_arena_text(arena, name, option ? (size_t)(option - name) : strlen(name));
    if (option)
        out->retain = strchr(option, '=') + 1;
    return weir_retention_parse(out->retain, &(weir_retention){0}, err);
}

/* What these would decide depends on the wall clock, and would have to be in a log of their own. */
bool weir_log_check_timing(const weir_input *input, bool published, weir_error *err)
{
    const weir_timing *timing = &input->timing;
    const char *option = NULL;
    if (!published && timing->idle_ns)
        option = "idle";
    else if (!published && timing->stated && timing->mode == WEIR_TIMED_BY_ARRIVAL)
        option = "time = arrival";
    if (!option)
        return true;
    weir_fail_at(err, input->span, "%s cannot be used for \"%s\", which is fed by a link", option,
                 input->name);
    return weir_error_hint(err, "with no time option it keeps its sender's times and heartbeats");
}

static size_t find_field(const weir_schema *schema, const char *name)
{
    size_t place = 0;
    while (place < schema->count && strcasecmp(schema->fields[place].name, name) != 0)
        place++;
    return place;
}

static bool can_hold(weir_type own, weir_type sent)
{
    if (weir_type_is_integer(own) && weir_type_is_integer(sent))
        return own.kind >= sent.kind;
    return own.kind == sent.kind && own.scale == sent.scale && own.precision >= sent.precision &&
           (own.length == 0 || (sent.length > 0 && sent.length <= own.length));
}

static bool match_column(const weir_input *input, size_t column, const weir_schema *link,
                         size_t *place, weir_error *err)
{
    const weir_ast_column *own = &input->columns[column];
    if (own->fields.count > 1 || own->format.text)
        return weir_fail_at(err, own->name.span,
                            "a link's column cannot be joined from fields, or have a FORMAT");
    const char *name = own->fields.count ? own->fields.items[0].text : own->name.text;
    *place = find_field(link, name);
    if (*place == link->count) {
        weir_guess guess = {.typed = name};
        for (size_t i = 0; i < link->count; i++)
            weir_guess_offer(&guess, link->fields[i].name);
        weir_fail_at(err, own->name.span, "the query linked to \"%s\" has no column \"%s\"",
                     input->name, name);
        weir_error_suggest(err, &guess);
        return false;
    }
    weir_type sent = link->fields[*place].type;
    if (can_hold(own->type, sent))
        return true;
    weir_fail_at(err, own->name.span,
                 "column \"%s\" is %s, but the query linked to \"%s\" gives %s", own->name.text,
                 weir_type_name(own->type).text, input->name, weir_type_name(sent).text);
    return weir_error_hint(err, "declare it as %s, or CAST it in that query",
                           weir_type_name(sent).text);
}

bool weir_link_match(const weir_input *input, const weir_schema *link, size_t *places,
                     weir_error *err)
{
    for (size_t c = 0; c < input->schema.count; c++)
        if (!match_column(input, c, link, &places[c], err))
            return false;
    size_t op = places[input->schema.count] =
        input->is_table ? find_field(link, "_op") : link->count;
    return op == link->count || link->fields[op].type.kind == WEIR_TYPE_TEXT ||
           weir_fail_at(err, input->span,
                        "the column _op of the query linked to \"%s\" is not text", input->name);
}

bool weir_link_check(const weir_input *input, const weir_schema *query, weir_error *err)
{
    weir_arena *scratch = weir_arena_new();
    WEIR_LIST(weir_field) fields = {0};
    for (size_t i = 0; i < WEIR_LENGTH(time_names); i++)
        WEIR_PUSH(scratch, fields, (weir_field){time_names[i], WEIR_TYPE(TIMESTAMP)});
    for (size_t c = 0; c < query->count; c++)
        WEIR_PUSH(scratch, fields, query->fields[c]);
    bool ok = weir_link_match(input, &(weir_schema){fields.items, fields.count},
                              WEIR_NEW(scratch, size_t, input->schema.count + 1), err);
    weir_arena_destroy(&scratch);
    return ok;
}

weir_schema weir_link_columns(weir_arena *arena, const weir_schema *query)
{
    WEIR_LIST(weir_field) fields = {0};
    for (size_t c = 0; c < query->count; c++) {
        bool reserved = false;
        for (size_t i = 0; i < WEIR_LENGTH(time_names); i++)
            reserved |= strcasecmp(query->fields[c].name, time_names[i]) == 0;
        if (!reserved)
            WEIR_PUSH(arena, fields, query->fields[c]);
    }
    return (weir_schema){fields.items, fields.count};
}

weir_schema weir_input_published_schema(weir_arena *arena, const weir_input *input)
{
    if (!input->is_table)
        return input->schema;
    size_t count = input->schema.count;
    weir_field *fields = WEIR_TAKE(arena, weir_field, count + 1);
    memcpy(fields, input->schema.fields, count * sizeof *fields);
    fields[count] = (weir_field){"_op", WEIR_TYPE(BIGINT)};
    return (weir_schema){fields, count + 1};
}

static void quote(weir_buffer *out, const char *before, char mark, const char *text)
{
    weir_buffer_print(out, "%s%c", before, mark);
    for (; *text; text++)
        weir_buffer_print(out, *text == mark ? "%c%c" : "%c", *text, mark);
    weir_buffer_append(out, &mark, 1);
}

static void spell_column(weir_buffer *out, const char *before, const weir_ast_column *column)
{
    quote(out, before, '"', column->name.text);
    weir_buffer_print(out, " %s", weir_type_name(column->type).text);
    for (size_t i = 0; i < column->fields.count; i++)
        quote(out, i ? ", " : " FROM (", '\'', column->fields.items[i].text);
    if (column->fields.count > 0)
        weir_buffer_print(out, ")");
    if (column->format.text)
        quote(out, " FORMAT ", '\'', column->format.text);
}

const char *weir_input_spell(weir_arena *arena, const weir_input *input)
{
    weir_buffer out = {0};
    quote(&out, input->is_table ? "REGISTER TABLE " : "REGISTER STREAM ", '"', input->name);
    for (size_t c = 0; c < input->schema.count; c++)
        spell_column(&out, c ? ", " : " (", &input->columns[c]);
    const char *before = ") WITH (";
    if (input->timing.mode == WEIR_TIMED_BY_COLUMN) {
        quote(&out, ") WITH (time = ", '"', input->schema.fields[input->timing.column].name);
        before = ", ";
    }
    for (size_t i = 0; i < input->read_option_count; i++, before = ", ") {
        weir_buffer_print(&out, "%s%s", before, input->read_options[i].name.text);
        quote(&out, " = ", '\'', input->read_options[i].value.text);
    }
    const char *text = weir_arena_format(arena, "%s);", weir_buffer_string(&out));
    weir_buffer_free(&out);
    return text;
}
