/* cli/console/watches.h: a host's subscriptions to the streams that its console is asked for. Each
 * lasts only while somebody keeps asking. It belongs to the console's thread. */
#pragma once
#include "cli/console/rows.h"
#include "coordination/config/settings.h"

typedef struct weir_watches weir_watches;

/* The settings must outlive it. */
weir_watches *weir_watches_new(const weir_settings *settings);
void weir_watches_destroy(weir_watches **self_p);

typedef struct {
    const char *name; /* GROUP.QUERY */
    int64_t incarnation;
    bool growing; /* its group is running, so there will be newer rows to skip to */
} weir_watched;

/* What has come so far. It is valid until the next call. */
const weir_rows *weir_watches_ask(weir_watches *self, weir_watched stream);
/* As a scene's `turn`. */
void weir_watches_turn(weir_watches *self, const int fds[2], weir_time deadline);
