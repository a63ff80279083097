#include "cli/deploy/succession.h"

#include <string.h>

#include "cli/replication/feeding.h"
#include "cli/run/wiring.h"
#include "core/text.h"
#include "node/adapters/uri.h"
#include "node/engine/snapshot.h"
#include "node/worker/linking.h"
#include "node/worker/service/job_record.h"

/* One side of the comparison. */
typedef struct {
    const json_t *record;
    const weir_group *group;
} version;

static bool same_sources(weir_arena *arena, const weir_strings *a, const weir_strings *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(weir_without_subscriptions(arena, a->items[i]),
                      weir_without_subscriptions(arena, b->items[i])) == 0;
    return same;
}

static bool same_declaration(weir_arena *arena, const weir_input *a, const weir_input *b)
{
    const weir_timing *x = &a->timing, *y = &b->timing;
    return x->mode == y->mode && x->lateness_ns == y->lateness_ns &&
           x->adjust_late == y->adjust_late && x->idle_ns == y->idle_ns &&
           x->max_jump_ns == y->max_jump_ns && a->key_count == b->key_count &&
           (a->key_count == 0 || memcmp(a->key, b->key, a->key_count * sizeof *a->key) == 0) &&
           strcmp(weir_input_spell(arena, a), weir_input_spell(arena, b)) == 0;
}

/* What a record says of an input's data: the bytes of its tables, and its logs' incarnations. */
static json_t *contents(weir_arena *arena, version of, size_t id, const char *name)
{
    json_t *found = json_array();
    WEIR_JSON_EACH (table, json_object_get(of.record, "tables"))
        if (strcmp(weir_json_read_exact(arena, json_object_get(table, "table")), name) == 0)
            json_array_append(found, table);
    for (size_t u = 0; u < of.group->uris[id].count; u++) {
        weir_log_uri log = {0};
        weir_log_uri_parse(arena, of.group->uris[id].items[u], &log, &(weir_error){0});
        WEIR_JSON_EACH (read, json_object_get(of.record, "reads"))
            if (log.name && weir_json_is(read, "log", log.name))
                json_array_append(found, json_object_get(read, "incarnation"));
    }
    return found;
}

/* An input's place is saved in terms of its data and its declaration, so those cannot change. */
static const char *changed_input(weir_arena *arena, version before, version after)
{
    size_t count, old;
    const weir_input *olds = weir_plan_inputs(before.group->plan, &count);
    const weir_input *inputs = weir_plan_inputs(after.group->plan, &count);
    for (size_t i = 0; i < count; i++) {
        if (!weir_group_find_input(before.group, inputs[i].name, &old, &(weir_error){0}) ||
            !weir_input_is_needed(before.group, old))
            continue;
        json_t *had = contents(arena, before, old, olds[old].name),
               *has = contents(arena, after, i, inputs[i].name);
        bool same = json_equal(had, has) && same_declaration(arena, &olds[old], &inputs[i]) &&
                    same_sources(arena, &before.group->uris[old], &after.group->uris[i]);
        json_decref(had);
        json_decref(has);
        if (!same)
            return inputs[i].name;
    }
    return NULL;
}

/* A published stream's name would pass for a path. */
static bool parse_file(weir_arena *arena, const char *text, weir_uri *out)
{
    weir_log_uri log;
    return weir_log_uri_parse(arena, text, &log, &(weir_error){0}) && !log.name &&
           weir_uri_parse(arena, text, out, &(weir_error){0}) && strcmp(out->scheme, "file") == 0 &&
           out->path;
}

/* Whether a second reading of its inputs would give all that the first did. */
static bool reads_only_files(weir_arena *arena, const weir_spec *spec)
{
    for (size_t i = 0; i < spec->inputs.count; i++) {
        for (size_t u = 0; u < spec->inputs.items[i].uris.count; u++) {
            weir_uri uri;
            if (!parse_file(arena, spec->inputs.items[i].uris.items[u], &uri) ||
                weir_uri_option_of(&uri, "follow"))
                return false;
        }
    }
    return true;
}

static bool same_plan(weir_arena *arena, weir_spec a, weir_spec b)
{
    weir_buffer first = {0}, second = {0};
    weir_spec_input *inputs = WEIR_TAKE(arena, weir_spec_input, b.inputs.count);
    for (size_t i = 0; i < b.inputs.count; i++) {
        inputs[i] = b.inputs.items[i];
        if (i < a.inputs.count && same_sources(arena, &a.inputs.items[i].uris, &inputs[i].uris))
            inputs[i].uris = a.inputs.items[i].uris;
    }
    b.inputs.items = inputs;
    b.cql.name = a.cql.name;
    b.library_folder = a.library_folder;
    b.memory_bytes = a.memory_bytes;
    b.checkpoint_ns = a.checkpoint_ns;
    b.delivery = a.delivery;
    b.readers = a.readers ? b.readers : 0;
    weir_spec_encode(&a, &first);
    weir_spec_encode(&b, &second);
    bool same = weir_text_equal(weir_buffer_text(&first), weir_buffer_text(&second));
    weir_buffer_free(&first);
    weir_buffer_free(&second);
    return same;
}

static void list_restarted_logs(weir_arena *arena, version before, version after,
                                weir_strings *losses)
{
    WEIR_JSON_EACH (log, json_object_get(after.record, "logs")) {
        const char *name = weir_json_text(log, "stream");
        const json_t *old = weir_deployment_log(before.record, name);
        if (old && !json_equal(json_object_get(old, "columns"), json_object_get(log, "columns")))
            WEIR_PUSH(arena, *losses,
                      weir_arena_format(arena, "what \"%s\" has written, since its columns change",
                                        name));
    }
}

/* A file goes on only for the same query with the same options. */
static bool overwrites(weir_arena *arena, const weir_spec *before, const weir_spec_output *output,
                       const weir_uri *file)
{
    bool was_written = false;
    for (size_t i = 0; i < before->outputs.count; i++) {
        const weir_spec_output *old = &before->outputs.items[i];
        weir_uri uri;
        if (!parse_file(arena, old->uri, &uri) || strcmp(uri.path, file->path) != 0)
            continue;
        if (strcmp(old->query, output->query) == 0 && strcmp(uri.query, file->query) == 0)
            return false;
        was_written |= !weir_uri_option_of(&uri, "rotate") == !weir_uri_option_of(file, "rotate");
    }
    return was_written;
}

static void list_restarted_files(weir_arena *arena, const weir_spec *before, const weir_spec *after,
                                 weir_strings *losses)
{
    for (size_t i = 0; i < after->outputs.count; i++) {
        const weir_spec_output *output = &after->outputs.items[i];
        weir_uri file;
        if (parse_file(arena, output->uri, &file) && overwrites(arena, before, output, &file))
            WEIR_PUSH(arena, *losses,
                      weir_arena_format(arena,
                                        "what is in \"%s\", since its query or options change",
                                        file.path));
    }
}

static weir_succession afresh(weir_arena *arena, const char *because)
{
    weir_succession self = {WEIR_SUCCESSION_AFRESH, {0}};
    WEIR_PUSH(arena, self.losses, weir_arena_format(arena, "all of its state, since %s", because));
    return self;
}

static weir_succession compare(weir_arena *arena, const weir_deployment *deployed, version before,
                               version after)
{
    const weir_spec *old = before.group->spec, *fresh = after.group->spec;
    bool failed = json_object_get(deployed->outcome.value, "error") != NULL;
    const char *input = changed_input(arena, before, after);
    /* One that skips has no checkpoints to restart from, and keeps its state only through a cut. */
    if (!input && same_plan(arena, *old, *fresh) && (!old->skips || deployed->outcome.value))
        return (weir_succession){WEIR_SUCCESSION_SAME_PLAN, {0}};
    if (failed)
        return reads_only_files(arena, old)
                   ? (weir_succession){WEIR_SUCCESSION_AFRESH, {0}}
                   : afresh(arena, "it has failed, and cannot hand that over");
    if (deployed->outcome.value)
        return afresh(arena, "it has finished");
    if (input)
        return afresh(
            arena, weir_arena_format(arena, "its input \"%s\" has changed or been reset", input));
    if (old->lossy != fresh->lossy || old->skips != fresh->skips)
        return afresh(arena, "its delivery changes");
    weir_succession self = {WEIR_SUCCESSION_HANDOVER,
                            weir_plan_losses(before.group->plan, after.group->plan, arena)};
    list_restarted_logs(arena, before, after, &self.losses);
    list_restarted_files(arena, old, fresh, &self.losses);
    return self;
}

weir_succession weir_succession_judge(weir_arena *arena, const weir_deployment *deployed,
                                      const json_t *record, const weir_group *later,
                                      const char *library_folder)
{
    weir_spec spec;
    weir_error err;
    weir_group *earlier = weir_job_record_read(arena, deployed->wanted.value, &spec, &err)
                              ? weir_job_record_plan(&spec, library_folder, &err)
                              : NULL;
    weir_succession self =
        earlier
            ? compare(arena, deployed, (version){deployed->wanted.value, earlier},
                      (version){record, later})
            : afresh(arena, weir_arena_format(arena, "what runs now cannot be planned here (%s)",
                                              err.message));
    weir_group_destroy(&earlier);
    return self;
}

void weir_succession_spell_losses(const weir_succession *self, weir_buffer *out)
{
    for (size_t i = 0; i < self->losses.count; i++)
        weir_buffer_print(out, "%s%s",
                          i == 0                       ? ""
                          : i + 1 < self->losses.count ? ", "
                                                       : " and ",
                          self->losses.items[i]);
}
