/* cli/main.c: finds the command, reads its arguments, and gives help. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/adapter_help.h"
#include "cli/command.h"
#include "cli/replication/replication.h"
#include "cli/stop.h"

#define VERSION "0.1.0"

static const weir_command help_command;

/* In the order that `weir help` lists them. */
static const weir_command *const commands[] = {
    &weir_command_run,          &weir_command_check,      &weir_command_explain,
    &weir_command_infer,        &weir_command_up,         &weir_command_down,
    &weir_command_manager,      &weir_command_deploy,     &weir_command_stop,
    &weir_command_start,        &weir_command_remove,     &weir_command_scale,
    &weir_command_drain,        &weir_command_wait,       &weir_command_status,
    &weir_command_streams,      &weir_command_pub,        &weir_command_sub,
    &weir_command_subscription, &weir_command_suspend,    &weir_command_resume,
    &weir_command_rejects,      &weir_command_exceptions, &weir_command_logs,
    &weir_command_keygen,       &weir_command_internal,   &help_command,
};

/* Names that are kept for commands to come. */
static const char *const unbuilt[] = {
    "exceptions",
    "console",
};

void weir_command_complain(const weir_error *err)
{
    /* A message with an excerpt starts with its place, where editors look for it. */
    if (!err->excerpt[0])
        fputs("weir: ", stderr);
    weir_error_print(err, stderr);
}

static const weir_command *find_command(const char *name, weir_error *err)
{
    weir_guess guess = {.typed = name};
    for (size_t i = 0; i < WEIR_LENGTH(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        if (commands[i]->summary)
            weir_guess_offer(&guess, commands[i]->name);
    }
    weir_fail(err, "there is no command \"%s\"", name);
    for (size_t i = 0; i < WEIR_LENGTH(unbuilt); i++) {
        if (strcmp(unbuilt[i], name) == 0) {
            weir_fail(err, "the command \"%s\" is not built yet", name);
            guess.best = NULL;
        }
    }
    const char *extension = strrchr(name, '.');
    if (extension && strcmp(extension, ".cql") == 0)
        weir_error_hint(err, "try \"weir run %s\"", name);
    else if (!weir_error_suggest(err, &guess))
        weir_error_hint(err, "\"weir help\" lists the commands");
    return NULL;
}

static void print_overview(FILE *out)
{
    fputs("Weir runs continuous queries, written in CQL, over streams of records.\n\n"
          "usage: weir COMMAND [ARGUMENT]...\n\n",
          out);
    for (size_t i = 0; i < WEIR_LENGTH(commands); i++)
        if (commands[i]->summary)
            fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n\"weir help COMMAND\" describes one, and \"weir --version\" prints the version.\n",
          out);
}

static void print_help(const weir_command *command)
{
    printf("usage: weir %s%s%s%s\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "",
           command->options.count ? " [OPTION]..." : "");
    if (command->summary)
        printf("\nweir %s %s.\n", command->name, command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    if (command->options.count)
        putchar('\n');
    weir_options_help(&command->options, stdout);
    if (command->examples)
        printf("\nExamples:\n%s", command->examples);
}

typedef struct {
    bool markdown;
} help_settings;

static weir_exit help(const weir_invocation *call, weir_error *err)
{
    const help_settings *settings = call->settings;
    if (call->operands.count == 0) {
        print_overview(stdout);
        return WEIR_EXIT_DONE;
    }
    if (strchr(call->operands.items[0], ':'))
        return weir_print_adapter_help(call->arena, call->operands.items[0], settings->markdown,
                                       err)
                   ? WEIR_EXIT_DONE
                   : WEIR_EXIT_MISTAKE;
    const weir_command *command = find_command(call->operands.items[0], err);
    if (!command)
        return WEIR_EXIT_MISTAKE;
    if (settings->markdown)
        weir_options_markdown(&command->options, true, stdout);
    else
        print_help(command);
    return WEIR_EXIT_DONE;
}

static const weir_option help_options[] = {
    {.name = "markdown",
     .type = WEIR_OPTION_FLAG,
     .offset = offsetof(help_settings, markdown),
     .help = "print the command's options as a Markdown table"},
};

static const weir_command help_command = {
    .name = "help",
    .operands = "[COMMAND]",
    .most_operands = 1,
    .summary = "lists the commands, or describes one, or an adapter such as kafka:",
    .options = WEIR_OPTIONS(help_options),
    .settings_size = sizeof(help_settings),
    .run = help,
};

static bool asks_for_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool count_operands(const weir_command *command, const weir_strings *operands,
                           weir_error *err)
{
    if (operands->count < command->least_operands)
        return weir_fail(err, "\"weir %s\" needs %s", command->name, command->operands);
    if (operands->count > command->most_operands)
        return weir_fail(err, "\"%s\" is one argument too many for \"weir %s\"",
                         operands->items[command->most_operands], command->name);
    return true;
}

static bool find_verb(const weir_command *command, weir_invocation *call, weir_error *err)
{
    if (!command->verbs || call->operands.count == 0)
        return true;
    weir_guess guess = {.typed = call->operands.items[0]};
    for (call->verb = 0; command->verbs[call->verb]; call->verb++) {
        if (strcmp(command->verbs[call->verb], guess.typed) == 0)
            return true;
        weir_guess_offer(&guess, command->verbs[call->verb]);
    }
    weir_fail(err, "\"%s\" is not something that \"weir %s\" does", guess.typed, command->name);
    if (!weir_error_suggest(err, &guess))
        weir_error_hint(err, "it takes %s", command->operands);
    return false;
}

static weir_exit invoke(const weir_command *command, char **arguments, size_t count,
                        weir_error *err)
{
    for (size_t i = 0; i < count && strcmp(arguments[i], "--") != 0; i++) {
        if (asks_for_help(arguments[i])) {
            print_help(command);
            return WEIR_EXIT_DONE;
        }
    }
    weir_invocation call = {.arena = weir_arena_new(), .verb = -1};
    call.settings = weir_arena_alloc(call.arena, command->settings_size);
    weir_options_init(&command->options, call.settings);
    weir_exit status = WEIR_EXIT_MISTAKE;
    if (weir_options_read_arguments(&command->options, call.settings, call.arena, arguments, count,
                                    &call.operands, err) &&
        find_verb(command, &call, err) && count_operands(command, &call.operands, err))
        status = command->run(&call, err);
    else if (!err->hint[0])
        weir_error_hint(err, "see \"weir help %s\"", command->name);
    weir_arena_destroy(&call.arena);
    return status;
}

static weir_exit dispatch(char **arguments, size_t count, weir_error *err)
{
    if (count == 0) {
        print_overview(stderr);
        return WEIR_EXIT_MISTAKE;
    }
    if (strcmp(arguments[0], "--version") == 0) {
        puts("weir " VERSION);
        return WEIR_EXIT_DONE;
    }
    const weir_command *command =
        asks_for_help(arguments[0]) ? &help_command : find_command(arguments[0], err);
    return command ? invoke(command, arguments + 1, count - 1, err) : WEIR_EXIT_MISTAKE;
}

static void prepare_process(void)
{
    /* An output must not take the place of a closed standard error, and get its messages. What
     * fills the gap is open the wrong way round, so that using it still fails. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", fd ? O_RDONLY : O_WRONLY) != fd)
            _exit(WEIR_EXIT_FAILED);

    /* Batches come and go all the time. By default glibc would hand their memory back to the
     * kernel after each one, and fault it in again for the next. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);

    /* Every partition of an input is an open file. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = WEIR_MAX(files.rlim_cur, WEIR_MIN(files.rlim_max, (rlim_t)65536));
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* A write past `ulimit -f` then fails with a cause, like one to a full disk. */
    signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    prepare_process();
    weir_error err = {0};
    weir_exit status = dispatch(argv + 1, (size_t)argc - 1, &err);
    if (status == WEIR_EXIT_DONE && fflush(stdout) != 0) {
        weir_fail_errno(&err, "could not write standard output");
        status = WEIR_EXIT_FAILED;
    }
    if (err.message[0])
        weir_command_complain(&err);
    /* A shell ends its script or loop only if the child died of the signal. */
    if (weir_stop_signal())
        raise(weir_stop_signal());
    return (int)status;
}
