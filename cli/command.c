#include "cli/command.h"

#include <string.h>

#include "core/log.h"

const weir_command_row weir_commands[] = {
    {&weir_command_run, "Queries"},
    {&weir_command_check, NULL},
    {&weir_command_explain, NULL},
    {&weir_command_infer, NULL},
    {&weir_command_up, "Hosts"},
    {&weir_command_down, NULL},
    {&weir_command_manager, NULL},
    {&weir_command_keygen, NULL},
    {&weir_command_drain, NULL},
    {&weir_command_deploy, "Groups"},
    {&weir_command_stop, NULL},
    {&weir_command_start, NULL},
    {&weir_command_scale, NULL},
    {&weir_command_remove, NULL},
    {&weir_command_wait, NULL},
    {&weir_command_pub, "Streams"},
    {&weir_command_sub, NULL},
    {&weir_command_status, "Watching"},
    {&weir_command_console, NULL},
    {&weir_command_streams, NULL},
    {&weir_command_rejects, NULL},
    {&weir_command_logs, NULL},
    {&weir_command_subscription, "Replication"},
    {&weir_command_suspend, NULL},
    {&weir_command_resume, NULL},
    {&weir_command_exceptions, NULL},
    {&weir_command_help, "Help"},
    {&weir_command_internal, NULL},
    {NULL, NULL},
};

/* What other tools call our commands, where that is too far off to pass for a slip. */
static const char *command_meant_by(const char *name)
{
    static const char *const synonyms[][2] = {
        {"publish", "pub"},  {"produce", "pub"}, {"subscribe", "sub"},  {"consume", "sub"},
        {"ps", "status"},    {"ls", "status"},   {"list", "status"},    {"rm", "remove"},
        {"apply", "deploy"}, {"lint", "check"},  {"validate", "check"}, {"-V", "--version"},
    };
    for (size_t i = 0; i < WEIR_LENGTH(synonyms); i++)
        if (strcmp(synonyms[i][0], name) == 0)
            return synonyms[i][1];
    return NULL;
}

const weir_command *weir_command_find(const char *name, weir_error *err)
{
    weir_guess guess = {.typed = name, .best = command_meant_by(name)};
    for (const weir_command_row *row = weir_commands; row->command; row++) {
        if (strcmp(row->command->name, name) == 0)
            return row->command;
        if (row->command->summary)
            weir_guess_offer(&guess, row->command->name);
    }
    weir_guess_offer(&guess, "--help");
    weir_guess_offer(&guess, "--version");
    weir_fail(err, "there is no command \"%s\"", name);
    const char *extension = strrchr(name, '.');
    if (extension && strcmp(extension, ".cql") == 0)
        weir_error_hint(err, "try \"weir run %s\"", name);
    else if (strcmp(name, "restart") == 0)
        weir_error_hint(err,
                        "for a group, use \"stop\" and \"start\"; for hosts, \"down\" and \"up\"");
    else if (weir_error_suggest(err, &guess))
        return NULL;
    else if (name[0] == '-')
        weir_error_hint(err, "the command comes first, and then its options; see \"weir help\"");
    else
        weir_error_hint(err, "\"weir help\" lists the commands");
    return NULL;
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

static bool count_operands(const weir_command *command, const weir_strings *operands,
                           weir_error *err)
{
    if (operands->count < command->least_operands)
        return weir_fail(err, "\"weir %s\" needs %s", command->name, command->operands);
    if (operands->count <= command->most_operands)
        return true;
    const char *extra = operands->items[command->most_operands], *extension = strrchr(extra, '.');
    weir_fail(err, "\"%s\" is one argument too many for \"weir %s\"", extra, command->name);
    if (extension && strcmp(extension, ".conf") == 0 &&
        weir_options_find(&command->options, "config"))
        weir_error_hint(err, "name the cluster file with -c %s", extra);
    return false;
}

/* Following belongs to an input, but people look for it where tail has it. */
static void hint_at_following(const weir_command *command, weir_error *err)
{
    if ((command == &weir_command_run || command == &weir_command_pub) &&
        (strstr(err->message, "option \"--follow\"") || strstr(err->message, "option \"-f\"")))
        weir_error_hint(err, "to read a file as it grows, name it as 'FILE?follow=true'");
}

bool weir_command_read(const weir_command *command, weir_arena *arena, char *const *arguments,
                       size_t count, weir_invocation *out, weir_error *err)
{
    *out = (weir_invocation){
        .arena = arena, .settings = weir_arena_alloc(arena, command->settings_size), .verb = -1};
    weir_options_init(&command->options, out->settings);
    if (weir_options_read_arguments(&command->options, out->settings, arena, arguments, count,
                                    &out->operands, err) &&
        find_verb(command, out, err) && count_operands(command, &out->operands, err))
        return true;
    hint_at_following(command, err);
    if (!err->hint[0])
        weir_error_hint(err, "see \"weir help %s\"", command->name);
    return false;
}

void weir_command_complain(const weir_error *err)
{
    /* A message with an excerpt starts with its place, where editors look for it. */
    if (!err->excerpt[0] && !weir_log_is_json())
        fputs("weir: ", stderr);
    weir_tell_error(WEIR_LOG_ERROR, err);
}
