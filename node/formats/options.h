/* node/formats/options.h: how records are read and written, as WITH (...) and URIs say it. Plain
 * values, whose text is borrowed. Zeroed, everything is detected or has its default. */
#pragma once
#include "core/options.h"

typedef struct {
    const char *format, *delimiter, *quote, *decimal, *header, *encoding, *null, *timezone;
    const char *pattern, *record_skip, *field_skip, *layout, *decimals, *source_table;
} weir_read_options;

typedef struct {
    const char *format, *delimiter;
    bool spreadsheet;
} weir_write_options;

/* For names and help. Set values with the functions below, which check more than a table can. */
extern const weir_options weir_read_option_table, weir_write_option_table;

bool weir_read_option_exists(const char *name);
bool weir_write_option_exists(const char *name);

/* Each checks the name and the value, and replaces an earlier value. The error has no place. */
bool weir_read_options_set(weir_read_options *self, const char *name, const char *value,
                           weir_error *err);
bool weir_write_options_set(weir_write_options *self, const char *name, const char *value,
                            weir_error *err);
/* Replaces those that are set in `winner`. */
void weir_read_options_override(weir_read_options *self, const weir_read_options *winner);

/* The byte that a value such as `;`, `tab` or `\t` stands for, or NUL if there is none. */
char weir_option_byte(const char *value);

typedef enum {
    WEIR_HEADER_DETECTED,
    WEIR_HEADER_NONE,
    WEIR_HEADER_PRESENT,
    WEIR_HEADER_REPEATED, /* a later line that is the same is never a record */
    WEIR_HEADER_ONCE,     /* it always is */
} weir_header_rule;
/* What a value of `header` says. One that says nothing, NULL included, leaves it to be detected. */
weir_header_rule weir_header_rule_of(const char *value);
