/* core/cursor.h: a place in some text, for the parsers of numbers and times. What fails to take
 * something leaves the cursor where it was. */
#pragma once
#include "core/text.h"

typedef struct {
    const char *at, *end;
} weir_cursor;

static inline weir_cursor weir_cursor_on(weir_text text)
{
    const char *start = text.bytes ? text.bytes : "";
    return (weir_cursor){start, start + text.size};
}

static inline bool weir_cursor_done(const weir_cursor *self)
{
    return self->at == self->end;
}

static inline weir_text weir_cursor_rest(weir_cursor self)
{
    return (weir_text){self.at, (size_t)(self.end - self.at)};
}

/* The next byte, or NUL at the end. */
static inline char weir_cursor_peek(const weir_cursor *self)
{
    return weir_cursor_done(self) ? '\0' : *self->at;
}

static inline bool weir_cursor_take(weir_cursor *self, char byte)
{
    if (weir_cursor_done(self) || *self->at != byte)
        return false;
    self->at++;
    return true;
}

/* Takes a + or -, if there is one, and returns 1 or -1; else 0. */
static inline int weir_cursor_sign(weir_cursor *self)
{
    return weir_cursor_take(self, '-') ? -1 : weir_cursor_take(self, '+');
}

/* Takes the bytes that pass a test such as weir_is_digit, which may be none. */
WEIR_INLINE weir_text weir_cursor_run(weir_cursor *self, bool (*passes)(char))
{
    weir_text run = {self->at, 0};
    for (; !weir_cursor_done(self) && passes(*self->at); self->at++)
        run.size++;
    return run;
}

static inline bool weir_cursor_spaces(weir_cursor *self)
{
    return weir_cursor_run(self, weir_is_space).size > 0;
}

/* Takes from `least` to `most` digits, which is at most 9. */
static inline bool weir_cursor_number(weir_cursor *self, int least, int most, int *out)
{
    weir_cursor ahead = *self;
    int count = 0, value = 0;
    for (; count < most && weir_is_digit(weir_cursor_peek(&ahead)); count++)
        value = value * 10 + (*ahead.at++ - '0');
    if (count < least)
        return false;
    *self = ahead;
    *out = value;
    return true;
}

/* Takes the next run of letters if it is that word, in any case. */
static inline bool weir_cursor_word(weir_cursor *self, const char *word)
{
    weir_cursor ahead = *self;
    if (!weir_text_is(weir_cursor_run(&ahead, weir_is_letter), word))
        return false;
    *self = ahead;
    return true;
}
