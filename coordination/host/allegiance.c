#include "coordination/host/allegiance.h"

#include <string.h>

#include "coordination/config/settings.h"
#include "core/disk.h"

/* The note is an empty file, with the identity in its name, so it has no bytes to be damaged. It
 * lies among the logs, and goes wherever they are moved. */
#define NOTE_PREFIX ".of-"

typedef struct {
    const char *folder;
    const char *noted; /* NULL if there is no note */
    bool has_logs;
} survey;

static survey survey_store(weir_arena *arena, const char *host_folder)
{
    survey found = {.folder = weir_arena_format(arena, "%s/" WEIR_STORE_FOLDER, host_folder)};
    weir_strings names = {0};
    weir_disk_list(found.folder, arena, &names, &(weir_error){0}); /* It may not be there yet. */
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (strncmp(name, NOTE_PREFIX, strlen(NOTE_PREFIX)) == 0)
            found.noted = name + strlen(NOTE_PREFIX);
        found.has_logs |= name[0] != '.';
    }
    return found;
}

const char *weir_registry_identity(const weir_registry *registry)
{
    return weir_json_text(weir_registry_find(registry, WEIR_KEY_IDENTITY, "").value, "id");
}

char *weir_allegiance_of(const char *host_folder)
{
    weir_arena *arena = weir_arena_new();
    survey store = survey_store(arena, host_folder);
    char *identity = store.has_logs && store.noted ? weir_strdup(store.noted) : NULL;
    weir_arena_destroy(&arena);
    return identity;
}

bool weir_allegiance_check_hosts(const weir_registry *registry, weir_error *err)
{
    weir_listing up = weir_registry_list(registry, WEIR_KEY_HOSTS, NULL);
    for (size_t i = 0; i < up.count; i++) {
        const char *identity = weir_json_text(up.items[i].value, "allegiance");
        if (!identity[0] || strcmp(identity, weir_registry_identity(registry)) == 0)
            continue;
        weir_fail(err, "host \"%s\" has the logs of a cluster that etcd no longer knows",
                  weir_record_name(&up.items[i]));
        return weir_error_hint(err, "stop the hosts; then restore a backup, or move each one's "
                                    "store folder away to start from nothing");
    }
    return true;
}

bool weir_allegiance_check(const char *host_folder, const weir_registry *registry, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    survey store = survey_store(arena, host_folder);
    bool ok = !store.has_logs || !store.noted ||
              strcmp(store.noted, weir_registry_identity(registry)) == 0;
    if (!ok) {
        weir_fail(err, "\"%s\" has the logs of a cluster that etcd no longer knows", store.folder);
        weir_error_hint(err, "stop the hosts; then restore a backup, or move that folder away to "
                             "start from nothing");
    }
    weir_arena_destroy(&arena);
    return ok;
}

static bool write_note(weir_arena *arena, survey store, const char *identity, weir_error *err)
{
    const char *path = weir_arena_format(arena, "%s/" NOTE_PREFIX "%s", store.folder, identity);
    if (store.noted)
        return weir_disk_rename(
            weir_arena_format(arena, "%s/" NOTE_PREFIX "%s", store.folder, store.noted), path, err);
    weir_file *note = weir_disk_open(path, WEIR_DISK_PRIVATE, err);
    bool made = note != NULL;
    weir_file_destroy(&note);
    return made;
}

bool weir_allegiance_note(const char *host_folder, const weir_registry *registry, weir_error *err)
{
    weir_arena *arena = weir_arena_new();
    survey store = survey_store(arena, host_folder);
    const char *identity = weir_registry_identity(registry);
    bool ok = (store.noted && strcmp(store.noted, identity) == 0) ||
              (write_note(arena, store, identity, err) && weir_disk_sync_folder(store.folder, err));
    weir_arena_destroy(&arena);
    return ok;
}
