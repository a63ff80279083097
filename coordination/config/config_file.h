/* coordination/config/config_file.h: libconfuse, driven by option tables, with what it lacks added:
 * the place of each setting, and errors for a repeated key, an unset variable and an unclosed
 * brace. */
#pragma once
#include <confuse.h>

#include "core/options.h"

typedef struct weir_section weir_section;
struct weir_section {
    const char *name;
    weir_options options;
    bool titled;                        /* there may be several, each with a name */
    const weir_section *const *members; /* ends with NULL, or is NULL */
};

typedef struct weir_config_file weir_config_file;

/* Only one may be open at a time. What it gives out lies in the arena. */
weir_config_file *weir_config_file_open(weir_arena *arena, const char *path,
                                        const weir_section *top, weir_error *err);
void weir_config_file_destroy(weir_config_file **self_p);
cfg_t *weir_config_file_top(const weir_config_file *self);

/* Sets the target's fields to the section's values, or else to their defaults. */
bool weir_config_file_fill(weir_config_file *self, cfg_t *section, const weir_section *kind,
                           void *target, weir_error *err);
/* Where a key is set. If it is not, or is NULL, where the section starts. */
weir_span weir_config_file_span(const weir_config_file *self, cfg_t *section, const char *key);
