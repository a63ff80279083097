#include "core/text.h"

#include <stdio.h>

weir_text weir_text_trim(weir_text text)
{
    while (text.size && weir_is_space(text.bytes[text.size - 1]))
        text.size--;
    while (text.size && weir_is_space(text.bytes[0])) {
        text.bytes++;
        text.size--;
    }
    return text;
}

bool weir_text_is(weir_text text, const char *word)
{
    for (size_t i = 0; i < text.size; i++) {
        int case_bit = weir_is_letter(word[i]) ? 0x20 : 0;
        if (!word[i] || (text.bytes[i] | case_bit) != (word[i] | case_bit))
            return false;
    }
    return !word[text.size];
}

size_t weir_utf8_decode(weir_text text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || size > text.size)
        return 0;
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[size] || *code > 0x10ffff || surrogate ? 0 : size;
}

size_t weir_utf8_encode(uint32_t code, char *out)
{
    static const uint8_t marks[] = {0, 0x00, 0xc0, 0xe0, 0xf0};
    size_t size = 1U + (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(marks[size] | code);
    return size;
}

size_t weir_utf8_valid_size(weir_text text)
{
    size_t at = 0;
    while (at < text.size) {
        uint64_t word;
        if (text.size - at >= sizeof word) {
            memcpy(&word, text.bytes + at, sizeof word);
            word &= UINT64_C(0x8080808080808080);
            if (!word) {
                at += sizeof word;
                continue;
            }
            at += (size_t)__builtin_ctzll(word) / 8;
        }
        uint32_t code;
        size_t size = weir_utf8_decode((weir_text){text.bytes + at, text.size - at}, &code);
        if (!size)
            break;
        at += size;
    }
    return at;
}

size_t weir_utf8_characters(weir_text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += (text.bytes[i] & 0xc0) != 0x80;
    return count;
}

/* C1 controls, line separators, and the marks that make text run backwards. */
static bool steers_terminal(uint32_t code)
{
    return (code >= 0x80 && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

char *weir_text_show_next(weir_text *text, char *at)
{
    uint32_t code;
    size_t size = weir_utf8_decode(*text, &code);
    if (size && (code == '\n' || code == '\r' || code == '\t')) {
        *at++ = '\\';
        *at++ = code == '\n' ? 'n' : code == '\r' ? 'r' : 't';
    } else if (!size || code < ' ' || code == 0x7f) {
        at += snprintf(at, WEIR_SHOWN_CHARACTER_SIZE, "\\x%02x", (uint8_t)text->bytes[0]);
        size = 1;
    } else if (steers_terminal(code)) {
        at += snprintf(at, WEIR_SHOWN_CHARACTER_SIZE, "\\u%04x", (uint16_t)code);
    } else {
        at = mempcpy(at, text->bytes, size);
    }
    text->bytes += size;
    text->size -= size;
    return at;
}

/* In a message, a character that looks like a space or like nothing may be the whole cause. */
static char *quote_next(weir_text *text, char *at)
{
    uint32_t code;
    size_t size = weir_utf8_decode(*text, &code);
    if (!size ||
        (code != 0xa0 && code != 0xad && code != 0x200b && code != 0x202f && code != 0xfeff))
        return weir_text_show_next(text, at);
    *text = (weir_text){text->bytes + size, text->size - size};
    return at + snprintf(at, WEIR_SHOWN_CHARACTER_SIZE, "\\u%04x", (uint16_t)code);
}

weir_quotation weir_quote(weir_text text)
{
    weir_quotation out = {"\""};
    char *at = out.text + 1;
    const char *last = out.text + sizeof out.text - WEIR_SHOWN_CHARACTER_SIZE - sizeof "...\"";
    while (text.size && at < last)
        at = quote_next(&text, at);
    stpcpy(at, text.size ? "...\"" : "\"");
    return out;
}
