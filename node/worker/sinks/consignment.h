/* node/worker/sinks/consignment.h: shows an output's batches to a plug-in as weir.h describes them,
 * in its format if it has one. It belongs to one thread. */
#pragma once
#include "node/formats/writer.h"
#include "node/worker/sinks/courier.h"

typedef struct {
    weir_arena *scratch;
    weir_writer *writer; /* or NULL */
    weir_buffer header, bytes;
    bool mirror;
} weir_consignment;

/* Fills in the face's settings, heading and header, which lie in the arena or in itself. */
bool weir_consignment_init(weir_consignment *self, weir_arena *arena,
                           const weir_consignee *consignee, weir_destination *face,
                           weir_error *err);
void weir_consignment_destroy(weir_consignment *self);
/* The result lasts as long as the batch, and until the next call. */
weir_output_rows weir_consignment_show(weir_consignment *self, const weir_batch *batch);
