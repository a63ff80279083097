/* core/log.h: the log of a long-running process, one line an event on standard error:
 *
 *     2026-03-01T12:00:00.250Z warning a/worker2: lost its lease
 *
 * Any thread may log. Each line is one write, so processes can share a file. */
#pragma once
#include "core/error.h"

typedef enum { WEIR_LOG_DEBUG, WEIR_LOG_INFO, WEIR_LOG_WARNING, WEIR_LOG_ERROR } weir_log_level;

/* Names the process, and sets the least level that is written, which $WEIR_LOG overrides. Call it
 * before starting threads. Until then the name is "weir" and the level is WEIR_LOG_WARNING. */
void weir_log_start(const char *name, weir_log_level least);
/* Control characters become spaces, so that a value cannot forge a line. */
void weir_log(weir_log_level level, const char *format, ...) WEIR_PRINTF(2, 3);
/* Logs the message and its hint. */
void weir_log_error(weir_log_level level, const weir_error *err);
