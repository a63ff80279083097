#include "coordination/quorum/membership.h"

#include <string.h>

const weir_member *weir_members_find(const weir_members *members, const char *peer_url)
{
    for (size_t i = 0; i < members->count; i++)
        if (strcmp(members->items[i].peer_url, peer_url) == 0)
            return &members->items[i];
    return NULL;
}

weir_join_step weir_membership_join(const weir_members *members, const char *own, bool served,
                                    bool wanted)
{
    if (!members)
        return served ? WEIR_JOIN_RESUME : wanted ? WEIR_JOIN_FOUND : WEIR_JOIN_LEAVE;
    const weir_member *listed = weir_members_find(members, own);
    if (!listed)
        return wanted ? WEIR_JOIN_APPLY : WEIR_JOIN_LEAVE;
    if (!listed->started)
        return WEIR_JOIN_ENTER;
    /* A member that has forgotten its votes must never come back under the same identity. */
    return served ? WEIR_JOIN_RESUME : WEIR_JOIN_RETIRE;
}

bool weir_membership_tend(const weir_members *members, const weir_strings *wanted,
                          const weir_strings *alive, weir_member_change *change,
                          const weir_member **member)
{
    size_t voters = 0;
    for (size_t i = 0; i < members->count; i++) {
        *member = &members->items[i];
        if (!weir_strings_have(wanted, (*member)->peer_url))
            continue;
        *change = WEIR_MEMBER_PROMOTE;
        if ((*member)->learner && (*member)->started)
            return true;
        voters += !(*member)->learner && (*member)->started;
    }
    *change = WEIR_MEMBER_REMOVE;
    for (size_t i = 0; i < members->count && voters > 0; i++) {
        *member = &members->items[i];
        const char *url = (*member)->peer_url;
        if (!weir_strings_have(wanted, url) &&
            (voters == wanted->count || (*member)->learner || !weir_strings_have(alive, url)))
            return true;
    }
    return false;
}
