/* cli/command.h: what a `weir` command is. Each is one constant, listed in command.c. */
#pragma once
#include "core/options.h"

/* The packages take their version from this line. */
#define WEIR_VERSION "0.1.0"

typedef enum {
    WEIR_EXIT_DONE = 0,
    WEIR_EXIT_FAILED = 1,   /* while running */
    WEIR_EXIT_MISTAKE = 2,  /* in the arguments, CQL or configuration; no output was touched */
    WEIR_EXIT_REJECTED = 3, /* done, but records were rejected */
} weir_exit;

/* A command line that has been checked against its command's table and operand counts. */
typedef struct {
    weir_arena *arena; /* lasts until the command returns */
    void *settings;    /* the struct that the options describe */
    weir_strings operands;
    int verb; /* the first operand's place in the command's `verbs`, or -1 */
} weir_invocation;

typedef struct {
    const char *name;
    const char *operands; /* for the usage line, such as "FILE.cql [INPUT]" */
    size_t least_operands, most_operands;
    const char *const *verbs; /* if the first operand is one of these words, which end with NULL */
    const char *summary;      /* one line; with none, the command is internal and `help` omits it */
    const char *details;      /* more for `help NAME`, or NULL */
    const char *examples;     /* lines for a shell, each with its newline. Comments explain them */
    weir_options options;
    size_t settings_size;
    /* If it leaves a message in `err`, which starts empty, main prints it. */
    weir_exit (*run)(const weir_invocation *call, weir_error *err);
} weir_command;

typedef struct {
    const weir_command *command;
    const char *heading; /* of the family that starts with it, or NULL */
} weir_command_row;
/* In the order that help lists them. It ends with a row that has no command. */
extern const weir_command_row weir_commands[];

const weir_command *weir_command_find(const char *name, weir_error *err);
/* Reads and checks what follows the command's name. `out` borrows the arguments. */
bool weir_command_read(const weir_command *command, weir_arena *arena, char *const *arguments,
                       size_t count, weir_invocation *out, weir_error *err);
/* Prints an error as main would. */
void weir_command_complain(const weir_error *err);

extern const weir_command weir_command_run, weir_command_check, weir_command_explain,
    weir_command_infer;
extern const weir_command weir_command_up, weir_command_down, weir_command_manager,
    weir_command_keygen;
extern const weir_command weir_command_deploy, weir_command_stop, weir_command_start,
    weir_command_remove, weir_command_scale, weir_command_drain, weir_command_wait;
extern const weir_command weir_command_status, weir_command_streams, weir_command_logs,
    weir_command_rejects, weir_command_console, weir_command_internal;
extern const weir_command weir_command_pub, weir_command_sub;
extern const weir_command weir_command_subscription, weir_command_suspend, weir_command_resume,
    weir_command_exceptions;
extern const weir_command weir_command_help;
