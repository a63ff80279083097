#include "cli/deploy/agenda.h"

#include <string.h>

#include "cli/console/dashboards.h"
#include "cli/deploy/bundle_files.h"
#include "cli/replication/feeding.h"
#include "coordination/leader/handover.h"
#include "coordination/leader/holding.h"
#include "core/system.h"

static bool is_reset(const weir_agenda *self, const char *name)
{
    for (size_t i = 0; i < self->resets.count; i++)
        if (strcasecmp(self->resets.items[i], name) == 0)
            return true;
    return false;
}

const weir_agenda_item *weir_agenda_find(const weir_agenda *self, const char *name, size_t size)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        const char *other = self->changes.items[i].name;
        if (strlen(other) == size && strncmp(other, name, size) == 0)
            return &self->changes.items[i];
    }
    WEIR_UNREACHABLE(); /* A group comes after those that it reads. */
}

static bool has_same_form(const json_t *log, const json_t *other)
{
    return json_equal(json_object_get(log, "columns"), json_object_get(other, "columns")) &&
           strcmp(weir_json_text(log, "declaration"), weir_json_text(other, "declaration")) == 0;
}

/* A log goes on if it is wanted in the same form and `whole` is set, or it holds what publishers
 * sent, which could not be had again. */
static void number_logs(const weir_agenda *self, json_t *record, const json_t *before, bool whole)
{
    WEIR_JSON_EACH (log, json_object_get(record, "logs")) {
        const json_t *old = weir_deployment_log(before, weir_json_text(log, "stream"));
        bool goes_on = has_same_form(log, old) && (whole || json_object_get(log, "declaration"));
        json_object_set_new(
            log, "incarnation",
            json_integer(goes_on ? weir_json_number(old, "incarnation") : self->incarnation));
    }
    WEIR_JSON_EACH (read, json_object_get(record, "reads")) {
        const char *name = weir_json_text(read, "log");
        size_t size = strcspn(name, ".");
        const json_t *log =
            weir_deployment_log(weir_agenda_find(self, name, size)->record, name + size + 1);
        json_object_set(read, "incarnation", json_object_get(log, "incarnation"));
    }
}

/* Published records are more than state, so only a reset lets them go. */
static bool keeps_published(const weir_agenda_item *one, const json_t *before, weir_error *err)
{
    WEIR_JSON_EACH (old, json_object_get(before, "logs")) {
        const char *stream = weir_json_text(old, "stream");
        if (!json_object_get(old, "declaration") ||
            has_same_form(old, weir_deployment_log(one->record, stream)))
            continue;
        weir_fail(
            err,
            "stream \"%s\" of group \"%s\" has changed, so what was published to it would be lost",
            stream, one->name);
        return weir_error_hint(err, "\"weir deploy --reset %s\" allows that", one->name);
    }
    return true;
}

static void date(json_t *record, int64_t life, int64_t generation)
{
    json_object_update_new(record, json_pack("{sI sI}", "life", life, "generation", generation));
}

/* Whether the record, once its logs are numbered, is just that one. */
static bool repeats(const weir_agenda *self, json_t *record, const json_t *other)
{
    number_logs(self, record, other, true);
    date(record, weir_json_number(other, "life"), weir_json_number(other, "generation"));
    return json_equal(record, other);
}

static weir_verdict compare(const weir_agenda *self, const weir_bundle *bundle,
                            const weir_deployment *old, weir_agenda_item *one)
{
    const weir_config *config = bundle->cluster;
    if (repeats(self, one->record, weir_handover_target(old)) &&
        !(old->change.value && old->outcome.value))
        return WEIR_VERDICT_UNCHANGED;
    if (repeats(self, one->record, old->wanted.value))
        return WEIR_VERDICT_REVERTED;
    one->succession =
        weir_succession_judge(bundle->arena, old, one->record, bundle->group,
                              weir_config_path(config, bundle->arena, config->plugin_dir));
    date(one->record, weir_deployment_life(old), weir_deployment_generation(old));
    if (one->succession.kind == WEIR_SUCCESSION_AFRESH)
        return WEIR_VERDICT_REPLACED;
    if (one->succession.kind == WEIR_SUCCESSION_HANDOVER)
        return WEIR_VERDICT_CHANGED;
    bool finished = old->outcome.value && !json_object_get(old->outcome.value, "error");
    return finished ? WEIR_VERDICT_UNCHANGED : WEIR_VERDICT_RETUNED;
}

static bool judge(weir_agenda *self, const weir_bundle *bundle, weir_error *err)
{
    weir_deployment old = weir_deployment_find(self->cluster->registry, bundle->config->name);
    weir_agenda_item one = {
        old.name,       WEIR_VERDICT_ADDED, old.wanted.revision, old.change.revision,
        bundle->record, .held = false};
    if (old.wanted.value) {
        one.parallelism = WEIR_MAX(weir_json_number(weir_handover_target(&old), "parallelism"), 1);
        one.verdict =
            is_reset(self, one.name) ? WEIR_VERDICT_RESET : compare(self, bundle, &old, &one);
    }
    const json_t *before = one.verdict == WEIR_VERDICT_RESET ? NULL : old.wanted.value;
    if (one.verdict >= WEIR_VERDICT_ADDED) {
        number_logs(self, one.record, before, false);
        date(one.record, self->incarnation, 0);
    }
    one.held =
        one.verdict == WEIR_VERDICT_RETUNED && bundle->config->name == bundle->config->source;
    WEIR_PUSH(self->cluster->arena, self->changes, one);
    if (one.verdict == WEIR_VERDICT_UNCHANGED)
        return true;
    /* Files that it has read to the end need not be there any more. */
    if (!keeps_published(&one, before, err) ||
        !weir_captures_check(bundle->arena, &bundle->spec, err) ||
        (one.verdict != WEIR_VERDICT_RETUNED && !weir_bundle_check_files(bundle, err)))
        return false;
    weir_bundle_print_notices(bundle, false);
    return true;
}

static void judge_missing(weir_agenda *self)
{
    weir_listing groups = weir_registry_list(self->cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t i = 0; i < groups.count; i++) {
        const char *name = weir_record_name(&groups.items[i]);
        const weir_group_config *kept =
            weir_config_group(self->cluster->layout.config, name, &(weir_error){0});
        if (!kept || strcmp(kept->name, name) != 0)
            WEIR_PUSH(self->cluster->arena, self->changes,
                      (weir_agenda_item){weir_arena_string(self->cluster->arena, name),
                                         WEIR_VERDICT_REMOVED, groups.items[i].revision, 0, NULL,
                                         .held = false});
    }
}

static bool check_losses(const weir_agenda *self, weir_error *err)
{
    weir_buffer losses = {0};
    for (size_t i = 0; i < self->changes.count; i++) {
        const weir_agenda_item *one = &self->changes.items[i];
        if (one->verdict != WEIR_VERDICT_REMOVED && one->succession.losses.count == 0)
            continue;
        weir_buffer_print(&losses, "%sgroup \"%s\" would lose %s", losses.size ? "; " : "",
                          one->name,
                          one->verdict == WEIR_VERDICT_REMOVED
                              ? "all of its state, since it is no longer in the file"
                              : "");
        weir_succession_spell_losses(&one->succession, &losses);
    }
    bool ok = losses.size == 0 || self->drop_state || self->first;
    if (!ok) {
        weir_fail(err, "%s", weir_buffer_string(&losses));
        weir_error_hint(err, "--drop-state allows that; a group that loses all reads its inputs "
                             "and writes its outputs afresh");
    }
    weir_buffer_free(&losses);
    return ok;
}

static bool check_holders(const weir_agenda *self, weir_error *err)
{
    for (size_t i = 0; i < self->changes.count; i++) {
        const weir_agenda_item *one = &self->changes.items[i];
        weir_holders holders = weir_holders_find(self->cluster->registry, one->name);
        bool is_kept = holders.count == 0 || one->verdict == WEIR_VERDICT_RESET ||
                       one->verdict == WEIR_VERDICT_REMOVED;
        for (size_t h = 0; h < holders.count; h++)
            is_kept |= holders.items[h].standing == WEIR_HOLDER_WHOLE &&
                       weir_config_host(self->cluster->layout.config, holders.items[h].host,
                                        &(weir_error){0});
        if (is_kept)
            continue;
        weir_fail(
            err,
            "host \"%s\" is not in the file, and holds the only copy of the logs of group \"%s\"",
            holders.items[0].host, one->name);
        return weir_error_hint(err,
                               "drain the host before you take it out, or give them up with "
                               "--reset %s",
                               one->name);
    }
    return true;
}

bool weir_agenda_draw_up(weir_agenda *self, weir_error *err)
{
    const weir_config *config = self->cluster->layout.config;
    const weir_registry *registry = self->cluster->registry;
    for (size_t i = 0; i < self->resets.count; i++)
        if (!weir_config_group(config, self->resets.items[i], err))
            return false;
    /* By the clock, so that it is new even to a store that has outlived its etcd. */
    const json_t *given = weir_registry_find(registry, WEIR_KEY_INCARNATION, "").value;
    self->incarnation = weir_wall_time() / WEIR_MICROSECOND;
    self->incarnation = WEIR_MAX(self->incarnation, weir_json_number(given, "last") + 1);
    self->cluster_record = weir_layout_record(&self->cluster->layout);
    if (!(self->bundles =
              weir_bundles_new(self->cluster->arena, config, registry, &self->resets, err)) ||
        !(self->console_record = weir_console_record(config, self->bundles, err)))
        return false;
    for (size_t i = 0; i < self->bundles->count; i++)
        if (!judge(self, &self->bundles->items[i], err))
            return false;
    judge_missing(self);
    return check_losses(self, err) && check_holders(self, err);
}

void weir_agenda_free(weir_agenda *self)
{
    weir_bundles_destroy(&self->bundles);
    json_decref(self->cluster_record);
    json_decref(self->console_record);
}
