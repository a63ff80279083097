/* Sizes in bytes, to and from text: see options.h. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/options.h"

static const char size_prefixes[] = "KMGT";

bool weir_size_parse(const char *text, int64_t *bytes, weir_error *err)
{
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double size = strtod(text, &end);
    const char *unit = end + strspn(end, " ");
    const char *prefix = *unit ? strchr(size_prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        size *= (double)(INT64_C(1) << (10 * (prefix - size_prefixes + 1)));
        unit += 1 + (tolower((unsigned char)unit[1]) == 'i');
    }
    bool known = !*unit || strcasecmp(unit, "b") == 0 || strcasecmp(unit, "bytes") == 0;
    if (digits == 0 || end != text + digits || !known || size >= (double)INT64_MAX) {
        weir_fail(err, "\"%s\" is not a size", text);
        return weir_error_hint(err, "write it like 512MB or 2GB");
    }
    *bytes = (int64_t)size;
    return true;
}

weir_size_spelling weir_size_name(int64_t bytes)
{
    weir_size_spelling name;
    double size = (double)bytes;
    size_t steps = 0;
    for (; size >= 1024 && size_prefixes[steps]; steps++)
        size /= 1024;
    if (steps == 0)
        snprintf(name.text, sizeof name.text, "%d bytes", (int)bytes);
    else
        snprintf(name.text, sizeof name.text, "%.*f %cB", size < 10 && size != (int)size, size,
                 size_prefixes[steps - 1]);
    return name;
}
