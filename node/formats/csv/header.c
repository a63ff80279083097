#include "node/formats/csv/header.h"

#include "core/text.h"
#include "node/formats/bytes/encoding.h"

enum { LONGEST_TRIED = 1 << 20 };

struct weir_csv_header {
    const weir_names *wanted;
    weir_csv_dialect dialect;
    weir_text *keys; /* of its names, in order */
    size_t width;
    bool initials[256]; /* the first bytes of those */
};

static weir_text key_of(weir_text name, weir_arena *arena)
{
    return weir_names_key(name, weir_arena_take(arena, name.size));
}

weir_csv_header *weir_csv_header_new(weir_arena *arena, const weir_names *wanted,
                                     weir_csv_dialect dialect, const weir_text *cells, size_t width)
{
    weir_csv_header *self = WEIR_NEW(arena, weir_csv_header, 1);
    *self = (weir_csv_header){wanted, dialect, WEIR_NEW(arena, weir_text, width), width, {0}};
    for (size_t i = 0; i < width; i++) {
        self->keys[i] = key_of(cells[i], arena);
        if (self->keys[i].size)
            self->initials[(uint8_t)self->keys[i].bytes[0]] = true;
    }
    return self;
}

static bool has_key(const weir_csv_header *self, weir_text key)
{
    for (size_t i = 0; i < self->width; i++)
        if (self->keys[i].size == key.size && weir_text_compare(self->keys[i], key) == 0)
            return true;
    return false;
}

/* Most records are told by their first byte, and nearly all the rest by their first field. */
static bool starts_with_name(const weir_csv_header *self, weir_text record, weir_arena *scratch)
{
    bool quoted = record.size > 1 && record.bytes[0] == self->dialect.quote;
    char first = record.bytes[quoted];
    if ((weir_is_letter(first) || weir_is_digit(first)) && !self->initials[(uint8_t)first | 0x20])
        return false;
    const char *start = record.bytes + quoted;
    const char *end =
        memchr(start, quoted ? self->dialect.quote : self->dialect.delimiter, record.size - quoted);
    weir_text field = {start, end ? (size_t)(end - start) : record.size - quoted};
    return has_key(self, key_of(field, scratch));
}

weir_repetition weir_csv_header_compare(const weir_csv_header *self, weir_text record,
                                        weir_arena *scratch)
{
    record = weir_without_mark(record);
    if (!record.size || record.size > LONGEST_TRIED || !starts_with_name(self, record, scratch))
        return WEIR_NO_HEADER;
    size_t width = weir_csv_fields(self->dialect, record, 0, NULL, 0);
    if (!width || width > WEIR_MOST_COLUMNS)
        return WEIR_NO_HEADER;
    weir_text *cells = weir_csv_cells(self->dialect, record, width, scratch);
    size_t known = 0, in_place = 0;
    for (size_t i = 0; i < width; i++) {
        weir_text key = key_of(cells[i], scratch);
        bool same = i < self->width && weir_text_compare(key, self->keys[i]) == 0;
        in_place += same;
        known += same || has_key(self, key);
    }
    /* A record may well hold one word that is also a name. */
    if (2 * known <= width ||
        weir_names_match(self->wanted, cells, width, scratch).found < self->wanted->required)
        return WEIR_NO_HEADER;
    return width == self->width && in_place == width ? WEIR_SAME_HEADER : WEIR_OTHER_HEADER;
}
