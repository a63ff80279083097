/* node/adapters/pcap/packet.h: finds the TCP segment in a captured packet. Pure functions. */
#pragma once
#include "core/types.h"

/* An IPv4 address is mapped into IPv6. It has no padding, so it may be hashed and compared whole.
 */
typedef struct {
    uint8_t address[16];
    uint16_t port;
} weir_peer;

enum { WEIR_TCP_FIN = 1, WEIR_TCP_SYN = 2, WEIR_TCP_RST = 4, WEIR_TCP_ACK = 16 };

typedef struct {
    weir_peer from, to;
    uint32_t sequence, acknowledged;
    uint8_t flags;
    weir_text payload;
    uint32_t missing; /* bytes after those, which were sent but not captured */
} weir_segment;

/* For one of libpcap's DLT_ numbers. */
bool weir_link_type_is_known(int link_type);
/* Returns false for what is not TCP, or is a fragment, or is cut inside its headers. */
bool weir_packet_read(int link_type, weir_text captured, size_t sent_size, weir_segment *out);

typedef struct {
    char address[48], whole[64]; /* such as ::1 and [::1]:80 */
} weir_peer_spelling;
weir_peer_spelling weir_peer_name(const weir_peer *peer);
