#include "node/adapters/pcap/packet.h"

#include <arpa/inet.h>
#include <net/ethernet.h>
#include <pcap/dlt.h>
#include <stdio.h>

#include "node/formats/bytes/big_endian.h"

enum { NO_TYPE = -1, VLAN_SIZE = 4, IPV4_SIZE = 20, IPV6_SIZE = 40, TCP_SIZE = 20 };

static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

typedef struct {
    int link_type;
    uint8_t size;
    int8_t type_at; /* where its EtherType is; with none, the IP header tells its own version */
} link_header;

static const link_header *header_of(int link_type)
{
    static const link_header headers[] = {
        {DLT_EN10MB, 14, 12},   {DLT_LINUX_SLL, 16, 14}, {DLT_LINUX_SLL2, 20, 0},
        {DLT_NULL, 4, NO_TYPE}, {DLT_LOOP, 4, NO_TYPE},  {DLT_RAW, 0, NO_TYPE},
        {DLT_IPV4, 0, NO_TYPE}, {DLT_IPV6, 0, NO_TYPE},
    };
    for (size_t i = 0; i < WEIR_LENGTH(headers); i++)
        if (headers[i].link_type == link_type)
            return &headers[i];
    return NULL;
}

bool weir_link_type_is_known(int link_type)
{
    return header_of(link_type) != NULL;
}

/* What is left of a packet. */
typedef struct {
    weir_text captured;
    size_t sent_size;
} remains;

static uint32_t number_at(const remains *self, size_t at, size_t size)
{
    return (uint32_t)weir_big_unsigned(self->captured.bytes + at, size);
}

static bool pass(remains *self, size_t size)
{
    if (self->captured.size < size)
        return false;
    self->captured = (weir_text){self->captured.bytes + size, self->captured.size - size};
    self->sent_size -= size;
    return true;
}

/* Drops a frame's padding. A length of 0 is that of a segment which the network card will cut up.
 */
static void trim(remains *self, size_t length)
{
    self->sent_size = length ? WEIR_MIN(length, self->sent_size) : self->sent_size;
    self->captured.size = WEIR_MIN(self->captured.size, self->sent_size);
}

static bool pass_link(remains *self, const link_header *header)
{
    enum { SERVICE_VLAN = 0x88a8 };
    if (!header || self->captured.size < header->size)
        return false;
    uint32_t type =
        header->type_at == NO_TYPE ? ETHERTYPE_IP : number_at(self, (size_t)header->type_at, 2);
    pass(self, header->size);
    for (; (type == ETHERTYPE_VLAN || type == SERVICE_VLAN) && self->captured.size >= VLAN_SIZE;
         pass(self, VLAN_SIZE))
        type = number_at(self, 2, 2);
    return (type == ETHERTYPE_IP || type == ETHERTYPE_IPV6) && self->captured.size;
}

static bool pass_ipv4(remains *self, weir_segment *out)
{
    enum { FRAGMENT_BITS = 0x3fff };
    size_t size = (size_t)(number_at(self, 0, 1) & 0xf) * 4;
    if (self->captured.size < IPV4_SIZE || size < IPV4_SIZE ||
        number_at(self, 9, 1) != IPPROTO_TCP || number_at(self, 6, 2) & FRAGMENT_BITS)
        return false;
    memcpy(mempcpy(out->from.address, mapped_prefix, sizeof mapped_prefix),
           self->captured.bytes + 12, 4);
    memcpy(mempcpy(out->to.address, mapped_prefix, sizeof mapped_prefix), self->captured.bytes + 16,
           4);
    trim(self, number_at(self, 2, 2));
    return pass(self, size);
}

static bool pass_ipv6(remains *self, weir_segment *out)
{
    if (self->captured.size < IPV6_SIZE)
        return false;
    uint32_t length = number_at(self, 4, 2), next = number_at(self, 6, 1);
    memcpy(out->from.address, self->captured.bytes + 8, sizeof out->from.address);
    memcpy(out->to.address, self->captured.bytes + 24, sizeof out->to.address);
    pass(self, IPV6_SIZE);
    trim(self, length);
    while ((next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS) &&
           self->captured.size >= 2) {
        next = number_at(self, 0, 1);
        if (!pass(self, 8 * ((size_t)number_at(self, 1, 1) + 1)))
            return false;
    }
    return next == IPPROTO_TCP;
}

bool weir_packet_read(int link_type, weir_text captured, size_t sent_size, weir_segment *out)
{
    enum { LARGEST = 1 << 20 }; /* far past any real packet */
    remains self = {captured, WEIR_MAX(WEIR_MIN(sent_size, (size_t)LARGEST), captured.size)};
    if (!pass_link(&self, header_of(link_type)))
        return false;
    uint32_t version = number_at(&self, 0, 1) >> 4;
    if (!(version == 4 ? pass_ipv4(&self, out) : version == 6 && pass_ipv6(&self, out)) ||
        self.captured.size < TCP_SIZE)
        return false;
    out->from.port = (uint16_t)number_at(&self, 0, 2);
    out->to.port = (uint16_t)number_at(&self, 2, 2);
    out->sequence = number_at(&self, 4, 4);
    out->acknowledged = number_at(&self, 8, 4);
    out->flags = (uint8_t)number_at(&self, 13, 1);
    size_t size = (size_t)(number_at(&self, 12, 1) >> 4) * 4;
    if (size < TCP_SIZE || !pass(&self, size))
        return false;
    out->payload = self.captured;
    out->missing = (uint32_t)(self.sent_size - self.captured.size);
    return true;
}

weir_peer_spelling weir_peer_name(const weir_peer *peer)
{
    weir_peer_spelling name;
    bool four = memcmp(peer->address, mapped_prefix, sizeof mapped_prefix) == 0;
    inet_ntop(four ? AF_INET : AF_INET6, peer->address + (four ? sizeof mapped_prefix : 0),
              name.address, sizeof name.address);
    char *at = stpcpy(stpcpy(name.whole, four ? "" : "["), name.address);
    sprintf(at, "%s:%u", four ? "" : "]", peer->port);
    return name;
}
