#include "node/worker/provision.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "coordination/folder.h"
#include "coordination/logbook.h"
#include "core/text.h"
#include "node/adapters/uri.h"
#include "node/worker/linking.h"

static const char **find_uri(weir_spec *spec, const char *table, size_t partition)
{
    for (size_t i = 0; table && i < spec->inputs.count; i++) {
        weir_spec_input *input = &spec->inputs.items[i];
        if (strcmp(input->stream, table) == 0 && partition < input->uris.count)
            return &input->uris.items[partition];
    }
    return NULL;
}

/* The copy keeps the file's name, whose extension says what format it has. */
static bool write_table(weir_arena *arena, const char *folder, const json_t *table, weir_spec *spec,
                        weir_error *err)
{
    const char **text = find_uri(spec, weir_json_read_exact(arena, json_object_get(table, "table")),
                                 (size_t)weir_json_number(table, "partition"));
    weir_uri uri;
    weir_text bytes;
    if (!text || !weir_uri_parse(arena, *text, &uri, err) || !uri.path ||
        !weir_json_read_base64(arena, json_object_get(table, "bytes"), &bytes))
        return weir_fail(err, "a table in the group's record in etcd is damaged");
    const char *path = weir_arena_format(arena, "%s/%s", folder, basename(uri.path));
    *text = weir_uri_with_path(arena, &uri, path);
    return weir_folder_make(folder, err) && weir_write_small_file(path, bytes, err);
}

bool weir_provision_tables(weir_arena *arena, const weir_settings *settings,
                           const weir_deployment *deployment, weir_spec *spec, weir_error *err)
{
    WEIR_JSON_EACH (table, json_object_get(deployment->wanted.value, "tables")) {
        const char *folder = weir_arena_format(arena, "%s/tables/%s/%zu", settings->folder,
                                               deployment->name, table_index + 1);
        if (!write_table(arena, folder, table, spec, err))
            return false;
    }
    return true;
}

/* The path of a URI that names a file which this host has, or NULL. */
static const char *find_file(weir_arena *arena, const char *text, struct stat *status)
{
    weir_uri uri;
    bool found = weir_uri_parse(arena, text, &uri, &(weir_error){0}) &&
                 strcmp(uri.scheme, "file") == 0 && uri.path && stat(uri.path, status) == 0;
    return found ? uri.path : NULL;
}

static bool is_pipe(weir_arena *arena, const char *uri)
{
    struct stat status;
    const char *path = find_file(arena, uri, &status);
    return path && !S_ISREG(status.st_mode) && strcmp(path, "/dev/null") != 0;
}

/* Why an input would differ a second time, or NULL. A store gives published records their times. */
static const char *unrepeatable(weir_arena *arena, const weir_input *input, const char *uri)
{
    weir_log_uri log = {0};
    weir_log_uri_parse(arena, uri, &log, &(weir_error){0});
    if (is_pipe(arena, uri))
        return "is a pipe or a device";
    if (input->timing.idle_ns)
        return "has the option idle, which goes by the clock";
    bool stamped = !log.name || (!log.published && input->timing.stated);
    return stamped && input->timing.mode == WEIR_TIMED_BY_ARRIVAL ? "is timed by arrival" : NULL;
}

static bool refuse_repeat(const weir_deployment *deployment, const char *name, const char *reason,
                          weir_error *err)
{
    weir_fail(err, "it was interrupted, and would not give the same results again, since \"%s\" %s",
              name, reason);
    return weir_error_hint(err, "\"weir deploy --reset %s\" starts it from nothing",
                           deployment->name);
}

static bool check_kinds(const weir_deployment *deployment, const weir_group *group, weir_error *err)
{
    size_t count;
    const weir_input *inputs = weir_plan_inputs(group->plan, &count);
    for (size_t i = 0; i < count; i++) {
        for (size_t p = 0; p < group->uris[i].count; p++) {
            const char *reason = unrepeatable(group->arena, &inputs[i], group->uris[i].items[p]);
            if (reason)
                return refuse_repeat(deployment, inputs[i].name, reason, err);
        }
    }
    for (size_t i = 0; i < group->spec->outputs.count; i++) {
        weir_strings uris = weir_group_output_uris(group, i);
        for (size_t u = 0; u < uris.count; u++)
            if (is_pipe(group->arena, uris.items[u]))
                return refuse_repeat(deployment, group->spec->outputs.items[i].query,
                                     "goes to a pipe or a device", err);
    }
    return true;
}

/* The size and time of each input file, by its URI. Tables that were sent to us cannot change. */
static json_t *survey_files(const weir_settings *settings, const weir_group *group)
{
    json_t *files = json_object();
    for (size_t i = 0; i < group->spec->inputs.count; i++) {
        const weir_strings *uris = &group->spec->inputs.items[i].uris;
        for (size_t p = 0; p < uris->count; p++) {
            struct stat status;
            const char *path = find_file(group->arena, uris->items[p], &status);
            if (path && strncmp(path, settings->folder, strlen(settings->folder)) != 0)
                json_object_set_new(files, uris->items[p],
                                    json_pack("[III]", (json_int_t)status.st_size,
                                              (json_int_t)status.st_mtim.tv_sec,
                                              (json_int_t)status.st_mtim.tv_nsec));
        }
    }
    return files;
}

static bool check_unchanged(const weir_deployment *deployment, json_t *before, const json_t *now,
                            weir_error *err)
{
    const char *uri;
    json_t *state;
    json_object_foreach (before, uri, state)
        if (!json_equal(state, json_object_get(now, uri)))
            return refuse_repeat(deployment, uri, "has changed", err);
    return true;
}

static bool save_survey(const char *folder, const char *path, const json_t *survey, weir_error *err)
{
    char *text = json_dumps(survey, JSON_COMPACT);
    bool ok = weir_folder_make(folder, err) && weir_write_small_file(path, weir_text_of(text), err);
    free(text);
    return ok;
}

bool weir_provision_check_repeat(const weir_settings *settings, const weir_deployment *deployment,
                                 const weir_group *group, weir_error *err)
{
    if (weir_settings_temporary(settings))
        return true;
    bool again = weir_json_flag(deployment->placement.value, "again");
    const char *folder = weir_arena_format(group->arena, "%s/inputs", settings->folder);
    const char *path = weir_arena_format(group->arena, "%s/%s.json", folder, deployment->name);
    json_t *before = again ? json_load_file(path, 0, NULL) : NULL,
           *files = survey_files(settings, group);
    json_t *survey = json_pack("{sI so}", "group", deployment->wanted.revision, "files", files);
    bool ok = !again || check_kinds(deployment, group, err);
    if (weir_json_number(before, "group") == deployment->wanted.revision)
        ok = ok && check_unchanged(deployment, json_object_get(before, "files"), files, err);
    else if (json_object_size(files))
        ok = ok && save_survey(folder, path, survey, err);
    json_decref(before);
    json_decref(survey);
    return ok;
}

static bool replace_file(const char *path, weir_error *err)
{
    char *target = realpath(path, NULL);
    struct stat status;
    bool ok = !target || stat(target, &status) != 0 || !S_ISREG(status.st_mode) ||
              (weir_write_small_file(target, weir_text_of(""), err) &&
               (chmod(target, status.st_mode) == 0 ||
                weir_fail_errno(err, "could not write \"%s\"", path)));
    free(target);
    return ok;
}

bool weir_provision_outputs(weir_arena *arena, const weir_deployment *deployment,
                            const char *worker, weir_error *err)
{
    WEIR_JSON_EACH (output, json_object_get(deployment->wanted.value, "outputs")) {
        const char *writer =
            weir_deployment_worker(deployment, (size_t)weir_json_number(output, "stage"),
                                   (size_t)weir_json_number(output, "index"));
        const char *path = weir_json_read_exact(arena, json_object_get(output, "path"));
        bool contested = weir_json_flag(output, "shared") ||
                         weir_json_flag(deployment->placement.value, "changed");
        if (contested && path && strcmp(writer, worker) == 0 && !replace_file(path, err))
            return false;
    }
    return true;
}

FILE *weir_provision_rejects(weir_arena *arena, const weir_settings *settings, const char *group,
                             const char *worker, weir_error *err)
{
    if (!weir_folder_make(
            weir_arena_format(arena, "%s/" WEIR_LOGBOOK_REJECTS_FOLDER, settings->folder), err))
        return NULL;
    const char *path =
        weir_arena_format(arena, "%s/" WEIR_LOGBOOK_REJECTS, settings->folder, group, worker);
    FILE *file = fopen(path, "we");
    if (!file)
        weir_fail_errno(err, "could not create \"%s\"", path);
    return file;
}
