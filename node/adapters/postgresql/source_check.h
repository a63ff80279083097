/* node/adapters/postgresql/source_check.h: whether a source can give what is wanted of it. Where
 * SQL would put it right, the hint is that SQL. Nothing here changes the source. */
#pragma once
#include "node/adapters/postgresql/source_table.h"

/* Its version and wal_level, the user's rights, and room for the slot, whose name may not be
 * another program's. */
bool weir_source_check_server(weir_pg_session *session, const char *slot);

/* Gives the columns that a subscription takes of a table, in the arena. */
bool weir_source_check_columns(weir_pg_visit *visit, const weir_subscription_spec *spec,
                               const weir_source_table *table, weir_arena *arena,
                               weir_track_columns *out);
/* What any new partition can undo: that all the table's changes are sent, and name their row. */
bool weir_source_check_partitions(weir_pg_visit *visit, const weir_subscription_spec *spec,
                                  const weir_source_table *table,
                                  const weir_track_columns *columns);
/* Those two, and also the table's kind, its replica identity, the user's rights and the filter. */
bool weir_source_check_table(weir_pg_session *session, const weir_subscription_spec *spec,
                             const weir_source_table *table, weir_arena *arena,
                             weir_track_columns *out);
/* That none of the tables, whose ids are a list, is a partition of another. */
bool weir_source_check_apart(weir_pg_session *session, const char *ids);
/* Whether the key among those columns is the table's own. */
bool weir_source_key_is_own(const weir_source_table *table, const weir_track_columns *columns);
/* Sets the track's `loose_key` and `deferred_key`, by its columns. */
void weir_source_judge_key(const weir_source_table *table, weir_track *track);
