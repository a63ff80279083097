/* core/options.h: settings described by a table. One constant row gives an option's name, type,
 * default, range, field and help; parsing, --help and the reference pages all read it. */
#pragma once
#include "core/arena.h"
#include "core/error.h"

/* Each names the C type of its field. */
typedef enum {
    WEIR_OPTION_FLAG,     /* bool */
    WEIR_OPTION_INTEGER,  /* int64_t */
    WEIR_OPTION_DURATION, /* int64_t nanoseconds, from `5 seconds` */
    WEIR_OPTION_SIZE,     /* int64_t bytes, from `512MB`; every unit is a power of 1024 */
    WEIR_OPTION_CHOICE,   /* int, or an enum: the word's place in `choices` */
    WEIR_OPTION_TEXT,     /* const char *, which borrows the value */
    WEIR_OPTION_LIST,     /* weir_strings: it may be repeated, on a command line only */
} weir_option_type;

typedef struct {
    const char *name;
    weir_option_type type;
    size_t offset;
    const char *help;
    const char *initial;        /* the default as a user would write it, or NULL for none */
    int64_t least, most;        /* a `most` of 0 is no limit */
    const char *const *choices; /* ends with NULL */
    char letter;                /* its short form on a command line */
    const char *value_name;     /* such as FILE, for help */
} weir_option;

typedef struct {
    const weir_option *rows;
    size_t count;
} weir_options;
#define WEIR_OPTIONS(rows)      \
    {                           \
        rows, WEIR_LENGTH(rows) \
    }

/* Sets each field that has a default, and leaves the others alone. */
void weir_options_init(const weir_options *table, void *target);
/* Names ignore case. Returns NULL if there is no such option. */
const weir_option *weir_options_find(const weir_options *table, const char *name);
/* Offers every name to a guess, for callers that look in several tables. */
void weir_options_offer(const weir_options *table, weir_guess *guess);
bool weir_options_set(const weir_options *table, void *target, const char *name, const char *value,
                      weir_error *err);

/* Reads `--name value`, `--name=value`, `-n value` and `--flag`, in any order, until `--`. What is
 * not an option goes to `operands`. It does not set the defaults. */
bool weir_options_read_arguments(const weir_options *table, void *target, weir_arena *arena,
                                 char *const *arguments, size_t count, weir_strings *operands,
                                 weir_error *err);

/* What help calls its value, such as FILE; or NULL for a flag. */
const char *weir_option_value_name(const weir_option *row);
/* Its help, with the choices if there are any. The caller frees it. */
char *weir_option_describe(const weir_option *row);
/* Lists the options as --help does. */
void weir_options_help(const weir_options *table, FILE *out);
/* Writes a Markdown table, with the names spelled for a command line if `dashed`. */
void weir_options_markdown(const weir_options *table, bool dashed, FILE *out);

/* Reads `4096`, `64 kB`, `512MB` or `1.5GiB`. */
bool weir_size_parse(const char *text, int64_t *bytes, weir_error *err);

/* Such as `1.5 GB`, rounded for people. Use it in place: weir_size_name(n).text */
typedef struct {
    char text[24];
} weir_size_spelling;
weir_size_spelling weir_size_name(int64_t bytes);
