#include "core/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/system.h"
#include "core/time.h"

static const char *const level_names[] = {"debug", "info", "warning", "error"};
static char process_name[96] = "weir";
static weir_log_level least_level = WEIR_LOG_WARNING;

void weir_log_start(const char *name, weir_log_level least)
{
    snprintf(process_name, sizeof process_name, "%s", name);
    least_level = least;
    const char *wanted = getenv("WEIR_LOG");
    for (size_t i = 0; wanted && i < WEIR_LENGTH(level_names); i++)
        if (strcasecmp(wanted, level_names[i]) == 0)
            least_level = (weir_log_level)i;
}

void weir_log(weir_log_level level, const char *format, ...)
{
    if (level < least_level)
        return;
    char text[2048], date[32];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';

    weir_time now = weir_wall_time();
    time_t seconds = now / WEIR_SECOND;
    struct tm parts;
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    fprintf(stderr, "%s.%03dZ %s %s: %s\n", date, (int)(now % WEIR_SECOND / WEIR_MILLISECOND),
            level_names[level], process_name, text);
}

void weir_log_error(weir_log_level level, const weir_error *err)
{
    weir_log(level, "%s%s%s", err->message, err->hint[0] ? "; hint: " : "", err->hint);
}
