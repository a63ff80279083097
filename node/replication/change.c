#include "node/replication/change.h"

#include "core/text.h"

enum { SHAPE_FIELDS = 4 };

static const char *const op_names[] = {
    [WEIR_CHANGE_DESCRIBE] = "describe", [WEIR_CHANGE_INSERT] = "insert",
    [WEIR_CHANGE_UPDATE] = "update",     [WEIR_CHANGE_DELETE] = "delete",
    [WEIR_CHANGE_UPSERT] = "upsert",     [WEIR_CHANGE_TRUNCATE] = "truncate",
    [WEIR_CHANGE_REPLACE] = "replace",
};

static const weir_field fields[WEIR_CHANGE_COLUMNS] = {
    [WEIR_CHANGE_SUBSCRIPTION] = {"subscription", {.kind = WEIR_TYPE_TEXT}},
    [WEIR_CHANGE_TABLE] = {"source_table", {.kind = WEIR_TYPE_TEXT}},
    [WEIR_CHANGE_OPERATION] = {"operation", {.kind = WEIR_TYPE_TEXT}},
    [WEIR_CHANGE_TRANSACTION] = {"transaction_id", {.kind = WEIR_TYPE_BIGINT}},
    [WEIR_CHANGE_NEW] = {"new_row", {.kind = WEIR_TYPE_TEXT}},
    [WEIR_CHANGE_OLD] = {"old_row", {.kind = WEIR_TYPE_TEXT}},
};

const weir_schema weir_change_schema = {fields, WEIR_CHANGE_COLUMNS};

const char *weir_change_op_name(weir_change_op op)
{
    return op_names[op];
}

bool weir_change_op_parse(weir_text name, weir_change_op *out)
{
    for (size_t op = 0; op < WEIR_LENGTH(op_names); op++) {
        if (weir_text_equal(name, weir_text_of(op_names[op]))) {
            *out = (weir_change_op)op;
            return true;
        }
    }
    return false;
}

weir_text weir_row_next(weir_text *rest)
{
    weir_text field = *rest;
    const char *tab = field.size ? memchr(field.bytes, '\t', field.size) : NULL;
    *rest = (weir_text){0};
    if (tab) {
        *rest = (weir_text){tab + 1, field.size - (size_t)(tab - field.bytes) - 1};
        field.size = (size_t)(tab - field.bytes);
    }
    return field;
}

bool weir_row_is_whole(weir_text row)
{
    while (row.bytes)
        if (weir_field_is_unchanged(weir_row_next(&row)))
            return false;
    return true;
}

/* The controls from \b to \r, in the order of their codes. */
static const char letters[] = "btnvfr";

size_t weir_field_unescape(weir_text field, char *out)
{
    size_t size = 0;
    for (size_t at = 0; at < field.size; at++) {
        char byte = field.bytes[at];
        if (byte == '\\' && at + 1 < field.size) {
            byte = field.bytes[++at];
            const char *letter = memchr(letters, byte, sizeof letters - 1);
            if (letter) {
                byte = (char)('\b' + (letter - letters));
            } else if (at + 2 < field.size && memcmp(field.bytes + at, "000", 3) == 0) {
                byte = '\0';
                at += 2;
            }
        }
        out[size++] = byte;
    }
    return size;
}

weir_text weir_field_value(weir_arena *arena, weir_text field)
{
    if (!memchr(field.bytes, '\\', field.size))
        return field;
    char *value = weir_arena_take(arena, field.size);
    return (weir_text){value, weir_field_unescape(field, value)};
}

void weir_field_escape(weir_text value, weir_buffer *out)
{
    char *start = weir_buffer_reserve(out, 4 * value.size), *at = start;
    for (size_t i = 0; i < value.size; i++) {
        char byte = value.bytes[i];
        if (WEIR_UNLIKELY(byte == '\\' || (byte >= '\b' && byte <= '\r'))) {
            *at++ = '\\';
            if (byte != '\\')
                byte = letters[byte - '\b'];
        } else if (WEIR_UNLIKELY(byte == '\0')) {
            at = mempcpy(at, "\\00", 3);
            byte = '0';
        }
        *at++ = byte;
    }
    out->size += (size_t)(at - start);
}

const char *weir_field_string(weir_arena *arena, weir_text field)
{
    if (!field.bytes || weir_field_is_null(field))
        return NULL;
    char *text = weir_arena_take(arena, field.size + 1);
    text[weir_field_unescape(field, text)] = '\0';
    return text;
}

void weir_field_put_string(const char *text, weir_buffer *out)
{
    if (text)
        weir_field_escape(weir_text_of(text), out);
    else
        weir_buffer_append(out, "\\N", 2);
}

void weir_shape_encode(const weir_shape *shape, weir_buffer *out)
{
    for (size_t c = 0; c < shape->count; c++) {
        const weir_shape_column *column = &shape->items[c];
        const char *parts[SHAPE_FIELDS] = {column->name, column->type, column->is_key ? "key" : "",
                                           column->fill};
        for (size_t p = 0; p < SHAPE_FIELDS; p++) {
            weir_buffer_append(out, "\t", c + p > 0);
            weir_field_put_string(parts[p], out);
        }
    }
}

/* Words, perhaps with one list of numbers in brackets among them, and perhaps [] at the end. */
static bool is_plain_type(const char *type)
{
    static const char words[] = "abcdefghijklmnopqrstuvwxyz0123456789_ ";
    const char *at = type + strspn(type, words);
    if (at > type && *at == '(') {
        at += 1 + strspn(at + 1, "0123456789,-");
        if (*at++ != ')')
            return false;
        at += strspn(at, words);
    }
    return at > type && (!*at || strcmp(at, "[]") == 0);
}

bool weir_shape_decode(weir_arena *arena, weir_text row, weir_shape *out, weir_error *err)
{
    *out = (weir_shape){0};
    while (row.bytes && out->count < WEIR_MOST_COLUMNS) {
        const char *parts[SHAPE_FIELDS];
        for (size_t p = 0; p < SHAPE_FIELDS; p++)
            parts[p] = weir_field_string(arena, weir_row_next(&row));
        if (!parts[0] || !parts[1] || !parts[2])
            break;
        if (!is_plain_type(parts[1]))
            return weir_fail(err, "the description of a table has the type %s",
                             weir_quote(weir_text_of(parts[1])).text);
        WEIR_PUSH(arena, *out,
                  (weir_shape_column){parts[0], parts[1], parts[2][0] != '\0', parts[3]});
        if (!row.bytes)
            return true;
    }
    return weir_fail(err, "the description of a table is damaged");
}
