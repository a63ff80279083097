/* node/adapters/file/follow.c: reads files as they grow, through rotation. followed.c finds the
 * files.
 *
 * A file that is renamed keeps its partition for a while, since its writer may go on, and the new
 * one joins beside it. A file that is copied and truncated has a writer that noticed nothing, so
 * there one partition runs on through the copy and into the emptied file. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/time.h"
#include "node/adapters/built_in.h"
#include "node/adapters/file/followed.h"
#include "node/taps/feed.h"

enum { READ_BYTES = 256 << 10, BYTES_BETWEEN_MARKS = 1 << 20 };

typedef struct {
    bool follow;
    int from;
    int64_t poll_ns, linger_ns;
    const char *old_folder;
} follow_settings;

static const weir_setting settings[] = {
    {.name = "follow",
     .type = WEIR_SETTING_FLAG,
     .offset = offsetof(follow_settings, follow),
     .initial = "false",
     .help = "go on reading as it grows; the other options need it"},
    {.name = "from",
     .type = WEIR_SETTING_CHOICE,
     .offset = offsetof(follow_settings, from),
     .choices = (const char *const[]){"start", "end", NULL},
     .initial = "start",
     .help = "where to begin in the files that are there at the first start"},
    {.name = "poll",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(follow_settings, poll_ns),
     .initial = "100 ms",
     .least = WEIR_MILLISECOND,
     .help = "how often to look for more"},
    {.name = "linger",
     .type = WEIR_SETTING_DURATION,
     .offset = offsetof(follow_settings, linger_ns),
     .initial = "5 seconds",
     .help = "how long a file that has been replaced is still read after it last grew"},
    {.name = "olddir",
     .type = WEIR_SETTING_TEXT,
     .offset = offsetof(follow_settings, old_folder),
     .help = "the folder that rotated files are moved to, as in logrotate"},
    {0},
};

typedef struct {
    weir_followed logs;
    weir_feed *feed;
    const follow_settings *given;
    weir_time scan_at;
    weir_buffer position;
    size_t unmarked_bytes;
    bool changed; /* since the last mark */
    char bytes[READ_BYTES];
} follower;

static void mark(follower *self)
{
    self->position.size = 0;
    weir_followed_save(&self->logs, &self->position);
    self->feed->mark(self->feed, self->position.bytes, self->position.size);
    self->unmarked_bytes = 0;
    self->changed = false;
}

static void join(follower *self, weir_followed_file *file)
{
    file->partition = self->logs.partitions_made++;
    file->joined = self->changed = true;
    self->feed->join(self->feed, file->partition, file->origin);
}

/* Of `size` bytes that were read from a file's start: the size of its first line with its end, or 0
 * if that has yet to be written. */
static size_t first_line(const follower *self, ssize_t size)
{
    const char *end = size > 0 ? memchr(self->bytes, '\n', (size_t)size) : NULL;
    return end ? (size_t)(end + 1 - self->bytes) : size == READ_BYTES ? READ_BYTES : 0;
}

static uint64_t sum_of_line(const follower *self, size_t size)
{
    return size ? XXH3_64bits(self->bytes, size) | 1 : 0;
}

/* Where the first line starts that is within a read of the file's end, if that is past `offset`. */
static int64_t line_near_end(follower *self, int fd, int64_t offset, int64_t size)
{
    int64_t start = size - READ_BYTES;
    ssize_t got = start > offset ? pread(fd, self->bytes, READ_BYTES, start) : 0;
    size_t line = first_line(self, got);
    return line && line < READ_BYTES ? start + (int64_t)line : offset;
}

/* What a file holds already says how to read the rest, so it is read, and its records are dropped.
 * Only a format of lines lets the middle be left out. */
static bool skip_to_end(follower *self, weir_followed_file *file)
{
    weir_adapter_call *call = self->logs.call;
    file->first_line =
        sum_of_line(self, first_line(self, pread(file->fd, self->bytes, READ_BYTES, 0)));
    file->modified = file->seen;
    int64_t offset = 0, size = lseek(file->fd, 0, SEEK_END);
    while (offset < size) {
        ssize_t got = pread(file->fd, self->bytes, WEIR_MIN(size - offset, READ_BYTES), offset);
        if (got <= 0)
            break;
        const char *line_end = memrchr(self->bytes, '\n', (size_t)got);
        weir_text text = {self->bytes, (size_t)(line_end ? line_end + 1 - self->bytes : got)};
        bool between_lines;
        if (!weir_feed_skim(self->feed, file->partition, text, &between_lines) ||
            call->wait(call, -1, 0, 0) == WEIR_WAIT_INTERRUPTED)
            return false;
        offset += (int64_t)text.size;
        if (between_lines)
            offset = line_near_end(self, file->fd, offset, size);
    }
    return (offset == size && weir_bookmark_at(file->fd, size, &file->read)) ||
           call->retry(call, "\"%s\" changed as it was opened", file->origin);
}

static bool give(follower *self, weir_followed_file *file, size_t size)
{
    bool first = file->read.offset == (int64_t)size;
    uint64_t sum = first ? sum_of_line(self, first_line(self, (ssize_t)size)) : 0;
    bool binary = weir_feed_is_binary(self->feed, file->partition);
    /* A file that starts as the last one did has a header again, so it needs a reader of its own.
     * With no lines to go by, that is any file but one that was truncated under its writer. */
    if (file->inherited && (binary ? !file->truncated : sum && sum == file->first_line)) {
        self->feed->leave(self->feed, file->partition, true);
        join(self, file);
    }
    file->inherited = false;
    size_t hole = 0; /* that a writer leaves if it does not append; in binary, zeros are data */
    while (file->truncated && !binary && hole < size && !self->bytes[hole])
        hole++;
    file->truncated = hole == size;
    self->unmarked_bytes += size;
    self->changed = true;
    bool taken = self->feed->bytes(self->feed, file->partition, self->bytes + hole, size - hole);
    if (!file->first_line && !first)
        sum = sum_of_line(self, first_line(self, pread(file->fd, self->bytes, READ_BYTES, 0)));
    file->first_line = file->first_line ? file->first_line : sum;
    return taken;
}

/* So that the files after it do not take it for a rotation that was missed. */
static void raise_floors(weir_followed_file *file, weir_time modified)
{
    while ((file = weir_followed_successor(file)))
        file->floor = WEIR_MAX(file->floor, modified);
}

/* Only after a read is it sure that its bytes follow the last, and not a truncation. */
static bool check_continuity(follower *self, weir_followed_file *file, size_t size, bool *broken)
{
    weir_bookmark reached;
    *broken = !weir_bookmark_at(file->fd, file->read.offset + (int64_t)size, &reached) ||
              !weir_bookmark_fits(file->read, file->fd);
    if (!*broken && !file->read.offset && file->state == WEIR_FOLLOWED_LIVE &&
        !weir_followed_look_for_copy(&self->logs, file, broken))
        return false;
    self->changed |= *broken;
    if (*broken)
        return weir_followed_relocate(&self->logs, file);
    file->read = reached;
    return true;
}

static bool read_file(follower *self, weir_followed_file *file)
{
    weir_adapter_call *call = self->logs.call;
    struct stat status = {0};
    if (file->fd >= 0 && fstat(file->fd, &status) != 0)
        return call->retry(call, "could not read \"%s\": %m", file->origin);
    weir_time modified =
        file->state == WEIR_FOLLOWED_COPY ? file->seen : weir_modified_time(&status);
    bool same = file->drained && status.st_size == file->read.offset && modified == file->seen;
    file->seen = modified;
    file->drained = true;
    if (file->fd < 0 || same)
        return true;

    ssize_t size = pread(file->fd, self->bytes, READ_BYTES, file->read.offset);
    if (size < 0)
        return call->retry(call, "could not read \"%s\": %m", file->origin);
    if (file->inherited && file->state == WEIR_FOLLOWED_LIVE && !first_line(self, size) &&
        !weir_feed_is_binary(self->feed, file->partition))
        size = 0; /* It is too soon to tell whether that is a header. */
    bool broken;
    if (!check_continuity(self, file, (size_t)size, &broken))
        return false;
    if (broken || !size)
        return true;
    file->drained = size < READ_BYTES;
    file->grown = weir_steady_time();
    file->modified = modified;
    raise_floors(file, modified);
    return give(self, file, (size_t)size);
}

static bool has_bytes(const weir_followed_file *file)
{
    return file->fd >= 0 && lseek(file->fd, 0, SEEK_END) > 0;
}

/* Its writer has moved on to the next file, or it is out of sight for good. */
static bool is_abandoned(const follower *self, const weir_followed_file *file)
{
    const weir_followed_file *successor = weir_followed_successor(file);
    struct stat status;
    if (weir_steady_time() - file->grown < self->given->linger_ns)
        return false;
    if (successor)
        return successor->joined;
    return weir_followed_is_pattern(self->logs.call->address) ||
           (fstat(file->fd, &status) == 0 && status.st_nlink == 0);
}

static void hand_over(weir_followed_file *file, weir_followed_file *successor)
{
    successor->joined = true;
    successor->partition = file->partition;
    successor->first_line = file->first_line;
    successor->inherited = true;
    successor->truncated |= file->truncated;
}

/* Decides what follows a file that has been read to its end. Returns true if it is done with. */
static bool move_on(follower *self, weir_followed_file *file)
{
    weir_followed_file *successor = weir_followed_successor(file);
    bool waiting = successor && !successor->joined;
    if (waiting && !has_bytes(successor) && weir_followed_successor(successor)) {
        weir_followed_remove(&self->logs, successor);
        self->changed = true;
        return false;
    }
    if (file->state == WEIR_FOLLOWED_RENAMED && waiting && has_bytes(successor)) {
        /* Only now, or it would hold time back while the old one catches up. */
        join(self, successor);
        file->grown = weir_steady_time();
        return false;
    }
    if (file->state == WEIR_FOLLOWED_LIVE ||
        (file->state == WEIR_FOLLOWED_RENAMED && !is_abandoned(self, file)))
        return false;
    struct stat status;
    if (file->state == WEIR_FOLLOWED_RENAMED && fstat(file->fd, &status) == 0)
        raise_floors(file, weir_modified_time(&status));
    if (waiting)
        hand_over(file, successor);
    else
        self->feed->leave(self->feed, file->partition, true);
    self->changed = true;
    return true;
}

static bool scan(follower *self)
{
    self->scan_at = weir_steady_time() + self->given->poll_ns;
    if (!weir_followed_scan(&self->logs))
        return false;
    const weir_followed_file *before = NULL;
    for (weir_followed_file *file = self->logs.files; file; before = file, file = file->next)
        if (!file->joined && !(before && weir_followed_successor(before)))
            join(self, file);
    return true;
}

static bool skip_all(follower *self)
{
    for (weir_followed_file *file = self->logs.files, *next; file; file = next) {
        bool done = file->state != WEIR_FOLLOWED_LIVE && move_on(self, file);
        if (file->state == WEIR_FOLLOWED_LIVE && !skip_to_end(self, file))
            return false;
        next = file->next;
        if (done)
            weir_followed_remove(&self->logs, file);
    }
    return true;
}

static bool open_follower(weir_adapter_call *call, weir_feed *feed)
{
    follower *self = call->state = weir_alloc(sizeof *self);
    self->feed = feed;
    self->given = call->settings;
    self->logs = (weir_followed){.call = call,
                                 .old_folder = self->given->old_folder,
                                 .scanned = WEIR_TIME_MIN,
                                 .scratch = weir_arena_new()};
    weir_text position = {feed->position.bytes, feed->position.size};
    if (position.size && !weir_followed_restore(&self->logs, position))
        return false;
    for (const weir_followed_file *file = self->logs.files; file; file = file->next)
        if (file->joined)
            feed->join(feed, file->partition, file->origin);
    if (!scan(self) || (!position.size && (feed->from_now || self->given->from) && !skip_all(self)))
        return false;
    if (!self->logs.files)
        call->warn(call, "there is no such file yet, so it waits for one");
    mark(self);
    return true;
}

static bool read_follower(weir_adapter_call *call, weir_feed *feed)
{
    (void)feed;
    follower *self = call->state;
    if (weir_steady_time() >= self->scan_at && !scan(self))
        return false;
    bool moved = false;
    for (weir_followed_file *file = self->logs.files, *next; file; file = next) {
        if (file->joined && !read_file(self, file))
            return false;
        bool done = file->joined && file->drained && move_on(self, file);
        next = file->next;
        if (done)
            weir_followed_remove(&self->logs, file);
        moved |= self->changed;
        if (self->unmarked_bytes >= BYTES_BETWEEN_MARKS)
            mark(self);
    }
    if (self->changed)
        mark(self);
    return moved || call->wait(call, -1, 0, self->given->poll_ns / WEIR_MILLISECOND) !=
                        WEIR_WAIT_INTERRUPTED;
}

static void close_follower(weir_adapter_call *call)
{
    follower *self = call->state;
    while (self->logs.files)
        weir_followed_remove(&self->logs, self->logs.files);
    weir_arena_destroy(&self->logs.scratch);
    weir_buffer_free(&self->position);
    free(self);
}

static bool check(weir_adapter_call *call)
{
    if (!weir_rotated_is_compressed(call->address))
        return true;
    call->fail(call, "a compressed file cannot be followed");
    return call->hint(call, "read it without follow=true");
}

const weir_input_adapter weir_follow_input = {
    .abi_version = WEIR_ABI_VERSION,
    .facts = {.usage = "PATH?follow=true",
              .summary = "reads a file, or all that a glob matches, as they grow and are rotated",
              .guarantee = WEIR_GUARANTEE_EXACTLY_ONCE,
              .settings = settings,
              .settings_size = sizeof(follow_settings),
              .format = "",
              .local = true},
    .check = check,
    .open = open_follower,
    .read = read_follower,
    .close = close_follower,
};
