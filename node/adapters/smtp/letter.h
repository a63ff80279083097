/* node/adapters/smtp/letter.h: turns a row into a mail. Whatever a value holds, it stays inside the
 * header or the body that it was put in. */
#pragma once
#include "core/buffer.h"
#include "core/error.h"
#include "weir.h"

/* In each, `{column}` stands for a value, and `{{` and `}}` for braces. */
typedef struct {
    const char *from;
    const char *to;      /* addresses, with commas between */
    const char *subject; /* NULL for the query's name */
    const char *body;    /* NULL for a line on each column; `\n` is a line end */
} weir_letter_form;

/* Zeroed, it is empty. */
typedef struct {
    weir_buffer text;       /* the headers and the body, in ASCII with CRLF */
    weir_buffer recipients; /* each followed by a NUL */
    weir_buffer scratch;
} weir_letter;

/* With no destination, it checks what it can without knowing the columns. */
bool weir_letter_check(const weir_letter_form *form, const weir_destination *destination,
                       weir_error *err);
/* Fails if the row's values make no address. */
bool weir_letter_write(weir_letter *self, const weir_letter_form *form,
                       const weir_destination *destination, const weir_output_rows *rows,
                       size_t row, weir_error *err);
void weir_letter_free(weir_letter *self);
