#include "coordination/leader/handover.h"

void weir_handover_propose(const weir_deployment *group, json_t *record, weir_transaction *out)
{
    json_object_update_new(record, json_pack("{sI sI}", "life", weir_deployment_life(group),
                                             "generation", weir_deployment_generation(group) + 1));
    weir_transaction_guard(out, WEIR_KEY_GROUPS, group->name, group->wanted.revision);
    weir_transaction_guard(out, WEIR_KEY_CHANGES, group->name, group->change.revision);
    weir_transaction_put(out, WEIR_KEY_CHANGES, group->name, record);
}

void weir_handover_renew(const weir_deployment *group, weir_transaction *out)
{
    if (group->epoch && weir_deployment_is_lossy(group) && !group->change.value)
        weir_handover_propose(group, json_deep_copy(group->wanted.value), out);
}

bool weir_handover_shields(const weir_registry *registry, const weir_deployment *group)
{
    bool shields = group->epoch && weir_deployment_is_lossy(group) && group->change.value;
    const char *worker;
    json_t *boot;
    json_object_foreach (json_object_get(group->placement.value, "workers"), worker, boot)
        shields = shields && weir_deployment_pid(group, registry, worker);
    return shields;
}

void weir_handover_rest(const weir_deployment *group, weir_transaction *out)
{
    weir_handover_renew(group, out);
    weir_transaction_put(out, WEIR_KEY_STOPS, group->name, json_pack("{ss}", "until", "up"));
}

bool weir_handover_is_resting(const weir_registry *registry, const char *group)
{
    return weir_json_is(weir_registry_find(registry, WEIR_KEY_STOPS, group).value, "until", "up");
}

int64_t weir_handover_last_rest(const weir_registry *registry)
{
    weir_listing stops = weir_registry_list(registry, WEIR_KEY_STOPS, NULL);
    int64_t last = 0;
    for (size_t i = 0; i < stops.count; i++)
        if (weir_handover_is_resting(registry, weir_record_name(&stops.items[i])))
            last = WEIR_MAX(last, stops.items[i].revision);
    return last;
}

void weir_handover_end_rests(const weir_registry *registry, int64_t through, weir_transaction *out)
{
    weir_listing stops = weir_registry_list(registry, WEIR_KEY_STOPS, NULL);
    for (size_t i = 0; i < stops.count && !weir_transaction_full(out); i++) {
        const char *group = weir_record_name(&stops.items[i]);
        if (stops.items[i].revision > through || !weir_handover_is_resting(registry, group))
            continue;
        weir_transaction_guard(out, WEIR_KEY_STOPS, group, stops.items[i].revision);
        weir_transaction_delete(out, WEIR_KEY_STOPS, group);
    }
}

void weir_handover_call_off(const weir_deployment *group, weir_transaction *out)
{
    weir_transaction_guard(out, WEIR_KEY_CHANGES, group->name, group->change.revision);
    weir_transaction_delete(out, WEIR_KEY_CHANGES, group->name);
    weir_transaction_delete(out, WEIR_KEY_CUTS, group->name);
}

const json_t *weir_handover_target(const weir_deployment *group)
{
    return group->change.value ? group->change.value : group->wanted.value;
}

int64_t weir_handover_cut(const weir_deployment *group)
{
    bool stands = group->epoch && group->change.value &&
                  weir_json_number(group->cut.value, "placement") == group->epoch &&
                  weir_json_number(group->cut.value, "change") == group->change.revision;
    return stands ? group->cut.revision : 0;
}

static bool all_report(const weir_registry *registry, const weir_deployment *group,
                       const char *what, int64_t number)
{
    const char *worker;
    json_t *boot;
    json_object_foreach (json_object_get(group->placement.value, "workers"), worker, boot)
        if (weir_json_number(weir_deployment_news(group, registry, WEIR_KEY_REPORTS, worker),
                             what) != number)
            return false;
    return true;
}

static void guard(const weir_deployment *group, weir_transaction *out)
{
    weir_transaction_guard(out, WEIR_KEY_GROUPS, group->name, group->wanted.revision);
    weir_transaction_guard(out, WEIR_KEY_PLACEMENTS, group->name, group->placement.revision);
    weir_transaction_guard(out, WEIR_KEY_CHANGES, group->name, group->change.revision);
    weir_transaction_guard(out, WEIR_KEY_CUTS, group->name, group->cut.revision);
}

static void take_over(const weir_deployment *group, weir_transaction *out)
{
    weir_transaction_put(out, WEIR_KEY_GROUPS, group->name, json_incref(group->change.value));
    weir_transaction_put(out, WEIR_KEY_ANCESTORS, group->name,
                         json_pack("{sO}", "spec", json_object_get(group->wanted.value, "spec")));
    weir_transaction_delete(out, WEIR_KEY_CHANGES, group->name);
    weir_transaction_delete(out, WEIR_KEY_CUTS, group->name);
    weir_transaction_delete_under(out, WEIR_KEY_REPORTS, group->name);
}

/* For each input, the latest time at which any worker has paused it. */
static json_t *latest_times(const weir_registry *registry, const weir_deployment *group)
{
    json_t *latest = json_array(), *boot;
    const char *worker;
    json_object_foreach (json_object_get(group->placement.value, "workers"), worker, boot) {
        const json_t *report = weir_deployment_news(group, registry, WEIR_KEY_REPORTS, worker);
        WEIR_JSON_EACH (time, json_object_get(report, "times")) {
            if (time_index == json_array_size(latest))
                json_array_append_new(latest, json_integer(WEIR_TIME_MIN));
            json_t *own = json_array_get(latest, time_index);
            json_integer_set(own, WEIR_MAX(json_integer_value(own), json_integer_value(time)));
        }
    }
    return latest;
}

bool weir_handover_tend(const weir_registry *registry, const weir_deployment *group,
                        weir_transaction *out)
{
    if (!group->epoch || (!group->ancestor.value && !group->change.value))
        return false;
    int64_t cut = weir_handover_cut(group);
    const char *awaited = group->ancestor.value ? "founded" : cut ? "cut" : "level";
    if (!all_report(registry, group, awaited, cut ? cut : 1))
        return false;
    guard(group, out);
    if (group->ancestor.value)
        weir_transaction_delete(out, WEIR_KEY_ANCESTORS, group->name);
    else if (cut && json_object_get(group->cut.value, "times"))
        take_over(group, out);
    else
        weir_transaction_put(out, WEIR_KEY_CUTS, group->name,
                             json_pack("{sI sI so*}", "placement", group->epoch, "change",
                                       group->change.revision, "times",
                                       cut ? latest_times(registry, group) : NULL));
    return true;
}

void weir_handover_forget(const char *group, weir_transaction *out)
{
    weir_transaction_delete(out, WEIR_KEY_CHANGES, group);
    weir_transaction_delete(out, WEIR_KEY_CUTS, group);
    weir_transaction_delete(out, WEIR_KEY_ANCESTORS, group);
}
