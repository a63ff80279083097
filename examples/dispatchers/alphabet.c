/* A custom dispatcher: shares the letters A to Z evenly among the instances, by the first letter of
 * the first column. A tuple that starts with anything else is rejected.
 *
 *     dispatch = "custom(alphabet.so)" */
#include <weir.h>

static void run(weir_dispatch_call *call)
{
    if (call->heading.count == 0 || call->heading.attributes[0].kind != WEIR_KIND_VARCHAR) {
        call->failure = "the first column must be a VARCHAR";
        return;
    }
    const weir_vector *names = &call->columns[0];
    for (size_t row = 0; row < call->count; row++) {
        if ((names->nulls && names->nulls[row]) || names->strings[row].size == 0)
            continue;
        uint32_t letter = (uint32_t)((unsigned char)names->strings[row].bytes[0] | 0x20) - 'a';
        if (letter < 26)
            call->targets[row] = 1 + letter * call->target_count / 26;
    }
}

WEIR_DISPATCH_FUNCTION = {WEIR_ABI_VERSION, run};
