/* node/adapters/postgresql/source_publication.h: the two publications behind a slot. One has the
 * slot's name. The other has only inserts and truncates, for tables that need no replica identity.
 */
#pragma once
#include "node/adapters/postgresql/source_table.h"

#define WEIR_INSERTS_SUFFIX "_inserts"
/* A slot that ends with its connection is named for that connection's process. */
#define WEIR_TEMPORARY_PREFIX "weir_temporary_"

/* Fails if the slot's name is taken by a slot or a publication that no capture made. */
bool weir_publication_check_own(weir_pg_session *session, const char *slot);
/* Makes them anew, with no tables. They must be older than the slot. */
bool weir_publication_create(weir_pg_session *session, const char *slot);
bool weir_publication_drop(weir_pg_session *session, const char *slot);
/* Drops those that runs with a temporary slot left when they were killed. */
bool weir_publication_sweep(weir_pg_session *session);

/* Publishes the tables of the tracks that have joined, with as few rows and columns as will do, and
 * says which of them must sift the rows themselves. */
bool weir_publication_update(weir_pg_session *session, const char *slot,
                             weir_capture_position *position);
/* Fails if a track's table is no longer published as it was. */
bool weir_publication_verify(weir_pg_session *session, const char *slot,
                             const weir_capture_position *position);
