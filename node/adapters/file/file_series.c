#include "node/adapters/file/file_series.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/log.h"
#include "core/time.h"

#define RETRY_DELAY (100 * WEIR_MILLISECOND)
/* An instance that is paused keeps its lock. Its successor waits only so long, since the other can
 * write nothing but the same bytes to the same places, and stops once it sees the file grow. */
#define LOCK_PATIENCE WEIR_SECOND

/* Where one file ends and the next begins. */
typedef struct {
    int64_t total;
    weir_time start;
} seam;

struct weir_file_series {
    weir_series_setup setup;
    weir_arena *arena;
    weir_disk_syncer *syncer;

    weir_buffer bytes; /* that follow the first `written` */
    weir_series_mark mark;
    WEIR_LIST(seam) seams; /* still to be reached */
    bool has_moved, ended;

    weir_kept_file *file;
    bool claimed;  /* it may be written */
    bool finished; /* it has all its bytes */
    bool dirty;    /* it has changed since its last round of syncing began */
    weir_time opened_at;
    weir_disk_entry found;  /* the one file, before the first checkpoint was taken */
    const char *last_found; /* the name of the latest file that an earlier writer began */
    int64_t written, wanted, syncing, synced;

    weir_time retry_at;
    char *obstacle;
};

static void set_obstacle(weir_file_series *self, char *obstacle)
{
    free(self->obstacle);
    self->obstacle = obstacle;
    self->retry_at = obstacle ? weir_steady_time() + RETRY_DELAY : WEIR_TIME_MIN;
}

/* Returns whether to go on. */
static bool wait_out(weir_file_series *self, weir_io_result result, const weir_error *err)
{
    if (result == WEIR_IO_FAILED || !self->setup.lasting)
        return false;
    if (!self->obstacle)
        weir_log(WEIR_LOG_WARNING, "%s; waiting for the disk", err->message);
    set_obstacle(self, weir_format("the disk (%s)", err->message));
    return true;
}

static bool rotates(const weir_file_series *self)
{
    return weir_rotation_is_set(self->setup.rotation);
}

static bool open_file(weir_file_series *self, weir_time start, weir_file_mark mark, weir_error *err)
{
    const weir_series_setup *setup = &self->setup;
    char *path = rotates(self) ? weir_rotation_path(setup->rotation, setup->path, start)
                               : weir_strdup(setup->path);
    self->file = weir_kept_file_open(path, mark, err);
    free(path);
    self->claimed = self->finished = false;
    self->opened_at = weir_steady_time();
    return self->file != NULL;
}

static void catch_up(weir_file_series *self)
{
    size_t marked = (size_t)(self->mark.total - self->written);
    if (marked < self->bytes.size)
        weir_file_mark_advance(&self->mark.file,
                               (weir_text){self->bytes.bytes + marked, self->bytes.size - marked});
    self->mark.total = self->written + (int64_t)self->bytes.size;
}

static void add_header(weir_file_series *self)
{
    if (self->setup.header.size)
        weir_buffer_append(&self->bytes, self->setup.header.bytes, self->setup.header.size);
}

/* A writer that was paused may have been replaced since it began. So with checkpoints it empties a
 * file only once its first one counts, and only if nobody has written there meanwhile. Whatever is
 * left is cut back where it differs. */
static bool may_empty(const weir_file_series *self)
{
    weir_disk_entry now = weir_disk_look(weir_kept_file_path(self->file));
    return !self->setup.lasting || (self->found.exists && now.size == self->found.size &&
                                    now.modified == self->found.modified);
}

static bool claim(weir_file_series *self, weir_error *err)
{
    bool locked;
    if (!weir_kept_file_lock(self->file, &locked, err))
        return false;
    weir_series_mode mode = self->setup.mode;
    if (!locked &&
        (mode != WEIR_SERIES_RESUME || weir_steady_time() < self->opened_at + LOCK_PATIENCE)) {
        set_obstacle(self, weir_format("another writer to let go of \"%s\"",
                                       weir_kept_file_path(self->file)));
        return true;
    }
    self->claimed = self->dirty = true;
    if (mode == WEIR_SERIES_REPLACE)
        return !may_empty(self) || weir_kept_file_cut(self->file, err);
    if (mode == WEIR_SERIES_RESUME)
        return true;
    /* Only the first file can have anything, and nothing has been added to that yet. */
    self->setup.mode = WEIR_SERIES_RESUME;
    bool fits; /* Rows must not follow a header of other columns. */
    if (!weir_kept_file_starts_with(self->file, self->setup.header, &fits, err) ||
        (!fits && !weir_kept_file_cut(self->file, err)) ||
        !weir_kept_file_skip(self->file, self->setup.lines, &self->mark.file, err))
        return false;
    /* Whoever wrote them may not have synced them, so they count as ours. */
    self->mark.total = self->written += self->mark.file.at.offset;
    if (self->mark.file.at.offset == 0 && rotates(self))
        add_header(self);
    else if (self->mark.file.at.offset == 0)
        self->mark.start = WEIR_TIME_MIN;
    return true;
}

static bool begin_round(weir_file_series *self, weir_error *err)
{
    weir_io_result result = weir_kept_file_sync(self->file, self->syncer, err);
    if (result != WEIR_IO_DONE)
        return wait_out(self, result, err);
    weir_disk_syncer_begin(self->syncer);
    self->syncing = self->written;
    self->dirty = false;
    return true;
}

static bool is_syncing(const weir_file_series *self)
{
    return self->syncer && weir_disk_syncer_busy(self->syncer);
}

static void end_round(weir_file_series *self, bool *moved)
{
    weir_error err;
    bool ended = false, well = weir_disk_syncer_check(self->syncer, &ended, &err);
    if (well && !ended)
        return;
    weir_kept_file_synced(self->file, well);
    *moved = true;
    self->dirty |= !well;
    if (well)
        self->synced = self->syncing;
    else
        wait_out(self, WEIR_IO_BLOCKED, &err);
}

static bool write_through(weir_file_series *self, int64_t total, weir_error *err)
{
    size_t size = (size_t)(total - self->written);
    weir_io_result result =
        weir_kept_file_write(self->file, (weir_text){self->bytes.bytes, size}, err);
    if (result != WEIR_IO_DONE)
        return wait_out(self, result, err);
    weir_buffer_drop(&self->bytes, size);
    self->written = total;
    self->dirty = true;
    return true;
}

static bool open_next(weir_file_series *self, weir_error *err)
{
    if (!open_file(self, self->seams.items[0].start, (weir_file_mark){0}, err))
        return wait_out(self, WEIR_IO_BLOCKED, err);
    memmove(self->seams.items, self->seams.items + 1, --self->seams.count * sizeof(seam));
    return true;
}

/* Does one thing, or sets *idle. A file is synced and closed before the next is opened, so one
 * that has a successor is complete. */
static bool step(weir_file_series *self, bool flush, bool *idle, weir_error *err)
{
    int64_t end = self->seams.count ? self->seams.items[0].total : self->mark.total;
    bool last_bytes = self->seams.count || self->ended;
    if (!self->file && self->seams.count)
        return open_next(self, err);
    if (self->file && !self->claimed)
        return claim(self, err);
    if (self->written < end && (flush || last_bytes || self->written < self->wanted))
        return write_through(self, end, err);
    if (self->file && last_bytes && !self->finished) {
        self->finished = true;
        self->dirty |= !weir_kept_file_is_level(self->file);
        return weir_kept_file_cut(self->file, err);
    }
    bool unsynced = self->syncer && self->dirty;
    *idle = !self->file || is_syncing(self);
    if (!*idle && unsynced && (self->finished || self->synced < self->wanted))
        return begin_round(self, err);
    *idle |= !self->finished;
    return *idle || weir_kept_file_close(&self->file, err);
}

bool weir_file_series_move(weir_file_series *self, bool flush, bool *moved, weir_error *err)
{
    self->has_moved = true;
    if (is_syncing(self))
        end_round(self, moved);
    if (self->obstacle && weir_steady_time() < self->retry_at)
        return true;
    self->retry_at = WEIR_TIME_MIN;
    for (bool idle = false, first = true; !idle; first = false) {
        *moved |= !first;
        catch_up(self);
        if (!step(self, flush || self->obstacle, &idle, err))
            return false;
        if (self->retry_at != WEIR_TIME_MIN)
            return true;
    }
    if (self->obstacle && !is_syncing(self))
        set_obstacle(self, NULL);
    return true;
}

/* An earlier writer may have begun files past the mark. */
static bool find_last(weir_file_series *self, weir_error *err)
{
    char *folder = weir_folder_of(self->setup.path);
    char *model = weir_rotation_path(self->setup.rotation, self->setup.path, 0);
    weir_strings names = {0};
    bool listed = weir_disk_list(folder, self->arena, &names, err);
    for (size_t i = names.count; listed && i-- > 0 && !self->last_found;) {
        const char *name = names.items[i];
        if (weir_rotation_names_match(basename(model), name) &&
            weir_disk_look(weir_arena_format(self->arena, "%s/%s", folder, name)).modified >=
                self->setup.since)
            self->last_found = name;
    }
    free(model);
    free(folder);
    return listed;
}

static bool start(weir_file_series *self, weir_error *err)
{
    const weir_series_setup *setup = &self->setup;
    if (setup->lasting && !(self->syncer = weir_disk_syncer_new(err)))
        return false;
    if (setup->mode == WEIR_SERIES_RESUME && rotates(self) && !find_last(self, err))
        return false;
    bool begun = self->mark.start != WEIR_TIME_MIN;
    if (rotates(self) && !begun)
        return true;
    /* The one file is opened at once, so that what is wrong with it is known at once. */
    errno = 0;
    if (open_file(self, self->mark.start, self->mark.file, err)) {
        if (!rotates(self))
            self->found = weir_disk_look(setup->path);
        return (setup->lasting && setup->mode == WEIR_SERIES_REPLACE) || claim(self, err);
    }
    if ((errno != ENOSPC && errno != EDQUOT) || self->mark.file.at.offset)
        return false;
    WEIR_PUSH(self->arena, self->seams, (seam){self->written, self->mark.start});
    return wait_out(self, WEIR_IO_BLOCKED, err);
}

weir_file_series *weir_file_series_open(const weir_series_setup *setup, weir_error *err)
{
    weir_file_series *self = weir_alloc(sizeof *self);
    self->setup = *setup;
    self->arena = weir_arena_new();
    self->mark = setup->mode == WEIR_SERIES_RESUME ? setup->mark : WEIR_SERIES_START;
    self->written = self->wanted = self->synced = self->mark.total;
    if (setup->mode == WEIR_SERIES_APPEND && !rotates(self))
        self->mark.start = 0;
    if (!start(self, err))
        weir_file_series_destroy(&self);
    return self;
}

void weir_file_series_destroy(weir_file_series **self_p)
{
    weir_file_series *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    weir_disk_syncer_destroy(&self->syncer);
    weir_kept_file_destroy(&self->file);
    weir_buffer_free(&self->bytes);
    weir_arena_destroy(&self->arena);
    free(self->obstacle);
    free(self);
}

void weir_file_series_begin(weir_file_series *self, weir_time start)
{
    catch_up(self);
    if (rotates(self))
        WEIR_PUSH(self->arena, self->seams, (seam){self->mark.total, start});
    self->mark.start = start;
    self->mark.file = (weir_file_mark){0};
    if (self->setup.mode != WEIR_SERIES_APPEND)
        add_header(self);
}

weir_buffer *weir_file_series_bytes(weir_file_series *self)
{
    return &self->bytes;
}

void weir_file_series_end(weir_file_series *self)
{
    self->ended = true;
}

bool weir_file_series_is_ready(const weir_file_series *self)
{
    return self->setup.mode != WEIR_SERIES_APPEND;
}

weir_series_mark weir_file_series_mark(weir_file_series *self)
{
    catch_up(self);
    return self->mark;
}

bool weir_file_series_is_written(const weir_file_series *self)
{
    return self->bytes.size == 0;
}

bool weir_file_series_is_closed(const weir_file_series *self)
{
    return self->ended && !self->file && !self->seams.count;
}

bool weir_file_series_secure(weir_file_series *self, int64_t total)
{
    if (!self->has_moved)
        return true;
    self->wanted = WEIR_MAX(self->wanted, total);
    return self->synced >= total;
}

bool weir_file_series_is_level(const weir_file_series *self)
{
    if (weir_file_series_is_closed(self) || (!self->file && !self->last_found))
        return true;
    return self->file && self->claimed && !self->seams.count &&
           weir_kept_file_is_level(self->file) &&
           (!self->last_found ||
            strcmp(basename(weir_kept_file_path(self->file)), self->last_found) >= 0);
}

int weir_file_series_descriptor(const weir_file_series *self)
{
    return is_syncing(self) ? weir_disk_syncer_fd(self->syncer) : -1;
}

weir_time weir_file_series_deadline(const weir_file_series *self)
{
    if (self->obstacle && self->retry_at != WEIR_TIME_MIN)
        return self->retry_at;
    return self->synced < self->wanted && !is_syncing(self) ? WEIR_TIME_MIN : WEIR_TIME_MAX;
}

const char *weir_file_series_waiting_for(const weir_file_series *self)
{
    return self->obstacle;
}
