/* Any bytes, as packets. Each starts with two bytes: how to take it, and its size. Some are whole
 * packets; the rest are payloads, nearly in order, so that the fuzzer need not invent TCP. */
#include <pcap/dlt.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"
#include "node/adapters/pcap/streams.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MEMORY = 8192 };

static void hear(void *context, const weir_http_message *message)
{
    *(size_t *)context += weir_utf8_characters(message->uri) +
                          weir_utf8_characters(message->reason) +
                          weir_utf8_characters(message->headers[0]);
}

static void hear_reject(void *context, const char *reason, const char *about)
{
    *(size_t *)context += strlen(reason) + strlen(about);
}

static weir_segment made_up(uint8_t how, weir_text payload, uint32_t next[2])
{
    static const uint8_t flags[] = {WEIR_TCP_ACK, WEIR_TCP_FIN, WEIR_TCP_SYN, WEIR_TCP_RST};
    static const int8_t shifts[] = {0, -9, 9, 70};
    int side = how & 1;
    weir_segment segment = {.from.port = (uint16_t)side,
                            .to.port = !side,
                            .sequence = next[side] + (uint32_t)shifts[how >> 1 & 3],
                            .acknowledged = next[!side],
                            .flags = flags[how >> 3 & 3],
                            .payload = payload,
                            .missing = how >> 5 & 3};
    next[side] += (uint32_t)payload.size + segment.missing;
    return segment;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int link_types[] = {DLT_EN10MB, DLT_RAW, DLT_LINUX_SLL2, DLT_NULL};
    static const char *headers[] = {"Host"};
    size_t heard = 0;
    const weir_http_audience audience = {{headers, 1, 1}, hear, hear_reject, &heard};
    weir_streams *streams = weir_streams_new(&audience, MEMORY, 1);
    uint32_t next[2] = {UINT32_MAX - 50, 0};
    for (size_t at = 0, part; at + 2 <= size; at += 2 + part) {
        uint8_t how = data[at];
        part = WEIR_MIN(data[at + 1], size - at - 2);
        char *copy = memcpy(malloc(part + !part), data + at + 2, part);
        weir_segment segment = made_up(how, (weir_text){copy, part}, next);
        if (how < 0x80 ||
            weir_packet_read(link_types[how & 3], segment.payload, part + (how & 0x7c), &segment))
            weir_streams_take(streams, &segment, (weir_time)at * 1000000000);
        free(copy);
        WEIR_ASSERT(weir_streams_size(streams) <= MEMORY);
    }
    weir_streams_finish(streams);
    weir_streams_destroy(&streams);
    return 0;
}
