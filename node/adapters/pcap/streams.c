#include "node/adapters/pcap/streams.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <xxhash.h>

#include "core/time.h"

enum {
    BUCKETS = 1 << 16,
    MOST_EARLY_BYTES = 4 << 20, /* behind one gap, after which it is given up on */
    MOST_EARLY_PIECES = 4096,
    WIDEST_WINDOW = 1 << 30, /* a segment further ahead than this is not of this connection */
};
#define LONGEST_QUIET (600 * WEIR_SECOND)

/* A segment that came before its turn. */
typedef struct piece piece;
struct piece {
    piece *next;
    weir_segment segment;
    char bytes[];
};

typedef struct {
    bool begun, has_syn, closed;
    uint32_t first, next; /* sequence numbers */
    piece *early, *last_early;
    size_t early_bytes, early_count;
} direction;

typedef struct connection connection;
struct connection {
    weir_peer peers[2]; /* the lesser first */
    LIST_ENTRY(connection) in_bucket;
    TAILQ_ENTRY(connection) by_use;
    direction directions[2];
    weir_dialogue *dialogue;
    weir_time last_seen;
    size_t size;
};

LIST_HEAD(bucket, connection);

struct weir_streams {
    const weir_http_audience *audience;
    size_t size, most_bytes;
    uint64_t next_number;
    TAILQ_HEAD(, connection) by_use; /* the quietest first */
    struct bucket buckets[BUCKETS];
};

/* How far `a` is past `b`, in numbers that wrap. */
static int32_t ahead(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b);
}

/* Gives what is new in a segment that starts no later than the next byte. */
static void deliver(connection *self, int side, const weir_segment *segment)
{
    direction *it = &self->directions[side];
    size_t old = it->next - segment->sequence, captured = segment->payload.size;
    size_t size = captured + segment->missing;
    if (it->closed || old > size)
        return;
    if (old < captured)
        weir_dialogue_take(self->dialogue, side,
                           (weir_text){segment->payload.bytes + old, captured - old});
    if (size > WEIR_MAX(old, captured))
        weir_dialogue_miss(self->dialogue, side, size - WEIR_MAX(old, captured));
    it->next = segment->sequence + (uint32_t)size;
    it->closed = segment->flags & WEIR_TCP_FIN;
    if (it->closed)
        weir_dialogue_end(self->dialogue, side, NULL);
}

static piece *take_early(direction *it)
{
    piece *first = it->early;
    it->early = first->next;
    it->early_bytes -= sizeof *first + first->segment.payload.size;
    it->early_count--;
    return first;
}

static void deliver_early(connection *self, int side)
{
    direction *it = &self->directions[side];
    while (it->early && ahead(it->early->segment.sequence, it->next) <= 0) {
        piece *first = take_early(it);
        deliver(self, side, &first->segment);
        free(first);
    }
}

/* Stops waiting for anything before a sequence number. */
static void give_up_before(connection *self, int side, uint32_t sequence)
{
    direction *it = &self->directions[side];
    while (ahead(sequence, it->next) > 0) {
        uint32_t to = it->early && ahead(sequence, it->early->segment.sequence) > 0
                          ? it->early->segment.sequence
                          : sequence;
        if (!it->closed)
            weir_dialogue_miss(self->dialogue, side, to - it->next);
        it->next = to;
        deliver_early(self, side);
    }
}

static void keep_early(direction *it, const weir_segment *segment)
{
    size_t size = segment->payload.size;
    piece *fresh = weir_alloc(sizeof *fresh + size), **place = &it->early;
    fresh->segment = *segment;
    fresh->segment.payload.bytes = memcpy(fresh->bytes, segment->payload.bytes, size);
    if (it->early && ahead(segment->sequence, it->last_early->segment.sequence) >= 0)
        place = &it->last_early->next;
    while (*place && ahead(segment->sequence, (*place)->segment.sequence) >= 0)
        place = &(*place)->next;
    fresh->next = *place;
    *place = fresh;
    it->last_early = fresh->next ? it->last_early : fresh;
    it->early_bytes += sizeof *fresh + size;
    it->early_count++;
}

static void take_data(connection *self, int side, const weir_segment *segment)
{
    direction *it = &self->directions[side];
    int32_t distance = ahead(segment->sequence, it->next);
    if (distance <= 0) {
        deliver(self, side, segment);
        deliver_early(self, side);
    } else if (!it->closed && distance < WIDEST_WINDOW) {
        keep_early(it, segment);
    }
    while (it->early && (it->early_bytes > MOST_EARLY_BYTES || it->early_count > MOST_EARLY_PIECES))
        give_up_before(self, side, it->early->segment.sequence);
}

/* Bytes that the other side has received will not be sent again. A capture may show a bare
 * acknowledgement just before them, though, so one counts only if something waits on it. */
static void take_acknowledgement(connection *self, int side, const weir_segment *segment)
{
    const direction *other = &self->directions[!side];
    bool matters =
        segment->payload.size ||
        (other->early && ahead(segment->acknowledged, other->early->segment.sequence) > 0);
    /* One more may be only the FIN. */
    int32_t distance = ahead(segment->acknowledged, other->next);
    if (matters && other->begun && !other->closed && distance > !other->early &&
        distance < WIDEST_WINDOW)
        give_up_before(self, !side, segment->acknowledged);
}

static void wind_up(connection *self, const char *reason)
{
    for (int side = 0; side < 2; side++) {
        direction *it = &self->directions[side];
        while (it->early)
            give_up_before(self, side, it->early->segment.sequence);
        weir_dialogue_end(self->dialogue, side, reason);
        it->closed = true;
    }
}

static void drop(weir_streams *self, connection *it)
{
    LIST_REMOVE(it, in_bucket);
    TAILQ_REMOVE(&self->by_use, it, by_use);
    self->size -= it->size;
    for (int side = 0; side < 2; side++)
        while (it->directions[side].early)
            free(take_early(&it->directions[side]));
    weir_dialogue_destroy(&it->dialogue);
    free(it);
}

static void retire(weir_streams *self, connection *it, const char *reason)
{
    wind_up(it, reason);
    drop(self, it);
}

static bool reuses_ports(const direction *it, const weir_segment *segment)
{
    return (segment->flags & (WEIR_TCP_SYN | WEIR_TCP_ACK)) == WEIR_TCP_SYN &&
           (it->begun || it->closed) && !(it->has_syn && it->first == segment->sequence);
}

/* A connection that has closed is kept, so that a late retransmission is not taken for news. */
static connection *find(weir_streams *self, const weir_segment *segment, int side)
{
    weir_peer peers[2];
    peers[side] = segment->from;
    peers[!side] = segment->to;
    struct bucket *bucket =
        &self->buckets[XXH3_64bits_withSeed(peers, sizeof peers, (uintptr_t)self) % BUCKETS];
    connection *it = LIST_FIRST(bucket);
    while (it && memcmp(it->peers, peers, sizeof peers) != 0)
        it = LIST_NEXT(it, in_bucket);
    if (it && !reuses_ports(&it->directions[side], segment))
        return it;
    if (it)
        retire(self, it, "a new connection has taken its ports");
    if (!segment->payload.size && !(segment->flags & WEIR_TCP_SYN))
        return NULL;
    it = weir_alloc(sizeof *it);
    memcpy(it->peers, peers, sizeof peers);
    it->dialogue = weir_dialogue_new(self->audience, it->peers, self->next_number++);
    LIST_INSERT_HEAD(bucket, it, in_bucket);
    TAILQ_INSERT_TAIL(&self->by_use, it, by_use);
    return it;
}

static void take_segment(connection *self, int side, weir_segment segment)
{
    direction *it = &self->directions[side];
    bool syn = segment.flags & WEIR_TCP_SYN, data = segment.payload.size || segment.missing;
    if (!it->begun && (syn || data))
        *it = (direction){.begun = true,
                          .has_syn = syn,
                          .closed = it->closed,
                          .first = segment.sequence,
                          .next = segment.sequence + syn};
    segment.sequence += syn;
    if (segment.flags & WEIR_TCP_RST) {
        wind_up(self, "its connection was reset");
        return;
    }
    if (segment.flags & WEIR_TCP_ACK)
        take_acknowledgement(self, side, &segment);
    if (it->begun && (data || segment.flags & WEIR_TCP_FIN))
        take_data(self, side, &segment);
}

void weir_streams_take(weir_streams *self, const weir_segment *segment, weir_time time)
{
    for (connection *it; (it = TAILQ_FIRST(&self->by_use)) && it->last_seen < time - LONGEST_QUIET;)
        retire(self, it, "its connection has been quiet for 10 minutes");
    int side = memcmp(&segment->from, &segment->to, sizeof segment->from) > 0;
    connection *it = find(self, segment, side);
    if (!it)
        return;
    take_segment(it, side, *segment);
    it->last_seen = time;
    TAILQ_REMOVE(&self->by_use, it, by_use);
    TAILQ_INSERT_TAIL(&self->by_use, it, by_use);
    self->size -= it->size;
    it->size = sizeof *it + it->directions[0].early_bytes + it->directions[1].early_bytes +
               weir_dialogue_size(it->dialogue);
    self->size += it->size;
    while (self->size > self->most_bytes)
        retire(self, TAILQ_FIRST(&self->by_use),
               "its connection was dropped to stay within the option \"memory\"");
}

void weir_streams_finish(weir_streams *self)
{
    while (!TAILQ_EMPTY(&self->by_use))
        retire(self, TAILQ_FIRST(&self->by_use), "the capture has ended");
}

weir_streams *weir_streams_new(const weir_http_audience *audience, size_t most_bytes,
                               uint64_t first_number)
{
    weir_streams *self = weir_alloc(sizeof *self);
    self->audience = audience;
    self->most_bytes = most_bytes;
    self->next_number = first_number;
    TAILQ_INIT(&self->by_use);
    return self;
}

void weir_streams_destroy(weir_streams **self_p)
{
    weir_streams *self = *self_p;
    *self_p = NULL;
    for (connection *it = self ? TAILQ_FIRST(&self->by_use) : NULL, *next; it; it = next) {
        next = TAILQ_NEXT(it, by_use);
        drop(self, it);
    }
    free(self);
}

size_t weir_streams_size(const weir_streams *self)
{
    return self->size;
}
