#include "node/formats/csv/layout.h"

#include <inttypes.h>

#include "core/text.h"
#include "node/formats/bytes/encoding.h"
#include "node/formats/cells/columns.h"

enum { MOST_TITLES = 100 };

/* A line, cut by one delimiter. */
typedef struct {
    weir_csv_dialect dialect;
    weir_text *cells;
    size_t width;
    weir_match match;
} reading;

/* How much a line that is not the wanted header looks like some header. */
typedef enum { NOT_SEEN, A_TITLE, OTHER_NAMES, SOME_NAMES } suspicion;

struct weir_csv_detector {
    weir_arena *arena;
    const weir_decoder_setup *setup;
    const weir_names *names;
    weir_csv_layout *layout;
    char delimiters[sizeof WEIR_CSV_DELIMITERS + 1]; /* to try, the usual one first */
    weir_header_rule header;
    size_t shown;

    /* The likeliest header so far, and what is wrong with it. */
    suspicion suspicion;
    size_t suspect_score;
    weir_error complaint;
    /* From the first line that may be a record with bad values. */
    weir_csv_layout fallback;
};

static weir_csv_layout by_position(const weir_csv_detector *self, weir_csv_dialect dialect,
                                   size_t width)
{
    int32_t *places = WEIR_TAKE(self->arena, int32_t, self->names->fields.count);
    for (size_t f = 0; f < self->names->fields.count; f++)
        places[f] = f < self->names->required ? (int32_t)f : WEIR_NO_PLACE;
    return (weir_csv_layout){.dialect = dialect, .width = width, .places = places};
}

weir_csv_detector *weir_csv_detector_new(weir_arena *arena, const weir_decoder_setup *setup,
                                         weir_csv_layout *layout)
{
    const weir_read_options *options = &setup->options;
    weir_csv_detector *self = WEIR_NEW(arena, weir_csv_detector, 1);
    self->arena = arena;
    self->setup = setup;
    self->names = weir_columns_names(setup->columns);
    self->layout = layout;
    self->header = weir_header_rule_of(options->header);

    char delimiter = weir_option_byte(options->delimiter);
    if (!delimiter && options->format && setup->usual_delimiter != ',')
        delimiter = setup->usual_delimiter;
    char usual = setup->usual_delimiter;
    if (usual == ',' && weir_option_byte(options->decimal) == ',')
        usual = ';';
    self->delimiters[0] = delimiter ? delimiter : usual;
    for (const char *other = WEIR_CSV_DELIMITERS; !delimiter && *other; other++)
        if (*other != usual)
            self->delimiters[strlen(self->delimiters)] = *other;

    char quote = options->quote ? weir_option_byte(options->quote) : '"';
    *layout = (weir_csv_layout){.dialect = {.delimiter = delimiter,
                                            .quote = quote ? quote : WEIR_CSV_NO_QUOTE,
                                            .padded = delimiter != ' '}};
    return self;
}

/* Whether a space follows every delimiter, as in `a, b, c`. */
static bool is_padded(weir_text line, const uint32_t *ends, size_t width)
{
    for (size_t i = 0; i + 1 < width; i++)
        if (ends[i] + 1 < line.size ? line.bytes[ends[i] + 1] != ' ' : i == 0)
            return false;
    return width > 1;
}

/* Its width is 0 if the quotes are wrong. With more fields than are allowed it has no cells. */
static reading read_with(const weir_csv_detector *self, char delimiter, weir_text line,
                         weir_arena *scratch)
{
    reading out = {.dialect = self->layout->dialect};
    out.dialect.delimiter = delimiter;
    uint32_t *ends = WEIR_TAKE(scratch, uint32_t, WEIR_MIN(line.size + 1, WEIR_MOST_COLUMNS));
    out.width = weir_csv_fields(out.dialect, line, 0, ends, WEIR_MOST_COLUMNS);
    if (!out.width || out.width > WEIR_MOST_COLUMNS)
        return out;
    out.cells = weir_csv_cells(out.dialect, line, out.width, scratch);
    out.dialect.padded &= is_padded(line, ends, out.width);
    if (self->header != WEIR_HEADER_NONE)
        out.match = weir_names_match(self->names, out.cells, out.width, scratch);
    return out;
}

/* Whether it has a field for each that is wanted, and after them only empty ones. */
static bool fits_by_position(const weir_csv_detector *self, const reading *line)
{
    if (!line->cells || line->width < self->names->required)
        return false;
    for (size_t i = self->names->required; i < line->width; i++)
        if (line->cells[i].size)
            return false;
    return true;
}

/* The best reading has the most wanted names, else the wanted number of fields with the most good
 * values, else the most fields. A delimiter that the line lacks is no evidence of anything. */
static uint64_t merit(const weir_csv_detector *self, const reading *line, weir_arena *scratch)
{
    if (line->width <= 1)
        return line->width;
    uint64_t fit = 0;
    if (fits_by_position(self, line))
        fit = 1 +
              weir_columns_fit(self->setup->columns, line->cells, line->dialect.delimiter, scratch)
                  .good;
    return (uint64_t)line->match.found << 48 | fit << 32 | line->width;
}

static reading best_reading(const weir_csv_detector *self, weir_text line, weir_arena *scratch)
{
    reading best = read_with(self, self->delimiters[0], line, scratch);
    uint64_t best_merit = merit(self, &best, scratch);
    for (const char *delimiter = self->delimiters + 1; *delimiter; delimiter++) {
        reading other = read_with(self, *delimiter, line, scratch);
        uint64_t other_merit = merit(self, &other, scratch);
        if (other_merit > best_merit) {
            best = other;
            best_merit = other_merit;
        }
    }
    return best;
}

static bool place(const weir_csv_detector *self, uint64_t number, weir_error *err)
{
    return weir_error_prefix(err, "%s:%" PRIu64, self->setup->name, number);
}

static bool take_header(weir_csv_detector *self, const reading *line, weir_arena *scratch,
                        weir_error *err)
{
    if (!weir_names_check(self->names, &line->match, scratch, err))
        return false;
    size_t size = self->names->fields.count * sizeof(int32_t);
    *self->layout = (weir_csv_layout){
        .dialect = line->dialect,
        .width = line->width,
        .places = memcpy(weir_arena_take(self->arena, size), line->match.places, size),
        .header =
            weir_csv_header_new(self->arena, self->names, line->dialect, line->cells, line->width)};
    return true;
}

static bool has_number(const reading *line)
{
    for (size_t i = 0; i < line->width; i++) {
        weir_text cell = weir_text_trim(line->cells[i]);
        size_t sign = cell.size > 1 && cell.bytes[0] == '-';
        if (cell.size && weir_is_digit(cell.bytes[sign]))
            return true;
    }
    return false;
}

/* Such as `Rows:,120` or `# version,2`, which may well stand above a header. */
static bool starts_with_label(const reading *line)
{
    weir_text first = weir_text_trim(line->cells[0]);
    return first.size && (first.bytes[0] == '#' || first.bytes[first.size - 1] == ':');
}

static bool is_full(const reading *line, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (i >= line->width || !line->cells[i].size)
            return false;
    return true;
}

/* Remembers why a line is not the header, if it is the likeliest one so far. */
static void suspect(weir_csv_detector *self, suspicion level, const reading *line, weir_text text,
                    uint64_t number, weir_arena *scratch)
{
    size_t score = level == SOME_NAMES ? line->match.found : line->width;
    if (level < self->suspicion || (level == self->suspicion && score <= self->suspect_score))
        return;
    self->suspicion = level;
    self->suspect_score = score;
    weir_error *err = &self->complaint;
    if (!weir_encoding_check_text(text, NULL, err)) {
        weir_error_prefix(err, "the header does not name every column");
    } else if (level == A_TITLE && has_number(line)) {
        weir_fail(err,
                  "no line names the columns, and this one has %zu fields, not the %zu that are "
                  "declared: %s",
                  line->width, self->names->required, weir_quote(text).text);
        weir_error_hint(err, "add a header, or declare every field in order, or set the delimiter");
    } else {
        weir_names_check(self->names, &line->match, scratch, err);
    }
    place(self, number, err);
}

static bool complain(const weir_csv_detector *self, weir_error *err)
{
    *err = self->complaint;
    return false;
}

/* A line that lacks some of the wanted names: a record, a title, or the header of another file. */
static bool weigh(weir_csv_detector *self, const reading *line, weir_text text, uint64_t number,
                  weir_arena *scratch, weir_error *err)
{
    size_t required = self->names->required;
    bool fits = self->header == WEIR_HEADER_DETECTED && fits_by_position(self, line);
    weir_fit fit = {0};
    if (fits)
        fit = weir_columns_fit(self->setup->columns, line->cells, line->dialect.delimiter, scratch);
    if (!fit.bad && 2 * fit.good > fit.typed && !starts_with_label(line)) {
        if (self->suspicion >= OTHER_NAMES)
            return complain(self, err);
        *self->layout = by_position(self, line->dialect, line->width);
        return true;
    }
    bool values = fit.good || has_number(line);
    if (fits && values && !self->fallback.width && self->suspicion < OTHER_NAMES)
        self->fallback = by_position(self, line->dialect, line->width);
    suspicion level = line->match.found && !fit.good       ? SOME_NAMES
                      : !values && is_full(line, required) ? OTHER_NAMES
                                                           : A_TITLE;
    suspect(self, level, line, text, number, scratch);
    return level == SOME_NAMES && 2 * line->match.found > required ? complain(self, err) : true;
}

bool weir_csv_detector_show(weir_csv_detector *self, weir_text line, uint64_t number,
                            weir_arena *scratch, weir_error *err)
{
    reading best = best_reading(self, line, scratch);
    size_t required = self->names->required;
    if (best.width > WEIR_MOST_COLUMNS) {
        weir_fail(err, "the line has %zu columns, and the limit is 4,096", best.width);
        return place(self, number, err);
    }
    if (self->header == WEIR_HEADER_NONE) {
        bool fits = fits_by_position(self, &best);
        if (required == 1 && !fits)
            best = read_with(self, self->delimiters[0], line, scratch);
        best.dialect.padded &= fits;
        *self->layout = by_position(self, best.dialect, fits ? best.width : required);
        return true;
    }
    if (best.width && best.match.found == required)
        return take_header(self, &best, scratch, err) || place(self, number, err);
    if (best.width && !weigh(self, &best, line, number, scratch, err))
        return false;
    return self->layout->width || ++self->shown < MOST_TITLES ||
           weir_csv_detector_finish(self, err);
}

bool weir_csv_detector_finish(weir_csv_detector *self, weir_error *err)
{
    if (self->fallback.width && self->suspicion < SOME_NAMES) {
        *self->layout = self->fallback;
    } else if (self->suspicion != NOT_SEEN) {
        return complain(self, err);
    } else if (self->shown) {
        return weir_fail(err, "%s: no line names the columns, and each has a misplaced quote",
                         self->setup->name);
    } else {
        weir_csv_dialect dialect = {self->delimiters[0], self->layout->dialect.quote, false};
        *self->layout = by_position(self, dialect, self->names->required);
    }
    return true;
}
