/* PostgreSQL sends no changes for the rows of a partition that is attached, detached, dropped or
 * truncated, nor for a column that is replaced, or rewritten as the same type, nor for an enum's
 * label that is renamed. So each track keeps what the catalog said of its table, and the table is
 * loaded again if that shows such a thing. */
#include <inttypes.h>
#include <string.h>

#include "node/adapters/postgresql/capture.h"
#include "node/adapters/postgresql/source_check.h"

/* Each table of an array, numbered from 1, and its partitions. Unlike pg_partition_tree, this takes
 * no locks, and sees what its snapshot does. */
#define WITH_PARTS                                                                              \
    "WITH RECURSIVE part(place, id, attachment) AS ("                                           \
    "  SELECT place, id, '0'::xid FROM unnest('{%s}'::oid[]) WITH ORDINALITY t(id, place)"      \
    "  UNION ALL SELECT place, inhrelid, i.xmin FROM part JOIN pg_inherits i ON inhparent = id" \
    "    JOIN pg_class c ON c.oid = inhrelid WHERE relispartition AND NOT inhdetachpending) "

static bool read_parts(weir_pg_session *session, uint32_t id, weir_table_parts *out)
{
    weir_arena *scratch = session->visit->scratch;
    *out = (weir_table_parts){0};
    if (!weir_pg_run(session,
                     WITH_PARTS
                     "SELECT id, relfilenode, attachment FROM part JOIN pg_class c ON c.oid = id",
                     weir_arena_format(scratch, "%" PRIu32, id)))
        return false;
    for (size_t row = 0; row < weir_pg_rows(session); row++)
        WEIR_PUSH(scratch, *out,
                  (weir_table_part){(uint32_t)weir_pg_number(session, row, 0),
                                    (uint32_t)weir_pg_number(session, row, 1),
                                    (uint32_t)weir_pg_number(session, row, 2)});
    return true;
}

static void keep_parts(weir_capture *self, weir_track *track, const weir_table_parts *parts)
{
    track->parts.count = 0;
    for (size_t i = 0; i < parts->count; i++)
        WEIR_PUSH(self->arena, track->parts, parts->items[i]);
    self->position.version++;
}

bool weir_capture_note_parts(weir_capture *self, weir_pg_session *session, weir_track *track)
{
    weir_table_parts parts;
    if (!read_parts(session, track->relation, &parts))
        return false;
    keep_parts(self, track, &parts);
    track->watched = 0;
    return true;
}

static const weir_table_part *find_part(const weir_table_parts *parts, uint32_t id)
{
    for (size_t i = 0; i < parts->count; i++)
        if (parts->items[i].id == id)
            return &parts->items[i];
    return NULL;
}

static bool is_intact(const weir_table_part *before, const weir_table_part *now)
{
    return before && now && before->file == now->file && before->attachment == now->attachment;
}

/* A table's first file has its id. TRUNCATE of one that has no partitions is in the stream. */
static bool has_lost_rows(const weir_table_parts *before, const weir_table_parts *now)
{
    for (const weir_table_part *part = before->items; part < before->items + before->count; part++)
        if (part->attachment && !is_intact(part, find_part(now, part->id)))
            return true;
    for (const weir_table_part *part = now->items; part < now->items + now->count; part++)
        if (part->attachment && part->file && part->file != part->id &&
            !find_part(before, part->id))
            return true;
    return false;
}

/* A new partition has brought no rows if it is empty, or was created as one. Then some column is
 * still as the command that made the table left it, since attaching alters them all. */
static bool has_gained_rows(weir_capture *self, const weir_table_parts *before,
                            const weir_table_parts *now, bool *gained)
{
    static const char sql[] =
        "SELECT (relkind = 'r' AND pg_relation_size(c.oid) = 0) OR EXISTS"
        "  (SELECT FROM pg_attribute a JOIN pg_attribute ctid USING (attrelid)"
        "    WHERE attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND ctid.attnum = -1"
        "      AND a.xmin = ctid.xmin AND a.cmin = ctid.cmin) "
        "FROM pg_class c WHERE c.oid = %" PRIu32;
    *gained = false;
    for (size_t i = 0; i < now->count && !*gained; i++) {
        const weir_table_part *part = &now->items[i], *old = find_part(before, part->id);
        if (old && old->attachment == part->attachment)
            continue;
        if (!weir_pg_run(&self->control, sql, part->id))
            return false;
        *gained = !weir_pg_flag(&self->control, 0, 0);
    }
    return true;
}

static bool is_rewritten(const weir_table_parts *before, const weir_table_parts *now)
{
    for (size_t i = 0; i < before->count; i++) {
        const weir_table_part *part = find_part(now, before->items[i].id);
        if (part && part->file != before->items[i].file)
            return true;
    }
    return false;
}

/* Whether it still has every column with its type. If not, its next change suspends the capture. */
static bool has_its_columns(const weir_track *track, const weir_source_table *table)
{
    for (size_t c = 0; c < track->columns.count; c++) {
        const weir_track_column *own = &track->columns.items[c];
        const weir_source_column *now = weir_source_table_column(table, own->shape.name);
        if (!now || strcmp(now->column.shape.name, own->shape.name) != 0 ||
            now->column.type != own->type || now->column.modifier != own->modifier)
            return false;
    }
    return true;
}

/* Labels that have only been added change no row. */
static bool is_relabelled(weir_capture *self, const weir_track_column *own,
                          const weir_track_column *now, bool *relabelled)
{
    *relabelled = false;
    if (!own->last_label || own->labels == now->labels)
        return true;
    if (!weir_pg_run(&self->control,
                     "SELECT labels.* FROM pg_type t, LATERAL (" WEIR_PG_LABELS
                     " AND e.oid <= %" PRIu32 ") labels WHERE t.oid = %" PRIu32,
                     own->last_label, own->type))
        return false;
    *relabelled = (uint32_t)weir_pg_number(&self->control, 0, 1) != own->labels;
    return true;
}

/* Brings the track's columns up to date, and sets *altered to one that may hold other values. */
static bool renew_columns(weir_capture *self, weir_track *track, const weir_source_table *table,
                          bool rewritten, const char **altered)
{
    for (size_t c = 0; c < track->columns.count; c++) {
        weir_track_column *own = &track->columns.items[c];
        const weir_track_column *now = &weir_source_table_column(table, own->shape.name)->column;
        bool relabelled;
        if (!is_relabelled(self, own, now, &relabelled))
            return false;
        if (relabelled || (own->number && (now->number != own->number ||
                                           (rewritten && now->definition != own->definition))))
            *altered = own->shape.name;
        weir_track_column_renew(own, now);
    }
    return true;
}

/* Sets *cause if the target may now differ in a way that the subscription cares about. `vanished`
 * is for a partition that has had changes, and that is gone. */
static bool find_cause(weir_capture *self, weir_track *track, const weir_source_table *table,
                       const weir_table_parts *parts, bool vanished, const char **cause)
{
    const weir_subscription_spec *spec = track->spec;
    const char *column = NULL;
    bool gained = false;
    *cause = NULL;
    if (!renew_columns(self, track, table, is_rewritten(&track->parts, parts), &column))
        return false;
    if (track->parts.count == 0)
        return true;
    if (spec->operations & WEIR_TAKES_INSERTS &&
        !has_gained_rows(self, &track->parts, parts, &gained))
        return false;
    if (gained)
        *cause = "a partition has been attached, perhaps with rows";
    else if (!weir_subscription_archives(spec) && (vanished || has_lost_rows(&track->parts, parts)))
        *cause = "a partition has been detached, dropped, truncated or rewritten";
    else if (column && spec->operations & WEIR_TAKES_UPDATES)
        *cause = weir_arena_format(self->visit.scratch,
                                   "its column \"%s\" has been replaced, rewritten or relabelled",
                                   column);
    else if (!weir_source_check_partitions(&self->visit, spec, table, &track->columns))
        *cause = weir_arena_string(self->visit.scratch, self->visit.err.message);
    return true;
}

static bool review(weir_capture *self, weir_track *track, const weir_table_parts *parts,
                   bool vanished)
{
    weir_source_table table;
    const char *cause;
    if (!weir_source_table_read(&self->control, track->relation, &table))
        return false;
    if (!has_its_columns(track, &table))
        return true;
    if (!find_cause(self, track, &table, parts, vanished, &cause))
        return false;
    weir_source_judge_key(&table, track);
    keep_parts(self, track, parts);
    if (!cause)
        return true;
    bool would_repeat =
        weir_subscription_archives(track->spec) && !weir_track_key_count(&track->columns);
    self->visit.call->warn(
        self->visit.call, "subscription \"%s\": table \"%s\" %s: %s", track->subscription,
        track->name,
        would_repeat ? "may have rows that are not sent, and has no key by which to load them again"
                     : "is loaded again",
        cause);
    if (!would_repeat)
        weir_capture_position_reload(&self->position, track);
    return true;
}

bool weir_capture_watch_partition(weir_capture *self, weir_track *track, uint32_t partition)
{
    weir_table_parts parts;
    if (!read_parts(&self->control, track->relation, &parts))
        return false;
    const weir_table_part *now = find_part(&parts, partition);
    return is_intact(find_part(&track->parts, partition), now) || review(self, track, &parts, !now);
}

/* One that is to be loaded has its parts noted then. One that the user fills has them noted as soon
 * as it has joined. */
static bool is_watched(const weir_track *track, bool level)
{
    return (level && track->life.phase == WEIR_PHASE_DISTRIBUTING) ||
           (track->life.phase > WEIR_PHASE_IDLE && !track->goal.loads && track->parts.count == 0);
}

/* One query tells which of any number of tables need a closer look. */
static int64_t *read_digests(weir_capture *self)
{
    weir_pg_session *control = &self->control;
    if (!weir_pg_run(
            control,
            WITH_PARTS
            "SELECT place, sum(hashtext(concat_ws(' ', id, relfilenode, attachment, relreplident,"
            "  (SELECT bit_xor(hashtext(oid || enumlabel)) FROM pg_enum),"
            "  (SELECT array_agg(a.xmin::text ORDER BY attnum) FROM pg_attribute a"
            "    WHERE attrelid = id AND attnum > 0 AND attachment = '0')))) "
            "FROM part JOIN pg_class c ON c.oid = id GROUP BY place",
            weir_capture_table_ids(self)))
        return NULL;
    int64_t *digests = WEIR_NEW(self->visit.scratch, int64_t, self->position.tracks.count);
    for (size_t row = 0; row < weir_pg_rows(control); row++)
        digests[weir_pg_number(control, row, 0) - 1] = weir_pg_number(control, row, 1);
    return digests;
}

bool weir_capture_watch(weir_capture *self, bool level)
{
    const int64_t *digests = read_digests(self);
    for (size_t i = 0; digests && i < self->position.tracks.count; i++) {
        weir_track *track = self->position.tracks.items[i];
        weir_table_parts parts;
        if (!is_watched(track, level) || track->watched == digests[i])
            continue;
        if (!read_parts(&self->control, track->relation, &parts) ||
            !review(self, track, &parts, false))
            return false;
        track->watched = digests[i];
    }
    return digests != NULL;
}
