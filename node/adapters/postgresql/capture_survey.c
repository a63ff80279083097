#include <string.h>

#include "core/key.h"
#include "core/text.h"
#include "node/adapters/postgresql/capture.h"
#include "node/adapters/postgresql/source_check.h"
#include "node/adapters/postgresql/source_publication.h"

typedef struct {
    weir_capture *capture;
    WEIR_LIST(weir_track *) tracks; /* as they are to be */
    bool changed;
    const char *problem; /* of the subscription at hand */
} survey;

static weir_track *find_track(const weir_capture_position *position, const char *subscription,
                              uint32_t id)
{
    for (size_t i = 0; i < position->tracks.count; i++) {
        weir_track *track = position->tracks.items[i];
        if (track->relation == id && strcmp(track->subscription, subscription) == 0)
            return track;
    }
    return NULL;
}

static weir_track *new_track(weir_capture *self, const weir_subscription_spec *spec, uint32_t id)
{
    weir_source_table table;
    weir_track_columns columns;
    if (!weir_source_table_read(&self->control, id, &table) ||
        !weir_source_check_table(&self->control, spec, &table, self->visit.scratch, &columns) ||
        !weir_source_check_columns(&self->visit, spec, &table, self->arena, &columns))
        return NULL;
    weir_track *track = WEIR_NEW(self->arena, weir_track, 1);
    *track = (weir_track){
        .subscription = spec->name,
        .schema = weir_arena_string(self->arena, table.schema),
        .table = weir_arena_string(self->arena, table.name),
        .name = weir_arena_format(self->arena, "%s.%s", table.schema, table.name),
        .relation = id,
        .file = table.file,
        .columns = columns,
    };
    weir_source_judge_key(&table, track);
    return track;
}

static bool keep_track(survey *self, size_t subscription, weir_source_match match)
{
    weir_capture *capture = self->capture;
    const weir_subscription_spec *spec = &capture->specs.items[subscription];
    const weir_subscription_orders *orders = &capture->orders[subscription];
    uint64_t fingerprint = weir_subscription_fingerprint(spec) + (uint64_t)orders->resets;
    weir_track *before = find_track(&capture->position, spec->name, match.id), *track = before;
    if (!before || before->fingerprint != fingerprint) {
        weir_error *err = &capture->visit.err;
        track = new_track(capture, spec, match.id);
        if (!track && (capture->visit.passing || !match.by_pattern))
            return weir_error_prefix(err, "subscription \"%s\"", spec->name);
        /* A table is often created before it is given its key, and the others must go on. */
        if (!track) {
            self->problem =
                weir_arena_format(capture->visit.scratch, "a table is left out: %s%s%s",
                                  err->message, err->hint[0] ? "; to fix that: " : "", err->hint);
            return true;
        }
        track->fingerprint = fingerprint;
        /* Only what the user has queued and then filled can go on without a load. */
        track->life.stale =
            orders->goal.phase == WEIR_PHASE_DISTRIBUTING && (before || !orders->goal.loads);
        self->changed = true;
    }
    if (!track->spec)
        track->label = weir_subscription_label(capture->arena, spec);
    track->spec = spec;
    track->goal = orders->goal;
    WEIR_PUSH(capture->visit.scratch, self->tracks, track);
    return true;
}

static bool tell_problem(survey *self, size_t subscription)
{
    weir_capture *capture = self->capture;
    const char *name = capture->specs.items[subscription].name;
    uint64_t hash = self->problem ? weir_key_hash(weir_text_of(self->problem)) : 0;
    if (hash == capture->warnings[subscription])
        return true;
    capture->warnings[subscription] = hash;
    if (self->problem)
        capture->visit.call->warn(capture->visit.call, "subscription \"%s\": %s", name,
                                  self->problem);
    return !capture->steered ||
           weir_orders_complain(&capture->control, capture->slot, name, self->problem);
}

static bool survey_subscription(survey *self, size_t subscription)
{
    weir_capture *capture = self->capture;
    const weir_subscription_spec *spec = &capture->specs.items[subscription];
    weir_source_matches matches;
    self->problem = NULL;
    if (!weir_source_table_list(&capture->control, spec, &matches))
        return weir_error_prefix(&capture->visit.err, "subscription \"%s\"", spec->name);
    for (size_t i = 0; i < matches.count; i++)
        if (!keep_track(self, subscription, matches.items[i]))
            return false;
    return tell_problem(self, subscription);
}

const char *weir_capture_table_ids(weir_capture *self)
{
    weir_buffer ids = {0};
    for (size_t i = 0; i < self->position.tracks.count; i++)
        weir_buffer_print(&ids, "%s%u", i ? "," : "", self->position.tracks.items[i]->relation);
    const char *list = weir_arena_string(self->visit.scratch, weir_buffer_string(&ids));
    weir_buffer_free(&ids);
    return list;
}

static void replace_tracks(weir_capture *self, const survey *found)
{
    self->position.tracks.count = 0;
    for (size_t i = 0; i < found->tracks.count; i++)
        WEIR_PUSH(self->arena, self->position.tracks, found->tracks.items[i]);
    self->position.version++;
    self->republish = true;
}

bool weir_capture_survey(weir_capture *self)
{
    survey found = {.capture = self};
    for (size_t i = 0; i < self->specs.count; i++)
        if (!survey_subscription(&found, i))
            return false;
    if (found.changed || found.tracks.count != self->position.tracks.count)
        replace_tracks(self, &found);
    return weir_source_check_apart(&self->control, weir_capture_table_ids(self));
}
