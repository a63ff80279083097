#include "node/adapters/file/rotated.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

#include "core/text.h"
#include "core/time.h"

enum { KNOWN_BYTES = 1024, UNPACK_BYTES = 64 << 10, DATE_DIGITS = 6, MOST_LISTINGS = 16 };

bool weir_bookmark_at(int fd, int64_t offset, weir_bookmark *out)
{
    char known[2 * KNOWN_BYTES];
    size_t size = (size_t)WEIR_MIN(offset, (int64_t)KNOWN_BYTES);
    if (pread(fd, known, size, 0) != (ssize_t)size ||
        pread(fd, known + size, size, offset - (int64_t)size) != (ssize_t)size)
        return false;
    *out = (weir_bookmark){offset, XXH3_64bits(known, 2 * size)};
    return true;
}

bool weir_bookmark_fits(weir_bookmark self, int fd)
{
    weir_bookmark found;
    return !self.offset || (weir_bookmark_at(fd, self.offset, &found) && found.sum == self.sum);
}

weir_time weir_modified_time(const struct stat *status)
{
    return status->st_mtim.tv_sec * WEIR_SECOND + status->st_mtim.tv_nsec;
}

/* Where the extension of a compressed file starts, or the end of any other name. */
static const char *packing_of(const char *name)
{
    static const char *const extensions[] = {".gz", ".zst", ".xz", ".bz2", ".lz4", ".zip"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < WEIR_LENGTH(extensions); i++)
        if (strcmp(dot, extensions[i]) == 0)
            return dot;
    return name + strlen(name);
}

bool weir_rotated_is_compressed(const char *name)
{
    return *packing_of(name);
}

bool weir_rotated_can_unpack(const char *name)
{
    const char *packing = packing_of(name);
    return !*packing || strcmp(packing, ".gz") == 0 || strcmp(packing, ".zst") == 0;
}

static bool is_joint(char byte)
{
    return byte == '.' || byte == '-' || byte == '_';
}

/* Whether a number or a date follows the first `size` bytes of a name, and nothing else. */
static bool is_rotation(const char *name, size_t size)
{
    const char *suffix = name + size;
    return is_joint(suffix[0]) && weir_is_digit(suffix[1]) &&
           suffix + strspn(suffix, "0123456789.-_T:") >= packing_of(name);
}

size_t weir_rotated_stem(const char *name, size_t longer_than)
{
    for (size_t size = longer_than + 1; name[size - 1] && name[size]; size++)
        if (is_rotation(name, size))
            return size;
    return 0;
}

/* Times are only as fine as the kernel's tick. Then app.log.2 is older than app.log.1, but
 * app.log-20260301 is older than app.log-20260302. */
static int compare_ages(const void *left, const void *right)
{
    const weir_generation *a = left, *b = right;
    weir_time a_time = weir_modified_time(&a->status), b_time = weir_modified_time(&b->status);
    if (a_time != b_time)
        return WEIR_COMPARE(a_time, b_time);
    bool dated = packing_of(a->path) - (a->path + weir_rotated_stem(a->path, 0)) > DATE_DIGITS;
    return dated ? strverscmp(a->path, b->path) : strverscmp(b->path, a->path);
}

/* While a file is being compressed, both are there, and the new one has yet to get its time. */
static bool is_being_packed(weir_arena *arena, const char *path)
{
    const char *packing = packing_of(path);
    return *packing && access(weir_arena_text(arena, path, (size_t)(packing - path)), F_OK) == 0;
}

typedef struct {
    const char *folder, *base;
    weir_time since;
    ino_t inode;
} search;

/* Returns false if a file went while it was looking. */
static bool list_once(weir_arena *arena, const search *wanted, weir_generations *out)
{
    *out = (weir_generations){0};
    size_t size = strlen(wanted->base);
    bool steady = true;
    DIR *listing = opendir(wanted->folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        bool named = strncmp(name, wanted->base, size) == 0 && is_rotation(name, size);
        if (!named && (entry->d_ino != wanted->inode || strcmp(name, wanted->base) == 0))
            continue;
        weir_generation it = {.path = weir_arena_format(arena, "%s/%s", wanted->folder, name)};
        if (is_being_packed(arena, it.path))
            continue;
        if (stat(it.path, &it.status) != 0)
            steady = false;
        else if (S_ISREG(it.status.st_mode) && weir_modified_time(&it.status) >= wanted->since)
            WEIR_PUSH(arena, *out, it);
    }
    if (listing)
        closedir(listing);
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, compare_ages);
    return steady;
}

static bool are_same(const weir_generations *a, const weir_generations *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->items[i].path, b->items[i].path) != 0 ||
            a->items[i].status.st_ino != b->items[i].status.st_ino)
            return false;
    return a->count == b->count;
}

weir_generations weir_rotated_list(weir_arena *arena, const char *path, const char *folder,
                                   weir_time since, ino_t inode)
{
    char real[PATH_MAX]; /* A log that is reached by a link is rotated where it really is. */
    if (!realpath(path, real))
        snprintf(real, sizeof real, "%s", path);
    search wanted = {folder, basename(weir_arena_format(arena, "%s", real)), since, inode};
    if (!folder || *folder != '/')
        wanted.folder = weir_arena_format(arena, "%s%s%s", dirname(real), folder ? "/" : "",
                                          folder ? folder : "");
    /* A file that is renamed or compressed during a listing may be under neither name. */
    weir_generations found = {0}, before;
    bool was_steady = false;
    for (int i = 0; i < MOST_LISTINGS; i++) {
        before = found;
        bool steady = list_once(arena, &wanted, &found);
        if (steady && was_steady && are_same(&before, &found))
            break;
        was_steady = steady;
    }
    return found;
}

static bool append(weir_file *out, int64_t *size, const void *bytes, size_t more, weir_error *err)
{
    *size += (int64_t)more;
    return weir_file_write_at(out, *size - (int64_t)more, bytes, more, err);
}

static bool unpack_gzip(int fd, weir_file *out, char *space, weir_error *err)
{
    gzFile in = gzdopen(dup(fd), "r");
    int got = -1, status = Z_ERRNO;
    bool written = true;
    for (int64_t size = 0; in && written && (got = gzread(in, space, UNPACK_BYTES)) > 0;)
        written = append(out, &size, space, (size_t)got, err);
    if (in)
        status = gzclose(in);
    return written &&
           ((got == 0 && status == Z_OK) || weir_fail(err, "it is damaged or cut short"));
}

static bool unpack_zstd(int fd, weir_file *out, char *space, weir_error *err)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    size_t left = 1;
    bool written = true;
    int64_t size = 0;
    for (ssize_t got;
         written && !ZSTD_isError(left) && (got = read(fd, space, UNPACK_BYTES)) > 0;) {
        ZSTD_inBuffer in = {space, (size_t)got, 0};
        while (written && !ZSTD_isError(left) && in.pos < in.size) {
            ZSTD_outBuffer made = {space + UNPACK_BYTES, UNPACK_BYTES, 0};
            left = ZSTD_decompressStream(stream, &made, &in);
            written = append(out, &size, made.dst, made.pos, err);
        }
    }
    ZSTD_freeDStream(stream);
    return written && (left == 0 || weir_fail(err, "it is damaged or cut short"));
}

static int unpack(int fd, const char *packing, weir_error *err)
{
    bool gzip = strcmp(packing, ".gz") == 0;
    if (!weir_rotated_can_unpack(packing)) {
        weir_fail(err, "only gzip and zstd are unpacked");
        return -1;
    }
    weir_file *out = weir_file_temporary(err);
    char *space = weir_alloc((size_t)2 * UNPACK_BYTES);
    int copy = -1;
    if (out && (gzip ? unpack_gzip : unpack_zstd)(fd, out, space, err) &&
        (copy = fcntl(weir_file_descriptor(out), F_DUPFD_CLOEXEC, 0)) < 0)
        weir_fail_errno(err, "could not keep a copy");
    free(space);
    weir_file_destroy(&out);
    return copy;
}

int weir_rotated_open(const weir_generation *rotation, weir_error *err)
{
    const char *path = rotation->path;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0) {
        weir_fail_errno(err, "could not open \"%s\"", path);
        return -1;
    }
    if (fstat(fd, &status) != 0 || status.st_ino != rotation->status.st_ino) {
        weir_fail(err, "\"%s\" is being rotated", path);
        close(fd);
        return -1;
    }
    if (!weir_rotated_is_compressed(path))
        return fd;
    int copy = unpack(fd, packing_of(path), err);
    close(fd);
    if (copy < 0)
        weir_error_prefix(err, "could not read \"%s\"", path);
    return copy;
}
