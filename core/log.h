/* core/log.h: the log of a long-running process, one line an event on standard error, as text or as
 * JSON:
 *
 *     2026-03-01T12:00:00.250Z warning a.2: lost its lease
 *     {"time":"2026-03-01T12:00:00.250Z","level":"warning","process":"a.2","message":"lost ..."}
 *
 * Any thread may log. Each line is one write, so processes can share a file. */
#pragma once
#include "core/buffer.h"
#include "core/error.h"
#include "core/types.h"

typedef enum { WEIR_LOG_DEBUG, WEIR_LOG_INFO, WEIR_LOG_WARNING, WEIR_LOG_ERROR } weir_log_level;
typedef enum { WEIR_LOG_TEXT, WEIR_LOG_JSON } weir_log_format;
/* For an option's `choices`. */
extern const char *const weir_log_formats[];

/* Names the process, and sets the least level that is written, which $WEIR_LOG overrides. Call
 * these before starting threads. Until then the name is "weir", the level is WEIR_LOG_WARNING, and
 * the lines are text. */
void weir_log_start(const char *name, weir_log_level least);
void weir_log_use(weir_log_format format);
bool weir_log_is_json(void);

/* In text, control characters become spaces, so that a value cannot forge a line. */
void weir_log(weir_log_level level, const char *format, ...) WEIR_PRINTF(2, 3);
/* Logs the message and its hint. */
void weir_log_error(weir_log_level level, const weir_error *err);
/* In JSON it has these `members` too, such as `"read":3,"written":1`. */
void weir_log_with(weir_log_level level, const char *members, const char *message);

/* What a command tells its user: a line after "weir: ", with control characters made harmless, or
 * an entry if the log is JSON. */
void weir_tell(weir_log_level level, const char *format, ...) WEIR_PRINTF(2, 3);
/* Likewise, as weir_error_print writes it. */
void weir_tell_error(weir_log_level level, const weir_error *err);

/* The time that a line of either format starts with, or NULL. Such times sort as text. */
enum { WEIR_LOG_TIME_BYTES = sizeof "2026-03-01T12:00:00.250Z" - 1 };
const char *weir_log_line_time(weir_text line);
/* Appends any line, which has no line end, as a line of JSON. One that is no entry, such as what a
 * command printed, is given the time `or_else`, or if that is NULL the present. */
void weir_log_line_to_json(weir_text line, const char *or_else, weir_buffer *out);
