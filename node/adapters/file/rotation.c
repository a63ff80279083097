#include "node/adapters/file/rotation.h"

#include <string.h>

#include "core/text.h"
#include "core/time.h"

bool weir_rotation_parse(const char *text, weir_rotation *out, weir_error *err)
{
    *out = (weir_rotation){0};
    size_t size = strlen(text);
    const char *unit = text + strspn(text, "0123456789. ");
    /* `10` and `10M` could each be either. */
    bool clear = *unit && strcmp(unit, "M") != 0;
    bool is_size = clear && ((text[size - 1] | 0x20) == 'b' || strcasecmp(unit, "bytes") == 0);
    bool read = clear && (is_size ? weir_size_parse(text, &out->size_bytes, err)
                                  : weir_duration_parse(weir_text_of(text), &out->period_ns, err));
    if (read && (out->size_bytes > 0 || out->period_ns > 0))
        return true;
    weir_fail(err, "the option \"rotate\" needs a duration or a size, not %s",
              weir_quote(weir_text_of(text)).text);
    return weir_error_hint(err, "write it like rotate=1h or rotate=100MB");
}

weir_time weir_rotation_start(weir_rotation self, weir_time first_row)
{
    weir_int128 start = first_row;
    if (self.period_ns)
        start = (weir_int128)weir_floor_divide(first_row, self.period_ns) * self.period_ns;
    return (weir_time)WEIR_MAX(start, WEIR_TIMESTAMP_FIRST);
}

char *weir_rotation_path(weir_rotation self, const char *path, weir_time start)
{
    const char *name = basename(path);
    const char *extension = strchrnul(name + (*name == '.'), '.');
    weir_date date = weir_date_from_days(weir_floor_divide(start, WEIR_DAY));
    int64_t clock_ns = weir_time_of_day(start);
    int seconds = (int)(clock_ns / WEIR_SECOND);
    char fraction[16] = "";
    if (self.size_bytes || self.period_ns % WEIR_SECOND)
        snprintf(fraction, sizeof fraction, ".%09d", (int)(clock_ns % WEIR_SECOND));
    return weir_format("%.*s-%04d%02d%02dT%02d%02d%02d%sZ%s", (int)(extension - path), path,
                       date.year, date.month, date.day, seconds / 3600, seconds / 60 % 60,
                       seconds % 60, fraction, extension);
}

bool weir_rotation_names_match(const char *a, const char *b)
{
    size_t stamp = strcspn(a + 1, ".") + 1;
    while (stamp > 0 && a[stamp] != '-')
        stamp--;
    size_t end = stamp + strcspn(a + stamp, "Z");
    if (strlen(a) != strlen(b))
        return false;
    for (size_t i = 0; a[i]; i++)
        if (a[i] != b[i] && !(i > stamp && i < end && weir_is_digit(b[i])))
            return false;
    return true;
}
