#include "node/adapters/file/followed.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "node/formats/mark.h"

bool weir_followed_is_pattern(const char *path)
{
    return strpbrk(path, "*?[{") && access(path, F_OK) != 0;
}

weir_followed_file *weir_followed_successor(const weir_followed_file *file)
{
    return file->next && strcmp(file->next->origin, file->origin) == 0 ? file->next : NULL;
}

static weir_followed_file *last_named(const weir_followed *self, const char *origin)
{
    for (weir_followed_file *file = self->files; file; file = file->next)
        if (strcmp(file->origin, origin) == 0 && !weir_followed_successor(file))
            return file;
    return NULL;
}

static bool is_file(const weir_followed_file *file, const struct stat *status)
{
    return file->fd >= 0 && file->inode == status->st_ino && file->device == status->st_dev;
}

static weir_followed_file *find_open(const weir_followed *self, const struct stat *status)
{
    weir_followed_file *file = self->files;
    while (file && !is_file(file, status))
        file = file->next;
    return file;
}

/* Files of one name lie together, the oldest first. */
static weir_followed_file *add(weir_followed *self, const char *origin, weir_time floor)
{
    weir_followed_file *before = last_named(self, origin),
                       **place = before ? &before->next : &self->files;
    while (!before && *place)
        place = &(*place)->next;
    weir_followed_file *file = weir_alloc(sizeof *file);
    *file = (weir_followed_file){.next = *place,
                                 .origin = weir_strdup(origin),
                                 .state = WEIR_FOLLOWED_COPY,
                                 .fd = -1,
                                 .modified = floor,
                                 .floor = floor};
    return *place = file;
}

static void attach(weir_followed_file *file, int fd, const struct stat *status,
                   weir_followed_state state)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = fd;
    file->state = state;
    file->device = status->st_dev;
    file->inode = status->st_ino;
    file->drained = false;
    file->seen = weir_modified_time(status);
    file->grown = weir_steady_time();
}

void weir_followed_remove(weir_followed *self, weir_followed_file *file)
{
    weir_followed_file **place = &self->files;
    while (*place && *place != file)
        place = &(*place)->next;
    WEIR_ASSERT(*place);
    *place = file->next;
    if (file->fd >= 0)
        close(file->fd);
    free(file->origin);
    free(file);
}

/* What now has a name, and the rotations of it that may matter. */
typedef struct {
    const char *origin;
    int fd; /* -1 if there is no such file, or once it has been taken */
    struct stat status;
    weir_generations rotations;
    ino_t sought; /* the inode that the name had, or 0 */
    size_t newer; /* the place from which they follow a file that has been recognised, if any */
} family;

static bool gather(weir_followed *self, const char *origin, weir_time since, ino_t inode,
                   family *out)
{
    *out = (family){.origin = origin, .sought = inode, .newer = SIZE_MAX};
    out->fd = open(origin, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (out->fd < 0 ? errno != ENOENT : fstat(out->fd, &out->status) != 0)
        return self->call->retry(self->call, "could not open \"%s\": %m", origin);
    if (out->fd >= 0 && !S_ISREG(out->status.st_mode)) {
        self->call->fail(self->call, "\"%s\" is not a regular file, so it cannot be followed",
                         origin);
        return self->call->hint(self->call, "read a pipe without follow=true");
    }
    out->rotations = weir_rotated_list(self->scratch, origin, self->old_folder, since, inode);
    return true;
}

static void disband(family *kin)
{
    if (kin->fd >= 0)
        close(kin->fd);
}

typedef enum {
    NEWS,
    IN_HAND,   /* a file that is open has all of it, as when it is that file, compressed */
    STILL_LIVE /* it is a copy of the live file, whose truncation is yet to come */
} novelty;

static novelty compare(const weir_followed *self, const family *kin, int fd)
{
    weir_bookmark whole;
    if (!weir_bookmark_at(fd, lseek(fd, 0, SEEK_END), &whole))
        return NEWS;
    if (kin->fd >= 0 && weir_bookmark_fits(whole, kin->fd))
        return STILL_LIVE;
    for (const weir_followed_file *file = self->files; file; file = file->next)
        if (file->fd >= 0 && file->state != WEIR_FOLLOWED_LIVE &&
            strcmp(file->origin, kin->origin) == 0 && weir_bookmark_fits(whole, file->fd))
            return IN_HAND;
    return NEWS;
}

/* For one that cannot be unpacked, all there is to go by is that it keeps its original's time. */
static bool is_packed_from_open(const weir_followed *self, const family *kin,
                                const weir_generation *rotation)
{
    struct stat status;
    for (const weir_followed_file *file = self->files; file; file = file->next)
        if (file->fd >= 0 && strcmp(file->origin, kin->origin) == 0 &&
            fstat(file->fd, &status) == 0 && status.st_nlink == 0 &&
            weir_modified_time(&status) == weir_modified_time(&rotation->status) &&
            !weir_rotated_can_unpack(rotation->path))
            return true;
    return false;
}

/* Sets *fd to -1 unless it is news. */
static bool open_rotation(weir_followed *self, const family *kin, const weir_generation *rotation,
                          int *fd, novelty *found)
{
    *fd = -1;
    *found = IN_HAND;
    if (find_open(self, &rotation->status))
        return true;
    weir_error err;
    *fd = weir_rotated_open(rotation, &err);
    if (*fd < 0)
        return is_packed_from_open(self, kin, rotation) ||
               self->call->retry(self->call, "%s", err.message);
    bool renamed =
        rotation->status.st_ino == kin->sought && !weir_rotated_is_compressed(rotation->path);
    *found = renamed ? NEWS : compare(self, kin, *fd);
    if (*found != NEWS) {
        close(*fd);
        *fd = -1;
    }
    return true;
}

static bool add_rotations(weir_followed *self, const family *kin, weir_time *floor)
{
    weir_time known = *floor;
    for (size_t i = 0; i < kin->rotations.count; i++) {
        const weir_generation *rotation = &kin->rotations.items[i];
        weir_time modified = weir_modified_time(&rotation->status);
        int fd;
        if (modified < known || (modified == known && i < kin->newer))
            continue;
        novelty found;
        if (!open_rotation(self, kin, rotation, &fd, &found))
            return false;
        if (fd >= 0)
            attach(add(self, kin->origin, *floor), fd, &rotation->status, WEIR_FOLLOWED_COPY);
        if (found != STILL_LIVE)
            *floor = modified;
    }
    return true;
}

/* Adds all that has had the name since `floor`. */
static bool add_family(weir_followed *self, family *kin, weir_time floor, bool truncated)
{
    if (!add_rotations(self, kin, &floor))
        return false;
    if (kin->fd < 0 || find_open(self, &kin->status))
        return true;
    weir_followed_file *file = add(self, kin->origin, floor);
    attach(file, kin->fd, &kin->status, WEIR_FOLLOWED_LIVE);
    file->truncated = truncated;
    kin->fd = -1;
    return true;
}

/* Rotations come before the name itself, since a new file may start as the old one did. */
static bool recognise(weir_followed *self, weir_followed_file *file, family *kin)
{
    bool was_copy = file->state == WEIR_FOLLOWED_COPY;
    file->state = WEIR_FOLLOWED_COPY;
    for (size_t i = 0; file->read.offset && i < kin->rotations.count; i++) {
        const weir_generation *rotation = &kin->rotations.items[i];
        int fd;
        if (!open_rotation(self, kin, rotation, &fd, &(novelty){0}))
            return false;
        if (fd >= 0 && weir_bookmark_fits(file->read, fd)) {
            bool same = !was_copy && rotation->status.st_ino == file->inode &&
                        !weir_rotated_is_compressed(rotation->path);
            attach(file, fd, &rotation->status, same ? WEIR_FOLLOWED_RENAMED : WEIR_FOLLOWED_COPY);
            kin->newer = i + 1;
            return true;
        }
        if (fd >= 0)
            close(fd);
    }
    if (file->read.offset && kin->fd >= 0 && !weir_followed_successor(file) &&
        weir_bookmark_fits(file->read, kin->fd)) {
        attach(file, kin->fd, &kin->status, WEIR_FOLLOWED_LIVE);
        kin->fd = -1;
    } else if (file->read.offset) {
        self->call->warn(self->call,
                         "\"%s\" was emptied, replaced or removed and no copy of it was found, so "
                         "anything that followed its first %" PRId64 " bytes is lost",
                         file->origin, file->read.offset);
    }
    return true;
}

bool weir_followed_look_for_copy(weir_followed *self, const weir_followed_file *file, bool *copied)
{
    weir_arena_reset(self->scratch);
    family kin;
    bool ok = gather(self, file->origin, file->floor + 1, 0, &kin);
    for (size_t i = 0; ok && !*copied && i < kin.rotations.count; i++) {
        int fd;
        ok = open_rotation(self, &kin, &kin.rotations.items[i], &fd, &(novelty){0});
        if ((*copied = fd >= 0))
            close(fd);
    }
    disband(&kin);
    return ok;
}

bool weir_followed_relocate(weir_followed *self, weir_followed_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
    file->drained = false;
    weir_arena_reset(self->scratch);
    family kin;
    bool ok = gather(self, file->origin, file->modified, file->read.offset ? file->inode : 0, &kin);
    /* One that was renamed and then compressed is a copy too, but a new file has its name. */
    bool in_place = file->state == WEIR_FOLLOWED_COPY || kin.status.st_ino == file->inode;
    ok = ok && recognise(self, file, &kin);
    if (ok && file->state != WEIR_FOLLOWED_LIVE && !weir_followed_successor(file))
        ok = add_family(self, &kin, WEIR_MAX(file->modified, file->floor),
                        in_place && file->state == WEIR_FOLLOWED_COPY);
    disband(&kin);
    return ok;
}

static bool is_listed(const glob_t *matches, const char *path)
{
    for (size_t i = 0; i < matches->gl_pathc; i++)
        if (strcmp(matches->gl_pathv[i], path) == 0)
            return true;
    return false;
}

/* A glob such as app.log* matches rotations too. Those are reached through the name they had. */
static bool is_rotation(weir_followed *self, const glob_t *matches, const char *path)
{
    for (size_t size = 0; (size = weir_rotated_stem(path, size));) {
        const char *stem = weir_arena_text(self->scratch, path, size);
        if (last_named(self, stem) || is_listed(matches, stem))
            return true;
    }
    return false;
}

/* At the first start, the only rotations to be read are those that the glob asks for. */
static void keep_listed(family *kin, const glob_t *matches)
{
    size_t kept = 0;
    for (size_t i = 0; i < kin->rotations.count; i++) {
        const char *name = strrchr(kin->rotations.items[i].path, '/') + 1;
        bool listed = false;
        for (size_t m = 0; m < matches->gl_pathc; m++) {
            const char *slash = strrchr(matches->gl_pathv[m], '/');
            listed |= strcmp(slash ? slash + 1 : matches->gl_pathv[m], name) == 0;
        }
        if (listed)
            kin->rotations.items[kept++] = kin->rotations.items[i];
    }
    kin->rotations.count = kept;
}

static bool add_name(weir_followed *self, const glob_t *matches, const char *path)
{
    const weir_followed_file *last = last_named(self, path);
    weir_time floor = last ? WEIR_MAX(last->modified, last->floor) : self->scanned;
    family kin;
    bool ok = gather(self, path, floor, 0, &kin);
    weir_time newest = floor;
    for (size_t i = 0; i < kin.rotations.count; i++) {
        newest = weir_modified_time(&kin.rotations.items[i].status);
        if (last && is_file(last, &kin.rotations.items[i].status))
            kin.newer = i + 1;
    }
    if (self->scanned == WEIR_TIME_MIN)
        keep_listed(&kin, matches);
    ok = ok && add_family(self, &kin, floor, false);
    weir_followed_file *added = last_named(self, path);
    if (added && self->scanned == WEIR_TIME_MIN)
        added->floor = newest;
    disband(&kin);
    return ok;
}

/* A file that is renamed, and still matches, is followed by its new name. */
static void rename_file(weir_followed *self, weir_followed_file *file, const char *path)
{
    if (file->state != WEIR_FOLLOWED_RENAMED || !file->joined || last_named(self, path))
        return;
    weir_followed_file *renamed = add(self, path, 0), was = *file;
    was.next = renamed->next;
    was.origin = renamed->origin;
    was.state = WEIR_FOLLOWED_LIVE;
    *renamed = was;
    file->fd = -1;
    weir_followed_remove(self, file);
}

static bool take_match(weir_followed *self, const glob_t *matches, const char *path, bool pattern)
{
    struct stat status;
    if (stat(path, &status) != 0 || (pattern && !S_ISREG(status.st_mode)))
        return true;
    weir_followed_file *open = find_open(self, &status);
    if (open && strcmp(open->origin, path) == 0 && !weir_followed_successor(open))
        open->state = WEIR_FOLLOWED_LIVE;
    if ((open && open->state == WEIR_FOLLOWED_LIVE) ||
        (pattern && is_rotation(self, matches, path)))
        return true;
    if (open) {
        rename_file(self, open, path);
        return true;
    }
    if (!weir_rotated_is_compressed(path))
        return add_name(self, matches, path);
    if (self->scanned == WEIR_TIME_MIN)
        self->call->warn(self->call, "\"%s\" is compressed, so it is not followed", path);
    return true;
}

bool weir_followed_scan(weir_followed *self)
{
    /* Files take their times from a clock that is up to a tick behind. */
    struct timespec coarse;
    clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    weir_arena_reset(self->scratch);
    for (weir_followed_file *file = self->files; file; file = file->next) {
        struct stat status;
        if (file->state == WEIR_FOLLOWED_LIVE &&
            (stat(file->origin, &status) != 0 || !is_file(file, &status))) {
            file->state = WEIR_FOLLOWED_RENAMED;
            file->grown = weir_steady_time();
        }
    }
    const char *path = self->call->address;
    bool pattern = weir_followed_is_pattern(path), ok = true;
    glob_t matches = {0};
    if (pattern)
        glob(path, GLOB_BRACE, NULL, &matches);
    else
        ok = take_match(self, &matches, path, false);
    for (size_t i = 0; ok && i < matches.gl_pathc; i++)
        ok = take_match(self, &matches, matches.gl_pathv[i], true);
    globfree(&matches);
    self->scanned = weir_modified_time(&(struct stat){.st_mtim = coarse}) - 1;
    return ok;
}

/* Files that have not joined are found again from those before them, or by their time. */
void weir_followed_save(const weir_followed *self, weir_buffer *out)
{
    weir_mark_put_text(out, weir_text_of(self->call->address));
    weir_mark_put(out, (uint64_t)self->scanned);
    weir_mark_put(out, self->partitions_made);
    for (const weir_followed_file *file = self->files; file; file = file->next) {
        if (!file->joined)
            continue;
        weir_mark_put_text(out, weir_text_of(file->origin));
        uint64_t numbers[] = {
            file->inode,           (uint64_t)file->read.offset,
            file->read.sum,        (uint64_t)file->modified,
            (uint64_t)file->floor, file->partition,
            file->first_line,      file->inherited,
            file->truncated,       file->state,
        };
        for (size_t i = 0; i < WEIR_LENGTH(numbers); i++)
            weir_mark_put(out, numbers[i]);
    }
}

/* After the URI has been changed. */
static void drop_unmatched(weir_followed *self)
{
    glob_t matches = {0};
    glob(self->call->address, GLOB_BRACE | GLOB_NOCHECK, NULL, &matches);
    for (weir_followed_file *file = self->files, *next; file; file = next) {
        next = file->next;
        if (!is_listed(&matches, file->origin))
            weir_followed_remove(self, file);
    }
    globfree(&matches);
}

bool weir_followed_restore(weir_followed *self, weir_text position)
{
    weir_cursor from = weir_cursor_on(position);
    weir_text path = weir_mark_take_text(&from);
    self->scanned = (weir_time)weir_mark_take(&from);
    self->partitions_made = (uint32_t)weir_mark_take(&from);
    while (!weir_cursor_done(&from)) {
        weir_text origin = weir_mark_take_text(&from);
        weir_followed_file *file =
            add(self, weir_arena_text(self->scratch, origin.bytes, origin.size), 0);
        file->inode = weir_mark_take(&from);
        file->read.offset = (int64_t)weir_mark_take(&from);
        file->read.sum = weir_mark_take(&from);
        file->modified = (weir_time)weir_mark_take(&from);
        file->floor = (weir_time)weir_mark_take(&from);
        file->partition = (uint32_t)weir_mark_take(&from);
        file->first_line = weir_mark_take(&from);
        file->inherited = weir_mark_take(&from);
        file->truncated = weir_mark_take(&from);
        file->state = (weir_followed_state)weir_mark_take(&from);
        file->joined = true;
    }
    if (weir_text_compare(path, weir_text_of(self->call->address)) != 0)
        drop_unmatched(self);
    for (weir_followed_file *file = self->files; file; file = file->next)
        if (file->joined && !weir_followed_relocate(self, file))
            return false;
    return true;
}
