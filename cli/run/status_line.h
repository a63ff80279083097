/* cli/run/status_line.h: the last line of a terminal, which shows how a run is going, and the
 * messages that scroll past above it. Both are on standard error. Zeroed, it shows nothing. */
#pragma once
#include "core/error.h"

typedef struct {
    bool drawn;
} weir_status_line;

/* The text is cut to the terminal's width. The cursor stays at the start of the line, so that
 * anyone may erase it and write there. */
void weir_status_line_draw(weir_status_line *self, const char *text);
void weir_status_line_erase(weir_status_line *self);
/* Erases it and writes a message and a line end, with control characters made harmless. */
void weir_status_line_say(weir_status_line *self, const char *format, ...) WEIR_PRINTF(2, 3);
