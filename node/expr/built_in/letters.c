/* Capitals and small letters in any script, for UPPER and its kin and for ILIKE. */
#include <wctype.h>

#include "node/expr/built_in/text.h"

enum { LAST_ASCII = 0x7f };

static void free_locale(void *locale)
{
    freelocale(locale);
}

locale_t weir_call_site_letters(const weir_call_site *call)
{
    weir_expr_context *context = call->context;
    if (context->letters)
        return context->letters;
    context->letters = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (context->letters)
        weir_expr_context_own(context, context->letters, free_locale);
    else
        weir_fail_errno(call->err, "%s needs the system's C.UTF-8 locale", call->name);
    return context->letters;
}

void weir_text_recase(weir_text text, weir_letter_case wanted, locale_t letters, weir_buffer *out)
{
    char *start = weir_buffer_reserve(out, 2 * text.size + WEIR_LONGEST_CHARACTER), *to = start;
    bool upper = wanted != WEIR_LOWER_CASE;
    for (size_t at = 0, size; at < text.size; at += WEIR_MAX(size, 1U)) {
        char byte = text.bytes[at];
        uint32_t code = (unsigned char)byte;
        size = code > LAST_ASCII ? weir_utf8_decode(weir_text_from(text, at), &code) : 0;
        if (size)
            to +=
                weir_utf8_encode(upper ? towupper_l(code, letters) : towlower_l(code, letters), to);
        else
            *to++ = (char)(weir_is_letter(byte) ? (upper ? byte & ~0x20 : byte | 0x20) : byte);
        if (wanted == WEIR_TITLE_CASE)
            upper = !iswalnum_l(code, letters);
    }
    out->size += (size_t)(to - start);
}
