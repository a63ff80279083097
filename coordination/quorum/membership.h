/* coordination/quorum/membership.h: how etcd's members come to be those that are wanted, one safe
 * change at a time. Pure functions. Members are named by their peer URLs. */
#pragma once
#include "coordination/etcd/etcd.h"

typedef enum {
    WEIR_JOIN_RESUME, /* start with the data that is here */
    WEIR_JOIN_FOUND,  /* start a new cluster with the other founders */
    WEIR_JOIN_ENTER,  /* start as the member that is listed and has never run */
    WEIR_JOIN_RETIRE, /* remove the member that lost its data, and look again */
    WEIR_JOIN_APPLY,  /* add a learner, and look again */
    WEIR_JOIN_LEAVE,  /* it is not a member, and not wanted as one */
} weir_join_step;

/* What a host does before it starts its member. `members` is what the others say, or NULL if none
 * answers; `served` is whether the data that is here has ever been part of a working cluster. */
weir_join_step weir_membership_join(const weir_members *members, const char *own, bool served,
                                    bool wanted);

/* The leader's next change, if there is one: learners are promoted once they run, and a member that
 * is not wanted goes when all that are can vote. If its host is not `alive` it goes at once, since
 * etcd admits nobody while a member is missing. */
bool weir_membership_tend(const weir_members *members, const weir_strings *wanted,
                          const weir_strings *alive, weir_member_change *change,
                          const weir_member **member);

const weir_member *weir_members_find(const weir_members *members, const char *peer_url);
