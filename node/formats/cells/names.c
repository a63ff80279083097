#include "node/formats/cells/names.h"

#include <stdlib.h>

#include "core/text.h"

typedef enum { UNLIKE, LOOSE, OTHER_CASE, EXACT } likeness;
enum { LONGEST_TRIED = 16 << 10, MOST_LISTED = 12 };

/* For the alphabets whose cases are a fixed distance apart: Latin-1, Greek and Cyrillic. */
static uint32_t lower_case(uint32_t code)
{
    if ((code >= 'A' && code <= 'Z') || (code >= 0xc0 && code <= 0xde && code != 0xd7) ||
        (code >= 0x391 && code <= 0x3ab) || (code >= 0x410 && code <= 0x42f))
        return code + 0x20;
    return code >= 0x400 && code <= 0x40f ? code + 0x50 : code;
}

static bool is_space_or_punctuation(uint32_t code)
{
    if (code < 0x80)
        return !weir_is_letter((char)code) && !weir_is_digit((char)code);
    return code == 0xa0 || code == 0xb0 || code == 0xfeff || (code >= 0x2000 && code <= 0x206f);
}

weir_text weir_names_key(weir_text name, char *out)
{
    char *end = out;
    for (size_t at = 0, size; at < name.size; at += size) {
        uint32_t code;
        size = weir_utf8_decode((weir_text){name.bytes + at, name.size - at}, &code);
        if (!size) {
            *end++ = name.bytes[at];
            size = 1;
        } else if (is_space_or_punctuation(code)) {
            continue;
        } else if (size == 1) {
            *end++ = (char)lower_case(code);
        } else if (size == 2) {
            *end++ = (char)(0xc0 | lower_case(code) >> 6);
            *end++ = (char)(0x80 | (lower_case(code) & 0x3f));
        } else {
            end = mempcpy(end, name.bytes + at, size);
        }
    }
    return (weir_text){out, (size_t)(end - out)};
}

static weir_text key_of(weir_text name, weir_arena *arena)
{
    return weir_names_key(name, weir_arena_take(arena, name.size));
}

size_t weir_names_add(weir_names *self, weir_arena *arena, const char *name, const char *column)
{
    for (size_t i = 0; i < self->fields.count; i++)
        if (strcmp(self->fields.items[i].name, name) == 0)
            return i;
    weir_wanted_field field = {name, column, key_of(weir_text_of(name), arena)};
    WEIR_PUSH(arena, self->fields, field);
    self->required += column != NULL;
    return self->fields.count - 1;
}

typedef struct {
    weir_text key;
    int32_t place;
} keyed_place;

static int compare_keyed(const void *left, const void *right)
{
    const keyed_place *a = left, *b = right;
    int order = weir_text_compare(a->key, b->key);
    return order ? order : WEIR_COMPARE(a->place, b->place);
}

static size_t first_with_key(const keyed_place *sorted, size_t count, weir_text key)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (weir_text_compare(sorted[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of a name with the field's key. An optional field is never loose, or _op would take `op`. */
static likeness likeness_of(const weir_wanted_field *field, weir_text name)
{
    if (weir_text_compare(name, weir_text_of(field->name)) == 0)
        return EXACT;
    if (weir_text_is(weir_text_trim(name), field->name))
        return OTHER_CASE;
    return field->key.size && field->column ? LOOSE : UNLIKE;
}

static likeness find(const weir_wanted_field *field, size_t number, const keyed_place *sorted,
                     weir_match *match)
{
    likeness best = UNLIKE;
    match->places[number] = match->rivals[number] = WEIR_NO_PLACE;
    for (size_t i = first_with_key(sorted, match->width, field->key);
         i < match->width && weir_text_compare(sorted[i].key, field->key) == 0; i++) {
        likeness like = likeness_of(field, match->header[sorted[i].place]);
        if (like > best) {
            best = like;
            match->places[number] = sorted[i].place;
            match->rivals[number] = WEIR_NO_PLACE;
        } else if (like == best && best != UNLIKE) {
            match->rivals[number] = sorted[i].place;
        }
    }
    return best;
}

weir_match weir_names_match(const weir_names *self, const weir_text *header, size_t width,
                            weir_arena *arena)
{
    size_t count = self->fields.count;
    weir_match match = {.header = header,
                        .width = width,
                        .places = WEIR_TAKE(arena, int32_t, count),
                        .rivals = WEIR_TAKE(arena, int32_t, count)};
    keyed_place *sorted = WEIR_TAKE(arena, keyed_place, width);
    for (size_t i = 0; i < width; i++)
        sorted[i] = (keyed_place){key_of(header[i], arena), (int32_t)i};
    qsort(sorted, width, sizeof *sorted, compare_keyed);

    likeness *likes = WEIR_TAKE(arena, likeness, count);
    bool *named = WEIR_NEW(arena, bool, width);
    for (size_t f = 0; f < count; f++) {
        likes[f] = find(&self->fields.items[f], f, sorted, &match);
        if (likes[f] > LOOSE)
            named[match.places[f]] = true;
    }
    /* `price %` is missing, not another spelling of a `price` that is wanted too. */
    for (size_t f = 0; f < count; f++) {
        if (likes[f] == LOOSE && named[match.places[f]] && match.rivals[f] == WEIR_NO_PLACE)
            match.places[f] = WEIR_NO_PLACE;
        match.found += f < self->required && match.places[f] != WEIR_NO_PLACE;
    }
    return match;
}

/* Whether the header is one field with the name inside, as when it was cut at the wrong delimiter.
 */
static bool is_uncut(const weir_wanted_field *field, const weir_match *match, weir_arena *arena)
{
    weir_text all = match->width == 1 ? key_of(match->header[0], arena) : (weir_text){0};
    return field->key.size && all.size > field->key.size &&
           memmem(all.bytes, all.size, field->key.bytes, field->key.size);
}

static bool fail_missing(const weir_wanted_field *field, const weir_match *match, weir_arena *arena,
                         weir_error *err)
{
    const char *list = "";
    weir_guess guess = {.typed = field->name};
    for (size_t i = 0; i < match->width; i++) {
        weir_text name = match->header[i];
        if (i < MOST_LISTED)
            list = weir_arena_format(arena, "%s%s%s", list, i ? ", " : "", weir_quote(name).text);
        weir_guess_offer(&guess, weir_arena_text(arena, name.bytes, name.size));
    }
    weir_fail(err, "the header has no column %s; it has %s%s",
              weir_quote(weir_text_of(field->name)).text, list,
              match->width > MOST_LISTED ? " and more" : "");
    if (guess.best)
        return weir_error_hint(err, "if %s is meant, name it after the column's type, with FROM",
                               weir_quote(weir_text_of(guess.best)).text);
    if (is_uncut(field, match, arena))
        return weir_error_hint(err, "if that is several names, set delimiter to what parts them; "
                                    "if it is one, give it with FROM '...' after the type");
    return weir_error_hint(err,
                           "name the field that fills \"%s\" with FROM '...' after its type, "
                           "or set header = false to take fields in order",
                           field->column);
}

bool weir_names_are_in(const weir_names *self, weir_text line, char delimiter, weir_arena *arena)
{
    if (line.size > LONGEST_TRIED)
        return false;
    WEIR_LIST(weir_text) header = {0};
    for (const char *at = line.bytes, *end = at + line.size; at < end;) {
        const char *stop = memchr(at, delimiter, (size_t)(end - at));
        WEIR_PUSH(arena, header, (weir_text){at, (size_t)((stop ? stop : end) - at)});
        at = stop ? stop + 1 : end;
    }
    return header.count &&
           weir_names_match(self, header.items, header.count, arena).found == self->required;
}

bool weir_names_check(const weir_names *self, const weir_match *match, weir_arena *arena,
                      weir_error *err)
{
    for (size_t f = 0; f < self->fields.count; f++) {
        const weir_wanted_field *field = &self->fields.items[f];
        int32_t place = match->places[f], rival = match->rivals[f];
        if (place == WEIR_NO_PLACE && field->column)
            return fail_missing(field, match, arena, err);
        if (rival == WEIR_NO_PLACE)
            continue;
        weir_fail(err, "column %s is ambiguous: the header has %s as field %d and %s as field %d",
                  weir_quote(weir_text_of(field->name)).text, weir_quote(match->header[place]).text,
                  place + 1, weir_quote(match->header[rival]).text, rival + 1);
        return weir_error_hint(err, "spell one exactly with FROM '...', or rename one in the file");
    }
    return true;
}
