/* Regular expressions, by PCRE2. A constant pattern is compiled once, when the query is checked. */
#include <inttypes.h>

#include "node/expr/built_in/text.h"
#include "node/expr/pcre.h"

#define BAD_PATTERN "invalid regular expression"
#define GAVE_UP "regular expression too costly"

typedef struct {
    uint32_t options;
    bool global;
    pcre2_code *code; /* if the pattern is a constant */
} prepared;

/* What a kernel searches with. It lasts for one run, and lies in the frame's memo. */
typedef struct {
    const prepared *known;
    weir_pcre_limits limits;
    pcre2_match_data *match;
    weir_text pattern; /* that `own` was made from, if patterns come from the rows */
    pcre2_code *own;

    weir_text text;
    size_t from; /* where the next search starts */
} matcher;

static pcre2_code *compile(weir_text pattern, uint32_t options, int *cause, size_t *offset)
{
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.size, options, cause, offset, NULL);
    if (code)
        pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* If that fails, it is interpreted. */
    return code;
}

static const pcre2_code *code_of(const matcher *self)
{
    return self->known->code ? self->known->code : self->own;
}

static int64_t group_count(const pcre2_code *code)
{
    uint32_t count = 0;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &count);
    return count;
}

static void with_matcher(weir_kernel_frame *frame, weir_kernel *kernel)
{
    matcher self = {.known = frame->call->data, .limits = weir_pcre_limits_new()};
    *frame->memo = &self;
    kernel(frame);
    *frame->memo = NULL;
    pcre2_code_free(self.own);
    pcre2_match_data_free(self.match);
    weir_pcre_limits_free(&self.limits);
}

#define REGEXP_KERNEL(name, type)                      \
    static void name##_rows(weir_kernel_frame *frame); \
    static void name(weir_kernel_frame *frame)         \
    {                                                  \
        with_matcher(frame, name##_rows);              \
    }                                                  \
    WEIR_KERNEL(name##_rows, type)

WEIR_INLINE matcher *matcher_of(weir_row row)
{
    return *row.frame->memo;
}

static void change_pattern(matcher *self, weir_text pattern)
{
    int cause;
    size_t offset;
    pcre2_code_free(self->own);
    pcre2_match_data_free(self->match);
    self->match = NULL;
    self->pattern = pattern;
    self->own = compile(pattern, self->known->options, &cause, &offset);
}

/* Gets ready to search a row's text, from the character at `place`. */
WEIR_INLINE weir_fault start(weir_row row, int64_t place)
{
    matcher *self = matcher_of(row);
    weir_text text = weir_arg_texts(row, 0), pattern = weir_arg_texts(row, 1);
    if (!self->known->code &&
        (!self->pattern.bytes || weir_text_compare(pattern, self->pattern) != 0))
        change_pattern(self, pattern);
    if (!code_of(self))
        return BAD_PATTERN;
    if (!self->match)
        self->match = pcre2_match_data_create_from_pattern(code_of(self), NULL);
    WEIR_ASSERT(self->match);
    if (place < 1 || weir_utf8_valid_size(text) != text.size)
        return WEIR_BAD_ARGUMENT;
    self->text = text;
    self->from = weir_text_offset(text, (uint64_t)place - 1);
    if (self->from == text.size && (uint64_t)place - 1 > weir_utf8_characters(text))
        self->from++;
    return NULL;
}

/* Finds the next match. If there is none, `*fault` says whether it gave up. */
static bool find_next(matcher *self, weir_fault *fault)
{
    if (*fault || self->from > self->text.size)
        return false;
    int result = pcre2_match(code_of(self), (PCRE2_SPTR)self->text.bytes, self->text.size,
                             self->from, PCRE2_NO_UTF_CHECK, self->match, self->limits.context);
    if (result < 0) {
        *fault = result == PCRE2_ERROR_NOMATCH ? NULL : GAVE_UP;
        return false;
    }
    const size_t *span = pcre2_get_ovector_pointer(self->match);
    self->from = span[1] > span[0] ? span[1] : weir_text_next(self->text, span[1]);
    return true;
}

/* Of the last match. Fails if the group took no part in it. */
static bool group_text(const matcher *self, int64_t group, weir_text *out)
{
    if (group >= pcre2_get_ovector_count(self->match))
        return false;
    const size_t *span = pcre2_get_ovector_pointer(self->match) + 2 * group;
    if (span[0] == PCRE2_UNSET)
        return false;
    *out = weir_text_between(self->text, span[0], span[1]);
    return true;
}

REGEXP_KERNEL(test, int64_t)
{
    weir_fault fault = start(row, 1);
    *out = find_next(matcher_of(row), &fault);
    return fault;
}

REGEXP_KERNEL(count_matches, int64_t)
{
    weir_fault fault = start(row, weir_arg_int_or(row, 2, 1));
    while (find_next(matcher_of(row), &fault))
        ++*out;
    return fault;
}

static weir_fault take_group(matcher *self, int64_t match, int64_t group, weir_text *out)
{
    weir_fault fault = NULL;
    if (match < 1 || group < 0 || group > group_count(code_of(self)))
        return WEIR_BAD_ARGUMENT;
    while (match > 0 && find_next(self, &fault))
        match--;
    if (match == 0 && group_text(self, group, out))
        return NULL;
    return fault ? fault : WEIR_NO_VALUE;
}

REGEXP_KERNEL(nth_match, weir_text)
{
    weir_fault fault = start(row, weir_arg_int_or(row, 2, 1));
    return fault ? fault
                 : take_group(matcher_of(row), weir_arg_int_or(row, 3, 1),
                              weir_arg_int_or(row, 5, 0), out);
}

REGEXP_KERNEL(extract, weir_text)
{
    weir_fault fault = start(row, 1);
    return fault ? fault : take_group(matcher_of(row), 1, weir_arg_int_or(row, 2, 0), out);
}

REGEXP_KERNEL(first_group, weir_text)
{
    weir_fault fault = start(row, 1);
    matcher *self = matcher_of(row);
    return fault ? fault : take_group(self, 1, group_count(code_of(self)) > 0, out);
}

static void put_replacement(const matcher *self, weir_text replacement, weir_buffer *out)
{
    for (size_t i = 0; i < replacement.size && out->size <= WEIR_LONGEST_TEXT; i++) {
        weir_text part = weir_text_between(replacement, i, i + 1);
        char code = part.bytes[0] == '\\' && i + 1 < replacement.size ? part.bytes[1] : '\0';
        bool is_group = code == '&' || weir_is_digit(code);
        i += is_group || code == '\\';
        if (!is_group || group_text(self, code == '&' ? 0 : code - '0', &part))
            weir_buffer_append(out, part.bytes, part.size);
    }
}

REGEXP_KERNEL(replace, weir_text)
{
    weir_fault fault = start(row, 1);
    matcher *self = matcher_of(row);
    weir_buffer *buffer = &row.frame->space->buffer;
    weir_text text = weir_arg_texts(row, 0);
    size_t copied = 0;
    for (bool more = true; more && find_next(self, &fault); more = self->known->global) {
        const size_t *span = pcre2_get_ovector_pointer(self->match);
        weir_buffer_append(buffer, text.bytes + copied, span[0] - copied);
        put_replacement(self, weir_arg_texts(row, 2), buffer);
        copied = span[1];
    }
    weir_buffer_append(buffer, text.bytes + copied, text.size - copied);
    return fault ? fault : weir_kernel_take_buffer(row.frame, out);
}

static bool read_flags(const weir_call_site *call, size_t arg, prepared *out)
{
    const char *flags = weir_call_site_word(call, arg, "flags");
    for (const char *at = flags; at && *at; at++) {
        if (*at == 'i') {
            out->options |= PCRE2_CASELESS;
        } else if (*at == 'c') {
            out->options &= ~PCRE2_CASELESS;
        } else if (*at == 'm' || *at == 'n') {
            out->options = (out->options | PCRE2_MULTILINE) & ~PCRE2_DOTALL;
        } else if (*at == 's') {
            out->options = (out->options | PCRE2_DOTALL) & ~PCRE2_MULTILINE;
        } else if (*at == 'x') {
            out->options |= PCRE2_EXTENDED;
        } else if (*at == 'g' && call->form->kernel == replace) {
            out->global = true;
        } else {
            weir_fail_at(call->err, call->args[arg]->span, "%s does not take the flags %s",
                         call->name, weir_quote(weir_text_of(flags)).text);
            return weir_error_hint(call->err,
                                   "the flags are i, c, m, n, s and x, and g for REGEXP_REPLACE");
        }
    }
    return flags != NULL;
}

static void free_code(void *code)
{
    pcre2_code_free(code);
}

static bool compile_constant(const weir_call_site *call, prepared *known)
{
    const weir_expr *pattern = call->args[1];
    int cause;
    size_t offset;
    known->code = compile(pattern->value.text, known->options, &cause, &offset);
    if (known->code) {
        weir_expr_context_own(call->context, known->code, free_code);
        return true;
    }
    char message[256];
    pcre2_get_error_message(cause, (PCRE2_UCHAR *)message, sizeof message);
    return weir_fail_at(call->err, pattern->span,
                        "%s is not a regular expression: %s, after %zu bytes",
                        weir_quote(pattern->value.text).text, message, offset);
}

/* The form's option is the argument that holds the flags, if any does. */
static bool prepare(weir_call_site *call)
{
    prepared *known = WEIR_NEW(call->arena, prepared, 1);
    call->data = known;
    known->options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_BACKSLASH_C;
    size_t flags = (size_t)call->form->option;
    if (flags && flags < call->count && !read_flags(call, flags, known))
        return false;
    return !weir_expr_is_constant(call->args[1]) || compile_constant(call, known);
}

static bool prepare_extract(weir_call_site *call)
{
    if (!prepare(call))
        return false;
    const pcre2_code *code = ((const prepared *)call->data)->code;
    const weir_expr *group = call->args[call->count - 1];
    if (!code || call->count < 3 || !weir_expr_is_constant(group) ||
        (group->value.integer >= 0 && group->value.integer <= group_count(code)))
        return true;
    return weir_fail_at(call->err, group->span, "the pattern has no group %" PRId64,
                        group->value.integer);
}

bool weir_regexp_prepare_substring(weir_call_site *call)
{
    static const weir_form form = WEIR_FORM("ss>s", first_group);
    call->form = &form;
    return prepare(call);
}

static const weir_function functions[] = {
    WEIR_FUNCTION("regexp_like,regexp_contains", "REGEXP_LIKE(text, pattern [, flags])",
                  "whether any part of the text matches; also `text ~ pattern`",
                  WEIR_FORM("ss|s>b", test, prepare, .option = 2)),
    WEIR_FUNCTION("regexp_extract", "REGEXP_EXTRACT(text, pattern [, group])",
                  "the first match, or that group of it; NULL if there is none",
                  WEIR_FORM("ss|i>s", extract, prepare_extract)),
    WEIR_FUNCTION("regexp_substr",
                  "REGEXP_SUBSTR(text, pattern [, from [, n [, flags [, group]]]])",
                  "match n from that place on, or that group of it; NULL if there is none",
                  WEIR_FORM("ss|iisi>s", nth_match, prepare, .option = 4)),
    WEIR_FUNCTION("regexp_count", "REGEXP_COUNT(text, pattern [, from [, flags]])",
                  "how many matches there are, from that place on",
                  WEIR_FORM("ss|is>i", count_matches, prepare, .option = 3)),
    WEIR_FUNCTION("regexp_replace", "REGEXP_REPLACE(text, pattern, new [, flags])",
                  "with `new` for the first match, or for all with the flag g; in `new`, `\\1` to "
                  "`\\9` are groups, `\\&` is the match and `\\\\` is a backslash",
                  WEIR_FORM("sss|s>s", replace, prepare, .option = 3)),
};

const weir_family weir_regexp_family = {"Regular expressions", functions, WEIR_LENGTH(functions)};
