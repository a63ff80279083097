#include "cli/help/help.h"

#include <stdlib.h>
#include <string.h>

#include "cli/help/adapter_help.h"
#include "node/adapters/module.h"

void weir_help_overview(FILE *out)
{
    fputs("Weir runs continuous queries, written in CQL, over streams of records.\n\n"
          "usage: weir COMMAND [ARGUMENT]...\n",
          out);
    for (const weir_command_row *row = weir_commands; row->command; row++) {
        if (row->heading)
            fprintf(out, "\n%s:\n", row->heading);
        if (row->command->summary)
            fprintf(out, "  %-13s %s\n", row->command->name, row->command->summary);
    }
    fputs("\nTo start from a file of your own:\n"
          "  weir infer data.csv > first.cql\n"
          "  echo 'REGISTER QUERY q SELECT * FROM data;' >> first.cql\n"
          "  weir run first.cql data.csv    # add --console for a live chart\n"
          "\n\"weir help COMMAND\" has its options and examples, and \"weir --version\" prints the "
          "version.\n",
          out);
}

char *weir_help_usage(const weir_command *command)
{
    return weir_format("weir %s%s%s%s", command->name, command->operands ? " " : "",
                       command->operands ? command->operands : "",
                       command->options.count ? " [OPTION]..." : "");
}

static void print_indented(const char *lines, FILE *out)
{
    for (int size; *lines; lines += size + (lines[size] == '\n')) {
        size = (int)strcspn(lines, "\n");
        fprintf(out, "  %.*s\n", size, lines);
    }
}

void weir_help_command(const weir_command *command, FILE *out)
{
    char *usage = weir_help_usage(command);
    fprintf(out, "usage: %s\n", usage);
    free(usage);
    if (command->summary)
        fprintf(out, "\nweir %s %s.\n", command->name, command->summary);
    if (command->details)
        fprintf(out, "\n%s\n", command->details);
    if (command->options.count) {
        fputs("\nOptions:\n", out);
        weir_options_help(&command->options, out);
    }
    if (command->examples) {
        fputs("\nExamples:\n", out);
        print_indented(command->examples, out);
    }
}

static void print_section(const weir_command *command)
{
    char *usage = weir_help_usage(command);
    printf("\n### `weir %s`\n\n`%s` %s.\n", command->name, usage, command->summary);
    free(usage);
    if (command->details)
        printf("\n%s\n", command->details);
    if (command->options.count) {
        putchar('\n');
        weir_options_markdown(&command->options, true, stdout);
    }
    if (command->examples)
        printf("\n```sh\n%s```\n", command->examples);
}

static void print_reference(void)
{
    for (const weir_command_row *row = weir_commands; row->command; row++) {
        if (row->heading)
            printf("%s## %s\n", row == weir_commands ? "" : "\n", row->heading);
        if (row->command->summary)
            print_section(row->command);
    }
}

static void suggest_adapter(const char *name, weir_error *err)
{
    weir_guess guess = {.typed = name};
    weir_guess_offer(&guess, "file");
    for (size_t i = 0; weir_module_schemes[i]; i++)
        weir_guess_offer(&guess, weir_module_schemes[i]);
    if (guess.best)
        weir_error_hint(err, "try \"weir help %s:\"", guess.best);
}

typedef struct {
    bool markdown;
} help_settings;

static weir_exit help(const weir_invocation *call, weir_error *err)
{
    const help_settings *settings = call->settings;
    if (call->operands.count == 0) {
        if (settings->markdown)
            print_reference();
        else
            weir_help_overview(stdout);
        return WEIR_EXIT_DONE;
    }
    const char *topic = call->operands.items[0];
    if (strchr(topic, ':'))
        return weir_print_adapter_help(call->arena, topic, settings->markdown, err)
                   ? WEIR_EXIT_DONE
                   : WEIR_EXIT_MISTAKE;
    const weir_command *command = weir_command_find(topic, err);
    if (!command) {
        suggest_adapter(topic, err);
        return WEIR_EXIT_MISTAKE;
    }
    if (settings->markdown)
        weir_options_markdown(&command->options, true, stdout);
    else
        weir_help_command(command, stdout);
    return WEIR_EXIT_DONE;
}

static const weir_option options[] = {
    {.name = "markdown",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(help_settings, markdown),
     .help = "print its options as a Markdown table, or with no COMMAND the whole reference"},
};

const weir_command weir_command_help = {
    .name = "help",
    .operands = "[COMMAND]",
    .most_operands = 1,
    .summary = "lists the commands, or describes one, or an adapter such as kafka:",
    .examples = "weir help run\n"
                "# The options that follow the ? in a URI\n"
                "weir help postgresql:\n",
    .options = WEIR_OPTIONS(options),
    .settings_size = sizeof(help_settings),
    .run = help,
};
