#include "node/formats/infer/typist.h"

#include <inttypes.h>

#include "core/cursor.h"
#include "node/formats/cells/convert.h"

/* In order of preference. */
enum {
    TRUTH,
    WHOLE,
    WIDE,
    REAL,
    DAY,
    CLOCK,
    MOMENT,
    DAY_FIRST,
    MONTH_FIRST,
    YEAR_FIRST,
    CANDIDATE_COUNT
};
enum { DATED = 1 << DAY | 1 << MOMENT | 1 << DAY_FIRST | 1 << MONTH_FIRST | 1 << YEAR_FIRST };
static const char *const orders[CANDIDATE_COUNT] = {
    [DAY_FIRST] = "dmy", [MONTH_FIRST] = "mdy", [YEAR_FIRST] = "ymd"};
/* How many values may show that a column which starts with text was meant to be something else. */
enum { SECOND_CHANCES = 16 };

struct weir_typist {
    weir_arena *arena;
    weir_conventions conventions;
    weir_converter candidates[CANDIDATE_COUNT];
    uint32_t alive; /* a bit for each */
    uint64_t values, nulls;
    int64_t least, most;   /* of the whole numbers */
    const char *two_faced; /* a number such as 1.200 that came while the mark was not known */
    char mark;             /* which an option, the delimiter or a value has settled */
    const char *first;     /* value, in quotes */
    const char *clock;     /* the pattern of the first value, if that is a time of day */
    const char *obstacle;  /* the cell at which the last candidate failed */
    bool nearly_typed;     /* and whether that is worth saying */
    bool lost_time;        /* it was a column of dates until then */
};

weir_typist *weir_typist_new(weir_arena *arena, char mark, char delimiter,
                             weir_conventions conventions)
{
    static const weir_type types[] = {{.kind = WEIR_TYPE_BOOLEAN},
                                      {.kind = WEIR_TYPE_BIGINT},
                                      {.kind = WEIR_TYPE_DECIMAL, .precision = WEIR_DECIMAL_DIGITS},
                                      {.kind = WEIR_TYPE_DOUBLE},
                                      {.kind = WEIR_TYPE_DATE},
                                      {.kind = WEIR_TYPE_TIME},
                                      {.kind = WEIR_TYPE_TIMESTAMP}};
    weir_typist *self = WEIR_NEW(arena, weir_typist, 1);
    *self = (weir_typist){.arena = arena,
                          .conventions = conventions,
                          .least = INT64_MAX,
                          .most = INT64_MIN,
                          .mark = (char)(mark || delimiter != ',' ? mark : '.')};
    for (size_t i = 0; i < WEIR_LENGTH(types); i++) {
        self->candidates[i] =
            weir_converter_for((weir_field){"", types[i]}, (weir_spelling){0}, mark);
        self->candidates[i].style.delimiter = delimiter;
        self->alive |= 1U << i;
    }
    return self;
}

static bool is_alive(const weir_typist *self, int candidate)
{
    return self->alive >> candidate & 1;
}

static bool is_before_clock(char byte)
{
    return byte == ' ' || byte == ',' || byte == 'T' || byte == '-';
}

/* For a time of day, with what parts it from a date before it and any zone after it. Whether the
 * pattern is right is left to the converter. */
static const char *clock_pattern(weir_arena *arena, weir_cursor rest)
{
    if (weir_cursor_done(&rest))
        return "";
    weir_text gap = weir_cursor_run(&rest, is_before_clock);
    size_t parts = 0;
    do
        parts += weir_cursor_run(&rest, weir_is_digit).size > 0;
    while (weir_cursor_take(&rest, ':'));
    bool fraction = weir_cursor_take(&rest, '.') && weir_cursor_run(&rest, weir_is_digit).size;
    bool spaced = weir_cursor_spaces(&rest);
    bool halves = weir_cursor_word(&rest, "am") || weir_cursor_word(&rest, "pm");
    spaced = halves ? weir_cursor_spaces(&rest) : spaced;
    return weir_arena_format(arena, "%.*s%s:%%M%s%s%s%s", (int)gap.size, gap.bytes,
                             halves ? "%I" : "%H", parts > 2 ? ":%S" : "", fraction ? ".%f" : "",
                             halves ? " %p" : "",
                             weir_cursor_done(&rest) ? ""
                             : spaced                ? " %z"
                                                     : "%z");
}

/* For a first value such as 01/02/2024 or 01-Feb-24, every reading of it. */
static void add_orders(weir_typist *self, weir_text cell)
{
    weir_cursor cursor = weir_cursor_on(cell);
    size_t first = weir_cursor_run(&cursor, weir_is_digit).size;
    char gap = weir_cursor_peek(&cursor);
    if (!first || first > 2 || !gap || !strchr("/.- ", gap) || !weir_cursor_take(&cursor, gap))
        return;
    bool named = weir_cursor_run(&cursor, weir_is_letter).size > 0;
    if (!(named || (gap != ' ' && weir_cursor_number(&cursor, 1, 2, &(int){0}))) ||
        !weir_cursor_take(&cursor, gap))
        return;
    bool short_year = weir_cursor_run(&cursor, weir_is_digit).size == 2;
    if (named && !short_year)
        return;
    const char *clock = clock_pattern(self->arena, cursor);
    weir_field field = {"", *clock ? WEIR_TYPE(TIMESTAMP) : WEIR_TYPE(DATE)};
    for (int i = DAY_FIRST; i <= (short_year && first == 2 ? YEAR_FIRST : MONTH_FIRST); i++) {
        const char *order = orders[i];
        if (named && i == MONTH_FIRST)
            continue;
        weir_spelling spelling = {.time_format =
                                      weir_arena_format(self->arena, "%%%c%c%%%c%c%%%c%s", order[0],
                                                        gap, named ? 'b' : order[1], gap,
                                                        short_year ? order[2] : 'Y', clock)};
        self->candidates[i] = weir_converter_for(field, spelling, '\0');
        self->alive |= 1U << i;
    }
}

/* A type is ruled out by a cell that it would take, but not give back as it was meant. */
static uint32_t unsuited(weir_text cell)
{
    weir_cursor cursor = weir_cursor_on(cell);
    int sign = weir_cursor_sign(&cursor);
    weir_text digits = weir_cursor_run(&cursor, weir_is_digit);
    bool truth = weir_text_is(cell, "true") || weir_text_is(cell, "false");
    bool code = (digits.size > 1 && digits.bytes[0] == '0') || (sign > 0 && digits.size > 6);
    bool timed =
        memchr(cell.bytes, ':', cell.size) || (digits.size == 8 && !weir_cursor_done(&cursor));
    return (uint32_t)!truth << TRUTH | (uint32_t)timed << DAY |
           (code ? 1U << WHOLE | 1U << WIDE | 1U << REAL : 0) |
           (uint32_t)!weir_cursor_done(&cursor) << WIDE;
}

/* Tries a cell as the first of a column would be. */
static bool fits_afresh(const weir_typist *self, int candidate, weir_text cell, char *mark)
{
    weir_converter fresh = self->candidates[candidate];
    fresh.style.mark = '\0';
    weir_value value;
    bool fits = weir_convert_cell(&fresh, cell, &value, &(weir_error){0}) && !value.null;
    *mark = fresh.style.mark;
    return fits;
}

static void weigh_mark(weir_typist *self, weir_text cell)
{
    weir_cursor cursor = weir_cursor_on(cell);
    weir_cursor_sign(&cursor);
    weir_text whole = weir_cursor_run(&cursor, weir_is_digit);
    if (weir_cursor_done(&cursor))
        return;
    bool two_faced = whole.size && whole.size <= 3 && whole.bytes[0] != '0' &&
                     cursor.end - cursor.at == 4 && (*cursor.at == '.' || *cursor.at == ',');
    if (!two_faced)
        fits_afresh(self, REAL, cell, &self->mark);
    else if (!self->two_faced)
        self->two_faced = weir_arena_format(self->arena, "%s", weir_quote(cell).text);
}

/* As $12.50 and 45% have. */
static bool has_unit(weir_text cell)
{
    static const char *const units[] = {"$", "%", "\xe2\x82\xac", "\xc2\xa3", "\xc2\xa5"};
    bool digits = false, unit = false;
    for (size_t i = 0; i < cell.size; i++) {
        if (weir_is_letter(cell.bytes[i]))
            return false;
        digits |= weir_is_digit(cell.bytes[i]);
    }
    for (size_t i = 0; i < WEIR_LENGTH(units); i++)
        unit |= memmem(cell.bytes, cell.size, units[i], strlen(units[i])) != NULL;
    return digits && unit;
}

/* The first value was text. If others are not, it is a row of units or a spreadsheet's error. */
static void reconsider(weir_typist *self, weir_text cell)
{
    char mark;
    if (!cell.size || self->nearly_typed || self->values++ > SECOND_CHANCES)
        return;
    self->nearly_typed = (!(unsuited(cell) >> REAL & 1) && fits_afresh(self, REAL, cell, &mark)) ||
                         fits_afresh(self, MOMENT, cell, &mark);
}

void weir_typist_see(weir_typist *self, weir_text cell, uint64_t line)
{
    weir_value value;
    weir_error why;
    cell = weir_text_trim(cell);
    if (!self->alive) {
        reconsider(self, cell);
        return;
    }
    if (weir_convert_cell(&self->candidates[TRUTH], cell, &value, &why) && value.null) {
        self->nulls++;
        return;
    }
    if (!self->values++) {
        add_orders(self, cell);
        self->first = weir_arena_format(self->arena, "%s", weir_quote(cell).text);
        self->clock =
            weir_arena_format(self->arena, " %s", clock_pattern(self->arena, weir_cursor_on(cell)));
    }
    if (is_alive(self, REAL) && !self->mark)
        weigh_mark(self, cell);
    uint32_t ruled_out = unsuited(cell), before = self->alive;
    self->alive &= ~ruled_out;
    for (int i = CANDIDATE_COUNT; i-- > 0;) {
        /* 12.0 is better a DOUBLE, but 1,200 may be nothing but whole. */
        bool yields = i == WHOLE && is_alive(self, REAL) && ruled_out >> WIDE & 1;
        if (is_alive(self, i) &&
            (yields || !weir_convert_cell(&self->candidates[i], cell, &value, &why)))
            self->alive &= ~(1U << i);
    }
    if (is_alive(self, WHOLE)) {
        self->least = WEIR_MIN(self->least, value.integer);
        self->most = WEIR_MAX(self->most, value.integer);
    }
    if (self->alive)
        return;
    self->lost_time = self->values > 1 && (before & DATED);
    self->nearly_typed = self->values > 1 || has_unit(cell);
    self->obstacle = weir_arena_format(
        self->arena, "text, because of %s on line %" PRIu64 "%s", weir_quote(cell).text, line,
        has_unit(cell) ? ": export plain numbers, or CAST what REPLACE leaves of it" : "");
}

/* The unit in which the numbers lie between 1990 and 2100, if the name is that of a time. */
static const char *likely_unit(const weir_typist *self, const char *name)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    size_t size = strlen(name);
    const char *end = name + size - WEIR_MIN(size, 3U);
    if (!strstr(name, "time") && !strstr(name, "date") && !strstr(name, "epoch") && size > 2 &&
        strcmp(end, "_at") != 0 && strcmp(end, "_ts") != 0 && strncmp(name, "ts_", 3) != 0)
        return NULL;
    int64_t first = 631152000, last = 4102444800;
    for (size_t i = 0; i < WEIR_LENGTH(units); i++) {
        if (self->least >= first && self->most <= last)
            return units[i];
        first *= i + 1 < WEIR_LENGTH(units) ? 1000 : 1;
        last *= i + 1 < WEIR_LENGTH(units) ? 1000 : 1;
    }
    return NULL;
}

/* A spreadsheet counts days from 1900, so these are the same years. */
static bool is_day_number(const weir_typist *self, const char *name)
{
    return strstr(name, "date") && self->least >= 32874 && self->most <= 73051;
}

static weir_typing decide_unit(const weir_typist *self, const char *likely, weir_typing out)
{
    const char *format = weir_arena_format(self->arena, "epoch_%s", likely);
    const char *given = self->conventions.epoch_unit;
    if (given && strcmp(given, likely) == 0) {
        out.type = WEIR_TYPE(TIMESTAMP);
        out.format = format;
        return out;
    }
    out.may_be_time = true;
    out.note =
        weir_arena_format(self->arena, "if it is a time, it may be TIMESTAMP FORMAT '%s'", format);
    out.doubt = weir_arena_format(self->arena, "nothing says that %s is a time, or in which unit",
                                  self->first);
    out.remedy = weir_arena_format(self->arena, "--epoch %s", likely);
    return out;
}

static const char *format_of(const weir_typist *self, int candidate)
{
    return self->candidates[candidate].spelling.time_format;
}

/* Leaves it as text, and lists the orders that fit. */
static weir_typing offer_orders(const weir_typist *self, bool several, weir_typing out)
{
    const char *formats = "", *options = "";
    for (int i = DAY_FIRST; i < CANDIDATE_COUNT; i++) {
        if (!is_alive(self, i))
            continue;
        const char *gap = *formats ? " or " : "";
        formats = weir_arena_format(self->arena, "%s%s'%s'", formats, gap, format_of(self, i));
        options = weir_arena_format(self->arena, "%s%s--dates %s", options, gap, orders[i]);
    }
    out.note =
        weir_arena_format(self->arena, "%s make it %s FORMAT %s",
                          !several                     ? "if the years are 1969 to 2068,"
                          : is_alive(self, YEAR_FIRST) ? "the year may come first or last:"
                                                       : "the day or the month may come first:",
                          weir_type_name(out.type).text, formats);
    out.doubt = weir_arena_format(self->arena, "no value settles the %s in dates such as %s",
                                  several ? "order" : "century", self->first);
    out.remedy = options;
    out.type = WEIR_TYPE(TEXT);
    out.format = NULL;
    out.may_be_time = true;
    return out;
}

static weir_typing decide_order(const weir_typist *self, weir_typing out)
{
    const char *given = self->conventions.date_order;
    bool several = __builtin_popcount(self->alive) > 1, chosen = false;
    for (int i = DAY_FIRST; given && i < CANDIDATE_COUNT; i++) {
        if (is_alive(self, i) && strcmp(orders[i], given) == 0) {
            out.format = format_of(self, i);
            chosen = true;
        }
    }
    bool short_year = strstr(out.format, "%y");
    out.day_pattern = out.type.kind == WEIR_TYPE_DATE ? out.format : NULL;
    if (!chosen && (several || short_year))
        return offer_orders(self, several, out);
    out.note = !chosen      ? "only this order of day and month fits every value"
               : short_year ? "the years are taken to be 1969 to 2068"
                            : NULL;
    return out;
}

weir_typing weir_typist_decide(const weir_typist *self, const char *name)
{
    weir_typing out = {.type = WEIR_TYPE(TEXT),
                       .note = self->nearly_typed ? self->obstacle : NULL,
                       .has_nulls = self->nulls > 0,
                       .mark = self->mark,
                       .needs_mark = self->two_faced != NULL};
    if (!self->values)
        out.note = "it has no values to go by";
    out.may_be_time = self->lost_time;
    if (!self->values || !self->alive)
        return out;
    int best = __builtin_ctz(self->alive);
    out.type = self->candidates[best].field.type;
    out.format = self->candidates[best].spelling.time_format;
    out.clock_pattern = best == CLOCK ? self->clock : NULL;
    const char *unit = best == WHOLE ? likely_unit(self, name) : NULL;
    if (unit)
        return decide_unit(self, unit, out);
    if (best == WHOLE && is_day_number(self, name)) {
        out.note = "if these are a spreadsheet's day numbers, export them as dates";
        out.may_be_time = true;
    }
    if (best == REAL && !self->mark && self->two_faced)
        out.note = weir_arena_format(
            self->arena, "%s is read as a fraction: if its mark groups thousands, set decimal",
            self->two_faced);
    return best >= DAY_FIRST ? decide_order(self, out) : out;
}
