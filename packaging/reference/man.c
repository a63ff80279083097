/* packaging/reference/man.c: the commands, in roff. */
#include <stdlib.h>

#include "cli/help/help.h"
#include "packaging/reference/reference.h"

/* Left alone, roff would typeset these, and what is copied from the page would not run. */
static const char *const escapes[128] = {
    ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq",
    ['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha",
};

/* What stands between backticks becomes bold, and an empty line starts a paragraph. */
static void print_text(const char *text)
{
    bool bold = false;
    for (const char *at = text; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        bool starts_line = at == text || at[-1] == '\n';
        if (starts_line && byte == '.')
            fputs("\\&", stdout);
        if (starts_line && byte == '\n')
            puts(".PP");
        else if (byte == '`')
            fputs((bold = !bold) ? "\\fB" : "\\fR", stdout);
        else if (byte < WEIR_LENGTH(escapes) && escapes[byte])
            fputs(escapes[byte], stdout);
        else
            putchar(byte);
    }
}

static void print_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    print_text(text);
    fputs(after, stdout);
}

static void print_option(const weir_option *option)
{
    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    print_between("\\fB\\-\\-", option->name, "\\fR");
    if (weir_option_value_name(option))
        print_between(" \\fI", weir_option_value_name(option), "\\fR");
    char *help = weir_option_describe(option);
    print_between("\n", help, "");
    free(help);
    if (option->initial)
        print_between(" (default: ", option->initial, ")");
    putchar('\n');
}

static void print_command(const weir_command *command)
{
    char *usage = weir_help_usage(command);
    print_between(".SS \"", usage, "\"\n");
    free(usage);
    printf("\\fBweir %s\\fR", command->name);
    print_between(" ", command->summary, ".\n");
    if (command->details)
        print_between("", command->details, "\n");
    for (size_t i = 0; i < command->options.count; i++)
        print_option(&command->options.rows[i]);
    if (command->examples)
        print_between(".PP\n.EX\n", command->examples, ".EE\n");
}

void weir_write_man(const weir_command_list *commands)
{
    for (size_t i = 0; i < commands->count; i++)
        print_command(commands->items[i]);
}
