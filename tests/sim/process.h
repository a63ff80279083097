/* tests/sim/process.h: time, machines, processes and their threads. Time passes only while every
 * thread waits, and then leaps to the next thing that is due. */
#pragma once
#include "core/time.h"

/* The cluster's hosts come first. Users and etcd are on machines of their own. */
enum { SIM_MOST_HOSTS = 4, SIM_OUTSIDE = SIM_MOST_HOSTS, SIM_ETCD, SIM_MACHINES };

typedef struct {
    int64_t wall_offset_ns, steady_offset_ns;
    bool cut_off[SIM_MACHINES]; /* from each of the others */
    bool powerless, disk_full;
    /* One in this many syncs fails, or messages breaks its connection; or with 0, none. */
    int64_t sync_failure_odds, reset_odds;
    int64_t extra_network_ns, extra_sync_ns, extra_watch_ns;
} sim_machine;

extern sim_machine sim_machines[SIM_MACHINES];

typedef struct sim_thread sim_thread;
typedef struct sim_process sim_process;
typedef struct sim_handle sim_handle;

/* A process is never freed, so one that has ended can still be asked about. */
struct sim_process {
    const char *name, *folder;
    size_t machine;
    int pid;
    const char *variable; /* NAME=VALUE, which is all its environment; or NULL */
    bool ended, stopping;
    int status; /* as from waitpid */
    int stop_bell, child_bell;
    weir_time paused_until;
    int64_t steps_to_live; /* unless 0, it dies at that change to a file or message sent */
    bool takes_machine;    /* and the power fails with it */
    void (*on_end)(sim_process *self);
    void *context;
    sim_handle *handles;
};

/* What a process holds, and lets go of when it ends. It is the first member of each kind. */
struct sim_handle {
    void (*close)(sim_handle *self);
    bool (*readable)(const sim_handle *self); /* NULL for always */
    sim_process *owner;
    sim_handle *next;
    int fd;
};

weir_time sim_now(void);
/* NULL in a timer. */
sim_process *sim_self(void);
sim_process *sim_spawn(size_t machine, const char *name, int (*run)(void *), void *context);
sim_thread *sim_thread_start(void *(*run)(void *), void *context);
void *sim_thread_join(sim_thread *thread);
void sim_kill(sim_process *process);
/* Ends every process on the machine without a word to its peers, and loses what was not synced. */
void sim_cut_power(size_t machine);
/* Marks a moment at which a doomed process may die. */
void sim_step(void);

/* Returns at the deadline, or sooner if the process is stirred. */
void sim_wait(weir_time deadline);
void sim_stir(sim_process *process);
void sim_sleep(int64_t duration_ns);
void sim_after(int64_t delay_ns, void (*run)(void *), void *context);
/* Runs everything, until something passes or fails the run. */
_Noreturn void sim_run(void);

/* Gives the running process a descriptor for it. */
int sim_handle_open(sim_handle *handle);
/* NULL unless the running process has that descriptor. */
sim_handle *sim_handle_find(int fd);
void sim_handle_close(sim_handle *handle);

/* An eventfd of the running process, and a way for any other to write to it. */
int sim_bell_new(void);
void sim_bell_ring(sim_process *owner, int fd);

bool sim_can_reach(size_t from, size_t to);
