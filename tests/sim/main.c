/* tests/sim/main.c: runs seeds, each in a process of its own, and writes TAP. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sim/faults.h"
#include "tests/sim/run.h"
#include "tests/sim/trace.h"

enum { MOST_CPU_SECONDS = 60 };

typedef struct {
    int64_t seed, count, failures;
    sim_fault_choice faults;
    bool trace, details, help;
} settings;

static const weir_option rows[] = {
    {"seed", WEIR_OPTION_INTEGER, offsetof(settings, seed), .help = "the first seed", "1"},
    {"count", WEIR_OPTION_INTEGER, offsetof(settings, count), .help = "how many to run", "1",
     .least = 1},
    {"failures", WEIR_OPTION_INTEGER, offsetof(settings, failures), .help = "stop after this many",
     "20", .least = 1},
    {"with", WEIR_OPTION_TEXT, offsetof(settings, faults.with),
     .help = "faults for every run to draw from, with commas between", ""},
    {"without", WEIR_OPTION_TEXT, offsetof(settings, faults.without),
     .help = "faults to leave out, or all", ""},
    {"trace", WEIR_OPTION_FLAG, offsetof(settings, trace),
     .help = "show the job, the faults, etcd's changes and what each process prints"},
    {"details", WEIR_OPTION_FLAG, offsetof(settings, details),
     .help = "show the inputs, every frame and every change to a file too"},
    {"help", WEIR_OPTION_FLAG, offsetof(settings, help), .help = "show this"},
};
static const weir_options options = WEIR_OPTIONS(rows);

/* An assert or a sanitizer then ends only that seed, and nothing is left over for the next. */
static void run_apart(const settings *chosen, int64_t seed, sim_outcome *outcome)
{
    *outcome = (sim_outcome){0};
    fflush(stdout);
    pid_t child = fork();
    WEIR_ASSERT(child >= 0);
    if (child == 0) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_CPU_SECONDS, MOST_CPU_SECONDS + 1});
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        sim_trace_start(outcome, chosen->details ? SIM_DETAILS
                                 : chosen->trace ? SIM_EVENTS
                                                 : SIM_SILENT);
        sim_run_seed((uint64_t)seed, chosen->faults);
    }
    int status;
    waitpid(child, &status, 0);
    if (!outcome->passed && !*outcome->failure)
        snprintf(outcome->failure, sizeof outcome->failure, "the simulator %s %d",
                 WIFSIGNALED(status) ? "dies of signal" : "exits with status",
                 WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const sim_tally *)a)->name, ((const sim_tally *)b)->name);
}

static void print_totals(sim_outcome *total, int64_t seeds)
{
    qsort(total->tallies, WEIR_LENGTH(total->tallies), sizeof(sim_tally), by_name);
    for (size_t i = 0; i < WEIR_LENGTH(total->tallies); i++)
        if (*total->tallies[i].name)
            printf("# %10" PRId64 " %s\n", total->tallies[i].count, total->tallies[i].name);
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    double used_ms = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e3 +
                     (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e3;
    printf("# %10.1f ms of CPU a seed\n1..%" PRId64 "\n", used_ms / (double)seeds, seeds);
}

static bool run_seeds(const settings *chosen, const char *program)
{
    sim_outcome total = {0}, *outcome = mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE,
                                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    WEIR_ASSERT(outcome != MAP_FAILED);
    int64_t done = 0, failures = 0;
    while (done < chosen->count && failures < chosen->failures) {
        int64_t seed = chosen->seed + done++;
        run_apart(chosen, seed, outcome);
        for (const sim_tally *one = outcome->tallies; *one->name; one++)
            sim_outcome_count(&total, one->name, one->count);
        if (outcome->passed) {
            printf("ok %" PRId64 " - seed %" PRId64 ", trace %016" PRIx64 "\n", done, seed,
                   outcome->hash);
            continue;
        }
        failures++;
        printf("not ok %" PRId64 " - seed %" PRId64 ": %s\n# last printed: %s\n"
               "# replay: %s --seed %" PRId64 " --with=%s --without=%s --trace\n",
               done, seed, outcome->failure, outcome->last_line, program, seed, chosen->faults.with,
               chosen->faults.without);
    }
    print_totals(&total, done);
    return failures == 0;
}

int main(int argc, char **argv)
{
    settings chosen = {0};
    weir_arena *arena = weir_arena_new();
    weir_strings operands = {0};
    weir_error err;
    weir_options_init(&options, &chosen);
    bool understood = weir_options_read_arguments(&options, &chosen, arena, argv + 1,
                                                  (size_t)argc - 1, &operands, &err) &&
                      (!operands.count || weir_fail(&err, "it takes only options")) &&
                      sim_faults_check(chosen.faults.with, &err) &&
                      sim_faults_check(chosen.faults.without, &err);
    weir_arena_destroy(&arena);
    if (!understood) {
        weir_error_print(&err, stderr);
        return 2;
    }
    if (chosen.help) {
        weir_options_help(&options, stdout);
        return 0;
    }
    sim_job_load_shapes("tests/lib/queries.txt");
    return run_seeds(&chosen, argv[0]) ? 0 : 1;
}
