#include "coordination/host/allegiance.h"

#include <string.h>

#include "coordination/config/settings.h"
#include "coordination/folder.h"
#include "core/disk.h"
#include "core/text.h"

/* It lies among the logs, so that it goes wherever they are moved. */
#define NOTE_NAME ".registry"
enum { MOST_NOTE_BYTES = 64 };

const char *weir_registry_identity(const weir_registry *registry)
{
    return weir_json_text(weir_registry_find(registry, WEIR_KEY_IDENTITY, "").value, "id");
}

static const char *path_in_store(weir_arena *arena, const char *host_folder, const char *name)
{
    return weir_arena_format(arena, "%s/" WEIR_STORE_FOLDER "%s%s", host_folder, *name ? "/" : "",
                             name);
}

/* "" if there is none. */
static const char *read_note(weir_arena *arena, const char *host_folder)
{
    weir_text note = {"", 0};
    weir_read_small_file(arena, path_in_store(arena, host_folder, NOTE_NAME), MOST_NOTE_BYTES,
                         &note, &(weir_error){0});
    return note.bytes;
}

static bool has_logs(weir_arena *arena, const char *store)
{
    weir_strings names = {0};
    bool found = !weir_disk_list(store, arena, &names, &(weir_error){0});
    for (size_t i = 0; i < names.count; i++)
        found |= names.items[i][0] != '.';
    return found;
}

bool weir_allegiance_check(const char *host_folder, const weir_registry *registry, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    const char *noted = read_note(arena, host_folder);
    const char *store = path_in_store(arena, host_folder, "");
    bool ok =
        !*noted || strcmp(noted, weir_registry_identity(registry)) == 0 || !has_logs(arena, store);
    if (!ok) {
        weir_fail(err, "\"%s\" has the logs of a cluster that etcd no longer knows", store);
        weir_error_hint(err, "stop the hosts; then restore a backup, or move that folder away to "
                             "start from nothing");
    }
    weir_arena_destroy(&arena);
    return ok;
}

bool weir_allegiance_note(const char *host_folder, const weir_registry *registry, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    const char *identity = weir_registry_identity(registry);
    bool ok = strcmp(read_note(arena, host_folder), identity) == 0 ||
              weir_write_small_file(path_in_store(arena, host_folder, NOTE_NAME),
                                    weir_text_of(identity), err);
    weir_arena_destroy(&arena);
    return ok;
}
