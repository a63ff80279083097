#include "cli/help/adapter_help.h"

#include <string.h>

#include "node/adapters/adapter.h"
#include "node/adapters/built_in.h"
#include "node/adapters/module.h"

static void describe(weir_arena *arena, const char *way, const weir_adapter_facts *facts,
                     weir_options common, bool markdown)
{
    weir_options own = weir_adapter_options(arena, facts);
    weir_option *rows = WEIR_NEW(arena, weir_option, own.count + common.count);
    for (size_t i = 0; i < own.count + common.count; i++)
        rows[i] = i < own.count ? own.rows[i] : common.rows[i - own.count];
    weir_options all = {rows, own.count + common.count};
    printf(markdown ? "%s `%s` %s. It is %s.\n\n" : "%s %s %s. It is %s.\n", way,
           facts->usage ? facts->usage : "", facts->summary ? facts->summary : "has no summary",
           weir_guarantee_name(facts->guarantee));
    if (markdown)
        weir_options_markdown(&all, false, stdout);
    for (size_t i = 0; !markdown && i < all.count; i++)
        printf("  %s=%s\n      %s\n", rows[i].name, rows[i].initial ? rows[i].initial : "",
               rows[i].help);
}

bool weir_print_adapter_help(weir_arena *arena, const char *uri, bool markdown, weir_error *err)
{
    const char *colon = strchr(uri, ':');
    weir_uri parts = {.scheme = weir_arena_text(arena, uri, (size_t)(colon - uri)),
                      .path = colon + 1};
    weir_module_set_plugin_folder(".");
    bool file = strcmp(parts.scheme, "file") == 0;
    const weir_input_adapter *input =
        file ? &weir_follow_input : weir_module_find_input(&parts, err);
    const weir_output_adapter *output =
        file ? NULL : weir_module_find_output(&parts, &(weir_error){0});
    if (input)
        describe(arena, "The input", &input->facts,
                 input->split ? weir_share_option_table : (weir_options){0}, markdown);
    if (input && output)
        putchar('\n');
    if (output)
        describe(arena, "The output", &output->facts,
                 output->database || output->facts.keyed ? weir_key_option_table
                                                         : (weir_options){0},
                 markdown);
    if (output)
        *err = (weir_error){0};
    return input || output;
}
