/* node/formats/cells/spans.h: one field of many records as it lies in the input, quotes and all. A
 * kernel that reads these saves the making of a column of cells. */
#pragma once
#include "core/types.h"

typedef struct {
    const char *bytes;
    const uint32_t *marks; /* offsets of the bytes between fields */
    const uint32_t *rows;  /* for each record, the number of the mark before the field */
} weir_spans;

WEIR_INLINE weir_text weir_spans_at(weir_spans self, size_t row)
{
    const uint32_t *around = self.marks + self.rows[row];
    uint32_t start = around[0] + 1;
    return (weir_text){self.bytes + start, around[1] - start};
}
