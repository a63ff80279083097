/* coordination/host/roster.h: the processes of a host, in memory that they all share.
 *
 * Whoever makes the roster is the keeper. Every process on it is the keeper's child, even one that
 * a manager starts, and the kernel kills them all if the keeper dies. So none is ever orphaned, and
 * a new manager finds its predecessor's processes here, still running. A process has one roster. */
#pragma once
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "coordination/config/settings.h"

enum {
    WEIR_SLOT_MANAGER,
    WEIR_SLOT_ETCD,
    WEIR_SLOT_STORE,
    WEIR_SLOT_EVENT, /* runs `on_event` */
    WEIR_SLOT_WORKERS,
    WEIR_SLOT_COUNT = WEIR_SLOT_WORKERS + WEIR_MOST_WORKERS,
};

typedef struct {
    pid_t pid;         /* the kernel sets it as the process starts; 0 if there is none */
    atomic_bool ended; /* the keeper sets it, after `status` */
    int status, launch_errno;
    atomic_bool pulse;    /* the process sets it while it serves, and its supervisor clears it */
    char last_words[400]; /* why the process gave up, if it could tell */
    weir_supervision supervision;
    int64_t bequest; /* what its process leaves to the next one in this slot; 0 for the first */
} weir_slot;

typedef struct weir_roster weir_roster;

weir_roster *weir_roster_new(weir_error *err);
/* For the other processes, from the descriptor that they inherit. */
weir_roster *weir_roster_open(int fd, weir_error *err);
/* The keeper's kills every process that is left, and waits for them. */
void weir_roster_destroy(weir_roster **self_p);
int weir_roster_descriptor(const weir_roster *self);
weir_slot *weir_roster_slot(weir_roster *self, size_t slot);

/* Readable when a process may have ended, or this one has been sent WEIR_ROSTER_SIGNAL. Then call
 * weir_roster_reap, which returns whether it was, and look at the slots. */
#define WEIR_ROSTER_SIGNAL SIGCHLD
int weir_roster_wake_fd(const weir_roster *self);
bool weir_roster_reap(weir_roster *self);

typedef struct {
    const char *program;
    weir_strings arguments; /* from the program's name on */
    weir_strings variables; /* NAME=VALUE, added to the environment */
    const char *hidden;     /* variables that start with this are left out of it */
    int output_fd;          /* for standard output and error, or 0 to inherit them */
    int kept_fds[4];        /* left open in it, where they are not 0 */
    const cpu_set_t *cpus;  /* or NULL */
} weir_launch;

/* Only the main thread may call it. If the program cannot be run, the slot soon shows an end. */
void weir_roster_start(weir_roster *self, size_t slot, const weir_launch *launch);

bool weir_slot_running(const weir_slot *self);
void weir_slot_signal(const weir_slot *self, int number);
/* If its process has ended, empties the slot and says how, such as "was killed by SIGSEGV". */
bool weir_slot_take_end(weir_slot *self, weir_error *how);

/* A process that was started as /proc/self/exe would otherwise be listed as "exe". */
void weir_name_process(void);
/* The path of a program on $PATH, in the arena, or NULL. */
const char *weir_find_program(weir_arena *arena, const char *name);
/* Reads a list such as `0-3,8`. */
bool weir_cpus_parse(const char *text, cpu_set_t *out, weir_error *err);
/* One worker's share: the set is cut evenly, or dealt round if there are more workers than CPUs. */
cpu_set_t weir_cpus_share(const cpu_set_t *all, size_t worker, size_t worker_count);
