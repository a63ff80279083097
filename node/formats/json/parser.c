#include "node/formats/json/parser.h"

#include "node/formats/bytes/words.h"

/* The functions that pass something take where it starts, and return where it ends, or NULL. */
typedef struct {
    const char *end;
    weir_json_paths *paths;
    weir_json_value *values;
    size_t ambiguities;
    const char *fault_at, *expected; /* with nothing expected, the nesting is too deep */
} parser;

static const char *fault(parser *self, const char *at, const char *expected)
{
    self->fault_at = at;
    self->expected = expected;
    return NULL;
}

WEIR_INLINE char peek(const parser *self, const char *at)
{
    return at < self->end ? *at : '\0';
}

WEIR_INLINE const char *pass_spaces(const parser *self, const char *at)
{
    while (WEIR_UNLIKELY((uint8_t)*at <= ' ') && at < self->end &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

static int hex_digit(char byte)
{
    if (weir_is_digit(byte))
        return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

static const char escape_letters[] = "\"\\/bfnrt", escaped_bytes[] = "\"\\/\b\f\n\r\t";

static const char *pass_escape(parser *self, const char *at)
{
    char letter = peek(self, ++at);
    if (letter && strchr(escape_letters, letter))
        return at + 1;
    if (letter != 'u')
        return fault(self, at, "an escape such as \\n or \\\\");
    for (int i = 0; i < 4; i++)
        if (hex_digit(peek(self, ++at)) < 0)
            return fault(self, at, "four hexadecimal digits");
    return at + 1;
}

WEIR_INLINE const char *pass_string(parser *self, const char *at, weir_json_kind *kind)
{
    *kind = WEIR_JSON_STRING;
    for (at++; at; at = pass_escape(self, at)) {
        at = weir_find(weir_next_json_special, at, self->end);
        char byte = peek(self, at);
        if (WEIR_LIKELY(byte == '"'))
            return at + 1;
        if (byte != '\\')
            return fault(self, at, "a closing quote, or an escape for a control character");
        *kind = WEIR_JSON_ESCAPED_STRING;
    }
    return NULL;
}

WEIR_INLINE const char *pass_digits(parser *self, const char *at)
{
    const char *start = at;
    for (size_t count = 8; count == 8 && at < self->end; at += count) {
        uint64_t word = weir_word_at(at) ^ WEIR_EACH_BYTE('0');
        uint64_t others = (word | (word + WEIR_EACH_BYTE(0x76))) & WEIR_EACH_BYTE(0x80);
        count = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
    }
    at = WEIR_MIN(at, self->end);
    return at > start ? at : fault(self, at, "a digit");
}

WEIR_INLINE const char *pass_number(parser *self, const char *at)
{
    at = peek(self, at) == '0' ? at + 1 : pass_digits(self, at);
    if (at && peek(self, at) == '.')
        at = pass_digits(self, at + 1);
    if (!at || (peek(self, at) | 0x20) != 'e')
        return at;
    char sign = peek(self, ++at);
    return pass_digits(self, at + (sign == '+' || sign == '-'));
}

WEIR_INLINE const char *pass_word(parser *self, const char *at, const char *word)
{
    size_t size = strlen(word);
    if ((size_t)(self->end - at) < size || memcmp(at, word, size) != 0)
        return fault(self, at, "a value");
    return at + size;
}

static const char *pass_object(parser *self, const char *at, weir_json_node *node, unsigned depth);
static const char *pass_array(parser *self, const char *at, weir_json_node *node, unsigned depth);

WEIR_INLINE const char *pass_value(parser *self, const char *at, weir_json_node *node,
                                   unsigned depth, weir_json_kind *kind)
{
    char first = peek(self, at);
    *kind = WEIR_JSON_NUMBER;
    if (first == '"')
        return pass_string(self, at, kind);
    if (weir_is_digit(first))
        return pass_number(self, at);
    switch (first) {
    case '-':
        return peek(self, at + 1) == 'I' ? pass_word(self, at, "-Infinity")
                                         : pass_number(self, at + 1);
    case '{':
        *kind = WEIR_JSON_OBJECT;
        return pass_object(self, at, node, depth + 1);
    case '[':
        *kind = WEIR_JSON_ARRAY;
        return pass_array(self, at, node, depth + 1);
    case 't':
    case 'f':
        *kind = WEIR_JSON_BOOLEAN;
        return first == 't' ? pass_word(self, at, "true") : pass_word(self, at, "false");
    case 'n':
        *kind = WEIR_JSON_NULL;
        return pass_word(self, at, "null");
    default:
        return pass_word(self, at, first == 'I' ? "Infinity" : "NaN");
    }
}

WEIR_INLINE weir_json_value value_of(const char *start, const char *end, weir_json_kind kind)
{
    size_t quoted = kind == WEIR_JSON_STRING || kind == WEIR_JSON_ESCAPED_STRING;
    return (weir_json_value){.text = {start + quoted, (size_t)(end - start) - 2 * quoted},
                             .kind = kind};
}

/* The closest spelling wins, and of two that are exact the later. */
static bool displaces(parser *self, weir_json_value *held, uint16_t looseness)
{
    if (looseness > held->looseness)
        return false;
    held->ambiguous = looseness && looseness == held->looseness;
    self->ambiguities += held->ambiguous;
    return true;
}

/* Passes a value, and gives it to the paths that end at its node. */
WEIR_INLINE const char *take_value(parser *self, const char *at, weir_json_node *node,
                                   unsigned depth)
{
    weir_json_kind kind;
    const char *end = pass_value(self, at, node && node->leads_on ? node : NULL, depth, &kind);
    for (size_t i = 0; end && node && i < node->ending_count; i++) {
        weir_json_value *held = &self->values[node->endings[i].path];
        uint16_t looseness = node->endings[i].looseness;
        if (WEIR_LIKELY(held->kind == WEIR_JSON_ABSENT) || displaces(self, held, looseness)) {
            held->text = value_of(at, end, kind).text;
            held->kind = kind;
            held->looseness = looseness;
        }
    }
    return end;
}

/* Records mostly have their keys in one order, so the one that came next last time is tried first.
 */
WEIR_INLINE bool has_key(const parser *self, const char *at, const weir_json_node *guess)
{
    size_t size = guess->key.size;
    if ((size_t)(self->end - at) < size)
        return false;
    size_t done = 0;
    for (; done + 8 < size; done += 8)
        if (weir_word_at(at + done) != weir_word_at(guess->key.bytes + done))
            return false;
    return ((weir_word_at(at + done) ^ weir_word_at(guess->key.bytes + done))
            << (64 - 8 * (size - done))) == 0;
}

/* `guess` is where the key that is expected here is remembered. */
WEIR_INLINE const char *pass_key(parser *self, const char *at, weir_json_node *node,
                                 weir_json_node **guess)
{
    if (node && *guess && WEIR_LIKELY(has_key(self, at, *guess)))
        return at + (*guess)->key.size;
    if (peek(self, at) != '"')
        return fault(self, at, "a key in double quotes");
    weir_json_kind kind;
    const char *end = pass_string(self, at, &kind);
    if (end && node)
        *guess = weir_json_paths_member(self->paths, node, (weir_text){at, (size_t)(end - at)});
    return end;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static const char *pass_object(parser *self, const char *at, weir_json_node *node, unsigned depth)
{
    if (depth > WEIR_JSON_DEEPEST)
        return fault(self, at, NULL);
    at = pass_spaces(self, at + 1);
    if (peek(self, at) == '}')
        return at + 1;
    weir_json_node *unused = NULL, **guess = node ? &node->first_member : &unused;
    for (;; at = pass_spaces(self, at + 1)) {
        if (!(at = pass_key(self, at, node, guess)))
            return NULL;
        weir_json_node *member = *guess;
        guess = member ? &member->follower : guess;
        at = pass_spaces(self, at);
        if (peek(self, at) != ':')
            return fault(self, at, "a colon");
        if (!(at = take_value(self, pass_spaces(self, at + 1), member, depth)))
            return NULL;
        at = pass_spaces(self, at);
        if (peek(self, at) != ',')
            return peek(self, at) == '}' ? at + 1 : fault(self, at, "a comma or }");
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static const char *pass_array(parser *self, const char *at, weir_json_node *node, unsigned depth)
{
    if (depth > WEIR_JSON_DEEPEST)
        return fault(self, at, NULL);
    at = pass_spaces(self, at + 1);
    if (peek(self, at) == ']')
        return at + 1;
    for (size_t index = 0;; at = pass_spaces(self, at + 1), index++) {
        weir_json_node *element = node ? weir_json_paths_element(self->paths, node, index) : NULL;
        if (!(at = take_value(self, at, element, depth)))
            return NULL;
        at = pass_spaces(self, at);
        if (peek(self, at) != ',')
            return peek(self, at) == ']' ? at + 1 : fault(self, at, "a comma or ]");
    }
}

static bool explain(const parser *self, weir_text text, weir_error *err)
{
    if (!self->expected)
        return weir_fail(err, "its JSON is nested deeper than the limit of 128");
    if (self->fault_at >= self->end && weir_text_trim(text).size == 1)
        return weir_fail(err,
                         "it is only the start of some JSON, and a record must be on one line");
    if (self->fault_at >= self->end)
        return weir_fail(err, "its JSON is cut short");
    size_t left = (size_t)(self->end - self->fault_at);
    return weir_fail(err, "it is not JSON: expected %s at byte %zu, but found %s", self->expected,
                     (size_t)(self->fault_at - text.bytes) + 1,
                     weir_quote((weir_text){self->fault_at, WEIR_MIN(left, 16U)}).text);
}

static bool check_unambiguous(const parser *self, weir_error *err)
{
    for (size_t i = 0; i < self->paths->count; i++) {
        if (self->values[i].ambiguous) {
            weir_fail(err, "the field %s is ambiguous: two keys are spelled nearly so",
                      weir_quote(weir_text_of(self->paths->names[i])).text);
            return weir_error_hint(err, "spell one exactly with FROM '...'");
        }
    }
    return true;
}

bool weir_json_pick(weir_json_paths *paths, weir_text text, weir_json_value *values,
                    weir_error *err)
{
    parser self = {.end = text.bytes + text.size, .paths = paths, .values = values};
    for (size_t i = 0; i < paths->count; i++)
        values[i].kind = WEIR_JSON_ABSENT, values[i].ambiguous = false;
    const char *at =
        take_value(&self, pass_spaces(&self, text.bytes), weir_json_paths_root(paths), 0);
    if (at && (at = pass_spaces(&self, at)) < self.end)
        at = fault(&self, at, "the end of the record");
    if (!at)
        return explain(&self, text, err);
    return !self.ambiguities || check_unambiguous(&self, err);
}

/* Takes the punctuation before a value, and the value. */
static bool next_value(weir_cursor *cursor, weir_json_value *out)
{
    parser self = {.end = cursor->end};
    const char *at = pass_spaces(&self, cursor->at);
    if (peek(&self, at) == '}' || peek(&self, at) == ']')
        return false;
    at = pass_spaces(&self, at + 1);
    weir_json_kind kind;
    cursor->at = pass_value(&self, at, NULL, 0, &kind);
    if (cursor->at)
        *out = value_of(at, cursor->at, kind);
    return cursor->at != NULL;
}

bool weir_json_next_member(weir_cursor *cursor, bool is_object, weir_json_value *key,
                           weir_json_value *value)
{
    *key = (weir_json_value){0};
    return (!is_object || next_value(cursor, key)) && next_value(cursor, value);
}

weir_json_value weir_json_check(weir_text text)
{
    parser self = {.end = text.bytes + text.size};
    weir_json_kind kind;
    const char *start = pass_spaces(&self, text.bytes),
               *end = pass_value(&self, start, NULL, 0, &kind);
    return end && pass_spaces(&self, end) == self.end ? value_of(start, end, kind)
                                                      : (weir_json_value){0};
}

weir_json_value weir_json_member(weir_json_value object, const char *name)
{
    weir_cursor cursor = weir_cursor_on(object.text);
    for (weir_json_value key, value;
         object.kind == WEIR_JSON_OBJECT && weir_json_next_member(&cursor, true, &key, &value);)
        if (weir_text_is(key.text, name))
            return value;
    return (weir_json_value){.text = weir_text_of("")};
}

static uint32_t take_code_unit(weir_cursor *cursor)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (uint32_t)hex_digit(*cursor->at++);
    return unit;
}

static char *write_utf8(char *at, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *at++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *at++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return at;
}

/* Takes what follows \u. */
static bool take_character(weir_cursor *cursor, uint32_t *code)
{
    *code = take_code_unit(cursor);
    if (*code < 0xd800 || *code > 0xdfff)
        return true;
    if (*code > 0xdbff || !weir_cursor_take(cursor, '\\') || !weir_cursor_take(cursor, 'u'))
        return false;
    uint32_t low = take_code_unit(cursor) - 0xdc00;
    *code = 0x10000 + ((*code - 0xd800) << 10) + low;
    return low < 0x400;
}

bool weir_json_unescape(weir_json_value value, weir_buffer *buffer, weir_text *out, weir_error *err)
{
    *out = value.text;
    if (value.kind != WEIR_JSON_ESCAPED_STRING)
        return true;
    buffer->size = 0;
    char *start = weir_buffer_reserve(buffer, value.text.size), *at = start;
    for (weir_cursor cursor = weir_cursor_on(value.text); !weir_cursor_done(&cursor);) {
        uint32_t code;
        if (!weir_cursor_take(&cursor, '\\'))
            *at++ = *cursor.at++;
        else if (!weir_cursor_take(&cursor, 'u'))
            *at++ = escaped_bytes[strchr(escape_letters, *cursor.at++) - escape_letters];
        else if (take_character(&cursor, &code))
            at = write_utf8(at, code);
        else
            return weir_fail(err, "%s holds half of a surrogate pair, which is no character",
                             weir_quote(value.text).text);
    }
    *out = (weir_text){start, (size_t)(at - start)};
    return true;
}

void weir_json_put_string(weir_buffer *out, weir_text text)
{
    enum { LONGEST_ESCAPE = sizeof "\\u0000" - 1 };
    char *at = weir_buffer_reserve(out, LONGEST_ESCAPE * text.size + 2);
    *at++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.bytes[i];
        if (WEIR_LIKELY((uint8_t)byte >= ' ' && byte != '"' && byte != '\\')) {
            *at++ = byte;
            continue;
        }
        const char *known = byte ? strchr(escaped_bytes, byte) : NULL;
        at += known ? sprintf(at, "\\%c", escape_letters[known - escaped_bytes])
                    : sprintf(at, "\\u%04x", (unsigned)byte);
    }
    *at++ = '"';
    out->size = (size_t)(at - out->bytes);
}
