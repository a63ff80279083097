#include "tests/sim/disk.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/chance.h"
#include "tests/sim/process.h"
#include "tests/sim/trace.h"

/* To a folder, and not synced yet. */
typedef struct {
    char *name, *dropped;
    sim_node *node;
    size_t machine;
} change;

static sim_node *root;
static uint64_t node_count;
/* Far less than a real one in most runs, so that small records are torn as large ones would be. */
static size_t sector_bytes;

void sim_disk_start(void)
{
    sector_bytes = (size_t)16 << sim_below(6);
    root = sim_node_new(true);
    sim_disk_put(SIM_HOME, NULL);
    sim_disk_put("/var/tmp", NULL);
}

static void touch(sim_node *node)
{
    node->machine = sim_self() ? sim_self()->machine : SIM_OUTSIDE;
    node->modified = sim_now() + sim_machines[node->machine].wall_offset_ns;
}

sim_node *sim_node_new(bool is_folder)
{
    sim_node *node = weir_alloc(sizeof *node);
    *node = (sim_node){.is_folder = is_folder, .number = ++node_count};
    touch(node);
    return node;
}

char *sim_disk_resolve(const char *path)
{
    char *whole = weir_format("%s/%s",
                              *path == '/' ? ""
                              : sim_self() ? sim_self()->folder
                                           : SIM_HOME,
                              path);
    char *out = weir_alloc(strlen(whole) + 1), *end = out, *rest;
    for (char *part = strtok_r(whole, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
        if (strcmp(part, "..") == 0)
            *(end = end > out ? strrchr(out, '/') : out) = '\0';
        else if (strcmp(part, ".") != 0)
            end = stpcpy(stpcpy(end, "/"), part);
    }
    *out = '/';
    free(whole);
    return out;
}

const sim_entry *sim_folder_list(const sim_node *folder, size_t *count)
{
    *count = folder->entries.size / sizeof(sim_entry);
    return (const sim_entry *)folder->entries.bytes;
}

sim_node *sim_folder_find(const sim_node *folder, const char *name)
{
    size_t count;
    const sim_entry *entries = sim_folder_list(folder, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(entries[i].name, name) == 0)
            return entries[i].node;
    errno = folder->is_folder ? ENOENT : ENOTDIR;
    return NULL;
}

sim_node *sim_disk_find(const char *path)
{
    char *whole = sim_disk_resolve(path), *rest;
    sim_node *node = root;
    for (char *part = strtok_r(whole, "/", &rest); node && part; part = strtok_r(NULL, "/", &rest))
        node = sim_folder_find(node, part);
    free(whole);
    return node;
}

sim_node *sim_disk_find_parent(const char *path, char **name)
{
    char *whole = sim_disk_resolve(path), *last = strrchr(whole, '/') + 1;
    *name = weir_strdup(last);
    *last = '\0';
    sim_node *folder = sim_disk_find(whole);
    free(whole);
    if (folder && !folder->is_folder)
        errno = ENOTDIR;
    return folder && folder->is_folder ? folder : NULL;
}

static void set_entry(weir_buffer *list, char *name, sim_node *node)
{
    weir_buffer_reserve(list, sizeof(sim_entry));
    sim_entry *at = (sim_entry *)list->bytes, *end = at + list->size / sizeof *at;
    while (at < end && strcmp(at->name, name) < 0)
        at++;
    bool replaces = at < end && strcmp(at->name, name) == 0;
    memmove(at + (node != NULL), at + replaces, (size_t)(end - at - replaces) * sizeof *at);
    list->size += ((size_t)(node != NULL) - replaces) * sizeof *at;
    if (node)
        *at = (sim_entry){name, node};
}

static void apply(weir_buffer *list, const change *one)
{
    set_entry(list, one->name, one->node);
    if (one->dropped)
        set_entry(list, one->dropped, NULL);
}

void sim_folder_link(sim_node *folder, const char *name, sim_node *node, const char *dropped)
{
    if (folder->on_link)
        folder->on_link(folder, name, node);
    touch(folder);
    change one = {weir_strdup(name), dropped ? weir_strdup(dropped) : NULL, node, folder->machine};
    apply(&folder->entries, &one);
    weir_buffer_append(&folder->dirty, &one, sizeof one);
}

void sim_disk_see(const char *path)
{
    char *name;
    sim_node *folder = sim_disk_find_parent(path, &name);
    change *changes = folder ? (change *)folder->dirty.bytes : NULL;
    for (size_t i = 0; changes && i < folder->dirty.size / sizeof *changes; i++)
        if (changes[i].machine != sim_self()->machine && strcmp(changes[i].name, name) == 0)
            changes[i].machine = SIM_OUTSIDE;
    free(name);
}

static void resize(weir_buffer *buffer, size_t size)
{
    size_t more = size > buffer->size ? size - buffer->size : 0;
    memset(weir_buffer_reserve(buffer, more + 1), 0, more);
    buffer->size = size;
}

static void copy(weir_buffer *to, const weir_buffer *from)
{
    to->size = 0;
    if (from->size)
        weir_buffer_append(to, from->bytes, from->size);
}

static void soil(sim_node *file, size_t from, size_t to)
{
    touch(file);
    size_t first = from / sector_bytes, past = (to + sector_bytes - 1) / sector_bytes;
    resize(&file->dirty, WEIR_MAX(file->dirty.size, past));
    memset(file->dirty.bytes + first, 1, past - first);
}

static void tell(sim_node *file, size_t offset, size_t size, bool crashed)
{
    if (file->on_change)
        file->on_change(file, offset, size, crashed);
}

void sim_file_write(sim_node *file, size_t offset, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    sim_trace_mix(bytes, size);
    soil(file, WEIR_MIN(offset, file->bytes.size), offset + size);
    resize(&file->bytes, WEIR_MAX(file->bytes.size, offset + size));
    memcpy(file->bytes.bytes + offset, bytes, size);
    tell(file, offset, size, false);
}

void sim_file_resize(sim_node *file, size_t size)
{
    if (size == file->bytes.size)
        return;
    size_t from = WEIR_MIN(size, file->bytes.size);
    soil(file, from, WEIR_MAX(size, from + 1));
    resize(&file->bytes, size);
    tell(file, from, 0, false);
}

/* Each dirty sector reaches the disk with that many chances in 8. */
static void write_back(sim_node *file, size_t size, int64_t eighths)
{
    resize(&file->durable, size);
    size_t end = WEIR_MIN(size, file->bytes.size);
    for (size_t i = 0, at = 0; i < file->dirty.size && at < end; i++, at += sector_bytes)
        if (file->dirty.bytes[i] && (eighths == 8 || sim_between(0, 7) < eighths))
            memcpy(file->durable.bytes + at, file->bytes.bytes + at,
                   WEIR_MIN(sector_bytes, end - at));
    file->dirty.size = 0;
}

void sim_node_sync(sim_node *node, bool succeeds)
{
    if (!node->is_folder) {
        write_back(node, succeeds ? node->bytes.size : node->durable.size, succeeds ? 8 : 4);
    } else if (succeeds) {
        copy(&node->durable, &node->entries);
        node->dirty.size = 0;
    }
}

static void crash_file(sim_node *file)
{
    size_t old = file->durable.size, new = file->bytes.size;
    if (file->dirty.size || old != new) {
        size_t sizes[] = {
            old, new, new,
            (size_t)sim_between((int64_t)WEIR_MIN(old, new), (int64_t)WEIR_MAX(old, new))};
        size_t size = SIM_PICK(sizes);
        write_back(file, size, SIM_PICK(((int64_t[]){0, 4, 7, 8})));
    }
    size_t same = 0;
    while (same < WEIR_MIN(new, file->durable.size) &&
           file->bytes.bytes[same] == file->durable.bytes[same])
        same++;
    if (same == new &&same == file->durable.size)
        return;
    sim_count("files that lost writes", 1);
    copy(&file->bytes, &file->durable);
    tell(file, same, 0, true);
}

static void crash_folder(sim_node *folder, size_t machine)
{
    const change *changes = (const change *)folder->dirty.bytes;
    size_t count = folder->dirty.size / sizeof *changes;
    bool involved = false;
    for (size_t i = 0; i < count; i++)
        involved |= changes[i].machine == machine;
    if (!involved)
        return;
    for (size_t i = 0; i < count; i++)
        if (changes[i].machine != machine || sim_one_in(2))
            apply(&folder->durable, &changes[i]);
    copy(&folder->entries, &folder->durable);
    folder->dirty.size = 0;
}

static void crash(sim_node *node, size_t machine)
{
    if (node->is_folder)
        crash_folder(node, machine);
    else if (node->machine == machine)
        crash_file(node);
    size_t count;
    const sim_entry *entries = sim_folder_list(node, &count);
    for (size_t i = 0; i < count; i++)
        crash(entries[i].node, machine);
}

void sim_disk_crash(size_t machine)
{
    crash(root, machine);
}

static void set_for_good(const char *path, sim_node *node)
{
    char *name;
    sim_node *folder = sim_disk_find_parent(path, &name);
    if (!folder) {
        char *above = weir_format("%s/..", path);
        folder = sim_disk_put(above, NULL);
        free(above);
    }
    sim_folder_link(folder, name, node, NULL);
    sim_node_sync(folder, true);
    free(name);
}

sim_node *sim_disk_put(const char *path, const char *text)
{
    sim_node *node = sim_node_new(!text);
    if (text)
        sim_file_write(node, 0, text, strlen(text));
    sim_node_sync(node, true);
    set_for_good(path, node);
    return node;
}

void sim_disk_wipe(const char *path)
{
    set_for_good(path, NULL);
}

void sim_file_damage(sim_node *file, size_t offset)
{
    file->bytes.bytes[offset] = file->durable.bytes[offset] ^= (char)sim_between(1, 255);
}
