#include "coordination/folder.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/disk.h"
#include "core/options.h"

enum { MOST_OPEN_FOLDERS = 16 };

bool weir_folder_make(const char *path, weir_error *err)
{
    char *copy = weir_strdup(path);
    bool ok = true;
    for (size_t size = 1; ok && size <= strlen(path); size++) {
        if (path[size] && path[size] != '/')
            continue;
        copy[size] = '\0';
        ok = weir_disk_make_folder(copy, err);
        copy[size] = path[size];
    }
    free(copy);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path) != 0 && errno != ENOENT;
}

bool weir_folder_remove(const char *path, weir_error *err)
{
    return nftw(path, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 ||
           errno == ENOENT || weir_fail_errno(err, "could not remove \"%s\"", path);
}

bool weir_read_small_file(weir_arena *arena, const char *path, size_t most, weir_text *out,
                          weir_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return weir_fail_errno(err, "could not open \"%s\"", path);
    char *bytes = weir_realloc(NULL, most + 1);
    size_t size = fread(bytes, 1, most + 1, file);
    bool ok = !ferror(file) || weir_fail_errno(err, "could not read \"%s\"", path);
    if (ok && size > most)
        ok = weir_fail(err, "\"%s\" is larger than %s", path, weir_size_name((int64_t)most).text);
    if (ok)
        *out = (weir_text){weir_arena_text(arena, bytes, size), size};
    free(bytes);
    fclose(file);
    return ok;
}

bool weir_write_small_file(const char *path, weir_text bytes, weir_error *err)
{
    char *draft = weir_format("%s.%d", path, getpid());
    FILE *file = fopen(draft, "we");
    bool ok = file && fwrite(bytes.bytes, 1, bytes.size, file) == bytes.size && fflush(file) == 0 &&
              fsync(fileno(file)) == 0;
    ok = file && fclose(file) == 0 && ok && rename(draft, path) == 0;
    if (!ok) {
        weir_fail_errno(err, "could not write \"%s\"", path);
        unlink(draft);
    }
    ok = ok && weir_disk_sync_folder(dirname(draft), err);
    free(draft);
    return ok;
}
