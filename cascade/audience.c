/* The readers of a log. Each has an outlet that is filled from the disk as it has room. Nothing
 * about a reader outlasts its connection, since it says where it is when it returns. */
#include <stdlib.h>
#include <string.h>

#include "cascade/deed.h"
#include "cascade/holding.h"
#include "core/log.h"

enum { RECORDS_A_TURN = 64 };

struct weir_listener {
    LIST_ENTRY(weir_listener) siblings;
    weir_line line;
    weir_bookmark place;
    weir_time after; /* where it started */
    bool ticking;
};

void weir_audience_accept(weir_holding *self, weir_channel *channel, const weir_greeting *greeting)
{
    weir_greeting own = self->heading;
    own.epoch = 0;
    own.after = weir_journal_measure(self->journal).after;
    if ((!greeting->incarnation || greeting->after == WEIR_TIME_MIN) &&
        strstr(greeting->text, WEIR_STORE_FROM_NOW))
        own.after = self->logged.progress.through;
    weir_listener *listener = weir_alloc(sizeof *listener);
    listener->after = WEIR_MAX(own.after, greeting->after);
    if (greeting->incarnation && (greeting->after == WEIR_TIME_MIN || weir_holding_is_diary(self)))
        own.after = WEIR_MIN(own.after, greeting->after); /* it takes what there is */
    listener->ticking = strstr(greeting->text, WEIR_STORE_TICKING) != NULL;
    listener->line.outlet = weir_outlet_new(&own);
    listener->place = weir_journal_seek(self->journal, listener->after);
    LIST_INSERT_HEAD(&self->listeners, listener, siblings);
    weir_line_accept(&listener->line, channel, greeting);
}

static void dismiss(weir_listener *listener)
{
    LIST_REMOVE(listener, siblings);
    weir_line_close(&listener->line);
    weir_bookmark_close(&listener->place);
    free(listener);
}

void weir_audience_close(weir_holding *self)
{
    for (weir_listener *each = LIST_FIRST(&self->listeners), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        dismiss(each);
    }
}

static bool fall_behind(const weir_holding *self, weir_error *err)
{
    return weir_greeting_check_position(
        &(weir_greeting){.stream = self->heading.stream, .after = WEIR_TIME_MAX},
        &(weir_greeting){.incarnation = self->heading.incarnation}, err);
}

static bool pass_on(const weir_holding *self, weir_listener *listener, const weir_record *record,
                    weir_error *err)
{
    const weir_frame *frame = &record->frame;
    if (record->kind == WEIR_RECORD_GAP && frame->data.progress.through > listener->after)
        return fall_behind(self, err);
    if (record->kind == WEIR_RECORD_DATA && frame->data.progress.through >= listener->after)
        return weir_outlet_push(listener->line.outlet, frame->data.batch, frame->data.progress,
                                err);
    if (record->kind != WEIR_RECORD_DEED || record->time <= listener->after)
        return true;
    weir_batch *rows =
        weir_deed_rows(frame, record->publisher, record->time, &self->heading.schema);
    bool ok = weir_outlet_push(listener->line.outlet, rows,
                               (weir_progress){record->time, WEIR_TIME_MAX}, err);
    weir_batch_release(&rows);
    return ok;
}

static bool read_next(const weir_holding *self, weir_listener *listener, weir_error *err)
{
    weir_arena *scratch = weir_arena_new();
    weir_record record;
    bool ok = weir_journal_read(self->journal, &listener->place, scratch, &record, err);
    if (ok) {
        ok = pass_on(self, listener, &record, err);
        weir_frame_release(&record.frame);
    } else {
        weir_log_error(WEIR_LOG_ERROR, err);
    }
    weir_arena_destroy(&scratch);
    return ok;
}

static bool serve(const weir_holding *self, weir_listener *listener, bool *moved, weir_error *err)
{
    weir_outlet *outlet = listener->line.outlet;
    weir_journal_extent extent = weir_journal_measure(self->journal);
    if (listener->place.position < extent.first_segment)
        return fall_behind(self, err);
    for (int i = 0; i < RECORDS_A_TURN && listener->place.position < extent.durable &&
                    weir_outlet_has_room(outlet);
         i++) {
        if (!read_next(self, listener, err))
            return false;
        *moved = true;
    }
    if (listener->place.position == extent.durable && weir_outlet_has_room(outlet))
        weir_outlet_push(outlet, NULL, self->durable.progress, err);
    weir_outlet_flush(outlet);
    weir_outlet_halt(outlet,
                     weir_holding_is_diary(self) && listener->place.position == extent.durable);
    return weir_line_send(&listener->line, err);
}

bool weir_audience_move(weir_holding *self)
{
    bool moved = false;
    for (weir_listener *each = LIST_FIRST(&self->listeners), *next; each; each = next) {
        next = LIST_NEXT(each, siblings);
        weir_error why;
        if (each->line.channel && !serve(self, each, &moved, &why))
            weir_channel_refuse(&each->line.channel, &why, false);
        if (!each->line.channel)
            dismiss(each);
    }
    return moved;
}

int64_t weir_audience_position(const weir_holding *self)
{
    int64_t position = INT64_MAX;
    for (weir_listener *each = LIST_FIRST(&self->listeners); each; each = LIST_NEXT(each, siblings))
        position = WEIR_MIN(position, each->place.position);
    return position;
}

bool weir_audience_wants_ticks(const weir_holding *self)
{
    for (weir_listener *each = LIST_FIRST(&self->listeners); each; each = LIST_NEXT(each, siblings))
        if (each->ticking)
            return true;
    return false;
}
