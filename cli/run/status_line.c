#include "cli/run/status_line.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/text.h"

enum { USUAL_WIDTH = 80, MOST_MESSAGE_BYTES = 2048 };

/* Writes it all at once, in no more than `width` bytes between `before` and `after`. */
static void show(const char *before, const char *string, size_t width, const char *after)
{
    weir_buffer line = {0};
    for (weir_text text = weir_text_of(string); text.size;) {
        char shown[WEIR_SHOWN_CHARACTER_SIZE];
        size_t size = (size_t)(weir_text_show_next(&text, shown) - shown);
        if (line.size + size > width)
            break;
        weir_buffer_append(&line, shown, size);
    }
    fprintf(stderr, "%s%s%s", before, weir_buffer_string(&line), after);
    weir_buffer_free(&line);
}

void weir_status_line_draw(weir_status_line *self, const char *text)
{
    struct winsize size;
    bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    show("\r\033[K", text, (size_t)(known ? size.ws_col : USUAL_WIDTH) - 1, "\r");
    self->drawn = true;
}

void weir_status_line_erase(weir_status_line *self)
{
    if (self->drawn)
        fputs("\r\033[K", stderr);
    self->drawn = false;
}

void weir_status_line_say(weir_status_line *self, const char *format, ...)
{
    char text[MOST_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    weir_status_line_erase(self);
    show("", text, SIZE_MAX, "\n");
}
