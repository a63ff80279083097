#include "node/adapters/postgresql/capture.h"
#include "node/adapters/postgresql/source_check.h"
#include "node/adapters/postgresql/source_publication.h"

/* So that a step ends even when no subscription takes what comes. */
enum { MOST_STEP_MESSAGES = 4 * WEIR_CAPTURE_STEP };

typedef struct {
    uint64_t system;
    bool exists, lost;
    weir_lsn confirmed;
} slot_state;

static bool look(weir_capture *self, slot_state *out)
{
    weir_pg_session *control = &self->control;
    if (!weir_pg_run(&self->stream, "IDENTIFY_SYSTEM") ||
        !weir_pg_run(control,
                     "SELECT wal_status = 'lost', %s, database IS DISTINCT FROM current_database() "
                     "FROM pg_replication_slots WHERE slot_name = '%s'",
                     WEIR_PG_LSN("confirmed_flush_lsn"), self->slot))
        return false;
    *out = (slot_state){(uint64_t)weir_pg_number(&self->stream, 0, 0),
                        .exists = weir_pg_rows(control) > 0};
    if (!out->exists)
        return true;
    out->lost = weir_pg_flag(control, 0, 0);
    out->confirmed = (weir_lsn)weir_pg_number(control, 0, 1);
    if (!weir_pg_flag(control, 0, 2))
        return true;
    weir_fail(&self->visit.err, "the slot \"%s\" is another database's", self->slot);
    return weir_error_hint(&self->visit.err, "choose another name with the option slot");
}

/* One of that name that nobody holds is what a capture left that died before it had a position. */
static bool create(weir_capture *self, const slot_state *slot)
{
    weir_capture_position *position = &self->position;
    if (!weir_source_check_server(&self->control, self->slot) ||
        (slot->exists &&
         !weir_pg_run(&self->control, "SELECT pg_drop_replication_slot('%s')", self->slot)) ||
        !weir_publication_sweep(&self->control) ||
        !weir_publication_create(&self->control, self->slot) ||
        !weir_pg_run(&self->stream,
                     "CREATE_REPLICATION_SLOT \"%s\" %s LOGICAL pgoutput (SNAPSHOT 'nothing')",
                     self->slot, self->lasting ? "" : "TEMPORARY"))
        return false;
    slot_state made;
    if (!look(self, &made))
        return false;
    position->system = made.system;
    position->read = made.confirmed;
    position->partial = position->changes = 0;
    position->version++;
    return true;
}

static const char *fault_of(const weir_capture *self, const slot_state *slot)
{
    if (slot->system != self->position.system)
        return "was on another server";
    if (!slot->exists)
        return "has been dropped";
    if (slot->lost)
        return "fell further behind than max_slot_wal_keep_size allows";
    return slot->confirmed > weir_capture_position_floor(&self->position)
               ? "has been read by another"
               : NULL;
}

bool weir_capture_attach(weir_capture *self)
{
    slot_state slot;
    if (!look(self, &slot))
        return false;
    const char *fault = fault_of(self, &slot);
    if (!fault)
        return true;
    for (size_t i = 0; i < self->position.tracks.count; i++) {
        weir_track *track = self->position.tracks.items[i];
        if (track->life.phase == WEIR_PHASE_IDLE)
            continue;
        if (self->lasting) {
            weir_fail(&self->visit.err,
                      "the slot \"%s\" %s, so subscription \"%s\" has lost changes", self->slot,
                      fault, track->subscription);
            if (!self->steered || self->specs.count == 1)
                return weir_capture_hint_reset(self, track->subscription);
            return weir_error_hint(&self->visit.err,
                                   "capture goes on once every subscription of the source has been "
                                   "reset; next, run: weir subscription reset %s",
                                   track->subscription);
        }
        weir_capture_position_reload(&self->position, track);
    }
    return create(self, &slot);
}

static bool start(weir_capture *self)
{
    if (!self->stream.connection && !weir_pg_session_open(&self->stream, &self->visit, true))
        return false;
    /* Whoever holds it is this capture's predecessor, which the source may not know to be gone. */
    if (!weir_pg_run(&self->control,
                     "SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots "
                     "WHERE slot_name = '%s' AND active_pid <> %d",
                     self->slot, PQbackendPID(self->stream.connection)))
        return false;
    self->streaming =
        weir_pg_run(&self->stream,
                    "START_REPLICATION SLOT \"%s\" LOGICAL %s (proto_version '1', messages 'true', "
                    "publication_names '\"%s\", \"%s" WEIR_INSERTS_SUFFIX "\"')",
                    self->slot, weir_lsn_name(self->position.read).text, self->slot, self->slot);
    return self->streaming;
}

/* A server that is shutting down waits until all that it has sent is flushed, or if the client says
 * nothing of that, received. */
static bool send_status(weir_capture *self, bool is_reply)
{
    weir_buffer status = {0};
    weir_pgoutput_status(WEIR_MAX(self->received, self->position.read),
                         is_reply ? 0 : self->durable, !is_reply, &status);
    bool ok = weir_pg_send(&self->stream, weir_buffer_text(&status));
    weir_buffer_free(&status);
    return ok;
}

bool weir_capture_acknowledge(weir_capture *self)
{
    return !self->streaming || send_status(self, false);
}

static bool take(weir_capture *self, weir_text bytes)
{
    weir_pg_message message;
    weir_arena_reset(self->visit.scratch);
    if (!weir_pgoutput_parse(self->visit.scratch, bytes, &message, &self->visit.err))
        return false;
    if (message.kind == WEIR_PG_KEEPALIVE)
        self->received = WEIR_MAX(self->received, message.lsn);
    if (weir_change_decoder_take(self->decoder, &message, &self->visit.err))
        return !message.wants_reply || send_status(self, true);
    const weir_track *culprit = weir_change_decoder_culprit(self->decoder);
    self->suspended = culprit != NULL;
    return culprit && weir_capture_hint_reset(self, culprit->subscription);
}

bool weir_capture_stream(weir_capture *self, int64_t timeout_ms, bool to_commit)
{
    if (!self->streaming && !start(self))
        return false;
    for (size_t count = 0; count < MOST_STEP_MESSAGES && self->given < WEIR_CAPTURE_STEP; count++) {
        weir_text bytes;
        bool ended;
        if (!weir_pg_receive(&self->stream, count ? 0 : timeout_ms, &bytes, &ended))
            return false;
        if (ended) {
            self->visit.passing = true;
            return weir_fail(&self->visit.err, "the server has ended the stream of changes");
        }
        if (!bytes.bytes)
            break;
        bool ok = take(self, bytes);
        PQfreemem((void *)bytes.bytes);
        if (!ok || (to_commit && !self->position.partial))
            return ok;
    }
    return true;
}

void weir_capture_rewind(weir_capture *self)
{
    if (!self->streaming)
        return;
    WEIR_ASSERT(self->lasting);
    weir_pg_session_close(&self->stream);
    self->streaming = false;
    self->received = 0;
}
