/* tests/sim/job.h: what one run computes, and on what: drawn from the seed, and then spelled as the
 * files and command lines that a user would write. */
#pragma once
#include "core/options.h"
#include "tests/sim/disk.h"
#include "tests/sim/process.h"

#define SIM_OUTPUTS SIM_HOME "/out"
#define SIM_EXPECTED SIM_HOME "/expected"
#define SIM_DATA SIM_HOME "/data"

/* A key of 0, and any other value of SIM_NULL, is NULL. */
enum { SIM_NULL = -100 };
typedef struct {
    char k;
    int64_t g, v, seconds;
    double x;
    int64_t id; /* no two are alike, and they rise within a partition */
} sim_record;

enum { SIM_IDS_A_PARTITION = 10000 };

typedef struct {
    const char *path;
    WEIR_LIST(sim_record) records;
} sim_partition;

/* The streams s and t, the changing table c and the static table d, as in tests/lib/queries.txt. */
typedef enum { SIM_S, SIM_T, SIM_C, SIM_D, SIM_INPUTS } sim_input_id;

typedef struct {
    const char *name;
    const char *options; /* what follows its columns */
    const char *place;   /* of its files, as the cluster file says it */
    bool published;
    WEIR_LIST(sim_partition) partitions;
} sim_input;

typedef struct {
    const char *name, *text;
    const char *place; /* of its file, or NULL if it has none */
    bool subscribed;
    /* By a deploy, if there is one. One that changes has a last column that goes from 1 to 2. */
    bool added, changes;
} sim_query;

typedef struct {
    const char *name;
    const char *dispatch; /* of s, or NULL */
    int64_t parallelism;
    bool uses[SIM_INPUTS];
    WEIR_LIST(sim_query) queries;
} sim_group;

typedef struct {
    weir_arena *arena;
    size_t host_count; /* 0 for `weir run --state` */
    int64_t multiplicity, workers[SIM_MOST_HOSTS];
    bool relays[SIM_MOST_HOSTS];
    int64_t duration_ns, checkpoint_ns; /* the first is about how long the inputs last */

    sim_input inputs[SIM_INPUTS];
    bool at_most_once; /* then only the echo's subscriber is judged, and only for repeats */
    bool by_arrival;
    /* Whether the times of s depend on what happens. They are then read from the query "echo". */
    bool loose;
    bool t_is_query; /* over s, which makes diamonds */
    /* The first group's first query is "echo", which is all of s. A second group reads that. */
    WEIR_LIST(sim_group) groups;
} sim_job;

/* Reads the shapes of queries, from the real disk. */
void sim_job_load_shapes(const char *path);
sim_job *sim_job_draw(void);

/* Puts the inputs on the simulated disk. */
void sim_job_write_inputs(const sim_job *self);
/* And the cluster file and the CQL, as they are before or after a deploy. */
void sim_job_write_groups(const sim_job *self, bool deployed);
/* The arguments of `weir` to run the only group on one machine. */
const char *sim_job_command(const sim_job *self);
/* The same to compute what every query should give, once s is in that file if it is loose. */
const char *sim_job_reference(const sim_job *self, const char *echo_path);
