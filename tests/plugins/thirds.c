/* A dispatcher for tests: by the first column modulo 3, of which 0 is rejected. */
#include "weir.h"

static void run(weir_dispatch_call *call)
{
    if (call->heading.attributes[0].kind != WEIR_KIND_BIGINT)
        call->failure = "the first column must be a BIGINT";
    for (size_t row = 0; !call->failure && row < call->count; row++)
        call->targets[row] = (uint32_t)(call->columns[0].integers[row] % 3);
}

WEIR_DISPATCH_FUNCTION = {WEIR_ABI_VERSION, run};
