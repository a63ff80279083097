/* A table of options as --help lists it, and as the reference pages do. */
#include <stdlib.h>
#include <string.h>

#include "core/options.h"

enum { HELP_COLUMN = 28, HELP_WIDTH = 100 };

static int print_dashed(const weir_option *row, FILE *out)
{
    int width = row->letter ? fprintf(out, "-%c, ", row->letter) : 0;
    width += fprintf(out, "--%s", row->name);
    return width +
           (weir_option_value_name(row) ? fprintf(out, " %s", weir_option_value_name(row)) : 0);
}

static void print_wrapped(const char *text, int column, FILE *out)
{
    for (bool first = true; *text; first = false) {
        int size = (int)strcspn(text, " ");
        if (first ? column >= HELP_COLUMN - 1 : column + 1 + size > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", WEIR_MAX(HELP_COLUMN - column, 1), "", size, text);
        text += size + (text[size] == ' ');
    }
    fputc('\n', out);
}

void weir_options_help(const weir_options *table, FILE *out)
{
    for (size_t i = 0; i < table->count; i++) {
        const weir_option *row = &table->rows[i];
        int column = fprintf(out, "%*s", row->letter ? 2 : 6, "");
        column += print_dashed(row, out);
        char *help = weir_option_describe(row);
        char *text = row->initial ? weir_format("%s (default: %s)", help, row->initial) : NULL;
        print_wrapped(text ? text : help, column, out);
        free(text);
        free(help);
    }
}

void weir_options_markdown(const weir_options *table, bool dashed, FILE *out)
{
    fputs("| Option | Default | Meaning |\n|---|---|---|\n", out);
    for (size_t i = 0; i < table->count; i++) {
        const weir_option *row = &table->rows[i];
        fputs("| `", out);
        if (dashed)
            print_dashed(row, out);
        else
            fputs(row->name, out);
        fputs("` |", out);
        if (row->initial)
            fprintf(out, " `%s`", row->initial);
        char *help = weir_option_describe(row);
        fprintf(out, " | %s |\n", help);
        free(help);
    }
}
