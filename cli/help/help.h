/* cli/help/help.h: what `weir help` and --help print, from the commands' own tables. */
#pragma once
#include "cli/command.h"

void weir_help_overview(FILE *out);
void weir_help_command(const weir_command *command, FILE *out);
/* Such as `weir stop GROUP [OPTION]...`, with no newline. The caller frees it. */
char *weir_help_usage(const weir_command *command);
