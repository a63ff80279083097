/* options NAME: prints an option table that `weir help` does not, in Markdown, for the manual.
 *
 * NAME is `timing`, `reading`, `writing`, `cluster`, or a section of the cluster file. */
#include <stdio.h>
#include <string.h>

#include "coordination/config/config.h"
#include "node/cql/input.h"
#include "node/formats/options.h"

static const weir_options *table_named(const char *name)
{
    if (strcmp(name, "timing") == 0)
        return &weir_timing_option_table;
    if (strcmp(name, "reading") == 0)
        return &weir_read_option_table;
    if (strcmp(name, "writing") == 0)
        return &weir_write_option_table;
    return weir_config_options(strcmp(name, "cluster") == 0 ? "" : name);
}

int main(int argc, char **argv)
{
    const weir_options *table = argc == 2 ? table_named(argv[1]) : NULL;
    if (!table) {
        fputs("usage: options timing|reading|writing|cluster|SECTION\n", stderr);
        return 2;
    }
    weir_options_markdown(table, false, stdout);
    return 0;
}
