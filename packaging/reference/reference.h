/* packaging/reference/reference.h: the table of commands, as other programs read it. Each function
 * writes to standard output. They run when Weir is built, and are no part of it. */
#pragma once
#include "cli/command.h"

/* The commands that users are told of. */
typedef WEIR_LIST(const weir_command *) weir_command_list;

/* The body of the man page's COMMANDS section. */
void weir_write_man(const weir_command_list *commands);
void weir_write_bash(const weir_command_list *commands);
void weir_write_zsh(const weir_command_list *commands);
void weir_write_fish(const weir_command_list *commands);
