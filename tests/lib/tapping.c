#include "tests/lib/tapping.h"

#include <stdlib.h>
#include <string.h>

#include "core/time.h"
#include "tests/lib/records.h"

#define PATIENCE_NS (30 * WEIR_SECOND)

tapping *tapping_new(const char *statement, const char *uri)
{
    tapping *self = weir_alloc(sizeof *self);
    self->arena = weir_arena_new();
    weir_error err;
    bool valid = weir_endpoint_for_input(self->arena, uri, &self->endpoint, &err);
    WEIR_ASSERT(valid);
    self->setup = (weir_tap_setup){.endpoint = &self->endpoint,
                                   .reader = records_setup(self->arena, statement),
                                   .resumable = true};
    return self;
}

void tapping_stop(tapping *self)
{
    weir_tap_destroy(&self->tap);
}

void tapping_destroy(tapping **self_p)
{
    tapping *self = *self_p;
    *self_p = NULL;
    tapping_stop(self);
    weir_buffer_free(&self->position);
    weir_buffer_free(&self->heard);
    weir_arena_destroy(&self->arena);
    free(self);
}

static void note_failure(tapping *self, const weir_error *err)
{
    self->failed = true;
    weir_buffer_print(&self->heard, "failed: %s\n", err->message);
}

static void note(tapping *self, weir_tap_event *event)
{
    static const char *const words[] = {
        [WEIR_TAP_JOIN] = "join",   [WEIR_TAP_HEARTBEAT] = "heartbeat", [WEIR_TAP_LEAVE] = "leave",
        [WEIR_TAP_BEGIN] = "begin", [WEIR_TAP_COMMIT] = "commit",       [WEIR_TAP_END] = "end"};
    self->ended |= event->kind == WEIR_TAP_END;
    if (event->kind != WEIR_TAP_RECORDS) {
        weir_buffer_print(&self->heard, "%s %u\n", words[event->kind], event->partition);
        return;
    }
    records_print(self->setup.reader.schema, &event->records, &self->heard);
    self->rows += event->records.batch->count;
    weir_batch_release(&event->records.batch);
}

static bool take_events(tapping *self)
{
    bool any;
    do {
        weir_tap_event event;
        weir_error err;
        if (!weir_tap_next(self->tap, &event, &any, &err))
            note_failure(self, &err);
        else if (any)
            note(self, &event);
    } while (!weir_tap_has_position(self->tap));
    self->position.size = 0;
    weir_tap_position(self->tap, &self->position);
    return any || self->failed;
}

void tapping_listen(tapping *self, int64_t timeout_ms)
{
    if (take_events(self))
        return;
    struct pollfd wanted = {weir_tap_descriptor(self->tap), POLLIN, 0};
    weir_sleep(
        &wanted, 1,
        WEIR_MIN(weir_tap_deadline(self->tap), weir_steady_time() + timeout_ms * WEIR_MILLISECOND));
    take_events(self);
}

static bool goes_on(tapping *self, weir_time since)
{
    if (weir_steady_time() - since > PATIENCE_NS)
        note_failure(self, &(weir_error){.message = "nothing came"});
    return !self->ended && !self->failed;
}

void tapping_start(tapping *self)
{
    tapping_stop(self);
    self->setup.position = (weir_text){self->position.bytes, self->position.size};
    self->ended = self->failed = false;
    weir_error err;
    if (!(self->tap = weir_tap_open(&self->setup, &err)))
        note_failure(self, &err);
    for (weir_time since = weir_steady_time();
         goes_on(self, since) && !weir_tap_has_begun(self->tap);)
        tapping_listen(self, 100);
}

void tapping_await_rows(tapping *self, size_t rows)
{
    for (weir_time since = weir_steady_time(); self->rows < rows && goes_on(self, since);)
        tapping_listen(self, 100);
}

void tapping_await_text(tapping *self, const char *text)
{
    for (weir_time since = weir_steady_time();
         !strstr(weir_buffer_string(&self->heard), text) && goes_on(self, since);)
        tapping_listen(self, 100);
}
