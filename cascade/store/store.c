#include "cascade/store/store.h"

#include <stdlib.h>

#include "cascade/store/shelf.h"
#include "core/time.h"

enum {
    SEGMENT_BYTES = 16 << 20,
    SCRUB_BYTES = 256 << 10, /* at each step, which holds up every log */
    RESERVE_PARTS = 8,       /* one part of the limit is the reserve */
    LOSSY_SYNC_BYTES = 1 << 20,
};
#define SCRUB_STEP_NS (125 * WEIR_MILLISECOND)
#define SCRUB_REST_NS WEIR_MINUTE
#define LOSSY_SYNC_NS (200 * WEIR_MILLISECOND)

struct weir_store {
    weir_premises premises;
    weir_file *lock;
    bool takes_orders;
    weir_disk_syncer *syncer;
    LIST_HEAD(, weir_shelf) shelves;
    weir_time wake_at, scrub_at;
};

#define EACH_LOG(store, shelf, holding)                                            \
    for (weir_shelf * (shelf) = LIST_FIRST(&(store)->shelves); (shelf);            \
         (shelf) = LIST_NEXT(shelf, siblings))                                     \
        for (weir_holding * (holding) = LIST_FIRST(&(shelf)->holdings); (holding); \
             (holding) = LIST_NEXT(holding, siblings))

static weir_shelf *find_shelf(const weir_store *self, const char *log)
{
    size_t size = strcspn(log, ".");
    weir_shelf *shelf = LIST_FIRST(&self->shelves);
    while (shelf && (strncasecmp(shelf->group, log, size) != 0 || shelf->group[size]))
        shelf = LIST_NEXT(shelf, siblings);
    return shelf;
}

static weir_shelf *shelf_for(weir_store *self, const char *log)
{
    weir_shelf *shelf = find_shelf(self, log);
    if (shelf)
        return shelf;
    char *group = weir_format("%.*s", (int)strcspn(log, "."), log);
    shelf = weir_shelf_new(&self->premises, group);
    free(group);
    shelf->is_first = shelf->is_holder = !self->takes_orders;
    LIST_INSERT_HEAD(&self->shelves, shelf, siblings);
    return shelf;
}

static void accept_channel(void *context, weir_channel *channel, const weir_greeting *greeting)
{
    weir_store *self = context;
    weir_error why;
    bool is_copy = greeting->role == WEIR_ROLE_COPY;
    if ((self->takes_orders || is_copy) && !self->premises.orders.judge) {
        weir_fail(&why, "its store has not reached etcd yet");
        weir_channel_refuse(&channel, &why, true);
    } else if (is_copy) {
        weir_follower_accept(shelf_for(self, greeting->stream), channel, greeting);
    } else {
        weir_shelf_accept(shelf_for(self, greeting->stream), channel, greeting);
    }
}

static bool lock(weir_store *self, weir_arena *arena, weir_error *err)
{
    const char *folder = self->premises.folder;
    bool taken = false;
    return weir_disk_make_folder(folder, err) &&
           (self->lock = weir_disk_open(weir_arena_format(arena, "%s/.lock", folder),
                                        WEIR_DISK_PRIVATE, err)) &&
           weir_disk_lock(self->lock, &taken, err) &&
           (taken || weir_fail(err, "another store is using \"%s\"", folder));
}

static bool recover(weir_store *self, weir_error *err)
{
    const char *folder = self->premises.folder;
    weir_arena *arena = weir_arena_new();
    weir_strings names;
    bool ok = lock(self, arena, err) && weir_disk_list(folder, arena, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = weir_holding_name_of(names.items[i], arena);
        if (!name ||
            !weir_disk_look(weir_arena_format(arena, "%s/%s", folder, names.items[i])).folder)
            continue;
        weir_holding *holding = weir_shelf_add(shelf_for(self, name), name);
        if (weir_holding_recover(holding) && weir_journal_is_empty(holding->journal))
            weir_shelf_erase(holding);
    }
    weir_arena_destroy(&arena);
    return ok;
}

weir_store *weir_store_open(weir_transport *transport, const weir_store_options *options,
                            weir_error *err)
{
    weir_store *self = weir_alloc(sizeof *self);
    self->premises = (weir_premises){
        .transport = transport,
        .folder = weir_strdup(options->folder),
        .segment_bytes = options->segment_bytes ? options->segment_bytes : SEGMENT_BYTES,
        .scrub_ns = options->scrub_ns ? options->scrub_ns : SCRUB_REST_NS,
        .share = -1,
    };
    self->takes_orders = options->takes_orders;
    self->syncer = weir_disk_syncer_new(err);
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
    weir_transport_accept(self->premises.transport, NULL, NULL);
    weir_disk_syncer_destroy(&self->syncer);
    for (weir_shelf *each = LIST_FIRST(&self->shelves), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        weir_shelf_destroy(&each);
    }
    weir_file_destroy(&self->lock);
    free(self->premises.folder);
    free(self);
    *self_p = NULL;
}

void weir_store_obey(weir_store *self, const weir_orders *orders)
{
    self->premises.orders = *orders;
    self->premises.orders.terms = NULL;
    self->premises.orders.term_count = 0;
    for (size_t i = 0; i < orders->term_count; i++)
        shelf_for(self, orders->terms[i].group);
    for (weir_shelf *each = LIST_FIRST(&self->shelves); each; each = LIST_NEXT(each, siblings)) {
        size_t i = 0;
        while (i < orders->term_count && strcasecmp(orders->terms[i].group, each->group) != 0)
            i++;
        weir_shelf_assign(each, i < orders->term_count ? &orders->terms[i] : NULL);
        weir_shelf_prune(each);
    }
    self->wake_at = WEIR_TIME_MIN;
}

bool weir_store_has_levelled(const weir_store *self, const weir_term *term, size_t follower)
{
    const weir_shelf *shelf = find_shelf(self, term->group);
    return shelf && shelf->epoch == term->epoch && follower < shelf->mirror_count &&
           shelf->mirrors[follower].has_levelled;
}

weir_log_reports weir_store_report(const weir_store *self, weir_arena *arena)
{
    weir_log_reports reports = {0};
    EACH_LOG (self, shelf, holding)
        WEIR_PUSH(arena, reports,
                  (weir_log_report){holding->name, weir_holding_size(holding), holding->dropped,
                                    holding->trouble});
    return reports;
}

bool weir_store_take_news(weir_store *self)
{
    bool had = self->premises.has_news;
    self->premises.has_news = false;
    return had;
}

/* The share is fixed when the store fills, so that what is left is divided only once. */
static void measure_room(weir_store *self)
{
    weir_premises *premises = &self->premises;
    int64_t limit = premises->orders.limit_bytes, used = 0, count = 0;
    EACH_LOG (self, shelf, holding) {
        used += weir_holding_size(holding);
        count += !strchr(holding->name, '#');
    }
    if (!limit || used < limit - limit / RESERVE_PARTS)
        premises->share = -1;
    else if (premises->share < 0)
        premises->share = WEIR_MAX(limit - used, 0) / WEIR_MAX(count, 1);
}

/* After a sync has failed, nothing in its round can be trusted until it has been written again. */
static void end_round(weir_store *self)
{
    bool ended = false;
    weir_error why;
    bool ok = weir_disk_syncer_check(self->syncer, &ended, &why);
    if (ok && !ended)
        return;
    EACH_LOG (self, shelf, holding) {
        if (holding->is_in_round && (!ok || !weir_journal_end_sync(holding->journal, &why)))
            weir_holding_spoil(holding, &why);
        holding->is_in_round = false;
    }
}

/* No reader of a hasty log waits for the disk, so a trickle of writes can share far fewer syncs. */
static bool is_sync_due(weir_store *self, weir_holding *holding, weir_time now)
{
    if (holding->stage == WEIR_HOLDING_UNREAD || !weir_journal_wants_sync(holding->journal))
        return false;
    weir_journal_extent extent = weir_journal_measure(holding->journal);
    if (weir_holding_is_hasty(holding) && holding->stage == WEIR_HOLDING_OPEN &&
        !holding->is_rolling && now < holding->sync_at &&
        extent.written - extent.durable < LOSSY_SYNC_BYTES) {
        self->wake_at = WEIR_MIN(self->wake_at, holding->sync_at);
        return false;
    }
    holding->sync_at = now + LOSSY_SYNC_NS;
    return true;
}

static bool begin_round(weir_store *self, weir_time now)
{
    bool spoilt = false;
    if (weir_disk_syncer_busy(self->syncer))
        return false;
    EACH_LOG (self, shelf, holding) {
        weir_error why;
        if (!is_sync_due(self, holding, now))
            continue;
        holding->is_in_round = weir_journal_begin_sync(holding->journal, self->syncer, &why);
        if (!holding->is_in_round)
            weir_holding_spoil(holding, &why);
        spoilt |= !holding->is_in_round;
    }
    weir_disk_syncer_begin(self->syncer);
    return spoilt;
}

static bool scrub(weir_store *self, weir_time now)
{
    size_t done = 0;
    if (now < self->scrub_at)
        return false;
    EACH_LOG (self, shelf, holding)
        for (size_t step = 1; step > 0 && done < SCRUB_BYTES; done += step)
            step = weir_mending_scrub(shelf, holding, SCRUB_BYTES - done);
    self->scrub_at = now + WEIR_MIN(SCRUB_STEP_NS, self->premises.scrub_ns);
    if (done > 0)
        self->wake_at = WEIR_MIN(self->wake_at, self->scrub_at);
    return done > 0;
}

bool weir_store_move(weir_store *self, bool *moved, weir_error *err)
{
    (void)err;
    weir_time now = weir_steady_time();
    self->wake_at = WEIR_TIME_MAX;
    end_round(self);
    measure_room(self);
    for (weir_shelf *each = LIST_FIRST(&self->shelves), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        *moved |= weir_shelf_move(each, now, &self->wake_at);
        bool is_needed =
            self->takes_orders && (each->is_holder || each->epoch > self->premises.orders.horizon);
        if (!is_needed && LIST_EMPTY(&each->holdings)) {
            LIST_REMOVE(each, siblings);
            weir_shelf_destroy(&each);
        }
    }
    *moved |= begin_round(self, now);
    *moved |= scrub(self, now);
    return true;
}

int weir_store_fd(const weir_store *self)
{
    return weir_disk_syncer_fd(self->syncer);
}

weir_time weir_store_deadline(const weir_store *self)
{
    return self->wake_at;
}

bool weir_store_turn(weir_store *self, weir_time deadline, int wake_fd, weir_error *err)
{
    weir_transport *transport = self->premises.transport;
    bool moved = weir_transport_poll(transport, weir_steady_time());
    if (!weir_store_move(self, &moved, err))
        return false;
    if (moved)
        return true;
    struct pollfd fds[] = {{weir_transport_fd(transport), POLLIN, 0},
                           {weir_store_fd(self), POLLIN, 0},
                           {wake_fd, POLLIN, 0}};
    weir_time due = weir_transport_deadline_ns(transport);
    deadline = WEIR_MIN(deadline, self->wake_at);
    weir_sleep(fds, WEIR_LENGTH(fds), WEIR_MIN(deadline, due));
    return true;
}
