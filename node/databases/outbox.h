/* node/databases/outbox.h: the target's half of Move. Each row that is applied is noted in the same
 * transaction, and is deleted at the source only from that note. So a row that was refused, or not
 * committed, is never deleted, and a crash forgets none that was. */
#pragma once
#include "node/databases/table.h"
#include "node/replication/move.h"

bool weir_outbox_provide(weir_database *database);
/* Notes the new rows of those changes whose tables move. */
bool weir_outbox_add(weir_database *database, const weir_change *changes, size_t count);

/* Zeroed but for the first two, it is ready. */
typedef struct {
    const char *writer, *source_uri;
    weir_move_function *move;
    void *state;
    weir_time retry_at; /* a steady time */
    bool failing;

    /* A note that the source refuses is halved, down to single rows. Those are passed over, and
     * tried again in the next round. */
    int64_t passed;       /* the id of the last such note, or 0 */
    int64_t refusing_ns;  /* how long refusals have taken in this round */
    weir_time refused_at; /* a steady time, or 0 if the last round had none */
} weir_mover;

/* Outside any transaction: deletes at the source what the writer has noted. A source that is out of
 * reach is no failure, and is tried again at a later call. */
bool weir_mover_run(weir_mover *self, weir_database *database);
void weir_mover_close(weir_mover *self);
