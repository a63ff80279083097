/* node/adapters/pcap/streams.h: puts TCP segments back in order, and gives each connection's bytes
 * once to a dialogue. Its time is that of the packets. It does no I/O and belongs to one thread. */
#pragma once
#include "node/adapters/pcap/dialogue.h"

typedef struct weir_streams weir_streams;

/* To stay within `most_bytes`, it forgets the connections that have been quiet for longest. They
 * are numbered from `first_number`. */
weir_streams *weir_streams_new(const weir_http_audience *audience, size_t most_bytes,
                               uint64_t first_number);
void weir_streams_destroy(weir_streams **self_p);

void weir_streams_take(weir_streams *self, const weir_segment *segment, weir_time time);
/* The capture has ended: gives what waits behind gaps, and rejects what is not complete. */
void weir_streams_finish(weir_streams *self);
size_t weir_streams_size(const weir_streams *self);
