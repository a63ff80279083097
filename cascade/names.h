/* cascade/names.h: the rules for the names of publishers and subscribers. A name belongs to the
 * process that claimed it last, which is known by the random epoch in its greetings. */
#pragma once
#include "cascade/transport/transport.h"

enum { WEIR_MOST_NAME_BYTES = 255, WEIR_MOST_NAMES_A_LOG = 10000 };

/* What a named client's greeting says in `text`. With none, it returns to a name that it has. */
#define WEIR_NAME_CLAIM "claim"
#define WEIR_NAME_FORGET "forget"

/* A reader has all through `after`, and `rank` rows of the instant 1 ns later. */
typedef struct {
    weir_time after;
    uint64_t rank;
} weir_position;

static inline bool weir_position_is_before(weir_position a, weir_position b)
{
    return a.after < b.after || (a.after == b.after && a.rank < b.rank);
}

bool weir_name_check(const char *name, weir_error *err);
/* In these, `kind` is "publisher" or "subscriber". Checks that a log with `count` names has room
 * for the greeting's. */
bool weir_name_check_room(const char *kind, size_t count, const weir_greeting *greeting,
                          weir_error *err);
/* Tells a process that it no longer has the greeting's name, and returns false. */
bool weir_name_explain_taken(const char *kind, const weir_greeting *greeting, weir_error *err);

/* The last processes to have claimed a name that is another's. */
typedef struct {
    uint64_t epochs[4];
} weir_claimants;

/* A claim may come from a process that has since died, having been held up on the way, and must not
 * unseat its successor. So the first from each process is refused for now: only a live one asks
 * again. Returns whether this one has, and otherwise closes the channel. */
bool weir_name_vet_claim(weir_claimants *self, const weir_greeting *greeting,
                         weir_channel **channel_p);
