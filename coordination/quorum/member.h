/* coordination/quorum/member.h: a host's own member of etcd: its command line, and how it joins. */
#pragma once
#include "coordination/host/roster.h"

/* Fails with what to install. */
bool weir_member_installed(weir_error *err);

/* The command for a member among these peers, who `exist` already or are founding the cluster. */
weir_launch weir_member_launch(const weir_settings *settings, weir_arena *arena,
                               const weir_strings *peers, bool exist);

/* The start of the member's process. It makes this host a member if it must, which may take until
 * the others allow it, and then becomes etcd. It returns true if the host has no place there. */
bool weir_member_run(const weir_settings *settings, weir_slot *slot, weir_error *err);

/* Whether the host's data has been part of a working cluster. The mark lies beside that data, so a
 * lost disk loses both. */
bool weir_member_has_served(const weir_settings *settings);
void weir_member_mark_served(const weir_settings *settings);
/* Fails if that data belongs to a member with another address, port or use of keys. */
bool weir_member_check_data(const weir_settings *settings, weir_arena *arena, weir_error *err);
/* How to reach every member but this host's. It may have no URLs. */
weir_etcd_access weir_member_others(const weir_settings *settings, weir_arena *arena);
