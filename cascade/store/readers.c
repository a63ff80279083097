#include "cascade/store/readers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "cascade/names.h"

typedef struct reader {
    LIST_ENTRY(reader) siblings;
    char *name;
    uint64_t owner; /* the process that has the name */
    weir_claimants claimants;
    bool forgotten;
    /* One record at a time is on its way to the disk, so commits that come meanwhile share one. */
    weir_position wanted, logged, durable;
    bool changed;
    int64_t logged_at; /* the position after that record, or 0 if there is none */
    weir_channel *channel;
    uint64_t incarnation;
    bool answer_due;
} reader;

struct weir_readers {
    LIST_HEAD(, reader) all;
    size_t count;
};

weir_readers *weir_readers_new(void)
{
    return weir_alloc(sizeof(weir_readers));
}

static void remove_reader(weir_readers *self, reader *gone)
{
    LIST_REMOVE(gone, siblings);
    self->count--;
    weir_channel_close(&gone->channel);
    free(gone->name);
    free(gone);
}

void weir_readers_destroy(weir_readers **self_p)
{
    weir_readers *self = *self_p;
    if (!self)
        return;
    for (reader *each = LIST_FIRST(&self->all), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        remove_reader(self, each);
    }
    free(self);
    *self_p = NULL;
}

static reader *find(const weir_readers *self, const char *name)
{
    reader *each = LIST_FIRST(&self->all);
    while (each && strcmp(each->name, name) != 0)
        each = LIST_NEXT(each, siblings);
    return each;
}

static reader *add(weir_readers *self, const char *name)
{
    reader *added = weir_alloc(sizeof *added);
    added->name = weir_strdup(name);
    LIST_INSERT_HEAD(&self->all, added, siblings);
    self->count++;
    return added;
}

static bool received(void *context, weir_channel *channel, const weir_frame *frame, weir_error *err)
{
    (void)channel;
    reader *self = context;
    if (frame->kind != WEIR_FRAME_CREDIT || frame->credit.acknowledged == WEIR_TIME_MAX)
        return weir_fail(err, "subscriber \"%s\" broke the protocol", self->name);
    weir_position committed = {frame->credit.acknowledged, frame->credit.rank};
    if (weir_position_is_before(self->wanted, committed)) {
        self->wanted = committed;
        self->changed = true;
    }
    return true;
}

static void lost(void *context, weir_channel *channel, const weir_error *why, bool final)
{
    (void)channel, (void)why, (void) final;
    weir_channel_close(&((reader *)context)->channel);
}

static bool explain_unknown(const weir_readers *self, const weir_greeting *greeting,
                            weir_error *err)
{
    weir_buffer names = {0};
    for (const reader *each = LIST_FIRST(&self->all); each; each = LIST_NEXT(each, siblings))
        weir_buffer_print(&names, "%s\"%s\"", names.size ? ", " : "", each->name);
    weir_fail(err, "stream \"%s\" has no subscriber named \"%s\"", greeting->stream,
              greeting->name);
    if (names.size)
        weir_error_hint(err, "it has %s", weir_buffer_string(&names));
    weir_buffer_free(&names);
    return false;
}

/* The subscriber that the greeting may speak for. One that is new starts where it asks to. */
static reader *admit(weir_readers *self, const weir_greeting *heading, weir_time now,
                     const weir_greeting *greeting, weir_error *err)
{
    reader *known = find(self, greeting->name);
    bool claiming = strcmp(greeting->text, WEIR_NAME_CLAIM) == 0;
    if (known && !*greeting->text && known->owner != greeting->epoch) {
        weir_name_explain_taken("subscriber", greeting, err);
        return NULL;
    }
    if (known && !(known->forgotten && claiming))
        return known;
    weir_position start = {greeting->after == WEIR_TIME_MIN ? heading->after : greeting->after, 0};
    start.after = WEIR_MIN(start.after == WEIR_TIME_MAX ? now : start.after, WEIR_TIME_MAX - 1);
    bool ok = (claiming || explain_unknown(self, greeting, err)) &&
              weir_name_check_room("subscriber", self->count, greeting, err) &&
              (greeting->after == WEIR_TIME_MIN || greeting->after == WEIR_TIME_MAX ||
               weir_greeting_check_position(heading, greeting, err));
    if (!ok)
        return NULL;
    known = known ? known : add(self, greeting->name);
    known->forgotten = false;
    known->wanted = known->logged = known->durable = start;
    return known;
}

void weir_readers_accept(weir_readers *self, const weir_greeting *heading, weir_time now,
                         weir_channel *channel, const weir_greeting *greeting)
{
    static const weir_channel_handler handler = {.received = received, .lost = lost};
    weir_error why;
    reader *admitted = NULL, *known = find(self, greeting->name);
    if (known && known->owner != greeting->epoch && *greeting->text &&
        !weir_name_vet_claim(&known->claimants, greeting, &channel))
        return;
    if (heading->role != WEIR_ROLE_SEND)
        weir_fail(&why, "stream \"%s\" is an input, and has no subscribers", heading->stream);
    else if (weir_name_check(greeting->name, &why) &&
             weir_greeting_check(heading, greeting, WEIR_ROLE_KEEP_PLACE, 0, &why))
        admitted = admit(self, heading, now, greeting, &why);
    if (!admitted) {
        weir_channel_refuse(&channel, &why, false);
        return;
    }
    if (admitted->owner != greeting->epoch) {
        weir_name_explain_taken("subscriber", greeting, &why);
        weir_channel_refuse(&admitted->channel, &why, false);
    }
    weir_channel_close(&admitted->channel);
    admitted->channel = channel;
    admitted->owner = greeting->epoch;
    admitted->incarnation = heading->incarnation;
    admitted->forgotten |= strcmp(greeting->text, WEIR_NAME_FORGET) == 0;
    admitted->changed = admitted->answer_due = true;
    weir_channel_handle(channel, &handler, admitted);
}

static weir_record record_of(const reader *self)
{
    weir_greeting state = {.role = WEIR_ROLE_KEEP_PLACE,
                           .epoch = self->owner,
                           .after = self->wanted.after,
                           .text = self->forgotten ? WEIR_NAME_FORGET : NULL,
                           .name = self->name,
                           .rank = self->wanted.rank};
    return (weir_record){WEIR_RECORD_READER, .frame = {WEIR_FRAME_GREETING, .greeting = state}};
}

static void confirm(reader *self)
{
    self->logged_at = 0;
    if (weir_position_is_before(self->durable, self->logged))
        self->durable = self->logged;
    if (!self->channel || (self->answer_due && self->changed))
        return;
    weir_frame frame = {WEIR_FRAME_CREDIT, .credit = {0, self->durable.after, self->durable.rank}};
    if (self->answer_due)
        frame = (weir_frame){WEIR_FRAME_GREETING, .greeting = {.role = WEIR_ROLE_KEEP_PLACE,
                                                               .incarnation = self->incarnation,
                                                               .after = self->durable.after,
                                                               .rank = self->durable.rank}};
    self->answer_due = false;
    weir_channel_send(self->channel, &frame);
}

void weir_readers_move(weir_readers *self, weir_journal *journal, int64_t durable)
{
    for (reader *each = LIST_FIRST(&self->all), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        if (each->logged_at && each->logged_at <= durable)
            confirm(each);
        if (each->logged_at)
            continue;
        if (each->changed && journal) {
            weir_record record = record_of(each);
            weir_journal_append(journal, &record);
            each->logged = each->wanted;
            each->logged_at = weir_journal_measure(journal).appended;
            each->changed = false;
        } else if (each->forgotten && !each->changed) {
            remove_reader(self, each);
        }
    }
}

weir_time weir_readers_needed(const weir_readers *self)
{
    weir_time needed = WEIR_TIME_MAX;
    for (const reader *each = LIST_FIRST(&self->all); each; each = LIST_NEXT(each, siblings))
        needed = WEIR_MIN(needed, each->durable.after);
    return needed;
}

const char *weir_readers_slowest(const weir_readers *self)
{
    weir_time needed = weir_readers_needed(self);
    const reader *each = LIST_FIRST(&self->all);
    while (each && each->durable.after != needed)
        each = LIST_NEXT(each, siblings);
    return each ? each->name : NULL;
}

void weir_readers_replay(weir_readers *self, const weir_record *record)
{
    const weir_greeting *state = &record->frame.greeting;
    reader *known = find(self, state->name);
    known = known ? known : add(self, state->name);
    known->owner = state->epoch;
    known->wanted = known->logged = known->durable = (weir_position){state->after, state->rank};
    if (strcmp(state->text, WEIR_NAME_FORGET) == 0)
        remove_reader(self, known);
}

weir_record *weir_readers_summarise(const weir_readers *self, weir_arena *arena, size_t *count)
{
    weir_record *records = WEIR_NEW(arena, weir_record, self->count);
    *count = 0;
    for (const reader *each = LIST_FIRST(&self->all); each; each = LIST_NEXT(each, siblings))
        records[(*count)++] = record_of(each);
    return records;
}
