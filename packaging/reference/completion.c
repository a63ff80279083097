/* packaging/reference/completion.c: completion for bash, zsh and fish. */
#include <string.h>

#include "packaging/reference/reference.h"

#define NOTICE "# Completion for weir, generated from its option tables.\n"

/* What may be typed in some place, beside any fixed words. */
typedef enum { ANYTHING, FILES, FOLDERS, COMMANDS } offer;

/* By what help calls it, such as `FILE.cql` or `QUERY=URI`. */
static offer offer_for(const char *name)
{
    if (!name)
        return ANYTHING;
    if (strstr(name, "FILE") || strstr(name, "URI"))
        return FILES;
    return strstr(name, "DIR") ? FOLDERS : strstr(name, "COMMAND") ? COMMANDS : ANYTHING;
}

static void print_words(const char *const *words)
{
    for (size_t i = 0; words && words[i]; i++)
        printf("%s%s", i ? " " : "", words[i]);
}

/* Text within single quotes, with a backslash before each of the `special` characters. */
static void print_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else if (*text != '`')
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

/* ---- bash ------------------------------------------------------------------------------------ */

static const char *const bash_offers[] = {
    [ANYTHING] = "", [FILES] = "files", [FOLDERS] = "folders", [COMMANDS] = "commands"};

static void print_bash_command(const weir_command *command)
{
    const weir_option *first = command->options.rows, *end = first + command->options.count;
    printf("    %s)\n        options='", command->name);
    for (const weir_option *option = first; option < end; option++)
        printf("--%s ", option->name);
    printf("--help'\n        offer='%s' words='", bash_offers[offer_for(command->operands)]);
    print_words(command->verbs);
    puts("'\n        case $before in");
    for (const weir_option *option = first; option < end; option++) {
        if (option->type == WEIR_OPTION_FLAG)
            continue;
        printf("        --%s", option->name);
        if (option->letter)
            printf(" | -%c", option->letter);
        printf(") options='' offer='%s' words='", bash_offers[offer_for(option->value_name)]);
        print_words(option->choices);
        puts("' ;;");
    }
    puts("        esac\n        ;;");
}

void weir_write_bash(const weir_command_list *commands)
{
    fputs(NOTICE "_weir() {\n"
                 "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
                 "    local command=${COMP_WORDS[1]} options='' offer='' words='' each\n"
                 "    ((COMP_CWORD > 1)) || command=''\n"
                 "    case $command in\n"
                 "    '') options='--help --version' offer=commands ;;\n",
          stdout);
    for (size_t i = 0; i < commands->count; i++)
        print_bash_command(commands->items[i]);
    fputs("    esac\n    [[ $offer != commands ]] || words='", stdout);
    for (size_t i = 0; i < commands->count; i++)
        printf("%s%s", i ? " " : "", commands->items[i]->name);
    fputs("'\n"
          "    # A command takes only one of its words.\n"
          "    for each in \"${COMP_WORDS[@]:2:COMP_CWORD > 2 ? COMP_CWORD - 2 : 0}\"; do\n"
          "        if [[ $options && \" $words \" == *\" $each \"* ]]; then words=''; fi\n"
          "    done\n"
          "    if [[ $word == -* ]]; then words=$options offer=''; fi\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "    case $offer in\n"
          "    files) compopt -o default ;;\n"
          "    folders) compopt -o dirnames ;;\n"
          "    esac\n"
          "}\n"
          "complete -F _weir weir\n",
          stdout);
}

/* ---- zsh ------------------------------------------------------------------------------------- */

static void print_zsh_action(offer what, const char *const *words)
{
    static const char *const actions[] = {[ANYTHING] = " ",
                                          [FILES] = "_files",
                                          [FOLDERS] = "_files -/",
                                          [COMMANDS] = "{_describe command commands}"};
    fputs(words ? "(" : actions[what], stdout);
    print_words(words);
    fputs(words ? ")" : "", stdout);
}

static void print_zsh_option(const weir_option *option)
{
    const char *value = weir_option_value_name(option);
    fputs(option->type == WEIR_OPTION_LIST ? "            '*'" : "            ", stdout);
    if (option->letter)
        printf("{-%c%s,", option->letter, value ? "+" : "");
    printf("--%s%s%s'[", option->name, value ? "=" : "", option->letter ? "}" : "");
    print_quoted(option->help, "\\[]$");
    putchar(']');
    if (value) {
        putchar(':');
        print_quoted(value, ":");
        putchar(':');
        if (strstr(value, "=URI"))
            fputs("{compset -P 1 \"*=\"; _files}", stdout);
        else
            print_zsh_action(offer_for(value), option->choices);
    }
    puts("' \\");
}

void weir_write_zsh(const weir_command_list *commands)
{
    puts("#compdef weir\n" NOTICE "local -a commands=(");
    for (size_t i = 0; i < commands->count; i++) {
        printf("    '%s:", commands->items[i]->name);
        print_quoted(commands->items[i]->summary, "");
        puts("'");
    }
    puts(")\n"
         "if ((CURRENT == 2)); then\n"
         "    _describe command commands\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    for (size_t i = 0; i < commands->count; i++) {
        const weir_command *command = commands->items[i];
        printf("    %s)\n        _arguments -S \\\n", command->name);
        for (size_t j = 0; j < command->options.count; j++)
            print_zsh_option(&command->options.rows[j]);
        if (command->operands) {
            printf("            '%s:argument:", command->verbs ? "1" : "*");
            print_zsh_action(offer_for(command->operands), command->verbs);
            puts(command->verbs ? "' '2:name: ' \\" : "' \\");
        }
        puts("            '--help[describe this command]'\n        ;;");
    }
    puts("esac");
}

/* ---- fish ------------------------------------------------------------------------------------ */

static void print_fish_offer(offer what, const char *const *words)
{
    static const char *const flags[] = {[ANYTHING] = " -f",
                                        [FILES] = " -F",
                                        [FOLDERS] = " -f -a '(__fish_complete_directories)'",
                                        [COMMANDS] = " -f -a '(complete -C \"weir \")'"};
    fputs(flags[what], stdout);
    fputs(words ? " -a '" : "", stdout);
    print_words(words);
    fputs(words ? "'" : "", stdout);
}

static void print_fish_help(const char *help)
{
    fputs(" -d '", stdout);
    print_quoted(help, "\\");
    puts("'");
}

static void print_fish_command(const weir_command *command)
{
    printf("complete -c weir -n __fish_use_subcommand -f -a %s", command->name);
    print_fish_help(command->summary);
    printf("complete -c weir -n '__weir_is %s'", command->name);
    print_fish_offer(offer_for(command->operands), command->verbs);
    putchar('\n');
    for (size_t i = 0; i < command->options.count; i++) {
        const weir_option *option = &command->options.rows[i];
        printf("complete -c weir -n '__weir_is %s' -l %s", command->name, option->name);
        if (option->letter)
            printf(" -s %c", option->letter);
        if (option->type != WEIR_OPTION_FLAG) {
            fputs(" -r", stdout);
            print_fish_offer(offer_for(option->value_name), option->choices);
        }
        print_fish_help(option->help);
    }
}

void weir_write_fish(const weir_command_list *commands)
{
    puts(NOTICE "function __weir_is\n"
                "    set -l words (commandline -opc)\n"
                "    test \"$words[2]\" = $argv[1]\n"
                "end\n"
                "complete -c weir -l help -d 'describe weir, or this command'\n"
                "complete -c weir -n __fish_use_subcommand -l version -d 'print the version'");
    for (size_t i = 0; i < commands->count; i++)
        print_fish_command(commands->items[i]);
}
