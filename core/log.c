#include "core/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "core/json_text.h"
#include "core/system.h"
#include "core/text.h"
#include "core/time.h"

#define JSON_START "{\"time\":\""
enum { MOST_MESSAGE_BYTES = 2048 };

const char *const weir_log_formats[] = {"text", "json", NULL};

static const char *const level_names[] = {"debug", "info", "warning", "error"};
static char process_name[96] = "weir";
static weir_log_level least_level = WEIR_LOG_WARNING;
static weir_log_format line_format;

typedef struct {
    const char *time;
    weir_text level, process, message;
    const char *members; /* or NULL */
} entry;

typedef struct {
    char text[WEIR_LOG_TIME_BYTES + 16];
} stamp;

void weir_log_start(const char *name, weir_log_level least)
{
    snprintf(process_name, sizeof process_name, "%s", name);
    least_level = least;
    const char *wanted = getenv("WEIR_LOG");
    for (size_t i = 0; wanted && i < WEIR_LENGTH(level_names); i++)
        if (strcasecmp(wanted, level_names[i]) == 0)
            least_level = (weir_log_level)i;
}

void weir_log_use(weir_log_format format)
{
    line_format = format;
}

bool weir_log_is_json(void)
{
    return line_format == WEIR_LOG_JSON;
}

static stamp stamp_now(void)
{
    stamp made;
    weir_time now = weir_wall_time();
    time_t seconds = now / WEIR_SECOND;
    struct tm parts;
    size_t size =
        strftime(made.text, sizeof made.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    snprintf(made.text + size, sizeof made.text - size, ".%03dZ",
             (int)(now % WEIR_SECOND / WEIR_MILLISECOND));
    return made;
}

static void put_member(weir_buffer *out, const char *name, weir_text value)
{
    weir_buffer_print(out, "%s\"%s\":", out->size ? "," : "", name);
    weir_json_put_text(out, value);
}

static void put_json(const entry *self, weir_buffer *out)
{
    weir_buffer_print(out, JSON_START "%.*s\"", WEIR_LOG_TIME_BYTES, self->time);
    put_member(out, "level", self->level);
    put_member(out, "process", self->process);
    put_member(out, "message", self->message);
    weir_buffer_print(out, "%s%s}\n", self->members ? "," : "", self->members ? self->members : "");
}

static void put_text(const entry *self, weir_buffer *out)
{
    weir_buffer_print(out, "%s %s %s: %s", self->time, self->level.bytes, self->process.bytes,
                      self->message.bytes);
    for (size_t i = 0; i < out->size; i++)
        if (iscntrl((unsigned char)out->bytes[i]))
            out->bytes[i] = ' ';
    weir_buffer_append(out, "\n", 1);
}

void weir_log_with(weir_log_level level, const char *members, const char *message)
{
    if (level < least_level)
        return;
    stamp now = stamp_now();
    entry one = {now.text, weir_text_of(level_names[level]), weir_text_of(process_name),
                 weir_text_of(message), members};
    weir_buffer line = {0};
    (weir_log_is_json() ? put_json : put_text)(&one, &line);
    fwrite(line.bytes, 1, line.size, stderr);
    weir_buffer_free(&line);
}

void weir_log(weir_log_level level, const char *format, ...)
{
    if (level < least_level)
        return;
    char text[MOST_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    weir_log_with(level, NULL, text);
}

void weir_log_error(weir_log_level level, const weir_error *err)
{
    if (!weir_log_is_json()) {
        weir_log(level, "%s%s%s", err->message, err->hint[0] ? "; hint: " : "", err->hint);
        return;
    }
    weir_buffer members = {0};
    if (err->hint[0])
        put_member(&members, "hint", weir_text_of(err->hint));
    if (err->excerpt[0])
        put_member(&members, "excerpt", weir_text_of(err->excerpt));
    weir_log_with(level, members.size ? weir_buffer_string(&members) : NULL, err->message);
    weir_buffer_free(&members);
}

void weir_tell(weir_log_level level, const char *format, ...)
{
    char text[MOST_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (weir_log_is_json()) {
        weir_log_with(level, NULL, text);
        return;
    }
    char shown[MOST_MESSAGE_BYTES * WEIR_SHOWN_CHARACTER_SIZE], *end = shown;
    for (weir_text rest = weir_text_of(text); rest.size;)
        end = weir_text_show_next(&rest, end);
    fprintf(stderr, "weir: %.*s\n", (int)(end - shown), shown);
}

void weir_tell_error(weir_log_level level, const weir_error *err)
{
    if (weir_log_is_json())
        weir_log_error(level, err);
    else
        weir_error_print(err, stderr);
}

static bool starts_with_time(const char *bytes, size_t size)
{
    static const char shape[] = "0000-00-00T00:00:00.000Z";
    for (size_t i = 0; i < WEIR_LOG_TIME_BYTES; i++)
        if (i == size || (shape[i] == '0' ? !weir_is_digit(bytes[i]) : bytes[i] != shape[i]))
            return false;
    return true;
}

const char *weir_log_line_time(weir_text line)
{
    size_t lead = strlen(JSON_START);
    if (line.size < lead || memcmp(line.bytes, JSON_START, lead) != 0)
        lead = 0;
    return starts_with_time(line.bytes + lead, line.size - lead) ? line.bytes + lead : NULL;
}

/* Moves `rest` past the mark, and returns false if there is none. */
static bool take_until(weir_text *rest, const char *mark, weir_text *before)
{
    const char *found = memmem(rest->bytes, rest->size, mark, strlen(mark));
    if (!found)
        return false;
    *before = (weir_text){rest->bytes, (size_t)(found - rest->bytes)};
    *rest = (weir_text){found + strlen(mark), rest->size - before->size - strlen(mark)};
    return true;
}

void weir_log_line_to_json(weir_text line, const char *or_else, weir_buffer *out)
{
    entry one = {.time = weir_log_line_time(line), .message = line};
    if (one.time && one.time != line.bytes && line.bytes[line.size - 1] == '}') {
        weir_buffer_print(out, "%.*s\n", (int)line.size, line.bytes);
        return;
    }
    stamp now = stamp_now();
    if (!one.time || one.time != line.bytes || !take_until(&one.message, " ", &(weir_text){0}) ||
        !take_until(&one.message, " ", &one.level) || !take_until(&one.message, ": ", &one.process))
        one = (entry){or_else ? or_else : now.text, weir_text_of(level_names[WEIR_LOG_INFO]),
                      weir_text_of(process_name), line, NULL};
    put_json(&one, out);
}
