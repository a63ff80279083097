#include "cascade/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cascade/deed.h"
#include "cascade/holding.h"
#include "cascade/syncer.h"
#include "core/log.h"
#include "core/system.h"
#include "core/text.h"

enum { SEGMENT_BYTES = 32 << 20 };

struct weir_store {
    weir_transport *transport;
    char *folder;
    int lock_fd;
    size_t segment_bytes;
    weir_syncer *syncer;
    weir_time wake_at;
    LIST_HEAD(, weir_holding) holdings;
};

static weir_holding *find(const weir_store *self, const char *name)
{
    weir_holding *holding = LIST_FIRST(&self->holdings);
    while (holding && strcasecmp(holding->heading.stream, name) != 0)
        holding = LIST_NEXT(holding, siblings);
    return holding;
}

static void erase(weir_holding *holding)
{
    weir_log(WEIR_LOG_INFO, "deleting the log of \"%s\"", holding->heading.stream);
    LIST_REMOVE(holding, siblings);
    weir_journal_erase(holding->journal);
    weir_holding_destroy(&holding);
}

/* A name may hold any character, so all but the plainest are escaped. */
static weir_holding *create(weir_store *self, const weir_greeting *heading, weir_error *err)
{
    weir_buffer path = {0};
    weir_buffer_print(&path, "%s/", self->folder);
    for (const char *at = heading->stream; *at; at++) {
        bool plain = weir_is_letter(*at) || weir_is_digit(*at) ||
                     (at > heading->stream && strchr("._-", *at));
        weir_buffer_print(&path, plain ? "%c" : "%%%02X", (unsigned char)*at);
    }
    weir_holding *holding =
        weir_holding_open(weir_buffer_string(&path), heading, self->segment_bytes, err);
    weir_buffer_free(&path);
    if (holding)
        LIST_INSERT_HEAD(&self->holdings, holding, siblings);
    return holding;
}

/* A log is made by its writer, or by the group that its publishers feed. */
static bool describes_log(const weir_greeting *greeting, weir_greeting *heading)
{
    *heading = *greeting;
    if (!*greeting->stream || !greeting->incarnation || !greeting->has_schema)
        return false;
    if (greeting->role == WEIR_ROLE_SEND)
        return true;
    heading->role = WEIR_ROLE_PUBLISH;
    heading->epoch = 0;
    heading->text = WEIR_STORE_KEEP_ALL;
    return greeting->role == WEIR_ROLE_RECEIVE && greeting->schema.count >= WEIR_DEED_COLUMNS &&
           strstr(greeting->text, WEIR_STORE_PUBLISHED);
}

static void accept_channel(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    weir_store *self = context;
    weir_holding *holding = find(self, greeting->stream);
    weir_greeting heading;
    weir_error why;
    if (holding && greeting->incarnation <= holding->heading.incarnation) {
        weir_holding_accept(holding, channel, greeting);
        return;
    }
    if (!describes_log(greeting, &heading)) {
        weir_fail(&why, "the group of stream \"%s\" has not opened it yet", greeting->stream);
        weir_channel_refuse(&channel, &why, true);
        return;
    }
    if (holding)
        erase(holding);
    holding = create(self, &heading, &why);
    if (holding)
        weir_holding_accept(holding, channel, greeting);
    else
        weir_channel_refuse(&channel, &why, true); /* the disk may have room later */
}

static bool recover_log(weir_store *self, const char *name, weir_error *err)
{
    char *path = weir_format("%s/%s", self->folder, name);
    struct stat status;
    bool is_log = name[0] != '.' && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    weir_holding *holding = is_log ? weir_holding_open(path, NULL, self->segment_bytes, err) : NULL;
    free(path);
    if (!holding)
        return !is_log;
    if (weir_journal_is_empty(holding->journal)) {
        weir_journal_erase(holding->journal);
        weir_holding_destroy(&holding);
    } else {
        LIST_INSERT_HEAD(&self->holdings, holding, siblings);
    }
    return true;
}

static bool recover(weir_store *self, weir_error *err)
{
    if (mkdir(self->folder, 0700) == 0 || errno == EEXIST)
        self->lock_fd = open(self->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->lock_fd >= 0 && flock(self->lock_fd, LOCK_EX | LOCK_NB) != 0)
        return weir_fail(err, "another store is using \"%s\"", self->folder);
    DIR *listing = self->lock_fd >= 0 ? opendir(self->folder) : NULL;
    if (!listing)
        return weir_fail_errno(err, "could not open the store in \"%s\"", self->folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(listing));)
        ok = recover_log(self, entry->d_name, err);
    closedir(listing);
    return ok;
}

weir_store *weir_store_open(weir_transport *transport, const weir_store_options *options,
                            weir_error *err)
{
    weir_store *self = weir_alloc(sizeof *self);
    *self = (weir_store){
        .transport = transport,
        .folder = weir_strdup(options->folder),
        .lock_fd = -1,
        .segment_bytes = options->segment_bytes ? options->segment_bytes : SEGMENT_BYTES,
        .syncer = weir_syncer_new(err),
    };
    if (self->syncer && recover(self, err))
        weir_transport_accept(transport, accept_channel, self);
    else
        weir_store_destroy(&self);
    return self;
}

void weir_store_destroy(weir_store **self_p)
{
    weir_store *self = *self_p;
    if (!self)
        return;
    weir_transport_accept(self->transport, NULL, NULL);
    weir_syncer_destroy(&self->syncer);
    for (weir_holding *each = LIST_FIRST(&self->holdings), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        weir_holding_destroy(&each);
    }
    if (self->lock_fd >= 0)
        close(self->lock_fd);
    free(self->folder);
    free(self);
    *self_p = NULL;
}

void weir_store_prune(weir_store *self, bool (*wanted)(void *context, const weir_greeting *heading),
                      void *context)
{
    for (weir_holding *each = LIST_FIRST(&self->holdings), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        if (!wanted(context, &each->heading))
            erase(each);
    }
}

/* After a sync has failed, the kernel may have dropped the pages and will not say so again. */
bool weir_store_move(weir_store *self, bool *moved, weir_error *err)
{
    weir_time now = weir_steady_time();
    bool synced;
    self->wake_at = WEIR_TIME_MAX;
    if (!weir_syncer_check(self->syncer, &synced, err))
        return false;
    for (weir_holding *each = LIST_FIRST(&self->holdings); each; each = LIST_NEXT(each, siblings)) {
        if (synced)
            weir_holding_synced(each);
        *moved |= weir_holding_move(each, now);
        self->wake_at = WEIR_MIN(self->wake_at, each->wake_at);
        if (!weir_syncer_busy(self->syncer) && weir_holding_prepare_sync(each) &&
            !weir_syncer_add(self->syncer, weir_journal_descriptor(each->journal), err))
            return false;
    }
    weir_syncer_begin(self->syncer);
    return true;
}

int weir_store_fd(const weir_store *self)
{
    return weir_syncer_fd(self->syncer);
}

weir_time weir_store_deadline(const weir_store *self)
{
    return self->wake_at;
}

bool weir_store_turn(weir_store *self, weir_time deadline, int wake_fd, weir_error *err)
{
    bool moved = weir_transport_poll(self->transport, weir_steady_time());
    if (!weir_store_move(self, &moved, err))
        return false;
    if (moved)
        return true;
    deadline = WEIR_MIN(deadline, self->wake_at);
    struct pollfd fds[] = {{weir_transport_fd(self->transport), POLLIN, 0},
                           {weir_syncer_fd(self->syncer), POLLIN, 0},
                           {wake_fd, POLLIN, 0}};
    weir_time due = weir_transport_deadline_ns(self->transport);
    weir_sleep(fds, WEIR_LENGTH(fds), WEIR_MIN(deadline, due));
    return true;
}
