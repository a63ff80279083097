/* Functions of text. Places and lengths count characters, from 1. A result that is a part of an
 * argument points into it. */
#include "node/expr/built_in/text.h"

#include <inttypes.h>

enum { LAST_CODE = 0x10ffff, FIRST_SURROGATE = 0xd800, LAST_SURROGATE = 0xdfff };

size_t weir_text_offset(weir_text text, uint64_t characters)
{
    size_t at = 0;
    for (; characters > 0 && at < text.size; characters--)
        at = weir_text_next(text, at);
    return at;
}

size_t weir_text_offset_from_end(weir_text text, uint64_t characters)
{
    size_t at = text.size;
    for (; characters > 0 && at > 0; characters--)
        at = weir_text_previous(text, at);
    return at;
}

static weir_text character_at(weir_text text, size_t at)
{
    return weir_text_between(text, at, weir_text_next(text, at));
}

/* Where `part` first starts, or SIZE_MAX. */
static size_t find(weir_text text, weir_text part)
{
    const char *found = memmem(text.bytes, text.size, part.bytes, part.size);
    return found ? (size_t)(found - text.bytes) : SIZE_MAX;
}

WEIR_INLINE weir_buffer *buffer_of(weir_row row)
{
    return &row.frame->space->buffer;
}

/* Stops a byte past the limit, which is enough for the result to be refused. */
static void put(weir_buffer *out, weir_text text)
{
    size_t room = WEIR_LONGEST_TEXT + 1 - WEIR_MIN(out->size, (size_t)WEIR_LONGEST_TEXT + 1);
    weir_buffer_append(out, text.bytes, WEIR_MIN(text.size, room));
}

/* ---- Characters ---- */

static bool prepare_letters(weir_call_site *call)
{
    call->data = weir_call_site_letters(call);
    return call->data != NULL;
}

WEIR_KERNEL(recase, weir_text)
{
    const weir_expr *call = row.frame->call;
    weir_text_recase(weir_arg_texts(row, 0), call->form->option, (locale_t)call->data,
                     buffer_of(row));
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_PURE_KERNEL(length, int64_t, (int64_t)weir_utf8_characters(weir_arg_texts(row, 0)))
WEIR_PURE_KERNEL(octet_length, int64_t, (int64_t)weir_arg_texts(row, 0).size)

WEIR_KERNEL(first_code, int64_t)
{
    uint32_t code = 0;
    if (weir_arg_texts(row, 0).size)
        weir_utf8_decode(weir_arg_texts(row, 0), &code);
    *out = code;
    return NULL;
}

WEIR_KERNEL(from_code, weir_text)
{
    int64_t code = weir_arg_ints(row, 0);
    if (code < 1 || code > LAST_CODE || (code >= FIRST_SURROGATE && code <= LAST_SURROGATE))
        return WEIR_BAD_ARGUMENT;
    char bytes[WEIR_LONGEST_CHARACTER];
    put(buffer_of(row), (weir_text){bytes, weir_utf8_encode((uint32_t)code, bytes)});
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_KERNEL(to_hex, weir_text)
{
    weir_buffer_print(buffer_of(row), "%" PRIx64, (uint64_t)weir_arg_ints(row, 0));
    return weir_kernel_take_buffer(row.frame, out);
}

/* ---- Parts ---- */

WEIR_KERNEL(substring, weir_text)
{
    weir_text text = weir_arg_texts(row, 0);
    int64_t from = weir_arg_ints(row, 1), count = weir_arg_int_or(row, 2, 0);
    if (count < 0)
        return WEIR_BAD_ARGUMENT;
    *out = weir_text_from(text, weir_text_offset(text, from > 1 ? (uint64_t)from - 1 : 0));
    /* Places before the first count towards the length. */
    weir_int128 inside = (weir_int128)count + WEIR_MIN(from, 1) - 1;
    if (weir_arg_count(row) > 2)
        out->size = weir_text_offset(*out, (uint64_t)WEIR_MAX(inside, 0));
    return NULL;
}

WEIR_KERNEL(left, weir_text)
{
    int64_t count = weir_arg_ints(row, 1);
    *out = weir_arg_texts(row, 0);
    out->size = count >= 0 ? weir_text_offset(*out, (uint64_t)count)
                           : weir_text_offset_from_end(*out, -(uint64_t)count);
    return NULL;
}

WEIR_KERNEL(right, weir_text)
{
    weir_text text = weir_arg_texts(row, 0);
    int64_t count = weir_arg_ints(row, 1);
    *out = weir_text_from(text, count >= 0 ? weir_text_offset_from_end(text, (uint64_t)count)
                                           : weir_text_offset(text, -(uint64_t)count));
    return NULL;
}

enum { START = 1, END = 2 };

WEIR_KERNEL(trim, weir_text)
{
    weir_text text = weir_arg_texts(row, 0), unwanted = weir_arg_text_or(row, 1, " ");
    int sides = row.frame->call->form->option;
    while (sides & START && text.size && find(unwanted, character_at(text, 0)) != SIZE_MAX)
        text = weir_text_from(text, weir_text_next(text, 0));
    while (sides & END && text.size) {
        size_t last = weir_text_previous(text, text.size);
        if (find(unwanted, weir_text_from(text, last)) == SIZE_MAX)
            break;
        text.size = last;
    }
    *out = text;
    return NULL;
}

/* Takes what comes before the next delimiter from `rest`, and returns whether there was one. */
static bool take_field(weir_text *rest, weir_text delimiter, weir_text *field)
{
    size_t at = delimiter.size ? find(*rest, delimiter) : SIZE_MAX;
    *field = weir_text_between(*rest, 0, WEIR_MIN(at, rest->size));
    *rest = weir_text_from(*rest, at == SIZE_MAX ? rest->size : at + delimiter.size);
    return at != SIZE_MAX;
}

WEIR_KERNEL(split_part, weir_text)
{
    weir_text text = weir_arg_texts(row, 0), delimiter = weir_arg_texts(row, 1), field;
    int64_t wanted = weir_arg_ints(row, 2);
    if (wanted == 0)
        return WEIR_BAD_ARGUMENT;
    if (wanted < 0) {
        wanted += 2;
        for (weir_text rest = text; take_field(&rest, delimiter, &field);)
            wanted++;
    }
    bool more = true;
    for (; wanted > 1 && more; wanted--)
        more = take_field(&text, delimiter, &field);
    *out = weir_text_of("");
    if (more && wanted == 1)
        take_field(&text, delimiter, out);
    return NULL;
}

/* ---- Searching ---- */

static int64_t place_of(weir_text text, weir_text part)
{
    size_t at = find(text, part);
    return at == SIZE_MAX ? 0 : (int64_t)weir_utf8_characters(weir_text_between(text, 0, at)) + 1;
}

WEIR_PURE_KERNEL(position, int64_t, place_of(weir_arg_texts(row, 1), weir_arg_texts(row, 0)))
WEIR_PURE_KERNEL(strpos, int64_t, place_of(weir_arg_texts(row, 0), weir_arg_texts(row, 1)))
WEIR_PURE_KERNEL(contains, int64_t,
                 find(weir_arg_texts(row, 0), weir_arg_texts(row, 1)) != SIZE_MAX)

WEIR_KERNEL(has_affix, int64_t)
{
    weir_text text = weir_arg_texts(row, 0), part = weir_arg_texts(row, 1);
    size_t at = row.frame->call->form->option == START ? 0 : text.size - part.size;
    *out = text.size >= part.size && memcmp(text.bytes + at, part.bytes, part.size) == 0;
    return NULL;
}

/* ---- Building ---- */

WEIR_KERNEL(concatenate, weir_text)
{
    for (size_t i = 0; i < weir_arg_count(row); i++)
        if (!weir_arg_is_null(row, i))
            put(buffer_of(row), weir_arg_texts(row, i));
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_KERNEL(join, weir_text)
{
    if (weir_arg_is_null(row, 0))
        return WEIR_NO_VALUE;
    weir_text separator = weir_text_of("");
    for (size_t i = 1; i < weir_arg_count(row); i++) {
        if (weir_arg_is_null(row, i))
            continue;
        put(buffer_of(row), separator);
        put(buffer_of(row), weir_arg_texts(row, i));
        separator = weir_arg_texts(row, 0);
    }
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_KERNEL(replace, weir_text)
{
    weir_text rest = weir_arg_texts(row, 0), field;
    while (take_field(&rest, weir_arg_texts(row, 1), &field)) {
        put(buffer_of(row), field);
        put(buffer_of(row), weir_arg_texts(row, 2));
    }
    put(buffer_of(row), field);
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_KERNEL(translate, weir_text)
{
    weir_text text = weir_arg_texts(row, 0), to = weir_arg_texts(row, 2);
    for (size_t at = 0; at < text.size; at = weir_text_next(text, at)) {
        weir_text character = character_at(text, at);
        int64_t place = place_of(weir_arg_texts(row, 1), character);
        size_t offset = place ? weir_text_offset(to, (uint64_t)place - 1) : 0;
        if (!place || offset < to.size)
            put(buffer_of(row), place ? character_at(to, offset) : character);
    }
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_KERNEL(reverse, weir_text)
{
    for (weir_text text = weir_arg_texts(row, 0); text.size;) {
        size_t last = weir_text_previous(text, text.size);
        put(buffer_of(row), weir_text_from(text, last));
        text.size = last;
    }
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_KERNEL(repeat, weir_text)
{
    weir_text text = weir_arg_texts(row, 0);
    int64_t times = text.size ? weir_arg_ints(row, 1) : 0;
    if ((weir_int128)times * text.size > WEIR_LONGEST_TEXT)
        return WEIR_TEXT_TOO_LONG;
    for (int64_t i = 0; i < times; i++)
        put(buffer_of(row), text);
    return weir_kernel_take_buffer(row.frame, out);
}

WEIR_KERNEL(pad, weir_text)
{
    weir_text text = weir_arg_texts(row, 0), filler = weir_arg_text_or(row, 2, " ");
    uint64_t wanted = (uint64_t)WEIR_MAX(weir_arg_ints(row, 1), 0);
    text.size = weir_text_offset(text, wanted);
    uint64_t lacking = filler.size ? wanted - weir_utf8_characters(text) : 0;
    if (lacking > WEIR_LONGEST_TEXT)
        return WEIR_TEXT_TOO_LONG;
    int side = row.frame->call->form->option;
    if (side == END)
        put(buffer_of(row), text);
    for (size_t at = 0; lacking > 0; lacking--, at = weir_text_next(filler, at) % filler.size)
        put(buffer_of(row), character_at(filler, at));
    if (side == START)
        put(buffer_of(row), text);
    return weir_kernel_take_buffer(row.frame, out);
}

#define RECASE(wanted) WEIR_FORM("s>s", recase, prepare_letters, .option = (wanted))

static const weir_function functions[] = {
    WEIR_FUNCTION("||", "a || b", "both, as text, one after the other",
                  WEIR_FORM("aa>s", concatenate)),
    WEIR_FUNCTION("concat", "CONCAT(a, b, ...)",
                  "those that are not NULL, as text, one after the other",
                  WEIR_FORM("a+>s", concatenate, .sees_nulls = true)),
    WEIR_FUNCTION("concat_ws", "CONCAT_WS(separator, a, b, ...)",
                  "like CONCAT, with a separator between them",
                  WEIR_FORM("sa+>s", join, .sees_nulls = true)),
    WEIR_FUNCTION("length,char_length,character_length,len", "LENGTH(text)",
                  "how many characters it has", WEIR_FORM("s>i", length)),
    WEIR_FUNCTION("octet_length", "OCTET_LENGTH(text)", "how many bytes it has",
                  WEIR_FORM("s>i", octet_length)),
    WEIR_FUNCTION("upper,ucase", "UPPER(text)", "in capitals, letter by letter, in any script",
                  RECASE(WEIR_UPPER_CASE)),
    WEIR_FUNCTION("lower,lcase", "LOWER(text)", "in small letters", RECASE(WEIR_LOWER_CASE)),
    WEIR_FUNCTION("initcap", "INITCAP(text)", "in small letters, but for the first of each word",
                  RECASE(WEIR_TITLE_CASE)),
    WEIR_FUNCTION(
        "substring,substr", "SUBSTRING(text, from [, count])",
        "`count` characters, or all, from that place; also `SUBSTRING(text FROM from FOR count)`. "
        "With a regular expression for `from`, its first group, or else its whole match",
        WEIR_FORM("si|i>s", substring), WEIR_FORM("ss>s", NULL, weir_regexp_prepare_substring)),
    WEIR_FUNCTION("left", "LEFT(text, n)", "the first n characters, or all but the last -n",
                  WEIR_FORM("si>s", left)),
    WEIR_FUNCTION("right", "RIGHT(text, n)", "the last n characters, or all but the first -n",
                  WEIR_FORM("si>s", right)),
    WEIR_FUNCTION("split_part", "SPLIT_PART(text, delimiter, n)",
                  "field n, counted from the end if n is negative, or '' if there are fewer",
                  WEIR_FORM("ssi>s", split_part)),
    WEIR_FUNCTION("trim,btrim", "TRIM(text [, characters])",
                  "without those characters, or spaces, at either end; also `TRIM(BOTH characters "
                  "FROM text)`",
                  WEIR_FORM("s|s>s", trim, .option = START | END)),
    WEIR_FUNCTION("ltrim", "LTRIM(text [, characters])", "like TRIM, at the start only",
                  WEIR_FORM("s|s>s", trim, .option = START)),
    WEIR_FUNCTION("rtrim", "RTRIM(text [, characters])", "like TRIM, at the end only",
                  WEIR_FORM("s|s>s", trim, .option = END)),
    WEIR_FUNCTION(
        "lpad", "LPAD(text, length [, filler])",
        "filled at the start to that length, with spaces if there is no filler, or cut to it",
        WEIR_FORM("si|s>s", pad, .option = START)),
    WEIR_FUNCTION("rpad", "RPAD(text, length [, filler])", "like LPAD, but filled at the end",
                  WEIR_FORM("si|s>s", pad, .option = END)),
    WEIR_FUNCTION("position,locate", "POSITION(part IN text)", "where `part` first starts, or 0",
                  WEIR_FORM("ss>i", position)),
    WEIR_FUNCTION("strpos,instr", "STRPOS(text, part)", "where `part` first starts, or 0",
                  WEIR_FORM("ss>i", strpos)),
    WEIR_FUNCTION("contains", "CONTAINS(text, part)", "whether `part` is in it",
                  WEIR_FORM("ss>b", contains)),
    WEIR_FUNCTION("starts_with,startswith", "STARTS_WITH(text, part)",
                  "whether it starts with `part`", WEIR_FORM("ss>b", has_affix, .option = START)),
    WEIR_FUNCTION("ends_with,endswith", "ENDS_WITH(text, part)", "whether it ends with `part`",
                  WEIR_FORM("ss>b", has_affix, .option = END)),
    WEIR_FUNCTION("replace", "REPLACE(text, old, new)", "with `new` for every `old`",
                  WEIR_FORM("sss>s", replace)),
    WEIR_FUNCTION(
        "translate", "TRANSLATE(text, old, new)",
        "with each character of `old` changed to the one at its place in `new`, or dropped",
        WEIR_FORM("sss>s", translate)),
    WEIR_FUNCTION("reverse", "REVERSE(text)", "its characters, last first",
                  WEIR_FORM("s>s", reverse)),
    WEIR_FUNCTION("repeat", "REPEAT(text, n)", "n copies of it", WEIR_FORM("si>s", repeat)),
    WEIR_FUNCTION("ascii,unicode", "ASCII(text)", "the code point of its first character, or 0",
                  WEIR_FORM("s>i", first_code)),
    WEIR_FUNCTION("chr", "CHR(code)", "the character with that code point",
                  WEIR_FORM("i>s", from_code)),
    WEIR_FUNCTION("to_hex", "TO_HEX(n)",
                  "the 64 bits of an integer in hexadecimal, without leading zeros",
                  WEIR_FORM("i>s", to_hex)),
};

const weir_family weir_text_family = {"Text", functions, WEIR_LENGTH(functions)};
