#include "core/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "core/time.h"

static bool parse_integer(const char *text, int64_t *out, weir_error *err)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return (end != text && !*end && !errno) || weir_fail(err, "\"%s\" is not a whole number", text);
}

static bool fail_range(const weir_option *row, const char *text, const char *side, int64_t limit,
                       weir_error *err)
{
    if (row->type == WEIR_OPTION_INTEGER)
        return weir_fail(err, "%s is out of range: the %s is %" PRId64, text, side, limit);
    weir_duration_spelling duration = weir_duration_name(limit);
    weir_size_spelling size = weir_size_name(limit);
    return weir_fail(err, "%s is out of range: the %s is %s", text, side,
                     row->type == WEIR_OPTION_SIZE ? size.text : duration.text);
}

static bool parse_number(const weir_option *row, const char *text, int64_t *out, weir_error *err)
{
    int64_t value = 0;
    bool read = row->type == WEIR_OPTION_INTEGER ? parse_integer(text, &value, err)
                : row->type == WEIR_OPTION_SIZE
                    ? weir_size_parse(text, &value, err)
                    : weir_duration_parse(weir_text_of(text), &value, err);
    if (!read)
        return false;
    if (value < row->least)
        return fail_range(row, text, "least", row->least, err);
    if (row->most && value > row->most)
        return fail_range(row, text, "most", row->most, err);
    *out = value;
    return true;
}

static int place_of(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(words[i], word) == 0)
            return i;
    return -1;
}

static bool parse_flag(const char *text, bool *out, weir_error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    int place = place_of(words, text);
    if (place < 0)
        return weir_fail(err, "\"%s\" is neither true nor false", text);
    *out = place % 2;
    return true;
}

static void list_choices(const weir_option *row, char *out, size_t size)
{
    size_t used = 0;
    for (size_t i = 0; row->choices[i] && used < size; i++) {
        const char *joint = i == 0 ? "" : row->choices[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(out + used, size - used, "%s%s", joint, row->choices[i]);
    }
}

static bool parse_choice(const weir_option *row, const char *text, int *out, weir_error *err)
{
    int place = place_of(row->choices, text);
    if (place >= 0) {
        *out = place;
        return true;
    }
    char choices[256] = "";
    list_choices(row, choices, sizeof choices);
    weir_fail(err, "\"%s\" is not one of %s", text, choices);
    weir_guess guess = {.typed = text};
    for (size_t i = 0; row->choices[i]; i++)
        weir_guess_offer(&guess, row->choices[i]);
    weir_error_suggest(err, &guess);
    return false;
}

static bool store(const weir_option *row, void *target, weir_arena *arena, const char *text,
                  weir_error *err)
{
    void *field = (char *)target + row->offset;
    switch (row->type) {
    case WEIR_OPTION_FLAG:
        return parse_flag(text, field, err);
    case WEIR_OPTION_INTEGER:
    case WEIR_OPTION_DURATION:
    case WEIR_OPTION_SIZE:
        return parse_number(row, text, field, err);
    case WEIR_OPTION_CHOICE:
        return parse_choice(row, text, field, err);
    case WEIR_OPTION_TEXT:
        *(const char **)field = text;
        return true;
    case WEIR_OPTION_LIST:
        WEIR_ASSERT(arena);
        WEIR_PUSH(arena, *(weir_strings *)field, text);
        return true;
    }
    WEIR_UNREACHABLE();
}

void weir_options_init(const weir_options *table, void *target)
{
    for (size_t i = 0; i < table->count; i++) {
        const weir_option *row = &table->rows[i];
        weir_error err;
        bool valid = !row->initial || store(row, target, NULL, row->initial, &err);
        WEIR_ASSERT(valid);
    }
}

const weir_option *weir_options_find(const weir_options *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcasecmp(table->rows[i].name, name) == 0)
            return &table->rows[i];
    return NULL;
}

void weir_options_offer(const weir_options *table, weir_guess *guess)
{
    for (size_t i = 0; i < table->count; i++)
        weir_guess_offer(guess, table->rows[i].name);
}

static bool fail_unknown(const weir_options *table, const char *dashes, const char *name,
                         weir_error *err)
{
    weir_guess guess = {.typed = name};
    weir_options_offer(table, &guess);
    if (*dashes)
        weir_guess_offer(&guess, "help");
    /* Many programs take the start of a name for the whole. */
    for (size_t i = 0; !guess.best && strlen(name) > 1 && i < table->count; i++)
        if (strncasecmp(table->rows[i].name, name, strlen(name)) == 0)
            guess.best = table->rows[i].name;
    weir_fail(err, "there is no option \"%s%s\"", dashes, name);
    if (guess.best)
        weir_error_hint(err, "try \"%s%s\"", *dashes ? "--" : "", guess.best);
    return false;
}

bool weir_options_set(const weir_options *table, void *target, const char *name, const char *value,
                      weir_error *err)
{
    const weir_option *row = weir_options_find(table, name);
    if (!row)
        return fail_unknown(table, "", name, err);
    return store(row, target, NULL, value, err) ||
           weir_error_prefix(err, "option \"%s\"", row->name);
}

/* Finds the option that an argument names, and the value if that is in the same argument. */
static const weir_option *recognise(const weir_options *table, weir_arena *arena,
                                    const char *argument, const char **value, weir_error *err)
{
    if (argument[1] != '-') {
        *value = argument[2] ? argument + 2 : NULL;
        for (size_t i = 0; i < table->count; i++)
            if (table->rows[i].letter == argument[1])
                return &table->rows[i];
        fail_unknown(table, "-", argument + 1, err);
        return NULL;
    }
    const char *end = strchrnul(argument, '=');
    const char *name = weir_arena_text(arena, argument + 2, (size_t)(end - argument) - 2);
    *value = *end ? end + 1 : NULL;
    const weir_option *row = weir_options_find(table, name);
    if (!row)
        fail_unknown(table, "--", name, err);
    return row;
}

bool weir_options_read_arguments(const weir_options *table, void *target, weir_arena *arena,
                                 char *const *arguments, size_t count, weir_strings *operands,
                                 weir_error *err)
{
    bool ended = false;
    for (size_t i = 0; i < count; i++) {
        const char *argument = arguments[i], *value;
        if (ended || argument[0] != '-' || !argument[1] || argument[1] == '?') {
            WEIR_PUSH(arena, *operands, argument);
            continue;
        }
        ended = strcmp(argument, "--") == 0;
        if (ended)
            continue;
        const weir_option *row = recognise(table, arena, argument, &value, err);
        if (!row)
            return false;
        if (!value && row->type != WEIR_OPTION_FLAG && i + 1 == count)
            return weir_fail(err, "%s needs a value", argument);
        if (!value)
            value = row->type == WEIR_OPTION_FLAG ? "true" : arguments[++i];
        if (!store(row, target, arena, value, err))
            return weir_error_prefix(err, "--%s", row->name);
    }
    return true;
}

const char *weir_option_value_name(const weir_option *row)
{
    static const char *const names[] = {
        [WEIR_OPTION_INTEGER] = "N", [WEIR_OPTION_DURATION] = "DURATION",
        [WEIR_OPTION_SIZE] = "SIZE", [WEIR_OPTION_CHOICE] = "WORD",
        [WEIR_OPTION_TEXT] = "TEXT", [WEIR_OPTION_LIST] = "TEXT",
        [WEIR_OPTION_FLAG] = NULL,
    };
    return row->value_name ? row->value_name : names[row->type];
}

char *weir_option_describe(const weir_option *row)
{
    char choices[256] = "";
    if (row->choices)
        list_choices(row, choices, sizeof choices);
    return weir_format("%s%s%s", row->help, *choices ? ": " : "", choices);
}
