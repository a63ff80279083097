#include "node/formats/cells/numerals.h"

#include "core/number.h"

static bool take_bytes(weir_cursor *cursor, const char *bytes)
{
    size_t size = strlen(bytes);
    if ((size_t)(cursor->end - cursor->at) < size || memcmp(cursor->at, bytes, size) != 0)
        return false;
    cursor->at += size;
    return true;
}

/* The mark that is not the decimal one, a space, a no-break space, or the Swiss apostrophe. */
static bool take_group_mark(weir_cursor *cursor, char mark)
{
    static const char *const others[] = {" ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};
    if (weir_cursor_take(cursor, mark == '.' ? ',' : '.'))
        return true;
    for (size_t i = 0; i < WEIR_LENGTH(others); i++)
        if (take_bytes(cursor, others[i]))
            return true;
    return false;
}

/* Reads `text` with that decimal mark. Returns the size of the plain numeral, or 0. */
static size_t read_with(char mark, weir_text text, char *out)
{
    weir_cursor cursor = weir_cursor_on(text);
    char *at = out;
    if (take_bytes(&cursor, "\xe2\x88\x92") || weir_cursor_sign(&cursor) < 0) /* U+2212 or - */
        *at++ = '-';
    weir_text group = weir_cursor_run(&cursor, weir_is_digit);
    bool may_group = group.size >= 1 && group.size <= 3 && group.bytes[0] != '0';
    at = mempcpy(at, group.bytes, group.size);
    while (may_group && take_group_mark(&cursor, mark)) {
        group = weir_cursor_run(&cursor, weir_is_digit);
        if (group.size != 3)
            return 0;
        at = mempcpy(at, group.bytes, group.size);
    }
    if (weir_cursor_take(&cursor, mark))
        *at++ = '.';
    else if (!weir_cursor_done(&cursor) && (*cursor.at | 0x20) != 'e')
        return 0;
    at = mempcpy(at, cursor.at, (size_t)(cursor.end - cursor.at));
    weir_numeral numeral;
    size_t size = (size_t)(at - out);
    return weir_numeral_read((weir_text){out, size}, &numeral) ? size : 0;
}

/* East Asian keyboards type U+FF01 to U+FF5E for the characters of ASCII. */
static weir_text narrowed(weir_text text, char *out)
{
    size_t size = 0;
    for (size_t at = 0; at < text.size; size++) {
        uint32_t code;
        bool wide = weir_utf8_decode((weir_text){text.bytes + at, text.size - at}, &code) == 3 &&
                    code >= 0xff01 && code <= 0xff5e;
        out[size] = wide ? (char)(code - 0xff01 + '!') : text.bytes[at];
        at += wide ? 3 : 1;
    }
    return (weir_text){out, size};
}

/* (12) and 12- are negative to an accountant, but as often a footnote or a value cut short. */
static bool check_not_accounting(weir_text text, char *buffer, weir_error *err)
{
    bool brackets = text.size > 2 && text.bytes[0] == '(' && text.bytes[text.size - 1] == ')';
    weir_text rest = {text.bytes + brackets, text.size - 1 - brackets};
    if ((!brackets && text.bytes[text.size - 1] != '-') ||
        (!read_with('.', rest, buffer) && !read_with(',', rest, buffer)))
        return true;
    weir_fail(err, "%s is not a plain number", weir_quote(text).text);
    return weir_error_hint(err, "write a negative number with its minus sign first");
}

/* For 1.234 or 1,234, with nothing else to go by. Commas between fields go with a decimal point,
 * and semicolons with a decimal comma. Returns NUL if that does not settle it. */
static char usual_mark(const weir_numeral_style *style, bool has_point)
{
    if (style->whole)
        return style->delimiter == ',' ? '.' : '\0';
    return has_point ? '.' : style->delimiter == ';' ? ',' : '\0';
}

bool weir_numeral_tidy(weir_text *text, weir_numeral_style *style,
                       char buffer[static WEIR_LONGEST_TIDIED], weir_error *err)
{
    if (!text->size || text->size > WEIR_LONGEST_TIDIED)
        return true;
    char ascii[WEIR_LONGEST_TIDIED];
    weir_text narrow = narrowed(*text, ascii);
    bool by_comma = read_with(',', narrow, buffer), by_point = read_with('.', narrow, buffer);
    bool has_point = memchr(narrow.bytes, '.', narrow.size);
    bool has_mark = has_point || memchr(narrow.bytes, ',', narrow.size);
    if (!by_comma && !by_point)
        return check_not_accounting(*text, buffer, err);

    char mark = style->mark;
    if (!mark && has_mark)
        mark = by_comma && by_point ? usual_mark(style, has_point) : by_point ? '.' : ',';
    if (!mark && has_mark) {
        weir_fail(err, "%s could have a decimal mark or a thousands mark", weir_quote(*text).text);
        return weir_error_hint(err, "set decimal = '.' or decimal = ','");
    }
    if (!(mark == ',' ? by_comma : by_point)) {
        weir_fail(err, "%s is not a number in a column whose decimal mark is '%c'",
                  weir_quote(*text).text, mark);
        return weir_error_hint(err, "if the mark is '%c', say so with the option decimal",
                               mark == ',' ? '.' : ',');
    }
    if (!style->whole)
        style->mark = mark;
    *text = (weir_text){buffer, read_with(mark ? mark : '.', narrow, buffer)};
    return true;
}
