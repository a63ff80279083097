#include "node/replication/binding.h"

#include <string.h>

#include "core/key.h"
#include "core/text.h"

static size_t find_column(const weir_pg_relation *relation, const char *name)
{
    size_t place = 0;
    while (place < relation->columns.count &&
           strcmp(relation->columns.items[place].name, name) != 0)
        place++;
    return place;
}

static bool check_identity(const weir_track *track, const weir_pg_relation *relation,
                           weir_error *err)
{
    if (relation->full_identity || !weir_subscription_needs_identity(track->spec))
        return true;
    size_t keys = 0, identifying = 0, shared = 0;
    for (size_t c = 0; c < track->columns.count; c++) {
        const weir_shape_column *own = &track->columns.items[c].shape;
        keys += own->is_key;
        shared +=
            own->is_key && relation->columns.items[find_column(relation, own->name)].identifies;
    }
    for (size_t c = 0; c < relation->columns.count; c++)
        identifying += relation->columns.items[c].identifies;
    return (keys > 0 && shared == keys && identifying == keys && !track->spec->moves) ||
           weir_fail(err, "its key or replica identity has changed");
}

bool weir_binding_check(const weir_track *track, const weir_pg_relation *relation, weir_error *err)
{
    if (strcmp(relation->schema, track->schema) != 0 || strcmp(relation->name, track->table) != 0)
        return weir_fail(err, "it has been renamed to \"%s.%s\"", relation->schema, relation->name);
    for (size_t c = 0; c < track->columns.count; c++) {
        const weir_track_column *own = &track->columns.items[c];
        size_t place = find_column(relation, own->shape.name);
        if (place == relation->columns.count || (!track->spec->columns.count && place != c))
            return weir_fail(err, "its column \"%s\" has been dropped or renamed", own->shape.name);
        const weir_pg_column *sent = &relation->columns.items[place];
        if (sent->type != own->type || sent->modifier != own->modifier)
            return weir_fail(err, "its column \"%s\" is no longer of the type %s", own->shape.name,
                             own->shape.type);
    }
    return check_identity(track, relation, err);
}

void weir_binding_fit(weir_binding *self, weir_arena *arena, const weir_pg_relation *relation)
{
    const weir_track_columns *columns = &self->track->columns;
    size_t *places = WEIR_NEW(arena, size_t, columns->count + 1);
    for (size_t c = 0; c < columns->count; c++)
        places[c] = find_column(relation, columns->items[c].shape.name);
    self->keyed = weir_track_key_count(columns) > 0;
    self->places = places;
}

bool weir_binding_changes_key(const weir_binding *self, weir_pg_tuple old_row,
                              weir_pg_tuple new_row)
{
    for (size_t c = 0; old_row.values && c < self->track->columns.count; c++) {
        if (!self->track->columns.items[c].shape.is_key)
            continue;
        weir_pg_value before = old_row.values[self->places[c]],
                      after = new_row.values[self->places[c]];
        if (before.kind != after.kind ||
            (after.kind == WEIR_PG_TEXT && !weir_text_equal(before.text, after.text)))
            return true;
    }
    return false;
}

/* Such as 1.0 and 1.00, or 0 and -0. */
static bool has_synonyms(const char *type)
{
    return strcmp(type, "numeric") == 0 || strcmp(type, "real") == 0 ||
           strcmp(type, "double precision") == 0 || weir_starts_with(type, "interval");
}

uint64_t weir_binding_hash_key(const weir_binding *self, weir_pg_tuple row)
{
    uint64_t hash = weir_integer_key_hash(self->track->relation);
    for (size_t c = 0; c < self->track->columns.count; c++) {
        const weir_shape_column *column = &self->track->columns.items[c].shape;
        weir_pg_value value = row.values[self->places[c]];
        if (column->is_key && value.kind == WEIR_PG_TEXT && !has_synonyms(column->type))
            hash = weir_integer_key_hash((int64_t)(hash ^ weir_key_hash(value.text)));
    }
    return hash;
}

bool weir_binding_is_whole(const weir_binding *self, weir_pg_tuple row)
{
    for (size_t c = 0; c < self->track->columns.count; c++)
        if (row.values[self->places[c]].kind == WEIR_PG_UNCHANGED)
            return false;
    return true;
}

weir_text weir_binding_spell(const weir_binding *self, weir_pg_tuple row, bool key_only,
                             weir_buffer *out)
{
    out->size = 0;
    for (size_t c = 0; c < self->track->columns.count; c++) {
        const weir_pg_value *value = &row.values[self->places[c]];
        weir_buffer_append(out, "\t", c > 0);
        if (value->kind == WEIR_PG_NULL ||
            (key_only && !self->track->columns.items[c].shape.is_key))
            weir_buffer_append(out, "\\N", 2);
        else if (value->kind == WEIR_PG_UNCHANGED)
            weir_buffer_append(out, "\\U", 2);
        else
            weir_field_escape(value->text, out);
    }
    return (weir_text){weir_buffer_string(out), out->size};
}
