/* node/formats/messages.h: turns separate messages, such as Kafka's, into batches and rejects. Each
 * holds whole records and no header, and one that is broken never harms the next. It does no I/O
 * and belongs to one thread. */
#pragma once
#include "node/formats/reader.h"

typedef struct weir_message_reader weir_message_reader;

typedef struct {
    weir_text bytes; /* with none, as in a tombstone, it holds no record */
    uint64_t number; /* the `line` of its records; numbers go up, and stay below 2^44 */
} weir_message;

/* With no format in the options, each message's content says what it is. */
weir_message_reader *weir_message_reader_new(const weir_reader_setup *setup, weir_error *err);
void weir_message_reader_destroy(weir_message_reader **self_p);

/* Copies the messages, which together must be under 2 GiB. The result always has a batch. */
weir_records weir_message_reader_read(weir_message_reader *self, const weir_message *messages,
                                      size_t count);

/* Appends what the messages so far have settled, the delimiter and the decimal marks, so that a
 * new reader takes those that follow as this one would. */
void weir_message_reader_save(const weir_message_reader *self, weir_buffer *out);
/* Whether some saved bytes are those, and not a weir_reader's. */
bool weir_message_reader_has_saved(weir_text saved);
void weir_message_reader_restore(weir_message_reader *self, weir_text saved);
