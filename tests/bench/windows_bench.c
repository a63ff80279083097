/* Shows, on whole runs of $WEIR, that a tuple costs about the same in a window 100 times as long,
 * and that with ever-new keys memory is the same after ten times the input. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/lib/tuples.h"

enum { ROWS = 2000000, TRIES = 3, SHORT_MS = 1000, LONG_MS = 100 * SHORT_MS, MOST_SLOWDOWN = 3 };

/* A tuple each millisecond. `k` has 100 values, `id` is new every fourth tuple, `v` and `x` are
 * random, and `n` rises. */
static const char stream[] =
    "REGISTER STREAM s (ts TIMESTAMP FORMAT 'epoch_ms', k VARCHAR, id BIGINT, v BIGINT, x DOUBLE, "
    "n BIGINT) WITH (time = ts);";

/* ${n} is the window's length. Each has a column `a`, which is never
 * negative, so that a last filter can drop all of the output. */
typedef struct {
    const char *name, *query;
} workload;

static const workload by_length[] = {
    {"COUNT, SUM, AVG", "SELECT COUNT(*) + SUM(v) + AVG(x) AS a FROM s [RANGE ${n} ms] GROUP BY k"},
    {"MIN, MAX", "SELECT MIN(v) + MAX(x) AS a FROM s [RANGE ${n} ms] GROUP BY k"},
    {"MIN, MAX, rising", "SELECT MIN(n) + MAX(n) AS a FROM s [RANGE ${n} ms]"},
    {"MIN, MAX, ROWS", "SELECT MIN(v) + MAX(n) AS a FROM s [ROWS ${n}]"},
    {"MIN, MAX, SLIDE",
     "SELECT MIN(v) + MAX(x) AS a FROM s [RANGE ${n} ms SLIDE 1 SECOND] GROUP BY k"},
    {"MIN, MAX, of a join",
     "SELECT MIN(l.v) + MAX(r.v) AS a FROM s [RANGE ${n} ms] l JOIN s [RANGE ${n} ms] r USING (n)"},
    {"FIRST, LAST", "SELECT FIRST(v) + LAST(v) AS a FROM s [RANGE ${n} ms] GROUP BY k"},
    {"STDDEV", "SELECT STDDEV(x) AS a FROM s [RANGE ${n} ms] GROUP BY k"},
    {"MEDIAN", "SELECT MEDIAN(v) AS a FROM s [RANGE ${n} ms]"},
    {"COUNT DISTINCT", "SELECT COUNT(DISTINCT v) AS a FROM s [RANGE ${n} ms]"},
    {"OVER",
     "SELECT MAX(v) OVER (PARTITION BY k ORDER BY _time RANGE ${n} ms PRECEDING) AS a FROM s"},
    {"join",
     "SELECT l.v + r.v AS a FROM s [RANGE ${n} ms] l JOIN s [RANGE ${n} ms] r ON l.n = r.n"},
    {"left join",
     "SELECT l.v + r.v AS a FROM s [RANGE ${n} ms] l LEFT JOIN s [RANGE ${n} ms] r ON l.v = r.n"},
    {"WITHIN", "SELECT l.v + r.v AS a FROM s l JOIN s r WITHIN ${n} ms ON l.n = r.n"},
    {"top 10", "SELECT v AS a, k FROM s [RANGE ${n} ms] ORDER BY v DESC LIMIT 10"},
    {"top 10, rising", "SELECT n AS a FROM s [RANGE ${n} ms] ORDER BY n LIMIT 10"},
    {"top 3 each period",
     "SELECT EPOCH_MS(_end) AS a, v FROM s [RANGE ${n} ms SLIDE 100 ms] ORDER BY v LIMIT 3"},
    {"top 3 by key", "SELECT v AS a, k FROM s [RANGE ${n} ms] ORDER BY v DESC LIMIT 3 BY k"},
};

static const workload by_input[] = {
    {"tumbling", "SELECT SUM(x) AS a FROM s [RANGE ${n} ms SLIDE ${n} ms] GROUP BY id"},
    {"hopping", "SELECT MAX(v) AS a FROM s [RANGE ${n} ms SLIDE 500 MILLISECONDS] GROUP BY id"},
    {"RANGE",
     "SELECT SUM(x) + MEDIAN(v) + COUNT(DISTINCT k) AS a FROM s [RANGE ${n} ms] GROUP BY id"},
    {"PARTITION BY", "SELECT v AS a FROM s [PARTITION BY id ROWS 2 RANGE ${n} ms]"},
    {"join", "SELECT l.v + r.v AS a FROM s [RANGE ${n} ms] l LEFT JOIN s [NOW] r ON l.id = r.id"},
    {"WITHIN", "SELECT l.v + r.v AS a FROM s l LEFT JOIN s r WITHIN ${n} ms ON l.n = r.n"},
    {"top 1 by key", "SELECT v AS a, id FROM s [RANGE ${n} ms] ORDER BY v LIMIT 1 BY id"},
    {"sessions", "SELECT SUM(x) AS a FROM s [PARTITION BY id SESSION ${n} ms] GROUP BY id"},
    {"DEDUPLICATE", "SELECT v AS a FROM (DEDUPLICATE['${n} ms', 'id'](s))"},
};

typedef struct {
    double cpu_s, peak_mb;
} cost;

static void write_input(const char *path, int64_t rows)
{
    FILE *file = fopen(path, "w");
    uint64_t chance = 1;
    WEIR_ASSERT(file);
    fputs("ts,k,id,v,x,n\n", file);
    for (int64_t n = 0; n < rows; n++) {
        uint64_t key = tuples_roll(&chance, 100), v = tuples_roll(&chance, 1000000000);
        fprintf(file, "%" PRId64 ",key%" PRIu64 ",%" PRId64 ",%" PRIu64 ",%.2f,%" PRId64 "\n", n,
                key, n / 4, v, (double)tuples_roll(&chance, 100000) / 100, n);
    }
    WEIR_ASSERT(fclose(file) == 0);
}

static cost run_once(const char *input, int window_ms)
{
    char count[32];
    snprintf(count, sizeof count, "n=%d", window_ms);
    pid_t child = fork();
    if (child == 0) {
        dup2(open("log", O_WRONLY | O_CREAT | O_TRUNC, 0600), STDERR_FILENO);
        const char *weir = getenv("WEIR");
        execl(weir ? weir : "", "weir", "run", "query.cql", input, "-o", "q=out.csv", "-p", count,
              NULL);
        _exit(1);
    }
    int status;
    struct rusage usage;
    WEIR_ASSERT(wait4(child, &status, 0, &usage) == child && status == 0);
    return (cost){(double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
                  (double)usage.ru_maxrss / 1024};
}

static void write_query(const workload *work)
{
    FILE *file = fopen("query.cql", "w");
    WEIR_ASSERT(file);
    fprintf(file,
            "%s\nREGISTER QUERY work %s;\nREGISTER QUERY q SELECT a FROM work WHERE a < "
            "0;\n",
            stream, work->query);
    WEIR_ASSERT(fclose(file) == 0);
}

static bool compare_lengths(const workload *work)
{
    double short_s = 1e9, long_s = 1e9;
    write_query(work);
    for (int try = 0; try < TRIES; try++) {
        double once_s = run_once("large.csv", SHORT_MS).cpu_s;
        short_s = WEIR_MIN(short_s, once_s);
        once_s = run_once("large.csv", LONG_MS).cpu_s;
        long_s = WEIR_MIN(long_s, once_s);
    }
    printf("%-22s %10.0f %10.0f %8.2f\n", work->name, short_s / ROWS * 1e9, long_s / ROWS * 1e9,
           long_s / short_s);
    return long_s <= MOST_SLOWDOWN * short_s;
}

static bool compare_inputs(const workload *work)
{
    write_query(work);
    double small_mb = run_once("small.csv", 10 * SHORT_MS).peak_mb;
    double large_mb = run_once("large.csv", 10 * SHORT_MS).peak_mb;
    printf("%-22s %10.1f %10.1f %8.2f\n", work->name, small_mb, large_mb, large_mb / small_mb);
    return large_mb <= 1.1 * small_mb;
}

int main(void)
{
    char folder[] = "/tmp/weir-bench-XXXXXX";
    WEIR_ASSERT(mkdtemp(folder) && chdir(folder) == 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    write_input("large.csv", ROWS);
    write_input("small.csv", ROWS / 10);

    bool met = true;
    printf("%-22s %10s %10s %8s\n", "CPU ns for each tuple", "1,000 held", "100,000", "ratio");
    for (size_t i = 0; i < WEIR_LENGTH(by_length); i++)
        met &= compare_lengths(&by_length[i]);
    printf("\n%-22s %10s %10s %8s\n", "peak MB, ever-new keys", "200,000 in", "2,000,000", "ratio");
    for (size_t i = 0; i < WEIR_LENGTH(by_input); i++)
        met &= compare_inputs(&by_input[i]);

    static const char *const files[] = {"large.csv", "small.csv", "query.cql", "out.csv", "log"};
    for (size_t i = 0; i < WEIR_LENGTH(files); i++)
        unlink(files[i]);
    rmdir(folder);
    if (!met)
        puts("a ratio is past its target: 3 for time, 1.1 for memory");
    return !met;
}
