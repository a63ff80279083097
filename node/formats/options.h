/* node/formats/options.h: how records are read and written, as WITH (...) and URIs say it. Plain
 * values, whose text is borrowed. Zeroed, everything is detected or has its default. */
#pragma once
#include "core/error.h"

typedef struct {
    const char *format, *delimiter, *quote, *decimal, *header, *encoding, *null, *timezone;
} weir_read_options;

typedef struct {
    const char *format, *delimiter;
    bool spreadsheet;
} weir_write_options;

bool weir_read_option_exists(const char *name);
bool weir_write_option_exists(const char *name);

/* Each checks the name and the value, and replaces an earlier value. The error has no place. */
bool weir_read_options_set(weir_read_options *self, const char *name, const char *value,
                           weir_error *err);
bool weir_write_options_set(weir_write_options *self, const char *name, const char *value,
                            weir_error *err);
