/* core/json_text.h: any bytes as a JSON string, for people to read. */
#pragma once
#include "core/buffer.h"
#include "core/types.h"

/* Appends it with its quotes. A byte that is not UTF-8 is shown as the four characters \xNN. */
void weir_json_put_text(weir_buffer *out, weir_text text);
/* The same for no more than the first `most` bytes, with an ellipsis in place of any rest. */
void weir_json_put_brief(weir_buffer *out, weir_text text, size_t most);
