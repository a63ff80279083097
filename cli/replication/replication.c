#include "cli/replication/replication.h"

#include <string.h>

#include "cli/replication/feeding.h"
#include "cli/table.h"
#include "coordination/leader/handover.h"
#include "node/replication/source.h"
#include "node/worker/service/job_record.h"

weir_strings weir_record_captures(weir_arena *arena, const json_t *record)
{
    weir_spec spec;
    if (!record || !weir_job_record_read(arena, record, &spec, &(weir_error){0}))
        return (weir_strings){0};
    return weir_spec_captures(arena, &spec);
}

weir_strings weir_captures_list(const weir_cluster *cluster)
{
    weir_strings all = {0};
    weir_listing groups = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++) {
        weir_strings own = weir_record_captures(cluster->arena, groups.items[g].value);
        for (size_t i = 0; i < own.count; i++)
            WEIR_PUSH(cluster->arena, all, own.items[i]);
    }
    return all;
}

static const char *slot_of(weir_arena *arena, const char *capture)
{
    weir_uri uri;
    const char *slot = weir_uri_parse(arena, capture, &uri, &(weir_error){0})
                           ? weir_uri_option_of(&uri, "slot")
                           : NULL;
    return slot ? slot : "";
}

bool weir_captures_drop_gone(weir_cluster *cluster, const weir_strings *before, weir_error *err)
{
    weir_strings now = weir_captures_list(cluster), slots = {0};
    for (size_t i = 0; i < now.count; i++)
        WEIR_PUSH(cluster->arena, slots, slot_of(cluster->arena, now.items[i]));
    bool ok = true;
    for (size_t i = 0; i < before->count; i++) {
        const char *slot = slot_of(cluster->arena, before->items[i]);
        if (weir_strings_have(&slots, slot))
            continue;
        if (!ok)
            weir_command_complain(err);
        ok = weir_enter_folder(cluster->layout.config, err) &&
             weir_source_drop(before->items[i], err);
        if (ok)
            printf("slot %s is dropped\n", slot);
    }
    return ok;
}

bool weir_subscription_reset(const weir_cluster *cluster, const json_t *record, const char *name,
                             weir_error *err)
{
    weir_strings captures = weir_record_captures(cluster->arena, record);
    WEIR_ASSERT(captures.count == 1);
    if (!weir_source_order(captures.items[0], name, WEIR_ORDER_RESET, err))
        return weir_error_hint(err, "its reader has no rows until: weir subscription reset %s",
                               name);
    printf("subscription %s is reset\n", name);
    return true;
}

weir_strings weir_source_readers(weir_arena *arena, const weir_registry *registry,
                                 const char *source)
{
    weir_strings readers = {0};
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++)
        if (weir_deployment_reads(groups.items[g].value, source))
            WEIR_PUSH(arena, readers, weir_arena_string(arena, weir_record_name(&groups.items[g])));
    return readers;
}

bool weir_source_readers_are_settled(const weir_cluster *cluster, const char *source,
                                     weir_error *err)
{
    weir_listing groups = weir_registry_list(cluster->registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++) {
        weir_deployment group =
            weir_deployment_find(cluster->registry, weir_record_name(&groups.items[g]));
        if (!group.change.value || !weir_deployment_reads(weir_handover_target(&group), source))
            continue;
        weir_fail(err, "the subscriptions of \"%s\" cannot change until group \"%s\" has", source,
                  group.name);
        return weir_error_hint(err, "%srun \"weir deploy\" again",
                               group.stopped ? "resume distribution, and " : "");
    }
    return true;
}

static const char *distribution_of(weir_arena *arena, const weir_registry *registry,
                                   const weir_deployment *source)
{
    weir_strings readers = weir_source_readers(arena, registry, source->name);
    size_t stopped = 0;
    for (size_t i = 0; i < readers.count; i++) {
        weir_deployment reader = weir_deployment_find(registry, readers.items[i]);
        if (weir_deployment_state(&reader, registry) == WEIR_GROUP_FAILED)
            return "failed";
        stopped += reader.stopped;
    }
    return (readers.count ? stopped == readers.count : source->stopped) ? "suspended" : "running";
}

static json_t *describe_source(weir_arena *arena, const weir_registry *registry,
                               const weir_deployment *group, const char *capture)
{
    weir_source_report report = {0};
    weir_error err;
    bool asked = weir_source_ask(capture, arena, &report, &err), known = asked && report.exists;
    json_t *subscriptions = json_array();
    for (size_t i = 0; i < report.subscriptions.count; i++) {
        const weir_subscription_report *one = &report.subscriptions.items[i];
        json_array_append_new(subscriptions,
                              json_pack("{so so so}", "name", weir_json_string(one->name), "phase",
                                        weir_json_string(one->phase), "problem",
                                        weir_json_string(one->problem)));
    }
    return json_pack("{ss ss ss ss so so so so}", "name", group->name, "slot",
                     slot_of(arena, capture), "capture",
                     group->stopped  ? "suspended"
                     : !asked        ? "unknown"
                     : report.active ? "running"
                                     : "waiting",
                     "distribution", distribution_of(arena, registry, group), "lag_bytes",
                     known ? json_integer(report.lag_bytes) : json_null(), "retained_bytes",
                     known ? json_integer(report.retained_bytes) : json_null(), "error",
                     weir_json_string(asked ? NULL : err.message), "subscriptions", subscriptions);
}

json_t *weir_sources_describe(weir_arena *arena, const weir_registry *registry, const char *only)
{
    json_t *sources = json_array();
    weir_listing groups = weir_registry_list(registry, WEIR_KEY_GROUPS, NULL);
    for (size_t g = 0; g < groups.count; g++) {
        weir_deployment group = weir_deployment_find(registry, weir_record_name(&groups.items[g]));
        if (only && strcmp(group.name, only) != 0)
            continue;
        weir_strings captures = weir_record_captures(arena, group.wanted.value);
        for (size_t i = 0; i < captures.count; i++)
            json_array_append_new(sources,
                                  describe_source(arena, registry, &group, captures.items[i]));
    }
    return sources;
}

void weir_sources_print(weir_arena *arena, const json_t *sources)
{
    WEIR_JSON_EACH (source, sources) {
        weir_text_table about = {.arena = arena, .column_count = 1}, table = {.arena = arena};
        weir_text_table_add(&about, "source %s: capture %s, distribution %s",
                            weir_json_text(source, "name"), weir_json_text(source, "capture"),
                            weir_json_text(source, "distribution"));
        const char *slot = weir_json_text(source, "slot"), *error = weir_json_text(source, "error");
        if (json_is_integer(json_object_get(source, "lag_bytes")))
            weir_text_table_add(&about, "slot %s: %s behind, and keeps %s of the source's log",
                                slot, weir_size_name(weir_json_number(source, "lag_bytes")).text,
                                weir_size_name(weir_json_number(source, "retained_bytes")).text);
        else
            weir_text_table_add(&about, "slot %s: %s", slot, *error ? error : "it does not exist");
        weir_text_table_heading(&table, "SUBSCRIPTION,PHASE,PROBLEM");
        WEIR_JSON_EACH (one, json_object_get(source, "subscriptions")) {
            weir_text_table_add(&table, "%s", weir_json_text(one, "name"));
            weir_text_table_add(&table, "%s", weir_json_text(one, "phase"));
            weir_text_table_add(&table, "%s", weir_json_text(one, "problem"));
        }
        putchar('\n');
        weir_text_table_print(&about, stdout);
        if (table.cells.count > table.column_count)
            weir_text_table_print(&table, stdout);
    }
}
