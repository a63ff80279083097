/* A handler of changes that notes each in the table `tally`, and then refuses a quantity of 700. */
#include <string.h>

#include "weir.h"

static void apply(weir_change_call *call)
{
    const char *const *row = call->new_row ? call->new_row : call->old_row;
    const char *values[] = {call->operation, row[0]};
    if (call->run(call, "INSERT INTO tally VALUES ($1, $2)", values, 2) &&
        strcmp(row[2], "700") == 0)
        call->refuse(call, "that is too many");
}

WEIR_CHANGE_HANDLER(tally) = {WEIR_ABI_VERSION, apply};
