/* What snapshots cost, as ratios of processor time in one run: to the same work in an instance that
 * is not durable, and restoring to building the state from its tuples. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/time.h"
#include "node/cql/parser.h"
#include "node/engine/snapshot.h"

typedef struct {
    const char *name, *query;
    int64_t tuples, keys;
} workload;

static const workload workloads[] = {
    {"tumble",
     "SELECT k, COUNT(*) AS n, AVG(x) AS mean, MAX(x) AS high FROM s [RANGE 60 SLIDE 60] GROUP BY "
     "k",
     20000000, 1000},
    {"groups", "SELECT k, COUNT(*) AS n, SUM(x) AS total FROM s GROUP BY k HAVING COUNT(*) > 99",
     2000000, 500000},
    {"window", "SELECT COUNT(*) AS n FROM s [RANGE 1500] HAVING SUM(x) + SUM(k) < 0", 3000000,
     1000},
    {"join", "SELECT a.x FROM s a JOIN s [PARTITION BY k ROWS 1] b ON a.k = b.k AND a.x > b.x",
     1000000, 250000},
};

/* A thousand tuples a second, ten to an instant. */
enum { SNAPSHOTS = 8, TICK_NS = 10000000, TUPLES_A_TICK = 10 };

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void check(bool ok, const weir_error *err)
{
    if (ok)
        return;
    weir_error_print(err, stderr);
    exit(1);
}

static void feed(weir_instance *instance, const workload *load, int64_t from, int64_t to)
{
    size_t count;
    const weir_port *port = weir_instance_feeds(instance, &count);
    weir_batch *batch = weir_batch_new(&port->schema, (size_t)(to - from));
    for (int64_t n = from; n < to; n++, batch->count++) {
        batch->times[batch->count] = n / TUPLES_A_TICK * TICK_NS;
        for (size_t c = 0; c < port->schema.count; c++) {
            if (batch->columns[c].storage == WEIR_STORE_DOUBLE)
                batch->columns[c].doubles[batch->count] = (double)(n % 977) / 8;
            else
                batch->columns[c].ints[batch->count] = port->fields[c] ? n : n * 7919 % load->keys;
        }
    }
    weir_progress progress = {batch->times[batch->count - 1] - 1, WEIR_TIME_MAX};
    weir_instance_push(instance, 0, &batch, progress);
    weir_error err;
    for (bool worked = true; worked;) {
        worked = false;
        check(weir_instance_run(instance, &worked, &err), &err);
        for (; weir_instance_take(instance, 0, &batch, &progress); worked = true)
            weir_batch_release(&batch);
    }
}

typedef struct {
    double seconds, longest_snapshot;
    size_t state_bytes, depth, count;
    weir_buffer snapshots[SNAPSHOTS];
} outcome;

static outcome run(const weir_plan *plan, const workload *load, bool durable)
{
    weir_budget budget = {.limit_bytes = SIZE_MAX};
    weir_error err;
    weir_instance *instance = weir_instance_new(
        plan, 0, 0, &(weir_instance_host){.budget = &budget, .durable = durable}, &err);
    outcome result = {.seconds = -cpu_seconds()};
    for (int64_t n = 0; n < load->tuples; n += WEIR_BATCH_ROWS) {
        feed(instance, load, n, n + WEIR_BATCH_ROWS);
        if (!durable || (n + WEIR_BATCH_ROWS) * SNAPSHOTS / load->tuples <= (int64_t)result.count)
            continue;
        double start = cpu_seconds();
        check(weir_instance_snapshot(instance, &result.snapshots[result.count++], &result.depth,
                                     &err),
              &err);
        result.longest_snapshot = WEIR_MAX(result.longest_snapshot, cpu_seconds() - start);
    }
    result.seconds += cpu_seconds();
    result.state_bytes = budget.used_bytes;
    weir_instance_destroy(&instance);
    return result;
}

static double time_restoring(const weir_plan *plan, const outcome *saved, size_t *size)
{
    weir_budget budget = {.limit_bytes = SIZE_MAX};
    weir_error err;
    weir_text texts[SNAPSHOTS];
    for (size_t i = 0; i < saved->depth; i++) {
        const weir_buffer *bytes = &saved->snapshots[saved->count - saved->depth + i];
        texts[i] = (weir_text){bytes->bytes, bytes->size};
        *size += bytes->size;
    }
    double start = cpu_seconds();
    weir_instance *instance = weir_instance_new(
        plan, 0, 0, &(weir_instance_host){.budget = &budget, .durable = true}, &err);
    check(weir_instance_restore(instance, &(weir_chain){0, 0, texts, saved->depth}, &err), &err);
    double seconds = cpu_seconds() - start;
    weir_instance_destroy(&instance);
    return seconds;
}

static void measure(const workload *load)
{
    weir_arena *arena = weir_arena_new();
    weir_error err;
    const char *cql = weir_arena_format(arena,
                                        "REGISTER STREAM s (k BIGINT, x DOUBLE, ts TIMESTAMP) WITH "
                                        "(time = ts); REGISTER QUERY q %s;",
                                        load->query);
    weir_source_text source = {"bench.cql", cql, strlen(cql)};
    const weir_ast *ast = weir_cql_parse(arena, &source, NULL, &err);
    weir_plan *plan = ast ? weir_plan_new(arena, ast, NULL, &err) : NULL;
    check(plan, &err);
    weir_plan_stage(plan, &(weir_job){.inputs = &(weir_job_input){.partition_count = 1},
                                      .outputs = &(weir_job_output){0},
                                      .output_count = 1});
    outcome plain = run(plan, load, false), durable = run(plan, load, true);
    size_t size = 0;
    double restoring = time_restoring(plan, &durable, &size);
    printf("%-8s %8.2f %9.1f %9.1f %12.0f %11.0f %9.2f\n", load->name,
           durable.seconds / plain.seconds, (double)durable.state_bytes / 1e6, (double)size / 1e6,
           durable.longest_snapshot * 1e3, restoring * 1e3, restoring / plain.seconds);
    for (size_t i = 0; i < durable.count; i++)
        weir_buffer_free(&durable.snapshots[i]);
    weir_plan_destroy(&plan);
    weir_arena_destroy(&arena);
}

int main(void)
{
    printf("          durable  state MB  chain MB  snapshot ms  restore ms   restore\n");
    for (size_t i = 0; i < WEIR_LENGTH(workloads); i++)
        measure(&workloads[i]);
    return 0;
}
