#include "node/formats/infer/survey.h"

#include "node/formats/csv/syntax.h"
#include "node/formats/decoder.h"
#include "node/formats/json/parser.h"

enum { MOST_LINES = 300, MOST_PATHS = 1000, LONGEST_PATH = 500 };

typedef struct {
    weir_text text;
    size_t width;
    weir_text *cells;
} line;

/* The first lines as one delimiter cuts them. */
typedef struct {
    weir_csv_dialect dialect;
    WEIR_LIST(line) lines;
    size_t width, agreeing; /* the most common, and how many lines have it */
} reading;

static reading read_with(weir_arena *arena, weir_csv_dialect dialect, weir_text rest, bool whole)
{
    reading out = {.dialect = dialect};
    while (rest.size && out.lines.count < MOST_LINES) {
        weir_csv_walk walk = {0};
        if (weir_csv_walk_on(&walk, dialect, rest, whole, 0) == WEIR_CSV_INCOMPLETE)
            break;
        weir_text text = {rest.bytes, walk.size};
        if (!weir_csv_is_blank(dialect, text))
            WEIR_PUSH(arena, out.lines,
                      (line){text, weir_csv_fields(dialect, text, 0, NULL, 0), NULL});
        size_t passed = WEIR_MIN(walk.size + 1, rest.size);
        rest = (weir_text){rest.bytes + passed, rest.size - passed};
    }
    /* Where as many lines have another width, the later ones are not titles. */
    for (size_t i = 0; i < out.lines.count; i++) {
        size_t width = out.lines.items[i].width, agreeing = 0;
        for (size_t j = 0; j < out.lines.count; j++)
            agreeing += out.lines.items[j].width == width;
        if (width && agreeing >= out.agreeing) {
            out.width = width;
            out.agreeing = agreeing;
        }
    }
    return out;
}

/* A comma may be a decimal mark or part of a sentence, so it wins only by agreeing more. */
static reading best_reading(weir_arena *arena, weir_text text, bool whole,
                            const weir_read_options *options)
{
    char given[] = {weir_option_byte(options->delimiter), '\0'};
    char quote = options->quote ? weir_option_byte(options->quote) : '"';
    reading best = {0};
    for (const char *delimiter = *given ? given : ",\t|;"; *delimiter; delimiter++) {
        weir_csv_dialect dialect = {*delimiter, quote ? quote : WEIR_CSV_NO_QUOTE,
                                    *delimiter != ' '};
        reading other = read_with(arena, dialect, text, whole);
        if (!best.width ||
            (other.width > 1 && (best.width == 1 || other.agreeing >= best.agreeing)))
            best = other;
    }
    return best;
}

/* Keeps only the lines of the usual width, with their cells. */
static void cut_cells(weir_arena *arena, reading *self)
{
    size_t kept = 0;
    for (size_t i = 0; i < self->lines.count; i++) {
        line it = self->lines.items[i];
        if (it.width != self->width)
            continue;
        it.cells = weir_csv_cells(self->dialect, it.text, it.width, arena);
        self->lines.items[kept++] = it;
    }
    self->lines.count = kept;
}

/* A number, a date or a time, by the look of it. */
static bool is_value(weir_text cell)
{
    size_t sign = cell.size > 1 && strchr("+-.", cell.bytes[0]);
    return cell.size && weir_is_digit(cell.bytes[sign]);
}

static size_t count_filled(const line *it)
{
    size_t count = 0;
    for (size_t c = 0; c < it->width; c++)
        count += it->cells[c].size > 0;
    return count;
}

/* As `Report,,,` and `Rows:,120` are. */
static bool is_title(const line *it)
{
    weir_text first = it->cells[0];
    return (it->width > 1 && first.size && first.bytes[first.size - 1] == ':') ||
           (it->width > 1 && count_filled(it) == 1 && first.size && !is_value(first));
}

/* The header is the last line before values begin, or the first if there are none. */
static const line *find_header(weir_arena *arena, const reading *self, bool required)
{
    const line *lines = self->lines.items, *end = lines + self->lines.count, *header = NULL;
    size_t *values = WEIR_NEW(arena, size_t, self->width);
    for (const line *it = lines; it < end; it++)
        for (size_t c = 0; c < self->width; c++)
            values[c] += is_value(it->cells[c]);
    const line *first = lines;
    while (first + 1 < end && is_title(first))
        first++;
    for (const line *it = first; it < end; it++) {
        size_t expected = 0, found = 0, words = 0;
        for (size_t c = 0; c < self->width; c++) {
            bool of_values = 3 * values[c] >= self->lines.count;
            expected += of_values;
            found += of_values && is_value(it->cells[c]);
            words += of_values && it->cells[c].size && !is_value(it->cells[c]);
        }
        if (!expected)
            return first;
        if (found > words || !words)
            break;
        if (!header || (!found && count_filled(it) >= count_filled(header)))
            header = it;
    }
    return header || !required ? header : first;
}

weir_csv_survey weir_survey_csv(weir_arena *arena, weir_text start, bool whole,
                                const weir_read_options *options)
{
    reading best = best_reading(arena, start, whole, options);
    weir_csv_survey out = {.delimiter = best.dialect.delimiter, .width = best.width};
    weir_header_rule rule = weir_header_rule_of(options->header);
    if (!best.width || best.width > WEIR_MOST_COLUMNS || rule == WEIR_HEADER_NONE)
        return out;
    cut_cells(arena, &best);
    const line *header = find_header(arena, &best, rule != WEIR_HEADER_DETECTED);
    out.has_header = header != NULL;
    out.names = header ? header->cells : NULL;
    return out;
}

/* Records mostly repeat the order of their keys, so the search starts after the last find. */
static void note_path(weir_json_survey *self, weir_arena *arena, const char *path)
{
    size_t count = self->paths.count;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(self->paths.items[(self->next + i) % count], path) == 0) {
            self->next = (self->next + i + 1) % count;
            return;
        }
    }
    if (count == MOST_PATHS || strlen(path) > LONGEST_PATH)
        self->overflowed = true;
    else
        WEIR_PUSH(arena, self->paths, weir_arena_format(arena, "%s", path));
}

/* Fails for a key that no path can spell. */
static bool add_step(weir_buffer *path, weir_json_value key)
{
    weir_buffer buffer = {0};
    weir_text text;
    weir_error ignored;
    bool sound = weir_json_unescape(key, &buffer, &text, &ignored);
    bool plain = text.size && !weir_is_digit(text.bytes[0]), doubles = false, singles = false;
    for (size_t i = 0; i < text.size; i++) {
        sound &= (uint8_t)text.bytes[i] >= ' ';
        plain &= !strchr(".[$\"'", text.bytes[i]);
        doubles |= text.bytes[i] == '"';
        singles |= text.bytes[i] == '\'';
    }
    const char *quote = plain ? "" : doubles ? "'" : "\"";
    weir_buffer_print(path, "%s%s%.*s%s", path->size ? "." : "", quote, (int)text.size, text.bytes,
                      quote);
    weir_buffer_free(&buffer);
    return sound && !(doubles && singles);
}

/* NOLINTNEXTLINE(misc-no-recursion): the record has been checked, and so its depth. */
static void walk(weir_json_survey *self, weir_arena *arena, weir_text object, weir_buffer *path)
{
    size_t size = path->size;
    weir_cursor cursor = weir_cursor_on(object);
    for (weir_json_value key, value; weir_json_next_member(&cursor, true, &key, &value);
         path->size = size) {
        if (!add_step(path, key))
            self->overflowed = true;
        else if (value.kind == WEIR_JSON_OBJECT && !self->debezium)
            walk(self, arena, value.text, path);
        else
            note_path(self, arena, weir_buffer_string(path));
    }
}

void weir_survey_json(weir_json_survey *self, weir_arena *arena, weir_text record)
{
    weir_json_value whole = weir_json_check(record);
    weir_json_value payload = weir_json_member(whole, "payload");
    weir_json_value change = payload.kind == WEIR_JSON_OBJECT ? payload : whole;
    if (!self->records++)
        self->debezium |= weir_json_member(change, "op").kind &&
                          weir_json_member(change, "after").kind &&
                          weir_json_member(change, "source").kind;
    weir_json_value row = self->debezium ? weir_json_member(change, "after") : whole;
    weir_buffer path = {0};
    if (row.kind == WEIR_JSON_OBJECT)
        walk(self, arena, row.text, &path);
    else if (!self->debezium)
        note_path(self, arena, "$");
    weir_buffer_free(&path);
}
