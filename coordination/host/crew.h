/* coordination/host/crew.h: keeps processes running. It is the driver that joins each one's
 * supervision to its slot in the roster. It belongs to the main thread. */
#pragma once
#include "coordination/host/roster.h"

/* Something that an operator should hear of. */
typedef struct {
    const char *kind; /* docs/operations.md lists them */
    const char *subject, *message;
    bool trouble;
} weir_event;

typedef struct {
    void (*take)(void *context, const weir_event *event);
    void *context;
} weir_listener;

typedef struct {
    const weir_settings *settings;
    weir_roster *roster;
    weir_listener listener;
    int output_fd; /* for what the processes print, or 0 for them to inherit ours */
    /* For a temporary cluster: each worker's pipe for reports, and one more descriptor that etcd
     * holds for as long as it lives. */
    const int *report_fds;
    int etcd_held_fd;
} weir_crew;

/* The command that a host's processes are started with: `weir internal ROLE NAME`. */
#define WEIR_INTERNAL_COMMAND "internal"

/* Starts, restarts or kills the process in that slot as its supervision says, or, if it is not
 * `wanted`, lets it end and starts no other. Returns when it should next be called. */
weir_time weir_crew_tend(const weir_crew *self, size_t number, bool wanted, weir_time now);

/* HOST.N, counting from 1. It lies in the arena. */
const char *weir_worker_name(weir_arena *arena, const char *host, size_t index);
