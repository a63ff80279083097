/* Times to and from text, by strftime's patterns or by PostgreSQL's templates. A template is turned
 * into such patterns when the query is checked. */
#include <ctype.h>
#include <math.h>

#include "core/time_parts.h"
#include "core/time_pattern.h"
#include "core/value.h"
#include "node/expr/built_in/calendar.h"
#include "node/expr/decimal.h"

enum { LONGEST_NAME = 9, LONGEST_PATTERN = 1024 };

/* How the text that a pattern gives is changed. The last two are numbers that no directive has. */
typedef enum { AS_IT_IS, NAME, LONG_NAME, QUARTER_OF_MONTH, PLUS_ONE } treatment;

typedef struct {
    const char *word, *pattern;
    treatment how;
} keyword;

/* Each comes before any that it starts with. Those with no pattern are PostgreSQL's, but not ours.
 */
static const keyword keywords[] = {
    {"YYYY", "%Y", AS_IT_IS},
    {"YY", "%y", AS_IT_IS},
    {"IYYY", "%G", AS_IT_IS},
    {"IW", "%V", AS_IT_IS},
    {"IDDD", NULL, AS_IT_IS},
    {"ID", "%u", AS_IT_IS},
    {"Q", "%m", QUARTER_OF_MONTH},
    {"MONTH", "%B", LONG_NAME},
    {"MON", "%b", NAME},
    {"MM", "%m", AS_IT_IS},
    {"DDD", "%j", AS_IT_IS},
    {"DD", "%d", AS_IT_IS},
    {"DAY", "%A", LONG_NAME},
    {"DY", "%a", NAME},
    {"D", "%w", PLUS_ONE},
    {"HH24", "%H", AS_IT_IS},
    {"HH12", "%I", AS_IT_IS},
    {"HH", "%I", AS_IT_IS},
    {"MI", "%M", AS_IT_IS},
    {"SSSS", NULL, AS_IT_IS},
    {"SS", "%S", AS_IT_IS},
    {"MS", "%3f", AS_IT_IS},
    {"US", "%6f", AS_IT_IS},
    {"FF1", "%1f", AS_IT_IS},
    {"FF2", "%2f", AS_IT_IS},
    {"FF3", "%3f", AS_IT_IS},
    {"FF4", "%4f", AS_IT_IS},
    {"FF5", "%5f", AS_IT_IS},
    {"FF6", "%6f", AS_IT_IS},
    {"FF9", "%9f", AS_IT_IS},
    {"AM", "%p", NAME},
    {"PM", "%p", NAME},
    {"TZH:TZM", "%:z", AS_IT_IS},
    {"TZHTZM", "%z", AS_IT_IS},
    {"TZ", "%Z", AS_IT_IS},
    {"TH", NULL, AS_IT_IS},
    {"TM", NULL, AS_IT_IS},
    {"T", "T", AS_IT_IS},
    {"Z", "Z", AS_IT_IS},
};

typedef struct {
    const char *pattern;
    treatment how;
    bool padded;
    int (*recase)(int letter); /* or NULL */
} piece;
typedef WEIR_LIST(piece) pieces;

static piece plain_byte(weir_arena *arena, char byte)
{
    return (piece){.pattern = byte == '%' ? "%%" : weir_arena_text(arena, &byte, 1)};
}

/* Takes a keyword, perhaps after FM, which leaves out its padding. */
static bool take_keyword(weir_arena *arena, const char **at, piece *out)
{
    bool padded = strncasecmp(*at, "FM", 2) != 0;
    const char *word = padded ? *at : *at + 2;
    const keyword *found = keywords, *end = keywords + WEIR_LENGTH(keywords);
    while (found < end && strncasecmp(word, found->word, strlen(found->word)) != 0)
        found++;
    if (found == end || !found->pattern)
        return false;
    *out = (piece){found->pattern, found->how, padded && found->how == LONG_NAME, NULL};
    if (!padded && found->pattern[0] == '%')
        out->pattern = weir_arena_format(arena, "%%-%s", found->pattern + 1);
    if (found->how == NAME || found->how == LONG_NAME)
        out->recase = islower((unsigned char)word[0])   ? tolower
                      : isupper((unsigned char)word[1]) ? toupper
                                                        : NULL;
    *at = word + strlen(found->word);
    return true;
}

static const char *pattern_argument(const weir_call_site *call)
{
    const char *pattern = weir_call_site_word(call, 1, "pattern");
    if (!pattern || strlen(pattern) <= LONGEST_PATTERN)
        return pattern;
    weir_fail_at(call->err, call->args[1]->span, "a time pattern may have %d bytes at most",
                 LONGEST_PATTERN);
    return NULL;
}

static bool read_template(const weir_call_site *call, pieces *out)
{
    const char *at = pattern_argument(call);
    for (bool quoted = false; at && *at;) {
        piece next;
        if (*at == '"') {
            quoted = !quoted;
            at++;
            continue;
        }
        if (quoted || !weir_is_letter(*at)) {
            next = plain_byte(call->arena, *at++);
        } else if (!take_keyword(call->arena, &at, &next)) {
            weir_fail_at(call->err, call->args[1]->span, "the template has no known keyword at %s",
                         weir_quote(weir_text_of(at)).text);
            return weir_error_hint(
                call->err, "write it like 'YYYY-MM-DD HH24:MI:SS', with other letters in double "
                           "quotes; STRFTIME and STRPTIME take patterns such as '%%Y'");
        }
        WEIR_PUSH(call->arena, *out, next);
    }
    return at != NULL;
}

/* ---- Writing ---- */

/* Changes what the piece has just written, from `start` on. */
static void treat(const piece *self, weir_buffer *out, size_t start)
{
    if (self->how == QUARTER_OF_MONTH || self->how == PLUS_ONE) {
        int number = 0;
        for (size_t i = start; i < out->size; i++)
            number = number * 10 + out->bytes[i] - '0';
        out->size = start;
        weir_buffer_print(out, "%d", self->how == PLUS_ONE ? number + 1 : (number + 2) / 3);
    }
    for (size_t i = start; self->recase && i < out->size; i++)
        out->bytes[i] = (char)self->recase((unsigned char)out->bytes[i]);
    while (self->padded && out->size < start + LONGEST_NAME)
        weir_buffer_append(out, " ", 1);
}

WEIR_KERNEL(write_time, weir_text)
{
    const pieces *all = ((const weir_time_call *)row.frame->call->data)->pattern;
    weir_buffer *buffer = &row.frame->space->buffer;
    const weir_zone *zone;
    weir_fault fault = weir_kernel_zone(row.frame, row.at, 2, &zone);
    for (size_t i = 0; !fault && i < all->count; i++) {
        size_t start = buffer->size;
        weir_time_pattern_write(all->items[i].pattern, weir_arg_type(row, 0), weir_arg_ints(row, 0),
                                zone, buffer);
        treat(&all->items[i], buffer, start);
    }
    return fault ? fault : weir_kernel_take_buffer(row.frame, out);
}

static bool prepare_with(weir_call_site *call, const void *pattern)
{
    weir_time_call *known = weir_time_call_prepare(call, 2);
    if (known)
        known->pattern = pattern;
    return known != NULL;
}

static bool prepare_to_char(weir_call_site *call)
{
    pieces *all = WEIR_NEW(call->arena, pieces, 1);
    return read_template(call, all) && prepare_with(call, all);
}

static bool prepare_one_pattern(weir_call_site *call, const char *pattern)
{
    pieces *all = WEIR_NEW(call->arena, pieces, 1);
    WEIR_PUSH(call->arena, *all, (piece){.pattern = pattern});
    return prepare_with(call, all);
}

static bool prepare_strftime(weir_call_site *call)
{
    const char *pattern = pattern_argument(call);
    if (!pattern || !weir_time_pattern_check(pattern, call->err))
        return weir_error_place(call->err, call->args[1]->span);
    return prepare_one_pattern(call, pattern);
}

/* SQLite puts the pattern first. */
static bool prepare_pattern_first(weir_call_site *call)
{
    const weir_expr *args[] = {call->args[1], call->args[0]};
    return weir_call_site_become(call, "strftime", args, WEIR_LENGTH(args));
}

/* The form's option is the letter of a directive. */
static bool prepare_name(weir_call_site *call)
{
    return prepare_one_pattern(call, weir_arena_format(call->arena, "%%%c", call->form->option));
}

/* ---- Reading ---- */

WEIR_KERNEL(read_time, int64_t)
{
    weir_spelling spelling = {.time_format =
                                  ((const weir_time_call *)row.frame->call->data)->pattern};
    weir_fault fault = weir_kernel_zone(row.frame, row.at, 2, &spelling.zone);
    weir_value value;
    weir_error ignored;
    if (fault || !weir_value_parse(row.frame->call->type, &spelling, weir_arg_texts(row, 0), &value,
                                   &ignored))
        return fault ? fault : WEIR_FAILED_CAST;
    *out = value.integer;
    return NULL;
}

static bool prepare_reading(weir_call_site *call, const char *pattern)
{
    if (!pattern || !weir_time_format_check(call->type, pattern, call->err))
        return weir_error_place(call->err, call->args[1]->span);
    return prepare_with(call, pattern);
}

static bool prepare_strptime(weir_call_site *call)
{
    return prepare_reading(call, pattern_argument(call));
}

static bool prepare_by_template(weir_call_site *call)
{
    pieces all = {0};
    if (!read_template(call, &all))
        return false;
    weir_buffer joined = {0};
    bool readable = true;
    for (size_t i = 0; i < all.count; i++) {
        readable &= all.items[i].how != QUARTER_OF_MONTH;
        weir_buffer_print(&joined, "%s%s", all.items[i].pattern, all.items[i].padded ? " " : "");
    }
    const char *pattern = weir_arena_text(call->arena, joined.bytes, joined.size);
    weir_buffer_free(&joined);
    if (!readable)
        return weir_fail_at(call->err, call->args[1]->span, "a quarter (Q) can only be written");
    return prepare_reading(call, pattern);
}

WEIR_KERNEL(from_exact_seconds, int64_t)
{
    weir_int128 time;
    int places = WEIR_NANOSECOND_PLACES - weir_arg_type(row, 0).scale;
    return weir_decimal_rescale(weir_arg_wides(row, 0), places, &time)
               ? weir_give_timestamp(time, out)
               : WEIR_OVERFLOW;
}

/* To the microsecond, since a DOUBLE that holds a time of today has only noise below that. */
WEIR_KERNEL(from_rough_seconds, int64_t)
{
    long double microseconds = weir_arg_doubles(row, 0) * 1e6L;
    if (!(fabsl(microseconds) < 0x1p62L))
        return WEIR_OVERFLOW;
    return weir_give_timestamp((weir_int128)llroundl(microseconds) * WEIR_MICROSECOND, out);
}

#define WRITING(prepare)                                                              \
    WEIR_FORM("Ts|s>s", write_time, prepare), WEIR_FORM("ds>s", write_time, prepare), \
        WEIR_FORM("ts>s", write_time, prepare)
#define NAMING(letter)                                              \
    WEIR_FORM("T>s", write_time, prepare_name, .option = (letter)), \
        WEIR_FORM("d>s", write_time, prepare_name, .option = (letter))

static const weir_function functions[] = {
    WEIR_FUNCTION("to_char", "TO_CHAR(time, template [, zone])",
                  "a TIMESTAMP, DATE or TIME as text, by a template such as 'YYYY-MM-DD HH24:MI'",
                  WRITING(prepare_to_char)),
    WEIR_FUNCTION(
        "strftime", "STRFTIME(time, pattern [, zone])",
        "like TO_CHAR, by a pattern such as '%Y-%m-%d %H:%M'; also `STRFTIME(pattern, time)`",
        WRITING(prepare_strftime), WEIR_FORM("sT>s", NULL, prepare_pattern_first)),
    WEIR_FUNCTION("dayname", "DAYNAME(x)", "such as 'Monday'", NAMING('A')),
    WEIR_FUNCTION("monthname", "MONTHNAME(x)", "such as 'January'", NAMING('B')),
    WEIR_FUNCTION(
        "to_timestamp,from_unixtime", "TO_TIMESTAMP(text, template [, zone])",
        "the TIMESTAMP that the text spells; `TO_TIMESTAMP(n)` is the time n seconds after "
        "1970, and a DOUBLE is rounded to the microsecond",
        WEIR_FORM("e>T", from_exact_seconds), WEIR_FORM("f>T", from_rough_seconds),
        WEIR_FORM("ss|s>T", read_time, prepare_by_template)),
    WEIR_FUNCTION("to_date", "TO_DATE(text, template)", "the DATE that the text spells",
                  WEIR_FORM("ss>d", read_time, prepare_by_template)),
    WEIR_FUNCTION("strptime", "STRPTIME(text, pattern [, zone])",
                  "like TO_TIMESTAMP, by a pattern as in a column's FORMAT",
                  WEIR_FORM("ss|s>T", read_time, prepare_strptime)),
};

const weir_family weir_time_format_family = {"Times as text", functions, WEIR_LENGTH(functions)};
