#include "cascade/store/shelf.h"

#include <stdlib.h>

#include "cascade/deed.h"
#include "core/log.h"
#include "core/time.h"

/* A first holder that cannot reach a follower for this long may have been replaced unawares. */
#define CUT_OFF_NS (5 * WEIR_SECOND)

weir_shelf *weir_shelf_new(weir_premises *premises, const char *group)
{
    weir_shelf *self = weir_alloc(sizeof *self);
    self->premises = premises;
    self->group = weir_strdup(group);
    return self;
}

static void hang_up(weir_shelf *self)
{
    for (; self->mirror_count > 0; self->mirror_count--) {
        weir_mirror_hang_up(&self->mirrors[self->mirror_count - 1]);
        free(self->mirrors[self->mirror_count - 1].address);
    }
    weir_channel_close(&self->to_first);
    weir_mending_restart(self);
}

void weir_shelf_destroy(weir_shelf **self_p)
{
    weir_shelf *self = *self_p;
    if (!self)
        return;
    hang_up(self);
    for (weir_holding *each = LIST_FIRST(&self->holdings), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        weir_holding_destroy(&each);
    }
    weir_buffer_free(&self->excerpt);
    free(self->group);
    free(self);
    *self_p = NULL;
}

static void retire_all(weir_shelf *self)
{
    self->knows_its_logs = false;
    for (weir_holding *each = LIST_FIRST(&self->holdings); each; each = LIST_NEXT(each, siblings))
        weir_holding_retire(each);
}

void weir_shelf_step_down(weir_shelf *self)
{
    hang_up(self);
    if (self->is_first)
        retire_all(self);
    self->is_first = self->is_holder = false;
}

/* One that stays the first goes on serving: nobody else can have written without fencing it. */
void weir_shelf_assign(weir_shelf *self, const weir_term *term)
{
    if (!term) {
        if (self->epoch <= self->premises->orders.horizon)
            weir_shelf_step_down(self);
        return;
    }
    if (term->epoch < self->epoch || (term->epoch == self->epoch && self->is_holder))
        return;
    if (term->epoch > self->epoch)
        hang_up(self);
    if (term->is_first != self->is_first)
        retire_all(self);
    self->epoch = term->epoch;
    self->is_holder = true;
    self->is_first = term->is_first;
    for (size_t i = 0; term->is_first && i < term->follower_count; i++) {
        self->mirrors[self->mirror_count++] =
            (weir_mirror){self, i, weir_strdup(term->followers[i].address),
                          term->followers[i].standing, .share = -1};
        weir_mirror_dial(&self->mirrors[i]);
    }
}

weir_holding *weir_shelf_find(const weir_shelf *self, const char *log)
{
    weir_holding *holding = LIST_FIRST(&self->holdings);
    while (holding && strcasecmp(holding->name, log) != 0)
        holding = LIST_NEXT(holding, siblings);
    return holding;
}

weir_holding *weir_shelf_add(weir_shelf *self, const char *log)
{
    weir_holding *holding = weir_holding_new(self->premises, log);
    LIST_INSERT_HEAD(&self->holdings, holding, siblings);
    return holding;
}

void weir_shelf_erase(weir_holding *holding)
{
    if (!weir_journal_is_empty(holding->journal))
        weir_log(WEIR_LOG_INFO, "deleting the log of \"%s\"", holding->name);
    weir_error why;
    if (!weir_journal_erase(holding->journal, &why))
        weir_log_error(WEIR_LOG_WARNING, &why);
    holding->premises->has_news |= holding->trouble != NULL;
    LIST_REMOVE(holding, siblings);
    weir_holding_destroy(&holding);
}

void weir_shelf_prune(weir_shelf *self)
{
    for (weir_holding *each = LIST_FIRST(&self->holdings), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        weir_holding_judge(each);
        if (each->policy.verdict == WEIR_LOG_UNWANTED &&
            self->epoch <= self->premises->orders.horizon)
            weir_shelf_erase(each);
    }
}

/* A log is made by its writer, or by the group that its publishers feed. */
static bool describes_log(const weir_greeting *greeting, weir_greeting *heading)
{
    *heading = *greeting;
    heading->name = NULL;
    heading->rank = 0;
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

static const weir_mirror *find_unlisted(const weir_shelf *self)
{
    for (size_t i = 0; i < self->mirror_count; i++)
        if (self->mirrors[i].standing != WEIR_HOLDER_FILLING && !self->mirrors[i].has_listed)
            return &self->mirrors[i];
    return NULL;
}

static bool check_serving(const weir_shelf *self, const char *log, weir_error *err)
{
    if (!self->is_first)
        return weir_fail(err, "this store does not serve \"%s\"", log);
    const weir_mirror *missing = self->knows_its_logs ? NULL : find_unlisted(self);
    return !missing ||
           weir_fail(err, "\"%s\" waits for the store of its copy, at %s", log, missing->address);
}

static weir_holding *found(weir_shelf *self, weir_holding *holding, const weir_greeting *heading)
{
    holding = holding ? holding : weir_shelf_add(self, heading->stream);
    memset(holding->copies, 0, sizeof holding->copies);
    if (weir_holding_wipe(holding, heading->incarnation))
        weir_holding_found(holding, heading);
    return holding;
}

void weir_shelf_accept(weir_shelf *self, weir_channel *channel, const weir_greeting *greeting)
{
    weir_error why;
    if (!check_serving(self, greeting->stream, &why)) {
        weir_channel_refuse(&channel, &why, true);
        return;
    }
    weir_holding *holding = weir_shelf_find(self, greeting->stream);
    weir_greeting heading;
    bool is_new =
        !holding || (holding->incarnation && greeting->incarnation > holding->incarnation);
    if (is_new && describes_log(greeting, &heading)) {
        holding = found(self, holding, &heading);
    } else if (is_new) {
        weir_fail(&why, "the group of stream \"%s\" has not opened it yet", greeting->stream);
        weir_channel_refuse(&channel, &why, true);
        return;
    }
    if (holding->stage == WEIR_HOLDING_OPEN) {
        weir_holding_accept(holding, channel, greeting);
    } else if (holding->stage == WEIR_HOLDING_RUINED) {
        weir_channel_refuse(&channel, &holding->mending.why, false);
    } else {
        weir_fail(&why, "%s",
                  holding->trouble ? holding->trouble : "its copies are being compared");
        weir_channel_refuse(&channel, &why, true);
    }
}

static void redial(weir_shelf *self)
{
    for (size_t i = 0; i < self->mirror_count; i++) {
        weir_mirror_hang_up(&self->mirrors[i]);
        weir_mirror_dial(&self->mirrors[i]);
    }
}

/* Nothing can be acknowledged meanwhile, so its clients lose nothing by having to ask again where
 * the logs are. */
static void doubt_its_term(weir_shelf *self, weir_time now)
{
    for (size_t i = 0; self->knows_its_logs && i < self->mirror_count; i++) {
        const weir_mirror *mirror = &self->mirrors[i];
        weir_time heard =
            mirror->has_listed ? weir_channel_heard_ns(mirror->channel) : mirror->unlisted_at;
        if (mirror->standing == WEIR_HOLDER_FILLING || now < heard + CUT_OFF_NS)
            continue;
        weir_log(WEIR_LOG_WARNING, "the logs of group \"%s\" wait for the store at %s", self->group,
                 mirror->address);
        retire_all(self);
        redial(self);
    }
}

static bool serve(weir_shelf *self, weir_holding *holding)
{
    int64_t copied = INT64_MAX, share = self->premises->share;
    for (size_t i = 0; i < self->mirror_count; i++) {
        const weir_mirror *mirror = &self->mirrors[i];
        if (mirror->standing == WEIR_HOLDER_FILLING)
            continue;
        copied = WEIR_MIN(copied, holding->copies[i].synced);
        share = mirror->share >= 0 && (share < 0 || mirror->share < share) ? mirror->share : share;
    }
    bool moved = weir_holding_serve(holding, copied, share);
    for (size_t i = 0; i < self->mirror_count; i++)
        moved |= weir_mirror_send(&self->mirrors[i], holding);
    return moved;
}

/* A log that was being served has gone on since the followers listed their copies. */
static bool reread(weir_shelf *self, weir_holding *holding)
{
    if (holding->now < holding->retry_at || !weir_holding_recover(holding)) {
        weir_holding_wake_at(holding, holding->retry_at);
        return false;
    }
    if (!self->is_first)
        weir_follower_offer(self, holding);
    else if (self->knows_its_logs)
        redial(self);
    return true;
}

static bool move_log(weir_shelf *self, weir_holding *holding)
{
    if (holding->stage == WEIR_HOLDING_UNREAD)
        return reread(self, holding);
    if (!self->is_first)
        weir_follower_move(self, holding);
    else if (holding->stage == WEIR_HOLDING_COPY && !find_unlisted(self))
        weir_mending_pull(holding);
    bool moved = weir_holding_is_served(holding) && serve(self, holding);
    return weir_mending_move(self, holding) || moved;
}

bool weir_shelf_move(weir_shelf *self, weir_time now, weir_time *wake_at)
{
    doubt_its_term(self, now);
    bool moved = false;
    for (weir_holding *each = LIST_FIRST(&self->holdings), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        each->now = now;
        each->wake_at = now + CUT_OFF_NS; /* for all that is in no hurry */
        moved |= move_log(self, each);
        *wake_at = WEIR_MIN(*wake_at, each->wake_at);
        if (each->stage == WEIR_HOLDING_SETTLING && weir_journal_is_empty(each->journal))
            weir_shelf_erase(each);
    }
    self->knows_its_logs |= self->is_first && !find_unlisted(self);
    for (size_t i = 0; i < self->mirror_count; i++)
        weir_mirror_review(&self->mirrors[i]);
    if (self->to_first && self->told_share != self->premises->share) {
        self->told_share = self->premises->share;
        weir_channel_send(
            self->to_first,
            &(weir_frame){WEIR_FRAME_COPY, .copy = {WEIR_COPY_ROOM, .position = self->told_share}});
    }
    return moved;
}

bool weir_shelf_check_copy(const weir_shelf *self, const weir_frame *frame, weir_error *err)
{
    enum { MOST_POSITION_BITS = 62 };
    bool ok = frame->kind == WEIR_FRAME_COPY;
    if (ok && frame->copy.kind != WEIR_COPY_LISTED && frame->copy.kind != WEIR_COPY_ROOM) {
        size_t size = strlen(self->group);
        ok = strncasecmp(frame->copy.log, self->group, size) == 0 && frame->copy.log[size] == '.' &&
             frame->copy.first >= 0 && frame->copy.segment >= 0 && frame->copy.sure >= 0 &&
             frame->copy.segment <= frame->copy.position &&
             frame->copy.position >> MOST_POSITION_BITS == 0;
    }
    return ok || weir_fail(err, "a holder of group \"%s\" broke the protocol", self->group);
}

weir_frame weir_copy_frame(weir_copy_kind kind, const weir_holding *holding,
                           const weir_excerpt *excerpt)
{
    weir_journal_extent extent = weir_journal_measure(holding->journal);
    weir_frame frame = {WEIR_FRAME_COPY, .copy = {kind, holding->name, holding->incarnation,
                                                  extent.first_segment, .sure = extent.durable}};
    if (excerpt) {
        frame.copy.segment = excerpt->segment;
        frame.copy.position = excerpt->position;
        frame.copy.bytes = excerpt->bytes;
    }
    return frame;
}
