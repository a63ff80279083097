#include "core/zone.h"

#include <stdlib.h>

#include "core/time.h"
#include "core/time_parts.h"
#include "core/zone_rule.h"

enum { LARGEST_FILE = 256 * 1024, LONGEST_NAME = 128, FIRST_YEAR = 1677, LAST_YEAR = 2262 };

/* From `start` until the next period's, clocks are ahead of UTC by `offset_ns`. */
typedef struct {
    weir_time start;
    int64_t offset_ns;
} period;

/* The yearly rule is spelled out to the end of time, so that every question is one search. The
 * first period starts at WEIR_TIME_MIN. */
struct weir_zone {
    const char *name;
    WEIR_LIST(period) periods;
};

static weir_time from_seconds(int64_t seconds)
{
    weir_time time;
    if (__builtin_mul_overflow(seconds, WEIR_SECOND, &time))
        return seconds < 0 ? WEIR_TIME_MIN : WEIR_TIME_MAX;
    return time;
}

/* A change at the time of the last one replaces it, and an earlier one is ignored. */
static void add_change(weir_arena *arena, weir_zone *self, weir_time start, int offset_s)
{
    period next = {start, offset_s * WEIR_SECOND};
    period *last = self->periods.count ? &self->periods.items[self->periods.count - 1] : NULL;
    if (last && start == last->start)
        *last = next;
    else if (!last || (start > last->start && start < WEIR_TIME_MAX))
        WEIR_PUSH(arena, self->periods, next);
}

static void add_rule(weir_arena *arena, weir_zone *self, const weir_zone_rule *rule)
{
    for (int year = FIRST_YEAR; rule->has_summer && year <= LAST_YEAR; year++) {
        weir_time start = from_seconds(weir_zone_change_in(&rule->start, year) - rule->standard_s);
        weir_time end = from_seconds(weir_zone_change_in(&rule->end, year) - rule->summer_s);
        if (start < end)
            add_change(arena, self, start, rule->summer_s);
        add_change(arena, self, end, rule->standard_s);
        if (start > end)
            add_change(arena, self, start, rule->summer_s);
    }
}

/* The file's layout is in RFC 8536: a block with 32-bit times, one with 64-bit times, and a rule.
 */
typedef struct {
    const uint8_t *times, *time_types, *types;
    size_t time_count, type_count, leap_count;
} block;

enum { HEADER_SIZE = 44, COUNTS_AT = 20, TYPE_SIZE = 6 };

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

static bool take_block(weir_cursor *file, size_t time_size, block *out)
{
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, TIMES, TYPES, NAME_BYTES, COUNTS };
    size_t left = (size_t)(file->end - file->at);
    if (left < HEADER_SIZE || memcmp(file->at, "TZif", 4) != 0 || file->at[4] < '2')
        return false;
    const uint8_t *bytes = (const uint8_t *)file->at;
    uint64_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = big_endian(bytes + COUNTS_AT + 4 * i, 4);
    uint64_t size = HEADER_SIZE + counts[TIMES] * (time_size + 1) + counts[TYPES] * TYPE_SIZE +
                    counts[NAME_BYTES] + counts[LEAPS] * (time_size + 4) + counts[STANDARD_FLAGS] +
                    counts[UT_FLAGS];
    if (size > left || !counts[TYPES])
        return false;
    *out = (block){.times = bytes + HEADER_SIZE,
                   .time_count = counts[TIMES],
                   .type_count = counts[TYPES],
                   .leap_count = counts[LEAPS]};
    out->time_types = out->times + out->time_count * time_size;
    out->types = out->time_types + out->time_count;
    file->at += size;
    return true;
}

static int offset_of(const block *data, size_t type)
{
    return (int32_t)big_endian(data->types + type * TYPE_SIZE, 4);
}

static bool decode(weir_arena *arena, weir_zone *self, weir_cursor file)
{
    block data;
    if (!take_block(&file, 4, &data) || !take_block(&file, 8, &data) || data.leap_count)
        return false;
    add_change(arena, self, WEIR_TIME_MIN, offset_of(&data, 0));
    for (size_t i = 0; i < data.time_count; i++) {
        if (data.time_types[i] >= data.type_count)
            return false;
        add_change(arena, self, from_seconds((int64_t)big_endian(data.times + 8 * i, 8)),
                   offset_of(&data, data.time_types[i]));
    }
    weir_text footer = weir_text_trim(weir_cursor_rest(file));
    weir_zone_rule rule = {0};
    if (footer.size && !weir_zone_rule_read(footer, &rule))
        return false;
    add_rule(arena, self, &rule);
    return true;
}

/* With no dots, a name stays inside the folder. `localtime` is a link out of it, and would make
 * results depend on the machine. */
static bool is_zone_name(const char *name)
{
    if (!weir_is_letter(name[0]) || strlen(name) > LONGEST_NAME || strstr(name, "localtime"))
        return false;
    for (const char *at = name; *at; at++)
        if (!weir_is_letter(*at) && !weir_is_digit(*at) && !strchr("/_+-", *at))
            return false;
    return true;
}

static bool load_file(weir_arena *arena, weir_zone *self)
{
    const char *folder = secure_getenv("TZDIR");
    char *path =
        weir_format("%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", self->name);
    FILE *file = fopen(path, "rbe");
    free(path);
    if (!file)
        return false;
    char *bytes = weir_realloc(NULL, LARGEST_FILE);
    size_t size = fread(bytes, 1, LARGEST_FILE, file);
    fclose(file);
    bool loaded = decode(arena, self, (weir_cursor){bytes, bytes + size});
    free(bytes);
    return loaded;
}

/* Not `UTC+2`, which is east of Greenwich to most people and west of it to PostgreSQL. */
static bool read_fixed_offset(const char *name, int *offset_s)
{
    weir_text text = weir_text_of(name);
    weir_cursor cursor = weir_cursor_on(text);
    *offset_s = 0;
    if (weir_text_is(text, "UTC") || weir_text_is(text, "GMT") || weir_text_is(text, "Z"))
        return true;
    return !weir_is_letter(name[0]) && weir_take_offset(&cursor, offset_s) &&
           weir_cursor_done(&cursor);
}

const weir_zone *weir_zone_load(weir_arena *arena, const char *name, weir_error *err)
{
    weir_zone *self = WEIR_NEW(arena, weir_zone, 1);
    self->name = weir_arena_string(arena, name);
    int offset_s;
    if (read_fixed_offset(name, &offset_s)) {
        add_change(arena, self, WEIR_TIME_MIN, offset_s);
        return self;
    }
    if (is_zone_name(name) && load_file(arena, self))
        return self;
    weir_fail(err, "there is no time zone %s", weir_quote(weir_text_of(name)).text);
    weir_error_hint(err, "use a name from the system's tzdata, with its capitals, such as "
                         "'Europe/Berlin', or an offset such as '+05:30'");
    return NULL;
}

const char *weir_zone_name(const weir_zone *self)
{
    return self ? self->name : "UTC";
}

/* The last period to start at or before `time`: by UTC, or by that period's own clocks. */
static const period *period_at(const weir_zone *self, weir_time time, bool local)
{
    const period *found = self->periods.items;
    for (size_t count = self->periods.count; count > 1; count -= count / 2) {
        const period *middle = found + count / 2;
        if (weir_time_add(middle->start, local ? middle->offset_ns : 0) <= time)
            found = middle;
    }
    return found;
}

weir_time weir_zone_to_local(const weir_zone *self, weir_time time)
{
    return self ? weir_time_add(time, period_at(self, time, false)->offset_ns) : time;
}

/* A skipped time thus takes the offset before the change, and a repeated one the offset after. */
weir_time weir_zone_from_local(const weir_zone *self, weir_time local)
{
    return self ? weir_time_add(local, -period_at(self, local, true)->offset_ns) : local;
}

weir_time weir_zone_first_reaching(const weir_zone *self, weir_time local)
{
    if (!self)
        return local;
    const period *first = self->periods.items, *last = first + self->periods.count - 1;
    const period *at = period_at(self, local, true);
    while (at > first && weir_time_add(at->start, at[-1].offset_ns) > local)
        at--;
    weir_time time = weir_time_add(local, -at->offset_ns);
    return at < last ? WEIR_MIN(time, at[1].start) : time;
}
