/* packaging/reference/generate.c: `generate man|bash|zsh|fish`. */
#include <string.h>

#include "packaging/reference/reference.h"

static const struct {
    const char *name;
    void (*write)(const weir_command_list *commands);
} writers[] = {
    {"man", weir_write_man},
    {"bash", weir_write_bash},
    {"zsh", weir_write_zsh},
    {"fish", weir_write_fish},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < WEIR_LENGTH(writers); i++) {
        if (strcmp(argv[1], writers[i].name) != 0)
            continue;
        weir_arena *arena = weir_arena_new();
        weir_command_list commands = {0};
        for (const weir_command_row *row = weir_commands; row->command; row++)
            if (row->command->summary)
                WEIR_PUSH(arena, commands, row->command);
        writers[i].write(&commands);
        weir_arena_destroy(&arena);
        return fflush(stdout) == 0 ? WEIR_EXIT_DONE : WEIR_EXIT_FAILED;
    }
    fputs("usage: generate man|bash|zsh|fish\n", stderr);
    return WEIR_EXIT_MISTAKE;
}
