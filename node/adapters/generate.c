/* node/adapters/generate.c: made-up tuples. Each value is a function of the seed, the row and the
 * column, so to resume takes only a count. */
#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "core/time.h"
#include "core/value.h"
#include "node/adapters/built_in.h"
#include "node/formats/mark.h"

enum { ROWS_AT_ONCE = 2048, TEXT_SIZE = 64, USUAL_RATE = 10, UNPACED_RATE = 1000 };

#define UNPACED_START (INT64_C(1767225600) * WEIR_SECOND) /* 2026-01-01 */

typedef struct {
    int64_t rate, rows, seed, keys;
    const char *start;
} generate_settings;

static const weir_setting settings[] = {
    {.name = "rate",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(generate_settings, rate),
     .least = 1,
     .most = 1000 * 1000 * 1000,
     .help = "rows a second; by default 10, or with `rows` as fast as they are taken, 1 ms apart"},
    {.name = "rows",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(generate_settings, rows),
     .least = 1,
     .help = "end after this many"},
    {.name = "seed",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(generate_settings, seed),
     .initial = "1",
     .help = "the same seed gives the same values"},
    {.name = "keys",
     .type = WEIR_SETTING_INTEGER,
     .offset = offsetof(generate_settings, keys),
     .initial = "10",
     .least = 1,
     .help = "how many different values a text column has"},
    {.name = "start",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(generate_settings, start),
     .help = "the time of the first row; by default now, or 2026-01-01 if they are not paced"},
    {0},
};

typedef struct {
    generate_settings given;
    bool paced;
    int64_t made, made_at_opening;
    weir_time start, opened;
    weir_datum *values;
    char (*texts)[TEXT_SIZE];
} generator;

static bool read_start(weir_adapter_call *call, weir_time *out)
{
    const char *text = ((const generate_settings *)call->settings)->start;
    weir_value value = {.integer = *out};
    weir_error err;
    if (text && !weir_value_parse(WEIR_TYPE(TIMESTAMP), NULL, weir_text_of(text), &value, &err))
        return call->fail(call, "start: %s", err.message);
    *out = value.integer;
    return true;
}

static bool check(weir_adapter_call *call)
{
    if (!*call->address)
        return read_start(call, &(weir_time){0});
    call->fail(call, "it takes only options");
    return call->hint(call, "write it like generate:?rate=100&rows=1000");
}

static void mark(const generator *self, weir_feed *feed)
{
    weir_buffer position = {0};
    weir_mark_put(&position, (uint64_t)self->made);
    weir_mark_put(&position, (uint64_t)self->start);
    feed->mark(feed, position.bytes, position.size);
    weir_buffer_free(&position);
}

static bool open_generator(weir_adapter_call *call, weir_feed *feed)
{
    generator *self = call->state = weir_alloc(sizeof *self);
    self->given = *(const generate_settings *)call->settings;
    self->paced = self->given.rate || !self->given.rows;
    if (!self->given.rate)
        self->given.rate = self->paced ? USUAL_RATE : UNPACED_RATE;
    self->start =
        self->paced ? weir_wall_time() / WEIR_MILLISECOND * WEIR_MILLISECOND : UNPACED_START;
    if (!read_start(call, &self->start))
        return false;
    if (feed->position.size) {
        weir_cursor from = weir_cursor_on((weir_text){feed->position.bytes, feed->position.size});
        self->made = self->made_at_opening = (int64_t)weir_mark_take(&from);
        self->start = (weir_time)weir_mark_take(&from);
    }
    self->opened = weir_steady_time();
    self->values = weir_alloc(feed->heading.count * sizeof *self->values);
    self->texts = weir_alloc(feed->heading.count * sizeof *self->texts);
    feed->join(feed, 0, NULL);
    feed->describe(feed, 0, feed->heading);
    mark(self, feed);
    return true;
}

static void close_generator(weir_adapter_call *call)
{
    generator *self = call->state;
    free(self->values);
    free(self->texts);
    free(self);
}

/* The finishing step of SplitMix64. */
static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Such as `site-3`. A short column keeps the end, which tells them apart. */
static weir_string make_text(weir_attribute column, uint64_t number, char *out)
{
    bool plain = true;
    for (const char *at = column.name; *at; at++)
        plain &= (unsigned char)*at < 0x80;
    size_t size =
        (size_t)snprintf(out, TEXT_SIZE, "%.40s-%ju", plain ? column.name : "x", (uintmax_t)number);
    size_t kept = column.length ? WEIR_MIN(size, (size_t)column.length) : size;
    return (weir_string){out + size - kept, kept};
}

/* Below 100, with two places if it can have them. */
static weir_decimal make_decimal(weir_attribute column, uint64_t chance)
{
    int places = WEIR_MIN(column.scale, 2);
    int digits = places + WEIR_MIN(column.precision - column.scale, 2);
    uint64_t limit = 1;
    while (digits-- > 0)
        limit *= 10;
    weir_decimal value = chance % limit;
    for (int place = places; place < column.scale; place++)
        value *= 10;
    return value;
}

/* A key's columns count the rows, so that no key comes twice. */
static weir_datum make_value(generator *self, const weir_feed *feed, size_t c, weir_time time)
{
    weir_attribute column = feed->heading.attributes[c];
    uint64_t row = (uint64_t)self->made + 1;
    uint64_t chance = scramble(scramble(scramble((uint64_t)self->given.seed) + row) + c);
    bool key = false;
    for (size_t i = 0; i < feed->key_count; i++)
        key |= feed->key[i] == c;
    switch (column.kind) {
    case WEIR_KIND_BOOLEAN:
        return (weir_datum){.integer = (int64_t)(chance % 2)};
    case WEIR_KIND_DOUBLE:
        return (weir_datum){.real = (double)(chance % 10000) / 100};
    case WEIR_KIND_DECIMAL:
        return (weir_datum){.decimal = make_decimal(column, chance)};
    case WEIR_KIND_VARCHAR:
        return (weir_datum){.string = make_text(column,
                                                key ? row : 1 + chance % (uint64_t)self->given.keys,
                                                self->texts[c])};
    case WEIR_KIND_DATE:
        return (weir_datum){.integer = weir_floor_divide(time, WEIR_DAY)};
    case WEIR_KIND_TIME:
        return (weir_datum){.integer = weir_time_of_day(time)};
    case WEIR_KIND_TIMESTAMP:
        return (weir_datum){.integer = time};
    case WEIR_KIND_INTERVAL:
        return (weir_datum){.integer = (int64_t)(chance % 60000) * WEIR_MILLISECOND};
    default:
        return (weir_datum){.integer = (int64_t)(key ? row : chance % 100)};
    }
}

static int64_t span_of(const generator *self, int64_t rows)
{
    return (int64_t)WEIR_MIN((weir_int128)rows * WEIR_SECOND / self->given.rate, INT64_MAX);
}

static weir_time next_due(const generator *self)
{
    return self->paced ? self->opened + span_of(self, self->made - self->made_at_opening) : 0;
}

static bool read_generator(weir_adapter_call *call, weir_feed *feed)
{
    generator *self = call->state;
    int64_t early_ns = next_due(self) - weir_steady_time();
    if (early_ns > 0 &&
        call->wait(call, -1, 0, early_ns / WEIR_MILLISECOND + 1) == WEIR_WAIT_INTERRUPTED)
        return false;
    int64_t last = self->given.rows ? self->given.rows : INT64_MAX;
    weir_time now = weir_steady_time();
    for (int i = 0; i < ROWS_AT_ONCE && self->made < last && next_due(self) <= now; i++) {
        weir_time time = weir_time_add(self->start, span_of(self, self->made));
        for (size_t c = 0; c < feed->heading.count; c++)
            self->values[c] = make_value(self, feed, c, time);
        feed->row(feed, 0, WEIR_ROW_INSERT, self->values);
        self->made++;
    }
    mark(self, feed);
    if (self->made >= last)
        feed->end(feed);
    return true;
}

const weir_input_adapter weir_generate_input = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "generate:",
              .summary = "makes up tuples for the declared columns, to try a query",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(generate_settings)},
    .check = check,
    .open = open_generator,
    .read = read_generator,
    .close = close_generator,
};
