#include "coordination/host/logbook.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 256 << 10 };

static char *aged(const char *path, int64_t age)
{
    return age ? weir_format("%s.%" PRId64, path, age) : weir_strdup(path);
}

static void rotate(const char *path, int64_t kept_files)
{
    for (int64_t age = kept_files; age > 0; age--) {
        char *older = aged(path, age), *newer = aged(path, age - 1);
        rename(newer, older);
        free(older);
        free(newer);
    }
}

bool weir_logbook_append(const char *path, weir_text lines, int64_t most_bytes, int64_t kept_files,
                         weir_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size &&
        status.st_size + (off_t)lines.size > most_bytes)
        rotate(path, kept_files);
    FILE *file = fopen(path, "ae");
    bool ok = file && fwrite(lines.bytes, 1, lines.size, file) == lines.size;
    ok = file && fclose(file) == 0 && ok;
    return ok || weir_fail_errno(err, "could not write \"%s\"", path);
}

static bool is_log(const char *name)
{
    static const char rejects[] = WEIR_LOGBOOK_REJECTS_FOLDER "/";
    return strcmp(name, WEIR_LOGBOOK_OWN) == 0 || strcmp(name, WEIR_LOGBOOK_ETCD) == 0 ||
           (strncmp(name, rejects, strlen(rejects)) == 0 && !strchr(name + strlen(rejects), '/'));
}

bool weir_logbook_read(const char *folder, const char *name, int64_t age, int64_t offset,
                       weir_buffer *out, bool *found, weir_error *err)
{
    if (!is_log(name))
        return weir_fail(err, "that is not the name of a log");
    char *newest = weir_format("%s/%s", folder, name), *path = aged(newest, age);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    *found = fd >= 0;
    struct stat status;
    if (offset < 0 && *found && fstat(fd, &status) == 0)
        offset = WEIR_MAX(status.st_size + offset, 0);
    ssize_t size =
        *found ? pread(fd, weir_buffer_reserve(out, PIECE_BYTES), PIECE_BYTES, offset) : -1;
    bool ok = size >= 0 || errno == ENOENT || weir_fail_errno(err, "could not read \"%s\"", path);
    out->size += (size_t)WEIR_MAX(size, 0);
    if (*found)
        close(fd);
    free(newest);
    free(path);
    return ok;
}
