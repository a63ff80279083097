#include "node/adapters/postgresql/source_publication.h"

#include <string.h>

#define ALL_OPTIONS "(publish_via_partition_root, publish = 'insert, update, delete, truncate')"
#define INSERTS_OPTIONS "(publish_via_partition_root, publish = 'insert, truncate')"

/* The one for inserts is the first thing that a capture makes, and the last that it drops. */
bool weir_publication_check_own(weir_pg_session *session, const char *slot)
{
    if (!weir_pg_run(
            session,
            "SELECT kind, remedy FROM ("
            "  SELECT 'slot', slot_name, format('SELECT pg_drop_replication_slot(%%L)', slot_name)"
            "    FROM pg_replication_slots"
            "  UNION ALL SELECT 'publication', pubname, format('DROP PUBLICATION %%I', pubname)"
            "    FROM pg_publication) thing(kind, name, remedy) "
            "WHERE name = '%s' AND NOT EXISTS"
            "  (SELECT FROM pg_publication WHERE pubname = '%s" WEIR_INSERTS_SUFFIX "')",
            slot, slot))
        return false;
    if (weir_pg_rows(session) == 0)
        return true;
    weir_fail(&session->visit->err, "the %s \"%s\" exists, and is not a capture's of this database",
              weir_pg_text(session, 0, 0), slot);
    return weir_error_hint(&session->visit->err,
                           "choose another name with the option slot; or if nothing needs it: %s;",
                           weir_pg_text(session, 0, 1));
}

bool weir_publication_drop(weir_pg_session *session, const char *slot)
{
    return weir_pg_run(session, "DROP PUBLICATION IF EXISTS \"%s\", \"%s" WEIR_INSERTS_SUFFIX "\"",
                       slot, slot);
}

bool weir_publication_create(weir_pg_session *session, const char *slot)
{
    return weir_publication_drop(session, slot) &&
           weir_pg_run(session,
                       "CREATE PUBLICATION \"%s" WEIR_INSERTS_SUFFIX "\" WITH " INSERTS_OPTIONS,
                       slot) &&
           weir_pg_run(session, "CREATE PUBLICATION \"%s\" WITH " ALL_OPTIONS, slot);
}

bool weir_publication_sweep(weir_pg_session *session)
{
    if (!weir_pg_run(session, "SELECT string_agg(pubname, ', ') FROM pg_publication "
                              "WHERE pg_has_role(pubowner, 'USAGE') AND substring(pubname FROM "
                              "'^" WEIR_TEMPORARY_PREFIX "([0-9]+)(" WEIR_INSERTS_SUFFIX ")?$') "
                              "NOT IN (SELECT pid::text FROM pg_stat_activity)"))
        return false;
    const char *names = weir_pg_text(session, 0, 0);
    return !names || weir_pg_run(session, "DROP PUBLICATION IF EXISTS %s", names);
}

typedef WEIR_LIST(weir_track *) track_list;

static bool needs_identity(const track_list *tracks)
{
    bool needs = false;
    for (size_t i = 0; i < tracks->count; i++)
        needs |= weir_subscription_needs_identity(tracks->items[i]->spec);
    return needs;
}

/* A track that has once sifted goes on doing so, since the log behind it was published wider. */
static const char *push_filters(weir_pg_visit *visit, const track_list *tracks)
{
    const char *any = NULL, *first = tracks->items[0]->spec->filter;
    bool pushed = true, alike = true, with_identity = needs_identity(tracks);
    for (size_t i = 0; i < tracks->count; i++) {
        const weir_subscription_spec *spec = tracks->items[i]->spec;
        pushed &=
            spec->filter && spec->pushes && weir_subscription_needs_identity(spec) == with_identity;
        alike &= pushed && strcmp(spec->filter, first) == 0;
        const char *own = weir_source_filter(visit, spec->filter);
        any = any ? weir_arena_format(visit->scratch, "%s OR %s", any, own) : own;
    }
    for (size_t i = 0; i < tracks->count; i++)
        tracks->items[i]->sifts |= tracks->items[i]->spec->filter && !alike;
    return pushed ? weir_arena_format(visit->scratch, " WHERE (%s)", any) : "";
}

static bool is_taken(const track_list *tracks, const char *name)
{
    for (size_t i = 0; i < tracks->count; i++)
        for (size_t c = 0; c < tracks->items[i]->columns.count; c++)
            if (strcmp(tracks->items[i]->columns.items[c].shape.name, name) == 0)
                return true;
    return false;
}

/* A list keeps the source from dropping its columns, so there is none unless it leaves some out. */
static const char *push_columns(weir_pg_visit *visit, const track_list *tracks,
                                const weir_source_table *table)
{
    bool pushed = table->kind == 'r' && !table->full_identity, fewer = false;
    for (size_t i = 0; i < tracks->count; i++) {
        const weir_track *track = tracks->items[i];
        pushed &= track->spec->columns.count && track->spec->pushes && !track->sifts;
    }
    const char *list = "";
    for (size_t c = 0; pushed && c < table->columns.count; c++) {
        const weir_source_column *column = &table->columns.items[c];
        const char *name = column->column.shape.name;
        if (column->key_place || is_taken(tracks, name))
            list = weir_pg_list_add(visit, list, weir_pg_quote_name(visit, name));
        else
            fewer |= !column->generated;
    }
    return fewer && *list ? weir_arena_format(visit->scratch, " (%s)", list) : "";
}

/* The joined tracks of the table of track `at`, or none unless that is the first of them. */
static track_list tracks_of(weir_pg_visit *visit, const weir_capture_position *position, size_t at)
{
    track_list tracks = {0};
    for (size_t i = 0; i < position->tracks.count; i++) {
        weir_track *track = position->tracks.items[i];
        if (track->relation != position->tracks.items[at]->relation ||
            track->life.phase == WEIR_PHASE_IDLE)
            continue;
        if (i != at && tracks.count == 0)
            break;
        WEIR_PUSH(visit->scratch, tracks, track);
    }
    return tracks;
}

static bool set_tables(weir_pg_session *session, const char *slot, const char *suffix,
                       const char *options, const char *tables)
{
    if (!weir_pg_run(session, "ALTER PUBLICATION \"%s%s\" SET %s", slot, suffix, options))
        return false;
    if (*tables)
        return weir_pg_run(session, "ALTER PUBLICATION \"%s%s\" SET TABLE %s", slot, suffix,
                           tables);
    if (!weir_pg_run(
            session,
            "SELECT string_agg('ONLY ' || prrelid::regclass, ', ') FROM pg_publication_rel "
            "JOIN pg_publication p ON p.oid = prpubid WHERE pubname = '%s%s'",
            slot, suffix))
        return false;
    tables = weir_pg_text(session, 0, 0);
    return !tables ||
           weir_pg_run(session, "ALTER PUBLICATION \"%s%s\" DROP TABLE %s", slot, suffix, tables);
}

bool weir_publication_update(weir_pg_session *session, const char *slot,
                             weir_capture_position *position)
{
    weir_pg_visit *visit = session->visit;
    const char *lists[2] = {"", ""}; /* by whether they need a replica identity */
    for (size_t i = 0; i < position->tracks.count; i++) {
        track_list tracks = tracks_of(visit, position, i);
        weir_source_table table;
        if (tracks.count == 0)
            continue;
        if (!weir_source_table_read(session, tracks.items[0]->relation, &table))
            return false;
        const char *where = push_filters(visit, &tracks), **list = &lists[needs_identity(&tracks)];
        *list = weir_pg_list_add(visit, *list,
                                 weir_arena_format(visit->scratch, "%s%s%s", table.rows,
                                                   push_columns(visit, &tracks, &table), where));
    }
    return weir_pg_run(session, "BEGIN") &&
           set_tables(session, slot, "", ALL_OPTIONS, lists[true]) &&
           set_tables(session, slot, WEIR_INSERTS_SUFFIX, INSERTS_OPTIONS, lists[false]) &&
           weir_pg_run(session, "COMMIT");
}

bool weir_publication_verify(weir_pg_session *session, const char *slot,
                             const weir_capture_position *position)
{
    if (!weir_pg_run(
            session,
            "SELECT prrelid FROM pg_publication_rel JOIN pg_publication p "
            "ON p.oid = prpubid WHERE pubviaroot AND pubinsert AND pubtruncate AND"
            "  ((pubname = '%s' AND pubupdate AND pubdelete) OR pubname = '%s" WEIR_INSERTS_SUFFIX
            "')",
            slot, slot))
        return false;
    for (size_t i = 0; i < position->tracks.count; i++) {
        const weir_track *track = position->tracks.items[i];
        bool published = track->life.phase == WEIR_PHASE_IDLE;
        for (size_t row = 0; !published && row < weir_pg_rows(session); row++)
            published = weir_pg_number(session, row, 0) == track->relation;
        if (!published)
            return weir_fail(&session->visit->err,
                             "subscription \"%s\" cannot follow table \"%s\": it has been taken "
                             "out of publication \"%s\", or that has been altered",
                             track->subscription, track->name, slot);
    }
    return true;
}
