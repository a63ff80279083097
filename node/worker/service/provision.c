#include "node/worker/service/provision.h"

#include <inttypes.h>
#include <string.h>

#include "coordination/folder.h"
#include "coordination/host/logbook.h"
#include "core/disk.h"
#include "core/text.h"
#include "node/adapters/uri.h"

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

const char *weir_provision_rejects_name(weir_arena *arena, const weir_deployment *deployment,
                                        const char *worker)
{
    return weir_arena_format(
        arena, WEIR_LOGBOOK_REJECTS, deployment->name,
        weir_arena_format(arena, "%s.%" PRId64, worker, weir_deployment_life(deployment)));
}

static bool remove_others(weir_arena *arena, const char *folder, const char *prefix,
                          const char *own, weir_error *err)
{
    weir_strings names;
    bool ok = weir_disk_list(folder, arena, &names, err);
    for (size_t i = 0; ok && i < names.count; i++)
        if (strncmp(names.items[i], prefix, strlen(prefix)) == 0 &&
            strcmp(names.items[i], own) != 0)
            ok = weir_disk_remove(weir_arena_format(arena, "%s/%s", folder, names.items[i]), err);
    return ok;
}

weir_rejects_file *weir_provision_rejects(weir_arena *arena, const weir_settings *settings,
                                          const weir_deployment *deployment, const char *worker,
                                          weir_error *err)
{
    const char *folder =
        weir_arena_format(arena, "%s/" WEIR_LOGBOOK_REJECTS_FOLDER, settings->folder);
    const char *name = basename(weir_provision_rejects_name(arena, deployment, worker));
    const char *prefix = weir_arena_format(arena, "%s.%s.", deployment->name, worker);
    if (!weir_disk_make_folder(folder, err) || !remove_others(arena, folder, prefix, name, err))
        return NULL;
    return weir_rejects_file_open(weir_arena_format(arena, "%s/%s", folder, name), err);
}
